// The search of a change. It keeps each run that comes to a changed statement in a new way, on either side,
// or in which the sides part at a new place, and experiments there. The rarer a statement or an outcome has
// been, the more runs it gets.
#include <algorithm>

#include "model/basics/hash.hpp"
#include "scenarios/generate/draws.hpp"
#include "scenarios/search/aim.hpp"
#include "scenarios/search/experiments.hpp"
#include "scenarios/search/odds.hpp"
#include "scenarios/search/scaling.hpp"
#include "scenarios/search/strategies/strategy.hpp"
#include "scenarios/search/switches.hpp"

namespace sandglass {
namespace {

Campaign widened(Campaign campaign, bool is_allowed) {
  if (is_allowed) campaign.profile = Profile::Hostile;
  return campaign;
}

Campaign on_one_gateway(Campaign campaign) {
  if (campaign.gateways == 0) campaign.gateways = 1;
  return campaign;
}

/// The task's points just before and just after it came to the statement.
std::vector<size_t> points_beside(const Reach& reach, const std::vector<Point>& points) {
  std::vector<size_t> beside;
  const auto is_its = [&](const Point& point) { return point.task == reach.task; };
  const auto from = points.begin() + static_cast<ptrdiff_t>(std::min(reach.next_point, points.size()));
  const auto next = std::find_if(from, points.end(), is_its);
  const auto last = std::find_if(std::reverse_iterator{from}, points.rend(), is_its);
  if (next != points.end() && next->at - reach.at <= 1s)
    beside.push_back(static_cast<size_t>(next - points.begin()));
  // Points are no longer recorded once the aftermath's follow-ups have begun.
  const bool is_recorded = from != points.end() || (last != points.rend() && reach.at - last->at <= 1s);
  if (last != points.rend() && is_recorded) beside.push_back(static_cast<size_t>(points.rend() - last - 1));
  return beside;
}

class Steered final : public Strategy {
 public:
  Steered(const Campaign& campaign, uint64_t series)
      : steering_(campaign.steering),
        rng_(mix(campaign.seed, series)),
        widest_campaign_(widened(campaign, steering_.any_fault)),
        lone_campaign_(on_one_gateway(campaign)),
        usual_(campaign, rng_),
        widest_(widest_campaign_, rng_),
        lone_(lone_campaign_, rng_),
        reached_(steering_.reached),
        runs_(steering_.runs) {
    // A generator's callers follow the mix of its last scenario.
    widest_.draw();
    usual_.draw();
    // Each series has the best leads, and its own choice of the rest.
    std::vector<Scenario> leads = steering_.leads;
    while (!leads.empty() && openings_.size() < odds.steered.leads_in_a_series) {
      const size_t index = std::min(rng_.index(leads.size()), rng_.index(leads.size()));
      const auto lead = leads.begin() + static_cast<ptrdiff_t>(openings_.size() < 2 ? 0 : index);
      // The shortest run to reach a change has one gateway, and so would all that is built on it.
      auto shared = with_a_peer(*lead, campaign, rng_);
      openings_.push_back(std::move(shared && rng_.happens(odds.steered.with_peer) ? *shared : *lead));
      leads.erase(lead);
    }
    for (size_t count = 0; count < odds.steered.first_scenarios; ++count) openings_.push_back(new_scenario());
    // Few other runs have a shutdown, and in those it leaves little behind, or a restart clears that up.
    if (steering_.any_fault && usual_.may_draw(Action::Shutdown))
      openings_.push_back(draw_scale_down(usual_));
  }

  Scenario next(RunOptions& options) override {
    options.record_points = true;
    if (made_++ < openings_.size()) return openings_[made_ - 1];
    if (made_ == odds.short_scenario.run_with_a_crowd) {
      if (auto crowd = usual_.draw_crowd()) return *std::move(crowd);
    }
    Scenario scenario = experiment(options);
    auto smaller = steering_.any_fault ? scaled_down(scenario) : std::nullopt;
    if (!smaller || !rng_.happens(odds.steered.scaling_down)) return scenario;
    options.aftermath = true;
    return *std::move(smaller);
  }

  // A spent run is kept too, since what it broke may be old.
  void learn(const Ledger& ledger, bool /*is_spent*/) override {
    ++runs_;
    keep(ledger, ledger.scenario, std::nullopt);
  }

  uint64_t learn_from_other_side(const Ledger& twin, const Scenario& own,
                                 std::optional<Time> parted) override {
    return keep(twin, own, parted);
  }

 private:
  Scenario experiment(RunOptions& options) {
    if (steering_.any_caller && at_change_.empty() && rng_.happens(odds.steered.other_callers))
      return widest_.draw();
    if (anywhere_.empty() || rng_.happens(odds.steered.new_scenario)) return new_scenario();
    options.aftermath = rng_.happens(odds.steered.with_aftermath);
    if (!at_switch_.empty() && usual_.may_suspend() && rng_.happens(switching_)) {
      options.aftermath |= rng_.one_in(2);
      return switch_at(at_switch_.next(rng_));
    }
    if (!at_stop_.empty() && usual_.may_suspend() && rng_.happens(odds.steered.at_stop)) {
      const Corpus::Target& stop = at_stop_.next(rng_);
      // The usual callers would wait for one that is making the stop.
      return contest_stop(stop, stop.recorded->points[stop.point.point].caller ? widest_ : usual_);
    }
    const bool is_at_change = !at_change_.empty() && rng_.happens(odds.steered.at_change);
    const Corpus::Target& target = (is_at_change ? at_change_ : anywhere_).next(rng_);
    ShortScenarios& generator = steering_.any_caller && rng_.one_in(4) ? widest_ : usual_;

    std::optional<Scenario> scenario;
    int64_t drawn = rng_.between(1, 100);
    if ((drawn -= odds.steered.percent_failing_call) <= 0) {
      scenario = fail_call(target, is_at_change || steering_.any_caller ? widest_ : usual_);
      options.aftermath |= rng_.one_in(2);
    } else if ((drawn -= odds.steered.percent_meeting) <= 0) {
      scenario = meet_another(target, generator);
    } else if ((drawn -= odds.steered.percent_dying) <= 0) {
      scenario = come_back_to_the_dead(target, generator);
    } else if (drawn <= odds.steered.percent_going_on) {
      scenario = go_on(target, generator);
      options.aftermath |= rng_.one_in(2);
    }
    return scenario ? *std::move(scenario) : aim(*target.recorded, target.point, generator);
  }

