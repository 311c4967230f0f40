#include "campaign/gate/trial.hpp"

#include <boost/math/distributions/binomial.hpp>
#include <cmath>
#include <deque>

#include "campaign/gate/blame.hpp"
#include "campaign/gate/variations.hpp"
#include "campaign/workers/simplest_example.hpp"
#include "model/oracle/decisions/titles.hpp"
#include "scenarios/format/scenario_file.hpp"
#include "scenarios/search/switches.hpp"
#include "scenarios/shrink/shrink_state.hpp"
#include "sim/simulator.hpp"

namespace sandglass {
namespace {

/// A counterexample was shrunk to suit its own side's timing, so a mere shift in timing makes its harm a few
/// times rarer on the other.
constexpr int64_t most_from_timing = 5;
/// For one look at one trial. A comparison of like sides takes some tens of those.
constexpr double accepted_chance = 0.0005;
constexpr int64_t first_look = 10;
constexpr int64_t runs_to_screen = 20;
constexpr int64_t runs_for_a_needle = 160;
constexpr int64_t most_trial_runs = 640;
/// Runs around a longer scenario cost more than shrinking it does.
constexpr size_t most_steps_to_screen = 24;

constexpr size_t most_drifts = 5;

bool is_grave(const Site& site) {
  return std::ranges::find(severities(), harm_of(site)) <= std::ranges::find(severities(), "high");
}

struct Twins {
  const SideOfRun& ours;
  const SideOfRun& theirs;
};

/// By how much later the other side comes to like events before `end`. The commonest, since an event that
/// only one side has gives the later ones of its kind the wrong twins.
std::vector<Duration> drifts_before(Time end, const Twins& twins) {
  std::map<uint64_t, std::deque<Time>> theirs;
  for (const auto& [at, kind] : twins.theirs.events) theirs[kind].push_back(at);
  std::map<Duration, int> events;
  for (const auto& [at, kind] : twins.ours.events) {
    std::deque<Time>& times = theirs[kind];
    if (at > end || times.empty()) continue;
    if (times.front() != at) ++events[times.front() - at];
    times.pop_front();
  }
  std::vector<Duration> drifts;
  drifts.reserve(events.size());
  for (const auto& [drift, count] : events) drifts.push_back(drift);
  std::ranges::stable_sort(drifts, std::greater{}, [&](Duration drift) { return events.at(drift); });
  drifts.resize(std::min(drifts.size(), most_drifts));
  return drifts;
}

/// The runs around one example, on both sides.
class Neighbourhood {
 public:
  Neighbourhood(Simulator& simulator, Campaign like, Site site, Scenario example)
      : simulator_(simulator), campaign_(std::move(like)), site_(std::move(site)) {
    campaign_.kind = Campaign::Kind::Neighbourhood;
    campaign_.base = std::move(example);
    has_aftermath_ = find_named(invariants(), "invariant", site_.invariant).needs_quiet;
    if (!has_aftermath_ && !has_harm(centre())) {
      has_aftermath_ = true;
      centre_.reset();
    }
    victims_ = victims_to_tell_apart();
    Scenario apart = campaign_.base;
    for (Step& step : apart.steps) step.queued |= info(step.action).takes(Field::Queued) && !step.beside;
    campaign_.keeps_overlaps = apart != campaign_.base && !has_harm(run(apart));
  }

  void make_runs(int64_t in_all) {
    while (runs < in_all) {
      const Scenario scenario = scenario_for(campaign_, static_cast<uint64_t>(++runs));
      if (const auto theirs = run_there(scenario)) count({run(scenario), *theirs}, scenario);
    }
  }

  bool are_alike() const {
    constexpr int64_t enough_hits = 5;
    return (there >= 2 && 2 * there >= here) || (there >= enough_hits && most_from_timing * there >= here);
  }

  bool is_beyond_chance() const {
    return here > most_from_timing * there && chance_of_split(here, there) < accepted_chance;
  }

