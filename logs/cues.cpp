#include "logs/cues.hpp"

#include <algorithm>

namespace sandglass {
namespace {

/// Further apart than this, a start or a stop is not the one of the cue.
constexpr Duration slowest = 125s;
/// A turn's end cuts it short.
constexpr Duration long_think = 1h;
/// How far a time may be from the log's and still count as the same.
constexpr Duration leeway = 800ms;

bool is_cued(Choice choice) {
  using enum Choice;
  return choice == OutageHangs || choice == TimerLateness ||
         (choice >= ReadyTime && choice <= RemovalTime && choice != CallTime);
}

}  // namespace

CueFollower::CueFollower(const Scenario& scenario, const std::vector<Cue>& cues) : scenario_(scenario) {
  for (const Cue& cue : cues) cues_[{cue.owner, cue.choice}].push_back(cue);
  for (auto& [key, alike] : cues_) std::ranges::stable_sort(alike, {}, &Cue::at);
}

const Cue* CueFollower::next(const ChoiceKey& key, Time after, size_t skipped) const {
  const auto alike = cues_.find({key.owner, key.choice});
  if (alike == cues_.end()) return nullptr;
  const std::span later{std::ranges::upper_bound(alike->second, after, {}, &Cue::at), alike->second.end()};
  return skipped < later.size() ? &later[skipped] : nullptr;
}

// Of a turn's subagents, the first lasts the longest, and makes all the calls.
std::optional<int64_t> CueFollower::think_time(const ChoiceKey& key, Time now, CallerId caller) {
  Subagents& group = subagents_[key.owner];
  if (group.idle > 0 && !group.lead) group.lead = caller;
  if (group.idle > 0 && caller != group.lead) {
    --group.idle;
    return long_think.count();
  }
  const Cue* call = next(key, now);
  return (call == nullptr ? long_think : std::min(call->at - now, long_think)).count();
}

std::optional<int64_t> CueFollower::share(const ChoiceKey& key, Time now) {
  Subagents& group = subagents_[key.owner];
  if (now != group.began) group = {.began = now};
  group.idle = group.shares_given;
  const Cue* cue = next(key, now - 8s, group.shares_given++);
  return cue != nullptr && cue->at < now + slowest ? std::optional{cue->value} : std::nullopt;
}

std::optional<int64_t> CueFollower::serves_for(const ChoiceKey& key, Time now) const {
  const auto stop = last_stop_.find(key.owner);
  const Cue* last_answer = next(key, now - 2s);
  if (stop == last_stop_.end() || last_answer == nullptr || last_answer->at > now + stop->second + leeway)
    return std::nullopt;
  const Duration signalled_for = std::min(stop->second, Duration{info(Choice::StopTime).high});
  return std::clamp<int64_t>(100 - 100 * (now + stop->second - last_answer->at) / signalled_for, 0, 100);
}

std::optional<int64_t> CueFollower::time_until_cue(const ChoiceKey& key, Time now, Action slowness) {
  const Cue* cue = next(key, now - leeway);
  if (cue == nullptr || cue->at > now + slowest) return std::nullopt;
  const ChoiceInfo& kind = info(key.choice);
  const Duration wanted = cue->at - now;
  const bool is_armed = std::ranges::any_of(scenario_.steps, [&](const Step& step) {
    return step.action == slowness && step.at <= now && step.at > now - slowest &&
           (step.thread.empty() || step.thread == key.owner);
  });
  if (wanted <= Duration{kind.high} + 2 * leeway || is_armed)
    return std::clamp(wanted.count(), kind.low / 2,
                      slowness == Action::SlowStop ? kind.high : slowest.count());
  faults_.push_back(
      {.at = std::max(Time{}, now - 1ms), .action = slowness, .thread = key.owner, .takes = wanted});
  return wanted.count();
}

// A run's calls are as quick as can be, so its timers fall behind the log's only where a stop is slow.
std::optional<int64_t> CueFollower::lateness(const Question& question) const {
  constexpr Duration latest = 6s;
  const Time due = question.now + question.timer;
  const Cue* cue = nullptr;
  for (size_t skipped = 0; (cue = next(question.key, due - leeway, skipped)) != nullptr; ++skipped) {
    if (cue->at > due + latest) break;
    if (cue->value == question.timer.count()) return std::max<Duration>(cue->at - due - 200ms, 0s).count();
  }
  return std::nullopt;
}

int64_t CueFollower::hangs(const ChoiceKey& key, Time now) {
  Time& last = last_failure_[key.owner];
  const Cue* cue = next(key, std::max(last, now - 2 * leeway));
  if (cue == nullptr || cue->at > now + 2 * leeway) return 0;
  last = cue->at;
  return cue->value;
}

std::optional<int64_t> CueFollower::choose(const Question& question) {
  const ChoiceKey& key = question.key;
  const Time now = question.now;
  switch (key.choice) {
    case Choice::ThinkTime: return think_time(key, now, question.caller);
    case Choice::TimerLateness: return lateness(question);
    case Choice::SubagentShare: return share(key, now);
    case Choice::ServesFor: return serves_for(key, now);
    case Choice::ReadyTime: return time_until_cue(key, now, Action::SlowStart);
    case Choice::StopTime: {
      const auto takes = time_until_cue(key, now, Action::SlowStop);
      last_stop_[key.owner] = Duration{takes.value_or(info(key.choice).usual)};
      return takes;
    }
    // Follow-ups would get in the way of what the timers log after the last turn.
    case Choice::LateFollowUp: return 1;
    case Choice::OutageHangs: return hangs(key, now);
    default: {
      const Cue* cue = next(key, now);
      return cue != nullptr && cue->at < now + slowest ? std::optional{cue->value} : std::nullopt;
    }
  }
}

std::optional<int64_t> CueFollower::answer(const Question& question) {
  const ChoiceKey& key = question.key;
  if (cues_.empty() || !is_cued(key.choice)) return std::nullopt;
  const size_t faults_before = faults_.size();
  const std::optional<int64_t> value = choose(question);
  if (value && *value != info(key.choice).usual && faults_.size() == faults_before) pins_[key] = *value;
  return value;
}

Scenario CueFollower::pinned() const {
  Scenario scenario = scenario_;
  scenario.choices->pins.insert(pins_.begin(), pins_.end());
  scenario.steps.insert(scenario.steps.end(), faults_.begin(), faults_.end());
  sort_steps(scenario);
  return scenario;
}

}  // namespace sandglass
