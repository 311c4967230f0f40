"""Prints, as one line of JSON, the statements in which two trees differ: python changes.py BASE HEAD.

Comments and layout are no difference, nor are docstrings and annotations that no code can read. How a
statement is nested is one, and so is the value of a global or a class's name that it reads.
campaign/gate/changes.hpp describes the output.
"""

from __future__ import annotations

import ast
import difflib
import filecmp
import json
import os
import re
import sys
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")
_IGNORED = ("annotation", "returns", "type_comment", "type_params", "simple", "kind", "ctx")
_NOT_SOURCE = {"node_modules", "site-packages", "__pycache__", "sandglass-out"}
_TEST = re.compile(r"(^|/)(tests/|test_[^/]*$)")
_MODULE = "<module>"
_NO_SWITCH = (*_FUNCTIONS, ast.ExceptHandler, ast.match_case)
# How often the search lets another thread in: at a change, and where one has taken a lock away.
_AT_CHANGE, _AT_LOST_LOCK = 1, 4
_PLAIN_DECORATORS = {"staticmethod", "classmethod", "property", "contextmanager", "asynccontextmanager"}
# The attributes, and then the functions, through which code reads each kind of metadata.
_INTROSPECTION = {
    "docstring": ("__doc__", "getdoc"),
    "annotations": ("__annotations__", "get_type_hints|get_annotations|signature|getfullargspec"),
}


def files_in(tree: Path, other: Path) -> set[str]:
    found = set()
    for directory, below, names in os.walk(tree):
        is_environment = "pyvenv.cfg" in names or "conda-meta" in below
        if directory != str(tree) and (is_environment or directory == str(other)):
            below.clear()
            continue
        below[:] = [name for name in below if name[0] != "." and name not in _NOT_SOURCE]
        start = directory[len(str(tree)) + 1 :]
        found |= {os.path.join(start, name) for name in names if os.path.isfile(f"{directory}/{name}")}
    return found


def _own_fields(node: ast.AST) -> Iterator[tuple[str, Any]]:
    """All but the blocks below a statement, and what has no effect."""
    has_blocks = isinstance(node, (ast.stmt, ast.ExceptHandler, ast.match_case))
    for name, value in ast.iter_fields(node):
        if name not in _IGNORED and not (has_blocks and name in _BLOCKS):
            yield name, value


def _meaning(node: object) -> object:
    if isinstance(node, ast.AnnAssign) and node.value:
        node = ast.Assign([node.target], node.value)
    if isinstance(node, ast.AST):
        return type(node).__name__, tuple(_meaning(value) for _, value in _own_fields(node))
    return tuple(map(_meaning, node)) if isinstance(node, list) else repr(node)


def _parts(node: object) -> Iterator[ast.AST]:
    if isinstance(node, ast.AST):
        yield node
        node = [value for _, value in _own_fields(node)]
    for inner in node if isinstance(node, list) else ():
        yield from _parts(inner)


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


def _metadata(node: Any) -> dict[str, object]:
    """Of a module, a class or a function."""
    if isinstance(node, _FUNCTIONS):
        typed = [each for each in _parts(node.args) if isinstance(each, ast.arg)]
        annotations = [_meaning(node.returns), *(_meaning(each.annotation) for each in typed)]
    else:
        # Whether a name has one, and its place among the others, make it a field.
        annotations = [
            (_meaning(each.target), _meaning(each.annotation))
            for each in node.body
            if isinstance(each, ast.AnnAssign)
        ]
    return {"docstring": ast.get_docstring(node, clean=False), "annotations": annotations}


def _is_handed_over(node: Any) -> bool:
    """A decorator or a base class may act on annotations, as dataclasses, pydantic and FastAPI do."""
    takers = [each for name in ("decorator_list", "bases", "keywords") for each in getattr(node, name, ())]
    return any(ast.unparse(each).rpartition(".")[2] not in _PLAIN_DECORATORS for each in takers)


