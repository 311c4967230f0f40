#include "scenarios/search/thresholds.hpp"

#include "model/basics/hash.hpp"
#include "scenarios/search/short_scenarios.hpp"

namespace sandglass {
namespace {

constexpr Duration longest_time = 24h;
constexpr int64_t most_in_turn = 256;
constexpr int64_t most_at_once = 64;
/// Longer than a sandbox takes to start, and shorter than it may idle.
constexpr Duration pace = 12s;

class Crossings {
 public:
  Crossings(const Campaign& campaign, uint64_t seed)
      : campaign_(campaign), rng_(seed), draws_(campaign, rng_) {}

  void pass_time(Duration time) {
    if (time > longest_time) return;
    // A sweeper has to come by, too.
    const Duration span = time + time / 10 + 3min;
    begin();
    add(0s, "t1", span);
    add(span - 1min, "t2", 15s).on = draws_.any_gateway(made.back());
    add(span + pace, "t1", 15s);

    begin();
    add(0s, "t1");
    for (const char* thread : {"t1", "t2"}) add(span, thread, 15s);

    // A sandbox that is never idle for long grows old.
    constexpr Duration pause = 45s;
    if (span / pause > most_in_turn) return;
    begin();
    for (Duration at = 0s; at < span; at += pause) add(at, "t1", 15s);
  }

  void pass_count(int64_t count) {
    if (count > most_in_turn) return;
    const int64_t callers = count + 3;
    for (const int64_t threads : {int64_t{1}, int64_t{2}, callers}) {
      begin();
      for (int64_t index = 0; index < callers; ++index) add(index * pace, thread_name(1 + index % threads));
    }
    if (count > most_at_once || campaign_.profile == Profile::Steady) return;
    begin();
    for (int64_t index = 0; index < callers; ++index) add(index * 500ms, thread_name(1 + index), 1min);
  }

  std::vector<Scenario> made;

 private:
  void begin() { made.push_back(draws_.draw_empty()); }

  Step& add(Duration after, const std::string& thread, std::optional<Duration> lasts = {}) {
    return draws_.add_plain_caller(made.back(), after, thread, lasts);
  }

  const Campaign& campaign_;
  Rng rng_;
  ShortScenarios draws_;
};

}  // namespace

std::vector<Scenario> scenarios_past(int64_t number, const Campaign& campaign) {
  Crossings crossings{campaign, mix(campaign.seed, static_cast<uint64_t>(number))};
  crossings.pass_count(number);
  crossings.pass_time(number * 1s);
  if (number * 1ms >= 1min) crossings.pass_time(number * 1ms);
  for (Scenario& scenario : crossings.made) sort_steps(scenario);
  return std::move(crossings.made);
}

}  // namespace sandglass
