"""A ready-made HTTP server for the inside of each sandbox. An adapter only names its routes."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Callable, Mapping
from email import policy
from email.parser import BytesParser
from typing import Any
from urllib.parse import parse_qsl

from . import Request, _register, supply_http
from .cloud import Machine, Output

__all__ = ["Fields", "read_file", "run", "supply", "write_file"]

# What a request has by name: in its path, its query, and its JSON or form. `body` is the body itself.
Fields = Mapping[str, Any]
_Route = Callable[[Machine, Fields], object]
_SANDBOX = "sandbox"


def _field(fields: Fields, name: str) -> Any:
    found: Any = fields
    for part in name.split("."):
        if not isinstance(found, Mapping) or part not in found:
            raise LookupError(f"the request has no field {name}, but only {', '.join(fields)}")
        found = found[part]
    return found


def run(
    command: str = "command", *, cwd: str = "cwd", reply: Callable[[Output], object] = Output._asdict
) -> _Route:
    """Runs the field `command`, which is a script or a list of words, in the field `cwd` if there is one."""

    def route(machine: Machine, fields: Fields) -> object:
        script = _field(fields, command)
        return reply(
            machine.run(script if isinstance(script, str) else shlex.join(script), cwd=fields.get(cwd) or "")
        )

    return route


def write_file(path: str = "path", content: str = "content", *, reply: object = None) -> _Route:
    """Writes the field `content` to the file that the field `path` names."""

    def route(machine: Machine, fields: Fields) -> object:
        machine.write_file(path=_field(fields, path), content=_field(fields, content))
        return {} if reply is None else reply

    return route


def read_file(path: str = "path", *, reply: Callable[[bytes], object] = bytes) -> _Route:
    """Answers with the file that the field `path` names, or with 404."""
    return lambda machine, fields: reply(machine.read_file(path=_field(fields, path)))


def _fields_of_body(request: Request) -> dict[str, Any]:
    kind = request.headers.get("content-type", "")
    if kind.startswith("multipart/"):
        form = BytesParser(policy=policy.HTTP).parsebytes(
            f"Content-Type: {kind}\r\n\r\n".encode() + request.body
        )
        fields: dict[str, Any] = {}
        for part in form.walk():
            content: Any = part.get_payload(decode=True)
            if name := part.get_param("name", header="content-disposition"):
                fields[str(name)] = (
                    content if part.get_filename() else content.decode(errors="surrogateescape")
                )
        return fields
    try:
        parsed = json.loads(request.body)
    except ValueError:
        return dict(parse_qsl(request.body.decode(errors="replace"))) if "urlencoded" in kind else {}
    return parsed if isinstance(parsed, dict) else {}


def _match(template: str, text: str) -> dict[str, str] | None:
    """`{name}` stands for one part of a path, and `{name...}` for any number."""
    pattern = ""
    for index, part in enumerate(re.split(r"\{(\w+(?:\.\.\.)?)\}", template)):
        pattern += (
            f"(?P<{part.rstrip('.')}>{'.*' if '.' in part else '[^/]+'})" if index % 2 else re.escape(part)
        )
    found = re.fullmatch(pattern, text)
    return found.groupdict() if found else None


def supply(routes: Mapping[str, object], *, host: str = "") -> None:
    """Each key is a method and a path, as "POST /exec". Each value is a function of the machine and the
    request's fields, which returns the body; or else the body itself.

    Containers and Pods are reached at their addresses. For a cloud, give the `host`, and put `{sandbox}`
    where it or a path has the machine's id.
    """
    routes = dict(routes)
    for key in routes:
        if not re.fullmatch(r"[A-Z]+ /\S*", key):
            raise ValueError(f'a route is a method and a path, as in "POST /exec", and not {key!r}')
        if host and f"{{{_SANDBOX}}}" not in host + key:
            raise ValueError(
                f"the route {key!r} or its host needs {{sandbox}}, to say which machine is meant"
            )

    def serve(request: Request, machine: Machine | None = None) -> tuple[int, object] | None:
        from sandglass_guest import engine

        for key, route in routes.items():
            if (named := _match(key, f"{request.method} {request.path}")) is None:
                continue
            named |= _match(host.partition(":")[0], request.host) or {}
            machine = machine or Machine(named[_SANDBOX])
            fields = {"body": request.body} | request.query | _fields_of_body(request) | named
            calls_before = engine.exchanges
            body = route(machine, fields) if callable(route) else route
            # No route is answered by a server that is not there.
            if engine.exchanges == calls_before:
                machine.ping()
            return 200, body
        return None

    if host:
        supply_http(host.replace(f"{{{_SANDBOX}}}", "*"), serve)
    else:
        _register("server", "sandbox", serve)
