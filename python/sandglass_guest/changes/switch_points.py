"""Before which statements a search should let another thread in."""

from __future__ import annotations

from collections.abc import Collection

from .statements import Source, Statement
from .trees import TEST, Trees, imported_words, module_of

# How often the search lets another thread in: at a change, and where one has taken a lock away.
_AT_CHANGE, _AT_LOST_LOCK = 1, 4
_MOST_EXPOSED = 60


class SwitchPoints:
    def __init__(self, trees: Trees, changed_statements: Collection[Statement]) -> None:
        """Threads may switch around a changed statement. If that has left a lock, they may also where the
        others that hold the lock use the same state, since it can now come between their steps."""
        self._trees, self._changed = trees, changed_statements
        self.weights: dict[Statement, int] = {}
        changed = [each for each in self._changed if each.in_function]
        for statement in changed:
            self._weigh(statement, _AT_CHANGE)
        for new in (each for each in changed if not each.source.is_base):
            if lost := self._locks_lost_by(new):
                exposed = self._with_callees(new)
                names = {name for each in exposed for name in each.names()}
                for each in exposed:
                    self._weigh(each, _AT_LOST_LOCK)
                for other in new.source.statements():
                    if other.in_function and other.withs & lost and other.names() & names:
                        for each in self._with_callees(other):
                            self._weigh(each, _AT_CHANGE)

    def _locks_lost_by(self, new: Statement) -> set[object]:
        """Those under which the base did the like: in an old statement, or at each call of a helper."""
        base = [each for each in self._trees.source(new.source.file, True).statements() if each.in_function]
        uses = new.names() | new.calls
        lost = {
            lock
            for old in base
            if old.withs and old in self._changed and (old.names() | old.calls) & uses
            for lock in old.withs
        }
        for name in new.calls & {each.rpartition(".")[2] for each in new.source.functions}:
            if held := [each.withs for each in base if name in each.calls]:
                lost |= set.intersection(*held)
        return lost - new.withs

    def _with_callees(self, start: Statement) -> list[Statement]:
        """Functions are matched by name: in the caller's file, or else in those that it imports."""
        found, seen = [start], set[str]()
        for statement in found:
            for name in sorted(statement.calls - seen) if len(found) < _MOST_EXPOSED else ():
                seen.add(name)
                found += statement.source.bodies_of(name) or self._bodies_elsewhere(name, statement.source)
        return found

    def _bodies_elsewhere(self, name: str, caller: Source) -> list[Statement]:
        modules = imported_words(self._trees.contents[False].get(caller.file, b""))
        definition = f"def {name}(".encode()
        return [
            each
            for file, content in self._trees.contents[False].items()
            if module_of(file) in modules and definition in content and not TEST.search(file)
            for each in self._trees.source(file, False).bodies_of(name)
        ]

    def _weigh(self, statement: Statement, weight: int) -> None:
        beside = statement.source.scopes[statement.scope]
        position = beside.index(statement)
        for each in beside[position : position + 2]:
            self.weights[each] = max(weight, self.weights.get(each, 0))
