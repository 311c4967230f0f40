"""Plays sequences through docker-py and the `docker` command. The same text runs on both sides.

After each call it waits until nothing is under way, so that only `together` leaves anything to timing.
"""

import io
import json
import os
import re
import shutil
import socket
import subprocess
import tarfile
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection, HTTPException
from itertools import takewhile
from typing import Any

import docker
import requests

Call = Callable[[], Any]
_PATIENCE = 30
_LAST = "last"


def _plain(value: Any) -> Any:
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, (list, tuple)):
        return [_plain(each) for each in value]
    return value.id if isinstance(value, docker.models.resource.Model) else value


def _attempt(call: Call) -> Any:
    try:
        return _plain(call())
    except docker.errors.APIError as error:
        return {"raised": type(error).__name__, "status": error.status_code, "message": error.explanation}
    except docker.errors.ContainerError as error:
        return {"raised": "ContainerError", "status": error.exit_status, "stderr": _plain(error.stderr)}
    except (docker.errors.DockerException, requests.RequestException) as error:
        return {"raised": type(error).__name__}


def _until(is_so: Call) -> None:
    deadline = time.monotonic() + _PATIENCE
    while not is_so() and time.monotonic() < deadline:
        time.sleep(0.1)


class _Beside(threading.Thread):
    def __init__(self, call: Call, after: float = 0) -> None:
        super().__init__(daemon=True)
        self._call, self._after = call, after
        self._answer: Any = "still waiting"
        self.start()

    def run(self) -> None:
        time.sleep(self._after)
        self._answer = _attempt(self._call)

    def answer(self, within: float = _PATIENCE) -> Any:
        self.join(within)
        return self._answer


