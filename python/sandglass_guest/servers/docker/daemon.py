"""The daemon's calls on containers, and its errors. A call that gets no answer raises NoAnswer."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence
from typing import Any

from ...contents import files
from ...contents.mounts import wanted_mounts
from ...engine import ask, call
from ...refusal import refuse
from ..messages import NoAnswer
from . import events, health, scripts, signals
from .containers import Container, Filters, bindings_of, matching, network_of, present, short
from .errors import DockerError

_VALID_NAME = re.compile(r"/?[a-zA-Z0-9][a-zA-Z0-9_.-]+")
_ALLOWED = "[a-zA-Z0-9][a-zA-Z0-9_.-]"
_POLICIES = {"": 0, "no": 0, "on-failure": 1, "always": 2, "unless-stopped": 2}
_CONDITIONS = ("not-running", "next-exit", "removed")


class StartFailed(DockerError):
    """The container is there, unless it was to be removed at its exit."""

    def __init__(self, container: Container) -> None:
        super().__init__(500 if container.obstacle.startswith("port") else 404, container.error())
        self.container = container


def _checked(
    answer: tuple[str, Any], target: str, objection: Callable[[Container], DockerError] = StartFailed
) -> Container:
    """`objection` is for a call that the container's state does not allow."""
    status, record = answer
    container = Container(*record) if record else None
    if status == "ok" and container:
        return container
    if status == "not-found":
        raise DockerError(404, f"No such container: {target}")
    if status in ("command-failed", "port-taken", "name-taken") and container:
        raise objection(container)
    raise NoAnswer(status)


def _name_conflict(holder: Container) -> str:
    return (
        f'Conflict. The container name "/{holder.name}" is already in use by container "{holder.id}". '
        "You have to remove (or rename) that container to be able to reuse that name."
    )


def _check_name(name: str, prefix: str = "") -> None:
    if not _VALID_NAME.fullmatch(name):
        raise DockerError(400, f"{prefix}Invalid container name ({name}), only {_ALLOWED} are allowed")


def _policy_of(host: dict[str, Any]) -> tuple[int, int]:
    policy = host.get("RestartPolicy") or {}
    name = policy.get("Name") or ""
    if name not in _POLICIES:
        raise DockerError(400, f"invalid restart policy: unknown policy '{name}'")
    if _POLICIES[name] and host.get("AutoRemove"):
        raise DockerError(400, "can't create 'AutoRemove' container with restart policy")
    return _POLICIES[name], policy.get("MaximumRetryCount") or 0


def _volumes_of(host: dict[str, Any], container_name: str) -> list[str]:
    names = [each.source for each in wanted_mounts(host) if each.kind == "volume" and each.source]
    for name in names:
        # A container's name that is taken is found first.
        if not _VALID_NAME.fullmatch(name) and all(each.name != container_name for each in present()):
            raise DockerError(
                400,
                f'create {name}: "{name}" includes invalid characters for a local volume name, only '
                f'"{_ALLOWED}" are allowed. If you intended to pass a host directory, use absolute path',
            )
    return names


def _seconds(grace: float) -> float | None:
    return None if grace < 0 else float(grace)


def create(name: str, config: dict[str, Any], and_start: bool, timeout: float | None) -> Container:
    host, network = config["HostConfig"], network_of(config)
    policy = _policy_of(host)
    if name:
        _check_name(name)
    if network == "host" or network.startswith("container:"):
        refuse(f"a container on {'another container' if ':' in network else 'the host'}'s network")
    answer = call(
        "docker_create",
        name.removeprefix("/"),
        [port for _, _, port in bindings_of(config)],
        bool(host.get("AutoRemove")),
        json.dumps(config),
        config["Image"],
        short(network),
        _volumes_of(host, name.removeprefix("/")),
        *signals.reaction_of(config),
        signals.number_of(config.get("StopSignal") or ""),
        _seconds(config.get("StopTimeout", 10)),
        scripts.starts_server(config),
        *policy,
        health.schedule_of(config),
        and_start,
        timeout,
    )
    if answer[0] == "name-taken":
        raise DockerError(409, _name_conflict(Container(*answer[1])))
    return _checked(answer, name)


def _cannot_start(container: Container) -> DockerError:
    if container.state == "paused":
        return DockerError(409, "cannot start a paused container, try unpause instead")
    if container.state == "removing":
        return DockerError(409, "container is marked for removal and cannot be started")
    return StartFailed(container)


def start(target: str, timeout: float | None) -> Container:
    return _checked(call("docker_start", short(target), timeout), target, _cannot_start)


def _how(signal: str, grace: float | None) -> tuple[object, ...]:
    return signals.number_of(signal), () if grace is None else (_seconds(grace),)


