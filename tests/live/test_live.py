"""Replays with real processes. They mostly sleep, so each test starts all of its own at once."""

import json
import os
import re
import runpy
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from conftest import MARKUP
from harness import (
    BINARY,
    CURRENT,
    KILL,
    ONE_TURN,
    REPO,
    UNMARKED_STOP,
    as_guest,
    long_search,
    python_with_clients,
    replace_in,
)

EXAMPLE = REPO / "examples/adapter"
# The turn comes while the sweeper's stop is under way.
SWEPT = [
    {"at": 0, "do": "turn", "on": "A", "thread": "t1"},
    {"at": 61, "do": "turn", "on": "B", "thread": "t1", "for": "10s"},
]
FIXES = REPO / "examples/deer_flow_fixes/hardened_aio.py"


def start(*words, cwd, **environment):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen(list(map(str, words)), cwd=cwd, env={**os.environ, **environment}, **pipes)


def start_test(file, cwd, **environment):
    return start(
        python_with_clients(),
        "-B",
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        file,
        cwd=cwd,
        **environment,
    )


def outcome(process):
    output = process.communicate(timeout=600)[0]
    return process.returncode, output


def assert_ends(process, code, words):
    ended, output = outcome(process)
    assert ended == code and words in output, output[-4000:]


@pytest.fixture
def pool(sandglass):
    """The flags for a copy of the example, in the test's directory."""
    shutil.copytree(EXAMPLE, sandglass.directory, dirs_exist_ok=True)
    return ["--adapter", "adapter.py", "--python", python_with_clients()]


def test_the_examples_race_shows_live_and_as_a_test_and_its_fix_holds(sandglass, pool):
    race = sandglass.scenario(SWEPT, provider="custom")
    sandglass("export", race, "--format", "pytest", "--output", "test_race.py", *pool)
    text = (sandglass.directory / "test_race.py").read_text()
    assert text.index("def test_") < text.index("import asyncio") and str(sandglass.directory) not in text
    mended = sandglass.directory / "mended"
    shutil.copytree(EXAMPLE, mended)
    replace_in(mended / "adapter.py", 'get("fixed", False)', 'get("fixed", True)')

    here = {"cwd": sandglass.directory}
    racy = start(BINARY, "replay", race, "--live", *pool, **here)
    fixed = start(BINARY, "replay", race, "--live", "--config", "fixed.yaml", *pool, **here)
    failing = start_test("test_race.py", **here)
    unforced = start_test("test_race.py", RACE_CHECKOUT=str(mended), **here)
    on_mended = [mended / "adapter.py" if str(word).endswith("adapter.py") else word for word in pool]
    sandglass("export", race, "--format", "pytest", "--output", "mended/test_fix.py", *on_mended)
    passing = start_test("test_fix.py", cwd=mended)
    undone = start_test("test_fix.py", RACE_CHECKOUT=str(EXAMPLE), cwd=mended)
    assert re.search(r"This takes about \d+ s", racy.stdout.readline())
    assert_ends(racy, 1, f"Violated live: {KILL}")
    assert_ends(fixed, 0, "It holds live.")
    assert_ends(failing, 1, "A stopped pool-default-t1 under turn 2 of t1 on B")
    assert_ends(unforced, 1, "export this test again")
    assert_ends(passing, 0, "1 passed")
    assert_ends(undone, 1, "1 failed")


@long_search
def test_faults_have_the_effect_live_that_they_have_in_simulation(sandglass, toy):
    def turn(at, on="A", thread="t1", **more):
        return {"at": at, "do": "turn", "on": on, "thread": thread, "takes": "2s", **more}

    stories = {
        "dies": ([turn(0), {"at": 4, "do": "container-dies", "thread": "t1"}], ["failed"]),
        "outage": (
            [{"at": 0, "do": "redis-outage", "for": 2}, turn(1), turn(3, thread="t2")],
            ["failed", "ok"],
        ),
        "errors": ([{"at": 0, "do": "api-error", "for": 2}, turn(1), turn(3, thread="t2")], ["failed", "ok"]),
        "crash": ([turn(0), {"at": 4, "do": "crash", "on": "A", "for": 1}, turn(7)], ["cut short", "ok"]),
        "pause": (
            [turn(0), {"at": 4, "do": "pause", "on": "A", "for": 2}, {"at": 5, "do": "redis-flush"}],
            ["ok"],
        ),
    }
    guest = ["--checkout", toy(), "--python", python_with_clients()]
    playing = {}
    for name, (steps, _) in stories.items():
        file = sandglass.write(
            f"{name}.json",
            json.dumps({"format": 1, "steps": steps, "config": {"ownership": {"type": "redis"}}}),
        )
        playing[name] = start(BINARY, "replay", file, "--live", "--json", *guest, cwd=sandglass.directory)
        playing[name].stdout.readline()
    for name, process in playing.items():
        output = process.stdout.read()
        assert process.wait() == 0, output
        callers = json.loads(output)["callers"]
        assert (
            [each["live"] for each in callers] == [each["simulated"] for each in callers] == stories[name][1]
        )


