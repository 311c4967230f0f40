#include <boost/test/unit_test.hpp>
#include <functional>

#include "history.hpp"

// Each excuse beside its near misses: much the same trace, in which it cannot be the cause.
namespace sandglass::test::traces {
namespace {

using Events = std::function<void(History&)>;

/// The violation of `kind` that `around` would have is excused by the first events, and by none of the
/// others.
void check_excuse(const std::string& kind, const std::function<void(History&, const Events&)>& around,
                  const Events& excuse, const std::vector<Events>& near_misses) {
  const std::string invariant = kind.substr(0, kind.find('/'));
  History excused;
  around(excused, excuse);
  BOOST_TEST(!broken_in(excused.played, excused.trace).contains(kind));
  BOOST_TEST(excused.excused(invariant) == 1);
  for (size_t index = 0; index < near_misses.size(); ++index) {
    BOOST_TEST_INFO_SCOPE("near miss " << index);
    History missed;
    around(missed, near_misses[index]);
    BOOST_TEST(broken_in(missed.played, missed.trace).contains(kind));
    BOOST_TEST(missed.excused(invariant) == 0);
  }
}

Events waits(Duration time) {
  return [=](History& h) { h.trace.end += time; };
}

Events strikes(GatewayId gateway, const Step& fault, Duration then = {}) {
  return [=](History& h) {
    h.strike(gateway, fault);
    h.trace.end += then;
  };
}

Events writes_lease(GatewayId gateway, std::string_view sandbox) {
  return [=](History& h) { h.write_lease(gateway, sandbox); };
}

Events fails_call(GatewayId gateway, Service service, Status status) {
  return [=](History& h) { h.add(gateway, CallerId{h.callers - 1}, CallFailed{service, status}); };
}

Events both(const Events& first, const Events& second) {
  return [=](History& h) {
    first(h);
    second(h);
  };
}

Step pause_for(Duration time) {
  return {.action = Action::Pause, .lasts = time};
}

Step jump_by(Duration time) {
  return {.action = Action::ClockJump, .by = time};
}

void killed(History& h, const Events& between) {
  h.hold(a, t1);
  between(h);
  h.land(h.send_stop());
}

void dropped(History& h, const Events& between) {
  const CallerId caller = h.hold(a, t1);
  between(h);
  h.add(a, caller, Got{false, false});
}

void closed(History& h, const Events& between) {
  const CallerId caller = h.acquire(a, t1);
  h.add(a, caller, MethodBegan{Method::Execute});
  between(h);
  h.add(a, caller, MethodEnded{Method::Execute, false, {}, {}});
}

void handed_out_dead(History& h, const Events& between) {
  h.add({}, {}, Ended{box, EndCause::Died, {}});
  const CallerId caller = h.begin(a, t1);
  h.add(a, caller, MethodBegan{Method::Acquire});
  between(h);
  h.add(a, caller, MethodEnded{Method::Acquire, true, {}, {}});
  h.add(a, caller, MethodBegan{Method::Execute});
  h.add(a, caller, RequestSent{Request::Command, port});
}

void before_crowding(History& h, const Events& between) {
  h.played.config["replicas"] = 1.0;
  h.end_turn(a, h.hold(a, t1));
  between(h);
  h.make_another(t2);
}

void after_crowding(History& h, const Events& later) {
  before_crowding(h, waits(0s));
  later(h);
}

void failed(History& h, const Events& earlier) {
  earlier(h);
  h.fail_in(Method::Acquire);
}

void late(History& h, const Events& between) {
  const CallerId caller = h.begin(a, t1);
  between(h);
  h.add(a, caller, AnsweredLate{3s});
}

void blocked(History& h, const Events& between) {
  between(h);
  h.trace.end = Time{1500ms};
  h.add(a, {}, LoopBlocked{});
}

}  // namespace

BOOST_AUTO_TEST_SUITE(excuses)

BOOST_AUTO_TEST_CASE(a_dormant_hold_may_be_reaped) {
  check_excuse("no-self-kill/in-use", killed, waits(600s), {waits(599s)});
}

BOOST_AUTO_TEST_CASE(a_sandbox_may_be_dropped_for_what_its_gateway_can_see) {
  const std::string kind = "acquire-then-get/dropped";
  const auto begins = [](ThreadId thread) { return [=](History& h) { h.begin(a, thread); }; };
  const auto stops = [](History& h) { h.send_stop(); };
  check_excuse(kind, dropped, waits(600s), {waits(599s)});
  check_excuse(kind, dropped, writes_lease(b, "1"), {writes_lease(a, "1"), writes_lease(b, "2")});
  check_excuse(kind, dropped, strikes(a, jump_by(600s)),
               {strikes(a, jump_by(1ms)), strikes(a, jump_by(-600s)), strikes(b, jump_by(600s))});
  check_excuse(kind, dropped, begins(t1), {begins(t2)});
  check_excuse(kind, dropped, stops, {[](History& h) { h.add(a, {}, StopMissed{}); }});
}

BOOST_AUTO_TEST_CASE(a_handle_need_not_try_a_sandbox_that_it_knows_to_be_gone) {
  const std::string kind = "acquire-then-get/closed-handle";
  check_excuse(kind, closed,
               [](History& h) {
                 h.add({}, {}, Ended{box, EndCause::Died, {}});
               },
               {[](History& h) { h.land(h.send_stop()); }});
  check_excuse(kind, closed, fails_call(a, Service::Sandbox, Status::Refused), {[](History& h) {
                 h.add(a, {}, CallFailed{Service::Sandbox, Status::Refused});
               }});
}

BOOST_AUTO_TEST_CASE(a_silent_backend_excuses_a_dead_handout) {
  check_excuse(
      "no-dead-handout/died", handed_out_dead, fails_call(a, Service::Backend, Status::TimedOut),
      {fails_call(a, Service::Backend, Status::NotFound), fails_call(a, Service::Sandbox, Status::TimedOut)});
}

BOOST_AUTO_TEST_CASE(a_gateway_need_not_evict_what_may_not_be_its_own) {
  const std::string kind = "capacity-bound/not-evicted";
  check_excuse(kind, before_crowding, writes_lease(b, "1"), {writes_lease(b, "2")});
  check_excuse(kind, before_crowding, fails_call(a, Service::Backend, Status::TimedOut),
               {fails_call(b, Service::Backend, Status::TimedOut),
                fails_call(a, Service::Sandbox, Status::CommandFailed)});
  const Events soon_taken = both(waits(1s), writes_lease(b, "1"));
  check_excuse(kind, after_crowding, soon_taken,
               {both(waits(50s), soon_taken), both(waits(50s), strikes(a, pause_for(1ms)))});
  check_excuse(kind, after_crowding, both(strikes(a, pause_for(50s), 50s), soon_taken),
               {both(strikes(b, pause_for(50s), 50s), soon_taken)});
}

BOOST_AUTO_TEST_CASE(a_fault_is_in_play_if_it_is_big_near_and_recent_enough) {
  const Events turn_on_b = [](History& h) { h.end_turn(b, h.hold(b, t1)); };
  const auto dies = [](const std::string& thread) {
    return strikes({}, {.action = Action::ContainerDies, .thread = thread});
  };
  for (const auto& [kind, around] : {std::pair{"serves/acquire", &failed}, {"no-stall/late", &late}}) {
    check_excuse(kind, around, strikes(a, pause_for(5s)),
                 {strikes(a, pause_for(1ms)), strikes(a, pause_for(5s), 1h), strikes(b, pause_for(5s))});
    check_excuse(kind, around, both(turn_on_b, strikes(b, pause_for(5s))),
                 {both(turn_on_b, strikes(b, jump_by(1ms)))});
    check_excuse(kind, around, dies("t1"), {dies("t2")});
  }
}

BOOST_AUTO_TEST_CASE(a_fault_in_a_service_excuses_only_whom_it_has_reached) {
  const Step outage{.action = Action::RedisOutage, .lasts = 1s};
  const auto hits_turn = [&](ThreadId thread) {
    return [=](History& h) { h.hit(a, h.begin(a, thread), outage); };
  };
  const auto hits_timer = [&](GatewayId gateway) { return [=](History& h) { h.hit(gateway, {}, outage); }; };
  const Events recovers = both(waits(1s), [](History& h) { h.end_turn(a, h.hold(a, t1)); });
  check_excuse("serves/acquire", failed, both(hits_turn(t1), waits(5min)),
               {both(hits_turn(t1), waits(301s)), hits_turn(t2), both(hits_turn(t1), recovers)});
  check_excuse("serves/acquire", failed, hits_timer(a), {hits_timer(b)});
}

BOOST_AUTO_TEST_CASE(a_death_excuses_a_turns_calls_until_get_could_have_noticed) {
  const auto keeps_failing = [](History& h, const Events& between) {
    const CallerId caller = h.hold(a, t1);
    const auto fail = [&] {
      h.add(a, caller, MethodBegan{Method::Execute});
      h.add(a, caller, RequestSent{Request::Command, port});
      h.add(a, caller, CallFailed{Service::Sandbox, Status::Refused});
      h.add(a, caller, MethodEnded{Method::Execute, false, {}, {}});
    };
    h.strike({}, {.action = Action::ContainerDies, .thread = "t1"});
    h.add({}, {}, Ended{box, EndCause::Died, {}});
    fail();
    between(h);
    fail();
    h.add(a, caller, CallerEnded{false, {}});
  };
  check_excuse("serves/taken-away", keeps_failing, waits(5min), {waits(301s)});
  check_excuse("serves/taken-away", keeps_failing,
               both(waits(1h), [](History& h) { h.trace.declared.has_get = false; }), {waits(1h)});
}

BOOST_AUTO_TEST_CASE(a_command_may_run_out_of_time) {
  const auto times_out = [](History& h, const Events& between) {
    const CallerId caller = h.start_call(a, t1);
    between(h);
    h.add(a, caller, CallFailed{Service::Sandbox, Status::TimedOut});
    h.add(a, caller, MethodEnded{Method::Execute, false, {}, {}});
    h.add(a, caller, CallerEnded{false, {}});
  };
  check_excuse("serves/call", times_out, [](History& h) { h.add(a, CallerId{0}, Outlasted{}); }, {waits(0s)});
}

BOOST_AUTO_TEST_CASE(a_sandbox_may_go_early_to_make_room) {
  const auto stopped_early = [](History& h, const Events& first) {
    h.played.config["keep_for"] = 600.0;
    first(h);
    h.end_turn(a, h.hold(a, t1));
    h.land(h.add(a, h.begin(a, t2), StopSent{box}));
  };
  const auto replicas = [](double count) { return [=](History& h) { h.played.config["replicas"] = count; }; };
  check_excuse("keeps-sandbox/early-stop", stopped_early, replicas(1), {replicas(2)});
}

BOOST_AUTO_TEST_CASE(only_a_gateway_that_stands_still_excuses_a_blocked_loop) {
  check_excuse("no-stall/loop-blocked", blocked, strikes(a, pause_for(1s)),
               {strikes(a, pause_for(1ms)), strikes(b, pause_for(1s)),
                strikes(a, {.action = Action::SlowStart, .takes = 50s})});
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sandglass::test::traces
