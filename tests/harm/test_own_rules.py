"""An adapter's own invariants, operations and callers."""

import json
import re

import pytest
from harness import ONE_TURN, REPO, long_search

GUIDE = (REPO / "docs/adapters.md").read_text().partition("## Your own rules")[2]
CAPPED = re.search(r"```python\n(.*?)```", GUIDE, re.S)[1]
LOOKS_AT_THE_CAP = (
    """"status=paused"):\n            docker("unpause", thread_id)""",
    """"status=paused"):\n            docker("unpause", thread_id) if self.count_awake() < 2 else None""",
)
QUIET = ("--gateways", 1, "--profile", "steady", "--fault", "none")
RULE = CAPPED[CAPPED.index("    @sandglass.invariant") :]
THREE = [
    *({"at": 10 * number, "do": "turn", "on": "A", "thread": f"t{number}"} for number in (1, 2, 3)),
    *(
        {"at": 40 + number, "do": "operation", "name": "wake", "on": "A", "thread": f"t{number}"}
        for number in (1, 2, 3)
    ),
]


def with_rule(sandglass, rule):
    return sandglass.adapter(CAPPED.replace(RULE, rule))


def replay(sandglass, flags, steps=ONE_TURN, **options):
    return sandglass("replay", sandglass.scenario(steps, provider="custom"), "--json", *flags, **options)


def summaries(finished):
    return [each["summary"] for each in json.loads(finished.stdout)["findings"]]


def test_the_guides_example_is_found_shrunk_blamed_and_kept_in_a_baseline(sandglass):
    python = sandglass.adapter(CAPPED)[2:]
    sandglass.write("capped.py", CAPPED)
    search = (*re.search(r"```bash\nsandglass (.*)", GUIDE)[1].split(), *python)
    result = sandglass.json(*search, exits=1)
    assert {each["invariant"] for each in result["findings"]} == {"at-most-two"}
    [cause] = [each for each in result["causes"] if each["title"] == "It breaks at-most-two"][:1]
    assert "ownership.type" not in cause["needs"]["settings"]
    shortest = min(result["findings"], key=lambda each: len(each["scenario"]["steps"]))
    assert len(shortest["scenario"]["steps"]) <= 5 and "operation" in json.dumps(shortest["scenario"])
    sandglass(
        "replay",
        f"sandglass-out/{shortest['id']}.json",
        "--adapter",
        "capped.py",
        "--out",
        "again",
        *python,
        exits=1,
    )
    sandglass(*search, "--baseline", "known.json", "--update-baseline")
    assert sandglass.json(*search, "--baseline", "known.json")["verdict"] == "known"
    assert "at-most-two" in sandglass("list", "known", "--baseline", "known.json").stdout


def test_an_operation_breaks_a_rule_and_its_mended_twin_does_not(sandglass):
    only = ("--invariant", "at-most-two")
    [finding] = json.loads(replay(sandglass, [*sandglass.adapter(CAPPED), *only], THREE, exits=1).stdout)[
        "findings"
    ]
    assert finding["summary"] == "on A, `assert len(awake) <= 2, awake` failed: ['t1', 't2', 't3']"
    assert "wake" in finding["path"]
    mended = replay(sandglass, [*sandglass.adapter(CAPPED.replace(*LOOKS_AT_THE_CAP)), *only], THREE)
    assert json.loads(mended.stdout)["judged"]["at-most-two"] > 5


@long_search
def test_a_scenario_that_names_no_provider_is_the_adapters(sandglass):
    rule = """    @sandglass.invariant(at="end")
    def is_safe(self, sandboxes):
        assert self.gateway.config.get("mode") != "racy"
"""
    flags = sandglass.adapter(CAPPED.replace(RULE, rule))
    steps = [*ONE_TURN, {"at": 30, "do": "operation", "name": "wake", "on": "A", "thread": "t1"}]
    for mode, exits in ("safe", 0), ("racy", 1):
        sandglass("replay", sandglass.scenario(steps, config={"mode": mode}), *flags, exits=exits)


def test_a_diff_compares_an_invariant_of_the_adapters(sandglass):
    python = sandglass.adapter(CAPPED)[2:]
    for side, code in (("base", CAPPED.replace(*LOOKS_AT_THE_CAP)), ("head", CAPPED)):
        (sandglass.directory / side).mkdir()
        sandglass.write(f"{side}/adapter.py", code)
    trees = ("--base", "base", "--head", "head", "--adapter", "head/adapter.py", *python)
    result = sandglass.json("diff", *trees, *QUIET, "--runs", 60, "--invariant", "at-most-two", exits=1)
    assert [each["decided_at"]["function"] for each in result["causes"] if each["status"] == "new"] == [
        "wake"
    ]


def test_an_invariant_sees_every_state_with_its_holders_and_labels(sandglass):
    rule = """    seen = []

    @sandglass.invariant
    def notes(self, sandboxes):
        for each in sandboxes:
            state = f"{each.state} {[one.thread_id for one in each.holders]} {each.made_by} {each.labels}"
            self.seen += [state] * (self.seen[-1:] != [state])

    @sandglass.invariant(at="end")
    def tells(self, sandboxes):
        assert not self.seen, self.seen[:3]
"""
    flags = sandglass.adapter(CAPPED.replace(RULE, rule).replace('"-d",', '"-d", "-l", "a=b",'))
    [told] = summaries(replay(sandglass, flags, exits=1))
    assert re.findall(r"(\w+) (\[.*?\]) A {'a': 'b'}", told)[1:] == [("running", "['t1']"), ("running", "[]")]


