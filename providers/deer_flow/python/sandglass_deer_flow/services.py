"""The routes of deer-flow's provisioner, and of the server in each of its sandboxes."""

from __future__ import annotations

from typing import Any

from sandglass import Request
from sandglass_guest.engine import call
from sandglass_guest.servers import hosts, routes
from sandglass_guest.servers.messages import Reply, reply_for

from .shell_server import change_session, run_in_shell

NODE = "k3s"
_PODS = "/api/sandboxes"
_SHELL = "/v1/shell/"
# The provisioner's routes that do not ask the cluster. It has no images for Lark's tool.
_FACTS: dict[str, dict[str, object]] = {
    "/health": {"status": "ok"},
    "/api/capabilities": {"lark_cli_init_image": False, "lark_cli_broker_image": False},
}


def answer(request: Request, timeout: float | None) -> Reply | None:
    if request.path.startswith(_PODS):
        return _provisioner(request, timeout)
    if request.method == "GET" and request.path in _FACTS:
        if hosts.locate(request.host, request.port)[0] is hosts.Server.OF_APPLICATION:
            return Reply(200, _FACTS[request.path])
    if request.method in ("GET", "HEAD") and request.path == "/v1/sandbox":
        return routes.health_check(hosts.locate(request.host, request.port)[1], timeout)
    return _shell(request, timeout) if request.path.startswith(_SHELL) else None


def _shell(request: Request, timeout: float | None) -> Reply | None:
    address, route = hosts.locate(request.host, request.port)[1], request.path.removeprefix(_SHELL)
    if request.method == "POST" and route == "exec":
        result, state = run_in_shell(address, request.json(), timeout)
        data = {"output": result.stdout, "exit_code": result.exit_code, "status": state}
        return Reply(200, {"success": True, "data": data}) if result.ran else routes.failed(result.status)
    if request.method == "POST" and route == "sessions/create":
        session, exists = request.json().get("id") or call("unique"), True
    elif request.method == "DELETE" and route.startswith("sessions/"):
        session, exists = route.removeprefix("sessions/"), False
    else:
        return None
    if (status := change_session(address, session, exists, timeout)) != "ok":
        return routes.failed(status)
    return Reply(200, {"success": True, "data": {"session_id": session}})


def _pod(record: tuple[Any, ...]) -> dict[str, str]:
    sandbox_id, _, node_port, _, phase, _ = record
    return {"sandbox_id": sandbox_id, "sandbox_url": f"http://{NODE}:{node_port}", "status": phase}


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
    routes.refuse_request(request)
