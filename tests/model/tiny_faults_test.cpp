#include "model/basics/names.hpp"
#include "model/invariant.hpp"
#include "model/results/stats.hpp"
#include "support/properties.hpp"
#include "support/runs.hpp"

// A fault that is too small, too far away or too late to have caused a violation does not excuse it. The
// fault is put into the finished trace, so that the run itself stays as it was.
namespace sandglass::test {
namespace {

std::multiset<std::string> violations_in(const Scenario& played, const Trace& trace) {
  const Ledger ledger{played, trace};
  std::multiset<std::string> found;
  for (const Invariant& invariant : invariants()) {
    for (const Violation& each : judge(invariant, ledger).violations)
      found.insert(std::string{each.kind} + ": " + each.summary);
  }
  return found;
}

Step any_tiny_fault() {
  return *rc::gen::element(Step{.action = Action::Pause, .lasts = 1ms},
                           Step{.action = Action::ClockJump, .by = 1ms},
                           Step{.action = Action::ClockJump, .by = -1ms},
                           Step{.action = Action::Stall, .lasts = 1ms, .takes = 1ms},
                           Step{.action = Action::Suspend, .lasts = 1ms});
}

void insert_fault(Scenario& played, Trace& trace, size_t position, GatewayId gateway, Step fault) {
  for (Event& event : trace.events) {
    auto* ended = std::get_if<event::Ended>(&event.what);
    if (ended != nullptr && ended->stop && ended->stop.index() >= position)
      ended->stop = EventId{ended->stop.index() + 1};
  }
  fault.on = trace.name(gateway);
  trace.events.insert(trace.events.begin() + static_cast<ptrdiff_t>(position),
                      {trace.events[position].at,
                       gateway,
                       {},
                       {},
                       {},
                       event::FaultStruck{fault.action, StepId{played.steps.size()}}});
  played.steps.push_back(std::move(fault));
}

/// An hour of a provider that lacks some guards, and so breaks several invariants.
Scenario any_unguarded_hour() {
  Campaign campaign{.base = {}, .profile = *rc::gen::element(Profile::Standard, Profile::Hostile)};
  campaign.base.without = {"replica-eviction", "lapsed-is-not-lost", "health-check", "claim-before-destroy"};
  return any_scenario(campaign);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(tiny_faults)

RC_BOOST_PROP(none_on_an_uninvolved_gateway_removes_a_violation, ()) {
  Scenario played = any_unguarded_hour();
  Trace trace = Native{}.simulator.run(played);
  const auto found = violations_in(played, trace);
  RC_PRE(!found.empty());
  const GatewayId bystander{trace.gateways.size()};
  trace.gateways.emplace_back("Z");
  for (int count = 0; count < 20; ++count)
    insert_fault(played, trace, any_between<size_t>(0, trace.events.size() - 1), bystander, any_tiny_fault());
  RC_ASSERT(violations_in(played, trace) == found);
}

RC_BOOST_PROP(none_after_a_violation_removes_it, ()) {
  Scenario played = any_unguarded_hour();
  Trace trace = Native{}.simulator.run(played);
  std::vector<Violation> found;
  for (const Invariant& invariant : invariants())
    std::ranges::copy(judge(invariant, Ledger{played, trace}).violations, std::back_inserter(found));
  RC_PRE(!found.empty());
  const Violation& chosen = found[any_between<size_t>(0, found.size() - 1)];
  RC_PRE(chosen.at.index() + 1 < trace.events.size());
  for (size_t gateway = 0; gateway < trace.gateways.size(); ++gateway) {
    const size_t last = std::min(chosen.at.index() + 100, trace.events.size() - 1);
    insert_fault(played, trace, any_between(chosen.at.index() + 1, last), GatewayId{gateway},
                 any_tiny_fault());
  }
  RC_ASSERT(violations_in(played, trace).contains(std::string{chosen.kind} + ": " + chosen.summary));
}

RC_BOOST_PROP(each_failed_or_hung_caller_is_a_finding_or_is_explained, ()) {
  const Scenario played = any_unguarded_hour();
  Native native;
  const Ledger ledger{played, native.simulator.run(played)};
  const auto judged = [&](std::string_view name) {
    return judge(find_named(invariants(), "invariant", name), ledger);
  };
  const Judgement served = judged("serves");
  RC_ASSERT(measure(ledger).failed - std::ranges::count_if(ledger.callers,
                                                           [](const CallerRecord& caller) {
                                                             return caller.kind != CallerKind::FollowUp &&
                                                                    caller.ended == open_ended;
                                                           }) ==
            std::ssize(served.violations) + std::ssize(served.explanations));
  const bool any_hangs = std::ranges::count(ledger.callers, open_ended, &CallerRecord::ended) > 0;
  RC_ASSERT(!any_hangs || !judged("no-deadlock").violations.empty());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sandglass::test
