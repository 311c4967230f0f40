"""What would pass without having looked is refused, or inconclusive. And `--out` holds one search."""

import fcntl
import os
import sys

import pytest
from harness import KILL, ONE_TURN, REPO


@pytest.mark.parametrize(
    "flags, message",
    [
        (
            ("--provider", "ragflow-tenki", "--baseline", REPO / "baselines/aio.json"),
            "is of the aio provider",
        ),
        (("--python", sys.executable), "--python needs --checkout"),
        (("--provider", ""), "--provider: it is empty"),
        (("--shard", ""), "--shard: it is empty"),
        (("--invariant", ""), "--invariant"),
    ],
)
def test_a_search_of_nothing_is_refused(sandglass, flags, message):
    assert message in sandglass("check", "--runs", 1, *flags, exits=2).stderr


def test_an_invariant_with_nothing_to_judge_is_inconclusive(sandglass):
    search = ("check", "--runs", 5, "--invariant", "download-integrity")
    assert "Inconclusive: download-integrity had nothing to judge" in sandglass(*search, exits=3).stdout


def test_the_last_lines_say_what_failed_and_what_was_not_searched(sandglass):
    failed, unsearched, verdict = sandglass("replay", sandglass.scenario(ONE_TURN)).stdout.splitlines()[-3:]
    assert failed == "Failed callers: 0 of 1 (0.0%)." and verdict.startswith("Holds")
    assert all(part in unsearched for part in ("native provider", "any fault", "upload"))


def test_a_library_race_that_is_gone_no_longer_shows(sandglass):
    printed = sandglass("run", "stale-owner", "--with", "lapse-grace", "--runs", 20, exits=1).stdout
    assert "The race no longer shows" in printed and "NOT MET" not in printed


def test_one_run_of_a_scenario_that_leaves_choices_open_does_not_call_its_race_gone(sandglass):
    printed = sandglass("replay", "long-call-reaped", exits=1).stdout
    assert "`run` searches" in printed and "no longer shows" not in printed


def test_a_race_that_never_showed_is_not_said_to_be_gone(sandglass):
    scenario = sandglass.scenario(ONE_TURN, expect={"violates": ["no-self-kill"]})
    printed = sandglass("run", scenario, "--runs", 2, exits=1).stdout
    assert "NOT MET" in printed and "no longer shows" not in printed


def test_a_leading_zero_is_not_octal(sandglass):
    result = sandglass.json("check", "--runs", "010", "--seed", "09", "--no-shrink", exits=(0, 1))
    assert (result["runs"], result["seed"]) == (10, 9)


def test_out_keeps_none_of_an_earlier_searchs_files_and_all_of_the_users(sandglass):
    sandglass("check", "--runs", 1, exits=(0, 1))
    first = sandglass.json("run", "stale-owner", "--runs", 1, "--invariant", KILL)["findings"][0]
    sandglass.out("0123456789.json").write_text("mine")
    sandglass("run", first["counterexample"], "--runs", 1, "--with", "lapse-grace")
    assert (sandglass.directory / first["counterexample"]).exists()

    sandglass("run", "port-reuse", "--runs", 1)
    before = set(os.listdir(sandglass.out("")))
    sandglass("run", sandglass.scenario(ONE_TURN), "--runs", 1)
    kept = {"0123456789.json", f"{first['id']}.json", "junit.xml", "report.html", "report.md", "result.json"}
    assert before > kept == set(os.listdir(sandglass.out("")))


def test_two_searches_cannot_share_out(sandglass):
    sandglass.out("").mkdir()
    held = os.open(sandglass.out(""), os.O_RDONLY)
    fcntl.flock(held, fcntl.LOCK_EX)
    assert "another search is writing there" in sandglass("check", "--runs", 1, exits=2).stderr
    os.close(held)
    sandglass("run", sandglass.scenario(ONE_TURN), "--runs", 1)