def stop(target: str, signal: str, grace: float | None, timeout: float | None) -> Container:
    return _checked(call("docker_stop", short(target), *_how(signal, grace), timeout), target)


def restart(target: str, signal: str, grace: float | None, timeout: float | None) -> Container:
    return _checked(
        call("docker_restart", short(target), *_how(signal, grace), timeout),
        target,
        lambda container: DockerError(
            500, f"Cannot restart container {target}: {_cannot_start(container).message}"
        ),
    )


def kill(target: str, signal: str, timeout: float | None) -> Container:
    try:
        number = signals.number_of(signal) or signals.KILL
        container = _checked(
            call("docker_kill", short(target), number, timeout),
            target,
            lambda container: DockerError(409, f"container {container.id} is not running"),
        )
    except DockerError as error:
        raise DockerError(error.code, f"cannot kill container: {target}: {error.message}") from None
    if signals.is_guess(container.config, number):
        ask("note_assumed", f"kill -{number}")
    return container


def remove(target: str, force: bool, timeout: float | None) -> Container:
    def objection(container: Container) -> DockerError:
        if container.is_being_removed:
            return DockerError(409, f"removal of container {target} is already in progress")
        problem = f"{container.state}: stop the container before removing or force remove"
        problem = "paused and must be unpaused first" if container.state == "paused" else problem
        return DockerError(409, f'cannot remove container "{target}": container is {problem}')

    return _checked(call("docker_remove", short(target), force, timeout), target, objection)


def set_paused(target: str, paused: bool, timeout: float | None) -> Container:
    def objection(container: Container) -> DockerError:
        if not paused:
            return DockerError(500, f"Container {container.id} is not paused")
        problems = {
            "paused": "already paused",
            "restarting": "restarting, wait until the container is running",
        }
        if container.state in problems:
            return DockerError(409, f"Container {container.id} is {problems[container.state]}")
        return DockerError(409, f"container {container.id} is not running")

    return _checked(call("docker_pause", short(target), paused, timeout), target, objection)


def begin_wait(target: str, condition: str, timeout: float | None) -> Container:
    if condition not in _CONDITIONS:
        raise DockerError(400, f'invalid condition: "{condition}"')
    return _checked(call("docker_begin_wait", short(target), timeout), target)


def end_wait(before: Container, condition: str, timeout: float | None) -> Container:
    """Waits until the condition has held, at some time since the container was as given."""
    if condition == "not-running" and not before.is_running:
        return before
    answer = call("docker_end_wait", before.short_id, before.exits, _CONDITIONS.index(condition), timeout)
    return _checked(answer, before.name)


def rename(target: str, name: str, timeout: float | None) -> Container:
    prefix = "Error when allocating new name: "
    _check_name(name, prefix)
    container = _checked(
        call("docker_rename", short(target), name.removeprefix("/"), timeout),
        target,
        lambda holder: DockerError(409, prefix + _name_conflict(holder)),
    )
    if container.is_unchanged:
        raise DockerError(400, "Renaming a container with the same name as its current name")
    return container


def set_connected(target: str, network: str, connected: bool, timeout: float | None) -> Container:
    def objection(container: Container) -> DockerError:
        name = next((each[0] for each in container.networks if short(network) in each), None)
        if not connected:
            which = "network" if container.has_process else "the network"
            return DockerError(500, f"container {container.id} is not connected to {which} {network}")
        if name:
            return DockerError(403, f"endpoint with name {container.name} already exists in network {name}")
        return DockerError(
            400,
            "container cannot be connected to multiple networks "
            "with one of the networks in private (none) mode",
        )

    status, record = call("docker_connect", short(target), short(network), connected, timeout)
    if status == "not-found" and record:
        raise DockerError(404, f"network {network} not found")
    return _checked((status, record), target, objection)


def find_each(targets: Sequence[str], timeout: float | None) -> tuple[list[Container], list[str]]:
    """Those that exist, and the targets that do not."""
    status, records = call("docker_inspect", [short(target) for target in targets], timeout)
    if status not in ("ok", "not-found"):
        raise NoAnswer(status)
    found = [Container(*record) for record in records]
    if status == "ok":
        return found, []
    return found, [
        name
        for name in targets
        if not any(each.name == short(name) or each.id.startswith(name) for each in found)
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


def prune(filters: Filters, timeout: float | None) -> tuple[list[str], int]:
    """The ids of those that were removed, and the bytes of their own files."""
    stopped = [each for each in find_all(filters, True, timeout) if not each.is_running]
    removed = [each for each in stopped if call("docker_remove", each.short_id, False, timeout)[0] == "ok"]
    size = sum(files.of_container(each.short_id, each.spec).own_size() for each in removed)
    events.note(None, "prune", str(size))
    return [each.id for each in removed], size
