"""The daemon's stream of events."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from ...contents.mounts import wanted_mounts
from ...engine import NOW, ask, call, shared
from ...machine.clock import EPOCH
from ...refusal import refuse
from . import health, objects
from .containers import Container, Filters, decoded, has_label, image_id, long_id, tagged

Event = dict[str, Any]
_REMEMBERED = 256
# By action: the attributes that the engine's words stand for.
_DETAILS = {
    "kill": ("signal",),
    "die": ("exitCode", "execDuration"),
    "rename": ("oldName",),
    "exec_create": ("execID",),
    "exec_start": ("execID",),
    "exec_die": ("execID", "exitCode"),
}


def note(container: Container | None, action: str, detail: str = "", volume: str = "") -> None:
    """Adds an event that the engine cannot know of."""
    ask(
        "docker_note",
        container.short_id if container else "",
        "volume" if volume else "container",
        action,
        volume,
        detail,
    )


def _event(at: float, kind: str, action: str, name: str, detail: str, short_id: str, spec: str) -> Event:
    config = decoded(spec) if spec else {}
    user = {"container": long_id(short_id)} if short_id else {}
    older_fields: dict[str, str] = {}
    if action == "prune":
        actor, attributes, older_fields = "", {"reclaimed": detail}, {"status": action}
    elif kind == "container":
        if action in ("exec_create", "exec_start"):
            action += ": " + " ".join(health.command_of(config))
        actor = long_id(short_id)
        attributes = {**(config.get("Labels") or {}), "image": config["Image"], "name": name}
        attributes |= zip(_DETAILS.get(action.partition(":")[0], ()), detail.split(), strict=False)
        older_fields = {"status": action, "id": actor, "from": config["Image"]}
    elif kind == "network":
        actor, attributes = long_id(detail), user | {
            "name": name,
            "type": "null" if name == "none" else "bridge",
        }
    elif kind == "volume":
        actor, attributes = name, user | {"driver": "local"}
        if action == "mount":
            mount = next(each for each in wanted_mounts(config["HostConfig"]) if each.source == name)
            attributes |= {"destination": mount.target, "propagation": ""}
            attributes |= {"read/write": str(mount.is_writable).lower()}
    else:
        actor, attributes = name if action == "pull" else image_id(name), {"name": name.rpartition(":")[0]}
        older_fields = {"status": action, "id": actor}
    return older_fields | {
        "Type": kind,
        "Action": action,
        "Actor": {"ID": actor, "Attributes": attributes},
        "scope": "local",
        "time": int(EPOCH + at),
        "timeNano": (EPOCH * 1_000_000 + round(at * 1e6)) * 1000,
    }


def _is_called(event: Event, start: str) -> bool:
    actor = event["Actor"]
    return bool(actor["ID"].startswith(start) or actor["Attributes"].get("name", "").startswith(start))


_TESTS: dict[str, Callable[[Event, str], object]] = {
    "type": lambda event, kind: event["Type"] == kind,
    "event": lambda event, action: action in (event["Action"], event["Action"].partition(":")[0]),
    "label": lambda event, wanted: has_label(event["Actor"]["Attributes"], wanted),
    "image": lambda event, image: (own := event.get("from", ""))
    and image in (own, tagged(own).rpartition(":")[0]),
    **dict.fromkeys(("container", "network", "volume"), _is_called),
}


def subscribe(
    since: float | None, until: float | None, filters: Filters, timeout: float | None
) -> Iterator[Event]:
    """The times are Unix times. Whatever happens once this has returned is heard."""
    for key in sorted(filters.keys() - _TESTS.keys()):
        refuse(f"the Docker filter {key} on events")
    count = objects.greet("events", timeout)

    def fits(event: Event) -> bool:
        return (since or 0) <= event["timeNano"] / 1e9 <= (until or float("inf")) and all(
            (all if key == "label" else any)(_TESTS[key](event, value) for value in values)
            for key, values in filters.items()
        )

    def listen(position: int) -> Iterator[Event]:
        while True:
            left = None if until is None else max(0.0, round(until - EPOCH - shared[NOW] / 1e6, 6))
            entries = call("docker_events", position, left)
            position += len(entries)
            yield from filter(fits, (_event(*each) for each in entries))
            if left == 0:
                return

    return listen(count if since is None and until is None else max(0, count - _REMEMBERED))
