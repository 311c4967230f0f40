"""Shards, interruptions, dead workers and failed writes."""

import json
import os
import re
import resource
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness import (
    BINARY,
    KILL,
    UNMARKED_STOP,
    as_guest,
    commands_in,
    in_acquire,
    long_search,
    run_script,
    without_timing,
)

SEARCH = ("check", "--runs", 3000, "--invariant", KILL, "--profile", "hostile")


def essence(result):
    findings = [(each["id"], each["count"], each["scenario"]) for each in result["findings"]]
    assert findings
    return result["runs"], result["digest"], findings


def wait_for(condition):
    for _ in range(60_000):
        if value := condition():
            return value
        time.sleep(0.002)
    raise TimeoutError


def workers_of(process):
    return [int(pid) for pid in Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


@contextmanager
def under_way(sandglass, *arguments):
    """A search that has found something. Its workers are stopped, so it cannot end until they go on."""
    command = [BINARY, *map(str, arguments), "--json", "--jobs", "2"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=sandglass.directory, **pipes) as process:
        try:
            wait_for(lambda: list(sandglass.out("sandglass-found-so-far").glob("*.json")))
            workers = workers_of(process)
            signal_all(workers, signal.SIGSTOP)
            yield process, workers
        finally:
            process.kill()


def signal_all(pids, number):
    for pid in pids:
        os.kill(pid, number)


@long_search
def test_four_shards_under_gnu_parallel_merge_into_one_search(sandglass):
    (script,) = [each for each in commands_in("docs/search.md") if "--shard" in each]
    script = script.replace("--runs 100000", " ".join(map(str, SEARCH[1:])))
    finished = run_script(script, sandglass.directory)
    assert finished.returncode == 1, finished.stderr
    merged = json.loads(sandglass.out("result.json").read_text())
    assert merged["command"] == "merge" and essence(merged) == essence(sandglass.json(*SEARCH, exits=1))


@long_search
def test_a_guests_shards_merge_into_one_search(sandglass, toy):
    guest = as_guest(toy(UNMARKED_STOP))
    search = (
        "check",
        "--strategy",
        "random",
        "--profile",
        "steady",
        "--runs",
        8,
        "--invariant",
        KILL,
        *guest,
    )
    for shard in (1, 2):
        sandglass(*search, "--shard", f"{shard}/2", "--out", shard, exits=(0, 1))
    assert essence(sandglass.json("merge", 2, 1, *guest, exits=1)) == essence(
        sandglass.json(*search, exits=1)
    )
    assert "ran other code" in sandglass("merge", 1, 2, *as_guest(toy()), exits=2).stderr


def test_merge_names_what_is_missing_repeated_or_foreign(sandglass):
    search = ("check", "--runs", 260, "--invariant", "no-deadlock")
    for out, shard, seed in (("a", "1/3", 1), ("b", "2/3", 1), ("c", "3/3", 2)):
        sandglass(*search, "--shard", shard, "--seed", seed, "--out", out)
    sandglass(*search, "--out", "whole")
    for shards, message in (
        ("a b", "missing: 3/3"),
        ("a b b", "shard 2/3 is repeated"),
        ("a b c", "different campaigns: they differ in seed"),
        ("whole", "not a shard's result"),
    ):
        assert message in sandglass("merge", *shards.split(), exits=2).stderr
    assert "K from 1" in sandglass(*search, "--shard", "0/3", exits=2).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@long_search
def test_an_interrupted_search_leaves_a_result_and_resumes_to_the_same_end(sandglass, number):
    with under_way(sandglass, *SEARCH) as (process, workers):
        process.send_signal(number)
        signal_all(workers, signal.SIGCONT)
        partial = json.loads(process.communicate()[0])
    assert process.returncode == -number and partial["interrupted"] and 0 < partial["runs"] < 3000
    assert partial["findings"][0]["id"] in sandglass("report", "sandglass-out").stdout
    assert "differs in seed" in sandglass(*SEARCH, "--resume", "--seed", 2, exits=2).stderr
    resumed = sandglass.json(*SEARCH, "--resume", exits=1)
    assert essence(resumed) == essence(sandglass.json(*SEARCH, exits=1))


@long_search
def test_a_killed_worker_is_replaced_and_nothing_is_lost(sandglass):
    with under_way(sandglass, *SEARCH) as (process, workers):
        signal_all(workers, signal.SIGKILL)
        output, errors = process.communicate()
    assert "of seed 1; another takes over" in errors
    assert essence(json.loads(output)) == essence(sandglass.json(*SEARCH, exits=1))


def spins_for(thread):
    return in_acquire(f"while thread_id == '{thread}': self.lock.acquire(False)")


@long_search
def test_a_spinning_worker_is_replaced_and_the_search_goes_on(sandglass, toy):
    search = ("check", "--strategy", "random", "--profile", "steady", "--runs", 6, "--invariant", KILL)
    search += ("--seed", 3, "--no-shrink", *as_guest(toy(UNMARKED_STOP, spins_for("t5"))))
    finished = sandglass(*search, "--json", "--jobs", 1, exits=3)
    result = json.loads(finished.stdout)
    spun = re.findall(r"run (\d) of seed 3 spins; another worker takes over", finished.stderr)
    assert spun and int(spun[0]) < 5 and result["runs"] == 6 - len(spun) and result["findings"]
    assert f"runs that spun: {', '.join(spun)};" in result["error"]
    assert without_timing(sandglass.json(*search, "--jobs", 2, exits=3)) == without_timing(result)


@long_search
def test_a_search_gives_up_at_its_third_spin(sandglass, toy):
    error = sandglass.json("check", *as_guest(toy(spins_for("t1"))), exits=3)["error"]
    assert "runs that spun: 0, 128, 256; the search left out 384 runs, and then gave up" in error


def test_a_killed_parent_leaves_its_findings_and_no_worker(sandglass):
    with under_way(sandglass, *SEARCH) as (process, workers):
        process.kill()
    wait_for(lambda: not any(map(is_running, workers)))
    found = next(sandglass.out("sandglass-found-so-far").glob("*.json"))
    assert KILL in sandglass("replay", found, exits=1).stdout


def test_a_failed_write_is_a_clear_error_and_leaves_earlier_files_whole(sandglass):
    sandglass("run", "stale-owner", "--runs", 1)
    before = {path: path.read_bytes() for path in sandglass.out("").iterdir()}
    finished = subprocess.run(
        [BINARY, "run", "port-reuse", "--runs", "1"],
        cwd=sandglass.directory,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
        capture_output=True,
        text=True,
    )
    assert finished.returncode == 2 and "cannot write" in finished.stderr and "too large" in finished.stderr
    assert {path: path.read_bytes() for path in before} == before
    for added in {path for path in sandglass.out("").rglob("*") if path.is_file()} - set(before):
        sandglass("replay", added, exits=1)


@pytest.mark.parametrize(
    "spoil, cause",
    [("cat /dev/zero > out/filler || true", "No space left"), ("mount -o remount,ro out", "Read-only")],
)
def test_a_full_or_read_only_disk_is_a_clear_error_and_leaves_earlier_files_whole(sandglass, spoil, cause):
    (sandglass.directory / "out").mkdir()
    mount = "mount -t tmpfs -o size=1m none out"
    if run_script(f"unshare -rm {mount}", sandglass.directory).returncode != 0:
        pytest.skip("this machine allows no mount namespace")
    script = f"""{mount}; sandglass run stale-owner --runs 1 --out out; cp -r out before; {spoil}
        sandglass run port-reuse --runs 1 --out out || echo "exit $?"
        diff -r -x filler -x "*-so-far" before out"""
    finished = run_script('unshare -rm bash -ec "$SCRIPT"', sandglass.directory, SCRIPT=script)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    assert finished.stdout.endswith("exit 2\n") and re.search(f"sandglass: .*out.*{cause}", finished.stderr)


KEEPS_A_SOCKET = """
import socket, weakref
import sandglass

class Adapter(sandglass.Adapter):
    never_stops = True

    def start(self):
        weakref.finalize(self, socket.socket().close)
        if len(weakref.finalize._registry) > 20:
            raise NameError("the gateways of earlier runs are still in memory")

    def acquire(self, thread_id, user_id):
        raise OSError

    call = release = acquire
"""


def test_a_socket_that_a_library_keeps_does_not_keep_its_run_in_memory(sandglass):
    adapter = sandglass.write("adapter.py", KEEPS_A_SOCKET)
    run = ("run", sandglass.scenario([{"at": 0, "do": "start", "on": "A"}], provider="custom"), "--runs", 60)
    result = sandglass.json(*run, "--adapter", adapter, "--python", sys.executable, "--jobs", 1, exits=(0, 3))
    assert result["runs"] == 60 and not result["error"]


def test_a_time_that_is_over_ends_the_search_within_its_series(sandglass):
    result = sandglass.json("check", "--time", "0.000001s", "--invariant", "download-integrity", exits=3)
    assert result["runs"] == 1
