"""An output never replaces an input, or a file that is not sandglass's own output of that kind."""

import json
import os
import shutil
import stat
import sys

import pytest
from harness import REPO

LOG = REPO / "examples/incident.log"
SAMPLES = REPO / "tests/formats"
RACE = ("run", "stale-owner", "--runs", 5)
QUICK = ("check", "--runs", 3, "--invariant", "no-deadlock")
MINE = "my own notes on sandglass\n"


def refused(sandglass, file, *command):
    """What the command says, having left the file as it was."""
    before = file.read_bytes()
    error = sandglass(*command, exits=2).stderr
    assert file.read_bytes() == before
    return error


def counterexample(sandglass):
    return sandglass.directory / sandglass.json(*RACE)["findings"][0]["counterexample"]


def test_a_replay_writes_its_counterexamples_only_under_out(sandglass):
    race = counterexample(sandglass)
    before = race.read_bytes()
    assert sandglass.json("replay", race, exits=1)["findings"][0]["counterexample"] == str(race)
    for out in ("elsewhere", race.parent):
        found = sandglass.json("replay", race, "--out", out, exits=1)["findings"][0]
        written = sandglass.directory / found["counterexample"]
        assert written.parent == sandglass.directory / out and written.name.startswith(found["id"])
        assert json.loads(written.read_text()) == found["scenario"] and race.read_bytes() == before


@pytest.mark.parametrize("output", ["in.log", "{top}/in.log", "soft", "hard", "new/../in.log"])
def test_an_input_is_not_replaced_by_any_of_its_names(sandglass, output):
    log = sandglass.write("in.log", LOG.read_text())
    (sandglass.directory / "soft").symlink_to("in.log")
    os.link(log, sandglass.directory / "hard")
    output = output.format(top=sandglass.directory)
    assert f"{output}: it is an input" in refused(sandglass, log, "import", "in.log", "--output", output)


def test_a_file_of_the_users_is_replaced_only_by_force(sandglass):
    race = counterexample(sandglass)
    for command in (
        ("import", LOG),
        ("report", "sandglass-out"),
        ("export", race, "--format", "issue"),
        ("export", race, "--format", "pytest", "--python", sys.executable),
    ):
        mine = sandglass.write("pool.py", MINE)
        assert "pool.py: it is not " in refused(sandglass, mine, *command, "--output", "pool.py")
        sandglass(*command, "--output", "pool.py", "--force")
        assert mine.read_text() == sandglass(*command).stdout


@pytest.mark.parametrize("kind", ["import", "issue", "pytest"])
def test_what_was_imported_or_exported_is_the_users_once_it_is_edited(sandglass, kind):
    python = ["--python", sys.executable] if kind == "pytest" else []
    export = ["export", SAMPLES / "counterexample.json", "--format", kind, *python]
    command = [*(["import", LOG] if kind == "import" else export), "--output", "made"]
    sandglass(*command)
    sandglass(*command)
    made = sandglass.directory / "made"
    text = made.read_text()
    assert "not a report" in refused(sandglass, made, "report", SAMPLES / "result.json", "--output", "made")
    for edited in (text.replace("t1", "t9", 1), text + "\n"):
        made.write_text(edited)
        assert "--force" in refused(sandglass, made, *command)


def test_a_report_replaces_any_report_but_no_result(sandglass):
    sandglass(*RACE)
    (sandglass.directory / "told").touch()
    for name in ("text", "html", "markdown", "junit", "json", "json"):
        sandglass("report", "sandglass-out", "--format", name, "--output", "told")
    told = sandglass.directory / "told"
    assert "not a report" in refused(sandglass, told, "report", "sandglass-out", "--output", "told")
    onto_itself = ("report", "sandglass-out", "--format", "json", "--output", sandglass.out("result.json"))
    assert "an input" in refused(sandglass, sandglass.out("result.json"), *onto_itself)


@pytest.mark.parametrize(
    "name",
    [
        "result.json",
        "report.md",
        "report.html",
        "junit.xml",
        "progress.json",
        "breakdown.json",
        "sandglass-found-so-far/0123456789.json",
    ],
)
def test_a_search_does_not_start_with_a_file_of_the_users_in_its_way(sandglass, name):
    (sandglass.directory / "sandglass-found-so-far").mkdir()
    mine = sandglass.write(name, '{"format": 1, "of": "another tool"}')
    assert f"{name}: it is not " in refused(sandglass, mine, *QUICK, "--out", ".")
    assert [each for each in sandglass.directory.rglob("*") if each.is_file()] == [mine]
    sandglass(*QUICK, "--out", ".", "--force")
    sandglass(*QUICK, "--out", ".")


