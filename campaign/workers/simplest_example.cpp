#include "campaign/workers/simplest_example.hpp"

#include "model/oracle/decisions/decision.hpp"
#include "scenarios/search/pairing.hpp"
#include "sim/simulator.hpp"

namespace sandglass {
namespace {

auto complexity(const Scenario& scenario) {
  return std::tuple{faults_in(scenario).size(), scenario.steps.size(), scenario.choices->seed.has_value(),
                    scenario.choices->pins.size()};
}

/// Whether another example is unlikely to shrink further.
bool is_simple(const Scenario& scenario) {
  constexpr size_t few_steps = 6;
  return faults_in(scenario).size() <= 1 && scenario.steps.size() <= few_steps &&
         scenario.choices == Choices{};
}

const Invariant& invariant_of(const ExplainJob& job) {
  return find_named(invariants(), "invariant", job.site.invariant);
}

/// Where the scenario shows the job's race, under whatever function names.
std::optional<Site> site_of_race(Simulator& simulator, const Scenario& scenario, const ExplainJob& job) {
  const Ledger ledger{scenario, simulator.run(scenario)};
  Decisions decisions{ledger};
  std::optional<Site> found;
  for (const Violation& violation : judge(invariant_of(job), ledger).violations) {
    Site site = decisions.site_of(violation);
    if (site.is_race_of(job.site) && (!found || site == job.site)) found = std::move(site);
  }
  return found;
}

Condition contrast_of(Simulator& simulator, const ExplainJob& job) {
  if (!job.holds_on) return {};
  return [&simulator, &job](const Scenario& scenario) {
    const bool has_aftermath = true;
    const Scenario moved = job.holds_on->moved(scenario);
    const SideOfRun theirs{{moved, simulator.run(moved)}, {job.site.invariant}, has_aftermath};
    if (theirs.harms.empty()) return true;
    const SideOfRun ours{{scenario, simulator.run(scenario)}, {job.site.invariant}, has_aftermath};
    return std::ranges::count(unpaired(ours, theirs), job.site, &Harm::site) > 0;
  };
}

/// The native provider is a hundred times quicker, so it goes first. What it leaves counts only if the real
/// code agrees.
std::optional<Scenario> shrunk_on_native(Simulator& simulator, Simulator& native, const Scenario& example,
                                         const ExplainJob& job) {
  if (!has_native_twin(example)) return std::nullopt;
  const std::optional<Site> site = site_of_race(native, example, job);
  auto shrunk = site ? shrink(native, invariant_of(job), *site, example, job.pinned.config) : std::nullopt;
  if (!shrunk) return std::nullopt;
  const ShrinkState real{simulator, invariant_of(job), job.site, *shrunk, 1, contrast_of(simulator, job)};
  return real.reproduces() && real.never_came().empty() ? shrunk : std::nullopt;
}

}  // namespace

std::optional<Scenario> simplest_example(Simulator& simulator, Simulator* native, const ExplainJob& job) {
  std::optional<Scenario> best;
  for (const Scenario& example : job.examples) {
    auto shrunk = native != nullptr ? shrunk_on_native(simulator, *native, example, job) : std::nullopt;
    if (!shrunk) {
      // A spare is not worth real code's time.
      if (best && native != nullptr) continue;
      shrunk = shrink(simulator, invariant_of(job), job.site, example, job.pinned.config,
                      contrast_of(simulator, job), native != nullptr ? job.effort : Effort::Full);
    }
    // A spare that needs other faults is another finding, and may not take this one's place.
    const bool better = best && shrunk && includes(faults_in(*best), faults_in(*shrunk)) &&
                        complexity(*shrunk) < complexity(*best);
    if (!best || better) best = std::move(shrunk);
    if (!best || is_simple(*best)) break;
  }
  return best;
}

}  // namespace sandglass