  /// A timer with another period moves a window by more than any run nearby does. Farther out, the other side
  /// then does the harm about as often.
  bool has_only_moved() const {
    Campaign wide = campaign_;
    wide.moves_far = true;
    Neighbourhood far{simulator_, wide, site_, campaign_.base};
    for (int64_t in_all = 2 * runs_to_screen; in_all <= 2 * runs_for_a_needle; in_all *= 2) {
      far.make_runs(in_all);
      // So far out this side's harm is rare, and any other race of that side would outnumber it.
      if (far.there >= 2 && 3 * far.there >= far.here && !far.kin_there.empty()) return true;
      if (far.is_beyond_chance()) break;
    }
    return false;
  }

  /// Code that takes a little longer moves each later window by that much. With the later steps moved so too,
  /// the other side then does the harm, and this one does not.
  bool has_only_drifted() {
    const std::optional<SideOfRun>& twin = twin_of_centre();
    const Harm* harm = harm_in(centre());
    if (!twin || harm == nullptr) return false;
    const auto is_that_harm = [&](const Harm& other) {
      return is_kin(other) && other.site.invariant == site_.invariant && other.victim == harm->victim;
    };
    std::vector<Duration> shifts;
    // A window that is wider than its drift overlaps its old place.
    for (const Duration drift : drifts_before(harm->at, {centre(), *twin}))
      shifts.insert(shifts.end(), {drift, 2 * drift, 4 * drift});
    for (const Duration shift : shifts) {
      for (const Scenario& shifted : with_later_steps_shifted(campaign_.base, harm->at, shift)) {
        const std::optional<SideOfRun> theirs = run_there(shifted);
        if (theirs && std::ranges::any_of(theirs->harms, is_that_harm) &&
            std::ranges::any_of(unpaired(*theirs, run(shifted)), is_that_harm))
          return true;
      }
    }
    return false;
  }

  /// Whether this side alone does a grave harm with no fault, at paces so far apart that no timer's phase
  /// explains it. That the other side does it to a still slower caller is then no excuse.
  bool needs_no_luck() {
    constexpr double step = 1.11;
    constexpr int steps_apart = 4;  // half as slow again
    constexpr Duration least_apart = 90s;
    if (!faults_in(campaign_.base).empty() || !is_grave(site_) || !has_harm(centre())) return false;
    const auto is_own_at = [&](int steps) {
      const Scenario scenario = stretched(campaign_.base, std::pow(step, steps));
      if (!has_harm(run(scenario))) return false;
      const std::optional<SideOfRun> theirs = run_there(scenario);
      return theirs && theirs->harms.empty();
    };
    if (!is_own_at(0)) return false;
    int slowest = 0;
    int fastest = 0;
    while (slowest < steps_apart && is_own_at(slowest + 1)) ++slowest;
    while (slowest - fastest < steps_apart && is_own_at(fastest - 1)) --fastest;
    const Duration lead_up = harm_in(centre())->at - Time{};
    return slowest - fastest == steps_apart &&
           lead_up * (std::pow(step, slowest) - std::pow(step, fastest)) >= least_apart;
  }

  /// Another lead-up makes no difference to this side's harm, and the other side then does it too.
  bool needs_only_another_lead_up() {
    return is_there_in_any(with_another_lead_up(campaign_.base), [&](const Scenario& other) {
      const SideOfRun ours = run(other);
      return has_harm(ours) && harm_in(ours)->at == harm_in(centre())->at;
    });
  }

  /// A fault at a fixed time hits another call of a side whose timers differ.
  bool is_on_both_if_the_same_call_fails() {
    if (faults_in(campaign_.base).empty()) return false;
    const Trace& trace = simulator_.run(campaign_.base, {.detailed = true});
    return is_on_both_in_any(with_faults_at_their_calls(campaign_.base, trace));
  }

