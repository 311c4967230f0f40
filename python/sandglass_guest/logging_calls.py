"""Prints, as one line of JSON, the logging calls in the Python under a directory. It runs none of it.

Each has its file, whether it warns, and the fixed texts between which its values stand. Beside them is
the code's wording: all that it may say in a logged line or an error.
"""

import ast
import json
import os
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_WARNS = {"warning", "warn", "error", "exception", "critical", "fatal"}
_SKIPPED = {"tests", "test", "node_modules", "site-packages", "venv"}
_PERCENT = re.compile(r"%(?:\(\w+\))?[-+#0 ]*[\d.*]*[a-zA-Z]")
_BRACES = re.compile(r"\{[^{}]*\}")
_VALUE = "\0"
_ERROR_CLASS = re.compile(r"Error|Exception|Timeout")
_HOLDS_WORDING = re.compile(r"(?i)reason|message|msg|error|detail|why|cause|action|operation")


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


def _texts_under(node: ast.AST) -> Iterator[str]:
    return (
        each.value
        for each in ast.walk(node)
        if isinstance(each, ast.Constant) and isinstance(each.value, str)
    )


def _wording_in(tree: ast.AST) -> Iterator[str]:
    """Not every string, since one may be a password that the code has written into it."""
    for node in ast.walk(tree):
        match node:
            case ast.Name(id=name) | ast.Attribute(attr=name) if _ERROR_CLASS.search(name):
                yield name
            case ast.Raise(exc=ast.Call(func=kind)):
                yield ast.unparse(kind)
                yield from _texts_under(node)
            case ast.Call(func=ast.Attribute(attr=name) | ast.Name(id=name)) if (
                name in _WARNS or _ERROR_CLASS.search(name)
            ):
                yield from _texts_under(node)
            # A reason is often handed to a method that logs it.
            case ast.Call(func=ast.Attribute(value=ast.Name(id="self")), args=arguments):
                yield from (text for text in map(_wording, arguments) if " " in text)
            case ast.keyword(arg=str(name)) | ast.Assign(
                targets=[ast.Name(id=name)]
            ) if _HOLDS_WORDING.search(name):
                yield from _texts_under(node)


def _trees_under(top: Path) -> Iterator[tuple[Path, ast.AST]]:
    for directory, below, names in os.walk(top):
        below[:] = sorted(name for name in below if name not in _SKIPPED and not name.startswith("."))
        for file in sorted(Path(directory, name) for name in names if name.endswith(".py")):
            # If it cannot be read, no run can import it either.
            with suppress(SyntaxError, ValueError, OSError):
                yield file, ast.parse(file.read_bytes())


def logging_calls(top: Path) -> dict[str, object]:
    calls: list[dict[str, object]] = []
    wording: set[str] = set()
    for file, tree in _trees_under(top):
        wording.update(map(_with_percent_values, _wording_in(tree)))
        for is_warning, text in _calls_in(tree):
            literals = re.split(f"{_VALUE}+", text.strip().partition("\n")[0])
            calls.append({"file": str(file.relative_to(top)), "is_warning": is_warning, "literals": literals})
            wording.update(literals)
    # Half of a surrogate pair would not be valid in JSON.
    text = " ".join(sorted(wording)).replace(_VALUE, " ").encode(errors="replace").decode()
    return {"calls": calls, "wording": text}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps(logging_calls(Path(sys.argv[1]))))
