"""A Pod's main container: which it is, what it mounts, what its command does, and how its probes fare."""

from __future__ import annotations

import json
import math
import re
from typing import NamedTuple

from ...contents.files import Contents
from ...contents.interpreter import Shell
from ...refusal import refuse
from .. import shell
from ..docker.signals import only_waits, seconds_slept, waits_for_input
from .errors import Object
from .pods import PROBES


def main_container(pod: Object) -> Object:
    """The one that is the sandbox. The others are taken to run whenever it does."""
    containers: list[Object] = pod["spec"]["containers"]
    default = pod["metadata"].get("annotations", {}).get("kubectl.kubernetes.io/default-container")
    named = [each for each in containers if each["name"] == default]
    return [*named, *(each for each in containers if "sandbox" in each["name"]), *containers][0]


def _variables(pod: Object, container: Object) -> dict[str, str]:
    """Those whose values are written out, or are the Pod's own metadata."""
    metadata, known = pod["metadata"], dict[str, str]()
    for each in container.get("env", ()):
        path = each.get("valueFrom", {}).get("fieldRef", {}).get("fieldPath", "")
        if "valueFrom" not in each:
            known[each["name"]] = _expanded(each.get("value", ""), known)
        elif field := re.fullmatch(r"metadata\.(\w+)(?:\['(.*)'\])?", path):
            known[each["name"]] = (
                metadata.get(field[1], {}).get(field[2], "") if field[2] else metadata[field[1]]
            )
    return known


def _expanded(text: str, variables: dict[str, str]) -> str:
    return re.sub(r"\$\(([\w.-]+)\)", lambda use: variables.get(use[1], use[0]), text)


def _mount(pod: Object, mount: Object, variables: dict[str, str]) -> Object | None:
    volume = next(each for each in pod["spec"]["volumes"] if each["name"] == mount["name"])
    inner = mount.get("subPath") or _expanded(mount.get("subPathExpr", ""), variables)
    if "$(" in inner and "subPathExpr" in mount:
        refuse(f"in Kubernetes, the subPathExpr {inner}, whose variable comes from another object")
    wanted = {"Target": mount["mountPath"], "ReadOnly": mount.get("readOnly", False)}
    if "hostPath" in volume:
        return wanted | {"Type": "bind", "Source": f"{volume['hostPath']['path']}/{inner}".rstrip("/")}
    if claim := volume.get("persistentVolumeClaim"):
        source = f"claim/{pod['metadata']['namespace']}/{claim['claimName']}"
    elif "nfs" in volume:
        source = f"nfs/{volume['nfs']['server']}/{volume['nfs']['path']}"
    elif "emptyDir" in volume or "ephemeral" in volume:
        source = f"{pod['metadata']['uid']}/{volume['name']}"
    else:
        return None
    return wanted | {"Type": "volume", "Source": source, "VolumeOptions": {"Subpath": inner}}


def config_of(pod: Object, container: Object | None = None) -> str:
    """As Docker has a container's, which is what a sandbox's files and an adapter's invariants go by."""
    container = container or main_container(pod)
    variables = _variables(pod, container)
    mounts = [_mount(pod, each, variables) for each in container.get("volumeMounts", ())]
    return json.dumps(
        {
            "WorkingDir": container.get("workingDir", ""),
            "Env": [f"{name}={value}" for name, value in variables.items()],
            "Labels": pod["metadata"].get("labels", {}),
            "HostConfig": {"Mounts": list(filter(None, mounts))},
        }
    )


def script_of(container: Object) -> str:
    return shell.script_of([*container.get("command", ()), *container.get("args", ())])


def ignores_signals(container: Object) -> bool:
    """Process 1 gets no signal that it has no handler for."""
    script = script_of(container)
    return bool(only_waits(script) or waits_for_input(script)) and "trap" not in script


def has_server(container: Object) -> bool:
    script = script_of(container)
    return "&" in script.replace("&&", "") or not (only_waits(script) or waits_for_input(script))


def port_number(container: Object, port: int | str) -> int | None:
    named = (int(each["containerPort"]) for each in container.get("ports", ()) if each.get("name") == port)
    if isinstance(port, int):
        return port
    return next(named, None)


def listens_on(container: Object, port: int | str) -> bool:
    """On the ports that its Pod's manifest speaks of; or on any, if that lists none."""
    probed = [
        handler["port"]
        for name in PROBES
        for handler in container.get(name, {}).values()
        if isinstance(handler, dict) and "port" in handler
    ]
    listed = [each["containerPort"] for each in container.get("ports", ())]
    number = port_number(container, port)
    return has_server(container) and number is not None and (not listed or number in (*listed, *probed))


class Ending(NamedTuple):
    code: int
    after: float
    printed: bytes = b""


def run_command(container: Object, contents: Contents) -> Ending | None:
    """Does at once what the command does to files. None if it goes on for good, as an unknown one does."""
    script = script_of(container)
    if (seconds := seconds_slept(script)) is not None:
        return Ending(0, seconds)
    if not script or (waits_for_input(script) and (container.get("stdin") or container.get("tty"))):
        return None
    pauses: list[float] = []
    running = Shell(contents, "", pauses.append)
    output = running.run(script)
    return Ending(output[0], sum(pauses), output[1] + output[2]) if output and not running.assumed else None


class Probe:
    """It is not made over and over. Its verdict follows from when its answer last changed."""

    def __init__(self, container: Object, name: str, first: float) -> None:
        self._container, self._spec = container, container[name]
        self._first = first
        self.passes = False
        self._since = first

    def observe(self, contents: Contents, is_up: bool, now: float) -> None:
        passes = is_up
        if command := self._spec.get("exec", {}).get("command"):
            asking = Shell(contents, "", lambda _seconds: None)
            output = asking.run(shell.script_of(command))
            passes = not output[0] if output and not asking.assumed else is_up
        else:
            handler = next(each for each in self._spec.values() if isinstance(each, dict))
            passes &= listens_on(self._container, handler["port"])
        if passes != self.passes:
            self.passes, self._since = passes, now

    def verdict_at(self) -> float:
        """When it will have passed, or failed, often enough in a row."""
        period = self._spec["periodSeconds"]
        ticks = max(math.ceil((self._since - self._first) / period - 1e-9), 0)
        needed = self._spec["successThreshold" if self.passes else "failureThreshold"]
        return float(self._first + (ticks + needed - 1) * period)
