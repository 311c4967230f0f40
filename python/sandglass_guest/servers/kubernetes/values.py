"""How the server writes back what it was given: quantities, times, and what it leaves out."""

from __future__ import annotations

import math
import re
from datetime import UTC, datetime
from fractions import Fraction
from typing import Any

from .errors import NotModelled

_BINARY = ("", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei")
_DECIMAL = ("m", "", "k", "M", "G", "T", "P", "E")
# Maps of the user's own keys. An empty text counts there.
_FREE = frozenset(("labels", "annotations", "data", "binaryData", "stringData", "selector", "nodeSelector"))
# Most fields are left out when they are empty, and kept when they are false or zero. These are the others.
_KEPT_EMPTY = frozenset(("emptyDir", "securityContext", "capabilities", "affinity", "holderIdentity"))
_DROPPED_FALSE = frozenset(
    "readOnly stdin stdinOnce tty hostNetwork hostPID hostIPC hostPort nodePort targetPort "
    "publishNotReadyAddresses "
    "initialDelaySeconds timeoutSeconds periodSeconds successThreshold failureThreshold".split()
)


class Undecodable(Exception):
    """The body does not fit the kind's type."""


def trimmed(value: Any) -> Any:
    """A copy, without the fields that the server leaves out."""
    if isinstance(value, list):
        return [trimmed(each) for each in value]
    if not isinstance(value, dict):
        return value
    kept = {}
    for key, each in value.items():
        if key in _FREE and isinstance(each, dict):
            each = {name: "" if text is None else text for name, text in each.items()}
        else:
            each = trimmed(each)
        if each or (key in _KEPT_EMPTY and each is not None) or (each == 0 and key not in _DROPPED_FALSE):
            kept[key] = each
    return kept


class WrongType(Undecodable):
    pass


def check_texts(texts: Any, field: str, kind: str = "string") -> None:
    for each in texts:
        if not isinstance(each, str):
            found = {bool: "bool", dict: "object", list: "array"}.get(type(each), "number")
            raise WrongType(f"json: cannot unmarshal {found} into Go struct field {field} of type {kind}")


def check_metadata(metadata: dict[str, Any]) -> None:
    for key in ("labels", "annotations"):
        check_texts(metadata.get(key, {}).values(), f"ObjectMeta.metadata.{key}")


def amount_of(quantity: object) -> Fraction:
    parts = re.fullmatch(r"([+-]?(?:\d+\.?\d*|\.\d+))([eEinumkKMGTP]*[-+]?\d*)", str(quantity))
    if not parts:
        pattern = "^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$"
        raise Undecodable(f"quantities must match the regular expression '{pattern}'")
    if parts[2] in _BINARY:
        return Fraction(parts[1]) * Fraction(1024) ** _BINARY.index(parts[2])
    if parts[2] in _DECIMAL:
        return Fraction(parts[1]) * Fraction(1000) ** (_DECIMAL.index(parts[2]) - 1)
    if re.fullmatch(r"[nu]|[eE][-+]?\d+", parts[2]):
        raise NotModelled(f"the quantity {quantity}")
    raise Undecodable("unable to parse quantity's suffix")


def canonical(quantity: object) -> str:
    """With the largest suffix that leaves a whole number."""
    amount = amount_of(quantity)
    is_binary = str(quantity).endswith("i") and amount.denominator == 1 and amount >= 1024
    number, base, suffixes = (
        (int(amount), 1024, _BINARY) if is_binary else (math.ceil(amount * 1000), 1000, _DECIMAL)
    )
    power = 0
    while number and number % base == 0 and power + 1 < len(suffixes):
        number, power = number // base, power + 1
    return f"{number}{suffixes[power]}" if number else "0"


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(int(seconds), UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def seconds_of(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


def micro_time(text: str) -> str:
    """A Lease's times must have six decimals and a zone."""
    parts = re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{6})?(Z|[+-]\d\d:\d\d|)", text)
    if not parts:
        raise NotModelled(f"the time {text!r}")
    if not all(parts.groups()):
        rest, wanted = (parts[2], "Z07:00" if parts[1] else ".000000")
        layout = "2006-01-02T15:04:05.000000Z07:00"
        raise Undecodable(f'parsing time "{text}" as "{layout}": cannot parse "{rest}" as "{wanted}"')
    return datetime.fromisoformat(text).astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
