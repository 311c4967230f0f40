import json
import re
import shutil
import signal
import subprocess
import sys
import time

import pytest
from harness import (
    BINARY,
    KILL,
    PROVIDER_FILE,
    REPO,
    UNMARKED_STOP,
    as_guest,
    commands_in,
    commit,
    in_acquire,
    long_search,
    replace_in,
    run_script,
)

SEARCH = ("--backend", "docker", "--profile", "steady", "--invariant", KILL, "--runs", 10)


def diff(sandglass, base, head, *more, exits=0):
    trees = ("--base", base, "--head", head, "--python", sys.executable)
    return sandglass.json("diff", *trees, *SEARCH, *more, exits=exits)


def changes(result):
    return {finding["change"] for finding in result["findings"]}


def test_a_race_is_fixed_one_way_and_new_the_other(sandglass, toy):
    racy, sound = toy(UNMARKED_STOP), toy()
    fixed = diff(sandglass, racy, sound)
    assert changes(fixed) == {"fixed"} and fixed["verdict"] == "holds"
    assert f"--checkout {racy}" in fixed["findings"][0]["replay"]
    assert changes(diff(sandglass, sound, racy, exits=1)) == {"new"}


def test_a_fix_that_only_shifts_the_timing_is_not_called_one(sandglass, toy):
    shifted = toy(UNMARKED_STOP, ("time.sleep(60)", "time.sleep(80)"))
    assert changes(diff(sandglass, toy(UNMARKED_STOP), shifted)) == {"unchanged"}


@long_search
def test_a_tree_against_itself_or_with_a_function_renamed_has_nothing_new(sandglass, toy):
    racy = toy(UNMARKED_STOP)
    assert diff(sandglass, racy, racy)["runs"] == 0
    assert changes(diff(sandglass, racy, toy(UNMARKED_STOP, ("reap(", "collect(")))) == {"unchanged"}


def test_renaming_a_variable_or_moving_lines_changes_no_id(sandglass, toy):
    moved = toy(
        UNMARKED_STOP, ("key = ", "lease = "), ("(key)", "(lease)"), ("import time\n", "import time\n\n\n")
    )
    before, after = (
        sandglass.json("check", *SEARCH, *as_guest(tree), exits=1)["findings"]
        for tree in (toy(UNMARKED_STOP), moved)
    )
    assert [finding["id"] for finding in before] == [finding["id"] for finding in after]


def test_a_fix_that_refuses_work_fails_on_its_costs(sandglass, toy):
    refusing = toy(("    def find_or_start(self, name):\n", FIND_OR_REFUSE))
    result = diff(sandglass, toy(UNMARKED_STOP), refusing, exits=1)
    assert changes(result) == {"fixed"} and "failed callers rose" in result["cost_rises"][0]
    assert result["measures"]["all"]["failed"] > 2 * result["base"]["measures"]["all"]["failed"]
    assert re.search(r"\| 0 \| \d+ \| worse \| RuntimeError: closed", sandglass.out("report.md").read_text())
    diff(sandglass, toy(UNMARKED_STOP), refusing, "--max-failed-rise", 100)


def test_a_slower_acquire_fails_unless_the_limit_allows_it(sandglass, toy):
    base, slow = toy(), toy(in_acquire("time.sleep(3)"))
    (rise,) = diff(sandglass, base, slow, exits=1)["cost_rises"]
    assert "the mean acquire rose" in rise
    diff(sandglass, base, slow, "--max-acquire-rise", 5000)


def test_changed_functions_are_listed_with_whether_a_run_reached_them(sandglass, toy):
    head = toy(in_acquire("pass"), ('b"".join(', "bytes().join("), ("import time\n", "import time\n\n"))
    result = diff(sandglass, toy(), head)
    assert {each["function"]: each["reached"] for each in result["changed_functions"]} == {
        "AioSandboxProvider.acquire": True,
        "Handle.download_file": False,
    }
    assert "the changed function Handle.download_file" in result["not_searched"]


def test_a_change_outside_the_providers_package_is_listed_too(sandglass, toy):
    trees = toy(), toy()
    for tree, value in zip(trees, (1, 2)):
        (tree / "backend/packages/harness/deerflow/helper.py").write_text(
            f"def size():\n    return {value}\n"
        )
        replace_in(tree / PROVIDER_FILE, "import time\n", "import time\nfrom deerflow.helper import size\n")
        replace_in(tree / PROVIDER_FILE, *in_acquire("size()"))
    result = diff(sandglass, *trees)
    assert [(each["function"], each["reached"]) for each in result["changed_functions"]] == [("size", True)]
    assert not any("helper" in each["file"] for each in result["coverage"]["unreached"])


def test_the_base_may_be_a_git_revision(sandglass, toy):
    project = toy(UNMARKED_STOP)
    commit(project)
    replace_in(project / PROVIDER_FILE, *reversed(UNMARKED_STOP))
    search = ("diff", "--head", project, "--python", sys.executable, *SEARCH)
    cache = {"XDG_CACHE_HOME": str(sandglass.directory / "cache")}
    (fixed,) = sandglass.json(*search, "--base", "HEAD", **cache)["causes"]
    assert re.fullmatch(
        r"it shows in \d+ of \d+ runs .* on the base, and in 0 on the head", fixed["evidence"]
    )
    assert "nor such a revision" in sandglass(*search, "--base", "nowhere", exits=2, **cache).stderr


