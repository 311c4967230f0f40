#include "scenarios/generator.hpp"

#include <fmt/core.h>

#include "model/content.hpp"
#include "model/names.hpp"

namespace sandglass {
namespace {

constexpr Duration horizon = 1h;
constexpr Duration longest_stall = 500ms;

class Generator {
 public:
  Generator(const Campaign& campaign, Dice& dice)
      : campaign_(campaign),
        dice_(dice),
        hostile_(campaign.profile == Profile::Hostile),
        scenario_(campaign.base) {}

  Scenario generate() {
    draw_cast();
    draw_config();
    const Settings settings{scenario_.config, *scenario_.provider};
    scenario_.steps.reserve(128);
    draw_starts();
    const Habits habits = draw_habits();
    for (const std::string& thread : threads_) draw_conversation(thread, habits, settings);
    work_end_ = scenario_.steps.size();
    for (const Action fault : faults_of(campaign_)) {
      if (needs_redis(fault) && !settings.redis) continue;
      if (campaign_.only_faults.empty() && dice_.one_in(2)) continue;
      for (int count = dice_.pick({1, 2, 4, 8}); count > 0; --count) draw_fault(fault, settings);
    }
    sort_steps(scenario_);
    return std::move(scenario_);
  }

 private:
  /// How this run's users behave.
  struct Habits {
    Duration pause;
    bool overlap, subagents, uploads, downloads, long_calls, async, cancels;
  };

  bool is(std::string_view provider) const { return scenario_.provider->name == provider; }

  bool shares_leases() const { return scenario_.provider->traits.contains(Trait::SharesLeases); }

  void draw_cast() {
    int64_t gateways = shares_leases() ? dice_.pick({1, 2, 2, 2, 2, 2, 3, 3, 3, 3}) : dice_.between(1, 2);
    // A BoxLite runtime belongs to one process.
    if (is("boxlite")) gateways = 1;
    if (campaign_.gateways > 0) gateways = campaign_.gateways;
    for (int64_t index = 0; index < gateways; ++index) {
      gateways_.push_back(gateway_name(static_cast<size_t>(index)));
    }
    for (int64_t count = dice_.between(2, 5); std::ssize(threads_) < count;) {
      threads_.push_back(fmt::format("t{}", threads_.size() + 1));
    }
  }

  /// Sets a key that the campaign has not pinned. A negative value leaves upstream's default.
  void draw_setting(const char* key, std::initializer_list<double> values) {
    const double value = dice_.pick(values);
    if (value >= 0) scenario_.config.emplace(key, value);
  }

  void draw_config() {
    Config& config = scenario_.config;
    if (scenario_.provider->application == Application::RagFlow) {
      draw_setting(is("ragflow-tenki") ? "max_lifetime" : "sandbox_timeout", {-1, -1, 120, 600});
      draw_setting("timeout", {-1, -1, -1, 20});
      if (hostile_ && dice_.one_in(4)) config.emplace("api_key", fmt::format(" {}\n", valid_api_key));
      return;
    }
    if (is("local")) return;
    draw_setting("replicas", {-1, -1, 1, 1, 2});
    draw_setting("idle_timeout", {-1, -1, -1, -1, 60, 120, 120, 300, 300, 0});
    if (is("tenki")) draw_setting("max_duration", {-1, 300, 1800});
    if (is("boxlite")) draw_setting("health_check_skip_seconds", {-1, -1, 30});
    if (is("e2b") && dice_.one_in(3)) {
      config.emplace("overflow_policy", dice_.pick({"reject", "burst"}));
      config.emplace("burst_limit", 1.0);
    }
    if (!shares_leases()) return;
    // Upstream supports the memory store for a single gateway only.
    const bool memory = gateways_.size() == 1 && dice_.one_in(2) && campaign_.only_faults.empty();
    config.emplace("ownership.type", memory ? "memory" : "redis");
    // Steady keeps the default lease, which outlasts the slowest stop that a client waits for.
    if (campaign_.profile != Profile::Steady) {
      draw_setting("ownership.renewal_interval_seconds", {-1, -1, -1, -1, -1, 15});
      draw_setting("ownership.ttl_multiplier", {-1, -1, -1, 2});
    }
    if (hostile_ && scenario_.backend == Backend::Docker && dice_.one_in(2))
      config.emplace("thread_data_mounts", false);
  }

  void draw_starts() {
    for (const std::string& gateway : gateways_) {
      const bool late = gateway != gateways_.front() && dice_.one_in(4);
      const Duration delay = gateway == gateways_.front() ? 0s : dice_.between(0s, late ? horizon / 2 : 1min);
      starts_.emplace_back(delay);
      if (delay > 0s) scenario_.steps.push_back({.at = Time{delay}, .action = Action::Start, .on = gateway});
    }
    work_begin_ = scenario_.steps.size();
  }

  Habits draw_habits() {
    const auto sometimes = [&] { return hostile_ && dice_.one_in(3); };
    // Braces order the rolls.
    return {dice_.pick<Duration>({4min, 8min, 15min, 25min}),
            sometimes(),
            sometimes(),
            sometimes(),
            sometimes(),
            sometimes(),
            sometimes(),
            sometimes()};
  }

  const std::string& gateway_at(Time time) {
    const size_t index = dice_.index(gateways_.size());
    return gateways_[starts_[index] <= time ? index : 0];
  }