def test_a_paused_sandbox_that_is_stopped_does_not_run_again(sandglass):
    rule = """    states = [""]

    @sandglass.invariant
    def stays_asleep(self, sandboxes):
        self.states += [each.state for each in sandboxes]
        assert self.states[-2:] != ["paused", "running"]

    @sandglass.invariant(at="end")
    def was_stopped(self, sandboxes):
        assert "stopping" in self.states
"""
    pause = 'docker("pause", sandbox_id)'
    then_remove = f'{pause}; docker("stop", sandbox_id); docker("rm", sandbox_id)'
    replay(sandglass, sandglass.adapter(CAPPED.replace(RULE, rule).replace(pause, then_remove)), exits=0)


@pytest.mark.parametrize(
    "body, words",
    [
        ("assert sandbox", "has a mistake"),
        ("threading.Event().wait(1)", "cannot wait"),
        ("return len(sandboxes) < 3", "must say what holds with `assert`"),
    ],
)
def test_a_mistake_in_an_invariant_is_exit_3(sandglass, body, words):
    flags = with_rule(sandglass, f"    @sandglass.invariant\n    def odd(self, sandboxes):\n        {body}\n")
    said = replay(sandglass, flags, exits=3).stderr
    assert "the invariant odd" in said and words in said and ("return" in body or body in said)


def test_an_assert_that_is_caught_is_still_a_finding(sandglass):
    code = """    def get(self, sandbox_id):
        try:
            assert sandbox_id != "t1", "the first"
        except AssertionError:
            pass
        return sandbox_id
"""
    told = summaries(replay(sandglass, with_rule(sandglass, code), exits=1))
    assert told == ["on A, `assert sandbox_id != 't1'` failed: the first"]
    replay(sandglass, with_rule(sandglass, code.replace('"t1"', '"t9"')))


@pytest.mark.parametrize(
    "old, new, exits, words",
    [
        ('("turn",)', '("turn", "subagents")', 2, "adapter.py:12: `callers` must list"),
        (
            "class Capped",
            "@sandglass.invariant\ndef stray(sandboxes): pass\nclass Capped",
            2,
            "must be a method",
        ),
        ("@sandglass.invariant", "@staticmethod\n    @sandglass.invariant", 3, "must be a plain method"),
        ("def at_most_two", "def no_leak", 2, "has the name of another"),
        (
            "@sandglass.invariant",
            "@getattr(sandglass, 'invariant')",
            3,
            "must be defined in the adapter's own file",
        ),
    ],
)
def test_a_wrong_declaration_is_refused(sandglass, old, new, exits, words):
    assert words in replay(sandglass, sandglass.adapter(CAPPED.replace(old, new)), exits=exits).stderr


@pytest.mark.parametrize("callers", [("turn",), ("turn", "subagent", "download")])
def test_a_search_draws_only_the_callers_that_are_listed(sandglass, callers):
    flags = sandglass.adapter(CAPPED.replace('("turn",)', repr(callers)))
    search = ("check", "--profile", "hostile", "--fault", "none", "--strategy", "random", "--runs", 4)
    result = sandglass.json(*search, "--invariant", "at-most-two", "--no-shrink", *flags, exits=(0, 1))
    assert set(result["work_begun"]) == {*callers, "operation"}


@pytest.mark.parametrize(
    "cap, third_on, exits",
    [("True", "B", 1), ('"per-gateway"', "B", 0), ('"per-gateway"', "A", 1), ("False", "A", 0)],
)
def test_replicas_is_a_hard_cap_where_the_adapter_says_so(sandglass, cap, third_on, exits):
    adapter = CAPPED.replace(RULE, f"    hard_cap = {cap}\n").replace(
        "count_awake() >= 2", "count_awake() >= 9"
    )
    turns = [
        {"at": 5 * number, "do": "turn", "on": on, "thread": f"t{number}", "for": "1m"}
        for number, on in enumerate(["A", "A", third_on])
    ]
    scenario = sandglass.scenario(turns, provider="custom", config={"replicas": 2})
    result = sandglass.json("replay", scenario, *sandglass.adapter(adapter), exits=exits)
    assert ["beyond the limit of 2" in each["summary"] for each in result["findings"]] == [True] * exits


def test_a_hard_cap_needs_a_number(sandglass):
    told = replay(sandglass, with_rule(sandglass, "    hard_cap = True\n"), exits=3).stderr
    assert "must set `replicas`" in told


def test_no_report_on_a_project_without_redis_says_that_it_needs_one(sandglass):
    search = ("check", "--gateways", 2, "--profile", "hostile", "--invariant", "no-cross-instance-kill")
    told = sandglass(*search, *sandglass.adapter(CAPPED), "--runs", 16, "--fail-fast", exits=1).stdout
    assert "needs" in told and "redis" not in told.partition("Not searched")[0].lower()
