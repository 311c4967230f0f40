"""The part of the shell's grammar that set-up commands use. `shlex` would lose what is in quotes."""

from __future__ import annotations

import re
import shlex
from functools import lru_cache
from typing import NamedTuple

from .files import Unknown

_TOKEN = re.compile(
    r"""(?:[ \t]|\\\n)+|\#[^\n]*
    |(?P<token>&&|\|\||<<<|\d?>&\d|&>|\d?>>?|[;|()<\n]
    |(?:'[^']*'|"(?:\\.|[^"\\`])*"|\\.|[^\s'"\\;&|<>()`])+)""",
    re.VERBOSE | re.DOTALL,
)
_HERE_DOCUMENT = re.compile(r"""<<\s*(['"]?)(\w+)\1([^\n]*)\n(.*?)\n\2(?=\n|$)""", re.DOTALL)
_REDIRECTION = re.compile(r"<<<|\d?>&\d|&>|\d?>>?|<")
_OPERATORS = ("&&", "||", ";", "|", "(", ")", "\n", "")
_CLOSING = ("then", "elif", "else", "fi", "do", "done", "}", ")", "")
_UNSUPPORTED = ("while", "until", "case", "function", "[[")
_DEEPEST = 32


class Command(NamedTuple):
    # Empty for a simple command; or "(", "{", "if" or "for".
    keyword: str
    # As they are written. For a loop: its variable, and then its values.
    words: tuple[str, ...] = ()
    bodies: tuple[Script, ...] = ()
    redirections: tuple[tuple[str, str], ...] = ()


class Pipeline(NamedTuple):
    # What joins it to the one before: ";", "&&" or "||".
    after: str
    is_negated: bool
    commands: tuple[Command, ...]


Script = tuple[Pipeline, ...]


def _as_here_string(found: re.Match[str]) -> str:
    if not found[1] and re.search(r"[$`\\]", found[4]):
        raise Unknown
    return f"<<< {shlex.quote(found[4])}{found[3]}"


def _tokens_of(text: str) -> list[str]:
    text = _HERE_DOCUMENT.sub(_as_here_string, text)
    tokens, position = [], 0
    while position < len(text):
        found = _TOKEN.match(text, position)
        if found is None:
            raise Unknown
        tokens.append(found["token"])
        position = found.end()
    return [token for token in tokens if token]


class _Parser:
    def __init__(self, text: str) -> None:
        self._left = _tokens_of(text)[::-1]
        self._depth = 0

    def _peek(self) -> str:
        return self._left[-1] if self._left else ""

    def _takes(self, *tokens: str) -> str:
        return self._left.pop() if self._peek() in tokens and self._left else ""

    def _skip(self, *tokens: str) -> None:
        while self._takes(*tokens):
            pass

    def script(self, *closing: str) -> Script:
        """Up to one of those words, which it leaves."""
        self._depth += 1
        pipelines, after = [], ";"
        self._skip(";", "\n")
        while self._peek() not in _CLOSING and self._depth <= _DEEPEST:
            is_negated, commands = bool(self._takes("!")), [self._command()]
            while self._takes("|"):
                commands.append(self._command())
            pipelines.append(Pipeline(after, is_negated, tuple(commands)))
            after = self._takes("&&", "||") or ";"
            self._skip(";", "\n")
        if self._peek() not in closing:
            raise Unknown
        self._depth -= 1
        return tuple(pipelines)

    def _through(self, closing: str) -> Script:
        script = self.script(closing)
        self._left.pop()
        return script

    def _command(self) -> Command:
        if opening := self._takes("(", "{"):
            command = Command(opening, (), (self._through(")" if opening == "(" else "}"),))
        elif self._takes("if"):
            command = self._choice()
        elif self._takes("for"):
            command = self._loop()
        else:
            command = Command("")
        words, redirections = [], []
        while self._peek() not in _OPERATORS:
            token = self._left.pop()
            if not _REDIRECTION.fullmatch(token):
                words.append(token)
            elif ">&" not in token and self._peek() in _OPERATORS:
                raise Unknown
            else:
                redirections.append((token, "" if ">&" in token else self._left.pop()))
        is_empty = not (command.keyword or words or redirections)
        if is_empty or self._peek() == "(" or (words and (command.keyword or words[0] in _UNSUPPORTED)):
            raise Unknown
        return command._replace(words=command.words or tuple(words), redirections=tuple(redirections))

    def _choice(self) -> Command:
        """Its bodies are a condition and a branch in turn, and then perhaps the last branch."""
        bodies = []
        keyword = "elif"
        while keyword == "elif":
            bodies += [self._through("then"), self.script("elif", "else", "fi")]
            keyword = self._left.pop()
        return Command("if", (), (*bodies, self._through("fi")) if keyword == "else" else tuple(bodies))

    def _loop(self) -> Command:
        words = []
        while self._peek() not in _OPERATORS:
            words.append(self._left.pop())
        self._skip(";", "\n")
        if words[1:2] != ["in"] or not self._takes("do"):
            raise Unknown
        return Command("for", (words[0], *words[2:]), (self._through("done"),))


@lru_cache(maxsize=1024)
def parse(text: str) -> Script | None:
    """None if it is beyond this grammar."""
    try:
        return _Parser(text).script("")
    except Unknown:
        return None
