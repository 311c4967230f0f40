"""Scheduling points that a scenario asks for inside the checkout's functions. Its files stay as they are."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import CodeType
from typing import Any

from .. import engine, rules
from . import margins, probes

_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp)
_WORTH_A_NAME = (ast.Call, ast.Attribute, ast.Subscript, ast.BinOp, ast.Compare, *_COMPREHENSIONS)
_OPAQUE = (ast.Lambda, ast.GeneratorExp, ast.JoinedStr)
_DEFINITION = re.compile(rb"def\s+([^\s(\[]+)")
_END_OF_FUNCTION = "(end)"
_PARTS_OF_A_STATEMENT = 3
# Each is a function's name, a line break, and the first line of a statement.
_awaited_statements: set[str] = set()


def _before_statement(place: str, value: object = None) -> object:
    # A kept module is imported once for many runs, so what its import does belongs to none of them.
    if place in _awaited_statements and engine.running and not engine.current.life.is_importing():
        engine.call("entered", place)
    return value


HOOKS: dict[str, object] = {
    "__statement__": _before_statement,
    "__entered__": lambda name: engine.call("entered", name),
    "__line__": engine.checkpoint,
    "__failed__": rules.note_failed_assert,
    **probes.HOOKS,
}

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def _hook(name: str, place: ast.stmt, *arguments: str) -> ast.stmt:
    call = ast.Call(ast.Name(name, ast.Load()), [ast.Constant(argument) for argument in arguments], [])
    return ast.fix_missing_locations(ast.copy_location(ast.Expr(call), place))


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


@dataclass(frozen=True)
class Points:
    functions: frozenset[str]
    # Each of their statements can be awaited.
    split_functions: frozenset[str]
    between_lines: bool

    @cache
    def compile(self, file: Path, is_base: bool, path_in_tree: str, is_adapter: bool) -> CodeType:
        source = file.read_bytes()
        has_probes = probes.has_any(is_base, path_in_tree)
        defined = {name.decode(errors="replace") for name in _DEFINITION.findall(source)}
        defines_any = defined & (self.functions | self.split_functions)
        is_rewritten = defines_any or self.between_lines or has_probes or is_adapter
        tree = ast.parse(source, str(file)) if is_rewritten else None
        if tree and is_adapter:
            rules.watch_asserts(tree)
        if tree and has_probes:
            probes.add_to(tree, is_base, path_in_tree)
        if tree:
            self._add_to(tree, "", source.splitlines())
        if tree and has_probes:
            margins.watch_marked(tree)
        # PYTHONOPTIMIZE would strip the `assert` statements that invariants are made of.
        code: CodeType = compile(tree or source, str(file), "exec", dont_inherit=True, optimize=0)
        return code

    def _add_to(self, node: ast.AST, function: str, lines: list[bytes]) -> None:
        if isinstance(node, (*_FUNCTIONS, ast.ClassDef)):
            function = "" if isinstance(node, ast.ClassDef) else node.name
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.expr):
                self._add_to(child, function, lines)
        for _, block in ast.iter_fields(node) if function else ():
            if isinstance(block, list) and block and isinstance(block[0], ast.stmt):
                block[:] = [each for line in block for each in (*self._before(line, function, lines), line)]
        if not isinstance(node, _FUNCTIONS):
            return
        first = int(_is_docstring(node.body[0]))
        if function in self.split_functions and (body := node.body[first:]):
            at_end = _hook("__statement__", body[0], f"{function}\n{_END_OF_FUNCTION}")
            node.body[first:] = [ast.copy_location(ast.Try(body, [], [], [at_end]), body[0])]
        if function in self.functions:
            node.body.insert(first, _hook("__entered__", node.body[min(first, len(node.body) - 1)], function))

    def _before(self, statement: ast.stmt, function: str, lines: list[bytes]) -> Iterator[ast.stmt]:
        if _is_docstring(statement) or probes.is_probe(statement):
            return
        if self.between_lines:
            yield _hook("__line__", statement)
        if function in self.split_functions:
            text = lines[statement.lineno - 1].decode(errors="replace").strip()
            yield _hook("__statement__", statement, f"{function}\n{text}")
            _split(statement, (f"{function}\n(part {each}) {text}" for each in range(_PARTS_OF_A_STATEMENT)))


def _split(statement: ast.stmt, places: Iterator[str]) -> None:
    """Adds a place after each of the outermost values that could be given a statement of their own."""
    whole: Any = getattr(statement, "value", None)
    whole = whole.args[1] if probes.is_outcome(whole) else whole
    owners: list[tuple[ast.AST, str]] = [(statement, field) for field in ("value", "test", "iter")]
    for owner, field in owners:
        found = getattr(owner, field, None)
        for index, value in enumerate(found if isinstance(found, list) else [found]):
            if not isinstance(value, (ast.expr, ast.keyword)) or isinstance(value, _OPAQUE):
                continue
            is_used = field != "func" and not (isinstance(statement, ast.Expr) and value is whole)
            # The target of `+=` has been read by the time that its value is.
            is_part = isinstance(value, _WORTH_A_NAME) or isinstance(owner, ast.AugAssign)
            if is_part and is_used and not probes.is_outcome(value):
                if (place := next(places, None)) is None:
                    return
                call = ast.Call(ast.Name("__statement__", ast.Load()), [ast.Constant(place), value], [])
                ast.fix_missing_locations(ast.copy_location(call, value))
                if isinstance(found, list):
                    found[index] = call
                else:
                    setattr(owner, field, call)
            if not isinstance(value, _COMPREHENSIONS):
                owners += [(value, name) for name in value._fields]


def await_places(places: Collection[str], between_lines: bool) -> Points:
    """A comparison's functions are split in every run, so that its search needs just one copy of the code."""
    _awaited_statements.clear()
    _awaited_statements.update(each for each in places if "\n" in each)
    split = {each.partition("\n")[0] for each in _awaited_statements} | probes.switching_functions
    return Points(frozenset(places) - _awaited_statements, frozenset(split), between_lines)
