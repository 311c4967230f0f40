#include "campaign/live/rehearsal.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/basics/names.hpp"
#include "model/oracle/decisions/decision.hpp"
#include "model/oracle/decisions/titles.hpp"
#include "scenarios/format/config_format.hpp"
#include "scenarios/generate/campaign.hpp"
#include "sim/simulator.hpp"

namespace sandglass {
namespace {

/// For which a live replay goes on, since the real run lags a little.
constexpr Duration afterwards = 3s;
constexpr Duration short_enough = 90s;
/// Timers tick by the minute, so a step that comes a whole minute sooner meets them in the same way.
constexpr Duration minute = 60s;
constexpr int most_tries = 300;

bool is_judged_live(const Site& site) {
  const Names whole{"no-cross-instance-kill", "no-self-kill", "tenant-isolation", "no-dead-handout",
                    "serves"};
  const Names kinds{"no-handle", "upload-500", "closed-handle", "loop-blocked", "sandbox"};
  return contains(whole, site.invariant) || contains(kinds, site.kind);
}

bool switches_between_calls(const Step& step) {
  return step.action == Action::Stall ||
         (step.action == Action::Suspend &&
          (step.when->moment == TriggerEvent::Locks || step.when->moment == TriggerEvent::Enters));
}

bool can_be_played(const Step& step) {
  const Names playable{"start",          "resume",      "turn",        "upload",       "crash",
                       "shutdown",       "pause",       "stall",       "suspend",      "slow-stop",
                       "slow-start",     "redis-flush", "redis-evict", "redis-outage", "script-flush",
                       "container-dies", "api-error"};
  return contains(playable, info(step.action).name) && step.tree.empty() && !step.files && !step.rollback &&
         (step.action != Action::Shutdown || !step.takes);
}

std::string name_step(const Scenario& scenario, const Step& step) {
  return fmt::format("step {} ({} at {})", &step - scenario.steps.data() + 1, info(step.action).name,
                     format_clock(step.at));
}

class Rehearser {
 public:
  Rehearser(Simulator& simulator, const Scenario& scenario) : simulator_(simulator), written_(scenario) {}

  Rehearsal rehearse() {
    Rehearsal best{written_};
    if (written_.backend != Backend::Docker)
      return blocked(fmt::format("its sandboxes are on the {} backend, and only Docker is played",
                                 info(written_.backend).name));
    for (const Step& step : written_.steps) {
      if (!can_be_played(step)) return blocked(name_step(written_, step) + " has no live form");
    }
    best.site = chosen_site();
    if (best.site && !is_judged_live(*best.site))
      return blocked(fmt::format("{}/{} is not judged live", best.site->invariant, best.site->kind));
    if (!best.site) return as_it_holds();

    site_ = *best.site;
    std::optional<Rehearsal> found = with_switches_at_calls();
    if (!found) {
      const auto step = std::ranges::find_if(written_.steps, switches_between_calls);
      return blocked(fmt::format("{} needs a switch between two statements, with no call to hold it at",
                                 step == written_.steps.end() ? "its run" : name_step(written_, *step)));
    }
    shorten(*found);
    return *found;
  }

 private:
  Rehearsal blocked(std::string why) const { return {.scenario = written_, .obstacle = std::move(why)}; }

  template <class Visit>
  static void for_each_site(const Ledger& ledger, Visit visit) {
    Decisions decisions{ledger};
    for (const Invariant& invariant : invariants()) {
      if (!applies(invariant, *ledger.scenario.provider, ledger.scenario.backend)) continue;
      for (const Violation& violation : judge(invariant, ledger).violations)
        visit(decisions.site_of(violation), ledger.time_of(violation.at));
    }
  }

  std::optional<Site> chosen_site() {
    const std::vector<std::string> expected =
        written_.expect ? written_.expect->violates : decltype(expected){};
    std::vector<Site> sites;
    for_each_site(Ledger{written_, simulator_.run(written_)},
                  [&](const Site& site, Time /*at*/) { sites.push_back(site); });
    if (sites.empty()) return std::nullopt;
    return std::ranges::min(sites, {}, [&](const Site& site) {
      const bool is_named = written_.title.starts_with(site.invariant + ":") ||
                            contains(expected, site.invariant) ||
                            contains(expected, site.invariant + "/" + site.kind);
      return std::tuple{!is_named, !is_judged_live(site), std::ranges::find(severities(), harm_of(site))};
    });
  }

  Rehearsal as_it_holds() {
    Rehearsal rehearsal{written_};
    rehearsal.scenario.preempt = Preemption::None;
    if (const auto step = std::ranges::find_if(written_.steps, switches_between_calls);
        step != written_.steps.end())
      return blocked(name_step(written_, *step) + " is a switch between two statements");
    const Ledger ledger{rehearsal.scenario, simulator_.run(rehearsal.scenario, {.record_beats = true})};
    rehearsal.until = ledger.time_of(ledger.faults_over) + 1s;
    for (const Event& event : ledger.trace.events) {
      if (const auto* never = event.as<event::NeverCame>())
        rehearsal.never_came = name_step(written_, written_.steps[never->step.index()]);
    }
    return rehearsal;
  }

  /// If the run breaks the same invariant by the same decision.
  std::optional<Rehearsal> showing(const Scenario& scenario) {
    ++tries_;
    std::optional<Rehearsal> shown;
    const bool aftermath = find_named(invariants(), "invariant", site_.invariant).needs_quiet;
    for_each_site(Ledger{scenario, simulator_.run(scenario, {.record_beats = true,
                                                             .aftermath = aftermath || needs_aftermath_})},
                  [&](const Site& site, Time at) {
                    if (site.invariant == site_.invariant && cause_key(site) == cause_key(site_) &&
                        is_judged_live(site) && (!shown || at + afterwards < shown->until))
                      shown = Rehearsal{scenario, site, at + afterwards, aftermath || needs_aftermath_};
                  });
    return shown;
  }

