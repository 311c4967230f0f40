"""Compares two plays of a sequence, once ids, times, addresses and the host's own facts are taken out."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from . import versions

_GAP = "<not modelled: "
_VARIES = [
    (re.compile(pattern), mark)
    for pattern, mark in [
        (r"\b[0-9a-f]{64}\b", "<id>"),
        (r"\b[0-9a-f]{12}\b", "<short-id>"),
        (r"\b2\d{3}-\d\d-\d\d[T ][\d:.]+(Z| \+0000 UTC)", "<time>"),
        (r"\b(172\.\d+|192\.168)\.\d+\.\d+(/\d+)?", "<address>"),
        # The image's shell words this.
        (r"\w+: (can't create )?(\S+: Read-only)", r"\2"),
        (r"Less than a second|\d+ seconds?|About a minute|\d+ minutes", "<a while>"),
        (r"/run/data|/var/lib/docker", "<root>"),
    ]
]
_PICKED_PORT = re.compile(r"\b3[2-9]\d{3}\b")
# Only whether these are set is compared.
_MEASURES = frozenset("Pid Created time timeNano FailingStreak".split())
_OF_THE_HOST = frozenset(
    "ServerVersion Version ApiVersion MinAPIVersion OperatingSystem Runtimes SecurityOptions".split()
)
_SETS = ("Ports", "Mounts", "ContainersDeleted")
# The order of these is certain, for one container. That of a stop and its death, say, is not.
_IN_ORDER = ("create", "start", "die", "destroy", "pause", "rename", "restart", "health_status")


def _is_left_to_chance(event: Any, signalled: set[str]) -> bool:
    action, attributes = event["Action"], event["Actor"]["Attributes"]
    return bool(
        # How many health checks there were depends on the time taken.
        ("checked" in attributes and action.startswith("exec_"))
        # A process that ends at once may be gone before these are sent.
        or (attributes.get("kind") == "init" and attributes.get("signal") == "9")
        or (action == "unpause" and event["Actor"]["ID"] in signalled)
    )


def _grouped(events: list[Any]) -> dict[str, list[Any]]:
    groups: dict[str, list[Any]] = {}
    signalled = {each["Actor"]["ID"] for each in events if each["Action"] == "kill"}
    for event in [each for each in events if not _is_left_to_chance(each, signalled)]:
        action, attributes = event["Action"].partition(":")[0], event["Actor"]["Attributes"]
        whose = attributes.get("container") or event["Actor"]["ID"]
        if event["Type"] == "container" and action in _IN_ORDER:
            groups.setdefault(f"{whose} life", []).append(event)
            continue
        key = " ".join(
            [whose, event["Type"], action, attributes.get("name", ""), attributes.get("signal", "")]
        )
        # How often these come depends on the client's inner calls, and on the version.
        is_counted = event["Type"] == "container" and action != "kill"
        groups[key] = [*groups.get(key, []) * is_counted, event]
    return groups


class _Normal:
    def __init__(self, ids: list[str]) -> None:
        self._ids = ids
        self._ports: dict[str, str] = {}

    def text(self, text: str) -> str:
        for number, whole in enumerate(self._ids):
            text = text.replace(whole, f"<container-{number}>").replace(whole[:12], f"<short-{number}>")
        for pattern, mark in _VARIES:
            text = pattern.sub(mark, text)
        # 20.10 can pick another port for IPv6.
        text = re.sub(r"\[::\]:3[2-9]\d{3}", "[::]:<port>", text)
        text = _PICKED_PORT.sub(
            lambda port: self._ports.setdefault(port[0], f"<port {len(self._ports)}>"), text
        )
        return versions.in_common_words(text)

    def value(self, value: Any, key: str = "") -> Any:
        if isinstance(value, str) and value.startswith(_GAP):
            return value
        if key in _MEASURES or key in _OF_THE_HOST:
            return bool(value)
        if key == "stdout" and value[:1] in ("[", "{"):
            with suppress(ValueError):
                value = [json.loads(each) for each in ([value] if value[0] == "[" else value.splitlines())]
        if isinstance(value, dict):
            return self._fields(versions.in_common_form(dict(value)))
        if isinstance(value, list):
            items = [self.value(each) for each in value]
            return sorted(items, key=json.dumps) if key in _SETS else items
        return self.text(str(value)) if isinstance(value, str) or key == "PublicPort" else value

    def _fields(self, fields: dict[str, Any]) -> dict[str, Any]:
        if "::" in (fields.get("HostIp"), fields.get("IP")):
            fields |= {key: "<port>" for key in ("HostPort", "PublicPort") if int(fields.get(key, 0)) > 32767}
        if "FailingStreak" in fields:
            # A check that a stop or a pause cuts short may count as failed.
            is_current = fields["Status"] == "healthy"
            fields |= {"Log": fields["Log"][-1:]} if is_current else {"Log": None, "FailingStreak": None}
        if "ServerVersion" in fields:
            fields["Name"] = None
        # Unlike the test's, a real image has some of each.
        if "Env" in fields:
            fields["Env"] = [] if fields["Env"] is None else fields["Env"]
        if "Labels" in fields and ("RepoTags" in fields or "OnBuild" in fields):
            fields["Labels"] = fields["Labels"] or {}
        if isinstance(fields.get("Labels"), str) and "Names" in fields:
            fields["Labels"] = sorted(fields["Labels"].split(","))
        if "Networks" in fields and isinstance(fields["Networks"], str):
            fields["Networks"] = sorted(fields["Networks"].split(","))
        if "events" in fields:
            fields["events"] = _grouped(fields["events"])
        return {self.text(key): self.value(fields[key], key) for key in sorted(fields)}


def _differences(place: str, real: Any, fake: Any) -> Iterator[str]:
    if isinstance(fake, str) and fake.startswith(_GAP):
        return
    if isinstance(real, dict) and isinstance(fake, dict):
        for key in sorted(real.keys() | fake.keys()):
            yield from _differences(f"{place}.{key}", real.get(key, "<absent>"), fake.get(key, "<absent>"))
    elif isinstance(real, list) and isinstance(fake, list) and len(real) == len(fake):
        for index, pair in enumerate(zip(real, fake, strict=True)):
            yield from _differences(f"{place}[{index}]", *pair)
    elif isinstance(real, list) and ".events." in place and isinstance(fake, list):
        yield from _differences(place, *(" ".join(each["Action"] for each in side) for side in (real, fake)))
    elif real != fake:
        yield f"{place}: the engine gave {str(real)[:300]!r}, and the fake {str(fake)[:300]!r}"


def differences(real: dict[str, Any], fake: dict[str, Any]) -> list[str]:
    """A field that the fake marks as not modelled is none, since reading it ends the run."""
    sides = [
        _Normal(each["ids"]).value(
            {"answers": dict(zip(map(str, range(99)), each["answers"])), "events": each["events"]}
        )
        for each in (real, fake)
    ]
    return list(_differences("", *sides))
