"""The API server's errors, in its own words."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

Object = dict[str, Any]


class NotModelled(Exception):
    """The real server would do something here that this one cannot."""


class ApiError(Exception):
    def __init__(self, code: int, reason: str, message: str, details: Object | None = None) -> None:
        self.code, self.reason, self.message, self.details = code, reason, message, details

    def status(self) -> Object:
        status = {"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Failure"}
        status |= (
            {"message": self.message, "reason": self.reason} if self.reason else {"message": self.message}
        )
        return status | ({} if self.details is None else {"details": self.details}) | {"code": self.code}


def bad_request(message: str) -> ApiError:
    return ApiError(400, "BadRequest", message)


def quoted(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


class Problem(NamedTuple):
    """What is wrong with one field."""

    reason: str
    message: str
    field: str


def _problem(reason: str, field: str, *parts: str) -> Problem:
    return Problem(f"FieldValue{reason}", ": ".join(filter(None, parts)), field)


def invalid(field: str, value: object, why: str) -> Problem:
    return _problem("Invalid", field, "Invalid value", quoted(value), why)


def required(field: str, why: str = "") -> Problem:
    return _problem("Required", field, "Required value", why)


def forbidden(field: str, why: str) -> Problem:
    return _problem("Forbidden", field, "Forbidden", why)


def duplicate(field: str, value: object) -> Problem:
    return _problem("Duplicate", field, "Duplicate value", quoted(value))


def unknown(field: str, value: object) -> Problem:
    return _problem("NotFound", field, "Not found", quoted(value))


def too_long(field: str, most: int) -> Problem:
    return _problem("TooLong", field, "Too long", f"may not be more than {most} bytes")


def unless_among(field: str, value: object, allowed: Sequence[str]) -> list[Problem]:
    if value in allowed:
        return []
    choices = f"supported values: {', '.join(map(quoted, allowed))}"
    return [_problem("NotSupported", field, "Unsupported value", quoted(value), choices)]


def reject_if_any(problems: Iterable[Problem], kind: str, group: str, name: str) -> None:
    if not (problems := list(problems)):
        return
    texts = list(dict.fromkeys(f"{each.field}: {each.message}" for each in problems))
    listed = texts[0] if len(texts) == 1 else f"[{', '.join(texts)}]"
    details = {"name": name, "group": group, "kind": kind, "causes": [each._asdict() for each in problems]}
    message = f"{kind}{'.' * bool(group)}{group} {quoted(name)} is invalid: {listed}"
    raise ApiError(422, "Invalid", message, {key: value for key, value in details.items() if value})
