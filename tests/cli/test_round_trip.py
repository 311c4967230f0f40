"""A run's own log, imported and matched, gives that run's cause back."""

import json
import re

import pytest
from harness import long_search

pytestmark = long_search
REDIS = {"replicas": 1, "idle_timeout": 60, "ownership": {"type": "redis"}}


def turn(at, on, thread="t1", lasts="10s", **more):
    return {"at": at, "do": "turn", "on": on, "thread": thread, "for": lasts, "async": True, **more}


def matched(sandglass, run, exits, prefix=r"\g<0>"):
    log = re.sub(r"(?m)^\S+ +\| ", prefix, sandglass("replay", run, "--log").stdout)
    sandglass("import", sandglass.write("gateway.log", log), "--output", "imported.json")
    return sandglass.json("run", "imported.json", "--runs", 100, "--no-shrink", exits=exits)


def causes_of(result):
    return [each["id"] for each in result["causes"]]


@pytest.mark.parametrize("prefix", [r"\g<0>", ""], ids=["prefixed", "stripped"])
def test_an_hour_with_faults_nearly_always_gives_its_cause_back(sandglass, prefix):
    came_back = 0
    for seed in range(101, 109):
        search = ("check", "--strategy", "random", "--seed", seed, "--fail-fast", "--no-shrink", "--jobs", 1)
        finding = sandglass.json(*search, exits=1)["findings"][0]
        run = sandglass.write("run.json", json.dumps(finding["scenario"]))
        back = matched(sandglass, run, (1, 3), prefix)
        assert back["scenarios"][0]["log_matched"] > 0.8 * back["scenarios"][0]["log_events"]
        came_back += finding["cause"] in causes_of(back)
    assert came_back >= 6


def test_calls_that_fail_for_a_whole_turn_give_their_cause_back(sandglass):
    steps = [turn(1, "A", lasts="8m"), {"at": 30, "do": "container-dies", "thread": "t1"}]
    assert causes_of(matched(sandglass, sandglass.scenario(steps), 1)) == ["c-6489f608"]


@pytest.mark.parametrize("cancel_after, exits", [("1s", 3), ("8s", 0)], ids=["as it starts", "once ready"])
def test_subagents_and_runs_that_never_release_are_matched(sandglass, cancel_after, exits):
    steps = [
        turn("1s", "A", lasts="40s", subagents=2),
        turn("60s", "B", fails=True),
        turn("80s", "A"),
        turn("100s", "B", "t2", cancel_after=cancel_after),
        turn("400s", "A", "t2" if exits else "t3", lasts="90s"),
        {"at": "399s", "do": "slow-start", "takes": "30s"},
    ]
    back = matched(sandglass, sandglass.scenario(steps, config={**REDIS, "replicas": 3}), exits=exits)
    outcome = back["scenarios"][0]
    assert outcome["log_matched"] == outcome["log_events"] > 25
    assert ("no line says that this sandbox became ready" in outcome["log_doubt"]) == bool(exits)
    assert "to log what the log has, the closest run needs slow-start" in back["notes"]


@pytest.mark.parametrize(
    "steps, doubt",
    [
        ([turn("15s", "A", "t2"), turn("25s", "A"), turn("200s", "B", "t3")], "a subagent made the release"),
        ([turn("20s", "A", fails=True), turn("130s", "A")], "a turn was using"),
        (
            [{"at": "13.5s", "do": "upload", "on": "A", "thread": "t1", "beside": True}],
            "an upload had acquired",
        ),
        (
            [
                turn("20s", "A", lasts="60s"),
                turn("22s", "B", "t2"),
                {"at": "40s", "do": "container-dies", "thread": "t1"},
            ],
            "a stop may be why",
        ),
    ],
    ids=["subagent", "reap", "upload", "failed call"],
)
def test_a_log_that_a_race_would_have_written_too_is_no_pass(sandglass, steps, doubt):
    run = sandglass.scenario([turn("1s", "A"), *steps], config={**REDIS, "thread_data_mounts": False})
    back = matched(sandglass, run, exits=3)
    assert not back["findings"] and doubt in back["scenarios"][0]["log_doubt"]


def test_a_second_start_on_a_store_in_memory_is_taken_for_a_restart(sandglass):
    steps = [turn("1s", "A"), {"at": "20s", "do": "crash", "on": "A", "for": "1s"}, turn("30s", "A")]
    matched(sandglass, sandglass.scenario(steps, config={"ownership": {"type": "memory"}}), exits=0)
    drafted = json.loads(sandglass("import", "gateway.log").stdout)["steps"]
    assert {step["on"] for step in drafted} == {"A"} and "crash" in [step["do"] for step in drafted]


def test_a_sandbox_that_outlasts_a_long_silence_is_a_leak(sandglass):
    steps = [turn("1s", "A"), {"at": "20s", "do": "crash", "on": "A", "for": "1s"}]
    run = sandglass.scenario(steps, config=REDIS, choices={"t1/late-follow-up/1": 1})
    assert causes_of(matched(sandglass, run, exits=1)) == causes_of(sandglass.json("replay", run, exits=1))
