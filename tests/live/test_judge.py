"""Each invariant that is judged live fires, and does not on a near miss."""

import sys
from math import inf

import pytest
from harness import REPO

sys.path.insert(0, str(REPO / "python"))
from sandglass_live.judge import CallerLife, ContainerLife, Fact, Record, violations_in  # noqa: E402

T1, T2 = ("user", "t1"), ("user", "t2")
HOLDS = [Fact(1, "acquires"), Fact(2, "acquired"), Fact(2.1, "got")]


def container(tenant=T1, ended=inf, by="", port=80):
    return ContainerLife("box", tenant, [port], 0, ended, by)


def broken(containers, *facts, idle_timeout=0, other=None, caller=(), **record):
    callers = {"turn": CallerLife("turn", "A", T1, list(facts), **dict(caller))}
    if other:
        callers["other"] = CallerLife("other", "B", T2, other)
    return {each.invariant for each in violations_in(Record(callers, containers, **record), idle_timeout)}


@pytest.mark.parametrize("by, invariant", [("A", "no-self-kill"), ("B", "no-cross-instance-kill")])
def test_a_kill_needs_a_live_hold_on_that_container(by, invariant):
    stopped = [container(ended=9, by=by)]
    assert broken(stopped, *HOLDS) == {invariant}
    assert broken(stopped, *HOLDS, Fact(3, "uses"), idle_timeout=5) == {invariant}
    assert broken(stopped, *HOLDS, Fact(7, "got", False), Fact(8, "acquires"), Fact(8.1, "acquired", False))
    assert not broken(stopped, *HOLDS, idle_timeout=5)
    assert not broken(stopped, *HOLDS, Fact(8, "releases"))
    assert not broken(stopped, *HOLDS, Fact(3, "connects", port=81))
    assert not broken(stopped, *HOLDS, caller={"ended": 8})
    assert not broken([container(ended=9)], *HOLDS)


def test_a_request_may_reach_only_its_own_conversations_container():
    theirs, own, lent = container(T2), container(), container(None)
    assert broken([theirs], Fact(1, "reaches", container=theirs)) == {"tenant-isolation"}
    assert not broken([own], Fact(1, "reaches", container=own))
    first = [*HOLDS, Fact(3, "reaches", container=lent)]
    second = [Fact(5, "acquired"), Fact(6, "reaches", container=lent)]
    assert broken([lent], *first, other=second) == {"tenant-isolation"}
    assert not broken([lent], *first, Fact(4, "releases"), other=second)


def test_a_dead_handout_was_gone_before_the_acquire_began():
    assert broken([container(ended=0.5)], *HOLDS) == {"no-dead-handout"}
    assert not broken([container(ended=1.5)], *HOLDS)


def test_a_handle_must_be_there_and_open():
    assert broken([], *HOLDS[:2], Fact(3, "got", ok=False)) == {"acquire-then-get"}
    assert not broken([], *HOLDS, Fact(3, "got", ok=False))
    assert broken([], *HOLDS, Fact(3, "uses"), Fact(4, "used", ok=False)) == {"acquire-then-get"}
    assert not broken([], *HOLDS, Fact(3, "uses"), Fact(3.5, "connects"), Fact(4, "used", ok=False))


def test_a_failure_counts_only_before_any_fault():
    assert broken([], caller={"failed_at": 5}, first_fault=6) == {"serves"}
    assert not broken([], caller={"failed_at": 5}, first_fault=4)
    assert not broken([], caller={"failed_at": 5, "was_refused": True})


def test_a_leak_and_a_blocked_loop():
    assert broken([container()], audit=100) == {"no-leak"}
    assert not broken([container(ended=99, by="A")], audit=100)
    assert broken([], loop_blocks=[(5, "A")]) == {"no-stall"}
