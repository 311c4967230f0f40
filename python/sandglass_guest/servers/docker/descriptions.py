"""A container in Docker's words. Each field that Docker has is there, with its value or as a gap."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import Any

from ...contents.mounts import WantedMount
from ...machine import clock
from ...machine.gaps import gaps
from .. import hosts
from .containers import UNATTENDED, Container, image_id, long_id, network_of

VOLUMES = "/var/lib/docker/volumes"


def _each(value: object, fields: str) -> dict[str, Any]:
    return dict.fromkeys(fields.split(), value)


_OF_DAEMON = gaps(
    "a Docker container",
    "ResolvConfPath HostnamePath HostsPath LogPath AppArmorProfile ExecIDs GraphDriver",
) | {"Driver": "overlay2", "Platform": "linux", "MountLabel": "", "ProcessLabel": ""}
# Where the request leaves these out, they are the image's.
_OF_IMAGE = gaps("a container that takes it from its image", "Path Args Cmd Entrypoint")
_CONFIG = {
    **_each("", "Domainname User WorkingDir"),
    **_each(False, "AttachStdin AttachStdout AttachStderr Tty OpenStdin StdinOnce"),
    **_each(None, "Volumes OnBuild"),
    "Cmd": _OF_IMAGE["Cmd"],
    "Entrypoint": _OF_IMAGE["Entrypoint"],
}
_HOST_CONFIG = {
    **_each("", "ContainerIDFile VolumeDriver Cgroup PidMode UTSMode UsernsMode Isolation CgroupParent"),
    **_each("", "CpusetCpus CpusetMems"),
    **_each(0, "OomScoreAdj CpuShares Memory NanoCpus BlkioWeight CpuPeriod CpuQuota CpuRealtimePeriod"),
    **_each(0, "CpuRealtimeRuntime MemoryReservation CpuCount CpuPercent IOMaximumIOps IOMaximumBandwidth"),
    **_each(False, "AutoRemove Privileged PublishAllPorts ReadonlyRootfs"),
    **_each(
        None, "Binds PortBindings VolumesFrom CapAdd CapDrop Dns DnsOptions DnsSearch ExtraHosts GroupAdd"
    ),
    **_each(
        None, "Links SecurityOpt BlkioWeightDevice BlkioDeviceReadBps BlkioDeviceWriteBps Devices Ulimits"
    ),
    **_each(None, "BlkioDeviceReadIOps BlkioDeviceWriteIOps DeviceCgroupRules DeviceRequests PidsLimit"),
    **gaps("a Docker container", "CgroupnsMode MaskedPaths ReadonlyPaths OomKillDisable MemorySwap"),
    **{"MemorySwappiness": None, "IpcMode": "private", "ShmSize": 64 << 20, "Runtime": "runc"},
    **{"LogConfig": {"Type": "json-file", "Config": {}}, "ConsoleSize": [0, 0]},
}
_OF_ENDPOINT = gaps("a container's network", "EndpointID Gateway IPPrefixLen MacAddress") | {
    "IPv6Gateway": "",
    "GlobalIPv6Address": "",
    "GlobalIPv6PrefixLen": 0,
}
_OF_NETWORK = gaps("a container's network", "IPAMConfig Links Aliases DriverOpts DNSNames GwPriority")
_OF_NETWORKS: dict[str, object] = {
    **gaps("a container's network", "SandboxID SandboxKey"),
    **_each("", "Bridge LinkLocalIPv6Address"),
    **_each(None, "SecondaryIPAddresses SecondaryIPv6Addresses"),
    **_OF_ENDPOINT,
    "HairpinMode": False,
    "LinkLocalIPv6PrefixLen": 0,
}
_OF_PROBE = gaps("a health check", "Output")


def stamp(seconds: float | None) -> str:
    if seconds is None:
        return "0001-01-01T00:00:00Z"
    return datetime.fromtimestamp(clock.EPOCH + seconds, UTC).strftime("%Y-%m-%dT%H:%M:%S.%f000Z")


def age_of(moment: float) -> str:
    """In Docker's own steps."""
    seconds = clock.monotonic() - moment
    minutes, hours = int(seconds / 60), int(seconds / 3600 + 0.5)
    if seconds < 60:
        return {0: "Less than a second", 1: "1 second"}.get(int(seconds), f"{int(seconds)} seconds")
    if minutes < 60:
        return "About a minute" if minutes == 1 else f"{minutes} minutes"
    return "About an hour" if hours == 1 else f"{hours} hours" if hours < 48 else f"{hours // 24} days"


def status_of(container: Container) -> str:
    if container.has_process:
        notes = {"starting": " (health: starting)", "none": ""}
        note = notes.get(container.health, f" ({container.health})")
        return f"Up {age_of(container.started or 0)}{' (Paused)' if container.state == 'paused' else note}"
    if container.state in ("exited", "restarting"):
        return f"{container.state.title()} ({container.exit_code}) {age_of(container.finished or 0)} ago"
    return "Created" if container.state == "created" else "Removal In Progress"


def ip_of(container: Container, network: str) -> str:
    return hosts.ip_of_container(container.address) if container.has_process and network != "none" else ""


