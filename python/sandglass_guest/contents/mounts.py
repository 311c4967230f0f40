"""The mounts that a request to Docker asks for, in each of its three ways."""

from __future__ import annotations

from collections.abc import Mapping
from posixpath import join, normpath
from typing import Any, NamedTuple


class WantedMount(NamedTuple):
    # "bind", "volume" or "tmpfs".
    kind: str
    # A folder of the host, or a volume's name. It is empty for a volume that has none.
    source: str
    target: str
    is_writable: bool = True
    # As written after the target, such as "ro,z".
    mode: str = ""
    subpath: str = ""


def _of_bind(text: str) -> WantedMount:
    source, target, mode = (*text.split(":"), "")[:3] if ":" in text else ("", text, "")
    # The daemon takes "./a" for a volume's name. It is the command that makes such a path absolute.
    return WantedMount(
        "bind" if source[:1] == "/" else "volume", source, target, "ro" not in mode.split(","), mode
    )


def wanted_mounts(host: Mapping[str, Any]) -> list[WantedMount]:
    """`host` is the request's HostConfig."""
    mounts = [_of_bind(each) for each in host.get("Binds") or ()]
    mounts += [
        WantedMount(
            each.get("Type", "volume"),
            each.get("Source") or "",
            each["Target"],
            not each.get("ReadOnly"),
            subpath=(each.get("VolumeOptions") or {}).get("Subpath", ""),
        )
        for each in host.get("Mounts") or ()
    ]
    mounts += [WantedMount("tmpfs", "", target) for target in host.get("Tmpfs") or ()]
    return [each._replace(target=normpath(join("/", each.target))) for each in mounts]
