"""A container as Docker describes it, and the filters on those descriptions."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, NamedTuple

from ...machine import clock
from ...refusal import refuse
from .. import hosts

SHORT_ID = 12
Filters = Mapping[str, Sequence[str]]


@lru_cache(maxsize=1024)
def long_id(start: str) -> str:
    return (start + hashlib.sha256(start.encode()).hexdigest())[:64]


def image_id(reference: str) -> str:
    return (
        reference
        if reference.startswith("sha256:")
        else "sha256:" + hashlib.sha256(tagged(reference).encode()).hexdigest()
    )


def tagged(reference: str) -> str:
    return reference if ":" in reference.rpartition("/")[2] else f"{reference}:latest"


def _stamp(seconds: float | None) -> str:
    if seconds is None:
        return "0001-01-01T00:00:00Z"
    return datetime.fromtimestamp(clock.EPOCH + seconds, UTC).strftime("%Y-%m-%dT%H:%M:%S.%f000Z")


_decoded = lru_cache(maxsize=256)(json.loads)


class Container(NamedTuple):
    """As the engine gives it."""

    short_id: str
    name: str
    state: str
    address: int
    host_ports: tuple[int, ...]
    created: float
    started: float | None
    exit_code: int
    # The body of the request that created it, as JSON.
    spec: str

    @property
    def id(self) -> str:
        return long_id(self.short_id)

    @property
    def config(self) -> dict[str, Any]:
        config: dict[str, Any] = _decoded(self.spec)
        return config

    @property
    def is_running(self) -> bool:
        return self.state in ("running", "paused")

    @property
    def labels(self) -> dict[str, str]:
        return self.config.get("Labels") or {}

    @property
    def command(self) -> list[str]:
        return [*(self.config.get("Entrypoint") or ()), *(self.config.get("Cmd") or ())]

    @property
    def network(self) -> str:
        mode: str = self.config["HostConfig"].get("NetworkMode") or "default"
        return "bridge" if mode == "default" else mode

    def published(self) -> list[tuple[str, str, int]]:
        """For each port inside: the host's address and port."""
        wanted = bindings_of(self.config) if self.is_running else []
        return [(inside, ip, port) for (inside, ip, _), port in zip(wanted, self.host_ports, strict=False)]

    def inspection(self) -> dict[str, Any]:
        config = {
            key: value for key, value in self.config.items() if key not in ("HostConfig", "NetworkingConfig")
        }
        ip = hosts.ip_of_container(self.address) if self.is_running and self.network != "none" else ""
        ports: dict[str, list[dict[str, str]]] = {}
        for inside, host_ip, port in self.published():
            ports.setdefault(inside, []).append({"HostIp": host_ip, "HostPort": str(port)})
        state = {
            "Status": self.state,
            "Running": self.is_running,
            "Paused": self.state == "paused",
            "ExitCode": self.exit_code,
        }
        state |= dict.fromkeys(("Restarting", "OOMKilled", "Dead"), False)
        state |= {"Pid": self.address * self.is_running, "Error": "", "StartedAt": _stamp(self.started)}
        return {
            "Id": self.id,
            "Name": "/" + self.name,
            "Created": _stamp(self.created),
            "Image": image_id(config["Image"]),
            "RestartCount": 0,
            "State": state,
            "Config": {
                "Hostname": self.short_id,
                "Tty": False,
                "User": "",
                "WorkingDir": "",
                **config,
                "Env": config.get("Env") or [],
                "Labels": self.labels,
            },
            "HostConfig": {
                "AutoRemove": False,
                "LogConfig": {"Type": "json-file", "Config": {}},
                **self.config["HostConfig"],
            },
            "Mounts": self._mounts(),
            "NetworkSettings": {
                "Ports": ports,
                "IPAddress": ip if self.network == "bridge" else "",
                "Networks": {self.network: {"IPAddress": ip}},
            },
        }

    def _mounts(self) -> list[dict[str, object]]:
        host = self.config["HostConfig"]
        binds = [(*bind.split(":"), "")[:3] for bind in host.get("Binds") or ()]
        mounts = [
            ("bind" if source[0] == "/" else "volume", source, target, "ro" in mode.split(","))
            for source, target, mode in binds
        ]
        mounts += [
            (each.get("Type", "volume"), each.get("Source", ""), each["Target"], each.get("ReadOnly"))
            for each in host.get("Mounts") or ()
        ]
        return [
            {"Type": kind, "Source": source, "Destination": target, "RW": not read_only}
            for kind, source, target, read_only in mounts
        ]

    def status(self) -> str:
        if self.is_running:
            return f"Up {age_of(self.started or 0)}" + " (Paused)" * (self.state == "paused")
        return "Created" if self.state == "created" else f"Exited ({self.exit_code})"

    def summary(self) -> dict[str, Any]:
        """An entry of the Engine API's list."""
        full = self.inspection()
        ports = [
            {
                "IP": ip,
                "PrivatePort": int(inside.partition("/")[0]),
                "PublicPort": port,
                "Type": inside.partition("/")[2],
            }
            for inside, ip, port in self.published()
        ]
        return {
            "Id": self.id,
            "Names": [full["Name"]],
            "Image": self.config["Image"],
            "ImageID": full["Image"],
            "Command": " ".join(self.command),
            "Created": int(clock.EPOCH + self.created),
            "State": self.state,
            "Status": self.status(),
            "Labels": self.labels,
            "Ports": ports,
            "Mounts": full["Mounts"],
            "NetworkSettings": {"Networks": full["NetworkSettings"]["Networks"]},
        }


