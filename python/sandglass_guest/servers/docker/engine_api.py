"""Docker's Engine API."""

from __future__ import annotations

import base64
import io
import json
import re
import struct
import tarfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from sandglass import Request

from ... import engine
from ...contents.files import Unknown
from ...contents.utilities import unpack
from ...refusal import refuse
from ...tasks import in_background, origin
from .. import hosts, shell
from ..messages import NoAnswer, Reply
from . import daemon
from .containers import Container, Filters, image_id, long_id, tagged
from .daemon import DockerError

_VERSION_PREFIX = re.compile(r"^/v[\d.]+")
_STREAM = {"Content-Type": "application/vnd.docker.raw-stream"}
_DONE = Reply(204)


class _Call(NamedTuple):
    request: Request
    # The container, image or other thing that the path names.
    target: str
    timeout: float | None

    def wants(self, option: str) -> bool:
        return self.request.query.get(option, "").lower() in ("1", "true")

    @property
    def grace(self) -> float | None:
        return float(self.request.query["t"]) if "t" in self.request.query else None

    @property
    def filters(self) -> Filters:
        return {
            key: list(values) for key, values in json.loads(self.request.query.get("filters") or "{}").items()
        }


@dataclass
class _Execution:
    container: Container
    script: str
    has_terminal: bool
    directory: str
    exit_code: int | None = None
    is_running: bool = False

    def run(self) -> bytes:
        self.is_running = True
        self.exit_code, stdout, stderr = daemon.execute(self.container, self.script, None, self.directory)
        self.is_running = False
        return _framed(stdout, stderr, self.has_terminal)


def answer(request: Request, timeout: float | None) -> Reply:
    line = f"{request.method} {_VERSION_PREFIX.sub('', request.path)}"
    for pattern, serve in _ROUTES:
        if found := pattern.fullmatch(line):
            try:
                reply = serve(_Call(request, "".join(found.groups()), timeout))
            except DockerError as error:
                return Reply(error.code, {"message": error.message})
            except NoAnswer as failure:
                if failure.status != "server-error":
                    raise
                return Reply(500, {"message": "internal server error"})
            return (
                reply
                if isinstance(reply, Reply)
                else _DONE
                if isinstance(reply, Container | None)
                else Reply(200, reply)
            )
    refuse(f"Docker's {line}", advice=hosts.advice_for("*docker.sock"))


def _framed(stdout: str, stderr: str, has_terminal: bool) -> bytes:
    streams = [
        (number, text.encode(errors="surrogateescape")) for number, text in ((1, stdout), (2, stderr)) if text
    ]
    return b"".join(
        (b"" if has_terminal else struct.pack(">BxxxL", number, len(data))) + data for number, data in streams
    )


def _create(call: _Call) -> Reply:
    config = {key: value for key, value in call.request.json().items() if value is not None}
    config.setdefault("HostConfig", {})
    for key in ("Cmd", "Entrypoint"):
        config[key] = [config[key]] if isinstance(config.get(key), str) else config.get(key)
    container = daemon.create(call.request.query.get("name", ""), config, False, call.timeout)
    return Reply(201, {"Id": container.id, "Warnings": []})


def _logs(call: _Call) -> Reply:
    container = (daemon.wait if call.wants("follow") else daemon.find)(call.target, call.timeout)
    text = daemon.logs_of(container) if call.wants("stdout") else ""
    return Reply(200, _framed(text, "", container.config.get("Tty", False)), _STREAM)


def _prepare_execution(call: _Call) -> Reply:
    wanted = call.request.json()
    if wanted.get("AttachStdin"):
        refuse("a command in a container that reads from the Engine API's stream")
    script = shell.script_of(wanted["Cmd"])
    container = daemon.find_running(call.target, script, call.timeout)
    life = engine.current.life
    execution_id = long_id(f"{life.count('execution'):012x}")
    life.executions[execution_id] = _Execution(
        container, script, wanted.get("Tty", False), wanted.get("WorkingDir") or ""
    )
    return Reply(201, {"Id": execution_id})


def _execution(call: _Call) -> _Execution:
    found: _Execution | None = engine.current.life.executions.get(call.target)
    if found is None:
        raise DockerError(404, f"No such exec instance: {call.target}")
    return found


def _start_execution(call: _Call) -> Reply:
    if call.request.json().get("Detach"):
        in_background(_execution(call).run, origin(with_lines=True))
        return Reply(200)
    if "upgrade" in call.request.headers:
        return Reply(
            101, headers=_STREAM | {"Connection": "Upgrade", "Upgrade": "tcp"}, stream=_execution(call).run
        )
    return Reply(200, headers=_STREAM, stream=_execution(call).run)


def _describe_execution(call: _Call) -> object:
    execution = _execution(call)
    return {
        "ID": call.target,
        "Running": execution.is_running,
        "ExitCode": execution.exit_code,
        "ContainerID": execution.container.id,
    }


def _put_archive(call: _Call) -> Reply:
    contents = daemon.copy_in(call.target, call.timeout)
    with suppress(Unknown):
        unpack(call.request.body, contents, contents.absolute(call.request.query["path"], "/"))
    return Reply(200)


