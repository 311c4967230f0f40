"""The little of Docker's command line that hands out sandboxes."""

from __future__ import annotations

import argparse
import json
import re
import secrets
from collections.abc import Callable
from typing import Any, NoReturn

from .containers import Container, Containers
from .order import Order, Ticket, happens_within
from .sandbox_server import WORK_OUTPUT, SandboxServer
from .setup import Unplayable

Output = tuple[int, str, str]

# A flag that ends in "=" takes a value. Any other is refused.
_DOCKER_FLAGS = {
    "run": "--name= -p,--publish= -l,--label= --rm -d,--detach -e,--env= -v,--volume= --mount= --init "
    "--network= --security-opt= --cap-add= --cap-drop= -m,--memory= --cpus= --pids-limit= --shm-size= "
    "-u,--user= -w,--workdir= --add-host= --tmpfs= --read-only -t,--tty -i,--interactive --entrypoint=",
    "stop": "-t,--time,--timeout=",
    "kill": "",
    "rm": "-f,--force -v,--volumes",
    "inspect": "-f,--format= --type=",
    "port": "",
    "ps": "-a,--all -q,--quiet -f,--filter= --format= --no-trunc",
    "exec": "-i,--interactive -t,--tty -u,--user= -w,--workdir= -e,--env=",
}
# Only a real engine takes these.
_ENGINE_FLAGS = (
    "--restart= --stop-timeout= --stop-signal= --no-healthcheck --health-cmd= --health-interval= "
    "--health-retries= --health-timeout= --health-start-period="
)
# These stand for a look at the container's server, and fail until that is ready.
PROBE = re.compile(r"(\S*sh -\w*c )?(curl|wget|nc)\b")
_DAEMON_SAYS = "Error response from daemon:"
_UNREACHABLE = "Cannot connect to the Docker daemon at unix:///var/run/docker.sock.\n"


class _DockerParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Unplayable(f"docker {self.prog}: {message}")


def _flags_of(verb: str, words: list[str]) -> Any:
    if verb not in _DOCKER_FLAGS:
        raise Unplayable(f"docker {verb} has no live form")
    parser = _DockerParser(verb, add_help=False, allow_abbrev=False)
    for flag in _DOCKER_FLAGS[verb].split() + _ENGINE_FLAGS.split() * (verb == "run"):
        names = flag.rstrip("=").split(",")
        if flag.endswith("="):
            parser.add_argument(*names, action="append", default=[])
        else:
            parser.add_argument(*names, action="store_true")
    parser.add_argument("operands", nargs=argparse.REMAINDER if verb in ("run", "exec") else "*")
    return parser.parse_args(words)


def _targets_of(verb: str, flags: Any) -> list[str]:
    return list(flags.name[-1:] if verb == "run" else flags.operands[:1])


def parse_docker(order: Order, gateway: str, caller: str, words: list[str]) -> tuple[str, Any, Ticket]:
    """Its verb, its flags, and its turns."""
    verb, *rest = words[1:] if words[:1] == ["container"] else words
    flags = _flags_of(verb, rest)
    if verb == "run" and not flags.detach:
        raise Unplayable("docker run without --detach has no live form")
    what = "inspect" if verb in ("port", "exec") else verb
    return verb, flags, order.claim_call(gateway, caller, f"docker {what}", "".join(_targets_of(verb, flags)))


def _render(template: str, value: dict[str, Any]) -> str:
    def field_of(found: re.Match[str]) -> str:
        path = found[1].strip().removeprefix("json ")
        part: Any = value
        for name in filter(None, path.split(".")):
            if not isinstance(part, dict) or name not in part:
                raise Unplayable(f"the docker template {found[0]} has no live form")
            part = part[name]
        return part if isinstance(part, str) and "json " not in found[1] else json.dumps(part)

    return re.sub(r"\{\{(.*?)\}\}", field_of, template.replace("\\t", "\t")) + "\n"


def _inspection(container: Container) -> dict[str, Any]:
    published = {
        f"{inside}/tcp": [{"HostIp": "127.0.0.1", "HostPort": str(port)}]
        for inside, port in container.ports.items()
    }
    created = container.created.strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    status = "running" if container.is_running else "exited"
    return {
        "Id": container.id,
        "Name": f"/{container.name}",
        "Created": created,
        "State": {"Running": container.is_running, "Status": status, "StartedAt": created},
        "Config": {"Image": container.image, "Labels": container.labels},
        "NetworkSettings": {"Ports": published if container.is_running else {}},
    }


def _passes(container: Container, condition: str) -> bool:
    kind, _, wanted = condition.partition("=")
    key, has_value, value = wanted.partition("=")
    if kind == "name":
        return any(re.search(wanted, name) for name in (container.name, f"/{container.name}"))
    if kind == "label":
        return container.labels.get(key) == value if has_value else key in container.labels
    if kind == "status":
        return wanted == ("running" if container.is_running else "exited")
    raise Unplayable(f"docker ps --filter {kind} has no live form")


