import re
import sys

from harness import KILL, PROVIDER_FILE, REPO, UNMARKED_STOP, as_guest, commands_in, long_search, run_script

SEARCH = ("--profile", "steady", "--invariant", KILL, "--runs", 10)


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
    assert changes(diff(sandglass, racy, racy, "--seed", 3)) == {"unchanged"}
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


def test_a_fix_that_refuses_work_shows_in_the_costs(sandglass, toy):
    refusing = toy(("    def find_or_start(self, name):\n", FIND_OR_REFUSE))
    result = diff(sandglass, toy(UNMARKED_STOP), refusing)
    assert changes(result) == {"fixed"}
    assert result["measures"]["all"]["failed"] > 2 * result["base"]["measures"]["all"]["failed"]
    assert "idle sandbox-seconds" in sandglass.out("report.md").read_text()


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
    git = "git -c user.name=test -c user.email=test@example.com"
    assert run_script(f"git init -q && git add . && {git} commit -qm base", project).returncode == 0
    blocks = commands_in("docs/ci.md")
    assert len(blocks) >= 3
    for block in blocks:
        finished = run_script(re.sub(r"--runs \d+", "--runs 4", block), project, BASE_REVISION="HEAD")
        assert finished.returncode == 0, block + finished.stdout + finished.stderr
