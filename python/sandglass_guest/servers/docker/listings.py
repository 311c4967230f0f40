"""The tables that the `docker` command prints."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

from ...machine.clock import EPOCH
from ...machine.gaps import gaps
from . import templates
from .containers import SHORT_ID, Container, image_id, tagged
from .descriptions import age_of, summary

# A row's fields, and its labels.
Row = tuple[dict[str, Any], dict[str, str]]
_COLUMNS = {
    "container": "ID Image Command RunningFor Status Ports Names",
    "network": "ID Name Driver Scope",
    "volume": "Driver Name",
    "image": "Repository Tag ID",
}
_HEADINGS = {"RunningFor": "CREATED", "CreatedAt": "CREATED AT", "volume Name": "VOLUME NAME"}
_OF_CONTAINER = gaps("a row of docker ps", "LocalVolumes Mounts Platform Size")
_WIDEST_COMMAND, _NARROWEST_COLUMN, _PADDING = 20, 10, 3


def host_and_port(ip: str, port: int) -> str:
    return f"[{ip}]:{port}" if ":" in ip else f"{ip}:{port}"


def _labels(labels: dict[str, str]) -> str:
    return ",".join(map("=".join, sorted(labels.items())))


def row_of_container(container: Container, is_whole: bool) -> Row:
    listed = summary(container)
    command = listed["Command"]
    if len(command) > _WIDEST_COMMAND and not is_whole:
        command = command[: _WIDEST_COMMAND - 1] + "…"
    ports = [
        (host_and_port(each["IP"], each["PublicPort"]) + "->" if "IP" in each else "")
        + f"{each['PrivatePort']}/{each['Type']}"
        for each in listed["Ports"]
    ]
    return {
        "Command": json.dumps(command, ensure_ascii=False) if container.command else listed["Command"],
        "CreatedAt": datetime.fromtimestamp(EPOCH + container.created, UTC).strftime(
            "%Y-%m-%d %H:%M:%S +0000 UTC"
        ),
        "ID": container.id if is_whole else container.short_id,
        "Image": listed["Image"],
        "Labels": _labels(container.labels),
        "Names": container.name,
        "Networks": ",".join(name for name, _ in container.networks),
        "Ports": ", ".join(ports),
        "RunningFor": f"{age_of(container.created)} ago",
        "State": container.state,
        "Status": listed["Status"],
        **_OF_CONTAINER,
    }, container.labels


def row_of_object(described: dict[str, Any]) -> Row:
    labels = described["Labels"] or {}
    row = {key: described[key] for key in ("Name", "Driver", "Scope")} | {"Labels": _labels(labels)}
    if "Id" not in described:
        unused = dict.fromkeys(("Availability", "Group", "Links", "Size", "Status"), "N/A")
        return row | unused | {"Mountpoint": described["Mountpoint"]}, labels
    row |= {
        key: str(described[field]).lower()
        for key, field in (("Internal", "Internal"), ("IPv6", "EnableIPv6"))
    }
    return (
        row | {"ID": described["Id"][:SHORT_ID], **gaps("a row of docker network ls", "CreatedAt IPv4")},
        labels,
    )


def row_of_image(reference: str) -> Row:
    repository, _, tag = tagged(reference).rpartition(":")
    unknown = gaps("a Docker image", "Containers CreatedAt CreatedSince Digest SharedSize Size UniqueSize")
    short_id = image_id(reference).removeprefix("sha256:")[:SHORT_ID]
    return {"ID": short_id, "Repository": repository, "Tag": tag, **unknown}, {}


def _aligned(lines: Sequence[str]) -> list[str]:
    cells = [line.split("\t") for line in lines]
    widths = [max(_NARROWEST_COLUMN, max(map(len, column)) + _PADDING) for column in zip(*cells)]
    return ["".join(map(str.ljust, row[:-1], widths)) + row[-1] for row in cells]


def table(kind: str, template: str, is_quiet: bool, rows: Iterable[Row]) -> list[str]:
    if is_quiet:
        template = "{{.Name}}" if kind == "volume" else "{{.ID}}"
    elif template in ("", "table"):
        template = "table " + "\t".join(f"{{{{.{each}}}}}" for each in _COLUMNS[kind].split())
        # This is for the eye, so a command that is the image's may be named as unknown.
        rows = (({**row, "Command": str(row.get("Command")).strip("<>")}, labels) for row, labels in rows)
    template = template.replace(r"\t", "\t").replace(r"\n", "\n")
    plain = template.removeprefix("table ")
    lines = [templates.render(plain, row, labels) for row, labels in rows]
    if plain == template:
        return lines

    def heading(field: re.Match[str]) -> str:
        usual = f"{kind} ID" if field[1] == "ID" else field[1]
        return _HEADINGS.get(f"{kind} {field[1]}") or _HEADINGS.get(field[1]) or usual.upper()

    return _aligned([re.sub(r"\{\{\s*\.(\w+)\s*\}\}", heading, plain), *lines])
