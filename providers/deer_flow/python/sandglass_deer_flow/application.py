"""Loads a checkout, and calls its provider directly where its own callers cannot be driven."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import cached_property
from types import ModuleType
from typing import Any, ClassVar

from sandglass import Server
from sandglass_guest import engine, supplies
from sandglass_guest.application import Application, hollow_package

from . import provisioner
from .conventions import CONVENTIONS
from .graph import Graph, load_wiring
from .modules import app_config_with, replacement
from .runs import with_config


def _get_app_config(*_source: object) -> object:
    life = engine.current.life
    life.was_observed = True
    return life.driver.adapter.app_config


class DeerFlow(Application):
    conventions = CONVENTIONS
    environment: ClassVar[dict[str, str]] = {
        "DEER_FLOW_HOME": "/srv/deer-flow",
        "PATH": "/usr/bin:/bin",
        "E2B_API_KEY": "valid",
    }

    @staticmethod
    def replacement(name: str) -> ModuleType | None:
        return replacement(name, hollow_package, _get_app_config)

    @staticmethod
    def preload(import_module: Callable[[str], ModuleType], class_path: str) -> None:
        module, _, name = class_path.partition(":")
        provider_class = getattr(import_module(module), name)
        supplies.register("wiring", "", load_wiring(import_module, provider_class))

    def own_servers(self) -> list[Server]:
        if self.gateway.backend != "provisioner":
            return []
        return provisioner.servers(
            self.gateway.config.get("deployment", {}), self.environment["DEER_FLOW_HOME"]
        )

    def make_agent_runtime(self) -> Graph | None:
        if self.gateway.backend == "host":
            engine.current.life.sandbox_folder = "/user-data/"
        wiring = supplies.find("wiring", "")
        for note in wiring.notes if wiring else ():
            engine.ask("note", note)
        if wiring is None or wiring.middleware is None:
            return None
        return Graph(wiring, self)

    @cached_property
    def app_config(self) -> object:
        settings = {
            key: value for key, value in self.gateway.config.items() if key not in ("deployment", "use")
        }
        if self.gateway.backend == "provisioner":
            settings |= provisioner.SETTINGS
        if self.gateway.backend == "host":
            settings["allow_host_bash"] = True
        section = self.gateway.import_module("deerflow.config.sandbox_config").SandboxConfig
        return app_config_with(section(use=self.class_path, **settings))

    def start(self) -> None:
        self.provider = with_config(self.provider_class, self.app_config)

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
        names = inspect.unwrap(self.provider_class.acquire).__code__.co_varnames
        return {"user_id": user_id} if "user_id" in names or "thread_id" not in names else {}
