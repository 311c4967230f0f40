"""What differs between two trees of Python, worked out apart from sandglass, to judge its blame."""

import ast
from collections import defaultdict
from pathlib import Path

from editing import FUNCTIONS

MODULE = "<module>"


def without_docstrings(module: ast.Module) -> ast.Module:
    for node in ast.walk(module):
        if isinstance(node, (ast.Module, ast.ClassDef, *FUNCTIONS)) and ast.get_docstring(node) is not None:
            del node.body[0]
    return module


def code_by_name(file: Path) -> dict[str, list[str]]:
    """Each function under its dotted name; and each value outside one under its own, and under MODULE."""
    found: dict[str, list[str]] = defaultdict(list)

    def visit(node: ast.AST, scope: str, in_function: bool) -> None:
        for child in ast.iter_child_nodes(node):
            if isinstance(child, FUNCTIONS):
                found[scope + child.name].append(ast.dump(child))
                visit(child, f"{scope}{child.name}.", True)
            elif isinstance(child, ast.ClassDef):
                visit(child, f"{scope}{child.name}.", in_function)
            elif isinstance(child, (ast.Assign, ast.AnnAssign)) and not in_function:
                targets = child.targets if isinstance(child, ast.Assign) else [child.target]
                for name in (MODULE, *(scope + ast.unparse(each) for each in targets)):
                    found[name].append(ast.dump(child))
            else:
                visit(child, scope, in_function)

    if file.is_file():
        visit(without_docstrings(ast.parse(file.read_bytes())), "", False)
    return found


def has_changed(function: str, before: Path, after: Path) -> bool:
    """`function` may lack its class or the function around it."""
    old, new = code_by_name(before), code_by_name(after)
    ending = "." + function.replace(".<locals>", "")
    return any(f".{name}".endswith(ending) and old.get(name) != new.get(name) for name in {*old, *new})
