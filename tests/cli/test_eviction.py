"""A pool that makes room only when it is fuller than any hour makes it, and stops all through one wrapper."""

import pytest
from harness import commit, diff_warm_pools, long_search, replace_in, warm_pool

pytestmark = long_search

KILLS = ("--invariant", "no-self-kill", "--fault", "suspend")
EVICTS = [
    ('        name = f"pool-', '        self.make_room()\n        name = f"pool-'),
    ('docker("stop", name)', "self.stop(name)"),
    (
        "    def run(",
        """    def make_room(self):
        with self.lock:
            if len(self.idle) < LIMIT:
                return
            owner, (name, _) = next(iter(self.idle.items()))
            self.idle.pop(owner, None)  # evicted
        self.stop(name)

    def stop(self, name):
        print("stopping", name)
        docker("stop", name)

    def run(""",
    ),
    ("since > 30", "since > 300"),
]
EVICTED = "            self.idle.pop(owner, None)  # evicted"
EVICTION_RACE = (EVICTED, "        with self.lock:\n" + EVICTED)
REAPER_RACE = ("            for owner in old:", "        with self.lock:\n            for owner in old:")


def evicting_at(limit):
    return [*EVICTS, ("LIMIT", str(limit))]


def blamed(result, status="new"):
    return [each["decided_at"]["function"] for each in result["causes"] if each["status"] == status]


@pytest.mark.parametrize("edits, functions", [([], []), ([EVICTION_RACE], ["make_room"])])
def test_a_check_fills_a_pool_whose_limit_is_in_its_code(sandglass, edits, functions):
    adapter = warm_pool(sandglass, "pool", [*evicting_at(8), *edits])
    assert blamed(sandglass.json("check", *adapter, *KILLS, "--runs", 768, exits=len(functions))) == functions


def test_a_diff_fills_it_too(sandglass):
    base = evicting_at(8)
    result = diff_warm_pools(sandglass, base, [*base, EVICTION_RACE], *KILLS, exits=1)
    assert blamed(result) == ["make_room"]


def test_two_races_that_stop_through_the_same_functions_are_two_causes(sandglass):
    adapter = warm_pool(sandglass, "pool", [*evicting_at(1), REAPER_RACE])
    gate = ("check", *adapter, *KILLS, "--runs", 256, "--baseline", "known.json")
    sandglass(*gate, "--update-baseline")
    replace_in(sandglass.directory / "pool/pool.py", *EVICTION_RACE)
    result = sandglass.json(*gate, exits=1)
    assert (blamed(result), blamed(result, "known")) == (["make_room"], ["sweep_forever"])


def test_a_baseline_that_names_no_commit_is_held_to_the_one_that_added_it(sandglass):
    adapter = warm_pool(sandglass, "pool", [*evicting_at(1), EVICTION_RACE])
    project = sandglass.directory / "pool"
    gate = ("check", *adapter, *KILLS, "--runs", 256, "--baseline", "pool/known.json")
    sandglass(*gate, "--update-baseline")
    assert '"commit"' not in (project / "known.json").read_text()
    narrower = "            if not owner.endswith('t3'):\n                return\n" + EVICTION_RACE[1]
    replace_in(project / "pool.py", EVICTION_RACE[1], narrower)
    commit(project)
    cache = {"XDG_CACHE_HOME": str(sandglass.directory / "cache")}
    assert sandglass.json(*gate, **cache)["verdict"] == "known"
    # The listed harm from the listed code, but to conversations that the commit spares.
    replace_in(project / "pool.py", narrower, EVICTION_RACE[1])
    result = sandglass.json(*gate, exits=1, **cache)
    assert "and in 0 on commit" in next(each["evidence"] for each in result["findings"] if not each["known"])
