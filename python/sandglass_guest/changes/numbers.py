"""The numbers that a statement spells out, any of which may be a limit."""

from __future__ import annotations

import ast
import math

from .statements import Statement, parts_of

_LARGEST = 10**9
_SECONDS_IN = {"weeks": 604_800, "days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}


def _value_of(node: ast.AST) -> float | None:
    """Of a literal, of `30 * 60`, and of `timedelta(minutes=30)` in seconds."""
    match node:
        case ast.Constant(value=int(value) | float(value)) if abs(value) <= _LARGEST:
            return value
        case ast.BinOp(op=ast.Mult()):
            left, right = _value_of(node.left), _value_of(node.right)
            return left * right if left and right else None
        case ast.Call(args=[]) if ast.unparse(node.func).endswith("timedelta"):
            return sum(
                _SECONDS_IN.get(each.arg or "", 0) * (_value_of(each.value) or 0) for each in node.keywords
            )
    return None


def numbers_in(statement: Statement) -> list[int]:
    found, inner = set(), set[ast.AST]()
    for part in parts_of(statement.node):
        if part not in inner and (value := _value_of(part)):
            inner.update(ast.walk(part))
            found.add(value)
    return sorted({math.ceil(each) for each in found if 0 < each <= _LARGEST})