  Scenario new_scenario() {
    ShortScenarios& generator = steering_.any_caller && rng_.happens(odds.steered.widest_profile) ? widest_
                                : rng_.happens(odds.steered.one_gateway)                          ? lone_
                                                                                                  : usual_;
    return rng_.one_in(4)   ? generator.draw_with_long_turn()
           : rng_.one_in(3) ? generator.draw_with_burst()
                            : generator.draw();
  }

  Scenario switch_at(const Corpus::Target& target) {
    std::optional<Scenario> scenario;
    if (!stops_.empty() && rng_.happens(odds.steered.across_stop))
      scenario = switch_across_stop(target, stops_.next(rng_), steering_, usual_);
    if (!scenario) scenario = switch_threads(target, steering_, usual_);
    // The target may be a statement of the other side.
    return widest_campaign_.against ? widest_campaign_.against->in_own_words(*scenario) : *scenario;
  }

  int weight_of(int feature) {
    constexpr int64_t runs_to_tell = 4;
    const int64_t rarity =
        std::clamp<int64_t>(runs_ / (runs_to_tell * reached_[feature]), 1, odds.steered.most_for_rarity);
    const size_t statement = statement_of(feature);
    return static_cast<int>(rarity) * (steering_.frontier.contains(statement)  ? odds.steered.at_frontier
                                       : steering_.changed.contains(statement) ? odds.steered.at_changed
                                                                               : odds.steered.near_change);
  }

  bool follows_a_change(const Point& point, const Trace& trace) const {
    return std::ranges::any_of(trace.reaches, [&](const Reach& reach) {
      return reach.task == point.task && reach.at <= point.at && point.at - reach.at <= 1s &&
             steering_.changed.contains(statement_of(reach.feature));
    });
  }

  /// Returns the kind of the point at which the sides parted.
  uint64_t keep(const Ledger& ledger, const Scenario& own, std::optional<Time> parted) {
    const std::vector<Point>& points = ledger.trace.points;
    std::set<int> features;
    std::map<size_t, std::set<int>> features_at;
    for (const Reach& reach : ledger.trace.reaches) {
      if (features.insert(reach.feature).second) ++reached_[reach.feature];
      for (const size_t index : points_beside(reach, points)) features_at[index].insert(reach.feature);
    }
    if (!is_short(own)) return 0;

    const std::vector<InjectionPoint> calls = injection_points_in(ledger);
    std::shared_ptr<RecordedRun> recorded;
    const auto record = [&] {
      return recorded ? recorded : recorded = std::make_shared<RecordedRun>(ledger, own, calls);
    };
    for (const InjectionPoint& call : calls) {
      anywhere_.add(call, record);
      if (!call.is_stop()) continue;
      stops_.add(call, record);
      if (follows_a_change(points[call.point], ledger.trace)) at_stop_.add(call, record);
    }
    for (const auto& [index, beside] : features_at) {
      InjectionPoint point = injection_point_at(ledger, index, calls);
      point.weight = 0;
      for (const int feature : beside) {
        point.kind = mix(point.kind, static_cast<uint64_t>(feature));
        point.weight = std::max(point.weight, weight_of(feature));
      }
      at_change_.add(point, record);
    }
    for (const InjectionPoint& point : switch_points_in(ledger, calls, steering_))
      at_switch_.add(point, record);
    if (!parted || points.empty()) return 0;
    const auto after = std::ranges::upper_bound(points, *parted, {}, &Point::at);
    InjectionPoint point = injection_point_at(
        ledger, static_cast<size_t>(std::max<ptrdiff_t>(after - points.begin() - 1, 0)), calls);
    point.kind = ~point.kind;
    point.weight = odds.steered.at_parting;
    at_change_.add(point, record);
    return point.kind;
  }

  const Steering& steering_;
  Rng rng_;
  const Campaign widest_campaign_;
  const Campaign lone_campaign_;
  ShortScenarios usual_;
  ShortScenarios widest_;
  ShortScenarios lone_;
  std::vector<Scenario> openings_;
  size_t made_ = 0;
  std::map<int, int64_t> reached_;
  int64_t runs_;
  Corpus anywhere_;
  Corpus at_change_;
  Corpus at_switch_;
  Corpus stops_;
  Corpus at_stop_;  ///< of those, the ones that a changed statement has led to
  const Chance switching_ =
      std::ranges::any_of(steering_.switch_points, [](const auto& each) { return each.second.weight > 1; })
          ? odds.steered.switching_at_lost_lock
          : odds.steered.switching;
};

}  // namespace

std::unique_ptr<Strategy> make_steered(const Campaign& campaign, uint64_t series, Simulator& /*simulator*/) {
  return std::make_unique<Steered>(campaign, series);
}

}  // namespace sandglass
