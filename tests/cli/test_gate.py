"""A required check sees each change, runs it, and calls old only what the base does too."""

import json
import shutil
import sys
from types import SimpleNamespace

import pytest
from harness import (
    KILL,
    PROVIDER_FILE,
    REPO,
    UNMARKED_STOP,
    as_guest,
    commit,
    in_acquire,
    long_search,
    replace_in,
)

PYTHON = ("--python", sys.executable)
QUICK = ("--profile", "steady", "--fault", "none", "--runs", 30)
ALWAYS_MARKS = ("marks_before_stop\n        self.store", "True\n        self.store")
NEVER_MARKS = ("marks_before_stop\n        self.store", "False\n        self.store")
UNUSED = ("    def sweep(self", "    def stats(self):\n        return {}\n\n    def sweep(self")

pytestmark = long_search


@pytest.fixture
def pools(sandglass):
    """Makes `base` and `head` from the example adapter. `both` are edits of both, and `head` of the head."""

    def make(both=(ALWAYS_MARKS,), head=(), folder="."):
        for side in ("base", "head"):
            tree = shutil.copytree(REPO / "examples/adapter", sandglass.directory / side)
            (tree / folder).mkdir(exist_ok=True)
            pool = (tree / "pool.py").rename(tree / folder / "pool.py")
            for edit in [*both, *(head if side == "head" else ())]:
                replace_in(pool, *edit)
        flags = ("--base", "base", "--head", "head", "--adapter", "head/adapter.py", *PYTHON)
        return SimpleNamespace(diff=("diff", *flags), head=tree, pool=pool)

    return make


def new_causes(result):
    return [cause for cause in result["causes"] if cause["status"] == "new"]


def changed(result):
    return {each["function"]: each["lines_not_run"] for each in result["changed_functions"]}


def diff_toys(sandglass, base, head, *flags, exits=0):
    trees = ("--base", base, "--head", head, "--backend", "docker")
    return sandglass.json("diff", *trees, *PYTHON, *flags, exits=exits)


def test_comments_docstrings_annotations_and_layout_are_no_change(sandglass, pools):
    edits = [
        ("owner: str) -> str:", "owner):\n        'Lends one.'  # why"),
        ("import zlib", "import zlib\n\n"),
    ]
    result = sandglass.json(*pools(head=edits).diff)
    assert (result["verdict"], result["runs"], result["changed_functions"]) == ("holds", 0, [])


FIELDS = "from dataclasses import *\n@dataclass\nclass Marks:\n    loud: bool = False\n    on: bool = True\n"


@pytest.mark.parametrize(
    "definition, marks, edit",
    [
        (FIELDS, "Marks(False).on", ("loud: bool", "loud")),
        ("def marks():\n    'on'\n", "marks.__doc__ == 'on'", ("    'on'", "    'off'")),
    ],
)
def test_an_annotation_or_a_docstring_that_code_reads_is_a_change(sandglass, pools, definition, marks, edit):
    both = [(ALWAYS_MARKS[0], f"{marks}\n        self.store"), ("class Pool:", f"{definition}class Pool:")]
    assert new_causes(sandglass.json(*pools(both, [edit]).diff, *QUICK, exits=1))


def test_a_statement_that_moves_out_of_a_lock_is_a_change(sandglass, toy):
    locked = "            self.handles[thread_id] = Handle(url)\n"
    base = toy((locked, f"            pass\n{locked}"))
    head = toy((locked, f"            pass\n{locked[4:]}"))
    assert changed(diff_toys(sandglass, base, head, *QUICK)) == {"AioSandboxProvider.acquire": []}


def test_a_second_dying_thread_is_not_hidden_by_the_first(sandglass, pools):
    dies = "threading.Thread(target=self.report, daemon=True).start()\n        threading.Thread("
    report = (
        "    def check_out(",
        "    def report(self):\n        time.sleep(60)\n        {}[1]\n\n    def check_out(",
    )
    also = ("        if not self.marks_before_stop:", "        if not {}[name]:")
    trees = pools([ALWAYS_MARKS, ("threading.Thread(", dies), report], [also])
    result = sandglass.json(*trees.diff, *QUICK, "--invariant", "no-deadlock", exits=1)
    assert [(each["status"], each["decided_at"]["function"]) for each in result["causes"]] == [
        ("new", "sweep"),
        ("unchanged", "report"),
    ]


