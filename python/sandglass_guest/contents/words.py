"""What the shell makes of a word: quotes, variables and wildcards."""

from __future__ import annotations

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from posixpath import join

from .files import Contents, Unknown

_PART = re.compile(r"""'([^']*)'|"((?:\\.|[^"\\])*)"|\\(.)|([^'"\\]+)""", re.DOTALL)
_IN_QUOTES = re.compile(r"""\\([$"\\`])|\$(\w+|\?|\{\w+\})|\$[({@*#$!]""")
_PLAIN = re.compile(r"[\w./=:-]+")
_WILDCARD = re.compile(r"[*?]|\[.+\]")


class Matched(str):
    """A word that a wildcard has given, or the pattern itself if nothing has matched."""


def _substituted(text: str, variables: Mapping[str, str]) -> str:
    def value_of(found: re.Match[str]) -> str:
        name = (found[2] or "").strip("{}")
        # The image may have set it.
        if not found[1] and name not in variables:
            raise Unknown
        return found[1] or variables[name]

    return _IN_QUOTES.sub(value_of, text)


def _pieces_of(word: str, variables: Mapping[str, str]) -> list[tuple[str, bool]]:
    """Each with whether it was in quotes."""
    if _PLAIN.fullmatch(word):
        return [(word, False)]
    pieces = []
    for part in _PART.finditer(re.sub(r"^~(?=/|$)", "$HOME", word)):
        if part[4] is None:
            pieces.append((part[1] or part[3] or _substituted(part[2] or "", variables), True))
        else:
            pieces.append((_substituted(part[4], variables), False))
            if re.search(r"\s|\{.*,.*\}", pieces[-1][0]):
                raise Unknown
    return pieces


def text_of(word: str, variables: Mapping[str, str]) -> str:
    return "".join(text for text, _ in _pieces_of(word, variables))


def expand(word: str, variables: Mapping[str, str], contents: Contents, directory: str) -> list[str]:
    pieces = _pieces_of(word, variables)
    plain = "".join(text for text, _ in pieces)
    if not any(_WILDCARD.search(text) for text, is_quoted in pieces if not is_quoted):
        return [plain] if plain or any(is_quoted for _, is_quoted in pieces) else []
    pattern = "".join(re.sub(r"[*?[]", r"[\g<0>]", text) if is_quoted else text for text, is_quoted in pieces)
    paths = ["/" if pattern.startswith("/") else ""]
    for part in filter(None, pattern.split("/")):
        paths = [
            join(path, name)
            for path in paths
            for name in (
                [part] if part in (".", "..") else contents.names_in(contents.absolute(path, directory))
            )
            if fnmatchcase(name, part) and (part[0] == "." or name[0] != ".")
        ]
    return [Matched(each) for each in paths or [plain]]
