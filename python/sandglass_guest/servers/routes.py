"""What answers an HTTP request: a supplied service, the application's, Docker or a sandbox's server."""

from __future__ import annotations

from functools import lru_cache
from typing import NoReturn
from urllib.parse import parse_qsl, unquote, urlsplit

from sandglass import Request
from sandglass.cloud import CloudError, Machine

from .. import conventions, supplies
from ..engine import ask, call
from ..refusal import refuse
from . import hosts, processes, shell
from .docker import engine_api
from .hosts import Server
from .kubernetes import api as kubernetes_api
from .messages import NoAnswer, Reply, reply_for, timeout_of_client

_HEALTH_CHECKS = ("", "health", "healthz", "healthcheck", "ready", "readyz", "live", "livez", "alive", "ping")


@lru_cache(maxsize=1024)
def split_url(url: str) -> tuple[str, int, str, tuple[tuple[str, str], ...]]:
    parts = urlsplit(url)
    port = parts.port or (443 if parts.scheme == "https" else 80)
    return (
        hosts.name_of(parts.hostname or ""),
        port,
        unquote(parts.path) or "/",
        tuple(parse_qsl(parts.query, True)),
    )


def answer(request: Request, timeout: float | None) -> Reply:
    """For a client that has no socket. Raises NoAnswer."""
    reply = answer_in_pieces(request, timeout)
    if reply.stream is not None:
        advice = "The real client can read it: give --real requests, or --real httpx."
        refuse(f"the reply to {request.method} {request.path}, which comes in pieces", advice=advice)
    return reply


def answer_in_pieces(request: Request, timeout: float | None) -> Reply:
    try:
        return _route(request, timeout)
    except NoAnswer as failure:
        if failure.status == "refused" and hosts.is_proxied(request.host, request.port):
            failure.status = "broken"
        raise


def _route(request: Request, timeout: float | None) -> Reply:
    for pattern in hosts.supplied_patterns(request.host, request.port):
        if reply := _supplied("http", pattern, timeout, request):
            return reply
    server, address = hosts.locate(request.host, request.port)
    if server is Server.PROCESS:
        return processes.answer(request, timeout)
    if server is Server.KUBERNETES:
        return kubernetes_api.answer(request, timeout)
    if server is Server.SANDBOX and supplies.find("server", "sandbox"):
        if reply := _supplied("server", "sandbox", timeout, request, Machine._with_address(address)):
            return reply
    if reply := conventions.current.answer(request, timeout):
        return reply
    if server is Server.DOCKER:
        return engine_api.answer(request, timeout)
    if server is Server.SANDBOX:
        return _sandbox(request, address, timeout)
    refuse_request(request)


def refuse_request(request: Request) -> NoReturn:
    what = f"the HTTP request {request.method} {request.host}:{request.port}{request.path}"
    refuse(what, advice=hosts.advice_for(request.host))


def _supplied(kind: str, name: str, timeout: float | None, *arguments: object) -> Reply | None:
    token = timeout_of_client.set(timeout)
    try:
        with supplies.using(kind, name) as serve:
            answered = serve(*arguments)
        return answered and Reply(*answered)
    except CloudError as error:
        return reply_for(error.status)
    except Exception as error:
        supplies.report_crash(f"the service {name}", error)
    finally:
        timeout_of_client.reset(token)


def health_check(address: int, timeout: float | None) -> Reply:
    status = call("request", "readiness poll", address, timeout)
    return Reply(200, {}) if status == "ok" else failed(status)


def _sandbox(request: Request, address: int, timeout: float | None) -> Reply:
    if request.method in ("GET", "HEAD") and request.path.rpartition("/")[2] in _HEALTH_CHECKS:
        return health_check(address, timeout)
    # Whatever the server's API, a request that carries the tool call runs it.
    command = shell.tool_command_in(request.body.decode(errors="replace")) or refuse_request(request)
    ask("note_assumed", f"{request.method} {request.path}")
    result = shell.run(address, command, timeout)
    if not result.ran:
        return failed(result.status)
    return Reply(200, {"output": result.stdout, "stdout": result.stdout, "stderr": "", "exit_code": 0})


def failed(status: str) -> Reply:
    if status == "gone":
        raise NoAnswer("refused")
    return reply_for(status)
