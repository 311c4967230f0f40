"""Plays the agent's graph: keeps each thread's state, and calls the checkout's hooks around its tool."""

from __future__ import annotations

import asyncio
import inspect
import io
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from types import ModuleType, SimpleNamespace
from typing import Any

from sandglass_guest import engine, refusal, reporting
from sandglass_guest.driver import NamedFailure
from sandglass_guest.reporting import Method

from .frameworks import AgentMiddleware, Command, HTTPException, Overwrite, ToolMessage, run_config

_MIDDLEWARE = (
    ("deerflow.agents.middlewares.thread_data_middleware", "ThreadDataMiddleware"),
    ("deerflow.sandbox.middleware", "SandboxMiddleware"),
)
_PROVIDER_METHODS = {"acquire": Method.ACQUIRE, "acquire_async": Method.ACQUIRE, "release": Method.RELEASE}
_SANDBOX_METHODS = {
    "execute_command": Method.EXECUTE,
    "execute_command_in_scope": Method.EXECUTE,
    "update_file": Method.UPLOAD,
}


@dataclass
class Wiring:
    """What has been loaded of the checkout's own callers."""

    notes: list[str] = field(default_factory=list)
    middleware: list[Any] | None = None
    bash: Any = None
    get_provider: Any = None
    merge_sandbox: Any = None
    set_user: Any = None
    upload_route: Any = None
    upload_notes: list[str] = field(default_factory=list)
    leases: Any = None


def load_wiring(import_module: Callable[[str], ModuleType], provider_class: type) -> Wiring:
    wiring = Wiring()

    def member(module: str, name: str) -> Any:
        return vars(import_module(module))[name]

    with _unless_undrivable(wiring.notes, "middleware and tools", "its provider"):
        wiring.get_provider = member("deerflow.sandbox.sandbox_provider", "get_sandbox_provider")
        wiring.bash = member("deerflow.sandbox.tools", "bash_tool")
        wiring.merge_sandbox = vars(import_module("deerflow.agents.thread_state")).get("merge_sandbox")
        import_module("deerflow.config.sandbox_config")
        wiring.middleware = [member(*each) for each in _MIDDLEWARE]
    if wiring.middleware is None:
        return wiring
    with _unless_undrivable(wiring.upload_notes, "uploads route", "for an upload the provider"):
        wiring.upload_route = member("app.gateway.routers.uploads", "upload_files")
    with _unless_undrivable([], "", ""):
        member("deerflow.sandbox.lease", "release_sandbox_execution_lease_async")
        wiring.leases = import_module("deerflow.sandbox.lease")
    with _unless_undrivable([], "", ""):
        wiring.set_user = member("deerflow.runtime.user_context", "set_current_user")
    reporting.watch_provider(provider_class, _PROVIDER_METHODS, _SANDBOX_METHODS)
    return wiring


@contextmanager
def _unless_undrivable(notes: list[str], part: str, instead: str) -> Iterator[None]:
    try:
        with refusal.as_exceptions():
            yield
    except (refusal.Refused, ImportError, KeyError, AttributeError, TypeError) as error:
        why = f"it has no {error}" if isinstance(error, KeyError) else str(error).partition("\n")[0]
        notes.append(
            f"the checkout's own {part} could not be driven ({why}), so {instead} was called directly"
        )


def _arguments_for(function: Callable[..., object], **offered: object) -> dict[str, Any]:
    code = inspect.unwrap(function).__code__
    return {
        name: value
        for name, value in offered.items()
        if name in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    }


class _File:
    filename = "report.txt"

    def __init__(self) -> None:
        self.file = io.BytesIO(b"uploaded")

    async def read(self, size: int = -1) -> bytes:
        return self.file.read(size)


