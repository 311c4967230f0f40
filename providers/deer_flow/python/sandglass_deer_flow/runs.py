"""Plays the agent's graph: keeps each thread's state, and calls the checkout's hooks around its tool.

The simulator and a live replay share this.
"""

from __future__ import annotations

import asyncio
import inspect
import io
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import partial
from types import ModuleType, SimpleNamespace
from typing import Any

from .context import LEAD_AGENT, SUBAGENT, as_declared, declared_context
from .file_tools import FILE_TOOLS
from .frameworks import AgentMiddleware, Command, Overwrite, ToolMessage, run_config

_MIDDLEWARE = (
    ("deerflow.agents.middlewares.thread_data_middleware", "ThreadDataMiddleware"),
    ("deerflow.sandbox.middleware", "SandboxMiddleware"),
)


@dataclass
class Wiring:
    """What has been loaded of the checkout's own callers."""

    notes: list[str] = field(default_factory=list)
    middleware: list[Any] | None = None
    # By the name that the model calls each.
    tools: dict[str, Any] = field(default_factory=dict)
    get_provider: Any = None
    merge_sandbox: Any = None
    set_user: Any = None
    has_channel_users: bool = False
    upload_route: Any = None
    upload_notes: list[str] = field(default_factory=list)
    leases: Any = None
    context_class: Any = None
    subagent_context_class: Any = None


def read_wiring(
    import_module: Callable[[str], ModuleType],
    unless_undrivable: Callable[[list[str], str, str, tuple[str, ...]], AbstractContextManager[None]],
) -> Wiring:
    """`unless_undrivable` takes the notes to add to, the part being loaded, what is called instead, and
    the modules that only a checkout without that part lacks."""
    wiring = Wiring()

    def member(module: str, name: str) -> Any:
        return vars(import_module(module))[name]

    callers = ("deerflow.agents", "deerflow.sandbox.tools", "deerflow.sandbox.middleware")
    with unless_undrivable(wiring.notes, "middleware and tools", "its provider", callers):
        wiring.get_provider = member("deerflow.sandbox.sandbox_provider", "get_sandbox_provider")
        defined = vars(import_module("deerflow.sandbox.tools"))
        wiring.tools = {name: defined[f"{name}_tool"] for name in FILE_TOOLS if f"{name}_tool" in defined}
        wiring.tools["bash"] = defined["bash_tool"]
        wiring.merge_sandbox = vars(import_module("deerflow.agents.thread_state")).get("merge_sandbox")
        import_module("deerflow.config.sandbox_config")
        wiring.context_class = declared_context(import_module, LEAD_AGENT)
        wiring.subagent_context_class = declared_context(import_module, SUBAGENT)
        wiring.middleware = [member(*each) for each in _MIDDLEWARE]
    if wiring.middleware is None:
        return wiring
    with unless_undrivable(
        wiring.upload_notes, "uploads route", "for an upload the provider", ("app.gateway",)
    ):
        wiring.upload_route = member("app.gateway.routers.uploads", "upload_files")
    with unless_undrivable([], "", "", ()):
        member("deerflow.sandbox.lease", "release_sandbox_execution_lease_async")
        wiring.leases = import_module("deerflow.sandbox.lease")
    with unless_undrivable([], "", "", ()):
        wiring.set_user = member("deerflow.runtime.user_context", "set_current_user")
        wiring.has_channel_users = "resolve_runtime_user_id" in vars(
            import_module("deerflow.runtime.user_context")
        )
    return wiring


def arguments_for(function: Callable[..., object], **offered: object) -> dict[str, Any]:
    """Revisions differ in what they take: some pass the config around, for one, where others look it up."""
    wanted = inspect.signature(function).parameters
    return {name: value for name, value in offered.items() if name in wanted}


def with_config(function: Callable[..., Any], config: object) -> Any:
    return function(**arguments_for(function, app_config=config, config=config))


class _File:
    filename = "report.txt"

    def __init__(self) -> None:
        self.file = io.BytesIO(b"uploaded")

    async def read(self, size: int = -1) -> bytes:
        return self.file.read(size)


