"""Notes when a run comes to a statement of a changed function. It leaves the run as it would be."""

from __future__ import annotations

import ast
import json
from collections import Counter, defaultdict
from typing import Any

from .. import engine
from . import margins

# A feature is a statement's number times this. Above that come the outcomes of its conditions and calls.
_FEATURES_OF_A_STATEMENT = 32
_MOST_REPEATS = 16
_SIZED = (int, float, str, bytes, list, tuple, dict, set)

# A feature, its task, the number of the next point, the time, and its caller.
Reach = tuple[int, int, int, float, int]

_numbers: dict[tuple[bool, str], dict[tuple[int, int], list[int]]] = defaultdict(lambda: defaultdict(list))
_changed: set[int] = set()
_repeats: Counter[int] = Counter()
_reaches: list[Reach] = []
# The names of the functions in which a search may suspend a task between two statements.
switching_functions: set[str] = set()
# A kept module is imported once for many runs, so these belong to none of them.
reached_at_import: set[int] = set()


def watch(changes: str) -> None:
    """`changes` is what the package of that name has printed."""
    for number, row in enumerate(json.loads(changes)):
        if "line" in row:
            _numbers[row["is_base"], row["file"]][row["line"], row["column"]].append(number)
        if row["kind"] != "context":
            _changed.add(number)
        if "switch" in row:
            switching_functions.add(row["switch"]["function"])


def take_reaches() -> list[Reach]:
    """Of the run that has ended."""
    reaches = _reaches[:]
    _reaches.clear()
    _repeats.clear()
    return reaches


def _reached(feature: int) -> None:
    task = engine.current
    if task.life.is_importing():
        reached_at_import.add(feature)
    elif engine.running and _repeats[feature] < _MOST_REPEATS:
        _repeats[feature] += 1
        point, now = engine.shared[engine.NEXT_POINT], engine.shared[engine.NOW] / 1e6
        _reaches.append((feature, task.id, point, now, max(task.caller, engine.NOBODY)))


def _outcome(feature: int, value: object) -> object:
    # `bool` could run the code under test.
    is_nothing = value is None or value is False or (type(value) in _SIZED and not value)
    _reached(feature + is_nothing)
    return value


HOOKS = {"__reached__": _reached, "__outcome__": _outcome, **margins.HOOKS}


def is_probe(statement: ast.stmt) -> bool:
    return hasattr(statement, "is_probe")


def is_outcome(value: ast.AST) -> bool:
    return isinstance(value, ast.Call) and getattr(value.func, "id", "") == "__outcome__"


def has_any(is_base: bool, file: str) -> bool:
    return (is_base, file) in _numbers


def add_to(tree: ast.AST, is_base: bool, file: str) -> None:
    wanted = _numbers[is_base, file]

    def probes(node: Any, before: ast.stmt) -> list[ast.stmt]:
        at = node.pattern if isinstance(node, ast.match_case) else node
        numbers = wanted.get((at.lineno, at.col_offset), [])
        if numbers and not isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            start = numbers[0] * _FEATURES_OF_A_STATEMENT
            margins.mark(node, range(start, start + _FEATURES_OF_A_STATEMENT))
        for number in _changed.intersection(numbers):
            _watch_outcomes(node, number)
        made = [_call("__reached__", before, number * _FEATURES_OF_A_STATEMENT) for number in numbers]
        statements: list[ast.stmt] = [ast.copy_location(ast.Expr(call), before) for call in made]
        for statement in statements:
            vars(statement)["is_probe"] = True
        return statements

    on_entry: tuple[Any, ...] = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ExceptHandler, ast.match_case)
    for node in list(ast.walk(tree)):
        for _, block in ast.iter_fields(node):
            if isinstance(block, list) and block and isinstance(block[0], ast.stmt):
                block[:] = [
                    each
                    for line in block
                    for each in ([line] if isinstance(line, on_entry) else [*probes(line, line), line])
                ]
        if isinstance(node, on_entry):
            body = vars(node)["body"]
            first = body[0]
            start = int(isinstance(first, ast.Expr) and isinstance(first.value, ast.Constant))
            body[start:start] = probes(node, body[min(start, len(body) - 1)])


def _call(hook: str, place: Any, feature: int, *more: ast.expr) -> ast.expr:
    call = ast.Call(ast.Name(hook, ast.Load()), [ast.Constant(feature), *more], [])
    return ast.fix_missing_locations(ast.copy_location(call, place))


def _watch_outcomes(statement: Any, number: int) -> None:
    """A check matters in just those runs in which it fires, and a `pop` where it finds something."""
    features = iter(range(number * _FEATURES_OF_A_STATEMENT + 2, (number + 1) * _FEATURES_OF_A_STATEMENT, 2))

    def watched(value: ast.expr) -> ast.expr:
        if isinstance(value, ast.BoolOp):
            value.values = [watched(each) for each in value.values]
            return value
        if isinstance(value, ast.IfExp):
            value.test = watched(value.test)
        feature = next(features, None)
        return value if feature is None else _call("__outcome__", value, feature, value)

    for field in ("test", "value"):
        if isinstance(value := getattr(statement, field, None), ast.expr):
            setattr(statement, field, watched(value))
