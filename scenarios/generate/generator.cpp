#include "scenarios/generate/generator.hpp"

#include <fmt/core.h>

#include "scenarios/generate/draws.hpp"

namespace sandglass {
namespace {

constexpr Duration horizon = 1h;

class Generator {
 public:
  Generator(const Campaign& campaign, Rng& rng) : campaign_(campaign), rng_(rng), scenario_(campaign.base) {}

  Scenario generate() {
    const size_t gateways = draw_gateway_count(campaign_, rng_);
    const int64_t threads = rng_.between(2, 5);
    if (!campaign_.keeps_config) draws_.config(campaign_, gateways, scenario_, rng_);

    scenario_.steps.reserve(128);
    draw_starts(gateways);
    WorkloadMix workload = draw_workload_mix(campaign_.profile, rng_);
    if (draws_.adapt_mix != nullptr) draws_.adapt_mix(workload, campaign_, rng_);
    for (int64_t number = 1; number <= threads; ++number)
      draw_conversation(fmt::format("t{}", number), workload);
    work_end_ = scenario_.steps.size();
    for (const Action fault : faults_of(campaign_)) {
      if (fault == Action::Suspend || !can_strike(fault, scenario_)) continue;
      if (campaign_.only_faults.empty() && rng_.one_in(2)) continue;
      for (int count = rng_.pick({1, 2, 4, 8}); count > 0; --count) draw_fault(fault);
    }
    sort_steps(scenario_);
    return std::move(scenario_);
  }

 private:
  void draw_starts(size_t gateways) {
    starts_.emplace_back();
    while (starts_.size() < gateways) {
      const Duration delay = rng_.one_in(4) ? rng_.between(0s, horizon / 2) : rng_.between(0s, 1min);
      if (delay > 0s)
        scenario_.steps.push_back(
            {.at = Time{delay}, .action = Action::Start, .on = gateway_name(starts_.size())});
      starts_.emplace_back(delay);
    }
    draw_trees(campaign_, gateways, scenario_, rng_);
    work_begin_ = scenario_.steps.size();
  }

  std::string gateway_at(Time time) {
    const size_t index = rng_.index(starts_.size());
    return gateway_name(starts_[index] <= time ? index : 0);
  }

  /// Bursts of turns, with pauses between them.
  void draw_conversation(const std::string& thread, const WorkloadMix& workload) {
    const size_t earlier_threads_end = scenario_.steps.size();
    for (Time at{rng_.between(0s, workload.pause / 2)}; at < Time{horizon};) {
      Step step{.at = at, .on = gateway_at(at), .thread = thread};
      draws_.work(step, scenario_, campaign_.profile, workload, rng_);
      const Duration lasts = step.lasts.value_or(0s);
      scenario_.steps.push_back(std::move(step));
      at += workload.overlap && rng_.one_in(3) ? rng_.between(0s, lasts) : lasts;
      at = rng_.one_in(2) ? at + rng_.spread(1s, 30s) : after_pause(at, workload.pause, earlier_threads_end);
    }
  }

  /// Users come in crowds, so half of the pauses end just after some other thread's caller has arrived.
  Time after_pause(Time from, Duration longest, size_t others_end) {
    const Time alone = from + rng_.between(30s, longest);
    if (rng_.one_in(2)) return alone;
    Time nearest = Time{horizon};
    for (size_t index = work_begin_; index < others_end; ++index) {
      const Time other = scenario_.steps[index].at;
      if (other > from && abs(other - alone) < abs(nearest - alone)) nearest = other;
    }
    return abs(nearest - alone) < longest / 2 ? nearest + rng_.between(0s, 8s) : alone;
  }

  void draw_fault(Action action) {
    const ActionInfo& fault = info(action);
    const Step& near = scenario_.steps[work_begin_ + rng_.index(work_end_ - work_begin_)];
    const bool anchored = rng_.one_in(2);
    Step step{.action = action};
    step.at = anchored ? std::max(Time{}, near.at + rng_.between(-1s, 8s)) : Time{rng_.between(0s, horizon)};
    if (fault.required.contains(Field::Thread)) step.thread = near.thread;
    if (fault.required.contains(Field::On)) step.on = rng_.one_in(2) ? near.on : gateway_at(step.at);
    if (draw_severity(step, scenario_, campaign_.profile, rng_)) step.on = gateway_at(step.at);
    scenario_.steps.push_back(std::move(step));
  }

  const Campaign& campaign_;
  const Draws& draws_ = campaign_.base.provider->application->draws;
  Rng& rng_;
  Scenario scenario_;
  std::vector<Time> starts_;  ///< by gateway
  size_t work_begin_ = 0;
  size_t work_end_ = 0;
};

}  // namespace

Scenario generate_scenario(const Campaign& campaign, Rng& rng) {
  return Generator{campaign, rng}.generate();
}

}  // namespace sandglass
