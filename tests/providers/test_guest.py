import json
import os
import sys

import pytest
from harness import (
    IN_ACQUIRE,
    KILL,
    ONE_TURN,
    PROVIDER_FILE,
    REPO,
    UNMARKED_STOP,
    as_guest,
    findings_of,
    in_acquire,
)

RECORDED = sorted((REPO / "tests/providers/recorded").glob("*.json"))
AT_IMPORT = "logger = logging.getLogger(__name__)\n"


@pytest.mark.parametrize("scenario", RECORDED, ids=lambda path: path.stem)
def test_the_native_provider_makes_the_calls_recorded_from_the_real_one(sandglass, scenario):
    assert sandglass("replay", scenario, "--calls").stdout == scenario.with_suffix(".calls").read_text()


def test_a_sound_provider_holds_and_its_unused_code_is_reported(sandglass, toy):
    result = sandglass.json(
        "check", "--profile", "steady", "--runs", 30, "--invariant", KILL, *as_guest(toy())
    )
    assert result["verdict"] == "holds" and result["judged"][KILL] > 100
    never_ran = {entry["function"] for entry in result["coverage"]["unreached"] if entry["whole"]}
    assert never_ran == {"Handle.update_file", "Handle.download_file"}


def test_a_planted_race_is_found_shrunk_traced_to_its_line_and_replayed(sandglass, toy):
    checkout = toy(UNMARKED_STOP)
    arguments = ("check", "--profile", "steady", "--runs", 10, "--invariant", KILL, *as_guest(checkout))
    finding = sandglass.json(*arguments, exits=1)["findings"][0]
    assert (finding["faults"], finding["path"]) == ([], ["reap_forever", "reap", "docker"])
    assert len(finding["scenario"]["steps"]) <= 3
    replayed = sandglass("replay", finding["counterexample"], *as_guest(checkout), exits=1).stdout
    line = int(replayed.split(f"sent by {PROVIDER_FILE}:")[1].split()[0])
    assert "subprocess.run" in (checkout / PROVIDER_FILE).read_text().splitlines()[line - 1]
    assert not list(checkout.rglob("__pycache__"))


def test_the_guests_own_lua_is_what_runs(sandglass, toy):
    checkout = toy(("if current and", "if false and"))
    arguments = ("--profile", "steady", "--runs", 5, "--invariant", KILL)
    assert sandglass.json("check", *arguments, *as_guest(checkout), exits=1)["findings"]


def test_the_digest_ignores_jobs_and_the_hash_seed(sandglass, toy):
    checkout = toy(
        ("for name in docker(", "for name in set(docker("), (".stdout.split():", ".stdout.split()):")
    )
    arguments = (
        "check",
        "--profile",
        "hostile",
        "--runs",
        12,
        "--invariant",
        "download-integrity",
        *as_guest(checkout),
    )
    results = [sandglass.json(*arguments, "--jobs", n, PYTHONHASHSEED=str(n)) for n in (1, 2)]
    assert results[0]["digest"] == results[1]["digest"]


@pytest.mark.parametrize(
    "state, use",
    [
        ("seen = []", "assert not seen; seen.append(1)"),
        ("count = 0", "assert not count; globals()['count'] = 1"),
        ("class Box:\n    inner = {'a': set()}", "assert not Box.inner['a']; Box.inner['a'].add(1)"),
        ("import itertools\nids = itertools.count()", "assert next(ids) == 0"),
        ("host = socket.gethostname()", "assert host == self.name"),
        ("loaded = time.monotonic()", "assert time.monotonic() - loaded < 20"),
    ],
)
def test_each_gateway_life_of_each_run_has_fresh_module_state(sandglass, toy, state, use):
    started = "        self.handles = {}\n"
    checkout = toy((AT_IMPORT, AT_IMPORT + state + "\n"), (started, f"{started}        {use}\n"))
    sandglass("check", "--runs", 4, "--jobs", 1, "--invariant", "no-deadlock", *as_guest(checkout))


def test_a_crashed_gateway_runs_no_finally_block(sandglass, toy):
    tidy = "        try: time.sleep(20)\n        finally: self.store.delete('tidied')\n"
    checkout = as_guest(toy((IN_ACQUIRE, tidy)))
    for crash_at, tidied in ((10, False), (40, True)):
        scenario = sandglass.scenario([*ONE_TURN, {"at": crash_at, "do": "crash", "on": "A"}])
        calls = sandglass("replay", scenario, "--calls", *checkout).stdout.splitlines()
        assert any("tidied" in call and float(call.split()[0]) < 25 for call in calls) == tidied


