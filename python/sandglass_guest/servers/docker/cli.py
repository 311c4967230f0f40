"""The `docker` command: its verbs, its output and the error texts that providers read."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from ... import supplies
from ...contents.utilities import unpack
from ...engine import ask
from ...machine import clock
from ...refusal import refuse
from ...tasks import in_background, origin
from .. import shell
from ..messages import NoAnswer, output_of_child
from . import daemon, events, flags, listings, main_process, objects, templates, visits
from .containers import UNATTENDED, Container, tagged
from .descriptions import inspection
from .errors import DockerError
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
    "system events": "events",
}
_ALIASES |= {f"image {verb}": verb for verb in ("pull", "build", "tag")}
_parsed = lru_cache(maxsize=256)(Flags)


class _Call(NamedTuple):
    flags: Flags
    timeout: float | None
    read_input: Callable[[], bytes]

    @property
    def operands(self) -> list[str]:
        return self.flags.operands

    @property
    def how_to_stop(self) -> tuple[str, float | None]:
        return (
            self.flags.last("signal"),
            float(self.flags.last("timeout")) if "timeout" in self.flags else None,
        )


def run(arguments: Sequence[str], timeout: float | None, read_input: Callable[[], bytes]) -> Output:
    """Raises NoAnswer if it has not ended in time."""
    verb, *rest = arguments or refuse("docker with no verb")
    if output := supplies.run("docker", verb, rest):
        return output
    if verb in ("--version", "-v"):
        return 0, f"Docker version {objects.VERSION}\n", ""
    if verb in _GROUPS and rest:
        action = _ALIASES.get(rest[0], rest[0])
        is_same = verb == "container" and action != "inspect"
        verb, rest = action if is_same else f"{verb} {action}", rest[1:]
    verb = _ALIASES.get(verb, verb)
    known, perform = _VERBS.get(verb) or refuse(f"docker {verb}", advice=flags.advice_for(arguments[0]))
    code = _EXIT_CODE_OF_RUN if verb == "run" else 1
    try:
        return perform(
            _Call(_parsed(verb, known, tuple(rest), verb in ("run", "create", "exec")), timeout, read_input)
        )
    except flags.UsageError as error:
        return _EXIT_CODE_OF_RUN, "", _with_help(verb, str(error))
    except DockerError as error:
        problem = _DAEMON + error.message
        return code, "", _with_help(verb, problem) if verb == "run" else f"{problem}\n"
    except templates.TemplateError as error:
        return 1, "", f"template parsing error: {error}\n"
    except NoAnswer as failure:
        if failure.status == "timed-out":
            raise
        return code, "", "error during connect: EOF\n" if failure.status == "broken" else _UNREACHABLE


def _with_help(verb: str, problem: str) -> str:
    return f"docker: {problem}\n\nRun 'docker {verb} --help' for more information\n"


def _lines(lines: Iterable[object]) -> Output:
    return 0, "".join([f"{line}\n" for line in lines]), ""


def _on_each(act: Callable[[str, _Call], object], at_last: str = "") -> Callable[[_Call], Output]:
    """It goes on past a failure, and prints each target; or what `act` returns, if that is a text."""

    def perform(call: _Call) -> Output:
        if not call.operands:
            return 1, "", "docker: at least 1 argument is required\n"
        stdout, stderr, failed = "", "", []
        for target in call.operands:
            try:
                result = act(target, call)
                stdout += f"{result if isinstance(result, str) else target}\n"
            except DockerError as error:
                stderr += f"{_DAEMON}{error.message}\n"
                failed += [target] * (error.code != 404 or "force" not in call.flags)
        return int(bool(failed)), stdout, stderr + (at_last.format(", ".join(failed)) if failed else "")

    return perform


def _printed(lines: Iterable[main_process.Line]) -> tuple[str, str]:
    texts = {1: "", 2: ""}
    for line in lines:
        texts[line.stream] += line.text
    return texts[1], texts[2]


def _attend(container: Container, call: _Call) -> Output:
    events.note(container, "attach")
    # A job must go on if its client gives up, so it has the client's task only if that never does.
    if main_process.begin(container, runs_job=call.timeout is not None) and call.timeout is None:
        main_process.run_job(container)
    condition = "removed" if container.config["HostConfig"].get("AutoRemove") else "not-running"
    ended = daemon.end_wait(container, condition, call.timeout)
    own = (each for each in main_process.log_of(ended) if each.start == container.starts)
    return ended.last_exit_code, *_printed(own)


def _run(call: _Call) -> Output:
    try:
        container = daemon.create(call.flags.last("name"), flags.config_of(call.flags), True, call.timeout)
    except daemon.StartFailed as error:
        if "detach" not in call.flags:
            events.note(error.container, "attach")
        made = f"{error.container.id}\n" * ("detach" in call.flags)
        return _EXIT_CODE_OF_RUN, made, _with_help("run", _DAEMON + error.message)
    if "detach" not in call.flags:
        return _attend(container, call)
    main_process.begin(container)
    return _lines([container.id])


def _create(call: _Call) -> Output:
    config = flags.config_of(call.flags) | {UNATTENDED: True}
    return _lines([daemon.create(call.flags.last("name"), config, False, call.timeout).id])


def _start(call: _Call) -> Output:
    if "attach" in call.flags:
        return _attend(daemon.start(call.operands[0], call.timeout), call)
    start = _on_each(
        lambda target, _: main_process.begin(daemon.start(target, call.timeout)),
        "Error: failed to start containers: {}\n",
    )
    return start(call)


def _wait(target: str, call: _Call) -> str:
    before = daemon.begin_wait(target, "not-running", call.timeout)
    return str(daemon.end_wait(before, "not-running", call.timeout).last_exit_code)


def _rename(call: _Call) -> Output:
    old, new = call.operands
    try:
        daemon.rename(old, new, call.timeout)
    except DockerError as error:
        return 1, "", f"{_DAEMON}{error.message}\nError: failed to rename container named {old}\n"
    return 0, "", ""


def _prune(call: _Call) -> Output:
    ids, size = daemon.prune(call.flags.filters(), call.timeout)
    power = (len(str(size)) - 1) // 3
    total = f"Total reclaimed space: {size / 1000**power:.4g}{('B', 'kB', 'MB', 'GB')[power]}"
    return _lines([*(["Deleted Containers:", *ids, ""] if ids else ()), total])


def _logs(call: _Call) -> Output:
    container = daemon.find(call.operands[0], call.timeout)
    return 0, *_printed(main_process.log_of(container))


def _moment(text: str) -> float | None:
    """A Unix time, a date, or so long ago."""
    if not text or text.replace(".", "").isdecimal():
        return float(text) if text else None
    ago = flags.nanoseconds_in(text)
    return datetime.fromisoformat(text).timestamp() if ago is None else clock.time() - ago / 1e9


def _events(call: _Call) -> Output:
    template = call.flags.last("format") or refuse("docker events without --format")
    since, until = _moment(call.flags.last("since")), _moment(call.flags.last("until"))
    write = output_of_child.get()
    if write is None and (
        until is None or (call.timeout is not None and until > clock.time() + call.timeout)
    ):
        refuse("docker events that is not read as it runs", advice="Use subprocess.Popen, with no shell.")
    heard = events.subscribe(since, until, call.flags.filters(), call.timeout)
    # A template names the three older fields as Go does.
    lines = (
        templates.render(template, each if "{{json .}}" in template or template == "json" else _in_go(each))
        for each in heard
    )
    if write is None:
        return _lines(lines)
    for line in lines:
        if not write(f"{line}\n".encode()):
            break
    return 0, "", ""


def _in_go(event: dict[str, Any]) -> dict[str, Any]:
    fields = {
        "Status": "status",
        "ID": "id",
        "From": "from",
        "Scope": "scope",
        "Time": "time",
        "TimeNano": "timeNano",
    }
    return event | {field: event.get(key, "") for field, key in fields.items()}


def _exec(call: _Call) -> Output:
    target, *command = call.operands
    script, stdin = shell.script_of(command), b""
    if "interactive" in call.flags and re.fullmatch(r"(\S*/)?(ba|z|da)?sh( -\w+)?", script):
        script = call.read_input().decode(errors="replace").strip()
    elif "interactive" in call.flags and re.search(r"\b(tar|tee|dd|cat *>|base64 -+d)", script):
        stdin = call.read_input()
    asked = {"Cmd": command, "WorkingDir": call.flags.last("workdir"), "Env": call.flags.all("env")}
    execution = visits.Execution.create(target, script, asked, call.timeout)
    if "detach" in call.flags:
        in_background(execution.run, origin(with_lines=True))
        return 0, "", ""
    return execution.run(call.timeout, stdin)


def _copy(call: _Call) -> Output:
    source, destination = call.operands
    if ":" in destination:
        target, _, path = destination.partition(":")
        return _copy_in(source, target, path, call)
    target, _, path = source.partition(":")
    is_into = Path(destination).is_dir() and not path.endswith("/.")
    for name, data in visits.copy_out(target, path, call.timeout).items():
        file = Path(destination, name if is_into else name.partition("/")[2])
        file.mkdir(exist_ok=True) if data is None else file.write_bytes(data)
    return 0, "", ""


def _copy_in(source: str, target: str, path: str, call: _Call) -> Output:
    top = Path(source)
    if source != "-" and not top.exists():
        return 1, "", f"lstat {source}: no such file or directory\n"
    archive = call.read_input() if source == "-" else None
    with visits.copying_in(target, call.timeout) as contents:
        place = contents.absolute(path, "/")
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


@lru_cache(maxsize=256)
def _inspected(container: Container, template: str) -> str:
    return (
        templates.render(template, inspection(container)) if template else json.dumps(inspection(container))
    )


def _described(texts: list[str], problems: list[str], call: _Call) -> Output:
    stdout = "\n".join(texts) if call.flags.last("format", "json") != "json" else f"[{','.join(texts)}]"
    return int(bool(problems)), stdout + "\n", _lines(problems)[1]


def _inspect(kind: str, call: _Call) -> Output:
    """With no kind, it looks for containers."""
    kind, template = call.flags.last("type", kind), call.flags.last("format")
    if kind in ("", "container"):
        found, missing = daemon.find_each(call.operands, call.timeout)
        problem = f"{_DAEMON}No such container: " if kind else "Error: No such object: "
        return _described(
            [_inspected(each, template) for each in found], [problem + each for each in missing], call
        )
    find: Callable[..., object] = (
        partial(objects.find_image) if kind == "image" else partial(objects.find, kind)
    )
    texts, problems = [], []
    for target in call.operands:
        try:
            texts.append(templates.render(template or "json", find(target, call.timeout)))
        except DockerError as error:
            problems.append(_DAEMON + error.message)
    return _described(texts, problems, call)


def _port(call: _Call) -> Output:
    target, *wanted = call.operands
    published = [
        (inside, listings.host_and_port(ip, port))
        for inside, ip, port in daemon.find(target, call.timeout).published()
    ]
    if not wanted:
        return _lines(map(" -> ".join, published))
    found = [outside for inside, outside in published if wanted[0] in (inside, inside.removesuffix("/tcp"))]
    return (
        _lines(found) if found else (1, "", f"Error: No public port '{wanted[0]}' published for {target}\n")
    )


def _table(kind: str, rows: Iterable[listings.Row], call: _Call) -> Output:
    return _lines(listings.table(kind, call.flags.last("format"), "quiet" in call.flags, rows))


def _ps(call: _Call) -> Output:
    found = daemon.find_all(call.flags.filters(), "all" in call.flags, call.timeout)
    if call.flags.last("format") == "{{.Names}}" and "quiet" not in call.flags:
        return _lines(each.name for each in found)
    return _table(
        "container", (listings.row_of_container(each, "no-trunc" in call.flags) for each in found), call
    )


def _list_objects(kind: str, call: _Call) -> Output:
    return _table(
        kind, map(listings.row_of_object, objects.find_all(kind, call.flags.filters(), call.timeout)), call
    )


def _list_images(call: _Call) -> Output:
    known = objects.images(call.timeout)
    return _table("image", map(listings.row_of_image, call.operands or known), call)


def _add_image(reference: str, call: _Call) -> Output:
    objects.add("image", tagged(reference), {}, call.timeout)
    return _lines([tagged(reference)])


def _build(call: _Call) -> Output:
    ask("note_assumed", "docker build")
    return _add_image(call.flags.last("tag", "built"), call)


def _create_object(kind: str, call: _Call) -> Output:
    asked = {
        "Labels": call.flags.pairs("label"),
        "Driver": call.flags.last("driver"),
        "Options" if kind == "network" else "DriverOpts": call.flags.pairs("opt"),
        "Internal": "internal" in call.flags,
        "Attachable": "attachable" in call.flags,
        "EnableIPv6": "ipv6" in call.flags,
    }
    made = objects.add(kind, call.operands[0], asked, call.timeout)
    return _lines([made["Id" if kind == "network" else "Name"]])


def _set_connected(connected: bool, call: _Call) -> Output:
    network, target = call.operands
    daemon.set_connected(target, network, connected, call.timeout)
    return 0, "", ""


def _facts(facts: dict[str, Any], call: _Call) -> Output:
    return _lines([templates.render(call.flags.last("format", "json"), facts)])


def _version(call: _Call) -> Output:
    version = objects.version(call.timeout)
    return _facts({"Client": version, "Server": version | {"APIVersion": objects.API_VERSION}}, call)


def _object_verbs(kind: str) -> dict[str, tuple[str, Callable[[_Call], Output]]]:
    return {
        f"{kind} create": (
            "label= d,driver= internal | o,opt= subnet= gateway= attachable ipv6",
            partial(_create_object, kind),
        ),
        f"{kind} inspect": ("f,format=", partial(_inspect, kind)),
        f"{kind} ps": ("f,filter= format= q,quiet", partial(_list_objects, kind)),
        f"{kind} rm": (
            "f,force",
            _on_each(
                lambda target, call: objects.remove(kind, target, "force" in call.flags, call.timeout),
                "exit status 1\n" * (kind == "network"),
            ),
        ),
    }


# Each verb's flags, written as in `flags`, and what it does.
_VERBS: dict[str, tuple[str, Callable[[_Call], Output]]] = {
    "run": (flags.CREATE, _run),
    "create": (flags.CREATE, _create),
    "start": ("a,attach | i,interactive", _start),
    "stop": (
        "t,timeout,time= s,signal=",
        _on_each(lambda target, call: daemon.stop(target, *call.how_to_stop, call.timeout)),
    ),
    "restart": (
        "t,timeout,time= s,signal=",
        _on_each(
            lambda target, call: main_process.begin(daemon.restart(target, *call.how_to_stop, call.timeout))
        ),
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
    "wait": ("", _on_each(_wait)),
    "rename": ("", _rename),
    "prune": ("filter= | f,force", _prune),
    "exec": ("d,detach i,interactive w,workdir= e,env= | t,tty u,user= env-file= privileged", _exec),
    "cp": ("| a,archive L,follow-link q,quiet", _copy),
    "logs": ("| n,tail= since= t,timestamps", _logs),
    "events": ("f,filter= format= since= until=", _events),
    "inspect": ("f,format= type=", partial(_inspect, "")),
    "container inspect": ("f,format=", partial(_inspect, "container")),
    "port": ("", _port),
    "ps": ("a,all f,filter= format= q,quiet no-trunc", _ps),
    "pull": ("| q,quiet platform=", lambda call: _add_image(call.operands[0], call)),
    "tag": ("", lambda call: _add_image(call.operands[1], call)),
    "build": ("t,tag= | f,file= build-arg= q,quiet no-cache pull platform= label= target=", _build),
    "image inspect": ("f,format=", partial(_inspect, "image")),
    "image ps": ("format= q,quiet", _list_images),
    "image rm": (
        "| f,force",
        _on_each(lambda target, call: objects.remove("image", tagged(target), True, call.timeout)),
    ),
    "network connect": ("| alias= gw-priority=", partial(_set_connected, True)),
    "network disconnect": ("| f,force", partial(_set_connected, False)),
    "version": ("f,format=", _version),
    "info": (
        "f,format=",
        lambda call: _facts(objects.information(daemon.find_all({}, True, call.timeout)), call),
    ),
    **_object_verbs("network"),
    **_object_verbs("volume"),
}
