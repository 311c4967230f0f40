"""What the daemon does, and the errors that it gives. A call that gets no answer raises NoAnswer."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Sequence
from functools import partial
from typing import Any

from ...contents import files
from ...contents.interpreter import Shell, may_wipe
from ...engine import ask, call
from ...refusal import refuse
from ...tasks import in_background, origin
from .. import shell, transfers
from ..messages import NoAnswer
from .containers import (
    SHORT_ID,
    Container,
    Filters,
    bindings_of,
    has_label,
    image_id,
    long_id,
    matching,
    tagged,
)

VERSION, API_VERSION = "28.2.2", "1.50"
EXIT_CODE_OF_KILL = 137
_VALID_NAME = re.compile(r"/?[a-zA-Z0-9][a-zA-Z0-9_.-]+")
_HEX_ID = re.compile(r"[0-9a-f]{13,64}")
_SLEEP = re.compile(r"sleep ([\d.]+)([smhd]?)")
_ENDLESS = re.compile(r"(\S*/)?((ba|z|da)?sh|cat)?|.*(sleep inf|tail -f|while (true|:)).*", re.DOTALL)
_IDLE = re.compile(r"(\S*/)?((ba|z|da)?sh|cat)?")
_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}
_BUILT_IN_NETWORKS = ("bridge", "host", "none")
_LIST, _ADD, _REMOVE = range(3)


class DockerError(Exception):
    def __init__(self, code: int, message: str) -> None:
        self.code = code
        self.message = message


def _short(target: str) -> str:
    is_long = _HEX_ID.fullmatch(target) and long_id(target[:SHORT_ID]).startswith(target)
    return target[:SHORT_ID] if is_long else target.removeprefix("/")


def _checked(answer: tuple[str, Any], target: str, wrong_state: str = "") -> Container:
    status, record = answer
    container = Container(*record) if record else None
    if status == "ok" and container:
        return container
    if status == "not-found":
        raise DockerError(404, f"No such container: {target}")
    if status == "command-failed" and container:
        raise DockerError(
            409, wrong_state.format(id=container.id, name=container.name, state=container.state)
        )
    if status == "port-taken" and container:
        raise _port_conflict(container.config)
    raise NoAnswer(status)


def _port_conflict(config: dict[str, Any]) -> DockerError:
    _, ip, port = bindings_of(config)[0]
    return DockerError(500, f"Bind for {ip}:{port} failed: port is already allocated")


def _name_conflict(name: str, holder: str) -> DockerError:
    return DockerError(
        409, f'Conflict. The container name "/{name}" is already in use by container "{holder}".'
    )


def create(name: str, config: dict[str, Any], and_start: bool, timeout: float | None) -> Container:
    host = config["HostConfig"]
    if name and not _VALID_NAME.fullmatch(name):
        raise DockerError(400, f"Invalid container name ({name}), only [a-zA-Z0-9][a-zA-Z0-9_.-] are allowed")
    if (host.get("RestartPolicy") or {}).get("Name", "") not in ("", "no"):
        refuse("a container with a restart policy")
    if host.get("NetworkMode") == "host":
        refuse("a container on the host's network")
    if (config.get("Healthcheck") or {}).get("Test", ["NONE"]) != ["NONE"]:
        refuse("a container with a health check of Docker's")
    ports = [port for _, _, port in bindings_of(config)]
    name = name.removeprefix("/")
    status, record = call(
        "docker_create",
        name,
        ports,
        bool(host.get("AutoRemove")),
        json.dumps(config),
        config["Image"],
        and_start,
        timeout,
    )
    if status == "name-taken":
        raise _name_conflict(name, Container(*record).id)
    if status == "port-taken":
        raise _port_conflict(config)
    return _checked((status, record), name)


def start(target: str, timeout: float | None) -> Container:
    return _checked(
        call("docker_start", _short(target), timeout),
        target,
        "cannot start a paused container, try unpause instead",
    )


def stop(target: str, grace: float | None, timeout: float | None) -> Container:
    return _checked(call("docker_stop", _short(target), None if grace == -1 else grace, timeout), target)


def restart(target: str, grace: float | None, timeout: float | None) -> Container:
    return _checked(call("docker_restart", _short(target), None if grace == -1 else grace, timeout), target)


def kill(target: str, signal: str, timeout: float | None) -> Container:
    if signal.upper().removeprefix("SIG") not in ("KILL", "9"):
        refuse(f"the signal {signal} to a container")
    return _checked(
        call("docker_kill", _short(target), timeout),
        target,
        "cannot kill container: {name}: container {id} is not running",
    )


def remove(target: str, force: bool, timeout: float | None) -> Container:
    problem = (
        'cannot remove container "{name}": container is {state}: '
        "stop the container before removing or force remove"
    )
    return _checked(call("docker_remove", _short(target), force, timeout), target, problem)


def set_paused(target: str, paused: bool, timeout: float | None) -> Container:
    status, record = call("docker_pause", _short(target), paused, timeout)
    problem = (
        "is not paused"
        if not paused
        else "is already paused"
        if record and record[2] == "paused"
        else "is not running"
    )
    return _checked((status, record), target, "Container {id} " + problem)


def wait(target: str, timeout: float | None) -> Container:
    return _checked(call("docker_wait", _short(target), timeout), target)


def rename(target: str, name: str, timeout: float | None) -> Container:
    status, record = call("docker_rename", _short(target), name, timeout)
    if status == "name-taken":
        raise _name_conflict(name, name)
    return _checked((status, record), target)


def find_each(targets: Sequence[str], timeout: float | None) -> tuple[list[Container], list[str]]:
    """Those that exist, and the targets that do not."""
    status, records = call("docker_inspect", [_short(target) for target in targets], timeout)
    if status not in ("ok", "not-found"):
        raise NoAnswer(status)
    found = [Container(*record) for record in records]
    if status == "ok":
        return found, []
    return found, [
        name
        for name in targets
        if not any(each.name == _short(name) or each.id.startswith(name) for each in found)
    ]


def find(target: str, timeout: float | None) -> Container:
    found, _ = find_each([target], timeout)
    if not found:
        raise DockerError(404, f"No such container: {target}")
    return found[0]


def find_all(filters: Filters, stopped_too: bool, timeout: float | None) -> list[Container]:
    status, records = call("docker_list", timeout)
    if status != "ok":
        raise NoAnswer(status)
    return matching([Container(*record) for record in records], filters, stopped_too)


def prune(filters: Filters, timeout: float | None) -> list[Container]:
    stopped = [each for each in find_all(filters, True, timeout) if not each.is_running]
    return [each for each in stopped if call("docker_remove", each.short_id, False, timeout)[0] == "ok"]


def find_running(target: str, script: str, timeout: float | None) -> Container:
    """The container in which `script` is to run. If there is none, the world still learns of the attempt."""
    try:
        container = find(target, timeout)
        if container.state == "paused":
            raise DockerError(409, f"Container {target} is paused, unpause the container before exec")
        if not container.is_running:
            raise DockerError(409, f"container {container.id} is not running")
    except DockerError:
        shell.run(ask("docker_last_address", _short(target)), script, timeout, "miss")
        raise
    return container


def execute(
    container: Container, script: str, timeout: float | None, directory: str = "", stdin: bytes = b""
) -> tuple[int, str, str]:
    result = shell.run(container.address, script, timeout, "execute", directory, stdin)
    if result.status == "timed-out":
        raise NoAnswer(result.status)
    return (
        (result.exit_code, result.stdout, result.stderr)
        if result.ran
        else (1 if result.status == "refused" else EXIT_CODE_OF_KILL, "", "")
    )


def contents_of(container: Container) -> files.Contents:
    return files.of_container(container.short_id, container.spec)


def copy_in(target: str, timeout: float | None) -> files.Contents:
    """The files that the caller may now add to."""
    container = find(target, timeout)
    if container.is_running and (status := call("execute", "file write", container.address, timeout)) != "ok":
        raise NoAnswer(status)
    return contents_of(container)


def copy_out(target: str, path: str, timeout: float | None) -> dict[str, bytes | None]:
    """Each file's data by its path from the top one's parent. A directory has None."""
    container = find(target, timeout)
    name = posixpath.basename(path.rstrip("/"))
    if transfers.is_downloading():
        return {name: b"".join(transfers.Download(container.address, timeout, NoAnswer).chunks())}
    contents = contents_of(container)
    top = contents.absolute(path, "/")
    if contents.find(top) is None:
        raise DockerError(404, f"Could not find the file {path} in container {target}")
    return {
        name + each[len(top) :]: None if node.is_directory() else bytes(node.data)
        for each in (top, *contents.below(top))
        if (node := contents.find(each))
    }


def comes_to_an_end(container: Container) -> bool:
    """Whether its command is a job. An unknown one is a server, unless a client waits for it."""
    script = shell.script_of(container.command)
    command = shell.understand(script)
    if command.request == "command":
        return True
    if _ENDLESS.fullmatch(script) or _SLEEP.fullmatch(script) or container.host_ports:
        return False
    is_awaited = container.config.get("AttachStdout") and not container.config.get("Tty")
    return bool(is_awaited or (command.request and "&&" not in script))


def run_job(container: Container) -> tuple[int, str, str]:
    output = execute(container, shell.script_of(container.command), None)
    ask("docker_exit", container.short_id, output[0], 0.0)
    return output


def run_detached(container: Container) -> None:
    """Lets a container that has just started run its command."""
    script, contents = shell.script_of(container.command), contents_of(container)
    contents.restart()
    if sleep := _SLEEP.fullmatch(script):
        ask("docker_exit", container.short_id, 0, float(sleep[1]) * _SECONDS[sleep[2]])
    elif comes_to_an_end(container):
        in_background(partial(run_job, container), origin(with_lines=True))
    elif not _IDLE.fullmatch(script):
        # What it does before it settles down is done at once.
        booting = Shell(contents, "", lambda _seconds: None)
        if booting.run(script) is None and (may_wipe(script) or not _ENDLESS.fullmatch(script)):
            booting.assume("sh")


def logs_of(container: Container) -> str:
    has_succeeded = not container.is_running and container.started is not None and container.exit_code == 0
    return shell.parse(shell.script_of(container.command)).output if has_succeeded else ""


def objects(
    kind: str, timeout: float | None, edit: int = _LIST, name: str = "", description: object = None
) -> dict[str, Any]:
    """The networks, volumes or images, by name."""
    status, pairs = call("docker_objects", kind, edit, name, json.dumps(description), timeout)
    if status == "name-taken" and kind == "network":
        raise DockerError(409, f"network with name {name} already exists")
    if status == "not-found" and kind != "image":
        raise DockerError(404, f"{kind} {name} not found")
    if status not in ("ok", "name-taken", "not-found"):
        raise NoAnswer(status)
    described = dict.fromkeys(_BUILT_IN_NETWORKS, "{}") if kind == "network" else {}
    return {
        key: {
            "Name": key,
            "Id": long_id(key.encode().hex()[:SHORT_ID]),
            "Labels": {},
            **(json.loads(value) or {}),
        }
        for key, value in (described | dict(pairs)).items()
    }


def add_object(kind: str, name: str, description: dict[str, Any], timeout: float | None) -> dict[str, Any]:
    added: dict[str, Any] = objects(kind, timeout, _ADD, name, description)[name]
    return added


def find_object(kind: str, target: str, timeout: float | None) -> dict[str, Any]:
    for name, found in objects(kind, timeout).items():
        if name == target or (len(target) >= SHORT_ID and found["Id"].startswith(target)):
            return dict(found)
    raise DockerError(404, f"{kind} {target} not found")


def remove_object(kind: str, target: str, timeout: float | None) -> None:
    # A mount makes its volume, if nothing has before.
    if kind == "volume" and target in files.volumes:
        del files.volumes[target]
        if target not in objects(kind, timeout):
            return
    name = target if kind == "image" else find_object(kind, target, timeout)["Name"]
    objects(kind, timeout, _REMOVE, name)


def find_objects(kind: str, filters: Filters, timeout: float | None) -> list[dict[str, Any]]:
    for key in filters.keys() - {"name", "label"}:
        refuse(f"the Docker filter {key} on a {kind}")
    return [
        each
        for each in objects(kind, timeout).values()
        if any(re.search(pattern, each["Name"]) for pattern in filters.get("name", [""]))
        and all(has_label(each["Labels"] or {}, label) for label in filters.get("label", ()))
    ]


def find_image(reference: str, timeout: float | None) -> dict[str, Any]:
    """Every image is there already."""
    objects("image", timeout)
    return {
        "Id": image_id(reference),
        "RepoTags": [tagged(reference)],
        "Os": "linux",
        "Architecture": "amd64",
        "Config": {"Labels": {}},
    }


def version(timeout: float | None) -> dict[str, Any]:
    objects("version", timeout)
    return {
        "Version": VERSION,
        "ApiVersion": API_VERSION,
        "MinAPIVersion": "1.24",
        "Os": "linux",
        "Arch": "amd64",
    }


def information(timeout: float | None) -> dict[str, Any]:
    containers = find_all({}, True, timeout)
    return {
        "ServerVersion": VERSION,
        "OSType": "linux",
        "OperatingSystem": "Debian GNU/Linux",
        "Driver": "overlay2",
        "Name": "docker",
        "Containers": len(containers),
        "ContainersRunning": sum(each.state == "running" for each in containers),
        "Runtimes": {"runc": {}, "runsc": {}},
        "SecurityOptions": ["name=seccomp,profile=builtin"],
    }