class Run:
    """One run of the lead agent or of a subagent. Its methods have async twins, as the hooks have."""

    def __init__(self, graph: Graph, thread_id: str, user_id: str, parent: Run | None) -> None:
        self._graph = graph
        self._wiring = graph.wiring
        self._middleware = graph.middleware
        self._user_id = user_id
        self._config = {"configurable": {"thread_id": thread_id}}
        self._context = {
            "thread_id": thread_id,
            "user_id": user_id,
            "app_config": graph.application.app_config,
        }
        if parent:
            name = f"subagent:{engine.current.caller}"
            self._context |= {
                "is_subagent": True,
                "sandbox_lease_owner_id": name,
                "sandbox_command_scope_id": name,
            }
        if register_cleanup := getattr(self._wiring.leases, "register_sandbox_prewarm_cleanup", None):
            register_cleanup(self._context)
        self._saved: dict[str, Any] = {} if parent else engine.current.life.store.setdefault(thread_id, {})
        self._state: dict[str, Any] = {"messages": [], **(parent._state if parent else self._saved)}

    def begin(self) -> None:
        self._enter()
        for each in self._middleware:
            self._apply(each.before_agent(dict(self._state), self._runtime()))

    async def abegin(self) -> None:
        self._enter()
        for each in self._middleware:
            self._apply(await _hook(each, "before_agent", dict(self._state), self._runtime()))

    def end(self) -> None:
        self._enter()
        for each in reversed(self._middleware):
            self._apply(each.after_agent(dict(self._state), self._runtime()))

    async def aend(self) -> None:
        self._enter()
        for each in reversed(self._middleware):
            self._apply(await _hook(each, "after_agent", dict(self._state), self._runtime()))

    def close(self) -> None:
        """What the run's worker does however the run has ended, in revisions that count a sandbox's users."""
        if self._wiring.leases:
            self._enter()
            self._wiring.leases.release_sandbox_execution_lease(self._context)

    def aclose(self) -> Any:
        if not self._wiring.leases:
            return None
        self._enter()
        return self._wiring.leases.release_sandbox_execution_lease_async(self._context)

    def call_tool(self, command: str) -> str:
        def run_tool(request: Any) -> ToolMessage:
            return ToolMessage(self._wiring.bash.func(**self._tool_arguments(request)))

        return self._output_of(self._wrapped(run_tool, "wrap_tool_call")(self._request(command)))

    async def acall_tool(self, command: str) -> str:
        async def run_tool(request: Any) -> ToolMessage:
            bash, arguments = self._wiring.bash, self._tool_arguments(request)
            if bash.coroutine:
                return ToolMessage(await bash.coroutine(**arguments))
            if self._graph.calls_tools_on_loop:
                return ToolMessage(bash.func(**arguments))
            return ToolMessage(await asyncio.to_thread(bash.func, **arguments))

        return self._output_of(await self._wrapped(run_tool, "awrap_tool_call")(self._request(command)))

    def _enter(self) -> None:
        run_config.set(self._config)
        if self._wiring.set_user:
            self._wiring.set_user(SimpleNamespace(id=self._user_id))

    def _runtime(self) -> SimpleNamespace:
        # A change to a tool's state is lost, unless it is returned as an update.
        return SimpleNamespace(
            state=dict(self._state),
            context=self._context,
            config=self._config,
            tool_call_id="call",
            store=None,
        )

    def _request(self, command: str) -> SimpleNamespace:
        self._enter()
        runtime = self._runtime()
        call = {"name": "bash", "id": "call", "args": {"description": "work", "command": command}}
        return SimpleNamespace(tool_call=call, tool=self._wiring.bash, state=runtime.state, runtime=runtime)

    def _tool_arguments(self, request: Any) -> dict[str, object]:
        return _arguments_for(self._wiring.bash.func, runtime=request.runtime, **request.tool_call["args"])

    def _wrapped(self, handler: Callable[[Any], Any], hook: str) -> Callable[[Any], Any]:
        for each in reversed(self._middleware):
            if hasattr(each, hook):
                handler = partial(_around, getattr(each, hook), handler)
        return handler

    def _output_of(self, result: Any) -> str:
        if isinstance(result, Command):
            self._apply(result.update)
            result = result.update["messages"][-1]
        return str(result.content)

    def _apply(self, update: dict[str, Any] | None) -> None:
        for key, value in (update or {}).items():
            if key == "sandbox" and self._wiring.merge_sandbox and not isinstance(value, Overwrite):
                value = self._wiring.merge_sandbox(self._state.get(key), value)
            if key != "messages":
                self._state[key] = self._saved[key] = value.value if isinstance(value, Overwrite) else value


def _around(wrap: Callable[[Any, Any], Any], inner: Callable[[Any], Any], request: Any) -> Any:
    return wrap(request, inner)


async def _hook(middleware: Any, name: str, state: object, runtime: object) -> Any:
    """LangGraph runs a hook with no async twin on a thread. One that touches no sandbox is spared that."""
    kind = type(middleware)
    if getattr(kind, f"a{name}") is not getattr(AgentMiddleware, f"a{name}"):
        return await getattr(middleware, f"a{name}")(state, runtime)
    if kind.__name__ != "SandboxMiddleware" or getattr(kind, name) is getattr(AgentMiddleware, name):
        return getattr(middleware, name)(state, runtime)
    return await asyncio.to_thread(getattr(middleware, name), state, runtime)


class Graph:
    """One gateway's agent runtime. A coroutine that a method returns is run on the gateway's event loop."""

    def __init__(self, wiring: Wiring, application: Any) -> None:
        self.wiring = wiring
        self.application = application
        self.middleware = [kind() for kind in wiring.middleware or ()]
        # uvicorn has set its own, to which a provider's pass the signal on.
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda _number, _frame: None)

    @cached_property
    def calls_tools_on_loop(self) -> bool:
        """LangChain uses a thread, but deer-flow's report 2821 has the loop. A search tries both."""
        return bool(engine.ask("blocks_loop"))

    def new_run(self, thread_id: str, user_id: str, parent: Run | None) -> Run:
        return Run(self, thread_id, user_id, parent)

    async def build_provider(self) -> None:
        self.application.provider = self.application.with_config(self.wiring.get_provider)

    async def upload(self, thread_id: str, user_id: str) -> None:
        if self.wiring.set_user:
            self.wiring.set_user(SimpleNamespace(id=user_id))
        for note in self.wiring.upload_notes:
            engine.ask("note", note)
        route = self.wiring.upload_route or self._upload_directly
        config = self.application.app_config
        request = SimpleNamespace(
            state=SimpleNamespace(), app=SimpleNamespace(state=SimpleNamespace(config=config)), headers={}
        )
        offered = {
            "thread_id": thread_id,
            "user_id": user_id,
            "request": request,
            "files": [_File()],
            "config": config,
            "app_config": config,
        }
        try:
            await route(**_arguments_for(route, **offered))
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
        await asyncio.to_thread(application.upload, sandbox, "/mnt/user-data/uploads/report.txt", b"uploaded")
