"""The daemon's networks, volumes and images, and what it says of itself."""

from __future__ import annotations

import json
import re
from typing import Any

from ...contents import files
from ...engine import call
from ...machine import clock
from ...machine.gaps import gaps
from ...refusal import refuse
from ..messages import NoAnswer
from .containers import Container, Filters, has_label, image_id, long_id, present, short, tagged
from .descriptions import VOLUMES, ip_of, stamp
from .errors import DockerError

VERSION, API_VERSION = "28.2.2", "1.50"
_LIST, _ADD, _REMOVE = range(3)
_DRIVERS = {"bridge": "bridge", "host": "host", "none": "null"}
_OF_IMAGE_CONFIG = (
    "Hostname Domainname User AttachStdin AttachStdout AttachStderr ExposedPorts Tty OpenStdin StdinOnce Env "
    "Cmd Healthcheck Image Volumes WorkingDir Entrypoint OnBuild StopSignal Shell"
)
_OF_IMAGE = "RepoDigests Parent Comment Created DockerVersion Author Size GraphDriver RootFS Metadata"
_OF_DAEMON = (
    "ID Images DriverStatus Plugins MemoryLimit SwapLimit KernelMemoryTCP CpuCfsPeriod CpuCfsQuota CPUShares "
    "CPUSet PidsLimit IPv4Forwarding BridgeNfIptables BridgeNfIp6tables Debug NFd OomKillDisable NGoroutines "
    "LoggingDriver CgroupDriver CgroupVersion NEventsListener KernelVersion OSVersion IndexServerAddress "
    "RegistryConfig NCPU MemTotal GenericResources HttpProxy HttpsProxy NoProxy Labels ExperimentalBuild "
    "Swarm LiveRestoreEnabled Isolation InitBinary ContainerdCommit RuncCommit InitCommit Warnings "
    "CDISpecDirs Containerd DefaultAddressPools FirewallBackend"
)


def _users_of(kind: str, name: str) -> list[Container]:
    if kind == "network":
        return [each for each in present() if each.has_process and name in dict(each.networks)]
    return [each for each in present() if any(mount[:2] == ("volume", name) for mount in each.mounts)]


def _network(name: str, short_id: str, created: float, asked: dict[str, Any]) -> dict[str, Any]:
    return {
        "Name": name,
        "Id": long_id(short_id),
        "Created": stamp(created),
        "Scope": "local",
        "Driver": asked.get("Driver") or _DRIVERS.get(name, "bridge"),
        "EnableIPv4": True,
        **{
            key: bool(asked.get(key))
            for key in ("EnableIPv6", "Internal", "Attachable", "Ingress", "ConfigOnly")
        },
        **({"IPAM": asked["IPAM"]} if asked.get("IPAM") else gaps("a Docker network", "IPAM")),
        "ConfigFrom": {"Network": ""},
        "Containers": {},
        "Options": asked.get("Options") or {},
        "Labels": asked.get("Labels") or {},
    }


def _volume(name: str, _short_id: str, created: float, asked: dict[str, Any]) -> dict[str, Any]:
    return {
        "CreatedAt": stamp(created)[:19] + "Z",
        "Driver": asked.get("Driver") or "local",
        "Labels": asked.get("Labels") or None,
        "Mountpoint": f"{VOLUMES}/{name}/_data",
        "Name": name,
        "Options": asked.get("DriverOpts") or None,
        "Scope": "local",
    }


def _edit(
    kind: str, timeout: float | None, edit: int = _LIST, name: str = "", asked: object = None
) -> tuple[str, dict[str, Any]]:
    """The status; and all of that kind, by name."""
    status, rows = call("docker_objects", kind, edit, name, json.dumps(asked), timeout)
    if status not in ("ok", "name-taken", "not-found", "command-failed"):
        raise NoAnswer(status)
    describe = _network if kind == "network" else _volume
    return status, {
        name: {} if kind == "image" else describe(name, short_id, created, json.loads(text or "{}"))
        for name, short_id, created, text in rows
    }


def _missing(kind: str, target: str) -> DockerError:
    return DockerError(
        404, f"get {target}: no such volume" if kind == "volume" else f"{kind} {target} not found"
    )


def _named(everything: dict[str, Any], target: str) -> Any:
    by_id = (each for each in everything.values() if each.get("Id", "").startswith(target))
    return everything.get(target) or next(by_id, None)