def _get_archive(call: _Call) -> Reply:
    packed, entries = io.BytesIO(), []
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, data in daemon.copy_out(call.target, call.request.query["path"], call.timeout).items():
            entries.append(tarfile.TarInfo(name))
            entries[-1].size, entries[-1].type = (
                len(data or b""),
                tarfile.DIRTYPE if data is None else tarfile.REGTYPE,
            )
            archive.addfile(entries[-1], io.BytesIO(data or b""))
    entry = entries[0]
    facts = json.dumps({"name": entry.name, "size": entry.size, "mode": entry.mode, "linkTarget": ""})
    return Reply(
        200, packed.getvalue(), {"X-Docker-Container-Path-Stat": base64.b64encode(facts.encode()).decode()}
    )


def _pull(call: _Call) -> object:
    query = call.request.query
    reference = tagged(query["fromImage"] + f":{query.get('tag')}" * bool(query.get("tag")))
    daemon.add_object("image", reference, {}, call.timeout)
    return {"status": f"Status: Image is up to date for {reference}"}


def _list_images(call: _Call) -> object:
    wanted = call.filters.get("reference") or [each for each in [call.request.query.get("filter")] if each]
    pulled = daemon.objects("image", call.timeout)
    return [{"Id": image_id(each), "RepoTags": [tagged(each)]} for each in wanted or pulled]


def _remove_image(call: _Call) -> object:
    daemon.remove_object("image", tagged(call.target), call.timeout)
    return [{"Untagged": tagged(call.target)}]


def _create_object(kind: str, call: _Call) -> Reply:
    wanted = {key: value for key, value in call.request.json().items() if value is not None}
    return Reply(201, daemon.add_object(kind, wanted["Name"], wanted, call.timeout))


def _ping(call: _Call) -> Reply:
    daemon.version(call.timeout)
    return Reply(200, "OK", {"Api-Version": daemon.API_VERSION})


# A star stands for the target.
_SERVED: dict[str, Callable[[_Call], Any]] = {
    "(?:GET|HEAD) /_ping": _ping,
    "GET /version": lambda call: daemon.version(call.timeout),
    "GET /info": lambda call: daemon.information(call.timeout),
    "GET /containers/json": lambda call: [
        each.summary() for each in daemon.find_all(call.filters, call.wants("all"), call.timeout)
    ],
    "POST /containers/create": _create,
    "POST /containers/prune": lambda call: {
        "ContainersDeleted": [each.id for each in daemon.prune(call.filters, call.timeout)],
        "SpaceReclaimed": 0,
    },
    "GET /containers/*/json": lambda call: daemon.find(call.target, call.timeout).inspection(),
    "POST /containers/*/start": lambda call: daemon.run_detached(daemon.start(call.target, call.timeout)),
    "POST /containers/*/stop": lambda call: daemon.stop(call.target, call.grace, call.timeout),
    "POST /containers/*/restart": lambda call: daemon.run_detached(
        daemon.restart(call.target, call.grace, call.timeout)
    ),
    "POST /containers/*/kill": lambda call: daemon.kill(
        call.target, call.request.query.get("signal", "KILL"), call.timeout
    ),
    "POST /containers/*/pause": lambda call: daemon.set_paused(call.target, True, call.timeout),
    "POST /containers/*/unpause": lambda call: daemon.set_paused(call.target, False, call.timeout),
    "POST /containers/*/wait": lambda call: {"StatusCode": daemon.wait(call.target, call.timeout).exit_code},
    "POST /containers/*/rename": lambda call: daemon.rename(
        call.target, call.request.query["name"], call.timeout
    ),
    "GET /containers/*/logs": _logs,
    "PUT /containers/*/archive": _put_archive,
    "GET /containers/*/archive": _get_archive,
    "POST /containers/*/exec": _prepare_execution,
    "DELETE /containers/*": lambda call: daemon.remove(call.target, call.wants("force"), call.timeout),
    "POST /exec/*/start": _start_execution,
    "GET /exec/*/json": _describe_execution,
    "GET /images/json": _list_images,
    "POST /images/create": _pull,
    "GET /images/*/json": lambda call: daemon.find_image(call.target, call.timeout),
    "DELETE /images/*": _remove_image,
    "GET /networks": lambda call: daemon.find_objects("network", call.filters, call.timeout),
    "POST /networks/create": partial(_create_object, "network"),
    "POST /networks/*/(?:dis)?connect": lambda call: daemon.find(
        call.request.json()["Container"], call.timeout
    ),
    "GET /networks/*": lambda call: daemon.find_object("network", call.target, call.timeout),
    "DELETE /networks/*": lambda call: daemon.remove_object("network", call.target, call.timeout),
    "GET /volumes": lambda call: {"Volumes": daemon.find_objects("volume", call.filters, call.timeout)},
    "POST /volumes/create": partial(_create_object, "volume"),
    "GET /volumes/*": lambda call: daemon.find_object("volume", call.target, call.timeout),
    "DELETE /volumes/*": lambda call: daemon.remove_object("volume", call.target, call.timeout),
}
_ROUTES = [(re.compile(route.replace("*", "(.+)")), serve) for route, serve in _SERVED.items()]
