"""deer-flow in a live gateway."""

from __future__ import annotations

import ast
import importlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from importlib.util import find_spec, resolve_name
from pathlib import Path
from types import ModuleType
from typing import Any

from sandglass_live.direct import AdapterApplication, BareAdapter, did_work
from sandglass_live.link import LINK, refuse
from sandglass_live.stand_ins import ModuleSupplier

from .live_sdk import sandbox_sdk
from .modules import app_config_with, replacement
from .runs import Run, arguments_for, read_wiring, upload_through, with_config

_REFUSALS = (
    "SandboxBeingDestroyed",
    "SandboxCapacityExceeded",
    "SandboxIdentityCollision",
    "SandboxClientTeardown",
)
_SANDBOX_USES = {
    "execute_command": did_work,
    "execute_command_in_scope": did_work,
    "update_file": lambda _: True,
}


def _hollow_package(name: str, /, **members: object) -> ModuleType:
    folders = [folder for root in sys.path if (folder := Path(root, *name.split("."))).is_dir()]

    def exported(member: str) -> object:
        for file in (folder / "__init__.py" for folder in folders):
            for node in ast.parse(file.read_bytes() if file.exists() else "").body:
                if isinstance(node, ast.ImportFrom) and node.module:
                    for each in node.names:
                        if member == (each.asname or each.name):
                            source = resolve_name("." * node.level + node.module, name)
                            return getattr(importlib.import_module(source), each.name)
        raise AttributeError(member)

    package = ModuleType(name)
    vars(package).update(members, __path__=list(map(str, folders)), __getattr__=exported)
    return package


@contextmanager
def _where_present(notes: list[str], part: str, _instead: str, _modules: tuple[str, ...]) -> Iterator[None]:
    try:
        yield
    except (ImportError, KeyError, AttributeError, TypeError) as error:
        if part == "middleware and tools":
            raise
        notes.append(repr(error))


def _watch_provider(kind: Any) -> None:
    def has_handle(sandbox: object) -> bool:
        if sandbox is not None and "_is_watched" not in vars(sandbox):
            uses = {name: is_ok for name, is_ok in _SANDBOX_USES.items() if hasattr(sandbox, name)}
            watched = {
                name: LINK.noting(getattr(sandbox, name), "uses", "used", ok) for name, ok in uses.items()
            }
            vars(sandbox).update(watched, _is_watched=True)
        return sandbox is not None

    kind.get = LINK.noting(kind.get, "", "got", has_handle)
    kind.release = LINK.noting(kind.release, "releases", "", bool)
    for name in ("acquire", "acquire_async"):
        if hasattr(kind, name):
            setattr(kind, name, LINK.noting(getattr(kind, name), "acquires", "acquired", bool))


class ProviderAdapter(BareAdapter):
    """For a checkout whose own callers cannot be played."""

    provider: Any

    def _user(self, user_id: str) -> dict[str, str]:
        return arguments_for(self.provider.acquire, user_id=user_id)

    def acquire(self, thread_id: str, user_id: str) -> Any:
        return self.provider.acquire(thread_id, **self._user(user_id))

    def has_async(self) -> bool:
        return hasattr(self.provider, "acquire_async")

    def acquire_async(self, thread_id: str, user_id: str) -> Any:
        return self.provider.acquire_async(thread_id, **self._user(user_id))

    def get(self, sandbox_id: str) -> Any:
        return self.provider.get(sandbox_id)

    def call(self, sandbox: Any, command: str) -> Any:
        return sandbox.execute_command(command)

    def upload(self, sandbox: Any, path: str, content: bytes) -> None:
        sandbox.update_file(path, content)

    def release(self, sandbox_id: str) -> None:
        self.provider.release(sandbox_id)


class LiveRun(Run):
    async def aclose(self) -> None:
        if closing := super().aclose():
            await closing


class LiveApplication(AdapterApplication):
    calls_tools_on_loop = False

    def __init__(self, setup: Any, name: str, config: dict[str, Any]) -> None:
        self._deployment = config.pop("deployment", {})
        self._config = config
        own_home = "" if self._deployment.get("shared_home", True) else f"-{os.getpid()}"
        os.environ["DEER_FLOW_HOME"] = str(Path.home() / f"deer-flow{own_home}")
        supply = partial(
            replacement, hollow_package=_hollow_package, get_app_config=lambda *_: self.app_config
        )
        sys.meta_path.insert(0, ModuleSupplier(supply))
        LINK.note(
            "stands in", name="the agent framework, and the parts of deer-flow that do not touch sandboxes"
        )
        if find_spec("agent_sandbox") is None:
            LINK.note("stands in", name="agent_sandbox, which is not installed")
            sys.meta_path.insert(0, ModuleSupplier(sandbox_sdk))
        super().__init__(setup, name, config)
        module, _, class_name = setup.use.partition(":")
        self._provider_class = getattr(importlib.import_module(module), class_name)
        self.is_web_server = setup.own_callers
        if setup.own_callers:
            self.wiring = read_wiring(importlib.import_module, _where_present)
            self.middleware = [kind() for kind in self.wiring.middleware or ()]
            _watch_provider(self._provider_class)
        # What a first call would load takes a good part of a second.
        for warm_up in ("redis", "httpx._transports.default", "httpcore", "anyio._backends._asyncio"):
            if find_spec(warm_up.partition(".")[0]):
                importlib.import_module(warm_up)

    def load_adapter(self) -> Any:
        return ProviderAdapter

    @cached_property
    def app_config(self) -> object:
        section = importlib.import_module("deerflow.config.sandbox_config").SandboxConfig
        return app_config_with(section(use=self.setup.use, **self._config))

    def is_refusal(self, error: BaseException) -> bool:
        return type(error).__name__.startswith(_REFUSALS)

    def start(self) -> None:
        if not self.setup.own_callers:
            self.adapter.provider = with_config(self._provider_class, self.app_config)
        elif self._deployment.get("eager_start"):
            with_config(self.wiring.get_provider, self.app_config)

    def new_run(self, request: dict[str, Any], parent: Any) -> Any:
        if not self.setup.own_callers:
            return super().new_run(request, parent)
        saved = {} if parent else request["state"]
        return LiveRun(self, request["thread"], request["user"], parent, request["caller"], saved)

    def uploader(self, thread: str, user: str) -> Any:
        if not self.setup.own_callers:
            return super().uploader(thread, user)
        route = self.wiring.upload_route or refuse(
            f"this checkout's uploads route: {self.wiring.upload_notes[0]}"
        )
        return partial(upload_through, route, self.wiring, self.app_config, thread, user)
