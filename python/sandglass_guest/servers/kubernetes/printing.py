"""How kubectl prints objects: by name, as JSON, in a table, or through a JSONPath template."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from .errors import NotModelled, Object
from .kinds import Kind
from .store import NAMESPACE, POD, SERVICE, is_being_deleted
from .values import seconds_of

_STEP = re.compile(
    r"""\.((?:\\.|[^.\[\\])+)|\['([^']*)'\]|\[(\*|-?\d+)\]|\[\?\(@(\S+?)\s*(==|!=)\s*["'](.*?)["']\)\]"""
)
# Below so many seconds, an age has this unit, and perhaps a finer one.
_AGES = (
    (120, "s", ""),
    (600, "m", "s"),
    (3 * 3600, "m", ""),
    (8 * 3600, "h", "m"),
    (48 * 3600, "h", ""),
    (192 * 3600, "d", "h"),
)
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def short_name(kind: Kind, name: str) -> str:
    return f"{type_name(kind)}/{name}"


def type_name(kind: Kind) -> str:
    return ".".join(filter(None, (kind.name.lower(), kind.group)))


def values_at(start: Any, path: str) -> list[Any]:
    found, position = [start], 0
    path = path.removeprefix("$").removeprefix("@").replace(".[", "[")
    while path[position:] not in ("", "."):
        if not (step := _STEP.match(path, position)):
            raise NotModelled(f"the JSONPath {path}")
        position, key = step.end(), (step[1] or "").replace("\\.", ".") or step[2]
        if key and key != "*":
            found = [each[key] for each in found if isinstance(each, dict) and key in each]
        elif step[3] not in (None, "*"):
            if any(not -len(each) <= int(step[3]) < len(each) for each in found):
                raise NotModelled(f"the error that kubectl gives for an index past the end, in {path}")
            found = [each[int(step[3])] for each in found]
        else:
            found = [item for each in found for item in (each.values() if isinstance(each, dict) else each)]
        if step[4]:
            pairs = [(each, values_at(each, step[4])) for each in found]
            found = [each for each, own in pairs if own and (as_text(own[0]) == step[6]) == (step[5] == "==")]
    return found


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"), sort_keys=True)


def _filled(parts: Iterator[str], start: Any) -> Iterator[str]:
    for part in parts:
        inner = part[1:-1].strip()
        if not part.startswith("{"):
            yield part
        elif inner.startswith("range "):
            body, depth = [], 1
            for each in parts:
                if not (depth := depth + each.startswith("{range ") - (each == "{end}")):
                    break
                body.append(each)
            for item in values_at(start, inner[6:].strip()):
                yield from _filled(iter(body), item)
        elif inner[:1] in "\"'":
            yield inner[1:-1].replace("\\n", "\n").replace("\\t", "\t")
        else:
            yield " ".join(map(as_text, values_at(start, inner)))


def filled(template: str, start: Any) -> str:
    return "".join(_filled(iter(filter(None, re.split(r"(\{[^{}]*\})", template))), start))


def _age(found: Object, now: float) -> str:
    seconds = int(now - seconds_of(found["metadata"]["creationTimestamp"]))
    unit, finer = next((each[1:] for each in _AGES if seconds < each[0]), ("d", ""))
    whole, rest = divmod(seconds, _SECONDS[unit])
    return f"{whole}{unit}" + (
        f"{rest // _SECONDS[finer]}{finer}" if finer and rest // _SECONDS[finer] else ""
    )


def _pod_cells(pod: Object) -> list[str]:
    status, containers = pod["status"], pod["status"].get("containerStatuses", ())
    reasons = [state.get("reason") for each in containers for state in each["state"].values()]
    word = next(filter(None, reasons), None) or status.get("reason") or status.get("phase", "")
    if is_being_deleted(pod) and status.get("phase") not in ("Succeeded", "Failed"):
        word = "Terminating"
    ready = sum(each["ready"] and "running" in each["state"] for each in containers)
    return [
        f"{ready}/{len(pod['spec']['containers'])}",
        word,
        str(sum(each["restartCount"] for each in containers)),
    ]


def _service_cells(service: Object) -> list[str]:
    spec = service["spec"]
    ports = [
        ":".join(str(each[key]) for key in ("port", "nodePort") if key in each) + f"/{each['protocol']}"
        for each in spec.get("ports", ())
    ]
    return [spec["type"], spec["clusterIP"], "<none>", ",".join(ports) or "<none>"]


def aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(3, *map(len, column)) + 3 for column in zip(*rows)]
    return "".join("".join(map(str.ljust, row[:-1], widths)) + row[-1] + "\n" for row in rows)


def table_rows(kind: Kind, items: Sequence[Object], now: float) -> list[list[str]]:
    """The headings come first."""
    columns = {
        POD: ("READY STATUS RESTARTS", _pod_cells),
        SERVICE: ("TYPE CLUSTER-IP EXTERNAL-IP PORT(S)", _service_cells),
        NAMESPACE: ("STATUS", lambda each: [each["status"]["phase"]]),
    }
    if kind not in columns:
        raise NotModelled(
            f"kubectl's table of {kind.plural}; it has -o json, name, jsonpath and custom-columns"
        )
    headings, cells = columns[kind]
    rows = [[each["metadata"]["name"], *cells(each), _age(each, now)] for each in items]
    return [["NAME", *headings.split(), "AGE"], *rows]


def custom_rows(columns: str, items: Sequence[Object]) -> list[list[str]]:
    headings, paths = zip(*(each.split(":", 1) for each in columns.split(",")))
    paths = tuple("." + each.strip("{}").lstrip(".") for each in paths)
    rows = [[",".join(map(as_text, values_at(each, path))) or "<none>" for path in paths] for each in items]
    return [list(headings), *rows]
