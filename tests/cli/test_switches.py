"""`diff` on a small pool: it switches threads between changed statements, and fails the calls there."""

import shutil
import sys

import pytest
from harness import REPO, diff_warm_pools, long_search, replace_in

pytestmark = long_search

LOOP = "            for owner in old:\n                self.idle.pop(owner, None)\n"
OUT_OF_THE_LOCK = (LOOP, "        for owner in old:\n            self.idle.pop(owner, None)\n")
LOG_LINE = ("        for owner in old:", "        print(old)\n        for owner in old:")
STEADY = ("--profile", "steady", "--invariant", "no-self-kill")


def diff(sandglass, base_edits, head_edits, exits, search=STEADY, runs=200):
    return diff_warm_pools(sandglass, base_edits, head_edits, *search, "--runs", runs, exits=exits)


def test_a_statement_that_has_left_its_lock_fails_and_replays(sandglass):
    result = diff(sandglass, [], [OUT_OF_THE_LOCK], 1)
    (finding,) = [each for each in result["findings"] if each["change"] == "new"]
    assert result["causes"][0]["decided_at"]["function"] == "take_old"
    replay = ("replay", finding["counterexample"], "--python", sys.executable, "--invariant", "no-self-kill")
    assert "in take_old, before `" in sandglass(*replay, "--adapter", "head/adapter.py", exits=1).stdout
    sandglass(*replay, "--adapter", "base/adapter.py", exits=0)


def test_a_new_line_in_an_old_window_is_no_new_race(sandglass):
    findings = diff(sandglass, [OUT_OF_THE_LOCK], [OUT_OF_THE_LOCK, LOG_LINE], 0)["findings"]
    assert {each["change"] for each in findings} == {"unchanged"}


STOPS = '            for name in self.take_old():\n                docker("stop", name)\n'
REFACTORINGS = {
    "renamed": [("take_old", "pop_expired"), ("sweep_forever", "reap"), ("old", "expired")],
    "in helpers": [
        (OUT_OF_THE_LOCK[1], "        self.forget(old)\n"),
        (
            STOPS,
            "            self.sweep()\n\n    def sweep(self):\n" + STOPS.replace("            ", "        "),
        ),
        ("    def run(", f"    def forget(self, old):\n{OUT_OF_THE_LOCK[1]}\n    def run("),
    ],
}


@pytest.mark.parametrize("name, is_undone", [("renamed", False), ("in helpers", False), ("in helpers", True)])
def test_an_old_race_is_neither_new_nor_fixed_in_refactored_code(sandglass, name, is_undone):
    sides = [[OUT_OF_THE_LOCK], [OUT_OF_THE_LOCK, *REFACTORINGS[name]]]
    findings = diff(sandglass, sides[is_undone], sides[not is_undone], 0, runs=400)["findings"]
    assert {each["change"] for each in findings} == {"unchanged"}


def test_a_new_line_at_the_top_of_a_new_helper_is_no_new_race(sandglass):
    reap = """            with self.lock:
                old = [(owner, name) for owner, (name, at) in self.idle.items() if time.monotonic() - at > 30]
            for owner, name in old:
                docker("rm", "-f", name)
                self.idle.pop(owner, None)
"""
    helper = """self.retire(owner, name)

    def retire(self, owner, name):
        print("retiring", name)
        docker("rm", "-f", name)
        self.idle.pop(owner, None)
"""
    asks = (
        "                return waiting[0]\n",
        "                if docker('ps', '-q', '--filter', f'name={waiting[0]}').stdout:\n"
        "                    return waiting[0]\n",
    )
    base = [asks, (STOPS, reap)]
    head = [asks, (STOPS, reap[: reap.index("docker(")] + helper)]
    assert {each["change"] for each in diff(sandglass, base, head, 0)["findings"]} == {"unchanged"}


def reaping_in_use(seconds, period=20):
    return [
        (
            "self.names[name] = owner",
            "self.names[name] = owner\n            self.idle[name] = name, time.monotonic()",
        ),
        ("since > 30", f"since > {seconds}"),
        ("sleep(20)", f"sleep({period})"),
    ]


@pytest.mark.parametrize("head, exits", [(reaping_in_use(200), 1), (reaping_in_use(400, period=5), 0)])
def test_an_old_kill_is_new_if_it_takes_far_shorter_turns_and_not_if_it_comes_a_tick_sooner(
    sandglass, head, exits
):
    result = diff(sandglass, reaping_in_use(400), head, exits, search=("--invariant", "no-self-kill"))
    assert result["causes"][0]["status"] == ("new" if exits else "unchanged")