class DockerCommand:
    def __init__(self, order: Order, containers: Containers, server: SandboxServer) -> None:
        self._order = order
        self._containers = containers
        self._server = server

    async def run(
        self, gateway: str, caller: str, words: list[str], answer: Callable[[Output], None]
    ) -> None:
        verb, flags, ticket = parse_docker(self._order, gateway, caller, words)
        for flag in _ENGINE_FLAGS.replace("=", "").split():
            if getattr(flags, flag[2:].replace("-", "_"), None):
                raise Unplayable(f"docker run {flag} has no live form without --real docker")
        async with ticket.turn("sent"):
            pass
        async with ticket.turn("lands"):
            found = [self._containers.find(each) for each in _targets_of(verb, flags)]
            if self._containers.is_down_for(gateway):
                output = 125 if verb == "run" else 1, "", _UNREACHABLE
            elif verb == "run":
                output = await self._run(flags, caller, bool(ticket.slots))
            else:
                output = self._apply(verb, flags, gateway, bool(ticket.slots))
        container = found[0] if found and output[0] == 0 else None
        if container and verb in ("stop", "kill", "rm"):
            await container.exits.wait()
            if verb == "rm":
                self._containers.remove(container)
        async with ticket.turn("answered"):
            if not container or verb != "exec":
                return answer(output)
        await self._exec(container, gateway, caller, " ".join(flags.operands[1:]), answer)

    async def _run(self, flags: Any, caller: str, is_planned: bool) -> Output:
        name = (flags.name or [f"unnamed_{secrets.token_hex(6)}"])[-1]
        if (other := self._containers.find(name)) and other.name == name:
            conflict = f'Conflict. The container name "/{name}" is already in use by container "{other.id}".'
            return 125, "", f"docker: {_DAEMON_SAYS} {conflict}\n"
        parts = [("", *each.removesuffix("/tcp").split(":")) for each in flags.publish]
        ports = {each[-1]: int(each[-2] or 0) for each in parts}
        labels = dict(each.partition("=")[::2] for each in flags.label)
        container = Container(name, ports, labels, flags.operands[0], flags.rm)
        try:
            if any(map(self._containers.on_port, ports.values())):
                raise OSError
            await self._containers.run(container, caller, is_planned)
        except OSError:
            return (
                125,
                "",
                f"docker: {_DAEMON_SAYS} Bind for {flags.publish[0]} failed: port is already allocated\n",
            )
        return 0, f"{container.id}\n", ""

    def _apply(self, verb: str, flags: Any, gateway: str, is_planned: bool) -> Output:
        if verb == "ps":
            return 0, self._list(flags), ""
        if verb == "inspect":
            return self._inspect(flags)
        if verb not in ("port", "exec") and len(flags.operands) != 1:
            raise Unplayable(f"docker {verb} of several containers has no live form")
        target = flags.operands[0]
        container = self._containers.find(target)
        if container is None:
            return 1, "", f"{_DAEMON_SAYS} No such container: {target}\n"
        if verb == "rm" and container.is_running and not flags.force:
            return 1, "", f"{_DAEMON_SAYS} You cannot remove a running container {container.id}\n"
        if verb in ("exec", "kill", "port") and not container.is_running:
            return 1, "", f"{_DAEMON_SAYS} container {container.id} is not running\n"
        if verb == "port":
            return 0, "".join(f"127.0.0.1:{port}\n" for port in container.ports.values()), ""
        if verb != "exec":
            self._containers.begin_stop(container, gateway, is_planned, is_kill=verb != "stop")
        return 0, f"{target}\n", ""

    def _list(self, flags: Any) -> str:
        if not flags.format and not flags.quiet:
            raise Unplayable("docker ps without --format or --quiet has no live form")
        return "".join(
            _render(
                (flags.format or ["{{.ID}}"])[-1],
                {"ID": each.id if flags.no_trunc else each.id[:12], "Names": each.name, "Image": each.image},
            )
            for each in reversed(self._containers.listed)
            if (each.is_running or flags.all) and all(_passes(each, wanted) for wanted in flags.filter)
        )

    def _inspect(self, flags: Any) -> Output:
        found = {target: self._containers.find(target) for target in flags.operands}
        values = [_inspection(each) for each in found.values() if each]
        missing = "".join(f"Error: No such object: {target}\n" for target, each in found.items() if not each)
        texts = [_render(flags.format[-1], each) for each in values] if flags.format else [json.dumps(values)]
        return int(bool(missing)), "".join(texts), missing

    async def _exec(
        self, container: Container, gateway: str, caller: str, script: str, answer: Callable[[Output], None]
    ) -> None:
        ticket = self._order.claim_call(gateway, caller, "request")
        async with ticket.turn("sent"):
            self._server.note(caller, "connects")
        async with ticket.turn("lands"):
            is_early = bool(container.ports) and not container.is_ready and bool(PROBE.match(script))
            is_gone = is_early or container.stops_serving.is_set()
            takes = None if is_gone else self._server.receive(container, caller, script)
        if is_gone or (takes is not None and await happens_within(container.stops_serving, takes)):
            ticket.give_up()
            return answer((1 if is_gone else 137, "", ""))
        async with ticket.turn("answered"):
            answer((0, "" if takes is None else WORK_OUTPUT + "\n", ""))
