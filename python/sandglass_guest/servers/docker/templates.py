"""The part of Go's templates that `--format` is used with."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, NoReturn

from ...machine.gaps import known
from ...refusal import refuse

_ACTION = re.compile(r"(?:\s*\{\{- |\{\{)(.*?)(?: -\}\}\s*|\}\})", re.DOTALL)
_TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|`[^`]*`|\)[.\w]*|[(|,]|:=|[^\s()|,]+')
_BLOCKS = ("if", "with", "range")


class TemplateError(Exception):
    """Go would fail too."""


def _text(value: object) -> str:
    if isinstance(value, dict):
        return "map[" + " ".join(f"{key}:{_text(value[key])}" for key in sorted(value)) + "]"
    if isinstance(value, list):
        return "[" + " ".join(map(_text, value)) + "]"
    return "<no value>" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _index(value: Any, *keys: Any) -> Any:
    for key in keys:
        if isinstance(value, dict):
            value = known(value.get(key, ""))
        elif isinstance(value, list) and key < len(value):
            value = value[key]
        else:
            raise TemplateError("error calling index: index of untyped nil")
    return value


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "json": lambda value: json.dumps(value, separators=(",", ":")),
    "index": _index,
    "len": len,
    "eq": lambda first, *others: first in others,
    "ne": lambda first, second: first != second,
    "not": lambda value: not value,
    "and": lambda *values: next((each for each in values if not each), values[-1]),
    "or": lambda *values: next((each for each in values if each), values[-1]),
    "join": lambda values, separator: separator.join(values),
    "split": str.split,
    "lower": str.lower,
    "upper": str.upper,
    "println": lambda *values: " ".join(map(_text, values)) + "\n",
    "printf": lambda pattern, *values: re.sub("%[vd]", "%s", pattern) % tuple(map(_text, values)),
}


def _parse_until_end(parts: Iterator[Any]) -> tuple[list[Any], list[Any]]:
    """Text, actions and blocks; and those after an `else`."""
    nodes: list[Any] = []
    for part in parts:
        if isinstance(part, str):
            nodes.append(part)
        elif part == ["end"]:
            break
        elif part[:1] == ["else"]:
            return nodes, [(part[1:], *_parse_until_end(parts))] if part[1:] else _parse_until_end(parts)[0]
        else:
            nodes.append((part, *_parse_until_end(parts)) if part[0] in _BLOCKS else part)
    return nodes, []


@lru_cache(maxsize=64)
def _parse(template: str) -> list[Any]:
    pieces = _ACTION.split(template)
    return _parse_until_end(
        _TOKEN.findall(piece) if index % 2 else piece for index, piece in enumerate(pieces)
    )[0]


class _Evaluation:
    def __init__(self, template: str, root: object, labels: dict[str, str]) -> None:
        self._template = template
        self._variables: dict[str, Any] = {"$": root}
        self._functions = _FUNCTIONS | {".Label": lambda name: labels.get(name, "")}

    def render(self, nodes: list[Any], dot: Any) -> Iterator[str]:
        for node in nodes:
            if isinstance(node, tuple):
                yield from self._block(dot, *node)
            else:
                yield node if isinstance(node, str) else _text(self._pipeline(node[::-1], dot))

    def _block(self, dot: Any, head: list[str], body: list[Any], otherwise: list[Any]) -> Iterator[str]:
        start = head.index(":=") + 1 if ":=" in head else 1
        names = [token for token in head[1:start] if token[0] == "$"]
        value = self._pipeline(head[start:][::-1], dot)
        if not value:
            yield from self.render(otherwise, dot)
        elif head[0] != "range":
            self._variables.update(dict.fromkeys(names, value))
            yield from self.render(body, dot if head[0] == "if" else value)
        else:
            for pair in sorted(value.items()) if isinstance(value, dict) else enumerate(value):
                self._variables.update(zip(names[::-1], pair[::-1], strict=False))
                yield from self.render(body, pair[1])

    def _pipeline(self, tokens: list[str], dot: Any) -> Any:
        """Takes its tokens from the end of the list."""
        piped: list[Any] = []
        while True:
            function = self._functions[tokens.pop()] if tokens[-1] in self._functions else None
            values = []
            while tokens and tokens[-1][0] not in "|)":
                values.append(self._operand(tokens, dot))
            if function is None and len(values) != 1:
                self._refuse()
            piped = [function(*values, *piped) if function else values[0]]
            if tokens[-1:] != ["|"]:
                return piped[0]
            tokens.pop()

    def _operand(self, tokens: list[str], dot: Any) -> Any:
        token = tokens.pop()
        if token == "(":
            return self._fields(self._pipeline(tokens, dot), tokens.pop())
        if token[0] in ".$":
            return self._fields(dot if token[0] == "." else self._variables[token.partition(".")[0]], token)
        if token[0] == "`":
            return token[1:-1]
        return (
            json.loads(token) if token[0] in '"0123456789' or token in ("true", "false") else self._refuse()
        )

    def _fields(self, value: Any, path: str) -> Any:
        holder = ""
        for field in filter(None, path.split(".")[1:]):
            if value is None:
                raise TemplateError(f"nil pointer evaluating {holder}.{field}")
            field = "Id" if field == "ID" and "ID" not in value else field
            if (
                field not in value
                and holder not in ("Labels", "Networks", "Attributes")
                and field != "Health"
            ):
                # The real thing may well have it.
                self._refuse()
            value, holder = known(value.get(field)), field
        return value

    def _refuse(self) -> NoReturn:
        refuse(f"the Docker format {self._template}")


def render(template: str, value: object, labels: dict[str, str] | None = None) -> str:
    template = "{{json .}}" if template == "json" else template
    return "".join(_Evaluation(template, value, labels or {}).render(_parse(template), value))