  /// A caller at a fixed time misses the stop of a side whose timers differ.
  bool is_there_after_the_same_stop() {
    if (!has_harm(centre())) return false;
    const Trace& trace = simulator_.run(campaign_.base, {.aftermath = has_aftermath_});
    return is_there_in_any(with_steps_after_their_stop(campaign_.base, trace, harm_in(centre())->at));
  }

  /// What is left behind when a gateway ends depends on how long it keeps things, and is no new mistake.
  bool leaks_on_both_sooner() {
    return site_.invariant == "no-leak" && is_on_both_in_any(with_a_shorter_pause(campaign_.base));
  }

  /// Where no config says how soon an idle sandbox ends, one that only ends later has not leaked.
  bool only_takes_longer() {
    constexpr Duration more = 1h;
    Scenario patient = campaign_.base;
    const auto after = patient.config.find(leak_after_key);
    if (site_.invariant != "no-leak" || after == patient.config.end() ||
        campaign_.against->here.config.contains(leak_after_key))
      return false;
    std::get<double>(after->second) += to_seconds(more);
    return !has_harm(run(patient));
  }

  /// A new line can be a new place for a switch, though the race that it lets in was there before.
  bool is_there_by_another_switch() {
    if (std::ranges::none_of(campaign_.base.steps, waits_for_a_statement)) return false;
    const auto switches_of = [&](const Scenario& scenario) {
      return with_other_switches(scenario, simulator_.run(scenario, {.aftermath = false}),
                                 campaign_.steering);
    };
    try {
      std::vector<Scenario> others = switches_of(campaign_.against->moved(campaign_.base));
      // A switch that comes too early on the other side keeps that from the later statements.
      for (const Scenario& own : switches_of(campaign_.base)) {
        Scenario moved = campaign_.against->moved(own);
        if (!contains(others, moved)) others.push_back(std::move(moved));
      }
      return std::ranges::any_of(others, [&](const Scenario& other) { return does_it_too(run(other)); });
    } catch (const Spin&) {
      throw;
    } catch (const RunFailure&) {
      return false;
    }
  }

  bool is_there_in_any(const std::vector<Scenario>& variations, const Condition& also = {}) {
    return std::ranges::any_of(variations, [&](const Scenario& other) {
      const std::optional<SideOfRun> theirs = run_there(other);
      return theirs && does_it_too(*theirs) && (!also || also(other));
    });
  }

  bool is_on_both_in_any(const std::vector<Scenario>& variations) {
    return is_there_in_any(variations, [&](const Scenario& other) { return has_harm(run(other)); });
  }

  std::optional<size_t> most_suspect() {
    const std::optional<SideOfRun>& twin = twin_of_centre();
    if (!twin) return std::nullopt;
    const Time failed_at = has_harm(centre()) ? harm_in(centre())->at : Time{forever};
    spectrum_.add(centre(), *twin, failed_at);
    return spectrum_.most_suspect(campaign_.steering.changed, centre(), *twin, failed_at);
  }

  int64_t runs = 0;
  int64_t here = 0;
  int64_t there = 0;
  std::map<Site, std::string> kin_there;

 private:
  SideOfRun run(const Scenario& scenario) {
    return {{scenario, simulator_.run(scenario, {.aftermath = has_aftermath_})},
            {site_.invariant},
            has_aftermath_};
  }

  bool is_kin(const Harm& harm) const { return campaign_.against->is_one_cause(harm.site, site_); }

  /// Another race with the same victim is not that one.
  bool does_it_too(SideOfRun theirs) {
    std::erase_if(theirs.harms, [&](const Harm& harm) { return !is_kin(harm); });
    return has_harm(centre()) && std::ranges::count(unpaired(centre(), theirs), site_, &Harm::site) == 0;
  }

  const Harm* harm_in(const SideOfRun& side) const {
    int64_t victims = 0;
    for (const Harm& harm : side.harms) {
      if (harm.site == site_ && ++victims == victims_) return &harm;
    }
    return nullptr;
  }