def test_a_hold_moves_to_the_container_that_a_later_get_leads_to():
    judge = runpy.run_path(str(REPO / "python/sandglass_live/judge.py"))
    tenant, Fact = ("default", "t1"), judge["Fact"]

    def broken(port, *more):
        facts = [Fact(1, "acquired"), Fact(2, "connects", port=80), *more, Fact(7, "connects", port=80)]
        lives = [("first", tenant, [80], 0, 3), ("second", tenant, [port], 4, 8, "B")]
        callers = {"turn": judge["CallerLife"]("turn", "A", tenant, facts)}
        record = judge["Record"](callers, [judge["ContainerLife"](*each) for each in lives])
        return [each.invariant for each in judge["violations_in"](record, 0)]

    assert broken(80, Fact(6, "got")) == [KILL]
    assert broken(81, Fact(6, "got")) == broken(80) == []


def processes_in(folder):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            found += [process.name] * (process / "cwd").readlink().is_relative_to(folder)
        except OSError:
            pass
    return found


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_process_is_left_however_it_ends(sandglass, pool, tmp_path_factory, number):
    scratch = tmp_path_factory.mktemp("t")
    race = sandglass.scenario(SWEPT, provider="custom")
    playing = start(BINARY, "replay", race, "--live", *pool, cwd=sandglass.directory, TMPDIR=str(scratch))
    while not list(scratch.glob("*/containers.log")):
        assert playing.poll() is None, playing.stdout.read()
        time.sleep(0.05)
    assert len(processes_in(scratch)) >= 3, "Redis and two gateways"
    playing.send_signal(number)
    assert outcome(playing)[0] in (-number, 128 + number)
    for _ in range(100):
        time.sleep(0.05 * bool(processes_in(scratch)))
    assert not processes_in(scratch)
    assert number == signal.SIGKILL or not list(scratch.iterdir())


def test_random_names_play_and_files_are_the_replays_own(sandglass, tmp_path_factory):
    users = tmp_path_factory.mktemp("users")
    (users / "kept").write_text("mine")
    database = sandglass.directory / "state.db"
    code = f"""
        import ctypes, os, pathlib, shutil, sqlite3, subprocess, uuid
        import sandglass

        def docker(*words):
            return subprocess.check_output(["docker", *words], text=True)

        class Once(sandglass.Adapter):
            def start(self):
                sqlite3.connect("{database}").execute("CREATE TABLE boxes (name)")
                top = pathlib.Path("{users}")
                assert not (top / "kept").exists()
                (top / "a").mkdir(parents=True)
                (top / "a/new").write_text("theirs")
                shutil.copy(top / "a/new", top / "kept")
                os.replace(top / "kept", top / "moved")
                os.symlink(top / "moved", top / "link")
                assert sorted(top.rglob("*")) == [top / each for each in ("a", "a/new", "link", "moved")]
                assert (top / "link").resolve() == top / "moved"
                assert subprocess.check_output(["cat", str(top / "link")]) == b"theirs"
                shutil.rmtree(top / "a")
                subprocess.run(f"true && rm -r '{{top}}'", shell=True, check=True)
                assert not top.exists()
                beside = pathlib.Path(__file__).with_name("beside")
                beside.write_text(pathlib.Path(__file__).read_text())
                assert {{"beside", "adapter.py"}} <= set(os.listdir(beside.parent))
                # Only the kernel can stop C code.
                if "RACE_GATEWAY" in os.environ and ctypes.CDLL(None).syscall(444, None, None, 1) >= 2:
                    assert ctypes.CDLL(None).unlink(bytes(top / "kept")) == -1

            def acquire(self, thread_id, user_id):
                docker("run", "-d", "--name", name := uuid.uuid4().hex, "image")
                return name

            def call(self, sandbox, command):
                return docker("exec", sandbox, "sh", "-c", command)

            def release(self, sandbox_id):
                docker("rm", "-f", sandbox_id)
        """
    played = sandglass("replay", sandglass.scenario(ONE_TURN), "--live", *sandglass.adapter(code), exits=0)
    assert "It holds live" in played.stdout and not database.exists()
    assert [(each.name, each.read_text()) for each in users.iterdir()] == [("kept", "mine")]
    assert not (sandglass.directory / "beside").exists()