def age_of(moment: float) -> str:
    """In Docker's own steps."""
    seconds = clock.monotonic() - moment
    minutes, hours = int(seconds / 60), int(seconds / 3600 + 0.5)
    if seconds < 60:
        return {0: "Less than a second", 1: "1 second"}.get(int(seconds), f"{int(seconds)} seconds")
    if minutes < 60:
        return "About a minute" if minutes == 1 else f"{minutes} minutes"
    return "About an hour" if hours == 1 else f"{hours} hours" if hours < 48 else f"{hours // 24} days"


def bindings_of(config: Mapping[str, Any]) -> list[tuple[str, str, int]]:
    """The ports to publish. A host's port of 0 is for the daemon to pick."""
    host = config["HostConfig"]
    wanted = dict.fromkeys(config.get("ExposedPorts") or (), None) if host.get("PublishAllPorts") else {}
    return [
        (inside, binding.get("HostIp") or "0.0.0.0", int(binding.get("HostPort") or 0))
        for inside, bindings in (wanted | (host.get("PortBindings") or {})).items()
        for binding in bindings or [{}]
    ]


def has_label(labels: Mapping[str, str], wanted: str) -> bool:
    name, has_value, value = wanted.partition("=")
    return name in labels and (not has_value or labels[name] == value)


_TESTS: dict[str, Callable[[Container, str], object]] = {
    "name": lambda container, pattern: re.search(pattern, container.name)
    or re.search(pattern, "/" + container.name),
    "id": lambda container, start: container.id.startswith(start),
    "label": lambda container, wanted: has_label(container.labels, wanted),
    "status": lambda container, state: container.state == state,
    "ancestor": lambda container, image: image_id(image) == image_id(container.config["Image"]),
    "network": lambda container, name: container.network == name,
    "exited": lambda container, code: container.state == "exited" and container.exit_code == int(code),
    "publish": lambda container, port: any(
        str(each[2]) == port.partition("/")[0] for each in container.published()
    ),
}


def matching(containers: list[Container], filters: Filters, stopped_too: bool) -> list[Container]:
    """Every label must fit, and one value of each other filter."""
    if not (stopped_too or "status" in filters):
        containers = [each for each in containers if each.is_running]
    for key, values in filters.items():
        test = _TESTS.get(key) or refuse(f"the Docker filter {key}")
        fits = all if key == "label" else any
        containers = [each for each in containers if fits([test(each, value) for value in values])]
    return containers
