"""kubectl's flags, and the objects that its words name."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from .errors import NotModelled
from .kinds import Kind
from .store import KINDS

_LETTERS = {
    **{"n": "namespace", "o": "output", "l": "selector", "f": "filename", "c": "container", "p": "patch"},
    **{"A": "all-namespaces", "i": "stdin", "t": "tty", "q": "quiet"},
}
_SWITCHES = frozenset(
    "all all-namespaces ignore-not-found no-headers wait force now overwrite stdin tty quiet command client "
    "insecure-skip-tls-verify validate".split()
)
# They say how to reach the cluster, and there is only one.
_OF_THE_CONNECTION = frozenset(
    "kubeconfig context cluster server token user request-timeout insecure-skip-tls-verify validate".split()
)
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


class Failure(Exception):
    """What kubectl prints before it exits with 1."""


def kind_named(word: str) -> Kind:
    for kind in KINDS:
        if word.lower().removesuffix(f".{kind.group}") in (kind.plural, kind.name.lower(), *kind.short_names):
            return kind
    raise NotModelled(f"kubectl on {word}; it has {', '.join(each.plural for each in KINDS)}")


def seconds_in(duration: str) -> float:
    if not re.fullmatch(r"0|([\d.]+(ms|s|m|h))+", duration):
        raise NotModelled(f"the duration {duration}")
    return sum(float(number) * _SECONDS[unit] for number, unit in re.findall(r"([\d.]+)([a-z]+)", duration))


@dataclass
class CommandLine:
    operands: list[str] = field(default_factory=list)
    flags: dict[str, list[str]] = field(default_factory=dict)
    # What follows `--`.
    rest: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, arguments: Sequence[str]) -> CommandLine:
        line, words = cls(), list(arguments)
        while words:
            word = words.pop(0)
            if word == "--":
                line.rest, words = words, []
            elif word[:1] != "-" or word == "-":
                line.operands.append(word)
            else:
                name, has_value, value = word[2:].partition("=") if word[1] == "-" else _short(word, words)
                if not has_value and name not in _SWITCHES and not words:
                    raise Failure(f"error: flag needs an argument: {word}")
                value = value if has_value else "true" if name in _SWITCHES else words.pop(0)
                line.flags.setdefault(name, []).append(value)
        return line

    def allow(self, names: str) -> None:
        if unknown := sorted(self.flags.keys() - {"namespace", *names.split()} - _OF_THE_CONNECTION):
            raise NotModelled(f"kubectl {self.operands[0]} --{unknown[0]}")

    def get(self, name: str, default: str = "") -> str:
        return self.flags.get(name, [default])[-1]

    def has(self, name: str, default: bool = False) -> bool:
        return self.get(name, str(default)).lower() == "true"


def _short(word: str, following: list[str]) -> tuple[str, str, str]:
    name, rest = _LETTERS.get(word[1], word[1]), word[2:]
    if name in _SWITCHES and rest[:1] not in ("", "="):
        following.insert(0, f"-{rest}")
        return name, "", ""
    return name, "=" * bool(rest), rest.removeprefix("=")


def targets_in(words: Sequence[str]) -> list[tuple[Kind, str]]:
    """From `pod/a svc/b`, `pod a b` or `pod,svc`. The name is empty where there is none."""
    if not words:
        raise NotModelled("a kubectl command that names no kind of object")
    if "/" in words[0]:
        return [(kind_named(each.partition("/")[0]), each.partition("/")[2]) for each in words]
    kinds = dict.fromkeys(map(kind_named, words[0].split(",")))
    return [(kind, name) for kind in kinds for name in words[1:] or [""]]