  /// Where the other side does the harm too, but to fewer, what is tried is that it is done to more.
  int64_t victims_to_tell_apart() {
    const int64_t ours = std::ranges::count(centre().harms, site_, &Harm::site);
    if (ours < 2 || !twin_of_centre()) return 1;
    const auto is_that_harm = [&](const Harm& harm) { return is_kin(harm); };
    return std::min(ours, 1 + std::ranges::count_if(twin_of_centre()->harms, is_that_harm));
  }

  bool has_harm(const SideOfRun& side) const { return harm_in(side) != nullptr; }

  /// The example's run on this side.
  const SideOfRun& centre() {
    if (!centre_) centre_ = run(campaign_.base);
    return *centre_;
  }

  const std::optional<SideOfRun>& twin_of_centre() {
    if (!twin_) twin_ = run_there(campaign_.base);
    return twin_;
  }

  /// Nothing if the other side cannot finish the run.
  std::optional<SideOfRun> run_there(const Scenario& scenario) {
    try {
      return run(campaign_.against->moved(scenario));
    } catch (const Spin&) {
      throw;
    } catch (const RunFailure&) {
      return std::nullopt;
    }
  }

  void count(const Twins& twins, const Scenario& scenario) {
    const auto is_as_grave = [&](const Harm& harm) { return harm_of(harm.site) == harm_of(site_); };
    const std::vector<Harm> ours = unpaired(twins.ours, twins.theirs);
    const std::vector<Harm> theirs = unpaired(twins.theirs, twins.ours);
    const auto own = std::ranges::find_if(ours, [&](const Harm& harm) { return is_kin(harm); });
    const auto their = std::ranges::find_if(theirs, is_as_grave);
    const bool on_both = own == ours.end() && has_harm(twins.ours);
    here += on_both || own != ours.end() ? 1 : 0;
    there += on_both || their != theirs.end() ? 1 : 0;
    if (!on_both)
      spectrum_.add(twins.ours, twins.theirs, own == ours.end() ? std::nullopt : std::optional{own->at});
    for (const Harm& harm : twins.theirs.harms) {
      if (is_kin(harm) && !kin_there.contains(harm.site))
        kin_there[harm.site] = format_scenario(campaign_.against->moved(scenario));
    }
  }

