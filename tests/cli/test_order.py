"""Steps that wait for a moment."""

import pytest
from harness import KILL, UNMARKED_STOP, as_guest, findings_of

CONFIG = {"replicas": 1, "ownership": {"type": "redis"}}
EVICTION = [
    {"at": 0, "do": "turn", "on": "A", "thread": "t1"},
    {"at": 20, "do": "turn", "on": "A", "thread": "t2"},
]
PEER = {"do": "turn", "on": "B", "thread": "t1", "for": 30}


@pytest.mark.parametrize("flush_when, kills", [("sends-stop", True), ("sandbox-ends", False)])
def test_a_step_happens_at_the_moment_that_it_waits_for(sandglass, flush_when, kills):
    steps = [
        {"when": {"event": flush_when, "on": "A"}, "do": "redis-flush"},
        {"when": {"event": "sends-stop", "on": "A"}, "after": "100ms", **PEER},
    ]
    result = sandglass.json("replay", sandglass.scenario(EVICTION + steps, config=CONFIG), exits=(0, 1))
    assert bool(findings_of(result, KILL)) == kills


def test_a_task_stands_still_at_a_call_until_it_is_resumed(sandglass):
    steps = [
        {"when": {"event": "calls", "call": "stop", "on": "A"}, "do": "suspend"},
        {"at": 47, "do": "resume", "on": "A"},
    ]
    calls = sandglass("replay", sandglass.scenario(EVICTION + steps, config=CONFIG), "--calls").stdout
    assert next(line for line in calls.splitlines() if " stop" in line).startswith("47.")


def test_a_guest_is_held_at_a_named_function(sandglass, toy):
    held = {"event": "enters", "function": "reap", "on": "A"}
    steps = [EVICTION[0], {"when": held, "do": "suspend", "for": "1000s"}]
    result = sandglass.json("replay", sandglass.scenario(steps), *as_guest(toy(UNMARKED_STOP)))
    assert result["faults_fired"] == {"suspend": 1} and result["simulated_seconds"] > 1000


def test_a_wait_that_never_comes_fails_and_names_its_step(sandglass):
    steps = [EVICTION[0], {"when": {"event": "enters", "function": "no_such"}, "do": "redis-flush"}]
    scenario = sandglass.scenario(steps, config=CONFIG, expect={"violates": []})
    for command in ("run", "replay"):
        text = sandglass(command, scenario, exits=1).stdout
        assert "never came" in text and "no_such" in text


def test_preemption_between_lines_reaches_a_race_outside_locks(sandglass, toy):
    started, ready = "        self.handles = {}\n", "        self.wait_until_ready(url)\n"
    # Nothing in here blocks or takes a lock, so only a switch between its lines lets two threads in.
    unlocked = "".join(
        f"        {line}\n"
        for line in ["assert not self.busy", "self.busy = True", *["pass"] * 200, "self.busy = False"]
    )
    checkout = toy((started, started + "        self.busy = False\n"), (ready, ready + unlocked))
    steps = [EVICTION[0], *({"at": 30, "do": "turn", "on": "A", "thread": "t1"} for _ in range(4))]
    run = ("run", sandglass.scenario(steps), "--runs", 40, "--invariant", "no-deadlock", *as_guest(checkout))
    for preempt, reached in (("locks", False), ("lines", True)):
        result = sandglass.json(*run, "--preempt", preempt, exits=(0, 3))
        assert ("AssertionError" in str(result)) == reached