def test_each_side_runs_its_own_config(sandglass, pools):
    trees = pools(both=())
    (trees.head / "fixed.yaml").write_text("fixed: false\n")
    assert new_causes(sandglass.json(*trees.diff, *QUICK, "--config", "head/fixed.yaml", exits=1))


@pytest.mark.parametrize("way", ["PYTHONPATH", ".pth"])
def test_each_side_runs_its_own_code_however_it_is_installed(sandglass, pools, way):
    trees = pools(head=[ALWAYS_MARKS[1:] + NEVER_MARKS[1:]], folder="lib")
    environment = {"PYTHONPATH": str(trees.pool.parent)}
    if way == ".pth":
        environment = {"PYTHONUSERBASE": str(sandglass.directory / "user")}
        site = sandglass.directory / "user/lib/python{}.{}/site-packages".format(*sys.version_info)
        site.mkdir(parents=True)
        (site / "pool.pth").write_text(f"{trees.pool.parent}\n")
    (cause,) = new_causes(sandglass.json(*trees.diff, *QUICK, exits=1, **environment))
    assert cause["decided_at"]["file"] == "lib/pool.py"


def test_a_copy_from_elsewhere_that_both_sides_would_run_is_refused(sandglass, pools):
    trees = pools([("LONGEST_STOP = 150", "from limits import LONGEST_STOP")])
    for folder, seconds in [("base/lib", 150), ("head/lib", 1), ("elsewhere", 150)]:
        (sandglass.directory / folder).mkdir()
        sandglass.write(f"{folder}/limits.py", f"LONGEST_STOP = {seconds}\n")
    refused = sandglass(
        *trees.diff, *QUICK, exits=2, PYTHONPATH=str(sandglass.directory / "elsewhere")
    ).stderr
    assert "lib/limits.py: it has changed, but both sides import limits from" in refused


def test_a_download_is_drawn_for_a_change_that_only_it_reaches(sandglass, toy):
    head = toy(
        (
            'b"".join(self.api.file.download_file(path=path))',
            'next(iter(self.api.file.download_file(path=path)), b"")',
        )
    )
    result = diff_toys(sandglass, toy(), head, "--runs", 60, exits=1)
    assert result["findings"][0]["invariant"] == "download-integrity"
    assert [each["decided_at"]["function"] for each in new_causes(result)] == ["download_file"]


def test_a_call_is_failed_to_reach_its_handler(sandglass, pools):
    trees = pools(head=[("                    break\n", "                    raise\n")])
    result = sandglass.json(*trees.diff, "--runs", 100, "--invariant", "no-deadlock", exits=1)
    assert [each["decided_at"]["code"] for each in new_causes(result)] == ["raise"]


def test_a_changed_line_of_a_modules_value_is_blamed(sandglass, toy):
    head = toy(("1, true) then return 0 end", "1, true) then return 1 end"))
    (cause,) = new_causes(diff_toys(sandglass, toy(), head, *QUICK, exits=1))
    lines = (head / PROVIDER_FILE).read_text().splitlines()
    assert lines[cause["decided_at"]["line"] - 1].endswith("then return 1 end")


def test_two_regressions_are_two_causes_and_a_harmless_edit_beside_them_is_not_blamed(sandglass, toy):
    unclosed = ("handle.http.close()", "pass")
    head = toy(UNMARKED_STOP, unclosed, in_acquire("logger.info('ready')"))
    causes = new_causes(diff_toys(sandglass, toy(), head, *QUICK, exits=1))
    assert {each["decided_at"]["function"] for each in causes} == {"reap", "release"}
    assert len({each["id"] for each in causes}) == 2


