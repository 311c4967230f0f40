"""What an adapter has supplied. It is kept in its life's memory, to be reused with its modules."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from types import ModuleType
from typing import Any, NoReturn

from . import engine, library_supplies, stacks
from .refusal import fail

# What a supplied function asks for goes to the model behind it, and not back to itself.
_in_use: ContextVar[tuple[tuple[str, str], ...]] = ContextVar("supplies", default=())
# For `doctor`, which looks when the runs are over.
ever_supplied: set[tuple[str, str]] = set()


def register(kind: str, name: str, supplied: object) -> None:
    ever_supplied.add((kind, name))
    engine.current.life.memory.supplied[kind, name] = supplied


def find(kind: str, name: str) -> Any:
    found = engine.current.life.memory.supplied.get((kind, name))
    return None if found is None or (kind, name) in _in_use.get() else found


def names(kind: str) -> list[str]:
    return [name for each, name in engine.current.life.memory.supplied if each == kind and find(kind, name)]


@contextmanager
def using(kind: str, name: str) -> Iterator[Any]:
    supplied = find(kind, name)
    token = _in_use.set((*_in_use.get(), (kind, name)))
    try:
        yield supplied
    finally:
        _in_use.reset(token)


def run(kind: str, name: str, arguments: Sequence[str]) -> tuple[int, str, str] | None:
    """What the supplied program or verb gives; None if there is none, or it declines."""
    if find(kind, name) is None:
        return None
    try:
        with using(kind, name) as supplied:
            output: tuple[int, str, str] | None = supplied(arguments)
    except __import__("subprocess").TimeoutExpired:
        raise
    except Exception as error:
        report_crash(name, error)
    return output


def report_crash(name: str, error: Exception) -> NoReturn:
    """A mistake in what was supplied must not pass for a failure of the provider."""
    fail(f"the guest crashed in what the adapter supplies for {name}\n{stacks.format_error(error)}")


def add_members(name: str, members: dict[str, object]) -> None:
    """The packages above it are supplied too, so that `import a.b` gives both."""
    supplied = find("module", name) or ModuleType(name)
    vars(supplied).update(members)
    register("module", name, supplied)
    library_supplies.add(name)
    parent, _, child = name.rpartition(".")
    if parent:
        add_members(parent, {child: supplied})


def module(name: str, load: Callable[[str], ModuleType]) -> ModuleType | None:
    """The supplied members, and behind them what `load` gives."""
    supplied: ModuleType | None = find("module", name)

    def other_member(member: str) -> object:
        if member.startswith("__"):
            raise AttributeError(member)
        return getattr(load(name), member)

    if supplied is not None:
        vars(supplied).setdefault("__getattr__", other_member)
        if "." in name:
            module(name.rpartition(".")[0], load)
    return supplied
