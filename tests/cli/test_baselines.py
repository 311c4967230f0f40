import json
import shutil
import sys

import pytest
from harness import KILL, REPO, UNMARKED_STOP, as_guest, long_search, replace_in

STEADY_KILLS = ("--profile", "steady", "--invariant", KILL)


def test_a_baseline_is_written_with_reasons_and_then_accepts_its_findings(sandglass):
    sandglass("run", "stale-owner", "--baseline", "known.json", "--update-baseline", "--reason", "ticket 7")
    result = sandglass.json("replay", "stale-owner", "--baseline", "known.json")
    assert {(finding["known"], finding["reason"]) for finding in result["findings"]} == {(True, "ticket 7")}
    sandglass("run", "port-reuse", "--baseline", "known.json", "--update-baseline", "--reason", "ticket 8")
    entries = json.loads((sandglass.directory / "known.json").read_text())["findings"]
    assert {entry["reason"] for entry in entries} == {"ticket 7", "ticket 8"}


@long_search
def test_a_race_known_to_need_a_flush_does_not_hide_one_that_needs_none(sandglass):
    # The default search acquires asynchronously, and a site includes that.
    race = (
        (REPO / "scenarios/library/stale-owner.json").read_text().replace('"turn",', '"turn", "async": true,')
    )
    arguments = ("run", sandglass.write("race.json", race), "--invariant", KILL, "--baseline", "known.json")
    (known,) = sandglass.json(*arguments, "--update-baseline")["findings"]
    check = ("check", "--runs", 1000, "--without", "claim-before-destroy", "--baseline", "known.json")
    findings = sandglass.json(*check, *STEADY_KILLS, exits=1)["findings"]
    twins = [each for each in findings if (each["path"], each["kind"]) == (known["path"], known["kind"])]
    assert [(each["faults"], each["known"]) for each in twins] == [([], False), (known["faults"], True)]


def test_a_fixed_entry_is_listed_and_then_guards_against_its_return(sandglass, toy):
    racy, sound = as_guest(toy(UNMARKED_STOP)), as_guest(toy())
    check = ("check", *STEADY_KILLS, "--baseline", "known.json")
    found = sandglass.json(*check, "--runs", 10, *racy, "--update-baseline")["findings"]
    gone = sandglass.json(*check, "--runs", 1, *sound, "--update-baseline")["no_longer_seen"]
    assert found and {entry["id"] for entry in gone} == {finding["id"] for finding in found}

    # One gateway cannot show it, so only the saved counterexample can.
    returned = sandglass.json(*check, "--runs", 1, "--gateways", 1, *racy, exits=1)
    assert returned["regression_cases"] == len(found)
    assert {finding["id"] for finding in returned["findings"]} == {finding["id"] for finding in found}


def test_a_baseline_of_another_strategy_does_not_narrow_the_search(sandglass):
    check = ("check", "--runs", 5, "--invariant", "no-deadlock", "--baseline", "known.json")
    sandglass.write("known.json", '{"format": 1, "strategy": "random", "findings": []}')
    assert sandglass.json(*check)["strategy"] == "mix"


@long_search
@pytest.mark.parametrize("strategy", ["guided", "aimed"])
def test_a_leak_in_every_run_does_not_keep_the_search_from_other_bugs(sandglass, strategy):
    tree = shutil.copytree(REPO / "tests/cli/warm_pool", sandglass.directory / "tree")
    replace_in(tree / "pool.py", "since > 30", "since < 0")
    config = sandglass.write("config.yaml", "idle_timeout: 60\n")
    code = ("--adapter", tree / "adapter.py", "--config", config, "--python", sys.executable)
    check = ("check", *code, "--strategy", strategy, "--runs", 128, "--no-shrink")
    kills_all_after_an_error = """done = docker("exec", name, "sh", "-c", command)
        if done.returncode:
            docker("rm", "-f", *self.names)
        return done.stdout"""
    replace_in(
        tree / "pool.py", 'return docker("exec", name, "sh", "-c", command).stdout', kills_all_after_an_error
    )
    result = sandglass.json(*check, exits=1)
    assert {"no-leak", "no-self-kill"} <= {each["invariant"] for each in result["findings"]}
