"""Notes how far the comparisons of a changed function are from coming out the other way."""

from __future__ import annotations

import ast
import math
import operator
from datetime import datetime, timedelta
from typing import Any

from .. import engine

_OPERATORS = {ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge", ast.Eq: "eq", ast.NotEq: "ne"}
_WIDEST = 10**9

# A comparison, its narrowest and its widest margin, and whether it was ever true and ever false.
Margin = tuple[int, int, int, bool, bool]

_margins: dict[int, Margin] = {}
_right_sides: list[object] = []


def take() -> list[Margin]:
    """Of the run that has ended."""
    margins = list(_margins.values())
    _margins.clear()
    return margins


def _distance(left: Any, right: Any) -> float:
    """Only of exact types, since any other could run the code under test."""
    if type(left) in (int, float) and type(right) in (int, float):
        return float(abs(left - right)) if max(abs(left), abs(right)) < 2**63 else math.inf
    are_times = type(left) is type(right) is datetime and (left.tzinfo is None) == (right.tzinfo is None)
    if are_times or type(left) is type(right) is timedelta:
        return float(abs(left - right).total_seconds())
    return math.inf


# The comparison itself stays in the code's own frame, where it may raise or block.
def _left_side(key: int, name: str, left: object, right: object) -> object:
    if engine.running and (distance := _distance(left, right)) <= _WIDEST:
        holds, margin = getattr(operator, name)(left, right), math.ceil(distance)
        _, narrowest, widest, was_true, was_false = _margins.get(key, (key, margin, margin, False, False))
        _margins[key] = (
            key,
            min(narrowest, margin),
            max(widest, margin),
            was_true or holds,
            was_false or not holds,
        )
    _right_sides.append(right)
    return left


HOOKS = {"__left_side__": _left_side, "__right_side__": _right_sides.pop}


def mark(statement: ast.AST, keys: range) -> None:
    """Chooses the comparisons of a statement, apart from its blocks."""
    own = [each for each in ast.iter_child_nodes(statement) if isinstance(each, (ast.expr, ast.withitem))]
    comparisons = [
        part
        for each in own
        for part in ast.walk(each)
        if isinstance(part, ast.Compare) and len(part.ops) == 1 and type(part.ops[0]) in _OPERATORS
    ]
    for comparison, key in zip(comparisons, keys, strict=False):
        vars(comparison)["key"] = key


def watch_marked(tree: ast.AST) -> None:
    """It comes last, so that a statement has the same parts whether or not it is watched."""
    for node in [each for each in ast.walk(tree) if isinstance(each, ast.Compare) and "key" in vars(each)]:
        facts: list[ast.expr] = [ast.Constant(vars(node)["key"]), ast.Constant(_OPERATORS[type(node.ops[0])])]
        node.left = ast.Call(
            ast.Name("__left_side__", ast.Load()), [*facts, node.left, *node.comparators], []
        )
        node.comparators = [ast.Call(ast.Name("__right_side__", ast.Load()), [], [])]
        ast.fix_missing_locations(node)
