"""Judges an adapter's own invariants, and notes each of its `assert` statements that fails."""

from __future__ import annotations

import ast
import json
import linecache
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from sandglass import Holder, Sandbox

from . import engine, stacks
from .engine import POINTS_LEFT, shared
from .life import Life
from .machine import sqlite
from .machine.patching import after_each_run
from .outline import ASSERTS, asserts_in, name_of_invariant
from .refusal import fail

_LONGEST_TEXT = 200
# A mistake in an invariant, if there is one; those that were judged; and those that broke.
_Answer = tuple[bytes, list[str], list[tuple[str, str, str, str]]]
# What the engine knows the adapter to declare, in the words of outline.py.
declared: list[str] = []

# By invariant and gateway: the `assert` that is failing now. It is told again only after it has held.
_failing: dict[tuple[str, str], str] = {}
after_each_run.append(_failing.clear)


def _text(value: object) -> str:
    return (
        " ".join(stacks.without_addresses(str(value)).split())[:_LONGEST_TEXT]
        .encode(errors="replace")
        .decode()
    )


def marked(adapter: object, mark: str) -> dict[str, Any]:
    """Its methods that have that decorator, by name."""
    members = {name: each for kind in reversed(type(adapter).__mro__) for name, each in vars(kind).items()}
    return {
        name: getattr(adapter, name)
        for name, each in members.items()
        if callable(each) and vars(each if hasattr(each, "__dict__") else object).get("_sandglass") == mark
    }


def check_outline(adapter: object) -> None:
    """One that the engine has not heard of, or that the adapter does not have, would pass unjudged."""
    found = {f"invariant:{ASSERTS}"}
    for mark in ("invariant", "final", "operation"):
        for name in marked(adapter, mark):
            found.add(word := f"{mark}:{name if mark == 'operation' else name_of_invariant(name)}")
            if word not in declared:
                fail(f"{name} must be defined in the adapter's own file, with a plain decorator")
    for word in declared:
        if word.startswith(("invariant:", "final:")) and word not in found:
            fail(f"the invariant {word.partition(':')[2]} must be a plain method of the adapter's class")


def watch_asserts(tree: ast.AST) -> None:
    """Each then tells of its failure, even if the code that has called it swallows the exception."""
    for statement in asserts_in(tree):
        code = ast.Constant(_text(f"assert {ast.unparse(statement.test)}"))
        report = ast.Call(ast.Name("__failed__", ast.Load()), [code, statement.msg or ast.Constant("")], [])
        statement.msg = ast.fix_missing_locations(ast.copy_location(report, statement))


class _Told(str):
    """The message of an `assert` that is a finding already."""


def note_failed_assert(code: str, message: object) -> object:
    if not engine.running:
        return message
    engine.ask("broke_rule", ASSERTS, code, _text(message))
    return _Told(message)


def is_finding(error: BaseException) -> bool:
    return isinstance(error, AssertionError) and any(isinstance(each, _Told) for each in error.args)


def _sandbox(row: tuple[Any, ...], backend: str) -> Sandbox:
    name, state, described, made_by, holders = row
    labels = json.loads(described or "{}")
    labels = labels.get("Labels") or {} if backend in ("docker", "kubernetes") else labels
    return Sandbox(name, state, labels, tuple(Holder(*each) for each in holders), made_by)


@contextmanager
def _standing_still(life: Life) -> Iterator[None]:
    """The code sees its gateway's memory, and nothing that it does reaches the run."""
    points_left, shared[POINTS_LEFT] = shared[POINTS_LEFT], 1 << 60
    engine.running, engine.dispatcher.life = False, life
    engine.install(life)
    try:
        with sqlite.on_copies():
            yield
    finally:
        engine.running, engine.dispatcher.life, shared[POINTS_LEFT] = True, engine.library, points_left


def _failed_line(error: AssertionError) -> str:
    frame, line = list(traceback.walk_tb(error.__traceback__))[-1]
    return _text(linecache.getline(frame.f_code.co_filename, line))


def _mistake(name: str, what: str) -> _Answer:
    return f"the invariant {name} {what}".encode(errors="replace"), [], []


def judge(lives: Mapping[str, Life], backend: str, is_final: bool, rows: tuple[Any, ...]) -> _Answer:
    judged = set()
    broken: dict[tuple[str, str], tuple[str, str, str, str]] = {}
    for gateway, life in lives.items():
        for function, invariant in life.driver.invariants[is_final].items():
            name = name_of_invariant(function)
            judged.add(name)
            try:
                with _standing_still(life):
                    outcome = invariant([_sandbox(row, backend) for row in rows])
            except AssertionError as error:
                code = _failed_line(error)
                if _failing.get((name, gateway)) != code:
                    broken.setdefault((name, code), (name, gateway, code, _text(error)))
                _failing[name, gateway] = code
                continue
            except BaseException as error:
                waits = isinstance(error, engine.RunEnded)
                what = "cannot wait, call a service or take a lock that is held" if waits else "has a mistake"
                return _mistake(name, f"{what}\n{stacks.format_error(error)}")
            if outcome is not None:
                return _mistake(name, "returned a value; it must say what holds with `assert`")
            _failing.pop((name, gateway), None)
    return b"", sorted(judged), list(broken.values())
