"""With no timeout in the config, a provider is held to what it, or the base, does with idle sandboxes."""

import sys

import pytest
from harness import REPO, diff_warm_pools, long_search, warm_pool

pytestmark = long_search

LEAKS = ("--invariant", "no-leak", "--runs", 100)
RUN = '        return docker("exec", name, "sh", "-c", command).stdout\n'
FORGETS_AFTER_AN_ERROR = [
    (
        RUN,
        """        done = docker("exec", name, "sh", "-c", command)
        if done.returncode:
            self.names[name] = None
        return done.stdout
""",
    ),
    (
        "            spare = self.idle",
        "            if not owner:\n                return\n            spare = self.idle",
    ),
]
FORGETS_ON_REUSE = [
    (
        "                return waiting[0]",
        "                self.names[waiting[0]] = None\n                return waiting[0]",
    ),
    FORGETS_AFTER_AN_ERROR[1],
]
STOPS_AT_ONCE = ("self.idle[owner] = name, time.monotonic()", "spare = name, 0")
TAKES_ALL = "return old.values()"
KEEPS_ONE = (
    "        threading.Thread(",
    '        docker("run", "--rm", "-d", "image")\n        threading.Thread(',
)


@pytest.mark.parametrize("base", [[], [STOPS_AT_ONCE], [KEEPS_ONE]], ids=["sweeps", "stops", "has a spare"])
def test_a_sandbox_that_is_forgotten_after_an_error_is_a_new_leak(sandglass, base):
    result = diff_warm_pools(sandglass, base, [*base, *FORGETS_AFTER_AN_ERROR], *LEAKS, exits=1)
    (finding,) = [each for each in result["findings"] if each["change"] == "new"]
    replay = ("replay", finding["counterexample"], "--python", sys.executable, "--invariant", "no-leak")
    sandglass(*replay, "--adapter", "head/adapter.py", exits=1)
    sandglass(*replay, "--adapter", "base/adapter.py", exits=0)


@pytest.mark.parametrize("base", [[], [KEEPS_ONE]], ids=["sweeps", "has a spare"])
@pytest.mark.parametrize(
    "edits, leaks", [([], set()), (FORGETS_ON_REUSE, {"never-reaped"})], ids=["sound", "forgets"]
)
def test_a_check_holds_a_provider_to_its_own_reaping_while_it_lives(sandglass, base, edits, leaks):
    # Nothing reaps what a crash leaves, and the config does not say that anything should.
    adapter = warm_pool(sandglass, "pool", [*base, *edits])
    result = sandglass.json("check", *adapter, "--gateways", 1, *LEAKS, "--fault", "crash", exits=(0, 1))
    assert {each["decision"] for each in result["findings"] if each["kind"] == "sandbox"} == leaks


def test_a_check_waits_for_a_slow_sweep_of_strays(sandglass):
    forget = "self.names[waiting[0]] = None"
    stop_later = (forget, f"{forget}; threading.Timer(3600, docker, ['stop', waiting[0]]).start()")
    adapter = warm_pool(sandglass, "pool", [*FORGETS_ON_REUSE, stop_later])
    result = sandglass.json("check", *adapter, "--gateways", 1, *LEAKS, "--fault", "none", exits=(0, 1))
    assert "sandbox" not in {each["kind"] for each in result["findings"]}


def test_a_reaper_that_drops_some_sandboxes_does_not_keep_spares(sandglass):
    result = diff_warm_pools(sandglass, [], [(TAKES_ALL, "return list(old.values())[:1]")], *LEAKS, exits=1)
    assert [each["decision"] for each in result["findings"] if each["change"] == "new"] == ["never-reaped"]
    assert result["causes"][0]["decided_at"]["function"] == "take_old"


def test_a_broken_reaper_does_not_keep_as_many_spares_as_the_cap_allows(sandglass):
    at_most_three = (
        "        if spare:\n",
        "            if len(self.idle) > 3:\n"
        "                spare = self.idle.pop(next(iter(self.idle)))\n        if spare:\n",
    )
    head = [at_most_three, ("since > 30", "since < 0")]
    result = diff_warm_pools(sandglass, [at_most_three], head, *LEAKS, "--fault", "none", exits=1)
    assert result["causes"][0]["decided_at"]["function"] == "take_old"


def test_an_old_leak_that_now_takes_more_sandboxes_is_new(sandglass):
    base = [(TAKES_ALL, "return list(old.values())[: max(len(old) - 1, 1)]")]
    head = [(TAKES_ALL, "return list(old.values())[:1]")]
    result = diff_warm_pools(sandglass, base, head, *LEAKS[:2], "--runs", 200, "--fault", "none", exits=1)
    assert result["causes"][0]["decided_at"]["function"] == "take_old"


@pytest.mark.parametrize(
    "edit, fault",
    [
        (("since > 30", "since > 900"), "crash"),
        (("since > 30", "since > 4 * 3600"), "none"),
        (KEEPS_ONE, "terminate-fails"),
        (("in self.idle.items() if", "in list(self.idle.items())[:-8] if"), "none"),
    ],
    ids=["later", "much later", "a spare", "eight kept"],
)
def test_a_longer_timeout_or_a_spare_is_no_new_leak(sandglass, edit, fault):
    result = diff_warm_pools(sandglass, [], [edit], *LEAKS, "--fault", fault, exits=(0, 1))
    # They may cost more, which has limits of its own.
    assert [each["title"] for each in result["causes"] if each["status"] == "new"] == []


CLEARS_UP = [
    (
        "def __init__(self):",
        "def __init__(self, gateway):\n        self.gateway = gateway\n        self.clear()",
    ),
    ("pool-{uuid", "pool-{self.gateway}-{uuid"),
    (
        "    def run(",
        """    def clear(self):
        for name in docker("ps", "-q", "--filter", f"name=pool-{self.gateway}-").stdout.split():
            docker("rm", "-f", name)

    def close(self):
        self.clear()

    def run(""",
    ),
]


def test_a_shutdown_that_leaves_its_sandboxes_is_a_leak_though_a_restart_would_clear_them(sandglass):
    adapter = [("Pool()", "Pool(self.gateway.name)\n\n    def shutdown(self):\n        self.pool.close()")]
    forgets = ("def close(self):\n        self.clear()", "def close(self):\n        self.idle = {}")
    result = diff_warm_pools(
        sandglass, CLEARS_UP, [*CLEARS_UP, forgets], *LEAKS, gateways=2, adapter_edits=adapter, exits=1
    )
    assert result["causes"][0]["decided_at"]["function"] == "close"


@pytest.mark.parametrize("spares, exits", [(1, 1), (2, 0)])
def test_a_config_says_how_many_spares_a_gateway_may_keep(sandglass, spares, exits):
    source = (REPO / "tests/cli/warm_pool/pool.py").read_text()
    sandglass.write("pool.py", source.replace("since > 30", "since < 0"))
    sandglass.write("adapter.py", (REPO / "tests/cli/warm_pool/adapter.py").read_text())
    steps = [{"at": 0, "do": "turn", "on": "A", "thread": thread} for thread in ("t1", "t2")]
    file = sandglass.scenario(steps, provider="custom", config={"leaks": {"after": 60, "spares": spares}})
    sandglass("replay", file, "--adapter", "adapter.py", "--python", sys.executable, exits=exits)
