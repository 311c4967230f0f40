"""Scheduling points that a scenario asks for inside the checkout's functions. Its files stay as they are."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from pathlib import Path
from types import CodeType

from .. import engine, rules
from . import probes

HOOKS: dict[str, object] = {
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
    between_lines: bool

    def compile(self, file: Path, is_base: bool, path_in_tree: str, is_adapter: bool) -> CodeType:
        source = file.read_bytes()
        has_probes = probes.has_any(is_base, path_in_tree)
        is_rewritten = self.functions or self.between_lines or has_probes or is_adapter
        tree = ast.parse(source, str(file)) if is_rewritten else None
        if tree and is_adapter:
            rules.watch_asserts(tree)
        if tree and has_probes:
            probes.add_to(tree, is_base, path_in_tree)
        if tree:
            self._add_to(tree, in_function=False)
        # PYTHONOPTIMIZE would strip the `assert` statements that invariants are made of.
        code: CodeType = compile(tree or source, str(file), "exec", dont_inherit=True, optimize=0)
        return code

    def _add_to(self, node: ast.AST, in_function: bool) -> None:
        in_function = isinstance(node, _FUNCTIONS) or (in_function and not isinstance(node, ast.ClassDef))
        for child in ast.iter_child_nodes(node):
            self._add_to(child, in_function)
        if in_function and self.between_lines:
            for _, block in ast.iter_fields(node):
                if isinstance(block, list) and block and isinstance(block[0], ast.stmt):
                    block[:] = [each for line in block for each in _with_point(line)]
        if isinstance(node, _FUNCTIONS) and node.name in self.functions:
            first = int(_is_docstring(node.body[0]))
            node.body.insert(
                first, _hook("__entered__", node.body[min(first, len(node.body) - 1)], node.name)
            )


def _with_point(statement: ast.stmt) -> list[ast.stmt]:
    is_real = not _is_docstring(statement) and not probes.is_probe(statement)
    return [_hook("__line__", statement), statement] if is_real else [statement]