def test_a_search_removes_its_own_earlier_files_and_no_others(sandglass):
    earlier = counterexample(sandglass)
    sandglass.out("sandglass-found-so-far").mkdir()
    shutil.copy(earlier, sandglass.out("sandglass-found-so-far"))
    shutil.copy(earlier, sandglass.out("breakdown.json"))
    mine = {"progress.json", "0123456789.json", "sandglass-found-so-far/notes.txt"}
    for name in mine:
        sandglass.out(name).write_text(MINE)
    sandglass(*RACE, "--invariant", "no-deadlock", exits=(0, 1))
    out = sandglass.out("")
    left = {str(each.relative_to(out)) for each in out.rglob("*") if each.is_file()}
    assert left == mine | {"result.json", "report.md", "report.html", "junit.xml"}


def test_an_earlier_releases_files_are_sandglasss_own(sandglass):
    sandglass.out("").mkdir()
    for name in ("result.json", "progress.json"):
        shutil.copyfile(SAMPLES / name, sandglass.out(name))
    sandglass(*QUICK)
    assert json.loads(sandglass.out("result.json").read_text())["runs"] == 3


def test_an_edited_counterexample_is_kept_and_the_new_one_is_put_beside_it(sandglass):
    file = counterexample(sandglass)
    edited = file.read_text().replace('"title": "', '"title": "mine: ')
    file.write_text(edited)
    for _ in range(2):
        assert counterexample(sandglass).name == f"{file.stem}-2.json"
    sandglass(*QUICK)
    assert file.read_text() == edited and not file.with_stem(f"{file.stem}-2").exists()


def test_a_counterexample_that_is_run_again_outlasts_that_search(sandglass):
    file = counterexample(sandglass)
    before = file.read_text()
    shutil.copy(file, sandglass.out("breakdown.json"))
    sandglass("run", file, "sandglass-out/breakdown.json", "--runs", 5, "--no-shrink", exits=1)
    assert file.read_text() == sandglass.out("breakdown.json").read_text() == before


def test_a_merge_does_not_replace_a_shard(sandglass):
    sandglass(*QUICK, "--shard", "1/1")
    assert "an input" in refused(sandglass, sandglass.out("result.json"), "merge", "sandglass-out")


def test_a_result_is_a_baseline_only_where_the_search_does_not_write(sandglass):
    sandglass(*QUICK)
    result = sandglass.out("result.json")
    (sandglass.directory / "link.json").symlink_to(result)
    replay = ("replay", SAMPLES / "counterexample.json", "--out", "sandglass-out", "--baseline")
    for flags in (["sandglass-out/result.json"], ["link.json"], ["link.json", "--force"]):
        assert "it is the baseline" in refused(sandglass, result, *replay, *flags)
    shutil.copy(result, sandglass.directory / "known.json")
    for _ in range(2):
        sandglass(*replay, "known.json", exits=1)
    unwritten = ("--out", "new", "--baseline", "new/result.json", "--update-baseline")
    assert "it is the baseline" in sandglass(*QUICK, *unwritten, exits=2).stderr


def test_an_updated_baseline_keeps_its_link_and_its_mode(sandglass):
    (sandglass.directory / "team").mkdir()
    link, real = sandglass.directory / "known.json", sandglass.directory / "team/real.json"
    link.symlink_to("team/real.json")
    sandglass(*QUICK, "--baseline", link, "--update-baseline")
    real.chmod(0o600)
    sandglass(*RACE, "--baseline", link, "--update-baseline")
    assert link.is_symlink() and stat.S_IMODE(real.stat().st_mode) == 0o600
    assert json.loads(real.read_text())["findings"]


def test_a_baselines_comments_are_dropped_only_by_force(sandglass):
    known = sandglass.write("known.json", '// Ask before adding to this.\n{"format": 1, "findings": []}')
    update = (*RACE, "--baseline", known, "--update-baseline")
    assert "it has comments" in refused(sandglass, known, *update) and not sandglass.out("").exists()
    sandglass(*update, "--force", "--reason", "see https://example.com/7 /* soon */")
    sandglass(*update)
