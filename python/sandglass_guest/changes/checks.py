"""The error handlers, and the conditions on shared state, that only one side has."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterator

from .statements import Statement, meaning_of
from .trees import TEST


def _operands(test: ast.expr) -> Iterator[ast.expr]:
    """In the order in which `probes` numbers their outcomes."""
    if isinstance(test, ast.BoolOp):
        for each in test.values:
            yield from _operands(each)
        return
    if isinstance(test, ast.IfExp):
        yield from _operands(test.test)
    yield test


def _checks_in(statement: Statement) -> Iterator[tuple[int, object]]:
    """Each with its place and its meaning. A handler's place is 0, and operands count from 1."""
    node = statement.node
    if isinstance(node, ast.ExceptHandler):
        yield 0, meaning_of(node.type)
    elif isinstance(node, (ast.If, ast.While)):
        for place, operand in enumerate(_operands(node.test), 1):
            if statement.withs or statement.names(operand):
                is_negated = isinstance(operand, ast.UnaryOp) and isinstance(operand.op, ast.Not)
                yield place, meaning_of(vars(operand)["operand"] if is_negated else operand)


def _is_in_program(statement: Statement) -> bool:
    return statement.in_function and not TEST.search(statement.source.file)


def one_sided_checks(changed: Collection[Statement]) -> dict[Statement, list[int]]:
    """A check that has moved, or whose copies have become one, is on both sides."""
    checks = [(each, *check) for each in changed if _is_in_program(each) for check in _checks_in(each)]
    known = {(each.source.is_base, meaning) for each, _, meaning in checks}
    places: dict[Statement, list[int]] = {}
    for each, place, meaning in checks:
        if (not each.source.is_base, meaning) not in known:
            places.setdefault(each, []).append(place)
    return places
