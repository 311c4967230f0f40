"""Prints, as one line of JSON, the logging calls in the Python under a directory. It runs none of it.

Each has its file, whether it warns, and the fixed texts between which its values stand.
"""

import ast
import json
import os
import re
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

_WARNS = {"warning", "warn", "error", "exception", "critical", "fatal"}
_SKIPPED = {"tests", "test", "node_modules", "site-packages", "venv"}
_PERCENT = re.compile(r"%(?:\(\w+\))?[-+#0 ]*[\d.*]*[a-zA-Z]")
_BRACES = re.compile(r"\{[^{}]*\}")
_VALUE = "\0"


def _wording(node: ast.expr) -> str:
    """The text that it evaluates to, with a mark for each part that is not fixed."""
    match node:
        case ast.Constant(value=str(text)):
            return text
        case ast.JoinedStr(values=parts):
            return "".join(map(_wording, parts))
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            return _wording(left) + _wording(right)
        case ast.BinOp(left=left, op=ast.Mod()):
            return _with_percent_values(_wording(left))
        case ast.Call(func=ast.Attribute(value=text, attr="format")):
            return _BRACES.sub(_VALUE, _wording(text))
    return _VALUE


def _with_percent_values(text: str) -> str:
    return "%".join(_PERCENT.sub(_VALUE, part) for part in text.split("%%"))


def _calls_in(tree: ast.AST) -> Iterator[tuple[bool, str]]:
    for node in ast.walk(tree):
        match node:
            case ast.Call(func=ast.Name(id="print"), args=[_, *_]):
                yield False, " ".join(map(_wording, node.args))
            case ast.Call(func=ast.Attribute(attr="log"), args=[level, message, *_]):
                warns = ast.unparse(level).rpartition(".")[2].lower() in _WARNS
                yield warns, _with_percent_values(_wording(message))
            case ast.Call(func=ast.Attribute(attr=level), args=[message, *values]):
                if level == "info" or level in _WARNS:
                    text = _wording(message)
                    yield level in _WARNS, _with_percent_values(text) if values else text


def logging_calls(top: Path) -> Iterator[dict[str, object]]:
    for directory, below, names in os.walk(top):
        below[:] = sorted(name for name in below if name not in _SKIPPED and not name.startswith("."))
        for file in sorted(Path(directory, name) for name in names if name.endswith(".py")):
            try:
                tree = ast.parse(file.read_bytes())
            except (SyntaxError, ValueError, OSError):
                # Then no run can import it either.
                continue
            for is_warning, text in _calls_in(tree):
                literals = re.split(f"{_VALUE}+", text.strip().partition("\n")[0])
                yield {"file": str(file.relative_to(top)), "is_warning": is_warning, "literals": literals}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps(list(logging_calls(Path(sys.argv[1])))))