@dataclass(frozen=True, eq=False)
class Statement:
    """A statement without its blocks. A function's signature and a handler's `except` are statements too."""

    source: Source
    scope: str
    node: Any
    nesting: tuple[object, ...]

    @cached_property
    def key(self) -> object:
        return self.nesting, _meaning(self.node)

    @property
    def position(self) -> Any:
        return self.node.pattern if isinstance(self.node, ast.match_case) else self.node

    @property
    def in_function(self) -> bool:
        return self.scope in self.source.functions

    @property
    def withs(self) -> set[object]:
        """The context managers of the `with` blocks that it is in."""
        return {item for each in self.nesting if isinstance(each, tuple) for item in each[1][0]}

    def names(self) -> set[str]:
        """The attributes and the module's variables that it mentions."""
        own = self.source.variables
        parts = list(_parts(self.node))
        return {each.attr for each in parts if isinstance(each, ast.Attribute) and _is_self(each.value)} | {
            each.id for each in parts if isinstance(each, ast.Name) and each.id in own
        }

    def binds(self) -> set[str]:
        if isinstance(self.node, (ast.Import, ast.ImportFrom)):
            return {(each.asname or each.name).partition(".")[0] for each in self.node.names}
        if isinstance(self.node, (ast.Assign, ast.AnnAssign, ast.AugAssign)):
            targets = getattr(self.node, "targets", None) or [self.node.target]  # type: ignore[union-attr]
            return {each.id for each in _parts(targets) if isinstance(each, ast.Name)}
        return set()

    def reads(self, name: str, as_name: bool, as_attribute: bool) -> bool:
        return (as_name and name in self._loads) or (as_attribute and f".{name}" in self._loads)

    @cached_property
    def _loads(self) -> set[str]:
        loads = [each for each in _parts(self.node) if isinstance(getattr(each, "ctx", None), ast.Load)]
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
            self.definitions[_MODULE] = [module]
            self._read(module.body, _MODULE, ())
        except (SyntaxError, ValueError, RecursionError, OSError):
            self.is_readable = False

    def statements(self) -> Iterator[Statement]:
        return (each for scope in self.scopes.values() for each in scope)

    @cached_property
    def variables(self) -> set[str]:
        assignments = [each for each in self.scopes.get(_MODULE, ()) if hasattr(each.node, "value")]
        return {name for each in assignments for name in each.binds()}

    def _read(self, block: list[Any], scope: str, nesting: tuple[object, ...]) -> None:
        for node in block:
            if _has_no_effect(node):
                continue
            inner = scope
            if isinstance(node, (*_FUNCTIONS, ast.ClassDef)):
                inner = node.name if scope == _MODULE else f"{scope}.{node.name}"
                self.definitions.setdefault(inner, []).append(node)
                if isinstance(node, _FUNCTIONS):
                    self.functions.setdefault(inner, node.lineno)
            imports = node.names if isinstance(node, (ast.Import, ast.ImportFrom)) else ()
            # Each name of an import changes by itself.
            nodes = [type(node)(**{**vars(node), "names": [name]}) for name in imports] or [node]
            self.scopes.setdefault(inner, []).extend(Statement(self, inner, each, nesting) for each in nodes)
            for name in _BLOCKS:
                # A new condition does not change the block below it, but another lock does.
                under = _meaning(node) if isinstance(node, (ast.With, ast.AsyncWith)) else type(node).__name__
                self._read(getattr(node, name, []), inner, (*nesting, under, name) if inner == scope else ())


@dataclass(frozen=True)
class Place:
    """Where a change is shown, in the head."""

    function: str
    file: str
    line: int
    code: str


def _place_in(head: Source, scope: str, line: int) -> Place:
    code = head.lines[line - 1].strip() if line <= len(head.lines) else ""
    return Place(scope.rpartition(".")[2], head.file, line, code)


def _line_now(base: Source, head: Source, gone: Statement) -> int:
    """The head's line after the last one before it that both sides have."""
    blocks = difflib.SequenceMatcher(
        None, base.lines[: gone.position.lineno], head.lines
    ).get_matching_blocks()
    return (
        min(max(block.b + block.size for block in blocks if block.size) + 1, len(head.lines))
        if blocks[0].size
        else 1
    )


def _first_difference(old: list[str], new: list[str]) -> int:
    """In a statement of several lines: the first that is new, or else where one has gone from."""
    edits = difflib.SequenceMatcher(None, old, new, False).get_opcodes()
    added = [start for tag, _, _, start, _ in edits if tag in ("insert", "replace")]
    removed = [start for tag, _, _, start, _ in edits if tag == "delete" and start < len(new)]
    return [*added, *removed, 0][0]