  Simulator& simulator_;
  Campaign campaign_;
  Site site_;
  bool has_aftermath_ = false;
  int64_t victims_ = 1;
  std::optional<SideOfRun> centre_;
  std::optional<SideOfRun> twin_;
  Spectrum spectrum_;
};

Trial verdict_of(Neighbourhood& around, bool is_own, Scenario example) {
  return {is_own,          std::move(example), around.runs,
          around.here,     around.there,       is_own ? around.most_suspect() : std::nullopt,
          around.kin_there};
}

/// Whether one run on the other side, much like the example, shows that the harm is not this side's own.
bool is_there_too(Neighbourhood& around, const Scenario& example, const TrialJob& job) {
  return around.is_there_by_another_switch() || around.is_there_in_any(with_longer_callers(example)) ||
         (job.may_have_moved && around.is_there_in_any(with_other_nths(example)));
}

/// Whether a caller or a fault that the harm does not need only happens to keep the other side from it.
bool is_on_both_with_less(Neighbourhood& around, const Scenario& example, const TrialJob& job) {
  return example.steps.size() <= most_steps_to_screen &&
         (around.is_on_both_in_any(without_the_past(example)) ||
          (job.may_have_moved && around.is_on_both_in_any(with_a_step_less(example))));
}

/// Whether the other side's window for the harm is only a little elsewhere.
bool has_only_shifted(Neighbourhood& around) {
  return around.is_on_both_if_the_same_call_fails() || around.is_there_after_the_same_stop() ||
         around.leaks_on_both_sooner() || around.needs_only_another_lead_up() || around.has_only_drifted();
}

Scenario shrunk(Simulator& simulator, Simulator* native, const TrialJob& job, const Scenario& example,
                Effort effort) {
  return simplest_example(simulator, native,
                          {job.site, {example}, true, job.like.base, job.like.against, effort})
      .value_or(example);
}

/// Hundreds of runs may be made around it, so a long one is worth shrinking for as long as that helps.
Scenario shrunk_for_trial(Simulator& simulator, Simulator* native, const TrialJob& job) {
  Scenario example = job.example;
  if (job.shrinks || example.steps.size() > most_steps_to_screen)
    example = shrunk(simulator, native, job, example, Effort::Light);
  for (size_t before = SIZE_MAX;
       example.steps.size() > most_steps_to_screen && example.steps.size() < before;) {
    before = example.steps.size();
    example = shrunk(simulator, native, job, example, Effort::Bounded);
  }
  return example;
}

/// One more harm of a mistake that has been proved needs no proof of its own.
std::optional<Trial> as_known_mistake(Neighbourhood& around, const TrialJob& job, const Scenario& example) {
  if (job.known_mistakes.empty() || around.here <= most_from_timing * around.there) return std::nullopt;
  Trial trial = verdict_of(around, true, example);
  if (!trial.blamed || !job.known_mistakes.contains(*trial.blamed)) return std::nullopt;
  return trial;
}

}  // namespace

Trial try_on_both(Simulator& simulator, Simulator* native, const TrialJob& job) {
  if (job.example.steps.size() <= most_steps_to_screen) {
    Neighbourhood around{simulator, job.like, job.site, job.example};
    if (is_there_too(around, job.example, job)) return verdict_of(around, false, job.example);
    for (int64_t runs = first_look; runs <= runs_to_screen; runs *= 2) {
      around.make_runs(runs);
      if (auto trial = as_known_mistake(around, job, job.example)) return *std::move(trial);
      // The other side may be breaking there for a reason of its own, which shrinking would drop.
      if (around.are_alike() && around.there >= around.here) return verdict_of(around, false, job.example);
    }
  }
  const Scenario example = shrunk_for_trial(simulator, native, job);
  Neighbourhood around{simulator, job.like, job.site, example};
  if (!job.may_have_moved && around.needs_no_luck()) {
    around.make_runs(runs_to_screen);
    return verdict_of(around, true, example);
  }
  if (is_there_too(around, example, job) || is_on_both_with_less(around, example, job) ||
      around.only_takes_longer())
    return verdict_of(around, false, example);
  for (int64_t runs = first_look; runs <= most_trial_runs; runs *= 2) {
    around.make_runs(runs);
    if (around.are_alike()) return verdict_of(around, false, example);
    if (auto trial = as_known_mistake(around, job, example)) return *std::move(trial);
    if (runs >= runs_to_screen && around.is_beyond_chance()) break;
    if (runs >= runs_for_a_needle && around.here < 2) break;
  }
  // Where it is too narrow for any rate to tell, it is this side's own if no run around it does the harm on
  // the other.
  const bool is_own = around.is_beyond_chance() || around.there == 0;
  if (!is_own || has_only_shifted(around) || (job.may_have_moved && around.has_only_moved()))
    return verdict_of(around, false, example);
  if (!job.shrinks) return verdict_of(around, true, example);
  // An accident of timing is plainest in the scenario that the report would show.
  const Scenario simplest = shrunk(simulator, native, job, example, Effort::Bounded);
  bool is_accident = false;
  if (simplest != example) {
    Neighbourhood plain{simulator, job.like, job.site, simplest};
    is_accident = has_only_shifted(plain) || plain.is_on_both_in_any(without_the_past(simplest));
  }
  Trial trial = verdict_of(around, !is_accident, simplest);
  trial.is_simplest = true;
  return trial;
}

double chance_of_split(int64_t hits_here, int64_t hits_there) {
  if (hits_here == 0) return 1;
  const boost::math::binomial fair{static_cast<double>(hits_here + hits_there)};
  return cdf(fair, static_cast<double>(hits_there));
}

}  // namespace sandglass
