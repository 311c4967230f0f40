"""The `docker` command: its verbs, its output and the error texts that providers read."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from ... import supplies
from ...contents.files import Unknown
from ...contents.utilities import unpack
from ...engine import ask
from ...machine.clock import EPOCH
from ...refusal import refuse
from ...tasks import WaitQueue, in_background, origin
from .. import shell
from ..messages import NoAnswer
from . import daemon, flags, templates
from .containers import SHORT_ID, Container, age_of, tagged
from .daemon import DockerError
from .flags import Flags

# The exit code, stdout and stderr.
Output = tuple[int, str, str]

_DAEMON = "Error response from daemon: "
_UNREACHABLE = (
    "Cannot connect to the Docker daemon at unix:///var/run/docker.sock. Is the docker daemon running?\n"
)
_EXIT_CODE_OF_RUN = 125
_GROUPS = ("container", "image", "network", "volume", "system")
_ALIASES = {
    "ls": "ps",
    "list": "ps",
    "remove": "rm",
    "images": "image ps",
    "rmi": "image rm",
    "system info": "info",
}
_ALIASES |= {f"image {verb}": verb for verb in ("pull", "build", "tag")}
_COLUMNS = "table {{.ID}}\t{{.Image}}\t{{.Command}}\t{{.RunningFor}}\t{{.Status}}\t{{.Ports}}\t{{.Names}}"


_parsed = lru_cache(maxsize=256)(Flags)


class _Call(NamedTuple):
    flags: Flags
    timeout: float | None
    read_input: Callable[[], bytes]

    @property
    def operands(self) -> list[str]:
        return self.flags.operands

    @property
    def grace(self) -> float | None:
        return float(self.flags.last("timeout")) if "timeout" in self.flags else None


def run(arguments: Sequence[str], timeout: float | None, read_input: Callable[[], bytes]) -> Output:
    """Raises NoAnswer if it has not ended in time."""
    verb, *rest = arguments or refuse("docker with no verb")
    if output := supplies.run("docker", verb, rest):
        return output
    if verb in ("--version", "-v"):
        return 0, f"Docker version {daemon.VERSION}\n", ""
    if verb in _GROUPS and rest:
        action = _ALIASES.get(rest[0], rest[0])
        verb, rest = action if verb == "container" else f"{verb} {action}", rest[1:]
    verb = _ALIASES.get(verb, verb)
    known, perform = _VERBS.get(verb) or refuse(f"docker {verb}", advice=flags.advice_for(arguments[0]))
    code = _EXIT_CODE_OF_RUN if verb == "run" else 1
    try:
        return perform(
            _Call(_parsed(verb, known, tuple(rest), verb in ("run", "create", "exec")), timeout, read_input)
        )
    except DockerError as error:
        return code, "", f"{'docker: ' * (verb == 'run')}{_DAEMON}{error.message}\n"
    except templates.TemplateError as error:
        return 1, "", f"template parsing error: {error}\n"
    except NoAnswer as failure:
        if failure.status == "timed-out":
            raise
        return code, "", "error during connect: EOF\n" if failure.status == "broken" else _UNREACHABLE


def _lines(lines: Iterable[object]) -> Output:
    return 0, "".join([f"{line}\n" for line in lines]), ""


def _on_each(act: Callable[[str, _Call], object]) -> Callable[[_Call], Output]:
    """It goes on past a failure, and prints each target; or what `act` returns, if that is a number."""

    def perform(call: _Call) -> Output:
        stdout, stderr, code = (
            "",
            "" if call.operands else "docker: at least 1 argument is required\n",
            int(not call.operands),
        )
        for target in call.operands:
            try:
                result = act(target, call)
                stdout += f"{result if isinstance(result, int) else target}\n"
            except DockerError as error:
                stderr += f"{_DAEMON}{error.message}\n"
                code = code or int(error.code != 404 or "force" not in call.flags)
        return code, stdout, stderr

    return perform


def _attend(container: Container, call: _Call) -> Output:
    if not daemon.comes_to_an_end(container):
        daemon.run_detached(container)
        return daemon.wait(container.short_id, call.timeout).exit_code, "", ""
    if call.timeout is None:
        return daemon.run_job(container)
    # The container goes on if its client gives up.
    outputs: list[Output] = []
    ended = WaitQueue()

    def run_to_its_end() -> None:
        outputs.append(daemon.run_job(container))
        ended.wake()

    in_background(run_to_its_end, origin(with_lines=True))
    if not ended.wait_until(lambda: outputs, call.timeout):
        raise NoAnswer("timed-out")
    return outputs[0]


def _run(call: _Call) -> Output:
    container = daemon.create(call.flags.last("name"), flags.config_of(call.flags), True, call.timeout)
    if "detach" not in call.flags:
        return _attend(container, call)
    daemon.run_detached(container)
    return _lines([container.id])


def _create(call: _Call) -> Output:
    config = flags.config_of(call.flags) | {"AttachStdout": False}
    return _lines([daemon.create(call.flags.last("name"), config, False, call.timeout).id])


def _start(call: _Call) -> Output:
    if "attach" in call.flags:
        return _attend(daemon.start(call.operands[0], call.timeout), call)
    return _on_each(lambda target, _: daemon.run_detached(daemon.start(target, call.timeout)))(call)


def _exec(call: _Call) -> Output:
    target, *command = call.operands
    script = shell.script_of(command)
    directory, stdin = call.flags.last("workdir"), b""
    if "interactive" in call.flags and re.fullmatch(r"(\S*/)?(ba|z|da)?sh( -\w+)?", script):
        script = call.read_input().decode(errors="replace").strip()
    elif "interactive" in call.flags and re.search(r"\b(tar|tee|dd|cat *>|base64 -+d)", script):
        stdin = call.read_input()
    container = daemon.find_running(target, script, call.timeout)
    if "detach" in call.flags:
        in_background(partial(daemon.execute, container, script, None, directory), origin(with_lines=True))
        return 0, "", ""
    return daemon.execute(container, script, call.timeout, directory, stdin)


def _copy(call: _Call) -> Output:
    source, destination = call.operands
    if ":" in destination:
        target, _, path = destination.partition(":")
        return _copy_in(source, target, path, call)
    target, _, path = source.partition(":")
    is_into = Path(destination).is_dir() and not path.endswith("/.")
    for name, data in daemon.copy_out(target, path, call.timeout).items():
        file = Path(destination, name if is_into else name.partition("/")[2])
        file.mkdir(exist_ok=True) if data is None else file.write_bytes(data)
    return 0, "", ""


def _copy_in(source: str, target: str, path: str, call: _Call) -> Output:
    top = Path(source)
    if source != "-" and not top.exists():
        return 1, "", f"lstat {source}: no such file or directory\n"
    archive = call.read_input() if source == "-" else None
    contents = daemon.copy_in(target, call.timeout)
    place = contents.absolute(path, "/")
    with suppress(Unknown):
        if archive is not None:
            unpack(archive, contents, place)
            return 0, "", ""
        node = contents.find(place)
        if (path.endswith("/") or (node and node.is_directory())) and not source.endswith("/."):
            place = contents.absolute(top.name, place)
        for file in [top, *sorted(top.rglob("*"))]:
            inside = contents.absolute(str(file.relative_to(top)), place)
            contents.make_directory(inside) if file.is_dir() else contents.write(inside, file.read_bytes())
    return 0, "", ""


def _described(values: Sequence[object], call: _Call) -> str:
    if template := call.flags.last("format"):
        return _lines(templates.render(template, value) for value in values)[1]
    return json.dumps(values) + "\n"


@lru_cache(maxsize=256)
def _inspected(container: Container, template: str) -> str:
    return (
        templates.render(template, container.inspection()) if template else json.dumps(container.inspection())
    )


def _inspect(call: _Call) -> Output:
    if (kind := call.flags.last("type", "container")) != "container":
        return _inspect_objects(kind, call)
    found, missing = daemon.find_each(call.operands, call.timeout)
    template = call.flags.last("format")
    texts = [_inspected(container, template) for container in found]
    stdout = _lines(texts)[1] if template else f"[{','.join(texts)}]\n"
    return int(bool(missing)), stdout, "".join([f"Error: No such object: {target}\n" for target in missing])


def _inspect_objects(kind: str, call: _Call) -> Output:
    find: Callable[..., object] = (
        partial(daemon.find_image) if kind == "image" else partial(daemon.find_object, kind)
    )
    return 0, _described([find(target, call.timeout) for target in call.operands], call), ""


def _port(call: _Call) -> Output:
    target, *wanted = call.operands
    published = daemon.find(target, call.timeout).published()
    if not wanted:
        return _lines(f"{inside} -> {ip}:{port}" for inside, ip, port in published)
    found = [
        f"{ip}:{port}" for inside, ip, port in published if wanted[0] in (inside, inside.removesuffix("/tcp"))
    ]
    return _lines(found) if found else (1, "", f"no public port '{wanted[0]}' published for {target}\n")


def _row(container: Container, whole_id: bool) -> dict[str, str]:
    return {
        "ID": container.id if whole_id else container.short_id,
        "Names": container.name,
        "Image": container.config["Image"],
        "Command": json.dumps(" ".join(container.command)),
        "CreatedAt": datetime.fromtimestamp(EPOCH + container.created, UTC).strftime(
            "%Y-%m-%d %H:%M:%S +0000 UTC"
        ),
        "RunningFor": f"{age_of(container.created)} ago",
        "State": container.state,
        "Status": container.status(),
        "Ports": ", ".join(f"{ip}:{port}->{inside}" for inside, ip, port in container.published()),
        "Labels": ",".join(map("=".join, container.labels.items())),
        "Networks": container.network,
    }


def _table(template: str, rows: Iterable[tuple[dict[str, Any], dict[str, str]]]) -> Output:
    template = template.replace(r"\t", "\t").replace(r"\n", "\n")
    plain = template.removeprefix("table ")
    heading = [re.sub(r"\{\{\s*\.(\w+)\s*\}\}", lambda field: field[1].upper(), plain)] * (plain != template)
    lines = [*heading, *(templates.render(plain, row, labels) for row, labels in rows)]
    return _lines(line.replace("\t", "   ") if heading else line for line in lines)


def _ps(call: _Call) -> Output:
    found = daemon.find_all(call.flags.filters(), "all" in call.flags, call.timeout)
    template = call.flags.last("format", "{{.ID}}" if "quiet" in call.flags else _COLUMNS)
    if template == "{{.Names}}":
        return _lines(each.name for each in found)
    return _table(template, ((_row(each, "no-trunc" in call.flags), each.labels) for each in found))


def _list_objects(kind: str, call: _Call) -> Output:
    found = daemon.find_objects(kind, call.flags.filters(), call.timeout)
    quiet = "{{.Name}}" if kind == "volume" else "{{.ID}}"
    template = call.flags.last("format", quiet if "quiet" in call.flags else "table {{.ID}}\t{{.Name}}")
    return _table(
        template, (({"ID": each["Id"][:SHORT_ID], "Name": each["Name"]}, each["Labels"]) for each in found)
    )


def _list_images(call: _Call) -> Output:
    rows = []
    for reference in call.operands or daemon.objects("image", call.timeout):
        repository, _, tag = tagged(reference).rpartition(":")
        image_id = daemon.find_image(reference, call.timeout)["Id"].removeprefix("sha256:")
        rows.append({"ID": image_id[:SHORT_ID], "Repository": repository, "Tag": tag})
    template = call.flags.last(
        "format", "{{.ID}}" if "quiet" in call.flags else "table {{.Repository}}\t{{.Tag}}\t{{.ID}}"
    )
    return _table(template, ((row, {}) for row in rows))


def _add_image(reference: str, call: _Call) -> Output:
    daemon.add_object("image", tagged(reference), {}, call.timeout)
    return _lines([tagged(reference)])


def _build(call: _Call) -> Output:
    ask("note_assumed", "docker build")
    return _add_image(call.flags.last("tag", "built"), call)


def _create_object(kind: str, call: _Call) -> Output:
    description = {
        "Labels": call.flags.pairs("label"),
        "Driver": call.flags.last("driver", "bridge" if kind == "network" else "local"),
    }
    made = daemon.add_object(
        kind, call.operands[0], description | {"Internal": "internal" in call.flags}, call.timeout
    )
    return _lines([made["Id" if kind == "network" else "Name"]])


def _attach_network(call: _Call) -> Output:
    """Every container can be reached, whatever its networks."""
    daemon.find(call.operands[1], call.timeout)
    return 0, "", ""


def _facts(facts: dict[str, Any], call: _Call) -> Output:
    return _lines([templates.render(call.flags.last("format", "json"), facts)])


def _version(call: _Call) -> Output:
    version = daemon.version(call.timeout)
    return _facts({"Client": version, "Server": version | {"APIVersion": daemon.API_VERSION}}, call)


def _object_verbs(kind: str) -> dict[str, tuple[str, Callable[[_Call], Output]]]:
    return {
        f"{kind} create": (
            "label= d,driver= internal | o,opt= subnet= gateway= attachable ipv6",
            partial(_create_object, kind),
        ),
        f"{kind} inspect": ("f,format=", partial(_inspect_objects, kind)),
        f"{kind} ps": ("f,filter= format= q,quiet", partial(_list_objects, kind)),
        f"{kind} rm": (
            "f,force",
            _on_each(lambda target, call: daemon.remove_object(kind, target, call.timeout)),
        ),
    }


# Each verb's flags, written as in `flags`, and what it does.
_VERBS: dict[str, tuple[str, Callable[[_Call], Output]]] = {
    "run": (flags.CREATE, _run),
    "create": (flags.CREATE, _create),
    "start": ("a,attach | i,interactive", _start),
    "stop": (
        "t,timeout,time= | s,signal=",
        _on_each(lambda target, call: daemon.stop(target, call.grace, call.timeout)),
    ),
    "restart": (
        "t,timeout,time= | s,signal=",
        _on_each(lambda target, call: daemon.run_detached(daemon.restart(target, call.grace, call.timeout))),
    ),
    "kill": (
        "s,signal=",
        _on_each(lambda target, call: daemon.kill(target, call.flags.last("signal", "KILL"), call.timeout)),
    ),
    "rm": (
        "f,force | v,volumes",
        _on_each(lambda target, call: daemon.remove(target, "force" in call.flags, call.timeout)),
    ),
    "pause": ("", _on_each(lambda target, call: daemon.set_paused(target, True, call.timeout))),
    "unpause": ("", _on_each(lambda target, call: daemon.set_paused(target, False, call.timeout))),
    "wait": ("", _on_each(lambda target, call: daemon.wait(target, call.timeout).exit_code)),
    "rename": (
        "",
        lambda call: _lines([daemon.rename(call.operands[0], call.operands[1], call.timeout)][:0]),
    ),
    "prune": (
        "filter= | f,force",
        lambda call: _lines(each.id for each in daemon.prune(call.flags.filters(), call.timeout)),
    ),
    "exec": ("d,detach i,interactive w,workdir= | t,tty u,user= e,env= env-file= privileged", _exec),
    "cp": ("| a,archive L,follow-link q,quiet", _copy),
    "logs": (
        "| n,tail= since= t,timestamps",
        lambda call: (0, daemon.logs_of(daemon.find(call.operands[0], call.timeout)), ""),
    ),
    "inspect": ("f,format= type=", _inspect),
    "port": ("", _port),
    "ps": ("a,all f,filter= format= q,quiet no-trunc", _ps),
    "pull": ("| q,quiet platform=", lambda call: _add_image(call.operands[0], call)),
    "tag": ("", lambda call: _add_image(call.operands[1], call)),
    "build": ("t,tag= | f,file= build-arg= q,quiet no-cache pull platform= label= target=", _build),
    "image inspect": ("f,format=", partial(_inspect_objects, "image")),
    "image ps": ("format= q,quiet", _list_images),
    "image rm": (
        "| f,force",
        _on_each(lambda target, call: daemon.remove_object("image", tagged(target), call.timeout)),
    ),
    "network connect": ("| alias= gw-priority=", _attach_network),
    "network disconnect": ("| f,force", _attach_network),
    "version": ("f,format=", _version),
    "info": ("f,format=", lambda call: _facts(daemon.information(call.timeout), call)),
    **_object_verbs("network"),
    **_object_verbs("volume"),
}
