"""The files in tests/formats were stored by the release 9c35309, and those in its folder by 89489ed.

They must keep opening, so never renew them.
"""

import json
import shlex
import shutil

import pytest
from harness import KILL, REPO, findings_of

SAMPLES = REPO / "tests/formats"
each_release = pytest.mark.parametrize("samples", [SAMPLES, SAMPLES / "89489ed"], ids=["9c35309", "89489ed"])


@each_release
def test_a_counterexample_replays_and_is_accepted_by_a_baseline_or_a_result(sandglass, samples):
    replay = ("replay", samples / "counterexample.json", "--invariant", KILL)
    assert findings_of(sandglass.json(*replay, exits=1), KILL)
    for baseline in ("baseline.json", "result.json"):
        sandglass(*replay, "--baseline", samples / baseline)


@each_release
def test_a_result_is_reported(sandglass, samples):
    assert KILL in sandglass("report", samples / "result.json", "--format", "html").stdout


def test_a_scenario_with_waits_runs(sandglass):
    assert findings_of(sandglass.json("run", SAMPLES / "ordered-scenario.json", "--runs", 400, exits=1), KILL)


@each_release
def test_a_scenario_with_a_log_runs(sandglass, samples):
    assert findings_of(
        sandglass.json("run", samples / "imported-scenario.json", "--runs", 400, exits=1), KILL
    )


def test_a_config_is_read(sandglass):
    result = sandglass.json("run", "stale-owner", "--runs", 1, "--config", SAMPLES / "config.yaml")
    assert result["findings"][0]["scenario"]["config"]["idle_timeout"] == 300


@each_release
def test_a_shard_merges_with_all_its_findings_and_a_search_resumes(sandglass, samples):
    stored = json.loads((samples / "shard.json").read_text())["findings"]
    merged = sandglass.json("merge", samples / "shard.json", exits=1)["findings"]
    assert stored and {each["id"] for each in merged} == {each["id"] for each in stored}
    shutil.copy(samples / "progress.json", sandglass.out(""))
    search = ("check", "--strategy", "random", "--invariant", KILL, "--runs", 260)
    resumed = sandglass.json(*search, "--resume", exits=1)
    assert resumed["runs"] == 260 and findings_of(resumed, KILL)
    assert resumed["digest"] == sandglass.json(*search, exits=1)["digest"]


@each_release
def test_where_a_release_finds_more_one_command_accepts_it_and_keeps_every_entry(sandglass, samples):
    baseline = shutil.copy(samples / "baseline.json", sandglass.directory)
    before = json.loads((samples / "baseline.json").read_text())["findings"]
    check = ("check", "--runs", 256, "--baseline", baseline)
    (note,) = (each for each in sandglass.json(*check, exits=1)["notes"] if "an earlier release" in each)
    sandglass(*shlex.split(note.rpartition("with: ")[2])[1:])
    after = json.loads((sandglass.directory / "baseline.json").read_text())["findings"]
    assert {(each["id"], each["reason"]) for each in before} < {
        (each["id"], each["reason"]) for each in after
    }
    assert sandglass.json(*check)["verdict"] == "known"


def test_an_old_counterexample_whose_times_no_longer_fit_is_searched_around(sandglass):
    old = json.loads((SAMPLES / "counterexample.json").read_text())
    old["steps"][1]["for"] = "25s"
    replay = ("replay", sandglass.write("old.json", json.dumps(old)), "--invariant", KILL)
    assert "this is a run close to it" in sandglass(*replay, exits=1).stdout
    assert "none of 400 runs around it" in sandglass(*replay, "--with", "all").stdout
    sandglass("replay", sandglass.write("new.json", json.dumps({**old, "model": 2})), "--invariant", KILL)


def test_a_log_imports(sandglass):
    assert '"re-established"' in sandglass("import", SAMPLES / "gateway.log").stdout
