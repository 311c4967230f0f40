"""deer-flow's sandbox providers, called as its tools, middleware and uploads route call them."""

from __future__ import annotations

import asyncio
from functools import cached_property
from types import ModuleType, SimpleNamespace
from typing import Any, ClassVar

from .. import engine
from ..seams import event_loop, shell
from .application import Application, Deployment, hollow_package

_HOLLOW = ("deerflow", "deerflow.runtime", "deerflow.utils", "deerflow.community")
_CONFIG = ("deerflow.config", "deerflow.config.app_config")
_UNRELATED = ("deerflow.skills", "deerflow.integrations")
_PROVISIONER_URL = "http://provisioner:8002"
_UPLOAD_PATH = "/mnt/user-data/uploads/report.txt"


class _Inert:
    """A part of the application that has nothing to do with sandboxes: absent, empty and silent."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return name.lower() if name.isupper() else self

    def __call__(self, *_arguments: object, **_keywords: object) -> _Inert:
        return self

    def __bool__(self) -> bool:
        return False

    def __str__(self) -> str:
        return "/nonexistent"


class _Section(SimpleNamespace):
    def __getattr__(self, name: str) -> Any:
        return getattr(_INERT, name)


_INERT = _Inert()


def _get_app_config() -> object:
    life = engine.current.life
    life.was_observed = True
    return life.adapter.app_config


class DeerFlow(Application):
    ENVIRONMENT: ClassVar[dict[str, str]] = {
        "DEER_FLOW_HOME": "/srv/deer-flow",
        "PATH": "/usr/bin:/bin",
        "E2B_API_KEY": "valid",
    }
    MUST_SUCCEED = ("boot", "start", "uses_mounts", "get")
    ON_HANDLE = ("execute", "upload", "download")

    def __init__(self, deployment: Deployment) -> None:
        super().__init__(deployment)
        self._handles: list[Any] = []
        self._takes_user = True
        self._loop: event_loop.VirtualLoop | None = None

    @staticmethod
    def replacement(name: str) -> ModuleType | None:
        if name in _HOLLOW:
            return hollow_package(name)
        if name in _CONFIG:
            return hollow_package(name, get_app_config=_get_app_config)
        if name.startswith(_UNRELATED):
            module = ModuleType(name)
            module.__dict__["__getattr__"] = _INERT.__getattr__
            return module
        return None

    @cached_property
    def app_config(self) -> object:
        settings = self.deployment.config()
        if self.deployment.backend == "provisioner":
            settings["provisioner_url"] = _PROVISIONER_URL
        section = self.deployment.load("deerflow.config.sandbox_config").SandboxConfig
        return _Section(
            sandbox=section(use=self.deployment.class_path, **settings),
            skills=_Section(container_path="/mnt/skills"),
            stream_bridge=None,
        )

    def start(self) -> None:
        code = self.provider_class.acquire.__code__
        self._takes_user = "user_id" in code.co_varnames or "thread_id" not in code.co_varnames
        self.provider = self.provider_class()

    def uses_mounts(self) -> bool:
        return bool(getattr(self.provider, "uses_thread_data_mounts", False))

    def acquire(self, thread_id: str, user_id: str, is_async: bool, cancel_after: float | None) -> str:
        user = {"user_id": user_id} if self._takes_user else {}
        if not is_async or not hasattr(self.provider, "acquire_async"):
            return str(self.provider.acquire(thread_id, **user))

        async def acquire_until_cancelled() -> object:
            task = asyncio.current_task()
            if cancel_after is not None and task is not None:
                task.get_loop().call_later(cancel_after, task.cancel)
            return await self.provider.acquire_async(thread_id, **user)

        if self._loop is None:
            self._loop = event_loop.start_in_background()
        return str(event_loop.run_coroutine_threadsafe(acquire_until_cancelled(), self._loop).result())

    def get(self, sandbox_id: str) -> int | None:
        sandbox = self.provider.get(sandbox_id)
        if sandbox is None:
            return None
        self._handles.append(sandbox)
        return len(self._handles) - 1

    def execute(self, handle: int) -> bytes:
        return str(self._handles[handle].execute_command(shell.TOOL_COMMAND)).encode(errors="replace")

    def upload(self, handle: int) -> None:
        self._handles[handle].update_file(_UPLOAD_PATH, b"uploaded")

    def download(self, handle: int, path: str) -> list[tuple[int, int]]:
        if not hasattr(self._handles[handle], "download_file"):
            raise NotImplementedError("this revision's sandboxes have no download_file")
        return shell.as_runs(self._handles[handle].download_file(path))

    def release(self, sandbox_id: str) -> None:
        self.provider.release(sandbox_id)

    def shutdown(self) -> None:
        """What the interpreter does when the gateway's server has returned."""
        handlers = engine.current.life.exit_handlers
        while handlers:
            handlers.pop()()
