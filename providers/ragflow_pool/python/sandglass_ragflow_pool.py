"""RAGFlow's executor manager, called as its `/run` route is. Each call borrows a container from its pool."""

from __future__ import annotations

import base64
import os
from collections.abc import Callable
from types import ModuleType
from typing import Any

from sandglass_guest.application import Application
from sandglass_guest.refusal import package_stand_in

_PROGRAM = base64.b64encode(b"def main():\n    return 1\n").decode()
_EXIT_CODE_OF_TIMEOUT = -124
_SETTINGS = {"pool_size": "SANDBOX_EXECUTOR_MANAGER_POOL_SIZE", "timeout": "SANDBOX_TIMEOUT"}


class PoolIsBusy(RuntimeError):
    pass


class TaskTimedOut(RuntimeError):
    pass


class _Limiter:
    """Every request is allowed: the route's rate limit is no part of the pool."""

    def __init__(self, **_options: object) -> None:
        pass

    def limit(self, _rate: str) -> Callable[[object], object]:
        return lambda route: route


class ExecutorManager(Application):
    pooled = True
    refusals = (PoolIsBusy, TaskTimedOut)

    @staticmethod
    def tested_module(class_path: str) -> str:
        return ""

    @staticmethod
    def replacement(name: str) -> ModuleType | None:
        return package_stand_in(name, Limiter=_Limiter) if name.partition(".")[0] == "slowapi" else None

    @staticmethod
    def preload(import_module: Callable[[str], ModuleType], class_path: str) -> None:
        """The rest reads the environment as it is imported, so it has to wait for the settings."""
        import_module("core.container")
        import_module("models.schemas")
        import_module("services.security")

    async def start(self) -> None:
        for key, value in self.gateway.config.items():
            os.environ[_SETTINGS[key]] = f"{value}s" if key == "timeout" else str(value)
        self.provider = self.gateway.import_module("core.config").init()(None)
        await self.provider.__aenter__()

    def acquire(self, thread_id: str, user_id: str) -> str:
        return ""

    async def call(self, sandbox: Any, command: str) -> str:
        request = self.gateway.import_module("models.schemas").CodeExecutionRequest(code_b64=_PROGRAM)
        result = await self.gateway.import_module("api.handlers").run_code_handler(request, None)
        if result.detail == "no_available_container":
            raise PoolIsBusy(result.stderr)
        if result.exit_code == _EXIT_CODE_OF_TIMEOUT:
            raise TaskTimedOut(result.stderr)
        if result.exit_code != 0:
            raise RuntimeError(result.stderr.strip() or f"exit code {result.exit_code}")
        return str(result.stdout)

    def release(self, sandbox_id: str) -> None:
        pass

    async def shutdown(self) -> None:
        await self.provider.__aexit__(None, None, None)


APPLICATION = ExecutorManager
