"""A file as its statements, without what has no effect."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")
_IGNORED = ("annotation", "returns", "type_comment", "type_params", "simple", "kind", "ctx")
MODULE = "<module>"


def _own_fields(node: ast.AST) -> Iterator[tuple[str, Any]]:
    """All but the blocks below a statement, and what has no effect."""
    has_blocks = isinstance(node, (ast.stmt, ast.ExceptHandler, ast.match_case))
    for name, value in ast.iter_fields(node):
        if name not in _IGNORED and not (has_blocks and name in _BLOCKS):
            yield name, value


def meaning_of(node: object) -> object:
    if isinstance(node, ast.AnnAssign) and node.value:
        node = ast.Assign([node.target], node.value)
    if isinstance(node, ast.AST):
        return type(node).__name__, tuple(meaning_of(value) for _, value in _own_fields(node))
    return tuple(map(meaning_of, node)) if isinstance(node, list) else repr(node)


def parts_of(node: object) -> Iterator[ast.AST]:
    if isinstance(node, ast.AST):
        yield node
        node = [value for _, value in _own_fields(node)]
    for inner in node if isinstance(node, list) else ():
        yield from parts_of(inner)


def _has_no_effect(node: ast.AST) -> bool:
    match node:
        case ast.Expr(value=ast.Constant()) | ast.AnnAssign(value=None):
            return True
        case ast.If(test=ast.Name(id="TYPE_CHECKING") | ast.Attribute(attr="TYPE_CHECKING"), orelse=[]):
            return True
        case ast.ImportFrom(module="typing" | "__future__"):
            return True
    return False


def _is_self(node: ast.expr) -> bool:
    return isinstance(node, ast.Name) and node.id in ("self", "cls")


@dataclass(frozen=True, eq=False)
class Statement:
    """A statement without its blocks. A function's signature and a handler's `except` are statements too."""

    source: Source
    scope: str
    node: Any
    nesting: tuple[object, ...]

    @cached_property
    def meaning(self) -> object:
        return meaning_of(self.node)

    @property
    def key(self) -> object:
        return self.nesting, self.meaning

    @property
    def position(self) -> Any:
        return self.node.pattern if isinstance(self.node, ast.match_case) else self.node

    @property
    def code(self) -> str:
        """Its first line."""
        return self.source.lines[int(self.position.lineno) - 1].strip()

    @property
    def function(self) -> str:
        return self.scope.rpartition(".")[2]

    @property
    def is_signature(self) -> bool:
        return isinstance(self.node, FUNCTIONS)

    @property
    def in_function(self) -> bool:
        return self.scope in self.source.functions

    @property
    def withs(self) -> set[object]:
        """The context managers of the `with` blocks that it is in."""
        return {item for each in self.nesting if isinstance(each, tuple) for item in each[1][0]}

    def names(self, part: ast.AST | None = None) -> set[str]:
        """The attributes and the module's variables that it mentions, or that a part of it does."""
        own = self.source.variables
        parts = list(parts_of(part or self.node))
        return {each.attr for each in parts if isinstance(each, ast.Attribute) and _is_self(each.value)} | {
            each.id for each in parts if isinstance(each, ast.Name) and each.id in own
        }

    @cached_property
    def calls(self) -> set[str]:
        called = [each.func for each in parts_of(self.node) if isinstance(each, ast.Call)]
        return {getattr(each, "id", "") or getattr(each, "attr", "") for each in called}

    def binds(self) -> set[str]:
        if isinstance(self.node, (ast.Import, ast.ImportFrom)):
            return {(each.asname or each.name).partition(".")[0] for each in self.node.names}
        if isinstance(self.node, (ast.Assign, ast.AnnAssign, ast.AugAssign)):
            targets = getattr(self.node, "targets", None) or [self.node.target]  # type: ignore[union-attr]
            return {each.id for each in parts_of(targets) if isinstance(each, ast.Name)}
        return set()

    def reads(self, name: str, as_name: bool, as_attribute: bool) -> bool:
        return (as_name and name in self._loads) or (as_attribute and f".{name}" in self._loads)

    @cached_property
    def _loads(self) -> set[str]:
        loads = [each for each in parts_of(self.node) if isinstance(getattr(each, "ctx", None), ast.Load)]
        return {getattr(each, "id", "") or f".{getattr(each, 'attr', '')}" for each in loads}

    def text(self) -> list[str]:
        first = self.position.lineno
        blocks = getattr(self.node, "body", None)
        last = max(first, blocks[0].lineno - 1) if blocks else self.position.end_lineno
        return [line.strip() for line in self.source.lines[first - 1 : last]]


class Source:
    def __init__(self, tree: Path, file: str, is_base: bool) -> None:
        self.file, self.is_base = file, is_base
        self.scopes: dict[str, list[Statement]] = {}
        self.functions: dict[str, int] = {}
        self.definitions: dict[str, list[Any]] = {}
        self.is_readable = True
        try:
            content = (tree / file).read_bytes() if (tree / file).is_file() else b""
            self.lines = [line.decode(errors="replace") for line in content.splitlines()]
            module = ast.parse(content)
            self.definitions[MODULE] = [module]
            self._read(module.body, MODULE, ())
        except (SyntaxError, ValueError, RecursionError, OSError):
            self.is_readable = False

    def statements(self) -> Iterator[Statement]:
        return (each for scope in self.scopes.values() for each in scope)

    def bodies_of(self, function: str) -> list[Statement]:
        scopes = [each for each in self.functions if each.rpartition(".")[2] == function]
        return [statement for each in scopes for statement in self.scopes[each]]

    @cached_property
    def variables(self) -> set[str]:
        assignments = [each for each in self.scopes.get(MODULE, ()) if hasattr(each.node, "value")]
        return {name for each in assignments for name in each.binds()}

    def _read(self, block: list[Any], scope: str, nesting: tuple[object, ...]) -> None:
        for node in block:
            if _has_no_effect(node):
                continue
            inner = scope
            if isinstance(node, (*FUNCTIONS, ast.ClassDef)):
                inner = node.name if scope == MODULE else f"{scope}.{node.name}"
                self.definitions.setdefault(inner, []).append(node)
                if isinstance(node, FUNCTIONS):
                    self.functions.setdefault(inner, node.lineno)
            imports = node.names if isinstance(node, (ast.Import, ast.ImportFrom)) else ()
            # Each name of an import changes by itself.
            nodes = [type(node)(**{**vars(node), "names": [name]}) for name in imports] or [node]
            self.scopes.setdefault(inner, []).extend(Statement(self, inner, each, nesting) for each in nodes)
            for name in _BLOCKS:
                # A new condition does not change the block below it, but another lock does.
                under = (
                    meaning_of(node) if isinstance(node, (ast.With, ast.AsyncWith)) else type(node).__name__
                )
                self._read(getattr(node, name, []), inner, (*nesting, under, name) if inner == scope else ())