def test_what_is_missing_is_named(sandglass, pool, bare_python):
    live = ("replay", sandglass.scenario(ONE_TURN, provider="custom"), "--live")
    assert "needs redis-server" in sandglass(*live, *pool, exits=2, PATH="/nonexistent").stderr
    if subprocess.run([sys.executable, "-c", "import redis"], capture_output=True).returncode:
        assert "needs redis-py" in sandglass(*live, *pool[:2], "--python", sys.executable, exits=2).stderr
    assert "needs --checkout" in sandglass("replay", "stale-owner", "--live", exits=2).stderr


def test_the_code_reaches_no_other_host_and_no_other_docker(sandglass, pool):
    live = ("replay", sandglass.scenario(ONE_TURN, provider="custom"), "--live", *pool)
    only_live = 'def docker(*arguments: str) -> "subprocess.CompletedProcess[str]":\n'
    for code, named in [
        ('socket.create_connection(("elsewhere.invalid", 80))', "the host elsewhere.invalid"),
        ('socket.socket(socket.AF_UNIX).connect("engine.sock")', "the socket 'engine.sock'"),
        ('subprocess.run(["/nonexistent/docker", "system", "prune"])', "docker system has no live form"),
    ]:
        shutil.copy(EXAMPLE / "pool.py", sandglass.directory)
        added = f'    import os, socket\n    if "RACE_GATEWAY" in os.environ:\n        {code}\n'
        replace_in(sandglass.directory / "pool.py", only_live, only_live + added)
        assert named in sandglass(*live, exits=2).stderr


def test_a_call_that_never_comes_is_named_and_is_no_pass(sandglass, pool):
    skipped = '"RACE_GATEWAY" in __import__("os").environ or self.store.delete(name)\n\n    def sweep_forever'
    replace_in(sandglass.directory / "pool.py", "self.store.delete(name)\n\n    def sweep_forever", skipped)
    scenario = sandglass.scenario([{**ONE_TURN[0], "for": "1s"}], provider="custom")
    said = sandglass("replay", scenario, "--live", *pool, exits=3).stderr
    assert "could not be forced" in said and "redis del pool-default-t1" in said


@pytest.mark.parametrize(
    "step, code, words",
    [
        (
            {"at": 1, "do": "clock-jump", "on": "A", "by": "1m"},
            2,
            "step 2 (clock-jump at 0:01.0) has no live form",
        ),
        (
            {"at": 1, "do": "suspend", "when": {"event": "locks"}, "for": 1},
            2,
            "step 2 (suspend at 0:01.0) is a switch",
        ),
        (
            {"at": 1, "do": "redis-flush", "when": {"event": "creates", "nth": 9}},
            3,
            "step 2 (redis-flush at 0:01.0)",
        ),
    ],
)
def test_a_step_that_cannot_be_played_is_named(sandglass, toy, step, code, words):
    scenario = sandglass.scenario([*ONE_TURN, step], config={"ownership": {"type": "redis"}})
    assert words in sandglass("replay", scenario, "--live", *as_guest(toy()), exits=code).stderr


def test_a_closed_cloud_cannot_be_exported(sandglass):
    assert (
        "only Docker is played" in sandglass("export", "tenki-reaped", "--format", "pytest", exits=2).stderr
    )


def test_a_long_race_is_shortened_first(sandglass):
    late = [
        {"at": 0, "do": "turn", "on": "A", "thread": "t1"},
        {"at": 661, "do": "redis-evict"},
        {"at": 661, "do": "turn", "on": "B", "thread": "t1", "for": "10s"},
    ]
    scenario = sandglass.scenario(late, config={"ownership": {"type": "redis"}})
    text = sandglass("export", scenario, "--format", "pytest", "--python", sys.executable).stdout
    assert float(re.search(r"stage.play\(until=(.*)\)", text)[1]) < 90 and "stage.evict_key(" in text


