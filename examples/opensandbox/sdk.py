"""As much of the `opensandbox` SDK as deer-flow's provider uses, on sandglass's fake cloud."""

from collections.abc import Callable
from datetime import timedelta
from types import SimpleNamespace
from typing import Any

import sandglass
from sandglass import cloud

REQUEST_SECONDS = 30


class SandboxApiException(Exception):
    def __init__(self, status: str) -> None:
        super().__init__(status)
        self.status_code = {"gone": 404, "rate-limited": 429, "server-error": 500}.get(status)


def ask(
    request: Callable[..., Any], *arguments: object, timeout: float = REQUEST_SECONDS, **options: object
) -> Any:
    try:
        return request(*arguments, timeout=timeout, **options)
    except cloud.CloudError as error:
        raise SandboxApiException(error.status) from None


class SandboxSync:
    def __init__(self, machine: cloud.Machine) -> None:
        self.machine = machine
        self.id = machine.id
        self.commands = self.files = self

    @classmethod
    def create(
        cls, _image: str, timeout: timedelta | None, ready_timeout: timedelta, **_options: object
    ) -> "SandboxSync":
        sandbox = cls(ask(cloud.create, lifetime=timeout and timeout.total_seconds(), wait=False))
        try:
            ask(sandbox.machine.wait_until_ready, timeout=ready_timeout.total_seconds())
        except SandboxApiException:
            sandbox.destroy()
            raise
        return sandbox

    def run(self, command: str, opts: Any) -> SimpleNamespace:
        output = ask(self.machine.run, command, timeout=opts.timeout.total_seconds())
        logs = SimpleNamespace(stdout=[SimpleNamespace(text=output.stdout)], stderr=[])
        return SimpleNamespace(exit_code=output.exit_code, logs=logs)

    def write_file(self, path: str, content: bytes, mode: int) -> None:
        ask(lambda: self.machine.write_file(path=path, content=content))

    def renew(self, lifetime: timedelta) -> None:
        ask(self.machine.set_lifetime, lifetime.total_seconds())

    def destroy(self) -> None:
        ask(self.machine.stop)


sandglass.supply_module("opensandbox.sync", SandboxSync=SandboxSync)
sandglass.supply_module("opensandbox.config.connection_sync", ConnectionConfigSync=SimpleNamespace)
sandglass.supply_module("opensandbox.models.execd", RunCommandOpts=SimpleNamespace)
