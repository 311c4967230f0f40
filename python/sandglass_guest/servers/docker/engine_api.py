"""Docker's Engine API."""

from __future__ import annotations

import base64
import io
import json
import re
import struct
import tarfile
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from sandglass import Request

from ... import engine
from ...contents.utilities import unpack
from ...machine.gaps import gaps
from ...refusal import refuse
from ...tasks import in_background, origin
from .. import hosts, shell
from ..messages import NoAnswer, Reply
from . import daemon, events, main_process, objects, visits
from .containers import Container, Filters, tagged
from .descriptions import inspection, summary
from .errors import DockerError
from .visits import Execution

_VERSION_PREFIX = re.compile(r"^/v[\d.]+")
_STREAM = {"Content-Type": "application/vnd.docker.raw-stream"}
_JSON = {"Content-Type": "application/json"}


class _Call(NamedTuple):
    request: Request
    # The container, image or other thing that the path names.
    target: str
    timeout: float | None

    def wants(self, option: str) -> bool:
        return self.request.query.get(option, "").lower() in ("1", "true")

    def number(self, option: str) -> float | None:
        return float(self.request.query[option]) if self.request.query.get(option) else None

    @property
    def how_to_stop(self) -> tuple[str, float | None]:
        return self.request.query.get("signal", ""), self.number("t")

    @property
    def filters(self) -> Filters:
        return {
            key: list(values) for key, values in json.loads(self.request.query.get("filters") or "{}").items()
        }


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
            if isinstance(reply, Container | None):
                return Reply(304 if reply and reply.is_unchanged else 204)
            return reply if isinstance(reply, Reply) else Reply(200, reply)
    refuse(f"Docker's {line}", advice=hosts.advice_for("*docker.sock"))


def _framed(stream: int, text: str, has_terminal: bool) -> bytes:
    data = text.encode(errors="surrogateescape")
    if has_terminal or not data:
        return data.replace(b"\n", b"\r\n")
    return struct.pack(">BxxxL", stream, len(data)) + data


def _lines_of_json(values: Iterator[object]) -> Reply:
    return Reply(200, headers=_JSON, stream=(json.dumps(each).encode() + b"\n" for each in values))


def _create(call: _Call) -> Reply:
    config = {key: value for key, value in call.request.json().items() if value is not None}
    config.setdefault("HostConfig", {})
    for key in ("Cmd", "Entrypoint"):
        config[key] = [config[key]] if isinstance(config.get(key), str) else config.get(key)
    container = daemon.create(call.request.query.get("name", ""), config, False, call.timeout)
    return Reply(201, {"Id": container.id, "Warnings": []})


def _begun(container: Container) -> Container:
    main_process.begin(container)
    return container


def _wait(call: _Call) -> Reply:
    condition = call.request.query.get("condition") or "not-running"
    before = daemon.begin_wait(call.target, condition, call.timeout)

    def outcome() -> Iterator[object]:
        ended = daemon.end_wait(before, condition, None)
        result: dict[str, object] = {"StatusCode": ended.last_exit_code}
        if ended.obstacle and ended.state != "gone":
            result["Error"] = {"Message": ended.error()}
        yield result

    return _lines_of_json(outcome())


def _prune(call: _Call) -> object:
    ids, size = daemon.prune(call.filters, call.timeout)
    return {"ContainersDeleted": ids or None, "SpaceReclaimed": size}


def _events(call: _Call) -> Reply:
    return _lines_of_json(
        events.subscribe(call.number("since"), call.number("until"), call.filters, call.timeout)
    )


def _logs(call: _Call) -> Reply:
    container = daemon.find(call.target, call.timeout)

    lines = main_process.follow(container) if call.wants("follow") else main_process.log_of(container)
    pieces = (
        _framed(line.stream, line.text, container.config.get("Tty", False))
        for line in lines
        if call.wants("stdout" if line.stream == 1 else "stderr")
    )
    return Reply(200, headers=_STREAM, stream=pieces)


def _prepare_execution(call: _Call) -> Reply:
    asked = call.request.json()
    if asked.get("AttachStdin"):
        refuse("a command in a container that reads from the Engine API's stream")
    execution = Execution.create(call.target, shell.script_of(asked["Cmd"]), asked, call.timeout)
    engine.current.life.executions[execution.id] = execution
    return Reply(201, {"Id": execution.id})


def _execution(call: _Call) -> Execution:
    found: Execution | None = engine.current.life.executions.get(call.target)
    if found is None:
        raise DockerError(404, f"No such exec instance: {call.target}")
    return found


def _start_execution(call: _Call) -> Reply:
    execution = _execution(call)
    if call.request.json().get("Detach"):
        in_background(execution.run, origin(with_lines=True))
        return Reply(200)

    def output() -> Iterator[bytes]:
        _, *texts = execution.run()
        for number, name in ((1, "AttachStdout"), (2, "AttachStderr")):
            if execution.asked.get(name):
                yield _framed(number, texts[number - 1], execution.asked.get("Tty", False))

    if "upgrade" in call.request.headers:
        return Reply(101, headers=_STREAM | {"Connection": "Upgrade", "Upgrade": "tcp"}, stream=output())
    return Reply(200, headers=_STREAM | {"Connection": "close"}, stream=output())


def _put_archive(call: _Call) -> Reply:
    with visits.copying_in(call.target, call.timeout) as contents:
        unpack(call.request.body, contents, contents.absolute(call.request.query["path"], "/"))
    return Reply(200)


