"""The `boxlite` SDK, on the fake micro-VM runtime."""

from __future__ import annotations

import asyncio
from functools import partial
from types import SimpleNamespace
from typing import Any

from ..engine import call
from ..refusal import Partial, package_stand_in, refuse
from ..servers import shell
from .parts import in_background

_MESSAGES = {
    "gone": "box has been stopped",
    "name-taken": "a box with this name already exists",
    "broken": "vsock disconnected",
    "refused": "transport not ready",
}


class TimeoutError(Exception):
    pass


def _check(status: str) -> None:
    if status == "timed-out":
        raise TimeoutError("Command timed out")
    if status != "ok":
        raise RuntimeError(_MESSAGES.get(status, "internal error"))


class _Box(Partial):
    def __init__(self, machine: int) -> None:
        self._machine = machine

    def exec(self, *arguments: str, timeout: float | None = None, **_options: object) -> SimpleNamespace:
        result = shell.run(self._machine, shell.script_of(arguments), timeout)
        if result.status == "broken":
            # The SDK swallows an error in the stream of output.
            return SimpleNamespace(exit_code=-1, stdout="", stderr="")
        if not result.ran:
            _check(result.status)
        return SimpleNamespace(exit_code=result.exit_code, stdout=result.stdout, stderr=result.stderr)

    def stop(self) -> None:
        status = call("machine_terminate", self._machine, None)
        if status != "gone":
            _check(status)


class SyncBox(_Box):
    def exec(self, *arguments: str, timeout: float | None = None, **options: object) -> SimpleNamespace:
        if unknown := sorted(options.keys() - {"args", "env", "tty"}):
            raise TypeError(f"SyncBox.exec() got an unexpected keyword argument {unknown[-1]!r}")
        refuse("the stream of output that SyncBox.exec returns")


class SimpleBox(Partial):
    def __init__(self, name: str = "", **_options: object) -> None:
        self._name = name
        self._box: _Box | None = None

    @property
    def id(self) -> str:
        return f"box-{self._started()._machine}"

    async def start(self) -> SimpleBox:
        status, machine = await in_background(
            partial(call, "machine_create", "", "", self._name, 0, True, "", 0, None)
        )
        _check(status)
        self._box = _Box(machine)
        return self

    async def exec(self, *arguments: str, **options: Any) -> Any:
        return await in_background(partial(self._started().exec, *arguments, **options))

    async def stop(self) -> None:
        await in_background(self._started().stop)
        self._box = None

    def _started(self) -> _Box:
        if self._box is None:
            raise RuntimeError("Box not started.")
        return self._box


class SyncBoxlite(Partial):
    @classmethod
    def default(cls) -> SyncBoxlite:
        return cls()

    def start(self) -> SyncBoxlite:
        if asyncio._get_running_loop() is not None:
            raise RuntimeError("Cannot use SyncBoxlite inside an asyncio loop.")
        return self

    def stop(self) -> None:
        """Stopping this handle on the runtime leaves the boxes running."""

    def list_info(self) -> list[SimpleNamespace]:
        return [SimpleNamespace(name=name) for name in self._machines()]

    def get(self, name: str) -> SyncBox | None:
        machine = self._machines().get(name)
        return None if machine is None else SyncBox(machine)

    def _machines(self) -> dict[str, int]:
        status, records = call("machine_list", None)
        _check(status)
        return {name: machine for name, _, machine, *_ in records}


MODULES = [
    package_stand_in("boxlite", SimpleBox=SimpleBox, SyncBoxlite=SyncBoxlite, TimeoutError=TimeoutError)
]
