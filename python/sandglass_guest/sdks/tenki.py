"""The `tenki_sandbox` SDK, on the fake cloud."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator
from types import SimpleNamespace
from typing import Any

from ..engine import ask, call
from ..refusal import Partial, package_stand_in, refuse
from ..servers import shell, transfers
from .parts import error_classes

_ERRORS = error_classes(
    Exception,
    SandboxError="",
    **dict.fromkeys(
        "UnauthorizedError SessionNotFoundError SessionTerminatedError InvalidStateError CommandTimeoutError "
        "QuotaExceededError RateLimitedError StreamClosedError CapabilityUnavailableError".split(),
        "SandboxError",
    ),
    PrimitiveTimeoutError="CapabilityUnavailableError",
)
_ERRORS["FileNotFoundError"] = type("FileNotFoundError", (_ERRORS["SandboxError"], FileNotFoundError), {})
_CREATE_TIMEOUT = 180
_DEFAULT_LIFETIME = 1800
_WAIT_PAST_TIMEOUT = 5


def _error(status: str) -> Exception:
    name, message = call("sdk_error", "tenki", status)
    error: Exception = _ERRORS[name](message)
    return error


def _check(status: str) -> None:
    if status != "ok":
        raise _error(status)


class SandboxFS(Partial):
    def __init__(self, machine: int, timeout: float | None) -> None:
        self._machine = machine
        self._timeout = timeout

    def write_text(self, path: str, content: object) -> None:
        transfers.write(self._machine, path, content, self._timeout, _error)

    write_bytes = write_text

    def write_stream(self, path: str, chunks: Iterable[bytes]) -> None:
        self.write_text(path, b"".join(chunks))

    def mkdir(self, path: str) -> None:
        contents = transfers.reach("file write", self._machine, self._timeout, _error)
        contents.make_directory(contents.absolute(path))

    def read_stream(self, path: str) -> Iterator[bytes]:
        yield from transfers.read(
            self._machine, path, self._timeout, _error, _ERRORS["FileNotFoundError"](path)
        )

    def read_bytes(self, path: str) -> bytes:
        return b"".join(self.read_stream(path))

    def read_text(self, path: str) -> str:
        return self.read_bytes(path).decode()

    def list(self, path: str) -> Any:
        contents = transfers.reach("file listing", self._machine, self._timeout, _error)
        if contents.names_in(contents.absolute(path)):
            refuse("Tenki's listing of a folder that has files")
        return []


class Sandbox(Partial):
    def __init__(self, machine: int, timeout: float | None) -> None:
        self.id = f"session-{machine}"
        self.fs = SandboxFS(machine, timeout)
        self._machine = machine
        self._timeout = timeout

    def wait_ready(self, timeout: float = _CREATE_TIMEOUT) -> None:
        _check(call("machine_wait", self._machine, timeout))

    def exec(
        self, *arguments: str, timeout: float | None = None, cwd: str | None = None, **_options: object
    ) -> SimpleNamespace:
        result = shell.run(self._machine, shell.script_of(arguments), timeout, directory=cwd or "")
        if result.status == "timed-out":
            # The service ends the command and reports its exit. Only silence raises, and as a builtin.
            if ask("was_cut_short"):
                return SimpleNamespace(exit_code=-1, stdout_text="", stderr_text="")
            time.sleep(_WAIT_PAST_TIMEOUT)
            raise TimeoutError("timed out waiting for command")
        if not result.ran:
            raise _error(result.status)
        return SimpleNamespace(
            exit_code=result.exit_code, stdout_text=result.stdout, stderr_text=result.stderr
        )

    def close(self) -> None:
        _check(call("machine_terminate", self._machine, self._timeout))

    terminate = close


class Client(Partial):
    def __init__(
        self, auth_token: str | None = None, base_url: str | None = None, timeout: float | None = None
    ) -> None:
        # With no token the SDK reads one from the environment, which is taken to be valid.
        self._credentials = auth_token or "valid", base_url or ""
        self._timeout = timeout

    def who_am_i(self) -> SimpleNamespace:
        _check(call("machine_identify", *self._credentials, self._timeout))
        project = SimpleNamespace(id="project", name="project")
        return SimpleNamespace(
            workspaces=[SimpleNamespace(id="workspace", name="workspace", projects=[project])]
        )

    def create(
        self,
        *,
        name: str = "",
        max_duration: float = _DEFAULT_LIFETIME,
        wait: bool = True,
        **_options: object,
    ) -> Sandbox:
        status, machine = call(
            "machine_create", *self._credentials, name, max_duration, wait, "", 0, _CREATE_TIMEOUT
        )
        _check(status)
        return Sandbox(machine, self._timeout)


_errors = package_stand_in("tenki_sandbox.errors", **_ERRORS)
MODULES = [
    _errors,
    package_stand_in("tenki_sandbox", Client=Client, Sandbox=Sandbox, errors=_errors, **_ERRORS),
]