def test_an_exported_test_is_sound_python_whatever_the_names(sandglass):
    text = (
        (REPO / "scenarios/library/stale-owner.json")
        .read_text()
        .replace('"t1"', json.dumps(MARKUP + '"""\\'))
    )
    export = ("export", sandglass.write("race.json", text), "--format", "pytest", "--python", sys.executable)
    written = sandglass(*export).stdout
    assert written == sandglass(*export).stdout and written.isascii() and "\x1b" not in written
    assert not re.search(r"(?m)^\s*(from|import) (sandglass|\.)", written)
    assert "Stage" in runpy.run_path(str(sandglass.write("test_race.py", written)))
    names = re.findall(
        r"(?m)^(?:def |async def |class )?(\w+)(?: =|\(|:)", written.partition("# Nothing below")[2]
    )
    assert len(names) > 50 and len(set(names)) == len(names), "one module's name would hide another's"


def test_a_report_to_file_has_its_parts_and_no_local_path(sandglass, toy):
    project = toy(UNMARKED_STOP)
    git = ["git", "-C", project, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "base"]):
        subprocess.run([*git, *words], check=True)
    scenario = sandglass.scenario(SWEPT, config={"ownership": {"type": "redis"}})
    text = sandglass("export", scenario, "--format", "issue", *as_guest(project)).stdout
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    parts = [
        "# A stop leaves no mark",
        commit,
        '"type": "redis"',
        "```mermaid",
        'docker("stop"',
        "pytest test_race.py",
    ]
    assert [each for each in parts if each not in text] == []
    assert str(project.parent) not in text and str(REPO) not in text and str(sandglass.directory) not in text
    holding = sandglass.scenario(ONE_TURN)
    assert "nothing to report" in sandglass("export", holding, "--format", "issue", exits=2).stderr


def test_deer_flows_exported_races_fail_until_they_are_fixed(sandglass, deer_flow):
    before, after, current = deer_flow("5eb59cb13^"), deer_flow("5eb59cb13"), deer_flow(CURRENT)
    shutil.copy(FIXES, current / "backend")
    playing = []
    hardened = ("--config", sandglass.write("hardened.yaml", "sandbox:\n  use: hardened_aio:Recommended\n"))
    for race, racy, mended, fix in [
        ("peer-adopts", before, after, ()),
        ("stale-owner", current, current, hardened),
        ("port-reuse", current, current, hardened),
    ]:
        for tree, more, exits, words in [(racy, (), 1, "assert not ["), (mended, fix, 0, "1 passed")]:
            file = sandglass.directory / f"test_{race.replace('-', '_')}_{exits}.py"
            guest = ("--checkout", tree, "--python", python_with_clients(), *more)
            sandglass("export", race, "--format", "pytest", "--output", file, *guest)
            playing.append((start_test(file, tree), exits, words))
    for each in playing:
        assert_ends(*each)


@pytest.mark.parametrize(
    "fix, cause",
    [
        ("LapseGrace", "c-7457b57c"),
        ("ClaimedRollback", "c-39731bf0"),
        ("OwnPorts", "c-ed12da76"),
        ("CountUsers", "c-521eda78"),
        ("CheckIdentity", "c-9093f5f1"),
        ("OwnStarts", "c-20cd3563"),
        ("MarkerOutlastsStop", "c-8da43dcf"),
    ],
)
def test_each_fix_in_python_closes_its_race_alone(sandglass, deer_flow, fix, cause):
    tree = deer_flow(CURRENT)
    shutil.copy(FIXES, tree / "backend")
    known = json.loads((REPO / "baselines/aio.json").read_text())["findings"]
    entry = next(each for each in known if each["cause"] == cause)
    race = sandglass.write("race.json", json.dumps(entry["scenario"]))
    replay = ("replay", race, "--checkout", tree, "--python", python_with_clients())
    assert cause in sandglass(*replay, exits=1).stdout
    config = sandglass.write("config.yaml", f"sandbox:\n  use: hardened_aio:{fix}\n")
    left = sandglass.json(*replay, "--config", config, exits=(0, 1))["findings"]
    assert (cause, entry["invariant"]) not in [(each["cause"], each["invariant"]) for each in left]
