"""One use of a program in a sandbox: its arguments, its input and the files that it can see."""

from __future__ import annotations

import getopt
from typing import NamedTuple

from .files import Contents, Unknown

_LETTERS = {"--parents": "p", "--recursive": "r", "--force": "f", "--decode": "d"}


class Use(NamedTuple):
    arguments: list[str]
    stdin: bytes
    contents: Contents
    directory: str

    def path(self, word: str) -> str:
        return self.contents.absolute(word, self.directory)

    def split(self, letters: str, *long_names: str) -> tuple[dict[str, str], list[str]]:
        """Its options, a long one by its letter if it has one, and its operands."""
        try:
            options, operands = getopt.gnu_getopt(self.arguments, letters, list(long_names))
        except getopt.GetoptError:
            raise Unknown from None
        return {_LETTERS.get(name, name.lstrip("-")): value for name, value in options}, operands

    def read(self, files: list[str]) -> bytes:
        return b"".join(
            self.stdin if each == "-" else self.contents.read(self.path(each)) for each in files or "-"
        )


def encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def lines_of(lines: list[str]) -> bytes:
    return encoded("".join(f"{line}\n" for line in lines))
