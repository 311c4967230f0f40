"""The ready-made sandbox server, and what an adapter supplies to installed packages."""

import re
import sys

import pytest
from harness import ONE_TURN, REPO

GUIDE = (REPO / "docs/adapters.md").read_text().partition("### A sandbox's own server")[2]
ROUTES = re.search(r"```python\n(.*?)```", GUIDE, re.S)[1]
SEND = """
from urllib.request import Request, urlopen

def send(url, body=None, kind="application/json"):
    try:
        data = json.dumps(body).encode() if isinstance(body, dict) else body
        print(urlopen(Request(url, data, {"Content-Type": kind}), timeout=30).read().decode().strip())
    except OSError as error:
        print(getattr(error, "code", "no answer"))
"""
USES_LIBRARY = """
import sandglass

calls = []
SUPPLY
import library.inner

class Uses(sandglass.Adapter):
    def start(self):
        print(library.inner.ask(), len(calls))

    def acquire(self, thread_id, user_id):
        raise OverflowError

    refusals = (OverflowError,)
"""


def test_the_guides_server_runs_commands_and_moves_files_once_its_container_is_up(sandglass):
    code = """
        docker("run", "-d", "--name", "box", "-p", "9000:80", "image")
        send("http://localhost:9000/version")
        time.sleep(5)
        send("http://box/version")
        send("http://localhost:9000/exec", {"cmd": WORK})
        form = b'--b\\r\\nContent-Disposition: form-data; name="file"; filename="f"'
        form += b"\\r\\n\\r\\nkept\\r\\n--b--\\r\\n"
        send("http://box/files/tmp/a", form, "multipart/form-data; boundary=b")
        send("http://box/exec", {"cmd": ["cat", "a"], "cwd": "/tmp"})
        send("http://box/files/tmp/a"), send("http://box/files/tmp/b")
    """
    assert sandglass.prints(code, top=ROUTES + SEND) == [
        "no answer",
        '{"version": "1.0"}',
        '{"output": "done\\n", "code": 0}',
        "{}",
        '{"output": "kept", "code": 0}',
        "kept",
        "404",
    ]


@pytest.mark.parametrize("fault, seen", [("sandbox-errors", "500"), ("connection-drops", "no answer")])
def test_each_request_to_a_supplied_server_meets_its_machines_faults(sandglass, fault, seen):
    top = """
from sandglass import cloud, server
routes = {"GET /fixed": "up", "GET /ping": lambda machine, _: machine.ping(), "POST /run": server.run()}
server.supply(routes, host="{sandbox}.example.com")
"""
    code = """
        url = f"http://{cloud.create().id}.example.com"
        send(f"{url}/fixed"), send(f"{url}/ping"), send(f"{url}/run", {"command": "true"})
        time.sleep(20)
        send(f"{url}/fixed")
    """
    faults = [{"at": 10, "do": fault, "for": "10s"}]
    assert sandglass.prints(code, top=top + SEND, faults=faults, provider="custom", backend="cloud") == [
        seen
    ] * 3 + ["up"]


def test_a_route_that_is_wrong_is_told(sandglass):
    top = "from sandglass import server\nserver.supply({'/exec': server.run()})"
    assert "a route is a method and a path" in sandglass.prints("pass", top=top, exits=3)


@pytest.fixture
def with_library(sandglass, tmp_path_factory):
    site = tmp_path_factory.mktemp("site-packages")
    (site / "library").mkdir()
    (site / "library/__init__.py").touch()

    def replay(source, supply, exits):
        (site / "library/inner.py").write_text(source)
        python = sandglass.write(
            "python", f'#!/bin/sh\nPYTHONPATH="$PYTHONPATH:{site}" exec {sys.executable} "$@"\n'
        )
        python.chmod(0o755)
        flags = sandglass.adapter(USES_LIBRARY.replace("SUPPLY", supply), python)
        steps = [*ONE_TURN, ONE_TURN[0] | {"on": "B"}]
        return sandglass("replay", sandglass.scenario(steps, provider="custom"), "--log", *flags, exits=exits)

    return replay


@pytest.mark.parametrize(
    "source",
    [
        "from absent.part import count\nask = count",
        "import absent.part\ndef ask(): return absent.part.count()",
        "import importlib\ndef ask(): return importlib.import_module('absent.part').count()",
        "import os\ndef ask(): return os.fork() + len(os.sep) - 1",
    ],
)
def test_an_installed_package_gets_what_its_own_gateway_has_supplied(with_library, source):
    supply = """
count = lambda: calls.append(1) or 7
sandglass.supply_module("absent.part", count=count)
sandglass.supply_module("os", fork=count)
"""
    assert re.findall(r"- INFO - (.*)", with_library(source, supply, 0).stdout) == ["7 1", "7 1"]


def test_a_refusal_shows_the_frames_of_an_installed_package(with_library):
    told = with_library("import os\ndef ask():\n    os.fork()", "", 3).stderr
    assert re.search(r'(?s)"adapter.py", line \d+, in start.*"library/inner.py", line 3, in ask', told)


def test_a_tool_call_keeps_what_its_script_prints_around_it(sandglass):
    code = """
        docker("run", "-d", "--name", "box", "image")
        script = f"export A=1; B=2; echo begin; {WORK}; echo code $?; env"
        print(docker("exec", "box", "sh", "-c", script)[1].split())
    """
    assert sandglass.prints(code) == ["['begin', 'done', 'code', '0', 'HOME=/root', 'A=1']"]
    chatty = (
        (REPO / "examples/adapter/adapter.py")
        .read_text()
        .replace("sandbox, command)", 'sandbox, f"echo hi; {command}")')
    )
    flags = (*sandglass.adapter(chatty), "--checkout", REPO / "examples/adapter")
    assert not sandglass.json("replay", sandglass.scenario(ONE_TURN), *flags)["errors"]


def test_dockers_socket_is_on_the_disk(sandglass):
    assert sandglass.prints("import pathlib; print(pathlib.Path('/var/run/docker.sock').is_socket())") == [
        "True"
    ]
