"""`diff` lets threads switch between the statements of a changed function."""

import shutil
import sys

import pytest
from harness import REPO, long_search, replace_in

pytestmark = long_search

LOOP = "            for owner in old:\n                self.idle.pop(owner, None)\n"
OUT_OF_THE_LOCK = (LOOP, "        for owner in old:\n            self.idle.pop(owner, None)\n")
LOG_LINE = ("        for owner in old:", "        print(old)\n        for owner in old:")


def diff(sandglass, base_edits, head_edits, exits):
    for side, edits in (("base", base_edits), ("head", head_edits)):
        tree = shutil.copytree(REPO / "tests/cli/warm_pool", sandglass.directory / side)
        for edit in edits:
            replace_in(tree / "pool.py", *edit)
    trees = ("--base", "base", "--head", "head", "--adapter", "head/adapter.py", "--python", sys.executable)
    search = ("--profile", "steady", "--invariant", "no-self-kill", "--gateways", 1, "--runs", 200)
    return sandglass.json("diff", *trees, *search, exits=exits)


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


@pytest.mark.parametrize(
    "statement, comes", [("return old.values()", True), ("(end)", True), ("pass", False)]
)
def test_a_step_can_wait_for_a_statement(sandglass, statement, comes):
    when = {"event": "enters", "function": "take_old", "statement": statement}
    steps = [{"at": 0, "do": "turn", "on": "A", "thread": "t1"}, {"when": when, "do": "suspend", "for": "1s"}]
    flags = ("--adapter", REPO / "tests/cli/warm_pool/adapter.py", "--python", sys.executable)
    result = sandglass.json("replay", sandglass.scenario(steps, provider="custom"), *flags, exits=(0, 1))
    assert ("suspend" in result["faults_fired"]) == comes
