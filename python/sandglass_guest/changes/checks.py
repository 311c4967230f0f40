"""The error handlers, and the conditions on shared state, that only one side has."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterator
from typing import NamedTuple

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


class _Check(NamedTuple):
    statement: Statement
    place: int  # a handler's is 0, and operands count from 1
    meaning: object
    is_on_locals: bool

    @property
    def function(self) -> tuple[str, str]:
        return self.statement.source.file, self.statement.scope


def _checks_in(statement: Statement) -> Iterator[_Check]:
    node = statement.node
    if isinstance(node, ast.ExceptHandler):
        yield _Check(statement, 0, meaning_of(node.type), False)
    elif isinstance(node, (ast.If, ast.While)):
        for place, operand in enumerate(_operands(node.test), 1):
            is_negated = isinstance(operand, ast.UnaryOp) and isinstance(operand.op, ast.Not)
            meaning = meaning_of(vars(operand)["operand"] if is_negated else operand)
            yield _Check(statement, place, meaning, not (statement.withs or statement.names(operand)))


def _is_in_program(statement: Statement) -> bool:
    return statement.in_function and not TEST.search(statement.source.file)


def one_sided_checks(changed: Collection[Statement]) -> dict[Statement, list[int]]:
    """A check that has moved, or whose copies have become one, is on both sides."""
    checks = [check for each in changed if _is_in_program(each) for check in _checks_in(each)]
    known = {(each.statement.source.is_base, each.meaning) for each in checks}
    lone = [each for each in checks if (not each.statement.source.is_base, each.meaning) not in known]
    losers = {each.function for each in lone if each.statement.source.is_base and not each.is_on_locals}
    places: dict[Statement, list[int]] = {}
    for each in lone:
        # What a function has stopped asking of shared state, it may now ask of a variable.
        if not each.is_on_locals or (not each.statement.source.is_base and each.function in losers):
            places.setdefault(each.statement, []).append(each.place)
    return places
