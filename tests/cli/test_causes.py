"""Causes: each mistake once, worst first, with the native provider's fixes as the ground truth."""

import json

import pytest
from harness import KILL, REPO, UNMARKED_STOP, as_guest, long_search

SHIPPED = REPO / "baselines/aio.json"
FLUSH_THEN_START = [
    {"at": "1s", "do": "turn", "on": "A", "thread": "t1", "for": "3m"},
    {"at": "35s", "do": "redis-flush"},
    {"at": "36s", "do": "start", "on": "B"},
    {"at": "38s", "do": "turn", "on": "B", "thread": "t2", "for": "10s"},
]
ONE_REPLICA = {"replicas": 1, "ownership": {"type": "redis"}}


@long_search
def test_the_default_search_lists_each_mistake_once_and_the_worst_first(sandglass):
    result = sandglass.json("check", exits=1)
    causes = result["causes"]
    assert len(causes) <= 16 < len(result["findings"])
    assert sorted(route for each in causes for route in each["findings"]) == sorted(
        each["id"] for each in result["findings"]
    )
    order = ["critical", "high", "medium", "low"]
    assert [each["severity"] for each in causes] == sorted(
        (each["severity"] for each in causes), key=order.index
    )
    assert causes[0]["severity"] == "critical" and causes[0]["needs"]["effects"] == []
    assert all(each["title"] and each["decided_at"]["function"] for each in causes)
    for finding in result["findings"]:
        assert [moment["key"] for moment in finding["story"]["moments"] if moment["decides"]] == [True]


@pytest.mark.parametrize(
    "race, fix, function, effects",
    [
        ("stale-owner", "lapse-grace", "_refresh_ownership", ["a lease vanished"]),
        ("flush-mid-stop", "", "_destroy_warm_entry", ["a lease vanished"]),
        ("last-taker-evicts", "count-users", "release", []),
        ("port-reuse", "own-ports", "_create_sandbox", ["a sandbox died"]),
    ],
)
def test_a_cause_names_its_decision_its_scenario_and_its_fix(sandglass, race, fix, function, effects):
    cause = next(
        each
        for each in sandglass.json("run", race, "--runs", 1)["causes"]
        if each["library_scenario"] == race
    )
    assert (cause["fix"], cause["decided_at"]["function"], cause["needs"]["effects"]) == (
        fix,
        function,
        effects,
    )


@long_search
def test_the_fix_of_a_cause_closes_all_of_its_routes(sandglass):
    result = sandglass.json("check", "--runs", 6000, exits=1)
    fixes = {each["id"]: each["fix"] for each in result["causes"] if each["fix"]}
    assert len(set(fixes.values())) >= 3
    for finding in result["findings"]:
        if fix := fixes.get(finding["cause"]):
            fixed = sandglass.json("replay", finding["counterexample"], "--with", fix, exits=(0, 1, 3))
            # With the fix, a fault may fail every caller of so short a run, which is inconclusive.
            assert not fixed["error"]
            assert finding["cause"] not in [each["id"] for each in fixed["causes"]], (finding["id"], fix)


def test_another_mistake_on_a_known_route_is_a_new_cause(sandglass):
    (known,) = sandglass.json("run", "stale-owner", "--invariant", KILL, "--runs", 1)["findings"]
    race = ("run", sandglass.scenario(FLUSH_THEN_START, config=ONE_REPLICA), "--invariant", KILL, "--runs", 1)
    (new,) = sandglass.json(*race, "--without", "adoption-grace", "--baseline", SHIPPED, exits=1)["findings"]
    assert new["id"] == known["id"] and new["cause"] != known["cause"] and not new["known"]
    assert new["diagnosis"]["decided_at"]["function"] == "_reconcile_orphans"


@long_search
def test_a_known_cause_that_has_become_common_fails_the_gate(sandglass):
    result = sandglass.json("check", "--baseline", SHIPPED, "--without", "renewal-fails-open", exits=1)
    listed = {entry["cause"] for entry in json.loads(SHIPPED.read_text())["findings"]}
    risen = [each["id"] for each in result["causes"] if not each["known"] and each["id"] in listed]
    assert risen and any(note.startswith(f"{risen[0]} is in the baseline, but") for note in result["notes"])


def test_every_format_leads_with_the_cause_and_its_deciding_line(sandglass, toy):
    search = ("check", "--profile", "steady", "--invariant", KILL, "--runs", 10)
    (cause,) = sandglass.json(*search, *as_guest(toy(UNMARKED_STOP)), exits=1)["causes"]
    assert cause["decided_at"]["code"] == 'docker("stop", name)' and cause["needs"]["gateways"] == 2
    for name in ("text", "markdown", "junit", "github"):
        report = sandglass("report", "sandglass-out", "--format", name).stdout
        assert report.index(cause["id"]) < report.index(cause["findings"][0])
    assert report.startswith(
        f"::error file={cause['decided_at']['file']},line={cause['decided_at']['line']},"
    )


@long_search
def test_an_unshrunk_counterexample_replays_to_its_own_id(sandglass):
    result = sandglass.json("check", "--strategy", "random", "--runs", 200, "--no-shrink", exits=1)
    assert any(len(each["faults"]) > 1 for each in result["findings"])
    for finding in result["findings"]:
        replayed = sandglass.json("replay", finding["counterexample"], exits=1)["findings"]
        assert finding["id"] in [each["id"] for each in replayed]