def test_a_change_that_never_ran_is_inconclusive_until_it_is_accepted(sandglass, pools):
    trees = pools(head=[UNUSED])
    result = sandglass.json(*trees.diff, *QUICK, exits=3)
    assert result["verdict"] == "inconclusive" and 'add "Pool.stats" to the setting' in result["doubt"]
    annotations = sandglass("report", "sandglass-out", "--format", "github").stdout
    assert all(
        f"::warning file=pool.py,line={line}," in annotations for line in changed(result)["Pool.stats"]
    )
    for accepted in ("stats", "pool.py", "pool.py:Pool.stats"):
        sandglass.write("sandglass.toml", f'unchecked = ["{accepted}"]\n')
        assert "2 of them accepted as unchecked" in sandglass(*trees.diff, "--runs", 1).stdout
    sandglass(*trees.diff, "--runs", 1, "--unchecked", "Pool.sweep", exits=3)


def test_where_some_of_a_change_ran_the_rest_is_counted_beside_the_verdict(sandglass, pools):
    trees = pools(head=[UNUSED, ("% 50000", "% 40000")])
    assert "2 of 3 changed lines did not run" in sandglass(*trees.diff, *QUICK).stdout


def test_a_rise_in_leaked_time_fails(sandglass, pools):
    trees = pools(head=[("            time.sleep(60)", "            time.sleep(60_000)")])
    result = sandglass.json(*trees.diff, *QUICK, exits=1)
    assert any("leaked sandbox time rose" in rise for rise in result["cost_rises"])


def test_a_cause_that_the_head_still_has_is_not_called_fixed(sandglass, pools):
    only_some = ("if not self.marks_before_stop:", "if name.endswith('t1'):")
    result = sandglass.json(*pools([NEVER_MARKS], [only_some]).diff, *QUICK, "--invariant", KILL)
    assert result["causes"] and {each["status"] for each in result["causes"]} == {"unchanged"}
    assert any("some routes to" in note for note in result["notes"])


def test_a_race_that_a_slower_start_has_only_moved_is_neither_new_nor_fixed(sandglass, toy):
    slower = ("    def reap_forever(self):\n", "    def reap_forever(self):\n        time.sleep(1)\n")
    search = ("--profile", "steady", "--invariant", KILL, "--runs", 100)
    result = diff_toys(sandglass, toy(UNMARKED_STOP), toy(UNMARKED_STOP, slower), *search)
    assert {each["status"] for each in result["causes"]} == {"unchanged"}


def test_an_old_race_under_a_setting_that_the_change_adds_is_only_noted(sandglass, toy):
    stop = '            docker("stop", name)\n'
    waits = "            time.sleep(0 if get_app_config().sandbox.thread_data_mounts else 45)\n"
    head = toy(UNMARKED_STOP, (stop, waits + stop))
    config = head / "backend/packages/harness/deerflow/config/sandbox_config.py"
    replace_in(config, "    port:", "    thread_data_mounts: bool = True\n    port:")
    search = ("--fault", "none", "--invariant", KILL, "--runs", 60)
    notes = diff_toys(sandglass, toy(UNMARKED_STOP), head, *search)["notes"]
    assert any("the new setting thread_data_mounts opens another route" in each for each in notes)


def test_a_comparison_is_the_same_for_any_number_of_jobs(sandglass, pools):
    diff = (
        *pools(head=[ALWAYS_MARKS[1:] + NEVER_MARKS[1:]]).diff,
        *QUICK[:4],
        "--runs",
        80,
        "--invariant",
        KILL,
        "--no-shrink",
    )
    one, three = (sandglass.json(*diff, "--jobs", jobs, exits=1) for jobs in (1, 3))
    assert {**one, "timing": 0} == {**three, "timing": 0}


