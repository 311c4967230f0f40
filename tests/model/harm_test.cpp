#include <boost/test/unit_test.hpp>
#include <functional>

#include "history.hpp"
#include "model/oracle/decisions/decision.hpp"
#include "model/oracle/decisions/titles.hpp"

// Each rule on a trace that breaks it, and on near misses that do not.
namespace sandglass::test::traces {
namespace {

/// `write` takes 0 for the trace that breaks the rule, and then the number of each near miss.
void check_rule(const std::string& kind, int near_misses, const std::function<void(History&, int)>& write) {
  for (int variant = 0; variant <= near_misses; ++variant) {
    BOOST_TEST_INFO_SCOPE("variant " << variant);
    History history;
    write(history, variant);
    BOOST_TEST(broken_in(history.played, history.trace).contains(kind) == (variant == 0));
  }
}

void promise_nothing(History& h) {
  h.played = scenario(R"("provider": "custom", "steps": [])");
}

CallerId begin_acquire(History& h, GatewayId gateway, ThreadId thread) {
  const CallerId caller = h.begin(gateway, thread);
  h.add(gateway, caller, MethodBegan{Method::Acquire});
  return caller;
}

/// The acquire hands over the second sandbox, and its caller ends well.
void use_other_box(History& h, CallerId caller) {
  const Address address{8081};
  h.add(a, caller, Exposed{other_box, address});
  h.add(a, caller, MethodEnded{Method::Acquire, true, {}, {}});
  h.add(a, caller, MethodBegan{Method::Execute});
  h.add(a, caller, RequestSent{Request::Command, address});
  h.add(a, caller, MethodEnded{Method::Execute, true, {}, {}});
  h.end_turn(a, caller);
}

void audit_later(History& h) {
  h.add({}, {}, PhaseBegan{Phase::FaultsOver});
  h.trace.end += 2h;
  h.add({}, {}, PhaseBegan{Phase::Audit});
}

}  // namespace

BOOST_AUTO_TEST_SUITE(harm)

BOOST_AUTO_TEST_CASE(a_pause_under_a_hold_is_a_kill) {
  check_rule("no-self-kill/in-use", 2, [](History& h, int variant) {
    const CallerId holder = h.hold(a, t1);
    if (variant == 1) h.end_turn(a, holder);
    h.add(a, variant == 2 ? holder : CallerId{}, Paused{box});
  });
}

BOOST_AUTO_TEST_CASE(a_stop_during_set_up_is_a_kill) {
  check_rule("no-self-kill/in-use", 3, [](History& h, int variant) {
    const CallerId caller = begin_acquire(h, a, t1);
    h.add(a, caller, RequestLanded{variant == 1 ? Request::Probe : Request::Setup, box});
    if (variant == 2) h.add(a, caller, MethodEnded{Method::Acquire, false, {}, {}});
    h.land(h.add(a, variant == 3 ? caller : CallerId{}, StopSent{box}));
  });
}

BOOST_AUTO_TEST_CASE(a_paused_sandbox_does_not_count_for_a_cap) {
  for (const std::string provider : {"aio", "e2b"}) {
    check_rule(provider == "aio" ? "capacity-bound/not-evicted" : "capacity-bound/over-limit", 1,
               [&](History& h, int variant) {
                 h.played =
                     scenario(R"("config": {"replicas": 1}, "steps": [], "provider": ")" + provider + '"');
                 h.end_turn(a, h.hold(a, t1));
                 h.add(a, {}, Paused{box});
                 if (variant == 0) h.add(a, {}, Resumed{box});
                 h.make_another(t2);
               });
  }
}

BOOST_AUTO_TEST_CASE(only_another_users_file_is_residue) {
  check_rule("tenant-isolation/residue", 2, [](History& h, int variant) {
    if (variant != 1) h.trace.threads[1].user_id = "u2";
    h.trace.declared.single_tenant = variant == 2;
    const CallerId writer = h.begin(a, t2);
    h.add(a, h.start_call(a, t1), SawFile{box, writer, {}, true});
  });
}

BOOST_AUTO_TEST_CASE(a_folder_that_is_named_for_another_user_is_theirs) {
  check_rule("tenant-isolation/residue", 3, [](History& h, int variant) {
    constexpr std::array folders{"/srv/users/default/t1", "/srv/users/u1/t1", "/srv/default/t1",
                                 "/srv/users/default/u1"};
    h.trace.threads[0].user_id = "u1";
    h.add(a, h.start_call(a, t1), UsedMount{box, h.trace.add_text(folders.at(static_cast<size_t>(variant)))});
  });
}

BOOST_AUTO_TEST_CASE(a_poll_of_what_was_just_listed_is_no_finding) {
  check_rule("tenant-isolation/shared", 2, [](History& h, int variant) {
    const CallerId caller = begin_acquire(h, a, t2);
    h.add(a, caller, Listed{std::array{other_box, box, IncarnationId{}}.at(static_cast<size_t>(variant))});
    h.add(a, caller, RequestLanded{Request::Probe, box});
  });
}

BOOST_AUTO_TEST_CASE(a_sandbox_that_a_failed_acquire_leaves_is_a_leak_with_no_timeout) {
  check_rule("no-leak/sandbox", 3, [](History& h, int variant) {
    promise_nothing(h);
    h.end_turn(a, h.hold(a, t1));
    const CallerId caller = begin_acquire(h, a, t2);
    h.add(a, caller,
          Created{other_box, t2, h.trace.add_text("box-2"), h.trace.add_text(variant == 1 ? "proxy" : "")});
    if (variant == 2) {
      use_other_box(h, caller);
    } else {
      h.add(a, caller, MethodEnded{Method::Acquire, false, {}, {}});
    }
    if (variant == 3) h.add(a, {}, GatewayChanged{GatewayState::Crashed});
    audit_later(h);
  });
}

BOOST_AUTO_TEST_CASE(a_stop_that_failed_and_was_forgotten_is_a_leak_with_no_timeout) {
  check_rule("no-leak/sandbox", 2, [](History& h, int variant) {
    promise_nothing(h);
    h.end_turn(a, h.hold(a, t1));
    h.add(a, {}, StopFailed{box});
    if (variant == 1) h.land(h.send_stop());
    if (variant == 2) h.end_turn(a, h.hold(a, t1));
    audit_later(h);
  });
}

BOOST_AUTO_TEST_CASE(two_for_one_conversation_are_a_leak_on_any_backend) {
  check_rule("no-leak/duplicate", 3, [](History& h, int variant) {
    promise_nothing(h);
    h.end_turn(a, h.hold(a, t1));
    const ThreadId thread = variant == 1 ? t2 : t1;
    const CallerId caller = begin_acquire(h, a, thread);
    h.add(a, caller,
          Created{other_box, thread, h.trace.add_text("box-2"),
                  h.trace.add_text(variant == 2 ? "browser" : "")});
    use_other_box(h, caller);
    if (variant == 3) h.land(h.send_stop());
    audit_later(h);
  });
}

BOOST_AUTO_TEST_CASE(keep_for_is_a_least_life) {
  check_rule("keeps-sandbox/early-stop", 2, [](History& h, int variant) {
    h.played.config["keep_for"] = 600.0;
    h.end_turn(a, h.hold(a, t1));
    h.trace.end += variant == 1 ? 600s : 590s;
    if (variant == 2) h.strike({}, {.action = Action::LifetimeReap, .thread = "t1"});
    h.add({}, {}, Ended{box, EndCause::Lifetime, {}});
  });
}

BOOST_AUTO_TEST_CASE(a_caller_that_waits_for_one_at_work_has_not_hung) {
  check_rule("no-deadlock/hang", 1, [](History& h, int variant) {
    const CallerId holder = h.hold(a, t1);
    const CallerId waiter = begin_acquire(h, a, t2);
    if (variant == 0) h.end_turn(a, holder);
    h.trace.end += 30min;
    if (variant == 1) h.end_turn(a, holder);
    h.add(a, waiter, Stuck{});
  });
}

BOOST_AUTO_TEST_CASE(a_service_that_has_long_had_no_pod_is_a_leak) {
  check_rule("no-leak/accessory", 2, [](History& h, int variant) {
    const TextId service = h.trace.add_text("Service box#1");
    h.add(a, {}, Accessory{service, variant != 2});
    if (variant == 1) h.add(a, {}, Accessory{service, false});
    h.trace.end += 1h;
    if (variant == 2) h.add(a, {}, Accessory{service, true});
    h.add({}, {}, PhaseBegan{Phase::Audit});
  });
}

BOOST_AUTO_TEST_CASE(a_cause_has_one_severity_whatever_its_route) {
  for (const DecisionKind& kind : decision_kinds()) {
    for (const std::string invariant : {"no-self-kill", "serves", "no-leak"})
      BOOST_TEST(severity_of({invariant, {}, {}, std::string{kind.name}}) == kind.severity);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sandglass::test::traces
