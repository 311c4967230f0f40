"""Callers that use a provider directly, through an adapter."""

from __future__ import annotations

import asyncio
import importlib
import inspect
import os
import runpy
import sys
from collections.abc import Awaitable
from concurrent.futures import Future
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

from .link import LINK, refuse
from .sandbox_server import WORK_OUTPUT
from .setup import Setup


def did_work(output: object) -> bool:
    return str(output).startswith(WORK_OUTPUT)


class BareAdapter:
    """Takes the place of `sandglass.Adapter`."""

    environment: dict[str, str] = {}
    pooled = False
    refusals: tuple[type[BaseException], ...] = ()

    def __init__(self, gateway: Any) -> None:
        self.gateway = gateway

    def get(self, sandbox_id: str) -> Any:
        return sandbox_id

    def has_async(self) -> bool:
        return hasattr(self, "acquire_async")

    def shutdown(self) -> None:
        pass


class DirectRun:
    """Its methods run on a thread. It acquires at its first call, does `get` before each, and releases."""

    def __init__(self, application: AdapterApplication, thread: str, user: str, is_async: bool) -> None:
        self._adapter = application.adapter
        self._loop = application.loop
        self._tenant = thread, user
        self._is_async = is_async
        self._acquiring: Future[Any] | None = None
        self.sandbox_id: str | None = None
        self.saved: dict[str, object] = {}

    def _do(self, method: str, *arguments: object) -> Any:
        async def wait(outcome: Awaitable[object]) -> object:
            return await outcome

        outcome = getattr(self._adapter, method)(*arguments)
        if not inspect.isawaitable(outcome):
            return outcome
        running = asyncio.run_coroutine_threadsafe(wait(outcome), self._loop)
        self._acquiring = running if method.startswith("acquire") else None
        return running.result()

    def _handle(self) -> Any:
        get = LINK.noting(self._do, "", "got", lambda handle: handle is not None)
        if self.sandbox_id is not None and (handle := get("get", self.sandbox_id)) is not None:
            return handle
        method = "acquire_async" if self._is_async and self._adapter.has_async() else "acquire"
        self.sandbox_id = LINK.noting(self._do, "acquires", "acquired", lambda _id: True)(
            method, *self._tenant
        )
        if (handle := get("get", self.sandbox_id)) is None:
            raise LookupError("no sandbox after acquiring one")
        return handle

    def begin(self) -> None:
        pass

    def call_tool(self, command: str) -> str:
        handle = self._handle()
        return str(LINK.noting(self._do, "uses", "used", did_work)("call", handle, command))

    def upload(self) -> None:
        handle = self._handle()
        LINK.noting(self._do, "uses", "used", lambda _none: True)(
            "upload", handle, "/tmp/report.txt", b"uploaded"
        )

    def cancel(self) -> None:
        if self._acquiring:
            self._acquiring.cancel()

    def end(self) -> None:
        LINK.note("releases")
        if self.sandbox_id is not None:
            self._do("release", self.sandbox_id)

    def close(self) -> None:
        pass


class AdapterApplication:
    """What a gateway runs. An application with callers of its own overrides some of this."""

    # Whether it ends as a web server does, and not by the adapter's `shutdown`.
    is_web_server = False

    def __init__(self, setup: Setup, name: str, config: dict[str, Any]) -> None:
        self.setup = setup
        self.loop: asyncio.AbstractEventLoop
        gateway = SimpleNamespace(
            name=name, backend="docker", config=config, import_module=importlib.import_module
        )
        self.adapter: Any = self.load_adapter()(gateway)
        LINK.is_refusal = self.is_refusal

    def load_adapter(self) -> Any:
        def unsupplied(name: str) -> Any:
            return (
                getattr(object, name)
                if name.startswith("__")
                else lambda *_a, **_k: refuse(f"sandglass.{name}")
            )

        def unmarked(method: object = None, **_when: object) -> object:
            return method or unmarked

        sys.modules["sandglass"] = ModuleType("sandglass")
        vars(sys.modules["sandglass"]).update(
            Adapter=BareAdapter,
            Gateway=SimpleNamespace,
            __getattr__=unsupplied,
            invariant=unmarked,
            operation=unmarked,
        )
        file = Path(self.setup.checkout, self.setup.use)
        # An adapter from elsewhere may lie beside another revision of the code.
        is_in_checkout = file.resolve().is_relative_to(Path(self.setup.checkout).resolve())
        sys.path.insert(0 if is_in_checkout else len(sys.path), str(file.parent))
        kinds = [each for each in runpy.run_path(str(file)).values() if isinstance(each, type)]
        kind = [each for each in kinds if issubclass(each, BareAdapter) and each is not BareAdapter][-1]
        os.environ.update(kind.environment)
        return kind

    def is_refusal(self, error: BaseException) -> bool:
        return isinstance(error, self.adapter.refusals)

    def start(self) -> Any:
        return self.adapter.start()

    def new_run(self, request: dict[str, Any], parent: Any) -> Any:
        run = DirectRun(self, request["thread"], request["user"], request["is_async"])
        run.sandbox_id = parent.sandbox_id if parent and not self.adapter.pooled else None
        return run

    def uploader(self, thread: str, user: str) -> Any:
        """A function or a coroutine function."""
        return DirectRun(self, thread, user, is_async=True).upload
