#include "scenarios/search/exhaustive.hpp"

#include <utility>

#include "model/basics/names.hpp"
#include "model/catalog/fault.hpp"
#include "scenarios/format/scenario_file.hpp"
#include "scenarios/generate/draws.hpp"
#include "scenarios/search/injection_points.hpp"
#include "scenarios/search/run_checker.hpp"
#include "sim/simulator.hpp"

namespace sandglass {
namespace {

constexpr Duration fault_lasts = 10s;
constexpr Duration slowness = 70s;

bool may_conflict(const Point& one, const Point& other) {
  if (one.moment != other.moment) return false;
  if (one.moment == TriggerEvent::Locks) return one.gateway == other.gateway;
  if (one.service == Service::Redis || other.service == Service::Redis)
    return one.service == other.service && one.subject == other.subject;
  // Sandboxes share names and ports, so any backend call can matter to another, or to a request.
  return one.service == Service::Backend || other.service == Service::Backend;
}

/// Elsewhere the fault does just what it does at the next point that it bears on.
bool bears_on(Action fault, const Point& point) {
  if (info(fault).required.contains(Field::On)) return true;
  if (point.moment == TriggerEvent::Locks) return false;
  const bool hits_store = info(fault).needs.service == name_of(Service::Redis);
  return info(fault).takes(Field::Service) || hits_store == (point.service == Service::Redis);
}

class Explorer {
 public:
  Explorer(Simulator& simulator, const Exploration& exploration, uint64_t branch,
           const std::function<bool(uint64_t)>& may_go_on)
      : simulator_(simulator),
        exploration_(exploration),
        checker_(exploration.campaign),
        next_run_(branch << 32U),
        may_go_on_(may_go_on) {
    for (const std::string& name : exploration.campaign.only_faults) {
      if (name != "none" && name != "suspend") faults_.push_back(find_named(faults(), "fault", name).action);
    }
  }

  Explored run(uint64_t branch) {
    const Scenario root = scenario_for(exploration_.campaign, 0);
    try {
      const Trace& trace = simulator_.run(root, {.record_points = true});
      if (branch == 0) checker_.add(Ledger{root, trace}, 0, true);
      const std::vector<Departure> first = departures(trace, {});
      explored_.branches = first.size();
      if (branch > 0) visit(root, first.at(branch - 1), 1);
    } catch (const RunFailure& failure) {
      checker_.searched.breakdown = {next_run_, failure.what(), format_scenario(current_ ? *current_ : root)};
      explored_.complete = false;
    }
    explored_.searched = checker_.finish();
    return std::move(explored_);
  }

 private:
  /// A point, and a number among what can happen there. A run's departures come in this order.
  using Place = std::pair<size_t, size_t>;

  struct Departure {
    Place place;
    Step step;
  };

  void visit(Scenario scenario, const Departure& departure, int depth) {
    explored_.complete =
        explored_.complete && may_go_on_(static_cast<uint64_t>(checker_.searched.stats.runs));
    if (!explored_.complete) return;
    scenario.steps.push_back(departure.step);
    sort_steps(scenario);
    current_ = scenario;
    const bool goes_deeper = depth < exploration_.bound;
    const Trace& trace = simulator_.run(scenario, {.record_points = goes_deeper});
    checker_.add(Ledger{scenario, trace}, next_run_++, true);
    if (!goes_deeper) return;
    for (const Departure& next : departures(trace, {departure.place.first, departure.place.second + 1}))
      visit(scenario, next, depth + 1);
  }

  std::vector<Departure> departures(const Trace& trace, Place from) const {
    std::vector<Departure> found;
    for (size_t index = from.first; index < trace.points_in_steps; ++index) {
      const Step base = step_at_point(trace.points, index, trace.gateways);
      std::vector<Step> steps = faults_at(trace, trace.points[index], base);
      for (const Duration hold : holds_at(std::span{trace.points}.first(trace.points_in_steps), index)) {
        Step& suspension = steps.emplace_back(base);
        suspension.action = Action::Suspend;
        suspension.lasts = hold;
      }
      for (size_t number = index == from.first ? from.second : 0; number < steps.size(); ++number)
        found.push_back({{index, number}, std::move(steps[number])});
    }
    return found;
  }

  std::vector<Step> faults_at(const Trace& trace, const Point& point, Step step) const {
    std::vector<Step> steps;
    for (const Action action : faults_) {
      if (exploration_.skips_independent && !bears_on(action, point)) continue;
      const ActionInfo& fault = info(action);
      if (fault.required.contains(Field::On) && !point.gateway) continue;
      step.action = action;
      step.on = fault.required.contains(Field::On) ? step.when->on : "";
      step.lasts =
          fault.required.contains(Field::For) || !step.on.empty() ? std::optional{fault_lasts} : std::nullopt;
      step.takes = fault.required.contains(Field::Takes) ? std::optional{slowness} : std::nullopt;
      step.by = std::nullopt;
      if (fault.required.contains(Field::By))
        step.by = std::exchange(step.lasts, std::nullopt).value() + 15min;
      // One that waits for a call takes a gateway too, and the point already says which call.
      const bool by_thread = fault.takes(Field::Thread) && !fault.takes(Field::On);
      for (size_t index = 0; index < (by_thread ? trace.threads.size() : 1); ++index)
        steps.emplace_back(step).thread = by_thread ? trace.threads[index].name : "";
    }
    return steps;
  }

  /// How long the task must wait for each later step of another to get ahead of it.
  std::vector<Duration> holds_at(std::span<const Point> points, size_t index) const {
    const Point& held = points[index];
    std::vector<Duration> holds;
    for (size_t later = index + 1; later < points.size() && points[later].at - held.at < longest_stall;
         ++later) {
      const Point& other = points[later];
      if (other.task == held.task || (exploration_.skips_independent && !may_conflict(held, other))) continue;
      // A call takes effect half way, and a backend's is further off than a sandbox's.
      const bool slower = held.service == Service::Sandbox && other.service == Service::Backend;
      const Duration hold =
          other.at - held.at + (slower ? Duration{info(Choice::BackendLatency).usual} / 2 : 0us) + 1us;
      if (!contains(holds, hold)) holds.push_back(hold);
    }
    return holds;
  }

  Simulator& simulator_;
  const Exploration& exploration_;
  std::vector<Action> faults_;
  RunChecker checker_;
  uint64_t next_run_;
  const std::function<bool(uint64_t)>& may_go_on_;
  std::optional<Scenario> current_;
  Explored explored_;
};

}  // namespace

Explored explore(Simulator& simulator, const Exploration& exploration, uint64_t branch,
                 const std::function<bool(uint64_t)>& may_go_on) {
  return Explorer{simulator, exploration, branch, may_go_on}.run(branch);
}

}  // namespace sandglass
