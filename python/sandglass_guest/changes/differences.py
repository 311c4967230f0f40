"""The statements in which two versions of a file differ, and where to show each."""

from __future__ import annotations

import difflib
from collections.abc import Iterator
from dataclasses import dataclass

from .statements import Source, Statement


@dataclass(frozen=True)
class Place:
    """Where a change is shown, in the head."""

    function: str
    file: str
    line: int
    code: str


def place_in(head: Source, scope: str, line: int) -> Place:
    code = head.lines[line - 1].strip() if line <= len(head.lines) else ""
    return Place(scope.rpartition(".")[2], head.file, line, code)


def _line_now(base: Source, head: Source, gone: Statement) -> int:
    """The head's line after the last one before it that both sides have."""
    blocks = difflib.SequenceMatcher(
        None, base.lines[: gone.position.lineno], head.lines
    ).get_matching_blocks()
    return (
        min(max(block.b + block.size for block in blocks if block.size) + 1, len(head.lines))
        if blocks[0].size
        else 1
    )


def _first_difference(old: list[str], new: list[str]) -> int:
    """In a statement of several lines: the first that is new, or else where one has gone from."""
    edits = difflib.SequenceMatcher(None, old, new, False).get_opcodes()
    added = [start for tag, _, _, start, _ in edits if tag in ("insert", "replace")]
    removed = [start for tag, _, _, start, _ in edits if tag == "delete" and start < len(new)]
    return [*added, *removed, 0][0]


def differences(base: Source, head: Source) -> Iterator[tuple[Statement, Place]]:
    for scope in sorted(base.scopes.keys() | head.scopes.keys()):
        old, new = base.scopes.get(scope, []), head.scopes.get(scope, [])
        matcher = difflib.SequenceMatcher(None, [each.key for each in old], [each.key for each in new], False)
        for tag, old_start, old_end, start, end in matcher.get_opcodes():
            if tag == "equal":
                continue
            old_lines = [line for each in old[old_start:old_end] for line in each.text()]
            places = []
            for each in new[start:end]:
                offset = _first_difference(old_lines, each.text())
                places.append(place_in(head, scope, each.position.lineno + offset))
            yield from zip(new[start:end], places)
            # What was removed is shown where it stood.
            if not places:
                stood_at = (
                    new[min(start, len(new) - 1)].position.lineno if new else _line_now(base, head, old[0])
                )
                places = [place_in(head, scope, stood_at)]
            for index, each in enumerate(old[old_start:old_end]):
                yield each, places[min(index, len(places) - 1)]
