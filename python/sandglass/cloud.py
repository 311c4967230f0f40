"""The fake cloud, on which an adapter builds an SDK or an HTTP service of its own.

Its machines meet the cloud's faults, and are judged by every invariant. Run with `--backend cloud`.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

__all__ = ["CloudError", "Machine", "Output", "create", "machines"]

_ID_PREFIX = "sandbox-"


class CloudError(Exception):
    """If a supplied HTTP service lets it escape, the client meets what it stands for."""

    def __init__(self, status: str) -> None:
        super().__init__(status)
        # Such as "gone", "rate-limited", "server-error", "timed-out", "refused" or "broken".
        self.status = status


class Output(NamedTuple):
    exit_code: int
    stdout: str
    stderr: str


def _or_clients(timeout: float | None) -> float | None:
    from sandglass_guest.servers.messages import timeout_of_client

    return timeout_of_client.get() if timeout is None else timeout


def _call(*request: object, timeout: float | None) -> Any:
    from sandglass_guest import engine

    answer = engine.call(*request, _or_clients(timeout))
    status, value = (answer, None) if isinstance(answer, str) else answer
    if status != "ok":
        raise CloudError(status)
    return value


@dataclass(frozen=True)
class Machine:
    """`Machine(id)` names one that exists, or did. Times are in seconds."""

    id: str
    name: str = ""
    labels: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def at(cls, port: int) -> Machine:
        """The container that publishes this port, for a service that stands for its server."""
        from sandglass_guest import engine

        return cls(f"{_ID_PREFIX}{engine.ask('docker_address_behind', port) or port}")

    @property
    def _address(self) -> int:
        number = self.id.removeprefix(_ID_PREFIX)
        if not number.isdecimal():
            raise CloudError("gone")
        return int(number)

    def wait_until_ready(self, timeout: float | None = None) -> None:
        _call("machine_wait", self._address, timeout=timeout)

    def ping(self, timeout: float | None = None) -> None:
        _call("request", "readiness poll", self._address, timeout=timeout)

    def run(self, command: str, timeout: float | None = None, *, cwd: str = "") -> Output:
        from sandglass_guest.servers import shell

        result = shell.run(self._address, command, _or_clients(timeout), directory=cwd)
        if not result.ran:
            raise CloudError(result.status)
        return Output(result.exit_code, result.stdout, result.stderr)

    def write_file(
        self, timeout: float | None = None, *, path: str = "file", content: bytes | str = b""
    ) -> None:
        from sandglass_guest.servers import transfers

        transfers.write(self._address, path, content, _or_clients(timeout), CloudError)

    def read_file(self, timeout: float | None = None, *, path: str = "") -> bytes:
        """With no path, or in a download: the file that the caller is meant to download."""
        from sandglass_guest.servers import transfers

        if not path:
            return b"".join(transfers.Download(self._address, timeout, CloudError).chunks())
        return b"".join(
            transfers.read(self._address, path, _or_clients(timeout), CloudError, CloudError("not-found"))
        )

    def set_lifetime(self, lifetime: float, timeout: float | None = None) -> None:
        """The cloud reaps it this long from now."""
        _call("machine_set_lifetime", self._address, lifetime, timeout=timeout)

    def stop(self, timeout: float | None = None) -> None:
        _call("machine_terminate", self._address, timeout=timeout)


def create(
    name: str = "",
    *,
    lifetime: float | None = None,
    labels: Mapping[str, str] | None = None,
    wait: bool = True,
    timeout: float | None = None,
) -> Machine:
    """With no `lifetime`, it lives until it is stopped."""
    described = json.dumps(dict(labels or {}))
    number = _call("machine_create", "valid", "", name, lifetime or 0, wait, described, timeout=timeout)
    return Machine(f"{_ID_PREFIX}{number}", name, dict(labels or {}))


def machines(timeout: float | None = None) -> list[Machine]:
    """Those that are alive, oldest first."""
    return [
        Machine(f"{_ID_PREFIX}{number}", name, json.loads(labels or "{}"))
        for name, _, number, _, _, labels in _call("machine_list", timeout=timeout)
    ]