class Run:
    """One run of the lead agent or of a subagent. Its methods have async twins, as the hooks have."""

    def __init__(
        self,
        graph: Any,
        thread_id: str,
        user_id: str,
        parent: Run | None,
        name: object,
        saved: dict[str, Any],
        is_from_channel: bool = False,
    ) -> None:
        """The graph has `wiring`, `middleware`, `app_config` and `calls_tools_on_loop`."""
        self._graph = graph
        self._wiring = graph.wiring
        self._middleware = graph.middleware
        # A chat channel signs in as the default user, and names the real one only in the run's context.
        self._user_id: str = parent._user_id if parent else "default" if is_from_channel else user_id
        self._config = {"configurable": {"thread_id": thread_id}}
        context = {
            "thread_id": thread_id,
            "user_id": user_id,
            "app_config": graph.app_config,
        }
        if parent:
            name = f"subagent:{name}"
            context |= {
                "is_subagent": True,
                "sandbox_lease_owner_id": name,
                "sandbox_command_scope_id": name,
            }
        own_class = self._wiring.subagent_context_class if parent else None
        self._context = as_declared(own_class or self._wiring.context_class, context)
        if register_cleanup := getattr(self._wiring.leases, "register_sandbox_prewarm_cleanup", None):
            register_cleanup(self._context)
        self.saved, self._saved_before = saved, dict(saved)
        self._state: dict[str, Any] = {"messages": [], **(parent._state if parent else self.saved)}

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

    def roll_back(self) -> None:
        self.saved.clear()
        self.saved.update(self._saved_before)

    def close(self) -> None:
        """What the run's worker does however the run has ended, in revisions that count a sandbox's users."""
        if self._wiring.leases:
            self._enter()
            self._wiring.leases.release_sandbox_execution_lease(self._context)

    def aclose(self) -> Any:
        """A coroutine, if there is anything to do."""
        if not self._wiring.leases:
            return None
        self._enter()
        return self._wiring.leases.release_sandbox_execution_lease_async(self._context)

    def call_tool(self, command: str) -> str:
        return self.use("bash", {"command": command})

    async def acall_tool(self, command: str) -> str:
        return await self.ause("bash", {"command": command})

    def use(self, name: str, arguments: dict[str, object]) -> str:
        def run_tool(request: Any) -> ToolMessage:
            return ToolMessage(request.tool.func(**_arguments_of(request)))

        return self._output_of(self._wrapped(run_tool, "wrap_tool_call")(self._request(name, arguments)))

    async def ause(self, name: str, arguments: dict[str, object]) -> str:
        async def run_tool(request: Any) -> ToolMessage:
            tool, given = request.tool, _arguments_of(request)
            if tool.coroutine:
                return ToolMessage(await tool.coroutine(**given))
            if self._graph.calls_tools_on_loop:
                return ToolMessage(tool.func(**given))
            return ToolMessage(await asyncio.to_thread(tool.func, **given))

        request = self._request(name, arguments)
        return self._output_of(await self._wrapped(run_tool, "awrap_tool_call")(request))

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

    def _request(self, name: str, arguments: dict[str, object]) -> SimpleNamespace:
        self._enter()
        runtime, tool = self._runtime(), self._wiring.tools[name]
        call: dict[str, object] = {"name": name, "id": "call", "args": dict(arguments, description="work")}
        return SimpleNamespace(tool_call=call, tool=tool, state=runtime.state, runtime=runtime)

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
                self._state[key] = self.saved[key] = value.value if isinstance(value, Overwrite) else value


def _arguments_of(request: Any) -> dict[str, object]:
    offered = {"runtime": request.runtime, **request.tool_call["args"]}
    return {name: offered[name] for name in request.tool.parameters if name in offered}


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


async def upload_through(route: Any, wiring: Wiring, config: object, thread_id: str, user_id: str) -> None:
    if wiring.set_user:
        wiring.set_user(SimpleNamespace(id=user_id))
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
    await route(**arguments_for(route, **offered))
