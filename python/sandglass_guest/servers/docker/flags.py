"""The `docker` command's flags. Each is modelled, known to have no bearing, or refused by name."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from ...machine.gaps import gap
from ...refusal import refuse

# Flags that have no bearing on what sandglass models, each with the field of HostConfig that it sets.
_INERT = dict(
    each.partition(":")[::2]
    for each in (
        "add-host=:ExtraHosts blkio-weight=:BlkioWeight cap-add=:CapAdd cap-drop=:CapDrop "
        "cgroup-parent=:CgroupParent cgroupns=:CgroupnsMode c,cpu-shares=:CpuShares cpu-period=:CpuPeriod "
        "cpu-quota=:CpuQuota cpus=:NanoCpus cpuset-cpus=:CpusetCpus cpuset-mems=:CpusetMems device=:Devices "
        "dns=:Dns dns-option=:DnsOptions dns-search=:DnsSearch gpus=:DeviceRequests group-add=:GroupAdd "
        "ipc=:IpcMode isolation=:Isolation log-driver=:LogConfig log-opt=:LogConfig m,memory=:Memory "
        "memory-reservation=:MemoryReservation memory-swap=:MemorySwap memory-swappiness=:MemorySwappiness "
        "oom-kill-disable:OomKillDisable oom-score-adj=:OomScoreAdj pid=:PidMode pids-limit=:PidsLimit "
        "runtime=:Runtime security-opt=:SecurityOpt shm-size=:ShmSize storage-opt=:StorageOpt "
        "sysctl=:Sysctls ulimit=:Ulimits userns=:UsernsMode uts=:UTSMode volumes-from=:VolumesFrom"
    ).split()
)
_GAPS = {
    flag.rstrip("=").rpartition(",")[2]: (field, gap(f"{field} of a container that docker run has made"))
    for flag, field in _INERT.items()
}
_EMPTY_LISTS = (
    "Dns DnsOptions DnsSearch BlkioWeightDevice BlkioDeviceReadBps BlkioDeviceWriteBps BlkioDeviceReadIOps "
    "BlkioDeviceWriteIOps Devices Ulimits"
).split()
_HEALTH_TIMES = {"Interval": "interval", "Timeout": "timeout", "StartPeriod": "start-period"}
_HEALTH_TIMES |= {"StartInterval": "start-interval"}
_NANOSECONDS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9, "m": 60e9, "h": 3600e9}
_SPAN = re.compile(r"([\d.]+)(ns|us|ms|s|m|h)")
# A flag that ends in "=" takes a value. Those after the bar have no bearing on what sandglass models.
CREATE = (
    "name= p,publish= P,publish-all expose= rm l,label= e,env= v,volume= mount= network,net= restart= "
    "entrypoint= d,detach t,tty i,interactive u,user= w,workdir= h,hostname= tmpfs= init stop-signal= "
    "stop-timeout= no-healthcheck health-cmd= health-interval= health-retries= health-start-period= "
    "health-start-interval= health-timeout= | domainname= env-file= mac-address= platform= privileged pull= "
    "q,quiet read-only sig-proxy "
) + " ".join(_INERT)


class UsageError(Exception):
    """The command finds this wrong, without asking the daemon."""


def nanoseconds_in(span: str) -> int | None:
    """For a text such as "1m30s"."""
    if not span or _SPAN.sub("", span):
        return 0 if span == "0" else None
    return round(sum(float(number) * _NANOSECONDS[unit] for number, unit in _SPAN.findall(span)))


def advice_for(verb: str) -> str:
    return f'An adapter can supply it: sandglass.supply_docker("{verb.split()[0]}", function).'


@cache
def _spellings(known: str) -> dict[str, tuple[str, bool]]:
    """For each way to write a flag: its first long name, and whether it takes a value."""
    table: dict[str, tuple[str, bool]] = {}
    for flag in known.replace("|", "").split():
        names = flag.rstrip("=").split(",")
        long_name = next(name for name in names if len(name) > 1)
        table |= {("-" if len(name) == 1 else "--") + name: (long_name, flag.endswith("=")) for name in names}
    return table


class Flags:
    def __init__(self, verb: str, known: str, arguments: Sequence[str], runs_command: bool = False) -> None:
        """If it `runs_command`, all that follows the first operand is that command's."""
        self.operands: list[str] = []
        self._values: dict[str, list[str]] = {}
        spellings = _spellings(known)
        words = list(reversed(arguments))
        while words:
            word = words.pop()
            if word == "--" or (runs_command and not word.startswith("-")):
                self.operands += [word] * (word != "--") + words[::-1]
                return
            if not word.startswith("-") or word == "-":
                self.operands.append(word)
                continue
            flag, has_value, value = (
                word.partition("=") if word[1] == "-" else (word[:2], word[2:], word[2:].removeprefix("="))
            )
            name, takes_value = spellings.get(flag) or refuse(
                f"docker {verb} {flag}", advice=advice_for(verb)
            )
            if has_value and not takes_value and word[1] != "-" and word[2] != "=":
                # Short switches may be run together, as in -it.
                words.append("-" + value)
                value = ""
            elif takes_value and not has_value:
                value = words.pop() if words else refuse(f"docker {verb} {flag} with no value")
            if takes_value or value != "false":
                self._values.setdefault(name, []).append(value)

    def __contains__(self, name: str) -> bool:
        return name in self._values

    def all(self, name: str) -> list[str]:
        return self._values.get(name, [])

    def last(self, name: str, default: str = "") -> str:
        return self._values.get(name, [default])[-1]

    def pairs(self, name: str) -> dict[str, str]:
        return {key: value for key, _, value in (each.partition("=") for each in self.all(name))}

    def filters(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for key, _, value in (each.partition("=") for each in self.all("filter")):
            found.setdefault(key, []).append(value)
        return found


def _with_protocol(port: str) -> str:
    return port if "/" in port else f"{port}/tcp"


def _absolute(source: str) -> str:
    return os.path.abspath(source) if source.startswith(".") else source


def _mount(description: str) -> dict[str, object]:
    fields = {key: value for key, _, value in (part.partition("=") for part in description.split(","))}
    return {
        "Type": fields.get("type", "volume"),
        "Source": _absolute(fields.get("source") or fields.get("src") or ""),
        "Target": fields.get("target") or fields.get("dst") or fields.get("destination", ""),
        "ReadOnly": fields.get("readonly", fields.get("ro")) in ("", "true", "1"),
        **({"VolumeOptions": {"Subpath": fields["volume-subpath"]}} if "volume-subpath" in fields else {}),
    }


def _health_check(flags: Flags) -> dict[str, object]:
    if "no-healthcheck" in flags:
        return {"Test": ["NONE"]}
    check: dict[str, object] = {
        "Test": ["CMD-SHELL", flags.last("health-cmd")] if "health-cmd" in flags else []
    }
    for field, name in _HEALTH_TIMES.items():
        check[field] = nanoseconds_in(span := flags.last(f"health-{name}", "0"))
        if check[field] is None:
            raise UsageError(f'invalid argument "{span}" for "--health-{name}" flag')
    check["Retries"] = int(flags.last("health-retries", "0"))
    return {field: value for field, value in check.items() if value}


def _host_config(flags: Flags, bindings: object) -> dict[str, Any]:
    policy, _, tries = flags.last("restart", "no").partition(":")
    if policy != "no" and "rm" in flags:
        raise UsageError("conflicting options: cannot specify both --restart and --rm")
    binds = [each.partition(":") for each in flags.all("volume")]
    only_if_given = {
        "Binds": [f"{_absolute(source)}:{rest}" for source, _, rest in binds if rest],
        "Mounts": [_mount(each) for each in flags.all("mount")],
        "Tmpfs": dict(each.partition(":")[::2] for each in flags.all("tmpfs")),
        "Init": "init" in flags,
        "Privileged": "privileged" in flags,
        "ReadonlyRootfs": "read-only" in flags,
    }
    return {
        "AutoRemove": "rm" in flags,
        "PortBindings": bindings,
        "PublishAllPorts": "publish-all" in flags,
        "NetworkMode": flags.last("network", "default"),
        "RestartPolicy": {"Name": policy, "MaximumRetryCount": int(tries or 0)},
        **dict.fromkeys(_EMPTY_LISTS, []),
        **dict(unknown for name, unknown in _GAPS.items() if name in flags),
        **{key: value for key, value in only_if_given.items() if value},
    }


def config_of(flags: Flags) -> dict[str, Any]:
    """What the command would send to the daemon."""
    bindings: dict[str, list[dict[str, str]]] = {}
    for mapping in flags.all("publish"):
        *ip, port, inside = ["", *mapping.rsplit(":", 2)]
        if "-" in port + inside:
            refuse(f"docker run -p {mapping}, a range of ports")
        bindings.setdefault(_with_protocol(inside), []).append({"HostIp": "".join(ip), "HostPort": port})
    if "publish-all" in flags and "expose" not in flags:
        refuse("docker run -P without --expose, since an image's own ports are unknown")
    image, *command = flags.operands or refuse("docker run with no image")
    named = {
        "User": flags.last("user"),
        "WorkingDir": flags.last("workdir"),
        "Hostname": flags.last("hostname"),
        "Domainname": flags.last("domainname"),
        "StopSignal": flags.last("stop-signal"),
        "Healthcheck": _health_check(flags),
    }
    return {
        "Image": image,
        "Cmd": command,
        "Entrypoint": [each for each in flags.all("entrypoint")[-1:] if each],
        "Env": flags.all("env"),
        "Labels": flags.pairs("label"),
        "ExposedPorts": {port: {} for port in (*bindings, *map(_with_protocol, flags.all("expose")))},
        "AttachStdout": "detach" not in flags,
        "AttachStderr": "detach" not in flags,
        "Tty": "tty" in flags,
        "OpenStdin": "interactive" in flags,
        **{key: value for key, value in named.items() if value},
        **({"StopTimeout": int(flags.last("stop-timeout"))} if "stop-timeout" in flags else {}),
        "HostConfig": _host_config(flags, bindings),
    }
