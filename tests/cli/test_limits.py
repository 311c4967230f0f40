"""`diff` goes past the limits that a change sets, and says where it cannot see."""

import shutil
import sys

import pytest
from harness import REPO, long_search, replace_in

pytestmark = long_search

INIT = "        self.names = {}\n"
STATE = (INIT, f"{INIT}        self.lent, self.uses = {{}}, 0\n")
LENT = (
    "            self.names[name] = owner\n",
    "            self.names[name], self.lent[name] = owner, time.monotonic()\n",
)
CHECK_IN = "    def check_in(self, name):\n"
BACK = (CHECK_IN, f"{CHECK_IN}        self.lent.pop(name, None)\n        self.uses += 1\n")
POOLED = [
    ("class Adapter(sandglass.Adapter):", "class Adapter(sandglass.Adapter):\n    pooled = True"),
    ('f"{user_id}-{thread_id}"', '"anyone"'),
]


def diff(sandglass, both, head_only, invariant, exits, adapter=()):
    for side, edits in (("base", both), ("head", [*both, *head_only])):
        tree = shutil.copytree(REPO / "tests/cli/warm_pool", sandglass.directory / side)
        for file, own in (("pool.py", edits), ("adapter.py", adapter)):
            for edit in own:
                replace_in(tree / file, *edit)
    trees = ("--base", "base", "--head", "head", "--adapter", "head/adapter.py", "--python", sys.executable)
    search = ("--fault", "none", "--invariant", invariant, "--gateways", 1, "--runs", 40)
    return sandglass.json("diff", *trees, *search, exits=exits)


def blamed(result):
    return [each["decided_at"]["function"] for each in result["causes"] if each["status"] == "new"]


def test_a_turn_outlasts_a_time_that_the_change_compares_with(sandglass):
    limit = ("class Pool:", "class Pool:\n    most_held = 40 * 60")
    stuck = "[name for name, at in self.lent.items() if time.monotonic() - at > self.most_held]"
    reaps = ("return old.values()", f"return [*old.values(), *{stuck}]")
    assert blamed(diff(sandglass, [STATE, LENT, BACK, limit], [reaps], "no-self-kill", 1)) == ["take_old"]


def worn_after(uses):
    return (
        "        if spare:",
        f"        if self.uses > {uses}:\n            docker('stop', name)\n        if spare:",
    )


def test_callers_outnumber_a_count_that_the_change_compares_with(sandglass):
    assert blamed(diff(sandglass, [STATE, BACK], [worn_after(40)], "no-dead-handout", 1)) == ["check_in"]


def test_a_limit_that_no_run_can_pass_is_named(sandglass):
    notes = diff(sandglass, [STATE, BACK], [worn_after(10**6)], "no-dead-handout", 0)["notes"]
    assert any("at pool.py:41 was false in every run" in note for note in notes)


@pytest.mark.parametrize(
    "wipe, exits",
    [("git clean -fdx", 3), ("find . -type f | xargs rm", 0), ("find . -name a | xargs -r rm", 1)],
)
def test_a_wipe_that_can_no_longer_be_judged_is_no_pass(sandglass, wipe, exits):
    works_in = ('docker("exec", name', 'docker("exec", "-w", "/work", name')
    wipes = (CHECK_IN, f"{CHECK_IN}        self.run(name, 'rm -rf /work/*')\n")
    result = diff(sandglass, [works_in, wipes], [("rm -rf /work/*", wipe)], "tenant-isolation", exits, POOLED)
    assert ("cannot tell whether they are wiped" in result["doubt"]) == (exits == 3)


def test_an_override_that_has_lost_its_name_is_blamed(sandglass):
    hooks = (
        "class Pool:",
        "class Plain:\n    def is_free(self, since):\n        return False\n\n\nclass Pool(Plain):\n"
        "    def is_free(self, since):\n        return time.monotonic() - since > 30\n",
    )
    uses = ("if time.monotonic() - since > 30}", "if self.is_free(since)}")
    renamed = ("is_free(self, since):\n        return time", "is_old(self, since):\n        return time")
    (sandglass.directory / "config.yaml").write_text("idle_timeout: 30\n")
    (sandglass.directory / "sandglass.toml").write_text('config = "config.yaml"\n')
    assert blamed(diff(sandglass, [uses, hooks], [renamed], "no-leak", 1)) == ["is_free"]


RUN = '        return docker("exec", name, "sh", "-c", command).stdout\n'
HANDLED = f"        try:\n    {RUN}        except MemoryError:\n            return ''\n"


@pytest.mark.parametrize(
    "old, new, exits",
    [
        (f"        if name not in self.names:\n            return ''\n{RUN}", RUN, 3),
        (
            f"        if not name or not self.names:\n            return ''\n{RUN}",
            f"        if not name:\n            return ''\n{RUN}",
            3,
        ),
        (HANDLED, RUN, 3),
        (HANDLED, HANDLED.replace("MemoryError", "KeyError").replace('"sh"', '"bash"'), 0),
        (
            f"        if name not in self.names:\n            return ''\n{RUN}",
            f"        known = name in self.names\n        if not known:\n            return ''\n{RUN}",
            0,
        ),
        (f"        if not command:\n            return ''\n{RUN}", RUN, 0),
        (f"        if len(self.idle) > 0:\n            print()\n{RUN}", RUN, 0),
    ],
    ids=[
        "shared state",
        "an operand",
        "a handler",
        "reworded",
        "through a variable",
        "an argument",
        "it fires",
    ],
)
def test_the_loss_of_a_check_that_never_fired_is_no_pass(sandglass, old, new, exits):
    result = diff(sandglass, [(RUN, old)], [(old, new)], "no-self-kill", exits)
    assert ("removes a check that no run made fire" in result["doubt"]) == (exits == 3)
