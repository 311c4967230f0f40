#include "scenarios/strategies/openings.hpp"

#include <algorithm>

#include "sim/moments.hpp"

namespace sandglass {
namespace {

constexpr Duration usual_window = 45s;

std::optional<Moment> end_of(Moment moment) {
  switch (moment) {
    case Moment::MarksLease:
    case Moment::SendsStop: return Moment::SandboxEnds;
    case Moment::Acquires:
    case Moment::Creates: return Moment::Acquired;
    case Moment::Acquired: return Moment::Releases;
    default: return std::nullopt;
  }
}

void measure_windows(std::vector<Opening>& openings) {
  for (auto opening = openings.begin(); opening != openings.end(); ++opening) {
    const auto end = std::find_if(opening, openings.end(), [&](const Opening& later) {
      return later.moment == end_of(opening->moment) && later.thread == opening->thread;
    });
    opening->lasts = end == openings.end() ? usual_window : end->at - opening->at;
  }
}

}  // namespace

std::vector<Opening> openings_in(const Ledger& ledger) {
  const Trace& trace = ledger.trace;
  std::vector<Opening> openings;
  openings.reserve(64);
  std::vector<GatewayId> owners(trace.threads.size());
  MomentReader reader{trace};
  for (size_t index = 0; index < std::min(trace.events.size(), ledger.audit.index()); ++index) {
    const Event& event = trace.events[index];
    if (index > ledger.faults_over.index() && event.as<event::CallerBegan>() != nullptr) break;
    const auto occasion = reader.read(event);
    if (!occasion) continue;
    Opening& opening =
        openings.emplace_back(Opening{event.at, occasion->moment, occasion->gateway, occasion->thread});
    if (!opening.thread || opening.moment < Moment::TakesLease) continue;
    GatewayId& owner = owners[opening.thread.index()];
    opening.takeover = owner && owner != opening.gateway;
    owner = opening.moment == Moment::DropsLease ? GatewayId{} : opening.gateway;
  }
  measure_windows(openings);
  return openings;
}

Scenario without_missed_steps(const Ledger& ledger) {
  Scenario scenario = ledger.scenario;
  const std::vector<Event>& events = ledger.trace.events;
  // They are recorded, in order, when the last step has ended.
  for (size_t index = std::min(events.size(), ledger.faults_over.index()); index-- > 0;) {
    if (const auto* missed = events[index].as<event::NeverCame>())
      scenario.steps.erase(scenario.steps.begin() + missed->step.value());
  }
  if (scenario.steps.size() < ledger.scenario.steps.size()) drop_dangling_steps(scenario);
  return scenario;
}

Step step_at_point(const std::vector<Point>& points, size_t index, const std::vector<std::string>& gateways) {
  const Point& point = points[index];
  Cue cue{.moment = point.moment, .on = gateways[point.gateway.index()]};
  for (size_t earlier = index; earlier-- > 0 && points[earlier].at == point.at;) {
    if (points[earlier].moment == point.moment && points[earlier].gateway == point.gateway) ++cue.nth;
  }
  return {.at = point.at, .when = std::move(cue)};
}

}  // namespace sandglass
