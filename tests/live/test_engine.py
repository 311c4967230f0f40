"""Replays on a real Docker engine. They are skipped where none can start."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import BINARY, ONE_TURN, REPO, python_with_clients

ON_THE_SDK = """
import docker, sandglass

class Pool(sandglass.Adapter):
    leases = ()

    def start(self):
        self.engine = docker.from_env()

    def acquire(self, thread_id, user_id):
        name = f"box-{thread_id}"
        for old in self.engine.containers.list(all=True, filters={"name": name}):
            if not self.gateway.config.get("fixed"):
                old.remove(force=True)
            else:
                return name
        self.engine.containers.run("some/image:1", name=name, detach=True, volumes=["/no/such/folder:/data"])
        return name

    def call(self, sandbox, command):
        return self.engine.containers.get(sandbox).exec_run(["sh", "-c", command]).output.decode()

    def release(self, sandbox_id):
        pass
"""
OVERLAP = [
    {"at": 0, "do": "turn", "on": "A", "thread": "t1", "takes": "5s"},
    {"at": 3, "do": "turn", "on": "B", "thread": "t1", "takes": "1s"},
]


@pytest.fixture(scope="module")
def path():
    tried = subprocess.run([REPO / "scripts/private-docker", "true"], capture_output=True, text=True)
    if tried.returncode == 77:
        pytest.skip(tried.stderr.strip())
    root = REPO / "build/docker-engine/root"
    return f"{root}/usr/sbin:{root}/usr/bin:{root}/bin:{os.environ['PATH']}"


def play(sandglass, path, scenario, *flags):
    words = [BINARY, "replay", scenario, "--live", "--real", "docker", "--json", *flags]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(words, cwd=sandglass.directory, env={**os.environ, "PATH": path}, **pipes)


def result_of(playing, code):
    output, said = playing.communicate(timeout=600)
    assert playing.returncode == code, output + said
    return json.loads(output)


def test_a_race_of_code_on_the_sdk_shows_and_its_fix_holds(sandglass, path):
    flags = sandglass.adapter(ON_THE_SDK, python_with_clients())
    race = sandglass.scenario(OVERLAP, provider="custom")
    racy = result_of(play(sandglass, path, race, *flags), 1)
    assert "B stopped box-t1 under turn 1" in racy["violations"][0]["summary"]
    assert racy["engine"].startswith("Docker version") and not Path("/no/such").exists()
    fixed = ("--config", sandglass.write("fixed.yaml", "fixed: true"))
    mended = result_of(play(sandglass, path, race, *flags, *fixed), 0)
    assert [each["live"] for each in mended["callers"]] == ["ok", "ok"]
    assert "without --real docker" in sandglass("replay", race, "--live", *flags, exits=2).stderr


WATCHES_STATE = """
import subprocess, time, sandglass

def docker(*words):
    return subprocess.run(["docker", *words], capture_output=True, text=True).stdout.strip()

class Watcher(sandglass.Adapter):
    leases = ()

    def start(self):
        pass

    def acquire(self, thread_id, user_id):
        if docker("ps", "-q"):
            return "box"
        check = "--health-cmd=curl -f localhost", "--health-interval=500ms", "--health-retries=1"
        docker("run", "-d", "--restart=always", *check, "--name", "box", "image")
        seen = []
        for _ in range(3):
            time.sleep(1.25)
            seen.append(docker("inspect", "-f", "{{.State.Health.Status}} {{.RestartCount}}", "box"))
        docker("run", "-d", "--rm", "--name", "brief", "image")
        docker("kill", "brief")
        seen.append(docker("inspect", "-f", "{{.HostConfig.AutoRemove}} {{.State.Running}}", "brief"))
        if seen != ["unhealthy 0", "healthy 0", "healthy 1", "true false"]:
            raise RuntimeError(seen)
        return "box"

    def call(self, sandbox, command):
        return docker("exec", sandbox, "sh", "-c", command)

    def release(self, sandbox_id):
        pass
"""


def test_health_checks_restarts_and_removals_come_in_their_turn(sandglass, path):
    steps = [
        {"at": 0, "do": "turn", "on": "A", "thread": "t1", "takes": "100ms"},
        {"at": 2.7, "do": "container-dies", "thread": "t1"},
    ]
    choices = {"t1/ready-time/1": "1.8s", "t1/ready-time/2": "300ms"}
    scenario = sandglass.scenario(steps, provider="custom", choices=choices)
    flags = sandglass.adapter(WATCHES_STATE, python_with_clients())
    caller = result_of(play(sandglass, path, scenario, *flags), 0)["callers"][0]
    assert (caller["simulated"], caller["live"], caller["error"]) == ("ok", "ok", "")


def namespaces_of(programs):
    found = set()
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if any(each in (process / "cmdline").read_text() for each in programs):
                found.add((process / "ns/pid").readlink())
        except OSError:
            pass
    return found


def test_the_docker_command_works_and_nothing_is_left_after_a_kill(sandglass, path):
    shutil.copytree(REPO / "examples/adapter", sandglass.directory, dirs_exist_ok=True)
    scenario = sandglass.scenario([{**ONE_TURN[0], "for": "1s", "takes": "40s"}], provider="custom")
    playing = play(sandglass, path, scenario, "--adapter", "adapter.py", "--python", python_with_clients())
    while not namespaces_of(["sleep 40.0 && echo"]):
        assert playing.poll() is None, playing.stderr.read()
        time.sleep(0.2)
    groups = [*Path("/sys/fs/cgroup").glob("sandglass-*"), *Path("/sys/fs/cgroup").glob("*/sandglass-*")]
    assert groups
    playing.send_signal(signal.SIGKILL)
    for _ in range(300):
        time.sleep(0.1 * any(map(Path.exists, groups)))
    assert not any(map(Path.exists, groups)) and not namespaces_of(["/run/engine-", "/run/race-"])


def test_what_it_needs_is_named(sandglass):
    flags = sandglass.adapter(ON_THE_SDK, python_with_clients())
    replay = ("replay", sandglass.scenario(ONE_TURN, provider="custom"), "--real", "docker", *flags)
    assert "busybox-static" in sandglass(*replay, "--live", exits=2, PATH="/nonexistent").stderr
    assert "only for replay --live" in sandglass(*replay, exits=2).stderr
