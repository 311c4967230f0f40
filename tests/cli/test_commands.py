import json
import os
import pty
import subprocess

import pytest
from harness import BINARY, KILL, ONE_TURN, REPO, findings_of, long_search, without_timing

OTHER_BUILD = os.environ.get("SANDGLASS_OTHER_BUILD")

BASELINE = REPO / "baselines/aio.json"


@long_search
def test_the_readme_command_finds_only_what_the_shipped_baseline_knows(sandglass):
    result = sandglass.json("check", "--baseline", BASELINE)
    assert result["verdict"] == "known"
    assert findings_of(result, KILL) and all(finding["reason"] for finding in result["findings"])
    assert result["no_longer_seen"] == []
    assert all(count > 0 for count in result["faults_fired"].values())
    assert json.loads(sandglass.out("result.json").read_text()) == result
    assert sandglass.out("report.html").stat().st_size < 100_000 * len(result["findings"])


def test_the_result_is_the_same_for_any_number_of_jobs_and_differs_by_seed(sandglass):
    one, two, other = (
        sandglass.json("check", "--runs", 400, "--jobs", jobs, "--seed", seed, exits=1)
        for jobs, seed in ((1, 5), (2, 5), (2, 6))
    )
    assert without_timing(one) == without_timing(two)
    assert one["digest"] != other["digest"]


@pytest.mark.skipif(not OTHER_BUILD, reason="SANDGLASS_OTHER_BUILD is not set")
def test_another_compiler_gives_the_same_result(sandglass):
    arguments = ("check", "--profile", "hostile", "--runs", 200)
    other = sandglass.json(*arguments, exits=1, binary=OTHER_BUILD)
    ours = sandglass.json(*arguments, exits=1)
    assert other["digest"] == ours["digest"]
    assert [each["scenario"] for each in other["findings"]] == [each["scenario"] for each in ours["findings"]]


@long_search
def test_every_counterexample_replays_and_is_explained_in_twenty_lines(sandglass):
    findings = sandglass.json("check", "--profile", "hostile", "--runs", 600, exits=1)["findings"]
    assert len(findings) > 5
    for finding in findings:
        replayed = sandglass.json("replay", finding["counterexample"], exits=1)
        assert finding["id"] in [each["id"] for each in replayed["findings"]]
    paragraphs = sandglass("report", "sandglass-out").stdout.split("\n\n")
    timelines = [text.splitlines() for text in paragraphs if "  replay: " in text]
    assert len(timelines) == len(findings) and max(map(len, timelines)) <= 20


def test_an_expectation_that_is_not_met_exits_1(sandglass):
    failed = sandglass("run", "unready-pod", "--without", "claim-before-unready-destroy", exits=1)
    assert "NOT MET" in failed.stdout and KILL in failed.stdout
    sandglass("run", sandglass.scenario(ONE_TURN, expect={"violates": [KILL]}), exits=1)
    sandglass("run", sandglass.scenario(ONE_TURN, expect={"violates": [], "errors": ["boom"]}), exits=1)


@pytest.mark.parametrize(
    "config, error",
    [({"api_key": "invalid"}, "check the API key"), ({"api_url": "wrong"}, "check the API key")]
    + [({"api_url": "unreachable"}, "Connection refused")],
)
def test_a_search_that_exercises_nothing_does_not_pass(sandglass, config, error):
    steps = [{"at": 0, "do": "execute", "on": "A", "thread": "t1"}]
    scenario = sandglass.scenario(steps, provider="ragflow-ucloud", config=config)
    result = sandglass.json("run", scenario, "--invariant", "error-contract", exits=3)
    assert result["verdict"] == "inconclusive" and error in "".join(result["errors"])


@pytest.mark.parametrize(
    "code",
    [["--backend", "docker"], ["--backend", "provisioner"], ["--provider", "ragflow-tenki"]]
    + [["--provider", "ragflow-ucloud"]],
)
def test_every_hostile_fault_that_applies_fires(sandglass, code):
    result = sandglass.json(
        "check",
        "--profile",
        "hostile",
        "--strategy",
        "random",
        "--runs",
        90,
        "--invariant",
        "no-deadlock",
        *code,
    )
    assert len(result["faults_fired"]) > 12 and all(result["faults_fired"].values())


def test_ragflow_callers_meet_the_same_tasks_and_show_their_costs(sandglass):
    costs = sandglass.json("check", "--provider", "ragflow-tenki", "--runs", 120, "--fault", "none", exits=1)
    costs = costs["measures"]
    assert len(costs) == 6 and len({cost["callers"] for cost in costs.values()}) == 1
    assert costs["fresh"]["failed"] == costs["refresh"]["failed"] == 0 < costs["reuse"]["failed"]
    assert costs["fresh"]["leaked_ms"] == 0 < costs["reuse"]["leaked_ms"]


def test_a_config_error_is_not_retried_but_a_rate_limit_and_a_timeout_are(sandglass):
    cost = sandglass.json("replay", "ucloud-auth")["measures"]["no-config-retry"]
    assert (cost["failed"], cost["retries"]) == (3, 4)


def test_a_retry_saves_most_uploads_from_http_500(sandglass):
    scenario = json.loads((REPO / "scenarios/library/upload-500.json").read_text())
    failures = []
    for retry in (False, True):
        scenario["steps"][-1]["retry"] = retry
        result = sandglass.json("run", sandglass.write("upload.json", json.dumps(scenario)), exits=(0, 1))
        failures.append(result["errors"].get("HTTP 500: Failed to acquire sandbox", 0))
    assert failures[0] > 0 == failures[1]


@long_search
def test_only_the_named_faults_and_invariants_are_used(sandglass):
    arguments = ("--fault", "container-dies", "--invariant", "tenant-isolation")
    result = sandglass.json("check", "--runs", 1000, *arguments, exits=1)
    assert list(result["faults_fired"]) == ["container-dies"] and list(result["judged"]) == [
        "tenant-isolation"
    ]


def test_a_short_search_shows_progress_only_on_a_terminal(sandglass):
    arguments = ["check", "--runs", "20", "--invariant", "no-deadlock"]
    assert sandglass(*arguments).stderr == ""
    screen, terminal = pty.openpty()
    subprocess.run([BINARY, *arguments], cwd=sandglass.directory, stderr=terminal, stdout=subprocess.DEVNULL)
    assert b"searching: " in os.read(screen, 4096)


@pytest.mark.parametrize(
    "what",
    ["providers", "scenarios", "invariants", "faults", "profiles", "callers"]
    + ["events", "strategies", "guards", "fixes"],
)
def test_the_docs_name_everything_that_list_does(sandglass, what):
    docs = "".join(page.read_text() for page in (REPO / "docs").glob("*.md"))
    names = [row["name"] for row in sandglass.json("list", what)[what]]
    assert names and [name for name in names if f"`{name}`" not in docs] == []


def test_every_guard_can_be_switched_off(sandglass):
    guards = [row["name"] for row in sandglass.json("list", "guards")["guards"]]
    assert len(guards) >= 30
    for guard in guards:
        arguments = ("--profile", "hostile", "--runs", 6, "--invariant", "no-deadlock", "--without", guard)
        assert sandglass.json("check", *arguments)["verdict"] == "holds"