def test_the_shortest_wait_takes_some_time(sandglass, toy):
    wait = "end = time.monotonic() + 1e-9\n        while time.monotonic() < end: time.sleep(1e-9)"
    result = sandglass.json("replay", sandglass.scenario(ONE_TURN), *as_guest(toy(in_acquire(wait))))
    assert result["verdict"] == "holds"


def test_a_lock_that_a_pools_thread_took_for_someone_else_is_no_deadlock(sandglass, toy):
    code = (
        "from concurrent.futures import ThreadPoolExecutor; "
        "pool, lock = ThreadPoolExecutor(1), threading.Lock(); "
        "pool.submit(lock.acquire).result(); pool.submit(lock.acquire); time.sleep(20); lock.release()"
    )
    steps = [*ONE_TURN, {"at": 10, "do": "crash", "on": "A"}]
    result = sandglass.json("replay", sandglass.scenario(steps), *as_guest(toy(in_acquire(code))), exits=3)
    assert result["verdict"] == "inconclusive", "the only caller ends with its gateway"
    assert result["judged"]["no-deadlock"] and not findings_of(result, "no-deadlock")


def test_cancelling_an_async_acquire_does_not_stop_its_thread(sandglass, toy):
    scenario = sandglass.scenario([{**ONE_TURN[0], "async": True, "cancel_after": "1s"}])
    calls = sandglass("replay", scenario, "--calls", *as_guest(toy())).stdout
    assert "1.000001 A acquire -> CancelledError" in calls
    assert any(line.startswith("3.") and "client 0 opened" in line for line in calls.splitlines())


@pytest.mark.parametrize(
    "edit, invariant, kind",
    [
        (in_acquire("self.lock.acquire()"), "no-deadlock", "cycle"),
        (("self.reap(name)", "1 / 0"), "no-deadlock", "thread-died"),
        (("handle.http.close()", "pass"), "no-leak", "client"),
        (('b"".join(self.api', "next(self.api"), "download-integrity", "partial"),
    ],
)
def test_other_planted_faults_break_their_invariant(sandglass, toy, edit, invariant, kind):
    steps = [{"at": 0, "do": "download", "on": "A", "thread": "t1", "size": 3_000_000}]
    result = sandglass.json("replay", sandglass.scenario(steps), *as_guest(toy(edit)), exits=1)
    assert kind in [finding["kind"] for finding in findings_of(result, invariant)]


@pytest.mark.parametrize(
    "code, message",
    [
        ("undefined_name", "NameError"),
        ("while True: pass", "the guest spins"),
        ("while True: self.lock.acquire(False)", "the run spins"),
        ("subprocess.run(['helm'])", "not modelled: running 'helm'"),
        ("subprocess.run(['kubectl'])", "not modelled: Kubernetes, on this backend"),
        ("docker('top', 'box')", "not modelled: docker top"),
        ("self.store.eval('return redis.call(\"XADD\", 1, 2)', 0)", "the Redis command XADD"),
        ("open(__file__, 'w')", "refused: a write to the checkout"),
        ("import posix; posix.mkdir('made')", "refused: code in C reached for a real"),
    ],
)
def test_a_guest_that_breaks_down_exits_3_with_its_line_and_seed(sandglass, toy, code, message):
    checkout = toy(in_acquire(code))
    error = sandglass("run", sandglass.scenario(ONE_TURN), "--seed", 9, *as_guest(checkout), exits=3).stderr
    assert message in error and f'File "{PROVIDER_FILE}", line' in error and "in run 0 of seed 9" in error


def test_findings_are_still_written_when_a_worker_dies(sandglass, toy):
    dies = in_acquire("if thread_id == 'doomed': __import__('posix')._exit(7)")
    doomed = sandglass.scenario([{**ONE_TURN[0], "thread": "doomed"}])
    error = sandglass("run", "port-reuse", doomed, "--runs", 4, *as_guest(toy(dies)), exits=3).stderr
    assert "a worker exited with status 7" in error
    result = json.loads(sandglass.out("result.json").read_text())
    assert result["verdict"] == "error" and result["findings"] and sandglass.out("breakdown.json").exists()


def test_the_checkouts_own_environment_is_tried_first(sandglass, toy):
    checkout = toy()
    python = checkout / "backend/.venv/bin/python"
    python.parent.mkdir(parents=True)
    python.write_text(f'#!/bin/sh\necho used >> "{sandglass.directory}/used"\nexec {sys.executable} "$@"\n')
    os.chmod(python, 0o755)
    sandglass("replay", sandglass.scenario(ONE_TURN), "--checkout", checkout)
    assert (sandglass.directory / "used").read_text() == "used\nused\n"
