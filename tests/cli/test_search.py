"""Strategies, planted bugs and fixes. Budgets are runs, so nothing here is timed."""

from collections import Counter

import pytest
from harness import KILL, ONE_TURN, REPO, SANITIZED, long_search, without_timing


@pytest.mark.parametrize("strategy", ["mix", "random", "pct", "aimed", "guided"])
def test_each_strategy_finds_races_and_gives_one_result_for_any_jobs(sandglass, strategy):
    search = ("check", "--strategy", strategy, "--profile", "hostile", "--no-shrink")
    runs = 20 if strategy == "random" else 150 if SANITIZED else 700
    one, three = (sandglass.json(*search, "--runs", runs, "--jobs", jobs, exits=1) for jobs in (1, 3))
    assert without_timing(one) == without_timing(three)
    finding = one["findings"][0]
    assert finding["invariant"] in sandglass("replay", finding["counterexample"], exits=1).stdout


@pytest.mark.parametrize(
    "guard",
    ["claim-before-adopt", "claim-before-destroy", "teardown-marker", "local-reservation"]
    + ["lapsed-is-not-lost", "renewal-fails-open", "publish-fails-closed", "teardown-heartbeat"]
    + ["atomic-reservation", "recheck-after-publish", "independent-renewal"]
    + ["health-check", "close-client", "reconciliation", "replica-eviction"],
)
@long_search
def test_the_default_search_notices_a_missing_guard(sandglass, guard):
    search = ("check", "--baseline", REPO / "baselines/aio.json", "--fail-fast")
    result = sandglass.json(*search, "--runs", 20_000, "--without", guard, exits=1)
    unknown = [each for each in result["findings"] if not each["known"]]
    # Where routes tie, that of the commoner cause.
    of_cause = Counter(each["cause"] for each in unknown for _ in range(each["count"]))
    new = max(unknown, key=lambda each: (each["count"], of_cause[each["cause"]]))
    guarded = sandglass.write("guarded.json", (sandglass.directory / new["counterexample"]).read_text())
    guarded.write_text(guarded.read_text().replace(f'"{guard}"', ""))
    has_grown = f"{new['cause']} is in the baseline, but it showed in" in " ".join(result["notes"])
    assert has_grown or new["cause"] not in sandglass("replay", guarded, exits=(0, 1)).stdout


@pytest.mark.parametrize(
    "race, fix",
    [
        ("stale-owner", "lapse-grace"),
        ("unmarked-rollback", "claimed-rollback"),
        ("port-reuse", "own-ports"),
        ("discovery-outlives-stop", "own-ports"),
        ("last-taker-evicts", "count-users"),
        ("long-call-reaped", "count-users"),
        ("upload-500", "count-users"),
        ("sibling-releases", "count-users"),
    ],
)
@long_search
def test_a_fix_closes_its_race(sandglass, race, fix):
    (expected,) = (each["invariant"] for each in sandglass.json("run", race, "--runs", 50)["findings"][:1])
    fixed = sandglass.json("run", race, "--with", fix, "--invariant", expected, exits=1)
    assert fixed["verdict"] == "holds" and fixed["judged"][expected] > 0


@pytest.mark.parametrize("cause", [{"do": "turn", "on": "B", "thread": "t1"}, {"do": "redis-flush"}])
def test_a_stop_that_a_lost_lease_calls_off_is_no_breach_of_the_cap(sandglass, cause):
    steps = [
        {"at": 30, "do": "turn", "on": "A", "thread": "t1"},
        {"at": 120.104, "when": {"event": "calls", "on": "A"}, "do": "suspend", "for": 1},
        {"at": 120.2, "do": "turn", "on": "A", "thread": "t2"},
        {"at": 121, **cause},
    ]
    config = {"idle_timeout": 60, "replicas": 1, "ownership": {"type": "redis"}}
    replay = ("replay", sandglass.scenario(steps, config=config), "--with", "all")
    assert "Refusing to destroy warm-pool sandbox" in sandglass(*replay, "--log").stdout
    assert sandglass.json(*replay)["judged"]["capacity-bound"] > 0


def test_an_exhaustive_search_says_complete_only_when_it_is(sandglass):
    steps = [*ONE_TURN, {"at": 20, "do": "turn", "on": "A", "thread": "t2"}]
    steps.append({"at": 21, "do": "turn", "on": "B", "thread": "t1", "for": 8})
    scenario = sandglass.scenario(steps, config={"replicas": 1, "ownership": {"type": "redis"}})
    search = ("run", scenario, "--exhaustive", 1, "--invariant", KILL)
    assert "complete to this bound" in sandglass(*search).stdout
    one, two = (sandglass.json(*search, "--fault", "redis-flush", "--jobs", n, exits=1) for n in (1, 2))
    assert one["scenarios"][0]["complete"] and without_timing(one) == without_timing(two)
    cut = sandglass(*search, "--fault", "redis-flush", "--runs", 3, exits=(0, 1)).stdout
    assert "NOT complete" in cut and "complete to this bound" not in cut


@pytest.mark.parametrize("strategy", ["pct", "aimed", "guided", "mix"])
def test_every_strategy_draws_only_an_applications_own_callers(sandglass, strategy):
    search = ("check", "--provider", "ragflow-tenki", "--profile", "hostile", "--strategy", strategy)
    assert sandglass.json(*search, "--runs", 32, "--no-shrink", exits=(0, 1))["runs"] == 32
