"""The `ucloud_sandbox` SDK, on the fake cloud."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

from ..engine import call
from ..refusal import Partial, package_stand_in
from ..seams import shell
from .http import HTTPX_ERRORS, error_classes

_ERRORS = error_classes(
    Exception,
    SandboxException="",
    AuthenticationException="",
    TimeoutException="SandboxException",
    RateLimitException="SandboxException",
    CommandExitException="SandboxException",
    NotFoundException="SandboxException",
    FileNotFoundException="NotFoundException",
    SandboxNotFoundException="NotFoundException",
)
_REQUEST_TIMEOUT = 60


def _error(surface: str, status: str) -> Exception:
    name, message = call("sdk_error", f"ucloud-{surface}", status)
    return (_ERRORS.get(name) or HTTPX_ERRORS[name])(message)


def _check(surface: str, status: str) -> None:
    if status != "ok":
        raise _error(surface, status)


class _Part(Partial):
    def __init__(self, machine: int) -> None:
        self._machine = machine


class Commands(_Part):
    def run(self, command: str, timeout: float | None = 60, **_options: object) -> SimpleNamespace:
        result = shell.run(self._machine, command, timeout or None)
        outcome = SimpleNamespace(stdout=result.stdout, stderr=result.stderr, exit_code=result.exit_code)
        if result.status == "ok":
            return outcome
        error = _error("command", result.status)
        if result.ran:
            vars(error).update(vars(outcome))
        raise error


class Filesystem(_Part):
    def write(self, _path: str, _content: object, request_timeout: float = _REQUEST_TIMEOUT) -> None:
        _check("transfer", call("request", "file write", self._machine, request_timeout))

    def list(self, _path: str, depth: int = 1, request_timeout: float = _REQUEST_TIMEOUT) -> Any:
        """The workloads' programs leave no files."""
        _check("command", call("request", "file listing", self._machine, request_timeout))
        return []


class Sandbox(_Part):
    def __init__(self, machine: int) -> None:
        super().__init__(machine)
        self.sandbox_id = f"sandbox-{machine}"
        self.commands = Commands(machine)
        self.files = Filesystem(machine)

    @classmethod
    def create(
        cls,
        timeout: float = 300,
        api_key: str = "",
        api_url: str = "",
        request_timeout: float = _REQUEST_TIMEOUT,
        **_options: object,
    ) -> Sandbox:
        status, machine = call("machine_create", api_key, api_url, "", timeout, True, request_timeout)
        _check("control", status)
        return cls(machine)

    def set_timeout(self, timeout: float, request_timeout: float = _REQUEST_TIMEOUT) -> None:
        _check("control", call("machine_set_lifetime", self._machine, timeout, request_timeout))

    def kill(self, request_timeout: float = _REQUEST_TIMEOUT) -> bool:
        status = call("machine_terminate", self._machine, request_timeout)
        if status == "gone":
            return False
        _check("control", status)
        return True


MODULES = [package_stand_in("ucloud_sandbox", Sandbox=Sandbox, **_ERRORS)]