def _get_archive(call: _Call) -> Reply:
    packed, entries = io.BytesIO(), []
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, data in visits.copy_out(call.target, call.request.query["path"], call.timeout).items():
            entries.append(tarfile.TarInfo(name))
            entries[-1].size, entries[-1].type = (
                len(data or b""),
                tarfile.DIRTYPE if data is None else tarfile.REGTYPE,
            )
            archive.addfile(entries[-1], io.BytesIO(data or b""))
    entry = entries[0]
    facts = {"name": entry.name, "size": entry.size, "mode": entry.mode, "linkTarget": ""}
    encoded = base64.b64encode(json.dumps(facts | gaps("a container's file", "mtime")).encode())
    return Reply(200, packed.getvalue(), {"X-Docker-Container-Path-Stat": encoded.decode()})


def _pull(call: _Call) -> Reply:
    query = call.request.query
    reference = tagged(query["fromImage"] + f":{query.get('tag')}" * bool(query.get("tag")))
    objects.add("image", reference, {}, call.timeout)
    return _lines_of_json(iter([{"status": f"Status: Image is up to date for {reference}"}]))


def _list_images(call: _Call) -> object:
    wanted = call.filters.get("reference") or [each for each in [call.request.query.get("filter")] if each]
    known = objects.images(call.timeout)
    return [objects.summary_of_image(each) for each in wanted or known]


def _remove_image(call: _Call) -> object:
    objects.remove("image", tagged(call.target), True, call.timeout)
    return [{"Untagged": tagged(call.target)}]


def _create_object(kind: str, call: _Call) -> Reply:
    asked = call.request.json()
    made = objects.add(kind, asked.get("Name") or refuse(f"a {kind} with no name"), asked, call.timeout)
    return Reply(201, {"Id": made["Id"], "Warning": ""} if kind == "network" else made)


def _set_connected(connected: bool, call: _Call) -> Reply:
    daemon.set_connected(call.request.json()["Container"], call.target, connected, call.timeout)
    return Reply(200)


def _ping(call: _Call) -> Reply:
    objects.version(call.timeout)
    return Reply(200, "OK", {"Api-Version": objects.API_VERSION})


# A star stands for the target.
_SERVED: dict[str, Callable[[_Call], Any]] = {
    "(?:GET|HEAD) /_ping": _ping,
    "GET /version": lambda call: objects.version(call.timeout),
    "GET /info": lambda call: objects.information(daemon.find_all({}, True, call.timeout)),
    "GET /events": _events,
    "GET /containers/json": lambda call: [
        summary(each) for each in daemon.find_all(call.filters, call.wants("all"), call.timeout)
    ],
    "POST /containers/create": _create,
    "POST /containers/prune": _prune,
    "GET /containers/*/json": lambda call: inspection(daemon.find(call.target, call.timeout)),
    "POST /containers/*/start": lambda call: _begun(daemon.start(call.target, call.timeout)),
    "POST /containers/*/stop": lambda call: daemon.stop(call.target, *call.how_to_stop, call.timeout),
    "POST /containers/*/restart": lambda call: _begun(
        daemon.restart(call.target, *call.how_to_stop, call.timeout)
    ),
    "POST /containers/*/kill": lambda call: daemon.kill(
        call.target, call.request.query.get("signal", "KILL"), call.timeout
    ),
    "POST /containers/*/pause": lambda call: daemon.set_paused(call.target, True, call.timeout),
    "POST /containers/*/unpause": lambda call: daemon.set_paused(call.target, False, call.timeout),
    "POST /containers/*/wait": _wait,
    "POST /containers/*/rename": lambda call: daemon.rename(
        call.target, call.request.query["name"], call.timeout
    ),
    "GET /containers/*/logs": _logs,
    "PUT /containers/*/archive": _put_archive,
    "GET /containers/*/archive": _get_archive,
    "POST /containers/*/exec": _prepare_execution,
    "DELETE /containers/*": lambda call: daemon.remove(call.target, call.wants("force"), call.timeout),
    "POST /exec/*/start": _start_execution,
    "GET /exec/*/json": lambda call: _execution(call).description(),
    "GET /images/json": _list_images,
    "POST /images/create": _pull,
    "GET /images/*/json": lambda call: objects.find_image(call.target, call.timeout),
    "DELETE /images/*": _remove_image,
    "GET /networks": lambda call: objects.find_all("network", call.filters, call.timeout),
    "POST /networks/create": partial(_create_object, "network"),
    "POST /networks/*/connect": partial(_set_connected, True),
    "POST /networks/*/disconnect": partial(_set_connected, False),
    "GET /networks/*": lambda call: objects.find("network", call.target, call.timeout),
    "DELETE /networks/*": lambda call: objects.remove("network", call.target, False, call.timeout),
    "GET /volumes": lambda call: {
        "Volumes": objects.find_all("volume", call.filters, call.timeout),
        "Warnings": None,
    },
    "POST /volumes/create": partial(_create_object, "volume"),
    "GET /volumes/*": lambda call: objects.find("volume", call.target, call.timeout),
    "DELETE /volumes/*": lambda call: objects.remove(
        "volume", call.target, call.wants("force"), call.timeout
    ),
}
_ROUTES = [(re.compile(route.replace("*", "(.+)")), serve) for route, serve in _SERVED.items()]
