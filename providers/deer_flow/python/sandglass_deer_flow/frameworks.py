"""The few types of LangChain, LangGraph and FastAPI that the sandbox's callers use."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from types import ModuleType, SimpleNamespace
from typing import Any, TypedDict

from sandglass_guest.refusal import refuse

run_config: ContextVar[dict[str, Any]] = ContextVar("run_config")


class _Generic(type):
    def __getitem__(cls, _parameters: object) -> type:
        return cls


class _Named(metaclass=_Generic):
    """Any other type may be named, tested for and made, but not used."""

    def __init__(self, *_arguments: object, **_keywords: object) -> None:
        pass

    def __getattr__(self, name: str) -> object:
        if name.startswith("_"):
            raise AttributeError(name)
        refuse(f"{type(self).__name__}.{name}, of the agent framework")


class AgentState(TypedDict):
    messages: list[object]


class AgentMiddleware(metaclass=_Generic):
    def before_agent(self, state: object, runtime: object) -> None:
        pass

    async def abefore_agent(self, state: object, runtime: object) -> None:
        pass

    after_agent, aafter_agent = before_agent, abefore_agent


class _Message(SimpleNamespace):
    def __init__(self, content: object = "", **members: object) -> None:
        usual: dict[str, object] = {"additional_kwargs": {}, "status": "success", "id": None, "name": None}
        super().__init__(content=content, **(usual | members))


class ToolMessage(_Message):
    pass


class HumanMessage(_Message):
    pass


@dataclass
class Command(metaclass=_Generic):
    update: Any = None
    goto: Any = ()
    graph: Any = None
    resume: Any = None


@dataclass
class Overwrite:
    value: Any


class Tool:
    def __init__(self, function: Callable[..., object]) -> None:
        self.func = function
        self.parameters = tuple(inspect.signature(function).parameters)
        self.coroutine: Any = None


def tool(name_or_function: Any = None, **_options: object) -> object:
    return Tool(name_or_function) if callable(name_or_function) else Tool


def get_config() -> dict[str, Any]:
    if run_config.get(None) is None:
        raise RuntimeError("Called get_config outside of a runnable context")
    return run_config.get()


class HTTPException(Exception):
    def __init__(self, status_code: int, detail: object = None, headers: object = None) -> None:
        super().__init__(detail)
        self.status_code, self.detail = status_code, detail


class APIRouter:
    def __init__(self, **_options: object) -> None:
        pass

    def get(self, *_path: object, **_options: object) -> Callable[[object], object]:
        return lambda route: route

    post = put = patch = delete = get


_MEMBERS: dict[str, object] = {
    **{
        each.__name__: each
        for each in (AgentState, AgentMiddleware, ToolMessage, HumanMessage, Command, Overwrite)
    },
    **{"tool": tool, "get_config": get_config, "HTTPException": HTTPException, "APIRouter": APIRouter},
    **dict.fromkeys(("Depends", "File", "Form", "Query"), lambda *_arguments, **_keywords: None),
    **{"END": "__end__", "REMOVE_ALL_MESSAGES": "__remove_all__"},
}


@cache
def _member(name: str) -> object:
    if name.startswith("__"):
        raise AttributeError(name)
    is_error = name.endswith(("Error", "Interrupt", "BubbleUp"))
    return (
        _MEMBERS[name]
        if name in _MEMBERS
        else type(name, (Exception,), {})
        if is_error
        else _Generic(name, (_Named,), {})
    )


@cache
def stand_in(name: str) -> ModuleType | None:
    if not name.startswith(("langchain", "langgraph", "fastapi")):
        return None
    module = ModuleType(name)
    vars(module)["__getattr__"] = _member
    return module
