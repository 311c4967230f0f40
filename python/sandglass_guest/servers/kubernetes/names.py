"""The rules for names, labels and the rest of an object's metadata. Each gives its reasons for refusing."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping

from .errors import Object, Problem, invalid, required, too_long

Rule = Callable[[str], list[str]]

_LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_QUALIFIED = "([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]"
_BOTH_ENDS = "must start and end with an alphanumeric character"
_LOWER_CASE = "must consist of lower case alphanumeric characters"
_MOST_ANNOTATED = 256 * 1024


def _rule(most: int, pattern: str, description: str, *examples: str, unit: str = "characters") -> Rule:
    shown = " or ".join(f"'{each}', " for each in examples)
    mismatch = f"{description} (e.g. {shown}regex used for validation is '{pattern}')"

    def reasons(text: str) -> list[str]:
        is_long = len(text.encode()) > most
        return [f"must be no more than {most} {unit}"] * is_long + [mismatch] * (
            not re.fullmatch(pattern, text)
        )

    return reasons


subdomain = _rule(
    253,
    rf"{_LABEL}(\.{_LABEL})*",
    f"a lowercase RFC 1123 subdomain {_LOWER_CASE}, '-' or '.', and {_BOTH_ENDS}",
    "example.com",
)
_dns_label = _rule(
    63, _LABEL, f"a lowercase RFC 1123 label {_LOWER_CASE} or '-', and {_BOTH_ENDS}", "my-name", "123-abc"
)
service_name = _rule(
    63,
    "[a-z]([-a-z0-9]*[a-z0-9])?",
    f"a DNS-1035 label {_LOWER_CASE} or '-', start with an alphabetic character, and end with an "
    "alphanumeric character",
    "my-name",
    "abc-123",
)
label_value = _rule(
    63,
    f"({_QUALIFIED})?",
    "a valid label must be an empty string or consist of alphanumeric characters, '-', '_' or '.', and "
    + _BOTH_ENDS,
    *("MyValue", "my_value", "12345"),
)
_name_part = _rule(
    63,
    _QUALIFIED,
    f"must consist of alphanumeric characters, '-', '_' or '.', and {_BOTH_ENDS}",
    *("MyName", "my.name", "123-abc"),
)
config_key = _rule(
    253,
    "[-._a-zA-Z0-9]+",
    "a valid config key must consist of alphanumeric characters, '-', '_' or '.'",
    *("key.name", "KEY_NAME", "key-name"),
)


def dns_label(text: str) -> list[str]:
    reasons = _dns_label(text)
    if "." in text and not any("RFC" in each for each in subdomain(text)):
        reasons[-1] = "must not contain dots"
    return reasons


def qualified_name(text: str) -> list[str]:
    *prefixes, name = text.split("/")
    if len(prefixes) > 1:
        rule = _name_part("-")[0]
        return [
            f"a qualified name {rule} with an optional DNS subdomain prefix and '/' "
            "(e.g. 'example.com/MyName')"
        ]
    of_prefix = [
        reason for each in prefixes for reason in (subdomain(each) if each else ["must be non-empty"])
    ]
    of_name = ["must be non-empty"] * (not name) + _name_part(name)
    return [f"prefix part {each}" for each in of_prefix] + [f"name part {each}" for each in of_name]


def check(field: str, text: str, rule: Rule) -> list[Problem]:
    return [invalid(field, text, reason) for reason in rule(text)]


def check_labels(field: str, labels: Mapping[str, str]) -> Iterator[Problem]:
    for key, value in labels.items():
        yield from check(field, key, qualified_name) + check(field, value, label_value)


def check_name(metadata: Object, rule: Rule) -> Iterator[Problem]:
    if prefix := metadata.get("generateName"):
        as_name = prefix[:-2] + "a" if len(prefix) > 1 and prefix.endswith("-") else prefix
        yield from (invalid("metadata.generateName", prefix, reason) for reason in rule(as_name))
    if name := metadata.get("name"):
        yield from check("metadata.name", name, rule)
    else:
        yield required("metadata.name", "name or generateName is required")


def check_metadata(metadata: Object) -> Iterator[Problem]:
    yield from check_labels("metadata.labels", metadata.get("labels", {}))
    annotations = metadata.get("annotations", {})
    for key in annotations:
        yield from (invalid("metadata.annotations", key, reason) for reason in qualified_name(key.lower()))
    if sum(len((key + value).encode()) for key, value in annotations.items()) > _MOST_ANNOTATED:
        yield too_long("metadata.annotations", _MOST_ANNOTATED)
    for owner in metadata.get("ownerReferences", ()):
        for field in ("apiVersion", "kind", "name", "uid"):
            if not owner.get(field):
                what = "version" if field == "apiVersion" else field
                yield invalid(f"metadata.ownerReferences.{field}", "", f"{what} must not be empty")


def check_finalizers(metadata: Object, may_be_plain: bool) -> Iterator[Problem]:
    finalizers = metadata.get("finalizers", ())
    for each in finalizers:
        yield from check("metadata.finalizers", each, qualified_name)
    for index, each in enumerate(() if may_be_plain else finalizers):
        if "/" not in each and each not in ("kubernetes", "orphan", "foregroundDeletion"):
            why = "name is neither a standard finalizer name nor is it fully qualified"
            yield invalid(f"metadata.finalizers[{index}]", each, why)