class Player:
    """Its public methods are what a sequence can call."""

    def __init__(self) -> None:
        self.client = docker.from_env()
        self.api = self.client.api
        self._lag = 0.0
        self._listed: list[Any] = []
        # The fake takes a network that it has never heard of to be there already.
        self.client.networks.create("net").remove()

    def play(self, steps: list[str], lag: float = 0) -> dict[str, Any]:
        """`lag` is how long the second call of `together` comes after the first."""
        self._clear()
        self._lag, self._listed = lag, []
        began = time.time()
        names = {name: getattr(self, name) for name in dir(self) if name[0] != "_"}
        answers = []
        for step in steps:
            step = re.sub(r"@(\w+)", lambda found: str(self._described(found[1]).get("Id", found[1])), step)
            answers.append(_attempt(lambda: eval(step, names)))
            self._settle()
        answers.append([self.api.inspect_container(each["Id"]) for each in self._listed])
        events: list[Any] = []

        def ids_of(action: str) -> list[str]:
            return [each["id"] for each in events if (each["Type"], each["Action"]) == ("container", action)]

        def is_complete() -> bool:
            time.sleep(0.2)
            events[:] = self.api.events(since=f"{began:.9f}", until=f"{time.time():.9f}", decode=True)
            return {*ids_of("create")} <= {*ids_of("destroy"), *(each["Id"] for each in self._listed)}

        _until(is_complete)
        # The last sequence's containers may still have been going.
        own = [each for each in events if each.get("from") is None or each["id"] in ids_of("create")]
        return {"answers": answers, "events": own, "ids": ids_of("create")}

    def _clear(self) -> None:
        for each in self.api.containers(all=True):
            _attempt(lambda: self.api.remove_container(each["Id"], force=True))
        _until(lambda: not self.api.containers(all=True))
        _attempt(lambda: self.api.remove_network("net"))
        _attempt(lambda: self.api.remove_volume("vol"))
        os.chdir("/")
        shutil.rmtree("/run/work", ignore_errors=True)
        os.makedirs("/run/work")
        os.chdir("/run/work")
        with open("note", "w") as note:
            note.write("copied")
        time.sleep(0.1)

    def _described(self, name: str) -> Any:
        return next((each for each in self._listed if f"/{name}" in each["Names"]), {})

    def _settle(self) -> None:
        checks: dict[str, set[str]] = {}

        def is_busy(container: Any) -> bool:
            state, labels = container["State"], container["Labels"]
            if state == "running" and "checked" in labels:
                health = self.api.inspect_container(container["Id"])["State"]["Health"]
                starts = {each["Start"] for each in health["Log"]}
                # The first new check may have begun before the call.
                return len(starts - checks.setdefault(container["Id"], starts)) < 3 or (
                    health["Status"] == "starting"
                )
            is_ending = (state == "running" and labels.get("kind") == "job") or (
                state == "exited" and "rm" in labels
            )
            return is_ending or state in ("removing", "restarting", "dead")

        def is_quiet() -> bool:
            self._listed = self.api.containers(all=True)
            return not any([is_busy(each) for each in self._listed])

        _until(is_quiet)
        self._listed.sort(key=lambda each: str(each["Names"]))

    def cli(self, *words: str) -> Any:
        done = subprocess.run(["docker", *words], capture_output=True, text=True, timeout=2 * _PATIENCE)
        return {"exit": done.returncode, "stdout": done.stdout, "stderr": done.stderr}

    def http(self, method: str, path: str) -> Any:
        """It asks twice on one connection, to see that the first answer leaves it open."""
        connection = HTTPConnection("docker")
        connection.sock = first = socket.socket(socket.AF_UNIX)
        first.connect("/run/docker.sock")
        connection.request("GET", "/_ping")
        connection.getresponse().read()
        if connection.sock is not first:
            return "closed"
        connection.request(method, path)
        reply = connection.getresponse()
        body = reply.read()
        connection.close()
        return {"status": reply.status, **json.loads(body or "{}")}

    def box(self, target: str) -> Any:
        return self.client.containers.get(target)

    def execute(self, target: str, command: list[str], **options: Any) -> Any:
        made = self.api.exec_create(target, command, **options)
        output = self.api.exec_start(made, demux=True)
        _until(lambda: not self.api.exec_inspect(made)["Running"])
        return [output, self.api.exec_inspect(made)]

    def put(self, target: str, folder: str) -> Any:
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w") as archive:
            archive.add("note")
        return self.api.put_archive(target, folder, packed.getvalue())

    def get(self, target: str, path: str) -> Any:
        pieces, facts = self.api.get_archive(target, path)
        with tarfile.open(fileobj=io.BytesIO(b"".join(pieces))) as archive:
            return [
                facts,
                [[each.name, (archive.extractfile(each) or io.BytesIO()).read()] for each in archive],
            ]

    def fetch(self, target: str, path: str) -> Any:
        answer = self.cli("cp", f"{target}:{path}", "fetched")
        with suppress(FileNotFoundError), open("fetched") as file:
            answer["file"] = file.read()
        return answer

    def probe(self, name: str) -> Any:
        """What a client meets that polls a server's port."""
        container = self._described(name)
        if container and container["Labels"].get("kind") != "server":
            return "no server"
        port = next((each["PublicPort"] for each in container.get("Ports", ()) if "PublicPort" in each), 9002)

        def outcome() -> Any:
            connection = HTTPConnection("127.0.0.1", port, timeout=2)
            try:
                connection.request("GET", "/health")
                return connection.getresponse().status
            except (ConnectionRefusedError, TimeoutError) as error:
                return type(error).__name__
            except (ConnectionError, HTTPException):
                return None
            finally:
                connection.close()

        if container.get("State") == "paused":
            # It may have been paused before its server was up.
            return outcome() in (None, "TimeoutError")
        _until(outcome)
        return outcome()

    def timed(self, call: Call) -> Any:
        began = time.monotonic()
        return {"answer": _attempt(call), "took the grace": time.monotonic() - began >= 3}

    def signalled(self, name: str, signal: str, call: Call) -> Any:
        kind = self._described(name).get("Labels", {}).get("kind")
        answer = _attempt(call)
        if (kind == "server" and "TERM" in signal) or (kind == "init" and signal != "WINCH"):
            _until(lambda: not self.api.containers(filters={"name": name}))
        return answer

    def awaited(self, name: str, condition: str, call: Call) -> Any:
        waiter = _Beside(
            lambda: docker.APIClient(version=self.api.api_version).wait(name, condition=condition)
        )
        time.sleep(0.7)
        return [_attempt(call), waiter.answer(within=2)]

    def watched(self, client: str, call: Call) -> Any:
        """The events that are heard while they happen."""
        since = f"{time.time():.9f}"
        with ExitStack() as listening:
            if client == "cli":
                words = ["docker", "events", "--since", since, "--format", "{{json .}}"]
                child = listening.enter_context(subprocess.Popen(words, stdout=subprocess.PIPE))
                listening.callback(child.kill)
                events: Any = map(json.loads, child.stdout or ())
            else:
                events = listening.enter_context(closing(self.api.events(since=since, decode=True)))
            answer = _attempt(call)
            self._settle()
            time.sleep(0.2)
            self.client.volumes.create(_LAST).remove()
            heard = list(takewhile(lambda each: bool(each["Actor"]["ID"] != _LAST), events))
        return {"answer": answer, "events": heard}

    def together(self, one: Call, other: Call) -> Any:
        calls = _Beside(one, max(0, -self._lag)), _Beside(other, max(0, self._lag))
        return [each.answer() for each in calls]


if __name__ == "__main__":
    player = Player()
    with suppress(EOFError):
        while True:
            print(json.dumps(player.play(json.loads(input()))), flush=True)
