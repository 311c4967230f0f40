"""The checkout's own functions on a task's stack, and tracebacks that leave out sandglass's."""

from __future__ import annotations

import linecache
import re
import sys
import traceback
from collections.abc import Iterable, Mapping
from types import FrameType
from typing import Any

from . import engine
from .engine import StackFrame

_MOST_OWN_FRAMES = 30
_MOST_INSTALLED_FRAMES = 8
_ADDRESS = re.compile(r" at 0x[0-9a-f]{6,}")
_OURS = ("sandglass", "__main__")

# The checkout's files that have been loaded: their path inside it, by their full path.
guest_files: dict[str, str] = {}


# Stands in a stack where the application's own code enters its provider, through one of that file's wrappers.
_ENTRY = ("", "", 0)
_entry_file = __file__.replace("stacks.py", "reporting.py")


def is_guest(frame: FrameType) -> bool:
    return "__line__" in frame.f_builtins


def _describe(frame: FrameType, line: int) -> StackFrame | None:
    code = frame.f_code
    file = guest_files.get(code.co_filename)
    if file is None:
        return _ENTRY if code.co_filename == _entry_file else None
    # Lambdas and comprehensions come and go between Python versions.
    return None if code.co_name[0] == "<" else (code.co_name, file, line)


def stack_from(
    frame: FrameType | None, inherited: tuple[StackFrame, ...], with_lines: bool = False
) -> tuple[StackFrame, ...]:
    """Outermost first. `inherited` is the stack of whoever handed the task its work."""
    found = []
    # Line numbers are slow to find, and only a report shows them.
    with_lines = with_lines or engine.detailed
    while frame is not None:
        code = frame.f_code
        # `_describe`, written out: each hop between threads comes here.
        if (file := guest_files.get(code.co_filename)) is not None:
            if code.co_name[0] != "<":
                found.append((code.co_name, file, frame.f_lineno or 0 if with_lines else 0))
        elif code.co_filename == _entry_file:
            found.append(_ENTRY)
        frame = frame.f_back
    return inherited + tuple(reversed(found))


def stack_of_coroutine(waiter: engine.Task) -> tuple[StackFrame, ...]:
    """Where the work that the task waits for has got to: on some thread, or else in a chain of awaits."""
    for task in engine.tasks.values():
        if task is not waiter and task.caller == waiter.caller != engine.NOBODY and task.life is waiter.life:
            if stack := stack_from(task.greenlet.gr_frame, task.inherited):
                return stack
    found, awaited = [], waiter.awaits
    while frame := getattr(awaited, "cr_frame", None):
        found.append(_describe(frame, frame.f_lineno if engine.detailed else 0))
        awaited = awaited.cr_await
    return tuple(filter(None, found))


def from_entry(stack: tuple[StackFrame, ...]) -> tuple[StackFrame, ...]:
    """Without the application's functions above the provider, which would only tell like races apart.

    At the entry itself, as at a hand-over, those are all that there is to show."""
    if _ENTRY not in stack:
        return stack
    entry = stack.index(_ENTRY)
    return tuple(each for each in stack[entry:] if each != _ENTRY) or stack[:entry]


def stack_of_error(error: BaseException) -> tuple[StackFrame, ...]:
    return tuple(filter(None, (_describe(*place) for place in traceback.walk_tb(error.__traceback__))))


def without_addresses(text: str) -> str:
    """An object's address differs from one process to the next, and a result must not."""
    return _ADDRESS.sub(" at 0x0", text)


def is_installed(scope: Mapping[str, Any]) -> bool:
    """Whether these are the globals of a module that is not Python's, sandglass's or the checkout's."""
    top = str(scope.get("__name__", "")).partition(".")[0]
    file = scope.get("__file__")
    return (
        bool(file)
        and file not in guest_files
        and top not in sys.stdlib_module_names
        and not top.startswith(_OURS)
    )


def _format(frames: Iterable[tuple[FrameType, int]], inherited: tuple[StackFrame, ...] = ()) -> str:
    """The checkout's frames, and then those of the installed packages that it has called last."""
    full_paths = {file: full for full, file in guest_files.items()}
    own = list(inherited)
    installed: list[StackFrame] = []
    for frame, line in frames:
        function, file = frame.f_code.co_name, frame.f_code.co_filename
        if file in guest_files:
            own.append((function, guest_files[file], line))
            installed.clear()
        elif is_installed(frame.f_globals) and file == frame.f_globals["__file__"]:
            depth = frame.f_globals["__name__"].count(".") + 1 + file.endswith("/__init__.py")
            full_paths.setdefault(shown := "/".join(file.split("/")[-depth:]), file)
            installed.append((function, shown, line))
    lines = []
    for function, file, line in own[-_MOST_OWN_FRAMES:] + installed[-_MOST_INSTALLED_FRAMES:]:
        if line:
            lines.append(f'  File "{file}", line {line}, in {function}')
            lines.append(f"    {linecache.getline(full_paths[file], line).strip()}")
    return "\n".join(["Traceback (most recent call last):", *lines]) if lines else ""


def format_frames(innermost: FrameType | None, inherited: tuple[StackFrame, ...] = ()) -> str:
    return _format(reversed(list(traceback.walk_stack(innermost))) if innermost else (), inherited)


def format_error(error: BaseException) -> str:
    summary = without_addresses("".join(traceback.format_exception_only(type(error), error)).strip())
    return f"{_format(traceback.walk_tb(error.__traceback__))}\n{summary}".strip()