def test_a_baselines_commit_clears_an_extra_lock_and_not_a_new_mistake_under_a_listed_cause(sandglass, toy):
    unmarked = (
        "if name == 'toy-t1' and not self.store.get(key):\n            docker('stop', name)\n        elif"
    )
    project = toy(("if self.write_unless([key],", f"{unmarked} self.write_unless([key],"))
    commit(project)
    gate = ("check", *as_guest(project), "--backend", "docker", "--invariant", KILL)
    gate += ("--baseline", "known.json")
    cache = {"XDG_CACHE_HOME": str(sandglass.directory / "cache")}
    listed = {each["id"] for each in sandglass.json(*gate, "--runs", 128, "--update-baseline")["causes"]}
    replace_in(project / PROVIDER_FILE, *in_acquire("with self.lock: pass"))
    assert sandglass.json(*gate, "--runs", 128, **cache)["verdict"] == "known"
    replace_in(project / PROVIDER_FILE, "name == 'toy-t1' and ", "")
    result = sandglass.json(*gate, "--runs", 256, exits=1, **cache)
    (cause,) = new_causes(result)
    assert cause["id"] not in listed and cause["decided_at"]["function"] == "reap"
    (finding,) = [each for each in result["findings"] if each["cause"] == cause["id"]]
    assert "t1's" not in finding["summary"], "that conversation had the race before"


def test_with_no_commit_an_entry_accepts_only_its_own_harm_from_its_own_code(sandglass):
    run = ("run", "stale-owner", "--runs", 1, "--invariant", KILL, "--baseline", "known.json")
    sandglass(*run, "--update-baseline")
    baseline = json.loads((sandglass.directory / "known.json").read_text())
    (entry,) = baseline["findings"]
    del entry["scenario"]
    for other, exits in [({}, 0), ({"invariant": "no-self-kill"}, 1), ({"decided_in": "elsewhere"}, 1)]:
        edited = {**entry, "path": ["another", "route"], **other}
        sandglass.write("known.json", json.dumps({**baseline, "findings": [edited]}))
        assert sandglass.json("replay", *run[1:2], *run[4:], exits=(0, 1))["findings"][0]["known"] == (
            not exits
        )


@pytest.mark.parametrize("command", ["resume", "merge"])
def test_a_stored_search_notices_an_edit_of_any_file_that_it_loaded(sandglass, pools, command):
    trees = pools(folder="src")
    code = ("--adapter", "head/adapter.py", *PYTHON)
    check = ("check", *code, *QUICK[:4], "--runs", 4, "--shard", "1/1", "--out", "part")
    again = (*check, "--resume") if command == "resume" else ("merge", "part", *code)
    sandglass(*check)
    sandglass(*again)
    replace_in(trees.pool, ALWAYS_MARKS[1], NEVER_MARKS[1])
    assert "src/pool.py has changed" in sandglass(*again, exits=2).stderr


def test_no_baseline_is_written_for_code_whose_calls_reach_no_sandbox(sandglass, pools):
    trees = pools([ALWAYS_MARKS, ('docker("exec", name, "sh", "-c", command).stdout', "'ok'")])
    init = ("init", "head", "--adapter", "head/adapter.py", *PYTHON, "--runs", 2)
    assert "cannot serve one caller" in sandglass(*init, exits=3).stderr
    assert not (trees.head / "sandglass-baseline.json").exists()


def test_callers_that_cannot_be_loaded_are_no_pass(sandglass, toy):
    checkout = toy()
    shutil.copytree(REPO / "tests/support/toy_callers", checkout, dirs_exist_ok=True)
    replace_in(checkout / "backend/packages/harness/deerflow/sandbox/tools.py", "bash_tool", "shell")
    assert "cannot be driven" in sandglass("check", "--runs", 1, *as_guest(checkout), exits=3).stderr


def test_the_blame_is_in_the_project_and_not_in_its_adapter(sandglass, pools):
    pools(both=())
    check = (
        "check",
        "--adapter",
        "head/adapter.py",
        *PYTHON,
        "--profile",
        "hostile",
        "--runs",
        128,
        "--no-shrink",
    )
    places = [each["decided_at"] for each in sandglass.json(*check, exits=1)["causes"]]
    assert len(places) > 3 and {each["file"] for each in places} == {"pool.py"}
    assert "docker" not in [each["function"] for each in places]


def test_a_poll_and_a_command_in_a_strangers_sandbox_are_two_causes(sandglass):
    causes = sandglass.json("run", "discovery-outlives-stop", "--runs", 1, "--invariant", "tenant-isolation")[
        "causes"
    ]
    assert [(each["severity"], each["title"].startswith("A poll")) for each in causes] == [
        ("critical", False),
        ("low", True),
    ]
