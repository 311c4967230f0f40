"""Takes the place of the `agent_sandbox` SDK where that is not installed. It sends the same requests."""

from __future__ import annotations

import importlib
from functools import partial
from types import ModuleType, SimpleNamespace
from typing import Any


class ApiError(Exception):
    def __init__(self, status_code: int, body: str) -> None:
        super().__init__(f"status_code: {status_code}, body: {body}")
        self.status_code, self.body = status_code, body


class SandboxClient:
    def __init__(
        self, *, base_url: str, timeout: float = 60, httpx_client: Any = None, **_more: object
    ) -> None:
        self._url = base_url
        self._http = httpx_client or importlib.import_module("httpx").Client(timeout=timeout)
        self._client_wrapper = SimpleNamespace(httpx_client=SimpleNamespace(httpx_client=self._http))
        post = partial(self._send, "POST")
        self.shell = SimpleNamespace(
            exec_command=partial(post, "shell/exec"),
            create_session=partial(post, "shell/sessions/create"),
            cleanup_session=lambda session, **_more: self._send("DELETE", f"shell/sessions/{session}"),
        )
        self.bash = SimpleNamespace(
            exec=partial(post, "bash/exec"),
            create_session=partial(post, "bash/sessions/create"),
            close_session=lambda session, **_more: post(f"bash/sessions/{session}/close"),
        )
        self.file = SimpleNamespace(write_file=partial(post, "file/write"))

    def _send(
        self, method: str, path: str, request_options: object = None, **body: object
    ) -> SimpleNamespace:
        reply = self._http.request(method, f"{self._url}/v1/{path}", json=body)
        if not reply.is_success:
            raise ApiError(reply.status_code, reply.text)
        return SimpleNamespace(success=True, message=None, data=SimpleNamespace(**reply.json()["data"]))


def sandbox_sdk(name: str) -> ModuleType | None:
    if name.partition(".")[0] != "agent_sandbox":
        return None
    module = ModuleType(name)
    vars(module).update(Sandbox=SandboxClient, ApiError=ApiError)
    return module
