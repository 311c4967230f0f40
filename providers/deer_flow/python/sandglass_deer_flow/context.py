"""The class of a run's context, in revisions whose agent declares one. The others pass a dict."""

from __future__ import annotations

import ast
from collections.abc import Callable
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType
from typing import Any

LEAD_AGENT = "deerflow.agents.lead_agent.agent"
SUBAGENT = "deerflow.subagents.executor"


def declared_context(import_module: Callable[[str], ModuleType], agent: str) -> Any:
    """The `context_schema` that the module gives its agent, or None.

    The module is read and not run, since it would import the whole application.
    """
    top = Path(vars(import_module("deerflow.sandbox.tools"))["__file__"]).parents[2]
    file = top.joinpath(*agent.split(".")).with_suffix(".py")
    source = file.read_bytes() if file.exists() else b""
    nodes = list(ast.walk(ast.parse(source))) if b"context_schema" in source else []
    given = [
        ast.unparse(node.value)
        for node in nodes
        if isinstance(node, ast.keyword) and node.arg == "context_schema"
    ]
    if not given or given[0].startswith(("None", "dict")):
        return None
    for node in nodes:
        if isinstance(node, ast.ImportFrom):
            for each in node.names:
                if (each.asname or each.name) == given[0]:
                    module = resolve_name("." * node.level + (node.module or ""), agent.rpartition(".")[0])
                    kind = getattr(import_module(module), each.name)
                    return None if issubclass(kind, dict) else kind
    raise ImportError(f"{agent} does not import its context's class, {given[0]}, by that name")


def as_declared(kind: Any, context: dict[str, Any]) -> Any:
    if kind is None:
        return context
    fields = {name for base in kind.__mro__ for name in getattr(base, "__annotations__", ())}
    return kind(**{name: value for name, value in context.items() if name in fields})