  std::optional<Rehearsal> with_switches_at_calls() {
    Scenario plain = written_;
    plain.preempt = Preemption::None;
    Scenario moved = plain;
    std::erase_if(plain.steps, switches_between_calls);
    needs_aftermath_ = false;
    if (auto shown = showing(plain)) return shown;
    needs_aftermath_ = true;
    if (auto shown = showing(plain)) return shown;

    std::erase_if(moved.steps, [](const Step& step) { return step.action == Action::Stall; });
    for (Step& step : moved.steps) {
      if (switches_between_calls(step))
        step.when = Trigger{.moment = TriggerEvent::Calls, .on = step.when->on};
    }
    const Campaign around{.kind = Campaign::Kind::Neighbourhood, .base = moved};
    for (uint64_t run = 0; run < most_tries; ++run) {
      Scenario nearby = scenario_for(around, run);
      if (std::ranges::any_of(nearby.steps, switches_between_calls)) continue;
      if (auto shown = showing(nearby)) return shown;
    }
    return std::nullopt;
  }

  /// Every way to take whole minutes out of the gaps between the steps, the shortest first.
  static std::vector<Scenario> with_minutes_cut(const Scenario& scenario) {
    constexpr size_t most = 200;
    std::vector<Scenario> all{scenario};
    for (size_t index = 1; index < scenario.steps.size(); ++index) {
      const int64_t minutes = (scenario.steps[index].at - scenario.steps[index - 1].at) / minute;
      for (size_t source = 0, count = all.size(); source < count; ++source) {
        for (int64_t cut = minutes; cut > 0 && all.size() < most; --cut) {
          Scenario sooner = all[source];
          for (Step& step : std::span{sooner.steps}.subspan(index)) step.at -= cut * minute;
          all.push_back(std::move(sooner));
        }
      }
    }
    std::ranges::stable_sort(all, {}, [](const Scenario& each) { return each.steps.back().at; });
    return all;
  }

  /// The scenario as it is, and with each setting that is a time made short.
  static std::vector<Scenario> with_short_timers(const Scenario& scenario) {
    const ProviderInfo& provider = *scenario.provider;
    const Settings now{scenario.config, provider};
    std::vector<Scenario> all{scenario};
    for (const SettingRule& rule : provider.application->config.rules(provider)) {
      if (!rule.kept || (rule.type != SettingRule::Type::Integer && rule.type != SettingRule::Type::Number))
        continue;
      // Anything shorter would leave the real run no room to lag.
      for (const double seconds : {60.0, 10.0}) {
        Scenario shorter = scenario;
        shorter.config[std::string{rule.name}] = seconds;
        const Settings then{shorter.config, provider};
        if (then.idle_timeout < now.idle_timeout || then.renewal_interval < now.renewal_interval)
          all.push_back(std::move(shorter));
      }
    }
    return all;
  }

  /// When the gateways' own timers called on the backend, after a long quiet.
  std::vector<Time> ticks_in(const Scenario& scenario) {
    ++tries_;
    std::vector<Time> ticks;
    for (const Beat& beat : simulator_.run(scenario, {.record_beats = true, .aftermath = false}).beats) {
      if (beat.kind == Beat::Kind::Sent && beat.service == Service::Backend && !beat.caller &&
          (ticks.empty() || beat.at - ticks.back() > minute / 2))
        ticks.push_back(beat.at);
    }
    return ticks;
  }

  /// A timer drifts a little with each tick, so a step that came just after one must be moved with it.
  Scenario in_step_with_timers(Scenario candidate, const Scenario& before,
                               const std::vector<Time>& ticks_before) {
    const auto tick_near = [](const std::vector<Time>& ticks, Time at) {
      return std::ranges::find_if(ticks, [&](Time tick) { return tick < at + 2s && at < tick + 2s; });
    };
    for (size_t index = 0; index < candidate.steps.size(); ++index) {
      const auto then = tick_near(ticks_before, before.steps[index].at);
      if (then == ticks_before.end() || candidate.steps[index].at == before.steps[index].at) continue;
      const std::vector<Time> ticks = ticks_in(candidate);
      if (const auto now = tick_near(ticks, candidate.steps[index].at); now != ticks.end())
        candidate.steps[index].at = *now + (before.steps[index].at - *then);
    }
    sort_steps(candidate);
    return candidate;
  }

  void shorten(Rehearsal& best) {
    tries_ = 0;
    for (Time before = Time{forever}; best.until < before && best.until > Time{short_enough};) {
      before = best.until;
      const Scenario longer = best.scenario;
      const std::vector<Time> ticks = ticks_in(longer);
      for (const Scenario& variant : with_short_timers(longer)) {
        for (const Scenario& candidate : with_minutes_cut(variant)) {
          if (tries_ >= most_tries || candidate.steps.back().at >= best.until) break;
          const auto shown = showing(in_step_with_timers(candidate, longer, ticks));
          if (shown && shown->until < best.until) best = *shown;
          if (shown) break;
        }
      }
    }
  }

  Simulator& simulator_;
  const Scenario& written_;
  Site site_;
  bool needs_aftermath_ = false;
  int tries_ = 0;
};

}  // namespace

Rehearsal rehearse(Simulator& simulator, const Scenario& scenario) {
  return Rehearser{simulator, scenario}.rehearse();
}

}  // namespace sandglass
