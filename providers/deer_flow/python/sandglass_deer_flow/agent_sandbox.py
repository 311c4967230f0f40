"""The `agent_sandbox` SDK: the client of a sandbox container's HTTP API."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath
from posixpath import basename, dirname, normpath
from types import SimpleNamespace
from typing import Any

from sandglass_guest.engine import call
from sandglass_guest.machine.disk import Node
from sandglass_guest.refusal import Partial, package_stand_in, refuse
from sandglass_guest.sdks.httpx import Client, check_open, error_for, keep_connection
from sandglass_guest.servers import hosts, transfers
from sandglass_guest.servers.routes import split_url

from .shell_server import change_session, run_in_shell, run_within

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
    def __init__(self, client: Client, place: tuple[str, int], timeout: float | None) -> None:
        self._client = client
        self._place = place
        self._timeout = timeout

    @property
    def _address(self) -> int:
        """A Service may lead to another Pod each time."""
        return hosts.locate(*self._place)[1]

    def _timeout_of(self, options: Mapping[str, Any]) -> Any:
        check_open(self._client)
        return (options.get("request_options") or {}).get("timeout_in_seconds", self._timeout)

    def _request(self, request: str, options: Mapping[str, Any]) -> None:
        if (status := call("request", request, self._address, self._timeout_of(options))) != "ok":
            raise _error(status)

    def _timeout_of_command(self, options: Mapping[str, Any]) -> Any:
        if options.get("async_mode") or options.get("timeout"):
            refuse("a command that the sandbox's server answers before it has ended")
        return self._timeout_of(options)


class ShellClient(_Resource):
    def exec_command(self, *, command: str, id: str | None = None, **options: Any) -> SimpleNamespace:
        asked = {**options, "command": command, "id": id}
        result, state = run_in_shell(self._address, asked, self._timeout_of_command(options))
        if not result.ran:
            raise _error(result.status)
        return _reply(
            output=result.stdout,
            exit_code=result.exit_code,
            status=state,
            session_id=id or "default",
            command=command,
        )

    def _change_session(self, session: str, exists: bool, options: Mapping[str, Any]) -> None:
        if (status := change_session(self._address, session, exists, self._timeout_of(options))) != "ok":
            raise _error(status)

    def create_session(self, *, id: str | None = None, **options: Any) -> SimpleNamespace:
        self._change_session(session := id or call("unique"), True, options)
        return _reply(session_id=session)

    def cleanup_session(self, session_id: str, **options: Any) -> SimpleNamespace:
        self._change_session(session_id, False, options)
        return _reply()


class BashClient(_Resource):
    def exec(self, *, command: str, session_id: str | None = None, **options: Any) -> SimpleNamespace:
        asked, limits = {**options, "command": command}, {"hard_timeout": options.get("hard_timeout")}
        result, state = run_within(self._address, asked, "session", self._timeout_of_command(options), limits)
        if not result.ran:
            raise _error(result.status)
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

    def read_file(
        self, *, file: str, start_line: int = 0, end_line: int | None = None, **options: Any
    ) -> SimpleNamespace:
        lines = b"".join(self.download_file(path=file, **options)).decode().splitlines(keepends=True)
        return _reply(file=file, content="".join(lines[start_line:end_line]))

    def _files_at(self, path: str, options: Mapping[str, Any]) -> dict[str, Node]:
        """The file itself, or all that lies below the folder."""
        contents = transfers.reach("file listing", self._address, self._timeout_of(options), _error)
        top = contents.absolute(path)
        nodes = {each: contents.find(each) for each in (top, *contents.below(top))}
        return {
            each: node for each, node in nodes.items() if node and (each != top or not node.is_directory())
        }

    def list_path(
        self, *, path: str, recursive: bool = False, show_hidden: bool = True, request_options: object = None
    ) -> SimpleNamespace:
        entries = [
            SimpleNamespace(name=basename(each), path=each, is_directory=node.is_directory())
            for each, node in self._files_at(path, {"request_options": request_options}).items()
            if (recursive or dirname(each) == normpath(path))
            and (show_hidden or "/." not in each[len(path) :])
        ]
        return _reply(path=path, files=entries)

    def find_files(self, *, path: str, glob: str, **options: Any) -> SimpleNamespace:
        pattern = glob.removeprefix("**/")
        return _reply(
            path=path,
            files=[each for each in self._files_at(path, options) if PurePosixPath(each).match(pattern)],
        )

    def _matches(self, path: str, pattern: str, options: Mapping[str, Any]) -> list[SimpleNamespace]:
        return [
            SimpleNamespace(file=each, line_number=number, line_content=line)
            for each, node in self._files_at(path, options).items()
            for number, line in enumerate(node.data.decode(errors="replace").splitlines(), 1)
            if re.search(pattern, line)
        ]

    def search_in_file(self, *, file: str, regex: str, **options: Any) -> SimpleNamespace:
        found = self._matches(file, regex, options)
        return _reply(
            file=file,
            matches=[each.line_content for each in found],
            line_numbers=[each.line_number for each in found],
        )

    def grep_files(
        self,
        *,
        path: str,
        pattern: str,
        case_insensitive: bool = False,
        fixed_strings: bool = False,
        max_results: int | None = None,
        max_file_size: str | None = None,
        recursive: bool = True,
        request_options: object = None,
    ) -> SimpleNamespace:
        pattern = "(?i)" * case_insensitive + (re.escape(pattern) if fixed_strings else pattern)
        found = self._matches(path, pattern, {"request_options": request_options})
        found = [each for each in found if recursive or normpath(path) in (each.file, dirname(each.file))]
        return _reply(matches=found[:max_results], truncated=found != found[:max_results])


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
        place = split_url(base_url)[:2]
        keep_connection(client, abs(hosts.locate(*place)[1]))
        # The SDK has no `close`, so providers dig for the client that owns the sockets.
        self._client_wrapper = SimpleNamespace(httpx_client=SimpleNamespace(httpx_client=client))
        self.shell = ShellClient(client, place, timeout)
        self.bash = BashClient(client, place, timeout)
        self.file = FileClient(client, place, timeout)

    def __getattr__(self, attribute: str) -> Any:
        if attribute.partition("_")[0] not in _RESOURCES:
            raise AttributeError(f"'Sandbox' object has no attribute {attribute!r}")
        return super().__getattr__(attribute)


MODULES = [
    package_stand_in("agent_sandbox", Sandbox=Sandbox),
    package_stand_in("agent_sandbox.core.api_error", ApiError=ApiError),
]
