"""The `docker` command: its arguments, its output and the error texts that providers read."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import cast

from .. import supplies
from ..engine import call
from ..refusal import refuse
from ..seams import shell
from ..seams.clock import EPOCH

# Exit code, stdout and stderr; or None if the command timed out.
Output = tuple[int, str, str] | None

_DAEMON = "Error response from daemon: "
_UNREACHABLE = (
    "Cannot connect to the Docker daemon at unix:///var/run/docker.sock. Is the docker daemon running?\n"
)
_RUN_SWITCHES = frozenset({"--rm", "-d", "--detach"})
# These change nothing that sandglass models.
_RUN_OPTIONS = frozenset(
    "-e --env -v --volume --mount --security-opt --label --memory --cpus --pids-limit --cap-add --cap-drop "
    "--user --add-host --shm-size".split()
)


def run_command(arguments: Sequence[str], timeout: float | None) -> Output:
    if supplied := supplies.find(f"docker {arguments[0]}"):
        return cast(Output, supplied.run(arguments[1:]))
    verb = _VERBS.get(arguments[0])
    if verb is None:
        refuse(f"docker {arguments[0]}")
    return verb(arguments[1:], timeout)


def _failure(status: str, code: int = 1) -> Output:
    if status == "timed-out":
        return None
    return code, "", "error during connect: EOF\n" if status == "broken" else _UNREACHABLE


def _run(arguments: Sequence[str], timeout: float | None) -> Output:
    name, port, switches = "", 0, set()
    words = iter(arguments)
    for word in words:
        if word == "--name":
            name = next(words)
        elif word in ("-p", "--publish"):
            port = int(next(words).split(":")[-2])
        elif word in _RUN_OPTIONS:
            next(words)
        elif word in _RUN_SWITCHES:
            switches.add(word)
        elif word.startswith("-") and word.partition("=")[0] not in _RUN_OPTIONS:
            refuse(f"docker run {word}")
    if not name or not port or len(switches) < 2:
        refuse("docker run without all of --rm, -d, -p and --name")
    status, (_, container_id, *_) = call("docker_run", name, port, timeout)
    if status == "ok":
        return 0, container_id + "\n", ""
    if status == "name-taken":
        conflict = f'Conflict. The container name "/{name}" is already in use by container "{container_id}".'
        return 125, "", f"docker: {_DAEMON}{conflict}\n"
    if status == "port-taken":
        return 125, "", f"docker: {_DAEMON}Bind for 0.0.0.0:{port} failed: port is already allocated\n"
    return _failure(status, 125)


def _stop(arguments: Sequence[str], timeout: float | None) -> Output:
    if len(arguments) != 1:
        refuse("docker stop with options or several containers")
    status = call("docker_stop", arguments[0], timeout)
    if status == "not-found":
        return 1, "", f"{_DAEMON}No such container: {arguments[0]}\n"
    return (0, arguments[0] + "\n", "") if status == "ok" else _failure(status)


@lru_cache(maxsize=256)
def _as_json(name: str, container_id: str, port: int, created: float, *_others: str) -> str:
    stamp = datetime.fromtimestamp(EPOCH + created, UTC).strftime("%Y-%m-%dT%H:%M:%S.%f000Z")
    return json.dumps(
        {
            "Id": container_id,
            "Name": "/" + name,
            "Created": stamp,
            "State": {"Running": True, "Status": "running"},
            "NetworkSettings": {"Ports": {"8080/tcp": [{"HostIp": "127.0.0.1", "HostPort": str(port)}]}},
        }
    )


_INSPECT_FORMATS = {"{{.State.Running}}": "true\n", "{{.State.Status}}": "running\n", "{{.Id}}": "{id}\n"}


def _inspect(arguments: Sequence[str], timeout: float | None) -> Output:
    template = None
    if arguments[0] in ("-f", "--format"):
        template = _INSPECT_FORMATS.get(arguments[1]) or refuse(f"docker inspect -f {arguments[1]}")
        arguments = arguments[2:]
    if " -" in " " + " ".join(arguments):
        refuse(f"docker inspect {' '.join(arguments)}")
    status, found = call("docker_inspect", arguments, timeout)
    if status not in ("ok", "not-found"):
        return _failure(status)
    if template is None:
        stdout = f"[{','.join([_as_json(*container) for container in found])}]\n"
    else:
        stdout = "".join([template.format(id=container[1]) for container in found])
    if status == "ok":
        return 0, stdout, ""
    known = {word for container in found for word in container[:2]}
    return 1, stdout, "".join(f"Error: No such object: {name}\n" for name in arguments if name not in known)


def _port(arguments: Sequence[str], timeout: float | None) -> Output:
    status, found = call("docker_inspect", arguments[:1], timeout)
    if status == "not-found":
        return 1, "", f"{_DAEMON}No such container: {arguments[0]}\n"
    return (0, f"127.0.0.1:{found[0][2]}\n", "") if status == "ok" else _failure(status)


def _exec(arguments: Sequence[str], timeout: float | None) -> Output:
    if arguments[0].startswith("-"):
        refuse(f"docker exec {arguments[0]}")
    status, found = call("docker_inspect", arguments[:1], timeout)
    if status not in ("ok", "not-found"):
        return _failure(status)
    # Nothing lives at port 0, but the request shows that the caller tried.
    result = shell.run(found[0][2] if found else 0, shell.script_of(list(arguments[1:])), timeout)
    if result.ran:
        return result.exit_code, result.stdout, result.stderr
    return (
        None
        if result.status == "timed-out"
        else (1, "", f"{_DAEMON}container {arguments[0]} is not running\n")
    )


@lru_cache(maxsize=16)
def _name_filter(*arguments: str) -> str:
    options = dict(zip(arguments[::2], arguments[1::2], strict=False))
    key, _, name_part = options.pop("--filter", "name=").partition("=")
    if key != "name" or options != {"--format": "{{.Names}}"} or len(arguments) not in (2, 4):
        refuse(f"docker ps {' '.join(arguments)}")
    return name_part


def _ps(arguments: Sequence[str], timeout: float | None) -> Output:
    status, found = call("docker_list", _name_filter(*arguments), timeout)
    return (
        (0, "".join([container[0] + "\n" for container in found]), "") if status == "ok" else _failure(status)
    )


_VERBS: dict[str, Callable[[Sequence[str], float | None], Output]] = {
    "run": _run,
    "stop": _stop,
    "inspect": _inspect,
    "port": _port,
    "ps": _ps,
    "exec": _exec,
}
