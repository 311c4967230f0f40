"""The fake cloud, on which an adapter builds an SDK or an HTTP service of its own.

Its machines meet the cloud's faults, and are judged by every invariant. Run with `--backend cloud`.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

__all__ = ["CloudError", "Machine", "Output", "create", "machines"]

_ID_PREFIX = "sandbox-"
# As the engine numbers them.
_AT_EXPIRY = ("stop", "pause", "pause-until-used")


class CloudError(Exception):
    """If a supplied HTTP service lets it escape, the client meets what it stands for."""

    def __init__(self, status: str) -> None:
        super().__init__(status)
        # Such as "gone", "paused", "rate-limited", "server-error", "timed-out", "refused" or "broken".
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
    # As it was when it was listed.
    paused: bool = field(default=False, compare=False)

    @classmethod
    def at(cls, port: int) -> Machine:
        """The container or Pod that publishes this port, for a service that stands for its server."""
        from sandglass_guest.servers import hosts

        return cls._with_address(hosts.locate("localhost", port)[1])

    @classmethod
    def _with_address(cls, address: int) -> Machine:
        return cls(f"{_ID_PREFIX}{address}")

    @property
    def _address(self) -> int:
        number = self.id.removeprefix(_ID_PREFIX)
        if not number.removeprefix("-").isdecimal():
            raise CloudError("gone")
        return int(number)

    def _error(self, status: str) -> CloudError:
        from sandglass_guest import engine

        is_paused = status in ("gone", "name-taken") and engine.ask("machine_is_asleep", self._address)
        return CloudError("paused" if is_paused else "gone" if status == "name-taken" else status)

    def _call(self, *request: object, timeout: float | None) -> Any:
        try:
            return _call(*request, timeout=timeout)
        except CloudError as error:
            raise self._error(error.status) from None

    def wait_until_ready(self, timeout: float | None = None) -> None:
        self._call("machine_wait", self._address, timeout=timeout)

    def ping(self, timeout: float | None = None) -> None:
        self._call("relay", "readiness poll", self._address, timeout=timeout)

    def run(self, command: str, timeout: float | None = None, *, cwd: str = "") -> Output:
        from sandglass_guest.servers import shell

        result = shell.run(self._address, command, _or_clients(timeout), "relay", cwd)
        if not result.ran:
            raise self._error(result.status)
        return Output(result.exit_code, result.stdout, result.stderr)

    def write_file(
        self, timeout: float | None = None, *, path: str = "file", content: bytes | str = b""
    ) -> None:
        from sandglass_guest.servers import transfers

        transfers.write(self._address, path, content, _or_clients(timeout), self._error)

    def read_file(self, timeout: float | None = None, *, path: str = "") -> bytes:
        """With no path, or in a download: the file that the caller is meant to download."""
        from sandglass_guest.servers import transfers

        if not path:
            return b"".join(transfers.Download(self._address, _or_clients(timeout), self._error).chunks())
        return b"".join(
            transfers.read(self._address, path, _or_clients(timeout), self._error, CloudError("not-found"))
        )

    def set_lifetime(self, lifetime: float, timeout: float | None = None) -> None:
        """The cloud reaps it this long from now."""
        self._call("machine_set_lifetime", self._address, lifetime, timeout=timeout)

    def pause(self, timeout: float | None = None) -> None:
        """It keeps its files, and has no lifetime, until it is resumed. Requests to it fail as "paused"."""
        self._call("machine_pause", self._address, timeout=timeout)

    def resume(self, lifetime: float | None = None, timeout: float | None = None) -> None:
        """Returns once it runs. It then lives for `lifetime`, or for as long as it was made to.

        If it runs already, `lifetime` can only extend its life.
        """
        self._call("machine_extend_lifetime", self._address, lifetime or 0, timeout=timeout)

    def is_paused(self, timeout: float | None = None) -> bool:
        return bool(self._call("machine_describe", self._address, timeout=timeout)[0] == "paused")

    def stop(self, timeout: float | None = None) -> None:
        _call("machine_terminate", self._address, timeout=timeout)


def create(
    name: str = "",
    *,
    lifetime: float | None = None,
    labels: Mapping[str, str] | None = None,
    wait: bool = True,
    at_expiry: Literal["stop", "pause", "pause-until-used"] = "stop",
    timeout: float | None = None,
) -> Machine:
    """With no `lifetime`, it lives until it is stopped. Any request resumes a "pause-until-used" one."""
    if at_expiry not in _AT_EXPIRY:
        raise ValueError(f"at_expiry must be one of {', '.join(_AT_EXPIRY)}, and not {at_expiry!r}")
    described = json.dumps(dict(labels or {}))
    number = _call(
        "machine_create",
        "valid",
        "",
        name,
        lifetime or 0,
        wait,
        described,
        _AT_EXPIRY.index(at_expiry),
        timeout=timeout,
    )
    return Machine(f"{_ID_PREFIX}{number}", name, dict(labels or {}))


def machines(timeout: float | None = None) -> list[Machine]:
    """Those that are alive, paused or not, oldest first."""
    return [
        Machine(f"{_ID_PREFIX}{number}", name, json.loads(labels or "{}"), state == "paused")
        for name, _, number, _, state, labels in _call("machine_list", timeout=timeout)
    ]
