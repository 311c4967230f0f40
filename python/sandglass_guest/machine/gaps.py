"""Fields that a real service has, and whose values a fake cannot know.

A fake sends a mark in the value's place. `json` decodes it to something that ends the run when it is read.
"""

from __future__ import annotations

import json
from typing import Any, NoReturn

from ..refusal import refuse

_MARK = "<not modelled: "
_ADVICE = "An adapter can supply the answer, with sandglass.supply_http or sandglass.supply_docker."


def gap(what: str) -> str:
    return f"{_MARK}{what}>"


def gaps(owner: str, fields: str) -> dict[str, str]:
    return {field: gap(f"{field} of {owner}") for field in fields.split()}


def known(value: Any) -> Any:
    """The value, unless it is a gap."""
    if isinstance(value, str) and str.startswith(value, _MARK):
        refuse(f"the field {str.removeprefix(value, _MARK)[:-1]}", advice=_ADVICE)
    return value


class _Gap(str):
    """For one that is copied out of its object. It can still be printed, and encoded."""

    def _use(self, *_other: object) -> NoReturn:
        known(self)
        raise AssertionError("a gap was known")

    __bool__ = __len__ = __iter__ = __getitem__ = __contains__ = __add__ = __radd__ = __int__ = _use

    def __deepcopy__(self, _memory: object) -> _Gap:
        return self


class _WithGaps(dict[str, Any]):
    def __getitem__(self, key: str) -> Any:
        return known(super().__getitem__(key))

    def get(self, key: str, default: Any = None) -> Any:
        return known(super().get(key, default))

    def pop(self, key: str, *default: Any) -> Any:
        return known(super().pop(key, *default))


def _guarded(value: Any) -> Any:
    if type(value) is list:
        return [_guarded(each) for each in value]
    if not isinstance(value, dict):
        return value
    has_gaps = False
    for key, each in value.items():
        if type(each) is str:
            if each.startswith(_MARK):
                value[key], has_gaps = _Gap(each), True
        elif isinstance(each, (dict, list)) and each:
            value[key] = _guarded(each)
    return _WithGaps(value) if has_gaps else value


def install() -> None:
    decode = json.JSONDecoder.raw_decode

    def raw_decode(decoder: json.JSONDecoder, s: str, idx: int = 0) -> tuple[Any, int]:
        value, end = decode(decoder, s, idx)
        return _guarded(value) if _MARK in s else value, end

    setattr(json.JSONDecoder, "raw_decode", raw_decode)
