"""The files in tests/formats were stored by users' releases. They must keep opening."""

import shutil

from harness import KILL, REPO, findings_of

SAMPLES = REPO / "tests/formats"


def test_a_counterexample_replays_and_is_accepted_by_a_baseline_or_a_result(sandglass):
    replay = ("replay", SAMPLES / "counterexample.json", "--invariant", KILL)
    assert findings_of(sandglass.json(*replay, exits=1), KILL)
    for baseline in ("baseline.json", "result.json"):
        sandglass(*replay, "--baseline", SAMPLES / baseline)


def test_a_result_is_reported(sandglass):
    assert KILL in sandglass("report", SAMPLES / "result.json", "--format", "html").stdout


def test_scenarios_with_waits_and_with_a_log_run(sandglass):
    for name in ("ordered-scenario.json", "imported-scenario.json"):
        assert findings_of(sandglass.json("run", SAMPLES / name, "--runs", 400, exits=1), KILL)


def test_a_config_is_read(sandglass):
    result = sandglass.json("run", "stale-owner", "--runs", 1, "--config", SAMPLES / "config.yaml")
    assert result["findings"][0]["scenario"]["config"]["idle_timeout"] == 300


def test_a_shard_merges_and_a_search_resumes(sandglass):
    assert findings_of(sandglass.json("merge", SAMPLES / "shard.json", exits=1), KILL)
    shutil.copy(SAMPLES / "progress.json", sandglass.out(""))
    search = ("check", "--strategy", "random", "--invariant", KILL, "--runs", 260)
    resumed = sandglass.json(*search, "--resume", exits=1)
    assert resumed["runs"] == 260 and findings_of(resumed, KILL)


def test_a_log_imports(sandglass):
    assert '"re-established"' in sandglass("import", SAMPLES / "gateway.log").stdout
