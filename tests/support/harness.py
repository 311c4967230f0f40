import json
import os
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

REPO = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("SANDGLASS", REPO / "build/sandglass"))
SANITIZED = "sanitize" in BINARY.parent.name
long_search = pytest.mark.skipif(SANITIZED, reason="too many runs under the sanitizers")
TOY = REPO / "tests/support/toy_checkout"
PROVIDER_FILE = "backend/packages/harness/deerflow/community/aio_sandbox/__init__.py"
CURRENT = "f1f4af99b"
KILL = "no-cross-instance-kill"
# The toy provider's reaper, made to look at the lease first and stop afterwards, with no marker.
UNMARKED_STOP = (
    'self.write_unless([key], [f"del:{self.name}", 400, "own: del:"])',
    "not self.store.get(key)",
)
IN_ACQUIRE = "        self.wait_until_ready(url)\n"
ONE_TURN = [{"at": 0, "do": "turn", "on": "A", "thread": "t1", "for": "10s"}]
SCRIPT_ADAPTER = """
import asyncio, json, os, subprocess, sys, threading, time
import sandglass
{top}

def docker(*words, **options):
    done = subprocess.run(["docker", *words], capture_output=True, text=True, **options)
    return done.returncode, done.stdout.strip(), done.stderr.strip()

class Script(sandglass.Adapter):
    is_done = False

    def start(self):
        pass

    def acquire(self, thread_id, user_id):
        if self.is_done:
            raise RuntimeError("once is enough")
        self.is_done = True
        try:
            self.script(sandglass_guest.servers.shell.tool_command())
        except Exception as error:
            raise AssertionError(repr(error)).with_traceback(error.__traceback__)
        return ""

    def script(self, WORK):
{body}

    def call(self, sandbox, command):
        return ""

    def release(self, sandbox_id):
        pass

import sandglass_guest.servers.shell
"""


def in_acquire(code):
    """An edit that adds a line to the toy provider's acquire."""
    return IN_ACQUIRE, f"{IN_ACQUIRE}        {code}\n"


def only_greenlet(python, directory):
    """Makes a Python in `directory` that has that one's greenlet, and no other package."""
    where = subprocess.check_output([python, "-c", "import greenlet; print(*greenlet.__path__)"], text=True)
    (directory / "greenlet").symlink_to(where.strip())
    bare = directory / "python"
    bare.write_text(f'#!/bin/sh\nPYTHONPATH="$PYTHONPATH:{directory}" exec {python} -S "$@"\n')
    bare.chmod(0o755)
    return bare


def python_with_clients(version="3.12"):
    """A Python that has the real packages. scripts/test makes it."""
    python = REPO / f"build/python{version}/bin/python"
    if SANITIZED or not python.exists():
        pytest.skip("it needs a release build, and micromamba when scripts/test runs")
    return python


def as_guest(checkout):
    return ["--checkout", checkout, "--python", sys.executable]


def real_python():
    return ["--python", os.environ["SANDGLASS_PYTHON"]] if os.environ.get("SANDGLASS_PYTHON") else []


def real_guest(checkout):
    return ["--checkout", checkout, *real_python()]


def replace_in(file, old, new):
    source = file.read_text()
    assert old in source
    file.write_text(source.replace(old, new))


def warm_pool(sandglass, folder, edits, adapter_edits=()):
    """Writes an edited copy of the pool, and returns the flags that run it."""
    tree = shutil.copytree(REPO / "tests/cli/warm_pool", sandglass.directory / folder)
    for edit in edits:
        replace_in(tree / "pool.py", *edit)
    for edit in adapter_edits:
        replace_in(tree / "adapter.py", *edit)
    return "--adapter", f"{folder}/adapter.py", "--python", sys.executable


def diff_warm_pools(sandglass, base_edits, head_edits, *flags, exits, gateways=1, adapter_edits=()):
    warm_pool(sandglass, "base", base_edits, adapter_edits)
    trees = ("--base", "base", "--head", "head", *warm_pool(sandglass, "head", head_edits, adapter_edits))
    return sandglass.json("diff", *trees, "--gateways", gateways, *flags, exits=exits)


def findings_of(result, invariant):
    return [finding for finding in result["findings"] if finding["invariant"] == invariant]


def run_script(script, directory, **environment):
    # The scripts look for an interpreter on the path.
    path = f"{BINARY.parent}:{os.path.dirname(sys.executable)}:{os.environ['PATH']}"
    return subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script],
        cwd=directory,
        env={**os.environ, "PATH": path, **environment},
        capture_output=True,
        text=True,
    )


def commit(project):
    git = "git -c user.name=test -c user.email=test@example.com"
    assert run_script(f"git init -q && git add . && {git} commit -qm base", project).returncode == 0


def commands_in(page, fence="sh"):
    return re.findall(rf"```{fence}\n(.*?)```", (REPO / page).read_text(), re.DOTALL)


def without_timing(result):
    return {key: value for key, value in result.items() if key != "timing"}


class Sandglass:
    """Runs the command in a directory of its own."""

    def __init__(self, directory):
        self.directory = directory

    def __call__(self, *arguments, exits=0, binary=BINARY, **environment):
        finished = subprocess.run(
            [binary, *map(str, arguments)],
            cwd=self.directory,
            env={**os.environ, **environment},
            capture_output=True,
            text=True,
            timeout=900,
        )
        allowed = exits if isinstance(exits, tuple) else (exits,)
        assert finished.returncode in allowed, finished.stdout[-3000:] + finished.stderr[-3000:]
        return finished

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def write(self, name, content):
        path = self.directory / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def scenario(self, steps, **members):
        return self.write("scenario.json", json.dumps({"format": 1, "steps": steps, **members}))

    def adapter(self, code, python=sys.executable):
        """The flags that run `code` as an adapter."""
        return ["--adapter", self.write("adapter.py", textwrap.dedent(code)), "--python", python]

    def prints(self, code, *flags, faults=(), python=sys.executable, top="", exits=0, **scenario):
        """Runs `code` as a gateway's `acquire`, at 10 s. Returns the lines that it prints; or the error."""
        body = textwrap.indent(textwrap.dedent(code), " " * 8)
        adapter = self.adapter(SCRIPT_ADAPTER.format(top=textwrap.dedent(top), body=body), python)
        steps = [{"at": "10s", "do": "turn", "on": "A", "thread": "t1", "takes": "5s"}, *faults]
        finished = self("replay", self.scenario(steps, **scenario), "--log", *adapter, *flags, exits=exits)
        return finished.stderr if exits else re.findall(r"(?m) - INFO - (.*)", finished.stdout)

    def out(self, name):
        return self.directory / "sandglass-out" / name