@long_search
def test_the_sides_may_be_two_configs(sandglass):
    use = "sandbox:\n  use: deerflow.community.aio_sandbox:AioSandboxProvider\n  replicas: 1\n  ownership:\n"
    shared, alone = (
        sandglass.write(f"{kind}.yaml", f"{use}    type: {kind}\n") for kind in ("redis", "memory")
    )
    search = ("--gateways", 2, "--profile", "steady", "--invariant", KILL, "--runs", 200)
    assert "new" in changes(sandglass.json("diff", "--base", shared, "--head", alone, *search, exits=1))
    assert "new" not in changes(sandglass.json("diff", "--base", shared, "--head", shared, *search))


@long_search
def test_an_interrupted_diff_writes_what_it_has(sandglass, toy):
    trees = ["--base", toy(), "--head", toy(UNMARKED_STOP), "--python", sys.executable]
    with subprocess.Popen([BINARY, "diff", *trees, "--runs", "1000000"], cwd=sandglass.directory) as running:
        while not sandglass.out("").exists():
            time.sleep(0.05)
        running.send_signal(signal.SIGINT)
    result = json.loads(sandglass.out("result.json").read_text())
    assert running.returncode == -signal.SIGINT and result["interrupted"] and changes(result) <= {"undecided"}


@long_search
def test_a_baseline_follows_a_rename_and_asks_its_commit_about_a_cause_that_it_lacks(sandglass, toy):
    project = toy(UNMARKED_STOP)
    commit(project)
    gate = ("check", *SEARCH, *as_guest(project), "--baseline", "known.json")
    cache = {"XDG_CACHE_HOME": str(sandglass.directory / "cache")}
    (before,) = sandglass.json(*gate, "--update-baseline")["causes"]
    replace_in(project / PROVIDER_FILE, "reap(", "collect(")
    (after,) = sandglass.json(*gate, **cache)["causes"]
    assert after["id"] != before["id"] and after["known"] and not after["evidence"]

    baseline = json.loads((sandglass.directory / "known.json").read_text())
    sandglass.write("known.json", json.dumps({**baseline, "findings": []}))
    assert "has it too" in sandglass.json(*gate, **cache)["findings"][0]["reason"]

    sound = toy()
    commit(sound)
    gate = ("check", *SEARCH, *as_guest(sound), "--baseline", "sound.json")
    sandglass(*gate, "--update-baseline")
    replace_in(sound / PROVIDER_FILE, *UNMARKED_STOP)
    assert "and in 0 on commit" in sandglass.json(*gate, exits=1, **cache)["causes"][0]["evidence"]


@long_search
def test_a_change_of_key_breaks_only_while_old_and_new_gateways_run_side_by_side(sandglass, toy):
    base, head = toy(), toy(
        ('f"toy:{', 'f"lease:{'), ('name.replace("-", ":", 1)', 'name.replace("toy-", "lease:")')
    )
    assert changes(diff(sandglass, base, head)) == set()
    rolled = diff(sandglass, base, head, "--rolling", exits=1)
    assert changes(rolled) == {"new"}
    replay = rolled["findings"][0]["replay"].split()[1:]
    assert "--base" in replay and KILL in sandglass(*replay, exits=1).stdout
    assert changes(diff(sandglass, head, head, "--rolling")) == set()


FIND_OR_REFUSE = """    def find_or_start(self, name):
        if name != "toy-t1":
            raise RuntimeError("closed")
"""


@long_search
def test_the_action_fails_on_a_new_race_and_annotates_its_line(tmp_path, toy):
    base, head = toy(), toy(UNMARKED_STOP)
    action = (REPO / "action.yml").read_text()
    inputs = {"BASE": str(base), "CHECKOUT": str(head), "PROFILE": "steady", "RUNS": "10", "OUT": "out"}
    assert all(f"INPUT_{name}:" in action for name in inputs)
    finished = run_script(
        str(REPO / "scripts/github-gate"),
        tmp_path,
        GITHUB_STEP_SUMMARY=str(tmp_path / "summary"),
        **{f"INPUT_{name}": value for name, value in inputs.items()},
    )
    assert finished.returncode == 1, finished.stderr
    assert f"::error file={PROVIDER_FILE},line=" in finished.stdout
    assert "```mermaid" in (tmp_path / "summary").read_text()


@long_search
def test_the_commands_of_the_ci_page_work(toy):
    project = toy(UNMARKED_STOP)
    commit(project)
    blocks = commands_in("docs/ci.md")
    assert len(blocks) >= 3
    for block in blocks:
        script = re.sub(r"--runs \d+", "--runs 4", block).replace("sandglass diff", "sandglass diff --runs 4")
        finished = run_script(script, project, BASE_REVISION="HEAD")
        assert finished.returncode == 0, block + finished.stdout + finished.stderr


@long_search
@pytest.mark.parametrize("layout", ["top", "folder", "new adapter", "new adapter that extends the path"])
def test_an_adapter_in_the_head_does_not_bring_the_heads_code_to_the_base(sandglass, layout):
    head = sandglass.directory / "head"
    folder = head if layout == "top" else head / "tools"
    shutil.copytree(REPO / "examples/adapter", folder)
    if "path" in layout:
        extend = "import os, sys\nsys.path.insert(0, os.path.dirname(__file__))\nfrom pool import"
        replace_in(folder / "adapter.py", "from pool import", extend)
    base = shutil.copytree(head, sandglass.directory / "base")
    replace_in(folder / "pool.py", "if not self.store.exists(name):", "if True:")
    if layout.startswith("new"):
        (base / "tools/adapter.py").unlink()
    trees = ("--base", base, "--head", head, "--adapter", folder / "adapter.py", "--python", sys.executable)
    search = ("--profile", "steady", "--fault", "none", "--strategy", "random", "--runs", 3)
    result = sandglass.json("diff", *trees, *search, "--invariant", "no-deadlock", exits=(0, 1))
    assert result["digest"] != result["base"]["digest"]
    assert "Pool.sweep" in [each["function"] for each in result["changed_functions"]]
