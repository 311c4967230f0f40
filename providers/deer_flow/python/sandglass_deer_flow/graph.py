"""The agent's graph in a simulated gateway."""

from __future__ import annotations

import asyncio
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from types import ModuleType
from typing import Any

from sandglass_guest import engine, refusal, reporting
from sandglass_guest.driver import NamedFailure
from sandglass_guest.reporting import Method

from .file_tools import FILE_METHODS, file_work, is_error
from .frameworks import HTTPException
from .runs import Run, Wiring, read_wiring, upload_through, with_config

_PROVIDER_METHODS = {"acquire": Method.ACQUIRE, "acquire_async": Method.ACQUIRE, "release": Method.RELEASE}
_SANDBOX_METHODS = {
    "execute_command": Method.EXECUTE,
    "execute_command_in_scope": Method.EXECUTE,
    **dict.fromkeys(("update_file", *FILE_METHODS), Method.FILE),
}
_LENT_CONTEXT = (
    "the checkout declares a class for the lead agent's context and none for a subagent's, "
    "so subagents were given the lead's; real ones may get a dict"
)


def load_wiring(import_module: Callable[[str], ModuleType], provider_class: type) -> Wiring:
    wiring = read_wiring(import_module, _unless_undrivable)
    if wiring.middleware is not None:
        reporting.watch_provider(provider_class, _PROVIDER_METHODS, _SANDBOX_METHODS, is_error)
    return wiring


@contextmanager
def _unless_undrivable(notes: list[str], part: str, instead: str, modules: tuple[str, ...]) -> Iterator[None]:
    try:
        with refusal.as_exceptions():
            yield
    except (refusal.Refused, ImportError, KeyError, AttributeError, TypeError) as error:
        why = f"it has no {error}" if isinstance(error, KeyError) else str(error).partition("\n")[0]
        if any(map(engine.current.life.loader.sources.find, modules)):
            refusal.fail(
                f"the checkout's own {part} cannot be driven, and a search without them is no check: {why}"
            )
        notes.append(f"the checkout has no {part}, so {instead} was called directly")


class Graph:
    """One gateway's agent runtime. A coroutine that a method returns is run on the gateway's event loop."""

    def __init__(self, wiring: Wiring, application: Any) -> None:
        self.wiring = wiring
        self.application = application
        self.middleware = [kind() for kind in wiring.middleware or ()]
        # uvicorn has set its own, to which a provider's pass the signal on.
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda _number, _frame: None)

    @property
    def app_config(self) -> object:
        return self.application.app_config

    @cached_property
    def calls_tools_on_loop(self) -> bool:
        """LangChain uses a thread, but deer-flow's report 2821 has the loop. A search tries both."""
        return bool(engine.ask("blocks_loop"))

    def new_run(self, thread_id: str, user_id: str, parent: Run | None) -> Run:
        if parent and self.wiring.context_class and not self.wiring.subagent_context_class:
            engine.ask("note", _LENT_CONTEXT)
        saved = {} if parent else engine.current.life.store.setdefault(thread_id, {})
        is_from_channel = (
            user_id != "default"
            and not parent
            and self.wiring.has_channel_users
            and engine.ask("from_channel")
        )
        return Run(self, thread_id, user_id, parent, engine.current.caller, saved, bool(is_from_channel))

    def use_file_tools(self, call: Callable[[str, dict[str, object]], str]) -> None:
        calls = file_work(engine.current.caller)
        name, arguments = next(calls)
        with suppress(StopIteration):
            while True:
                output = call(name, arguments) if name in self.wiring.tools else ""
                if is_error(output):
                    raise NamedFailure("tool output", output)
                name, arguments = calls.send(output)

    async def build_provider(self) -> None:
        self.application.provider = with_config(self.wiring.get_provider, self.app_config)

    async def upload(self, thread_id: str, user_id: str) -> None:
        for note in self.wiring.upload_notes:
            engine.ask("note", note)
        route = self.wiring.upload_route or self._upload_directly
        try:
            await upload_through(route, self.wiring, self.app_config, thread_id, user_id)
        except HTTPException as error:
            raise NamedFailure(f"HTTP {error.status_code}", str(error.detail)) from None

    async def _upload_directly(self, thread_id: str, user_id: str) -> None:
        await self.build_provider()
        application = self.application
        if not application.takes_uploads():
            return
        acquire = (
            application.acquire_async
            if application.has_async()
            else partial(asyncio.to_thread, application.acquire)
        )
        sandbox = application.get(await acquire(thread_id, user_id))
        if sandbox is None:
            raise HTTPException(500, "Failed to acquire sandbox")
        await asyncio.to_thread(application.upload, sandbox, application.conventions.upload_path, b"uploaded")
