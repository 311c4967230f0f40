"""Which lines of the checkout's functions have run. Each line is watched only until it first does."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

from . import engine

# For each file, function name and set of lines: those of the lines that have not run.
_missed: dict[tuple[str, str, frozenset[int]], set[int]] = {}
# The same sets by the id of each copy of the code, which is kept alive with it.
_by_code: dict[int, tuple[CodeType, set[int]]] = {}
_monitoring: Any = getattr(sys, "monitoring", None)


def watch(file: str, code: CodeType) -> None:
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            watch(file, inner)
    if (
        not code.co_flags & inspect.CO_OPTIMIZED
        or code.co_name.startswith("<")
        or code.co_name == "__annotate__"
    ):
        return
    lines = frozenset(line for _, _, line in code.co_lines() if line and line != code.co_firstlineno)
    function = file, code.co_qualname.replace(".<locals>", ""), lines
    _by_code[id(code)] = code, _missed.setdefault(function, set(lines))
    if _monitoring is None:
        sys.settrace(_on_call)
        return
    tool = _monitoring.COVERAGE_ID
    if _monitoring.get_tool(tool) is None:
        _monitoring.use_tool_id(tool, "sandglass")
        _monitoring.register_callback(tool, _monitoring.events.LINE, _on_line)
    _monitoring.set_local_events(tool, code, _monitoring.events.LINE)


def report() -> list[tuple[str, str, int, bool]]:
    return [
        (file, function, line, line not in missed)
        for (file, function, lines), missed in _missed.items()
        for line in sorted(lines)
    ]


def _on_line(code: CodeType, line: int) -> object:
    # Code that runs only as an ended run unwinds has not been tested.
    if not engine.running:
        return None
    _by_code[id(code)][1].discard(line)
    return _monitoring.DISABLE


# Python 3.11 has only the slower tracing.
def _on_call(frame: FrameType, _event: str, _argument: object) -> Callable[..., Any] | None:
    watched = _by_code.get(id(frame.f_code))
    if watched is None or not watched[1]:
        return None
    missed = watched[1]

    def on_line(running: FrameType, _event: str, _argument: object) -> Callable[..., Any]:
        if engine.running:
            missed.discard(running.f_lineno)
        return on_line

    return on_line
