"""Prints what an adapter's file declares, as one line: python outline.py FILE [CHECKOUT].

It is read without being run, since flags and baselines are checked before any run.
model/catalog/adapter_outline.cpp reads the line.
"""

from __future__ import annotations

import ast
import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

_CALLERS = ("turn", "cancel", "subagent", "upload", "download")
_MOST_INVARIANTS = 100
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_SQLITE = re.compile(rb"(?i)sqlite|sqlalchemy|sqlmodel|peewee|django\.db|diskcache")
# An import statement, or a text that may be a module's name.
_NAMES_MODULES = re.compile(rb"""(?m)^[ \t]*(?:from|import) [\w., *]*(?:\([^)]*)?|["'][\w.:]+["']""")
_NOT_SOURCE = ("node_modules", "site-packages", "venv", "__pycache__")
# What judges the `assert` statements that are in no invariant.
ASSERTS = "asserts"


class Mistake(Exception):
    def __init__(self, node: ast.stmt | ast.expr, what: str) -> None:
        super().__init__(f"{node.lineno}: {what}")


def name_of_invariant(function: str) -> str:
    return function.strip("_").replace("_", "-").lower()


def _mark_of(function: ast.FunctionDef | ast.AsyncFunctionDef) -> tuple[str, ast.expr] | None:
    for decorator in function.decorator_list:
        name = ast.unparse(decorator.func if isinstance(decorator, ast.Call) else decorator)
        if (kind := name.removeprefix("sandglass.")) in ("invariant", "operation"):
            return kind, decorator
    return None


def is_invariant(node: ast.AST) -> bool:
    return isinstance(node, _FUNCTIONS) and (_mark_of(node) or ("",))[0] == "invariant"


def _literal(node: ast.expr, what: str) -> object:
    try:
        return ast.literal_eval(node)
    except ValueError:
        raise Mistake(node, f"{what} must be written out, since it is read before the adapter runs") from None


def _callers(value: ast.expr) -> list[str]:
    names = _literal(value, "`callers`")
    if (
        not isinstance(names, (tuple, list, set))
        or "turn" not in names
        or any(each not in _CALLERS for each in names)
    ):
        raise Mistake(value, f"`callers` must list \"turn\", and may list {', '.join(_CALLERS[1:])}")
    return [each for each in _CALLERS if each in names]


def _words_of(member: ast.stmt) -> Iterator[str]:
    if isinstance(member, _FUNCTIONS) and (mark := _mark_of(member)):
        kind, decorator = mark
        if kind == "operation":
            yield f"operation:{member.name}"
            return
        if isinstance(member, ast.AsyncFunctionDef):
            raise Mistake(member, "an invariant takes no time, so it cannot be async")
        when = [_literal(each.value, "`at`") for each in getattr(decorator, "keywords", ())]
        yield f"{'final' if when == ['end'] else 'invariant'}:{name_of_invariant(member.name)}"
    elif isinstance(member, (ast.Assign, ast.AnnAssign)) and member.value:
        targets = member.targets if isinstance(member, ast.Assign) else [member.target]
        if "servers" in map(ast.unparse, targets) and getattr(member.value, "elts", True):
            yield "service:servers"
        if "callers" in map(ast.unparse, targets):
            yield from (f"caller:{each}" for each in _callers(member.value))


def asserts_in(node: ast.AST) -> Iterator[ast.Assert]:
    """But for those of invariants."""
    if isinstance(node, ast.Assert):
        yield node
    elif not is_invariant(node):
        for child in ast.iter_child_nodes(node):
            yield from asserts_in(child)


def outline_of(tree: ast.Module) -> list[str]:
    classes = [each for each in ast.walk(tree) if isinstance(each, ast.ClassDef)]
    words = [word for each in classes for member in each.body for word in _words_of(member)]
    members = {id(member) for each in classes for member in each.body}
    for node in ast.walk(tree):
        if isinstance(node, _FUNCTIONS) and (mark := _mark_of(node)) and id(node) not in members:
            if mark[0] == "invariant" or "sandglass" in ast.unparse(mark[1]):
                raise Mistake(node, f"the {mark[0]} {node.name} must be a method of the adapter")
    if sum(word.startswith(("invariant:", "final:")) for word in words) > _MOST_INVARIANTS:
        raise Mistake(classes[-1], f"there are over {_MOST_INVARIANTS} invariants")
    if "caller:turn" not in words:
        words += [f"caller:{each}" for each in _CALLERS if each != "subagent"]
    return words + [f"invariant:{ASSERTS}"] * any(asserts_in(tree))


def may_use_sqlite(adapter: Path, checkout: str) -> bool:
    """Whether a file that it may import speaks of it. Names alone are matched, which errs toward yes."""
    files: defaultdict[bytes, list[str]] = defaultdict(list)
    for root in {checkout or str(adapter.parent), str(adapter.parent)}:
        for folder, folders, names in os.walk(root):
            folders[:] = [each for each in folders if each[0] != "." and each not in _NOT_SOURCE]
            for name in names:
                if name.endswith(".py"):
                    module = os.path.basename(folder) if name == "__init__.py" else name[:-3]
                    files[os.fsencode(module)].append(f"{folder}/{name}")
    unread = [str(adapter)]
    while unread:
        file = Path(unread.pop())
        source = file.read_bytes() if file.is_file() and os.access(file, os.R_OK) else b""
        if _SQLITE.search(source):
            return True
        for word in re.findall(rb"\w+", b" ".join(_NAMES_MODULES.findall(source))):
            unread += files.pop(word, ())
    return False


if __name__ == "__main__":
    try:
        outline = outline_of(ast.parse(Path(sys.argv[1]).read_bytes()))
        print("ok", *outline, *["service:sqlite"] * may_use_sqlite(Path(sys.argv[1]), "".join(sys.argv[2:])))
    except Mistake as mistake:
        print(mistake)
