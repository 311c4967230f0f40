"""What the stand-ins are made from."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode

from sandglass import Request

from .. import tasks
from ..refusal import refuse
from ..servers import routes
from ..servers.messages import Reply


def error_classes(root: type[Exception], **parents: str) -> dict[str, Any]:
    """Makes exception classes, each below those named, or below `root` for ""."""
    classes: dict[str, type[Exception]] = {}
    for name, named in parents.items():
        classes[name] = type(name, tuple(classes[parent] for parent in named.split()) or (root,), {})
    return classes


def in_background(work: Callable[[], object]) -> asyncio.Future[Any]:
    """Awaits a blocking call on the world, as an async client does. Cancelling cannot recall the call."""
    loop = asyncio.get_running_loop()
    future = loop.create_future()

    def run_and_report() -> None:
        try:
            outcome: tuple[Any, object] = future.set_result, work()
        except Exception as error:
            outcome = future.set_exception, error
        with suppress(RuntimeError):
            loop.call_soon_threadsafe(lambda: future.done() or outcome[0](outcome[1]))

    tasks.in_background(run_and_report, tasks.origin(with_lines=True))
    return future


def check_options(label: str, options: Mapping[str, object], known: frozenset[str]) -> None:
    """`label` begins with the package's name."""
    for name in options.keys() - known:
        refuse(f"{label}({name}=...)", label.partition(".")[0])


def send(package: str, method: str, url: object, options: Mapping[str, Any], timeout: float | None) -> Reply:
    """Sends a request that has the options which `requests` and `httpx` share. Raises NoAnswer."""
    if not isinstance(url, str) or not url.startswith(("http://", "https://")):
        refuse(f"the URL {url!r}", package)
    host, port, path, query = routes.split_url(url)
    headers = {name.lower(): value for name, value in (options.get("headers") or {}).items()}
    body = options.get("content") or options.get("data") or b""
    if options.get("json") is not None:
        body, headers = json.dumps(options["json"]), {"content-type": "application/json", **headers}
    elif isinstance(body, dict):
        body, headers = urlencode(body), {"content-type": "application/x-www-form-urlencoded", **headers}
    parameters = options.get("params") or {}
    is_plain = isinstance(parameters, dict) and all(
        type(value) in (str, int) for value in parameters.values()
    )
    if not is_plain or not isinstance(body, (str, bytes)):
        refuse("a request with such a body or such parameters", package)
    parameters = dict(query) | {name: str(value) for name, value in parameters.items()}
    reply = routes.answer(
        Request(
            method.upper(),
            host,
            port,
            path,
            parameters,
            headers,
            body.encode() if isinstance(body, str) else body,
        ),
        timeout,
    )
    if 300 <= reply.code < 400:
        refuse("a redirect", package)
    return reply
