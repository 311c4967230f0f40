"""What stands for a function or a statement on the other side, though it has been renamed, moved or reworded.

Functions go by the last part of their names, as they do in a stack.
"""

from __future__ import annotations

import difflib
from collections import Counter, defaultdict
from collections.abc import Collection

from .statements import Statement
from .trees import Trees

_END_OF_FUNCTION = "(end)"  # as in loading/points.py


def _traits(statements: list[Statement]) -> Counter[object]:
    return Counter(trait for each in statements for trait in (each.meaning, *sorted(each.calls)))


class Counterparts:
    def __init__(self, trees: Trees, changed: Collection[Statement]) -> None:
        self._trees = trees
        self._changed: dict[bool, dict[str, list[Statement]]] = {
            side: defaultdict(list) for side in trees.roots
        }
        for each in changed:
            if each.in_function:
                self._changed[each.source.is_base][each.function].append(each)
        files = {each.source.file for each in changed}
        self._defined = {
            side: {name.rpartition(".")[2] for file in files for name in trees.source(file, side).functions}
            for side in trees.roots
        }
        # A function that only one side has goes by the name of the one that its code came from, or went to.
        self.aliases = self._origins(False)
        for name, successor in self._origins(True).items():
            if name not in self.aliases.values():
                self.aliases[name] = self.aliases.get(successor, successor)

    def _origins(self, is_base: bool) -> dict[str, str]:
        others = {name: _traits(body) for name, body in self._changed[not is_base].items()}
        origins = {}
        for name, body in self._changed[is_base].items():
            if name in self._defined[not is_base]:
                continue
            traits = _traits(body)
            shared = {other: (traits & theirs).total() for other, theirs in others.items()}
            if any(shared.values()):
                origins[name] = max(shared, key=shared.__getitem__)
        return origins

    def place_of(self, statement: Statement) -> tuple[str, str] | None:
        """The function and the line that stand for `statement` on the other side, as a place for a switch."""
        other = self._trees.source(statement.source.file, not statement.source.is_base)
        if any(each.code == statement.code for each in other.bodies_of(statement.function)):
            return statement.function, statement.code
        moved = [
            each
            for name, body in self._changed[other.is_base].items()
            if self.aliases.get(name, name) == self.aliases.get(statement.function, statement.function)
            for each in body
        ]
        ours, theirs = statement.source.scopes[statement.scope], other.scopes.get(statement.scope, [])
        if same := [each for each in (*theirs, *moved) if each.meaning == statement.meaning]:
            return same[0].function, same[0].code
        if not theirs and moved:
            theirs = [each for each in moved if each.scope == moved[0].scope]
        return _in_line(ours.index(statement), ours, theirs) if theirs else None


def _in_line(index: int, ours: list[Statement], theirs: list[Statement]) -> tuple[str, str]:
    """What takes its place; or if nothing does, what comes next. Nothing stands still before a signature."""
    ours_start, theirs_start = (int(body[0].is_signature) for body in (ours, theirs))
    function, theirs, index = theirs[0].function, theirs[theirs_start:], index - ours_start
    meanings = [[each.meaning for each in body] for body in (ours[ours_start:], theirs)]
    edits = difflib.SequenceMatcher(None, meanings[0], meanings[1], False).get_opcodes()
    _, start, _, first, end = next(edit for edit in edits if edit[1] <= index < edit[2])
    position = min(first + index - start, max(first, end - 1))
    return function, theirs[position].code if position < len(theirs) else _END_OF_FUNCTION
