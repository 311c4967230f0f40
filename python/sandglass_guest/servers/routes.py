"""What answers an HTTP request: a supplied service, Docker, the provisioner or a sandbox's own server."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, NoReturn
from urllib.parse import parse_qsl, unquote, urlsplit

from sandglass import Request
from sandglass.cloud import CloudError

from .. import supplies
from ..engine import ask, call
from ..refusal import refuse
from . import hosts, shell
from .docker import engine_api
from .hosts import Server
from .messages import NoAnswer, Reply, reply_for, timeout_of_client

_PODS = "/api/sandboxes"
_POLL = "/v1/sandbox"
_SHELL = "/v1/shell/exec"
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
    """Raises NoAnswer."""
    for pattern in hosts.supplied_patterns(request.host, request.port):
        if reply := _supplied(pattern, request, timeout):
            return reply
    if request.path.startswith(_PODS):
        return _provisioner(request, timeout)
    server, address = hosts.locate(request.host, request.port)
    if server is Server.DOCKER:
        return engine_api.answer(request, timeout)
    if server is Server.SANDBOX or request.path in (_POLL, _SHELL):
        return _sandbox(request, address, timeout)
    _refuse(request)


def _refuse(request: Request) -> NoReturn:
    what = f"the HTTP request {request.method} {request.host}:{request.port}{request.path}"
    refuse(what, advice=hosts.advice_for(request.host))


def _supplied(pattern: str, request: Request, timeout: float | None) -> Reply | None:
    token = timeout_of_client.set(timeout)
    try:
        with supplies.using("http", pattern) as serve:
            answered = serve(request)
        return answered and Reply(*answered)
    except CloudError as error:
        return reply_for(error.status)
    except Exception as error:
        supplies.report_crash(f"the service {pattern}", error)
    finally:
        timeout_of_client.reset(token)


def _pod(record: tuple[Any, ...]) -> dict[str, str]:
    sandbox_id, _, node_port, _, phase, _ = record
    return {"sandbox_id": sandbox_id, "sandbox_url": f"http://k3s:{node_port}", "status": phase}


def _provisioner(request: Request, timeout: float | None) -> Reply:
    method, sandbox_id = request.method, request.path[len(_PODS) + 1 :]
    if method == "POST" and not sandbox_id:
        status, record = call("pod_create", request.json()["sandbox_id"], timeout)
        return reply_for(status, _pod(record))
    if method == "GET" and sandbox_id:
        status, record = call("pod_get", sandbox_id, timeout)
        return reply_for(status, _pod(record))
    if method == "GET":
        status, records = call("pod_list", timeout)
        return reply_for(status, {"sandboxes": [_pod(record) for record in records], "count": len(records)})
    if method == "DELETE" and sandbox_id:
        return reply_for(call("pod_destroy", sandbox_id, timeout), {"ok": True, "sandbox_id": sandbox_id})
    _refuse(request)


def _sandbox(request: Request, address: int, timeout: float | None) -> Reply:
    if request.method in ("GET", "HEAD") and (
        request.path == _POLL or request.path.rpartition("/")[2] in _HEALTH_CHECKS
    ):
        status = call("request", "readiness poll", address, timeout)
        return Reply(200, {}) if status == "ok" else _failed(status)
    if request.method == "POST" and request.path == _SHELL:
        wanted = request.json()
        result = shell.run(address, wanted["command"], timeout, "session" if wanted.get("id") else "shell")
        if not result.ran:
            return _failed(result.status)
        return Reply(200, {"success": True, "data": {"output": result.stdout, "exit_code": result.exit_code}})
    # Whatever the server's API, a request that carries the tool call runs it.
    command = shell.tool_command_in(request.body.decode(errors="replace")) or _refuse(request)
    ask("note_assumed", f"{request.method} {request.path}")
    result = shell.run(address, command, timeout)
    if not result.ran:
        return _failed(result.status)
    return Reply(200, {"output": result.stdout, "stdout": result.stdout, "stderr": "", "exit_code": 0})


def _failed(status: str) -> Reply:
    if status == "gone":
        raise NoAnswer("refused")
    return reply_for(status)
