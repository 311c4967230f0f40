"""deer-flow's sandbox providers, called as its tools, middleware and uploads route call them."""

from __future__ import annotations

from functools import cached_property
from types import ModuleType, SimpleNamespace
from typing import Any, ClassVar

from sandglass_guest import engine
from sandglass_guest.application import Application, hollow_package

_HOLLOW = ("deerflow", "deerflow.runtime", "deerflow.utils", "deerflow.community")
_CONFIG = ("deerflow.config", "deerflow.config.app_config")
_UNRELATED = ("deerflow.skills", "deerflow.integrations")
_PROVISIONER_URL = "http://provisioner:8002"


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
    return life.driver.adapter.app_config


class DeerFlow(Application):
    environment: ClassVar[dict[str, str]] = {
        "DEER_FLOW_HOME": "/srv/deer-flow",
        "PATH": "/usr/bin:/bin",
        "E2B_API_KEY": "valid",
    }
    _takes_user = True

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
        settings = dict(self.gateway.config)
        if self.gateway.backend == "provisioner":
            settings["provisioner_url"] = _PROVISIONER_URL
        section = self.gateway.import_module("deerflow.config.sandbox_config").SandboxConfig
        return _Section(
            sandbox=section(use=self.class_path, **settings),
            skills=_Section(container_path="/mnt/skills"),
            stream_bridge=None,
        )

    def start(self) -> None:
        if self.gateway.backend == "host":
            engine.current.life.sandbox_folder = "/user-data/"
        code = self.provider_class.acquire.__code__
        self._takes_user = "user_id" in code.co_varnames or "thread_id" not in code.co_varnames
        self.provider = self.provider_class()

    def acquire(self, thread_id: str, user_id: str) -> Any:
        return self.provider.acquire(thread_id, **self._user(user_id))

    def has_async(self) -> bool:
        return hasattr(self.provider, "acquire_async")

    async def acquire_async(self, thread_id: str, user_id: str) -> Any:
        return await self.provider.acquire_async(thread_id, **self._user(user_id))

    def get(self, sandbox_id: str) -> Any:
        return self.provider.get(sandbox_id)

    def call(self, sandbox: Any, command: str) -> Any:
        return sandbox.execute_command(command)

    def takes_uploads(self) -> bool:
        return not getattr(self.provider, "uses_thread_data_mounts", False)

    def upload(self, sandbox: Any, path: str, content: bytes) -> None:
        sandbox.update_file(path, content)

    def download(self, sandbox: Any, path: str) -> Any:
        if not hasattr(sandbox, "download_file"):
            return super().download(sandbox, path)
        return sandbox.download_file(path)

    def release(self, sandbox_id: str) -> None:
        self.provider.release(sandbox_id)

    def _user(self, user_id: str) -> dict[str, str]:
        return {"user_id": user_id} if self._takes_user else {}


APPLICATION = DeerFlow