def _state(container: Container) -> dict[str, Any]:
    state: dict[str, Any] = {
        "Status": container.state,
        "Running": container.is_running,
        "Paused": container.state == "paused",
        "Restarting": container.state == "restarting",
        "OOMKilled": False,
        "Dead": False,
        "Pid": container.address * container.has_process,
        "ExitCode": container.exit_code,
        "Error": container.error(),
        "StartedAt": stamp(container.started),
        "FinishedAt": stamp(container.finished),
    }
    if container.health != "none":
        log = [
            {"Start": stamp(at), "End": stamp(at), "ExitCode": code, **_OF_PROBE}
            for at, code in container.probes
        ]
        state["Health"] = {"Status": container.health, "FailingStreak": container.failing_streak, "Log": log}
    return state


def _config(container: Container) -> dict[str, Any]:
    asked = container.config
    config: dict[str, Any] = _CONFIG | {"Hostname": container.short_id, "Env": [], "Labels": {}}
    config |= {key: value for key, value in asked.items() if value or (key, value) == ("StopTimeout", 0)}
    if asked.get("Entrypoint") and not asked.get("Cmd"):
        config["Cmd"] = None
    if check := asked.get("Healthcheck"):
        config["Healthcheck"] = {key: value for key, value in check.items() if value}
    for key in ("HostConfig", "NetworkingConfig", UNATTENDED):
        config.pop(key, None)
    return config


def _host_config(container: Container) -> dict[str, Any]:
    asked = container.config["HostConfig"]
    policy = asked.get("RestartPolicy") or {}
    return {
        **_HOST_CONFIG,
        **asked,
        "NetworkMode": network_of(container.config),
        "RestartPolicy": {
            "Name": policy.get("Name") or "no",
            "MaximumRetryCount": policy.get("MaximumRetryCount") or 0,
        },
    }


def _mount(mount: WantedMount) -> dict[str, object]:
    described = {"Type": mount.kind, "Source": mount.source, "Destination": mount.target, "Mode": mount.mode}
    if mount.kind == "volume":
        described |= {"Name": mount.source, "Source": f"{VOLUMES}/{mount.source}/_data", "Driver": "local"}
        described |= {"Mode": mount.mode or "z"} | (
            {} if mount.source else gaps("a nameless volume", "Name Source")
        )
    return described | {"RW": mount.is_writable, "Propagation": "rprivate" * (mount.kind == "bind")}


def _mounts(container: Container) -> list[dict[str, object]]:
    unlisted = container.config["HostConfig"].get("Tmpfs") or ()
    return [_mount(each) for each in container.mounts if each.target not in unlisted]


def _networks(container: Container) -> dict[str, Any]:
    return {
        name: {"NetworkID": joined and long_id(joined), "IPAddress": ip_of(container, name)}
        | _OF_NETWORK
        | _OF_ENDPOINT
        for name, joined in container.networks
    }


def _ports(container: Container) -> dict[str, Any]:
    ports: dict[str, Any] = dict.fromkeys(container.exposed())
    for inside, ip, port in container.published():
        ports[inside] = [*(ports.get(inside) or ()), {"HostIp": ip, "HostPort": str(port)}]
    return ports


def inspection(container: Container) -> dict[str, Any]:
    command, networks = container.command, _networks(container)
    return {
        "Id": container.id,
        "Created": stamp(container.created),
        "Path": command[0] if command else _OF_IMAGE["Path"],
        "Args": command[1:] if command else _OF_IMAGE["Args"],
        "State": _state(container),
        "Image": image_id(container.config["Image"]),
        "Name": "/" + container.name,
        "RestartCount": container.restart_count,
        **_OF_DAEMON,
        "HostConfig": _host_config(container),
        "Mounts": _mounts(container),
        "Config": _config(container),
        "NetworkSettings": {
            **_OF_NETWORKS,
            "Ports": _ports(container),
            "IPAddress": ip_of(container, "bridge") if "bridge" in networks else "",
            "Networks": networks,
        },
    }


def summary(container: Container) -> dict[str, Any]:
    """An entry of the Engine API's list."""
    ports = [
        {"PrivatePort": int(inside.partition("/")[0]), "Type": inside.partition("/")[2]}
        | (binding and {"IP": binding["HostIp"], "PublicPort": int(binding["HostPort"])})
        for inside, bindings in _ports(container).items()
        for binding in bindings or [{}]
    ]
    # The list may go on showing the address that a start had when it failed.
    stale = gaps("a container whose start failed", "IPAddress") if container.error() else {}
    return {
        "Id": container.id,
        "Names": ["/" + container.name],
        "Image": container.config["Image"],
        "ImageID": image_id(container.config["Image"]),
        "Command": " ".join(f"'{each}'" if " " in each else each for each in container.command)
        or _OF_IMAGE["Cmd"],
        "Created": int(clock.EPOCH + container.created),
        "Ports": ports,
        "Labels": container.labels,
        "State": container.state,
        "Status": status_of(container),
        "HostConfig": {"NetworkMode": network_of(container.config)},
        "NetworkSettings": {"Networks": {name: each | stale for name, each in _networks(container).items()}},
        "Mounts": _mounts(container),
    }
