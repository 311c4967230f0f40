#include "scenarios/search/sweep.hpp"

#include <algorithm>

#include "model/basics/hash.hpp"
#include "scenarios/search/experiments.hpp"
#include "scenarios/search/pairing.hpp"
#include "sim/simulator.hpp"

namespace sandglass {
namespace {

constexpr Duration nearby = 1s;
/// It stands in a key for a statement.
constexpr size_t at_parting = SIZE_MAX;

/// The call that the statement may have made, and the one whose answer it may be handling.
std::vector<const InjectionPoint*> calls_beside(const Reach& reach, const RecordedRun& run) {
  const auto is_its = [&](const InjectionPoint& call) {
    const Point& point = run.points[call.point];
    return point.task == reach.task || (reach.caller && point.caller == reach.caller);
  };
  const auto from = std::ranges::lower_bound(run.calls, reach.next_point, {}, &InjectionPoint::point);
  const auto next = std::find_if(from, run.calls.end(), is_its);
  const auto last = std::find_if(std::reverse_iterator{from}, run.calls.rend(), is_its);
  std::vector<const InjectionPoint*> beside;
  if (next != run.calls.end() && run.points[next->point].at - reach.at <= nearby) beside.push_back(&*next);
  if (last != run.calls.rend() && reach.at - run.points[last->point].at <= last->lasts + nearby)
    beside.push_back(&*last);
  return beside;
}

class Sweep {
 public:
  Sweep(Simulator& simulator, const Campaign& campaign)
      : simulator_(simulator), campaign_(campaign), rng_(campaign.seed), generator_(campaign, rng_) {
    // A generator's callers follow the mix of its last scenario.
    generator_.draw();
  }

  void add_lead(const Scenario& lead) {
    const Side ours = record(lead, lead);
    const Side theirs = record(campaign_.against->moved(lead), lead);
    const std::optional<Time> parted = parting(ours.outcome, theirs.outcome);
    swept_in_lead_.clear();
    for (const auto& run : {ours.run, theirs.run}) {
      for (const Reach& reach : run->reaches) {
        const size_t statement = statement_of(reach.feature);
        if (!campaign_.steering.changed.contains(statement)) continue;
        for (const InjectionPoint* call : calls_beside(reach, *run)) add_call({run, *call}, statement);
      }
      const auto call = std::find_if(run->calls.rbegin(), run->calls.rend(), [&](const InjectionPoint& each) {
        return run->points[each.point].at <= parted;
      });
      if (call != run->calls.rend()) add_call({run, *call}, at_parting);
    }
  }

  std::vector<SweptRun> planned;

 private:
  struct Side {
    std::shared_ptr<const RecordedRun> run;
    SideOfRun outcome;
  };

  Side record(const Scenario& scenario, const Scenario& own) {
    const Ledger ledger{scenario, simulator_.run(scenario, {.record_points = true})};
    return {std::make_shared<RecordedRun>(ledger, own, injection_points_in(ledger)), {ledger, {}, true}};
  }

  void add_call(const Corpus::Target& target, size_t statement) {
    const Point& point = target.recorded->points[target.point.point];
    uint64_t key = mix(target.point.kind, statement);
    if (!swept_in_lead_.emplace(point.at, target.point.kind).second || !swept_.insert(key).second) return;
    const auto add = [&](int rank, std::optional<Scenario> scenario) {
      key = mix(key, 1);
      if (scenario) planned.push_back({key, rank, *std::move(scenario)});
    };
    std::vector<Action> faults = generator_.faults_for(point.service);
    for (const Action end : {Action::Crash, Action::Shutdown}) {
      if (point.gateway && generator_.may_draw(end) && !contains(faults, end)) faults.push_back(end);
    }
    for (const Action fault : faults) {
      add(0, fail_call(target, generator_, {.fault = fault, .is_brief = true, .user_stays = true}));
      add(1, fail_call(
                 target, generator_,
                 {.fault = fault, .has_bystander = static_cast<bool>(point.caller), .has_follower = true}));
    }
    add(0, cancel_in_call(target, generator_));
    add(0, come_back_to_the_dead(target, generator_, 1s));
    add(1, come_back_to_the_dead(target, generator_, 20s));
  }

  Simulator& simulator_;
  const Campaign& campaign_;
  Rng rng_;
  ShortScenarios generator_;
  std::set<uint64_t> swept_;
  std::set<std::pair<Time, uint64_t>> swept_in_lead_;
};

}  // namespace

std::vector<SweptRun> plan_sweep(Simulator& simulator, const Campaign& campaign) {
  Sweep sweep{simulator, campaign};
  for (const Scenario& lead : campaign.steering.leads) {
    try {
      sweep.add_lead(lead);
    } catch (const Spin&) {
      throw;
    } catch (const RunFailure&) {
      // A lead may have been found without its aftermath. If that matters, the search meets it and says so.
    }
  }
  return std::move(sweep.planned);
}

}  // namespace sandglass