def add(kind: str, name: str, asked: dict[str, Any], timeout: float | None) -> dict[str, Any]:
    status, everything = _edit(kind, timeout, _ADD, name, asked)
    if status == "name-taken" and kind == "network":
        raise DockerError(409, f"network with name {name} already exists")
    return dict(everything[name])


def find(kind: str, target: str, timeout: float | None) -> dict[str, Any]:
    found: dict[str, Any] | None = _named(_edit(kind, timeout)[1], target)
    if found is None:
        raise _missing(kind, target)
    if kind == "network":
        found["Containers"] = {
            each.id: {"Name": each.name, "IPv4Address": (ip := ip_of(each, found["Name"])) and f"{ip}/16"}
            | gaps("a container's network", "EndpointID MacAddress")
            | {"IPv6Address": ""}
            for each in _users_of(kind, found["Name"])
        }
    return found


def find_all(kind: str, filters: Filters, timeout: float | None) -> list[dict[str, Any]]:
    for key in sorted(filters.keys() - {"name", "label"}):
        refuse(f"the Docker filter {key} on a {kind}")
    return [
        each
        for each in _edit(kind, timeout)[1].values()
        if any(re.search(pattern, each["Name"]) for pattern in filters.get("name", [""]))
        and all(has_label(each["Labels"] or {}, label) for label in filters.get("label", ()))
    ]


def remove(kind: str, target: str, force: bool, timeout: float | None) -> None:
    if kind == "network" and target in _DRIVERS:
        raise DockerError(403, f"{target} is a pre-defined network and cannot be removed")
    status, everything = _edit(kind, timeout, _REMOVE, short(target))
    if status == "not-found" and kind != "image" and not force:
        raise _missing(kind, target)
    if status == "command-failed":
        name = _named(everything, target)["Name"]
        users = _users_of(kind, name)
        if kind == "volume":
            raise DockerError(
                409, f"remove {name}: volume is in use - [{', '.join(each.id for each in users)}]"
            )
        endpoints = ", ".join(f'name:"{each.name}" id:"{each.short_id[::-1]}"' for each in users)
        raise DockerError(
            403, f"error while removing network: network {name} has active endpoints ({endpoints})"
        )
    if kind == "volume":
        files.volumes.pop(target, None)


def images(timeout: float | None) -> list[str]:
    """Those that have been pulled, built or used."""
    used = (tagged(each.config["Image"]) for each in present())
    return sorted({*_edit("image", timeout)[1], *used})


def summary_of_image(reference: str) -> dict[str, Any]:
    unknown = gaps("a Docker image", "Containers Created ParentId RepoDigests SharedSize Size")
    return {"Id": image_id(reference), "RepoTags": [tagged(reference)], "Labels": {}, **unknown}


def find_image(reference: str, timeout: float | None) -> dict[str, Any]:
    """Every image is there already."""
    _edit("image", timeout)
    return {
        "Id": image_id(reference),
        "RepoTags": [tagged(reference)],
        "Os": "linux",
        "Architecture": "amd64",
        "Config": {"Labels": {}, **gaps("a Docker image", _OF_IMAGE_CONFIG)},
        **gaps("a Docker image", _OF_IMAGE),
    }


def greet(operation: str, timeout: float | None) -> int:
    """A call that changes nothing. Returns the number of events so far."""
    status, count = call("docker_greet", operation, timeout)
    if status != "ok":
        raise NoAnswer(status)
    return int(count)


def version(timeout: float | None) -> dict[str, Any]:
    greet("version", timeout)
    return {
        **{
            "Version": VERSION,
            "ApiVersion": API_VERSION,
            "MinAPIVersion": "1.24",
            "Os": "linux",
            "Arch": "amd64",
        },
        **gaps("Docker's version", "Platform Components GitCommit GoVersion KernelVersion BuildTime"),
    }


def information(containers: list[Container]) -> dict[str, Any]:
    states = [each.state for each in containers]
    return {
        "ServerVersion": VERSION,
        "OSType": "linux",
        "OperatingSystem": "Debian GNU/Linux",
        "Architecture": "x86_64",
        "Driver": "overlay2",
        "DockerRootDir": "/var/lib/docker",
        "Name": "docker",
        "SystemTime": stamp(clock.monotonic()),
        "Containers": len(states),
        "ContainersRunning": states.count("running"),
        "ContainersPaused": states.count("paused"),
        "ContainersStopped": sum(not each.has_process for each in containers),
        "Runtimes": {"runc": {}, "runsc": {}},
        "DefaultRuntime": "runc",
        "SecurityOptions": ["name=seccomp,profile=builtin"],
        **gaps("Docker's info", _OF_DAEMON),
    }
