"""The `agent_sandbox` SDK: the client of a sandbox container's HTTP API."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from types import SimpleNamespace

from ..engine import call
from ..refusal import Partial, package_stand_in
from ..servers import shell
from ..servers.routes import split_url
from .httpx import Client, check_open, error_for, keep_connection


class ApiError(Exception):
    status_code: int | None = None


class _Resource(Partial):
    def __init__(self, client: Client, address: int, timeout: float | None) -> None:
        self._client = client
        self._address = address
        self._timeout = timeout


@lru_cache(maxsize=16)
def _response(result: shell.Result) -> SimpleNamespace:
    return SimpleNamespace(data=SimpleNamespace(output=result.stdout, exit_code=result.exit_code))


class ShellClient(_Resource):
    def exec_command(self, *, command: str, **_options: object) -> SimpleNamespace:
        check_open(self._client)
        result = shell.run(self._address, command, self._timeout)
        if not result.ran:
            raise error_for(result.status)
        return _response(result)


class FileClient(_Resource):
    def write_file(self, **_file: object) -> None:
        check_open(self._client)
        status = call("request", "file write", self._address, self._timeout)
        if status != "ok":
            raise error_for(status)

    def download_file(self, **_file: object) -> Iterator[bytes]:
        check_open(self._client)
        yield from shell.Download(self._address, self._timeout, error_for).chunks()


class Sandbox(Partial):
    def __init__(
        self, *, base_url: str, timeout: float | None = 60, httpx_client: Client | None = None
    ) -> None:
        client = httpx_client or Client(timeout=timeout)
        address = split_url(base_url)[1]
        keep_connection(client, address)
        # The SDK has no `close`, so providers dig for the client that owns the sockets.
        self._client_wrapper = SimpleNamespace(httpx_client=SimpleNamespace(httpx_client=client))
        self.shell = ShellClient(client, address, timeout)
        self.file = FileClient(client, address, timeout)


MODULES = [
    package_stand_in("agent_sandbox", Sandbox=Sandbox),
    package_stand_in("agent_sandbox.core.api_error", ApiError=ApiError),
]
