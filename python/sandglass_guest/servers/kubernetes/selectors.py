"""Label selectors and field selectors."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from . import names
from .errors import NotModelled, Object, bad_request, invalid

Test = Callable[[Object], bool]

_WORD = r"[^\s,=!()<>]"
_TERM = re.compile(
    rf"\s*(?:!\s*(?P<lacks>{_WORD}+)|(?P<key>{_WORD}+)"
    rf"(?:\s*(?P<sign>==|=|!=)\s*(?P<value>{_WORD}*)|\s+(?P<word>in|notin)\s*\((?P<values>[^()=!<>]*)\))?)"
    r"\s*(?:,(?!\s*$)|$)"
)


def _check(key: str, values: Sequence[str]) -> None:
    problems = [invalid("key", key, "; ".join(reasons)) for reasons in [names.qualified_name(key)] if reasons]
    for index, value in enumerate(values):
        if reasons := names.label_value(value):
            problems.append(invalid(f"values[{index}][{key}]", value, "; ".join(reasons)))
    if problems:
        first = problems[0]
        field = "<nil>" if first.field == "key" else first.field
        raise bad_request(f"unable to parse requirement: {field}: {first.message}")


@lru_cache(maxsize=256)
def _terms(selector: str) -> list[tuple[str, Sequence[str] | None, bool]]:
    """Each is a key; the values that it may have, or None for any; and whether that is wanted."""
    terms: list[tuple[str, Sequence[str] | None, bool]] = []
    position = 0
    while selector[position:].strip():
        if not (term := _TERM.match(selector, position)):
            raise NotModelled(f"the label selector {selector!r}")
        values = [each.strip() for each in term["values"].split(",")] if term["word"] else None
        values = [term["value"]] if term["sign"] else values
        _check(term["key"] or term["lacks"], values or ())
        is_negated = term["lacks"] or term["sign"] == "!=" or term["word"] == "notin"
        terms.append((term["key"] or term["lacks"], values, not is_negated))
        position = term.end()
    return terms


def labels_of(found: Object) -> Mapping[str, str]:
    labels: Mapping[str, str] = found["metadata"].get("labels", {})
    return labels


def _field(found: Any, path: str) -> str:
    for step in path.split("."):
        found = found.get(step, "") if found else ""
    return str(found)


def test_for(label_selector: str, field_selector: str, own_fields: Sequence[str]) -> Test:
    terms, fields = _terms(label_selector), []
    for term in filter(None, field_selector.split(",")):
        if not (parts := re.fullmatch(r"([^=!\\]*)(==|=|!=)([^=\\]*)", term)):
            raise NotModelled(f"the field selector {field_selector!r}")
        if parts[1] not in ("metadata.name", "metadata.namespace", *own_fields):
            raise bad_request(
                f"field label not supported: {parts[1]}"
                if own_fields
                else f'"{parts[1]}" is not a known field selector: only "metadata.name", "metadata.namespace"'
            )
        fields.append((parts[1], parts[3], parts[2] != "!="))

    def matches(found: Object) -> bool:
        labels = labels_of(found)
        return all(
            (key in labels and (values is None or labels[key] in values)) == is_wanted
            for key, values, is_wanted in terms
        ) and all((_field(found, path) == value) == is_wanted for path, value, is_wanted in fields)

    return matches
