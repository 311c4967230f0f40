"""A container as the engine gives it, and the filters on containers."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from ...contents.mounts import WantedMount, wanted_mounts
from ...engine import ask
from ...refusal import refuse

SHORT_ID = 12
# Added to a request that asks for the container's output, though its client will not wait for that.
UNATTENDED = "unattended"
Filters = Mapping[str, Sequence[str]]
_HEX_ID = re.compile(r"[0-9a-f]{13,64}")


@lru_cache(maxsize=1024)
def long_id(start: str) -> str:
    return (start + hashlib.sha256(start.encode()).hexdigest())[:64]


def short(target: str) -> str:
    """A name or an id, as the engine takes it."""
    is_long = _HEX_ID.fullmatch(target) and long_id(target[:SHORT_ID]).startswith(target)
    return target[:SHORT_ID] if is_long else target.removeprefix("/")


def image_id(reference: str) -> str:
    return (
        reference
        if reference.startswith("sha256:")
        else "sha256:" + hashlib.sha256(tagged(reference).encode()).hexdigest()
    )


def tagged(reference: str) -> str:
    return reference if ":" in reference.rpartition("/")[2] else f"{reference}:latest"


decoded = lru_cache(maxsize=256)(json.loads)


def command_of(config: Mapping[str, Any]) -> list[str]:
    return [*(config.get("Entrypoint") or ()), *(config.get("Cmd") or ())]


def network_of(config: Mapping[str, Any]) -> str:
    mode: str = config["HostConfig"].get("NetworkMode") or "default"
    return "bridge" if mode == "default" else mode


def bindings_of(config: Mapping[str, Any]) -> list[tuple[str, str, int]]:
    """The ports to publish. A host's port of 0 is for the daemon to pick, and no address means all."""
    host = config["HostConfig"]
    if network_of(config) == "none":
        return []
    wanted = dict.fromkeys(config.get("ExposedPorts") or (), None) if host.get("PublishAllPorts") else {}
    return [
        (inside, binding.get("HostIp") or "", int(binding.get("HostPort") or 0))
        for inside, bindings in (wanted | (host.get("PortBindings") or {})).items()
        for binding in bindings or [{}]
    ]


class Container(NamedTuple):
    short_id: str
    name: str
    state: str
    address: int
    host_ports: tuple[int, ...]
    created: float
    started: float | None
    finished: float | None
    last_exit_code: int
    starts: int
    exits: int
    restart_count: int
    # To its last start: "port 80", "network NAME" or "lost ID".
    obstacle: str
    is_being_removed: bool
    # It was already as the call wanted it.
    is_unchanged: bool
    health: str
    failing_streak: int
    # The time and exit code of each of its last health checks.
    probes: tuple[tuple[float, int], ...]
    # Each one's name, and its id once it has been joined.
    networks: tuple[tuple[str, str], ...]
    # The body of the request that created it, as JSON.
    spec: str

    @property
    def id(self) -> str:
        return long_id(self.short_id)

    @property
    def config(self) -> dict[str, Any]:
        config: dict[str, Any] = decoded(self.spec)
        return config

    @property
    def has_process(self) -> bool:
        return self.state in ("running", "paused")

    @property
    def is_running(self) -> bool:
        """In Docker's sense."""
        return self.has_process or self.state == "restarting"

    @property
    def exit_code(self) -> int:
        return 0 if self.has_process else self.last_exit_code

    @property
    def labels(self) -> dict[str, str]:
        return self.config.get("Labels") or {}

    @property
    def command(self) -> list[str]:
        return command_of(self.config)

    @property
    def mounts(self) -> list[WantedMount]:
        return wanted_mounts(self.config["HostConfig"])

    def exposed(self) -> list[str]:
        is_reached = self.has_process and any(name != "none" for name, _ in self.networks)
        return list(self.config.get("ExposedPorts") or ()) if is_reached else []

    def published(self) -> list[tuple[str, str, int]]:
        """For each port inside: the host's address and port."""
        wanted = bindings_of(self.config) if self.has_process and self.networks else []
        return [
            (inside, each, port)
            for (inside, ip, _), port in zip(wanted, self.host_ports, strict=False)
            for each in ([ip] if ip else ["0.0.0.0", "::"])
        ]

    def error(self) -> str:
        """Why its last start failed."""
        kind, _, which = self.obstacle.partition(" ")
        if kind == "port":
            ip = next(ip for _, ip, port in bindings_of(self.config) if port == int(which))
            problem = (
                f"driver failed programming external connectivity on endpoint {self.name} "
                f"({long_id(self.short_id[::-1])}): Bind for {ip or '0.0.0.0'}:{which} failed: "
                "port is already allocated"
            )
        else:
            problem = f"network {long_id(which) if kind == 'lost' else which} not found"
        return f"failed to set up container networking: {problem}" if kind else ""


def present() -> list[Container]:
    """What the daemon itself knows. This is no call of a client's, and takes no time."""
    return [Container(*record) for record in ask("docker_peek")]


def has_label(labels: Mapping[str, str], wanted: str) -> bool:
    name, has_value, value = wanted.partition("=")
    return name in labels and (not has_value or labels[name] == value)


def _exposes(container: Container, port: str) -> bool:
    return (port if "/" in port else f"{port}/tcp") in container.exposed()


_TESTS: dict[str, Callable[[Container, str], object]] = {
    "name": lambda container, pattern: re.search(pattern, container.name)
    or re.search(pattern, "/" + container.name),
    "id": lambda container, start: container.id.startswith(start),
    "label": lambda container, wanted: has_label(container.labels, wanted),
    "status": lambda container, state: container.state == state,
    "health": lambda container, health: container.health == health,
    "ancestor": lambda container, image: image_id(image) == image_id(container.config["Image"]),
    "network": lambda container, wanted: any(short(wanted) in each for each in container.networks),
    "volume": lambda container, wanted: any(
        wanted in (each.source, each.target) for each in container.mounts if each.kind != "tmpfs"
    ),
    "exited": lambda container, code: container.starts
    and not container.is_running
    and container.exit_code == int(code),
    "publish": lambda container, port: any(
        str(each[2]) == port.partition("/")[0] for each in container.published()
    ),
    "expose": _exposes,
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
