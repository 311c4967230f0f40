"""The `agent_sandbox` SDK: the client of a sandbox container's HTTP API."""

from __future__ import annotations

import base64
from collections.abc import Iterator, Mapping
from types import SimpleNamespace
from typing import Any

from sandglass_guest.engine import call
from sandglass_guest.refusal import Partial, package_stand_in, refuse
from sandglass_guest.sdks.httpx import Client, check_open, error_for, keep_connection
from sandglass_guest.servers import hosts, shell, transfers
from sandglass_guest.servers.routes import split_url

from .services import run_in_shell

# The SDK has these, and nothing else.
_RESOURCES = "sandbox jupyter nodejs mcp browser code util skills proxy display auth".split()
_REPLIES = {"not-found": (404, "Session not found"), "server-error": (500, "Internal Server Error")}


class ApiError(Exception):
    def __init__(
        self, *, headers: object = None, status_code: int | None = None, body: object = None
    ) -> None:
        self.headers, self.status_code, self.body = headers, status_code, body

    def __str__(self) -> str:
        return f"headers: {self.headers}, status_code: {self.status_code}, body: {self.body}"


def _error(status: str) -> Exception:
    if status in _REPLIES:
        return ApiError(headers={}, status_code=_REPLIES[status][0], body=_REPLIES[status][1])
    return error_for(status)


def _reply(**data: object) -> SimpleNamespace:
    return SimpleNamespace(success=True, message=None, data=SimpleNamespace(**data))


class _Resource(Partial):
    def __init__(self, client: Client, address: int, timeout: float | None) -> None:
        self._client = client
        self._address = address
        self._timeout = timeout

    def _timeout_of(self, options: Mapping[str, Any]) -> Any:
        check_open(self._client)
        return (options.get("request_options") or {}).get("timeout_in_seconds", self._timeout)

    def _request(self, request: str, options: Mapping[str, Any]) -> None:
        if (status := call("request", request, self._address, self._timeout_of(options))) != "ok":
            raise _error(status)

    def _run(self, command: str, is_shared: bool, options: Mapping[str, Any]) -> tuple[shell.Result, str]:
        """The result, and what the server calls its state."""
        if options.get("async_mode") or options.get("timeout"):
            refuse("a command that the sandbox's server answers before it has ended")
        timeout, limit = self._timeout_of(options), options.get("hard_timeout")
        is_cut_short = limit is not None and (timeout is None or limit < timeout)
        result = run_in_shell(self._address, command, limit if is_cut_short else timeout, is_shared)
        if result.status == "timed-out" and is_cut_short:
            return shell.Result("command-failed", failure_code=-1), "hard_timeout"
        if not result.ran:
            raise _error(result.status)
        return result, "completed"


class ShellClient(_Resource):
    def exec_command(self, *, command: str, id: str | None = None, **options: Any) -> SimpleNamespace:
        result, state = self._run(command, not id, options)
        return _reply(
            output=result.stdout,
            exit_code=result.exit_code,
            status=state,
            session_id=id or "default",
            command=command,
        )

    def create_session(self, *, id: str | None = None, **options: Any) -> SimpleNamespace:
        self._request("set-up command", options)
        return _reply(session_id=id or call("unique"))

    def cleanup_session(self, session_id: str, **options: Any) -> SimpleNamespace:
        self._request("set-up command", options)
        return _reply()


class BashClient(_Resource):
    def exec(self, *, command: str, session_id: str | None = None, **options: Any) -> SimpleNamespace:
        result, state = self._run(command, False, options)
        state = "timed_out" if state == "hard_timeout" else state
        return _reply(
            stdout=result.stdout,
            stderr=result.stderr,
            exit_code=result.exit_code,
            status=state,
            session_id=session_id,
        )

    def create_session(self, *, session_id: str | None = None, **options: Any) -> SimpleNamespace:
        self._request("set-up command", options)
        return _reply(session_id=session_id or call("unique"))

    def close_session(self, session_id: str, **options: Any) -> SimpleNamespace:
        self._request("set-up command", options)
        return _reply()


class FileClient(_Resource):
    def write_file(self, *, file: str, content: str | bytes, **options: Any) -> SimpleNamespace:
        data = base64.b64decode(content) if options.get("encoding") == "base64" else content
        transfers.write(self._address, file, data, self._timeout_of(options), _error)
        return _reply(file=file)

    def download_file(self, *, path: str, **options: Any) -> Iterator[bytes]:
        missing = ApiError(headers={}, status_code=404, body="File not found")
        yield from transfers.read(self._address, path, self._timeout_of(options), _error, missing)


class Sandbox(Partial):
    def __init__(
        self,
        *,
        base_url: str,
        timeout: float | None = 60,
        httpx_client: Client | None = None,
        headers: object = None,
        follow_redirects: bool = True,
    ) -> None:
        client = httpx_client or Client(timeout=timeout)
        address = hosts.locate(*split_url(base_url)[:2])[1]
        keep_connection(client, address)
        # The SDK has no `close`, so providers dig for the client that owns the sockets.
        self._client_wrapper = SimpleNamespace(httpx_client=SimpleNamespace(httpx_client=client))
        self.shell = ShellClient(client, address, timeout)
        self.bash = BashClient(client, address, timeout)
        self.file = FileClient(client, address, timeout)

    def __getattr__(self, attribute: str) -> Any:
        if attribute.partition("_")[0] not in _RESOURCES:
            raise AttributeError(f"'Sandbox' object has no attribute {attribute!r}")
        return super().__getattr__(attribute)


MODULES = [
    package_stand_in("agent_sandbox", Sandbox=Sandbox),
    package_stand_in("agent_sandbox.core.api_error", ApiError=ApiError),
]
