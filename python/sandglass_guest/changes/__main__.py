"""Prints, as one line of JSON, the statements in which two trees differ. It takes BASE HEAD [ADAPTER].

Comments and layout are no difference, nor are docstrings and annotations that no code can read. How a
statement is nested is one, and so is the value of a global or a class's name that it reads.
campaign/gate/changes.hpp describes the output.
"""

from __future__ import annotations

import ast
import filecmp
import json
import os
import re
import sys
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .checks import one_sided_checks
from .counterparts import Counterparts
from .differences import Place, differences, place_in
from .numbers import numbers_in
from .reach import Reach
from .statements import FUNCTIONS, MODULE, Source, Statement, meaning_of, parts_of
from .switch_points import SwitchPoints
from .trees import TEST, Trees, is_module

_NO_SWITCH = (*FUNCTIONS, ast.ExceptHandler, ast.match_case)
_PLAIN_DECORATORS = {"staticmethod", "classmethod", "property", "contextmanager", "asynccontextmanager"}
# The attributes, and then the functions, through which code reads each kind of metadata.
_INTROSPECTION = {
    "docstring": ("__doc__", "getdoc"),
    "annotations": ("__annotations__", "get_type_hints|get_annotations|signature|getfullargspec"),
}


def _metadata(node: Any) -> dict[str, object]:
    """Of a module, a class or a function."""
    if isinstance(node, FUNCTIONS):
        typed = [each for each in parts_of(node.args) if isinstance(each, ast.arg)]
        annotations = [meaning_of(node.returns), *(meaning_of(each.annotation) for each in typed)]
    else:
        # Whether a name has one, and its place among the others, make it a field.
        annotations = [
            (meaning_of(each.target), meaning_of(each.annotation))
            for each in node.body
            if isinstance(each, ast.AnnAssign)
        ]
    return {"docstring": ast.get_docstring(node, clean=False), "annotations": annotations}


def _is_handed_over(node: Any) -> bool:
    """A decorator or a base class may act on annotations, as dataclasses, pydantic and FastAPI do."""
    takers = [each for name in ("decorator_list", "bases", "keywords") for each in getattr(node, name, ())]
    return any(ast.unparse(each).rpartition(".")[2] not in _PLAIN_DECORATORS for each in takers)