  /// Bursts of turns, with pauses between them.
  void draw_conversation(const std::string& thread, const Habits& habits, const Settings& settings) {
    const size_t earlier_threads_end = scenario_.steps.size();
    for (Time at{dice_.between(0s, habits.pause / 2)}; at < Time{horizon};) {
      Step step{.at = at, .action = Action::Turn, .on = gateway_at(at), .thread = thread};
      if (scenario_.provider->application == Application::RagFlow) {
        draw_execution(step);
      } else {
        draw_turn(step, habits, settings);
      }
      const Duration lasts = step.lasts.value_or(0s);
      scenario_.steps.push_back(std::move(step));
      at += habits.overlap && dice_.one_in(3) ? dice_.between(0s, lasts) : lasts;
      at = dice_.one_in(2) ? at + dice_.spread(1s, 30s) : after_pause(at, habits.pause, earlier_threads_end);
    }
  }

  /// Users come in crowds, so half of the pauses end just after some other thread's caller has arrived.
  Time after_pause(Time from, Duration longest, size_t others_end) {
    const Time alone = from + dice_.between(30s, longest);
    if (dice_.one_in(2)) return alone;
    Time nearest = Time{horizon};
    for (size_t index = work_begin_; index < others_end; ++index) {
      const Time other = scenario_.steps[index].at;
      if (other > from && abs(other - alone) < abs(nearest - alone)) nearest = other;
    }
    return abs(nearest - alone) < longest / 2 ? nearest + dice_.between(0s, 8s) : alone;
  }

  void draw_execution(Step& step) {
    step.action = Action::Execute;
    step.takes = dice_.spread(200ms, hostile_ ? 60s : 15s);
    if (hostile_ && dice_.one_in(3)) step.timeout = dice_.pick<Duration>({0s, 5s, 5s, 10s, 120s, 120s});
  }

  void draw_turn(Step& step, const Habits& habits, const Settings& settings) {
    step.queued = !habits.overlap;
    if (habits.uploads && dice_.one_in(4)) {
      step.action = Action::Upload;
      step.retry = dice_.one_in(2);
      return;
    }
    if (habits.downloads && dice_.one_in(4)) return draw_download(step);
    const Duration idle_timeout =
        settings.idle_timeout > 0s ? std::min<Duration>(settings.idle_timeout, 10min) : 10min;
    step.lasts = dice_.one_in(24) ? dice_.between(idle_timeout, 2 * idle_timeout) : dice_.spread(2s, 120s);
    if (habits.subagents && dice_.one_in(4)) step.subagents = dice_.between(1, 3);
    if (habits.long_calls && dice_.one_in(6)) {
      step.takes = dice_.between(20s, 9min);
      *step.lasts += *step.takes;
    }
    step.async = habits.async;
    if (habits.async && habits.cancels && dice_.one_in(6)) step.cancel_after = dice_.spread(10ms, 10s);
  }

  void draw_download(Step& step) {
    constexpr int64_t chunk = Content::chunk_size;
    step.action = Action::Download;
    step.size = dice_.pick<int64_t>({0, 1000, chunk, 2 * chunk + 1, 3 * chunk, 101 * chunk});
    if (dice_.one_in(8)) step.path = dice_.pick({"/etc/passwd", "/mnt/user-data/../../etc/passwd"});
  }

  void draw_fault(Action action, const Settings& settings) {
    const ActionInfo& fault = info(action);
    const Step& near = scenario_.steps[work_begin_ + dice_.index(work_end_ - work_begin_)];
    const bool anchored = dice_.one_in(2);
    Step step{.action = action};
    step.at =
        anchored ? std::max(Time{}, near.at + dice_.between(-1s, 8s)) : Time{dice_.between(0s, horizon)};
    if (fault.required.contains(Field::Thread)) step.thread = near.thread;
    if (fault.required.contains(Field::On)) step.on = dice_.one_in(2) ? near.on : gateway_at(step.at);
    switch (action) {
      case Action::Crash:
      case Action::Shutdown: step.lasts = dice_.spread(1s, 4min); break;
      case Action::Stall: draw_stall(step); break;
      case Action::SlowStop:
        step.takes = dice_.between(10s, hostile_ ? 2 * stop_timeout() : stop_timeout() - 1s);
        break;
      case Action::SlowStart: step.takes = dice_.between(8s, 90s); break;
      case Action::RedisOutage: draw_outage(step, settings); break;
      case Action::Pause: step.lasts = dice_.spread(1s, 5min); break;
      case Action::ClockJump: step.by = dice_.between(-15min, 15min); break;
      default:
        if (fault.required.contains(Field::For)) step.lasts = dice_.spread(1s, 2min);
    }
    scenario_.steps.push_back(std::move(step));
  }

  void draw_stall(Step& step) {
    step.lasts = dice_.spread(2s, 2min);
    step.takes = longest_stall;
  }

  void draw_outage(Step& step, const Settings& settings) {
    const Duration lease = std::min<Duration>(settings.lease, 10min);
    step.lasts = dice_.spread(1s, hostile_ ? 3 * lease : lease * 9 / 10);
    if (hostile_ && dice_.one_in(2)) step.on = gateway_at(step.at);
  }

  /// How long the provider's client waits for a stop.
  Duration stop_timeout() const {
    if (scenario_.backend == Backend::Provisioner) return 15s;
    return scenario_.backend == Backend::Cloud ? 20s : 120s;
  }

  const Campaign& campaign_;
  Dice& dice_;
  bool hostile_;
  Scenario scenario_;
  std::vector<std::string> gateways_;
  std::vector<Time> starts_;
  std::vector<std::string> threads_;
  size_t work_begin_ = 0;
  size_t work_end_ = 0;
};

}  // namespace

Scenario generate_scenario(const Campaign& campaign, Dice& dice) {
  return Generator{campaign, dice}.generate();
}

}  // namespace sandglass