def differences(base: Source, head: Source) -> Iterator[tuple[Statement, Place]]:
    for scope in sorted(base.scopes.keys() | head.scopes.keys()):
        old, new = base.scopes.get(scope, []), head.scopes.get(scope, [])
        matcher = difflib.SequenceMatcher(None, [each.key for each in old], [each.key for each in new], False)
        for tag, old_start, old_end, start, end in matcher.get_opcodes():
            if tag == "equal":
                continue
            old_lines = [line for each in old[old_start:old_end] for line in each.text()]
            places = []
            for each in new[start:end]:
                offset = _first_difference(old_lines, each.text())
                places.append(_place_in(head, scope, each.position.lineno + offset))
            yield from zip(new[start:end], places)
            # What was removed is shown where it stood.
            if not places:
                stood_at = (
                    new[min(start, len(new) - 1)].position.lineno if new else _line_now(base, head, old[0])
                )
                places = [_place_in(head, scope, stood_at)]
            for index, each in enumerate(old[old_start:old_end]):
                yield each, places[min(index, len(places) - 1)]


class Comparison:
    def __init__(self, base: Path, head: Path) -> None:
        self._trees = {True: base, False: head}
        self._files = sorted(files_in(base, head) | files_in(head, base))
        self._sources: dict[tuple[str, bool], Source] = {}
        self._changed: dict[Statement, Place] = {}
        self._rows: list[dict[str, object]] = []
        self._switch_weights: dict[Statement, int] = {}

    def rows(self) -> list[dict[str, object]]:
        for file in self._files:
            pair = [f"{tree}/{file}" for tree in self._trees.values()]
            if all(map(os.path.isfile, pair)) and filecmp.cmp(pair[0], pair[1], shallow=False):
                continue
            sources = [self._source(file, side) for side in self._trees] if file.endswith(".py") else []
            if sources and all(each.is_readable for each in sources):
                self._changed.update(differences(*sources))
                self._add_metadata(*sources)
            else:
                self._add(
                    "at-import", not os.path.isfile(pair[1]), file, _MODULE, Place(_MODULE, file, 1, "")
                )
        self._weigh_switches()
        touched = {(each.source.file, each.scope) for each in self._switch_weights}
        for statement, place in self._changed.items():
            for reader in [statement] if statement.in_function else self._readers_of_value(statement, place):
                is_gone = reader.scope not in self._source(reader.source.file, False).functions
                self._add_statement("of-removed-function" if is_gone else "changed", reader, place)
                touched.add((reader.source.file, reader.scope))
        for file, scope in sorted(touched):
            for side in self._trees:
                for each in self._source(file, side).scopes.get(scope, ()):
                    self._add_statement("context", each, Place("", file, 0, ""))
        return self._rows

    def _weigh_switches(self) -> None:
        """Threads may switch around a changed statement. If that has left a lock, they may also where the
        others that hold the lock use the same state, since it can now come between their steps."""
        changed = [each for each in self._changed if each.in_function]
        for statement in changed:
            self._weigh(statement, _AT_CHANGE)
        for old in (each for each in changed if each.source.is_base and each.withs):
            head = self._source(old.source.file, False)
            names = old.names()
            for new in changed:
                if new.source is head and names & new.names() and (lost := old.withs - new.withs):
                    self._weigh(new, _AT_LOST_LOCK)
                    for other in head.statements():
                        if other.in_function and other.withs & lost and other.names() & names:
                            self._weigh(other, _AT_CHANGE)

    def _weigh(self, statement: Statement, weight: int) -> None:
        beside = statement.source.scopes[statement.scope]
        position = beside.index(statement)
        for each in beside[position : position + 2]:
            self._switch_weights[each] = max(weight, self._switch_weights.get(each, 0))

    def _source(self, file: str, is_base: bool) -> Source:
        if (file, is_base) not in self._sources:
            self._sources[file, is_base] = Source(self._trees[is_base], file, is_base)
        return self._sources[file, is_base]

    def _add(self, kind: str, is_base: bool, file: str, function: str, shown: Place, **more: object) -> None:
        self._rows.append(
            {
                "kind": kind,
                "is_base": is_base,
                "file": file,
                "function": function,
                "shown": vars(shown),
                **more,
            }
        )

    def _add_statement(self, kind: str, statement: Statement, shown: Place) -> None:
        source, at = statement.source, statement.position
        start = self._source(source.file, False).functions.get(statement.scope, 1)
        self._add(
            kind,
            source.is_base,
            source.file,
            statement.scope,
            shown,
            start=start,
            line=at.lineno,
            column=at.col_offset,
        )
        if kind == "context" and not isinstance(statement.node, _NO_SWITCH):
            self._rows[-1]["switch"] = {
                "function": statement.scope.rpartition(".")[2],
                "statement": source.lines[at.lineno - 1].strip(),
                "weight": self._switch_weights.get(statement, 0),
            }

    def _add_metadata(self, base: Source, head: Source) -> None:
        for scope, nodes in head.definitions.items():
            for old, new in zip(base.definitions.get(scope, ()), nodes):
                kinds = [kind for kind, value in _metadata(new).items() if value != _metadata(old)[kind]]
                if any(self._is_read(kind, new, head.file) for kind in kinds):
                    place = _place_in(head, scope, getattr(new, "lineno", 1))
                    self._add("at-import", False, head.file, scope, place)

    def _is_read(self, kind: str, node: Any, home: str) -> bool:
        """Any introspection in its own file may be of it. Another file has to name it."""
        if kind == "annotations" and _is_handed_over(node):
            return True
        attributes, functions = _INTROSPECTION[kind]
        name = re.escape(getattr(node, "name", Path(home).stem))
        at_home = re.compile(rf"\b(?:{attributes}\b|(?:{functions})\()".encode())
        elsewhere = re.compile(rf"{name}\.{attributes}|\b(?:{functions})\(\s*[\w.]*{name}\b".encode())
        return any(
            at_home.search(content)
            if file == home
            else name.encode() in content and elsewhere.search(content)
            for file, content in self._contents[False].items()
        )

    def _readers_of_value(self, origin: Statement, place: Place) -> list[Statement]:
        """The unchanged statements of functions that depend on it, through other values too."""
        found, seen = [origin], {origin}
        for statement in found:
            for name in sorted(() if statement.in_function else statement.binds()):
                readers = [each for each in self._readers(statement, name) if each not in seen]
                seen.update(readers)
                found += readers
        in_functions = [each for each in found if each.in_function]
        if not in_functions:
            self._add("at-import", origin.source.is_base, origin.source.file, origin.scope, place)
        return [each for each in in_functions if each not in self._changed]

    def _readers(self, value: Statement, name: str) -> Iterable[Statement]:
        home = value.source
        of_class = value.scope != _MODULE
        yield from (each for each in home.statements() if each.reads(name, True, of_class))
        if isinstance(value.node, (ast.Import, ast.ImportFrom)) or name.startswith("__"):
            return
        owner = value.scope.rpartition(".")[2] if of_class else Path(home.file).stem
        # Parsing is slow, so the text must show an import of the name, or else its owner and an attribute.
        in_import = re.compile(rf"\bimport\b(?:(?:\\\r?\n|[^\n(])*|\s*\((?:#.*+|[^)#])*)\b{name}\b".encode())
        as_attribute = re.compile(rf"\.\s*{name}\b".encode())
        for file, content in self._contents[home.is_base].items():
            if file == home.file or name.encode() not in content or _TEST.search(file):
                continue
            is_used = owner.encode() in content and as_attribute.search(content)
            if not is_used and (of_class or not in_import.search(content)):
                continue
            statements = list(self._source(file, home.is_base).statements())
            is_imported = any(
                isinstance(each.node, ast.ImportFrom) and name in each.binds() for each in statements
            )
            yield from (
                each for each in statements if each.reads(name, is_imported, owner.encode() in content)
            )

    @cached_property
    def _contents(self) -> dict[bool, dict[str, bytes]]:
        python = [file for file in self._files if file.endswith(".py")]
        return {
            side: {file: (tree / file).read_bytes() for file in python if os.access(tree / file, os.R_OK)}
            for side, tree in self._trees.items()
        }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps(Comparison(Path(sys.argv[1]), Path(sys.argv[2])).rows()))
