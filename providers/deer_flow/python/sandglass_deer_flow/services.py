"""The routes of deer-flow's provisioner, and of the server in each of its sandboxes."""

from __future__ import annotations

from typing import Any

from sandglass import Request
from sandglass_guest.engine import call
from sandglass_guest.servers import hosts, routes, shell
from sandglass_guest.servers.messages import Reply, reply_for

NODE = "k3s"
_PODS = "/api/sandboxes"
_SHELL_IS_BUSY = "'ErrorObservation' object has no attribute 'exit_code'"


def answer(request: Request, timeout: float | None) -> Reply | None:
    if request.path.startswith(_PODS):
        return _provisioner(request, timeout)
    if request.method in ("GET", "HEAD") and request.path == "/v1/sandbox":
        return routes.health_check(hosts.locate(request.host, request.port)[1], timeout)
    if request.method == "POST" and request.path == "/v1/shell/exec":
        wanted, (_, address) = request.json(), hosts.locate(request.host, request.port)
        result = run_in_shell(address, wanted["command"], timeout, is_shared=not wanted.get("id"))
        if not result.ran:
            return routes.failed(result.status)
        return Reply(200, {"success": True, "data": {"output": result.stdout, "exit_code": result.exit_code}})
    return None


def run_in_shell(address: int, command: str, timeout: float | None, is_shared: bool) -> shell.Result:
    result = shell.run(address, command, timeout, "shell" if is_shared else "session")
    is_busy = result.status == "shell-busy"
    return shell.Result("command-failed", _SHELL_IS_BUSY, failure_code=-1) if is_busy else result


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
