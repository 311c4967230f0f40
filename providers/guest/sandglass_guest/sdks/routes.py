"""What answers at a URL: a sandbox's readiness check or shell, or the provisioner."""

from __future__ import annotations

from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

from ..engine import call
from ..refusal import refuse
from ..seams import shell

_PODS = "/api/sandboxes"
_HTTP_CODES = {"ok": 200, "not-found": 404, "rate-limited": 429, "server-error": 500}


@lru_cache(maxsize=1024)
def split_url(url: str) -> tuple[int, str]:
    parts = urlsplit(url)
    return parts.port or 0, parts.path


def _pod(record: tuple[Any, ...]) -> dict[str, str]:
    sandbox_id, _, node_port, _, phase, _ = record
    return {"sandbox_id": sandbox_id, "sandbox_url": f"http://k3s:{node_port}", "status": phase}


def _provisioner(method: str, sandbox_id: str, body: Any, timeout: float | None) -> tuple[str, object]:
    if method == "POST" and not sandbox_id:
        status, record = call("pod_create", body["sandbox_id"], timeout)
        return status, _pod(record)
    if method == "GET" and sandbox_id:
        status, record = call("pod_get", sandbox_id, timeout)
        return status, _pod(record)
    if method == "GET":
        status, records = call("pod_list", timeout)
        return status, {"sandboxes": [_pod(record) for record in records], "count": len(records)}
    if method == "DELETE" and sandbox_id:
        return call("pod_destroy", sandbox_id, timeout), {"ok": True, "sandbox_id": sandbox_id}
    refuse(f"{method} {_PODS} on the provisioner")


def send(method: str, url: str, body: Any, timeout: float | None) -> tuple[str, int | None, object]:
    """Returns the call's status, then the HTTP code and JSON body. There is no code if nothing answered."""
    port, path = split_url(url)
    content: object
    if method == "GET" and path == "/v1/sandbox":
        status, content = call("request", "readiness poll", port, timeout), {}
    elif method == "POST" and path == "/v1/shell/exec":
        result = shell.run(port, body["command"], timeout)
        status = "ok" if result.ran else result.status
        content = {"success": True, "data": {"output": result.stdout, "exit_code": result.exit_code}}
    elif path.startswith(_PODS):
        status, content = _provisioner(method, path[len(_PODS) + 1 :], body, timeout)
    else:
        refuse(f"the HTTP request {method} {url}")
    return status, _HTTP_CODES.get(status), content if status == "ok" else {"detail": status}
