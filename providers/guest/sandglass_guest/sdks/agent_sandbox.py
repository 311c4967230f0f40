"""The `agent_sandbox` SDK: the client of a sandbox container's HTTP API."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from types import SimpleNamespace

from ..engine import call
from ..refusal import Partial, package_stand_in
from ..seams import shell
from .http import Client, httpx_error
from .routes import split_url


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
        self._client.check_open()
        result = shell.run(self._address, command, self._timeout)
        if not result.ran:
            raise httpx_error(result.status)
        return _response(result)


class FileClient(_Resource):
    def write_file(self, **_file: object) -> None:
        self._client.check_open()
        status = call("request", "file write", self._address, self._timeout)
        if status != "ok":
            raise httpx_error(status)

    def download_file(self, **_file: object) -> Iterator[bytes]:
        self._client.check_open()
        yield from shell.Download(self._address, self._timeout, httpx_error).chunks()


class Sandbox(Partial):
    def __init__(
        self, *, base_url: str, timeout: float | None = 60, httpx_client: Client | None = None
    ) -> None:
        client = httpx_client or Client(timeout=timeout)
        address = split_url(base_url)[0]
        client.keep_connection_to(address)
        # The SDK has no `close`, so providers dig for the client that owns the sockets.
        self._client_wrapper = SimpleNamespace(httpx_client=SimpleNamespace(httpx_client=client))
        self.shell = ShellClient(client, address, timeout)
        self.file = FileClient(client, address, timeout)


MODULES = [
    package_stand_in("agent_sandbox", Sandbox=Sandbox),
    package_stand_in("agent_sandbox.core.api_error", ApiError=ApiError),
]