def test_a_refactoring_does_not_hide_a_statement_that_leaves_its_lock(sandglass):
    result = diff(sandglass, [], [OUT_OF_THE_LOCK, *REFACTORINGS["in helpers"]], 1)
    assert result["causes"][0]["decided_at"]["function"] in ("take_old", "forget")


@pytest.mark.parametrize(
    "statement, comes", [("return old.values()", True), ("(end)", True), ("pass", False)]
)
def test_a_step_can_wait_for_a_statement(sandglass, statement, comes):
    when = {"event": "enters", "function": "take_old", "statement": statement}
    steps = [{"at": 0, "do": "turn", "on": "A", "thread": "t1"}, {"when": when, "do": "suspend", "for": "1s"}]
    flags = ("--adapter", REPO / "tests/cli/warm_pool/adapter.py", "--python", sys.executable)
    result = sandglass.json("replay", sandglass.scenario(steps, provider="custom"), *flags, exits=(0, 1))
    assert ("suspend" in result["faults_fired"]) == comes


TAKE = """        with self.lock:
            waiting = self.idle.get(owner)
            if waiting:
                del self.idle[owner]
                return waiting[0]
"""
TAKE_AFTER_THE_LOCK = """        with self.lock:
            waiting = self.idle.get(owner)
        if waiting:
            self.idle.pop(owner, None)
            return waiting[0]
"""
HELPER = """    def take(self, owner):
        waiting = self.idle.get(owner)
        self.idle.pop(owner, None)
        return waiting

    def run("""
CALL = "if waiting := self.take(owner):\n                return waiting[0]\n"
THROUGH_A_HELPER = [(TAKE, f"        with self.lock:\n            {CALL}"), ("    def run(", HELPER)]


def test_a_callers_statement_that_has_left_its_lock_meets_the_sweeper(sandglass):
    result = diff(sandglass, [], [(TAKE, TAKE_AFTER_THE_LOCK)], 1)
    assert result["causes"][0]["decided_at"]["function"] == "check_out"


def test_a_lock_that_is_gone_from_around_a_helper_fails(sandglass):
    unlocked = ("with self.lock:\n            if waiting :=", "if True:\n            if waiting :=")
    # The default budget, since fewer runs miss it on some seeds.
    result = diff(sandglass, THROUGH_A_HELPER, [*THROUGH_A_HELPER, unlocked], 1, runs=1000)
    assert result["causes"][0]["decided_at"]["function"] == "check_out"


def test_a_module_that_only_a_handler_imports_is_sandbox_code(sandglass):
    handler = "        if not name:\n            import recovery\n\n            recovery.undo()\n"
    for side, body in (("base", "return 1"), ("head", "return 2")):
        tree = shutil.copytree(REPO / "tests/cli/warm_pool", sandglass.directory / side)
        replace_in(tree / "pool.py", "        return name\n", handler + "        return name\n")
        (tree / "recovery.py").write_text(f"def undo():\n    {body}\n")
        (tree / "unused.py").write_text(f"def other():\n    {body}\n")
    trees = ("--base", "base", "--head", "head", "--adapter", "head/adapter.py", "--python", sys.executable)
    search = ("diff", *trees, "--profile", "steady", "--invariant", "no-self-kill", "--runs", 8)
    assert "no run loaded recovery.py" in sandglass.json(*search, exits=3)["doubt"]
    assert sandglass.json(*search, "--unchecked", "recovery.py")["verdict"] != "inconclusive"


FIND = """        for name, its_owner in list(self.names.items()):
            if its_owner == owner:
                return name
"""
SHARES = [
    (TAKE, FIND),
    ("    def check_in(self, name):\n", "    def check_in(self, name):\n        return\n"),
]
RUN = '        return docker("exec", name, "sh", "-c", command).stdout\n'
RUN_OR_REMOVE = """        done = docker("exec", name, "sh", "-c", command)
        if done.returncode:
            docker("rm", "-f", name)
            raise RuntimeError(done.stderr)
        return done.stdout
"""


def test_a_handler_that_removes_a_sandbox_is_tried_while_another_caller_holds_it(sandglass):
    result = diff(sandglass, SHARES, [*SHARES, (RUN, RUN_OR_REMOVE)], 1, ("--invariant", "no-self-kill"))
    assert result["causes"][0]["decided_at"]["function"] == "run"


def test_a_stop_that_fails_at_another_tick_is_no_new_leak(sandglass):
    sooner = ("time.sleep(20)", "time.sleep(14)")
    result = diff(sandglass, [], [sooner], 0, ("--fault", "api-error", "--invariant", "no-leak"))
    assert {each["status"] for each in result["causes"]} == {"unchanged"}
