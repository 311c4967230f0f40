"""Joins the modules that a replay needs."""

from __future__ import annotations

import ast
from pathlib import Path

# Not resolved, since in a build the applications' packages lie beside this one only as links.
GUEST = Path(__file__).parent.parent.parent


def _source_of(node: ast.ImportFrom, importer: Path) -> Path | None:
    """None for a module that is not ours."""
    parts = (node.module or "").split(".")
    if node.level:
        return importer.parents[node.level - 1].joinpath(*parts).with_suffix(".py")
    return GUEST.joinpath(*parts).with_suffix(".py") if parts[0] == "sandglass_live" else None


def bundle(entries: list[Path]) -> str:
    """Their source and that of all that they import of ours, each after what it needs."""
    plain: set[str] = set()
    by_module: dict[str, set[str]] = {}
    sections: dict[Path, str] = {}

    def add(file: Path) -> None:
        if file in sections:
            return
        lines = file.read_text("utf-8").splitlines(keepends=True)
        tree = ast.parse("".join(lines))
        imports = [node for node in tree.body if isinstance(node, (ast.Import, ast.ImportFrom))]
        for node in imports:
            if isinstance(node, ast.Import):
                plain.add(ast.unparse(node))
            elif source := _source_of(node, file):
                add(source)
            # What a shared module takes from the simulator, the replay has under the same name.
            elif node.module and not node.module.startswith(("__future__", "sandglass_guest")):
                by_module.setdefault(node.module, set()).update(map(ast.unparse, node.names))
        heading = "".join(
            f"# {line}".rstrip() + "\n" for line in (ast.get_docstring(tree) or "").splitlines()
        )
        sections[file] = f"# {'-' * 100}\n{heading}\n\n" + "".join(lines[imports[-1].end_lineno :]).strip()

    for entry in entries:
        add(entry)
    named = [
        f"from {module} import {', '.join(sorted(names))}" for module, names in sorted(by_module.items())
    ]
    return "\n".join([*sorted(plain), *named]) + "\n\n" + "\n\n\n".join(sections.values()) + "\n"