class Comparison:
    def __init__(self, base: Path, head: Path, adapter: str) -> None:
        self._trees = Trees(base, head)
        self._reach = Reach(self._trees, adapter)
        self._changed: dict[Statement, Place] = {}
        self._rows: list[dict[str, object]] = []
        self._switch_weights: dict[Statement, int] = {}
        self._counterparts: Counterparts

    def rows(self) -> list[dict[str, object]]:
        for file in self._trees.files:
            pair = [f"{tree}/{file}" for tree in self._trees.roots.values()]
            if all(map(os.path.isfile, pair)) and filecmp.cmp(pair[0], pair[1], shallow=False):
                continue
            sources = (
                [self._trees.source(file, side) for side in self._trees.roots] if is_module(file) else []
            )
            if sources and all(each.is_readable for each in sources):
                self._changed.update(differences(*sources))
                self._add_metadata(*sources)
            else:
                self._add("at-import", not os.path.isfile(pair[1]), file, MODULE, Place(MODULE, file, 1, ""))
        self._switch_weights = SwitchPoints(self._trees, self._changed).weights
        self._counterparts = Counterparts(self._trees, self._changed)
        touched = {(each.source.file, each.scope) for each in self._switch_weights}
        checks = one_sided_checks(self._changed)
        for statement, place in self._changed.items():
            for reader in [statement] if statement.in_function else self._readers_of_value(statement, place):
                is_gone = reader.scope not in self._trees.source(reader.source.file, False).functions
                self._add_statement("of-removed-function" if is_gone else "changed", reader, place)
                self._rows[-1] |= {"numbers": numbers_in(statement), "checks": checks.get(statement, [])}
                touched.add((reader.source.file, reader.scope))
        for file, scope in sorted(touched):
            for side in self._trees.roots:
                for each in self._trees.source(file, side).scopes.get(scope, ()):
                    self._add_statement("context", each, Place("", file, 0, ""))
        return self._rows

    def _add(self, kind: str, is_base: bool, file: str, function: str, shown: Place, **more: object) -> None:
        self._rows.append(
            {
                "kind": kind,
                "is_base": is_base,
                "file": file,
                "function": function,
                "shown": vars(shown),
                "is_named": file in self._reach,
                **more,
            }
        )

    def _add_statement(self, kind: str, statement: Statement, shown: Place) -> None:
        source, at = statement.source, statement.position
        start = self._trees.source(source.file, False).functions.get(statement.scope, 1)
        self._add(
            kind,
            source.is_base,
            source.file,
            statement.scope,
            shown,
            start=start,
            line=at.lineno,
            column=at.col_offset,
            code=statement.code,
            alias=self._counterparts.aliases.get(statement.function, ""),
        )
        if kind == "context" and not isinstance(statement.node, _NO_SWITCH):
            self._rows[-1]["switch"] = {
                "function": statement.function,
                "weight": self._switch_weights.get(statement, 0),
                "counterpart": self._counterparts.place_of(statement),
            }

    def _add_metadata(self, base: Source, head: Source) -> None:
        for scope, nodes in head.definitions.items():
            for old, new in zip(base.definitions.get(scope, ()), nodes):
                kinds = [kind for kind, value in _metadata(new).items() if value != _metadata(old)[kind]]
                if any(self._is_read(kind, new, head.file) for kind in kinds):
                    place = place_in(head, scope, getattr(new, "lineno", 1))
                    self._add("at-import", False, head.file, scope, place)

    def _is_read(self, kind: str, node: Any, home: str) -> bool:
        """Any introspection in its own file may be of it. Another file has to name it."""
        name = re.escape(getattr(node, "name", Path(home).stem))
        as_argument = re.compile(rf"[(,=]\s*{name}\s*[,)]".encode())
        if kind == "annotations" and (
            _is_handed_over(node) or as_argument.search(self._trees.contents[False][home])
        ):
            return True
        attributes, functions = _INTROSPECTION[kind]
        at_home = re.compile(rf"\b(?:{attributes}\b|(?:{functions})\()".encode())
        elsewhere = re.compile(rf"{name}\.{attributes}|\b(?:{functions})\(\s*[\w.]*{name}\b".encode())
        return any(
            at_home.search(content)
            if file == home
            else name.encode() in content and elsewhere.search(content)
            for file, content in self._trees.contents[False].items()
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
        of_class = value.scope != MODULE
        yield from (each for each in home.statements() if each.reads(name, True, of_class))
        if isinstance(value.node, (ast.Import, ast.ImportFrom)) or name.startswith("__"):
            return
        owner = value.scope.rpartition(".")[2] if of_class else Path(home.file).stem
        # Parsing is slow, so the text must show an import of the name, or else its owner and an attribute.
        in_import = re.compile(rf"\bimport\b(?:(?:\\\r?\n|[^\n(])*|\s*\((?:#.*+|[^)#])*)\b{name}\b".encode())
        as_attribute = re.compile(rf"\.\s*{name}\b".encode())
        for file, content in self._trees.contents[home.is_base].items():
            if file == home.file or name.encode() not in content or TEST.search(file):
                continue
            is_used = owner.encode() in content and as_attribute.search(content)
            if not is_used and (of_class or not in_import.search(content)):
                continue
            statements = list(self._trees.source(file, home.is_base).statements())
            is_imported = any(
                isinstance(each.node, ast.ImportFrom) and name in each.binds() for each in statements
            )
            yield from (
                each for each in statements if each.reads(name, is_imported, owner.encode() in content)
            )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps(Comparison(Path(sys.argv[1]), Path(sys.argv[2]), "".join(sys.argv[3:])).rows()))
