"""The `docker` command's flags. Each is modelled, known to have no bearing, or refused by name."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any

from ...refusal import refuse

# A flag that ends in "=" takes a value. Those after the bar have no bearing on what sandglass models.
CREATE = (
    "name= p,publish= P,publish-all expose= rm l,label= e,env= v,volume= mount= network,net= restart= "
    "entrypoint= d,detach t,tty i,interactive u,user= w,workdir= h,hostname= tmpfs= | add-host= "
    "blkio-weight= "
    "cap-add= cap-drop= cgroup-parent= cgroupns= c,cpu-shares= cpu-period= cpu-quota= cpus= cpuset-cpus= "
    "cpuset-mems= device= dns= dns-option= dns-search= domainname= env-file= gpus= group-add= init ipc= "
    "isolation= log-driver= log-opt= mac-address= m,memory= memory-reservation= memory-swap= "
    "memory-swappiness= no-healthcheck oom-kill-disable oom-score-adj= pid= pids-limit= platform= "
    "privileged pull= q,quiet read-only runtime= security-opt= shm-size= sig-proxy stop-signal= "
    "stop-timeout= storage-opt= sysctl= ulimit= userns= uts= volumes-from="
)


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


def _mount(description: str) -> dict[str, object]:
    fields = {key: value for key, _, value in (part.partition("=") for part in description.split(","))}
    return {
        "Type": fields.get("type", "volume"),
        "Source": fields.get("source") or fields.get("src", ""),
        "Target": fields.get("target") or fields.get("dst") or fields.get("destination", ""),
        "ReadOnly": fields.get("readonly", fields.get("ro")) in ("", "true", "1"),
        **({"VolumeOptions": {"Subpath": fields["volume-subpath"]}} if "volume-subpath" in fields else {}),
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
    }
    return {
        "Image": image,
        "Cmd": command,
        "Entrypoint": [each for each in flags.all("entrypoint")[-1:] if each],
        "Env": flags.all("env"),
        "Labels": flags.pairs("label"),
        "ExposedPorts": {port: {} for port in (*bindings, *map(_with_protocol, flags.all("expose")))},
        "AttachStdout": "detach" not in flags,
        "Tty": "tty" in flags,
        "OpenStdin": "interactive" in flags,
        **{key: value for key, value in named.items() if value},
        "HostConfig": {
            "AutoRemove": "rm" in flags,
            "PortBindings": bindings,
            "PublishAllPorts": "publish-all" in flags,
            "Binds": [each for each in flags.all("volume") if ":" in each],
            "Mounts": [_mount(each) for each in flags.all("mount")],
            "Tmpfs": dict(each.partition(":")[::2] for each in flags.all("tmpfs")),
            "NetworkMode": flags.last("network", "default"),
            "RestartPolicy": {"Name": flags.last("restart", "no")},
        },
    }
