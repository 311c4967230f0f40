"""What a container's own command does: to its files, to its log, and whether it ends."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from ...contents import files
from ...contents.interpreter import Shell
from ...engine import NOW, ask, shared
from ...machine.patching import after_each_run
from ...refusal import refuse
from ...tasks import in_background, origin
from .. import shell
from ..messages import NoAnswer
from . import daemon, health, scripts
from .containers import UNATTENDED, Container, present
from .signals import only_waits, seconds_slept, waits_for_input
from .visits import contents_of, execute


class Line(NamedTuple):
    at: float
    # 1 for stdout, 2 for stderr.
    stream: int
    text: str
    # Which of the container's starts wrote it.
    start: int


@dataclass
class _History:
    starts: int = 0
    log: list[Line] = field(default_factory=list)
    # The last start's exit code, and how long it lasts.
    ending: tuple[int, float] | None = None


_histories: dict[str, _History] = {}
after_each_run.append(_histories.clear)


def has_restart_policy(config: Mapping[str, Any]) -> bool:
    return (config["HostConfig"].get("RestartPolicy") or {}).get("Name") not in (None, "", "no")


def is_job(container: Container) -> bool:
    """Whether its command is work for a client. An unknown one is a server, unless it is awaited."""
    script = shell.script_of(container.command)
    command = shell.understand(script)
    if command.request == "command":
        if has_restart_policy(container.config):
            refuse("a restart policy on a container whose own command is the tool call")
        return True
    if not script or waits_for_input(script) or only_waits(script) or scripts.is_endless(script):
        return False
    config = container.config
    is_awaited = config.get("AttachStdout") and not config.get("Tty") and UNATTENDED not in config
    is_errand = command.request and "&&" not in script and command.program not in ("echo", "true")
    return bool(is_awaited or is_errand) and not (
        container.host_ports or has_restart_policy(container.config)
    )


def run_job(container: Container) -> None:
    code, *printed = execute(container, shell.script_of(container.command), None)
    log = _histories[container.short_id].log
    log += [Line(shared[NOW] / 1e6, *each, container.starts) for each in enumerate(printed, 1) if each[1]]
    ask("docker_exit", container.short_id, container.starts, code, 0.0)


def _boot(container: Container, history: _History) -> tuple[int, float] | None:
    """Does at once what the command does to files. If it ends, returns its exit code and after how long."""
    script, config = shell.script_of(container.command), container.config
    if (seconds := seconds_slept(script)) is not None:
        return 0, seconds
    if not script or (waits_for_input(script) and (config.get("OpenStdin") or config.get("Tty"))):
        return None
    elapsed, logged = 0.0, [0, 0]

    def pass_time(seconds: float) -> None:
        nonlocal elapsed
        for index, data in enumerate(booting.printed):
            if text := data[logged[index] :].decode(errors="surrogateescape"):
                history.log.append(Line((container.started or 0) + elapsed, index + 1, text, history.starts))
            logged[index] = len(data)
        elapsed += seconds

    booting = Shell(contents_of(container), "", pass_time)
    code = scripts.boot(booting, script)
    pass_time(0)
    return None if code is None else (code, elapsed)


def _catch_up(short_id: str) -> None:
    """The daemon restarts a container by itself, and lets it end as it did before. This does the rest."""
    history = _histories[short_id]
    container = next((each for each in present() if each.short_id == short_id), None)
    if container is None or history.starts >= container.starts:
        return
    watcher = files.before_use.pop(short_id)
    while history.starts < container.starts:
        history.starts += 1
        contents_of(container).restart()
        if _boot(container, history) != history.ending:
            refuse("a restart policy on a command that ends in another way when it is started again")
    files.before_use[short_id] = watcher


def begin(container: Container, runs_job: bool = True) -> bool:
    """Lets a container that a client has started run its command. Returns whether that is a job."""
    if container.is_unchanged:
        return False
    history = _histories.setdefault(container.short_id, _History())
    files.before_use.pop(container.short_id, None)
    contents = contents_of(container)
    history.log = [each for each in history.log if each.at <= (container.finished or 0)]
    while history.starts < container.starts - 1 and has_restart_policy(container.config):
        history.starts += 1
        _boot(container, history)
    history.starts = container.starts
    contents.restart()
    is_work = is_job(container)
    history.ending = None if is_work else _boot(container, history)
    health.watch(container, contents)
    if is_work:
        if runs_job:
            in_background(partial(run_job, container), origin(with_lines=True))
        return True
    if history.ending:
        ask("docker_exit", container.short_id, container.starts, *history.ending)
    if has_restart_policy(container.config):
        files.before_use[container.short_id] = partial(_catch_up, container.short_id)
    return False


def log_of(container: Container) -> list[Line]:
    """What it has printed so far."""
    if container.short_id in files.before_use:
        _catch_up(container.short_id)
    history = _histories.get(container.short_id, _History())
    # A command that has been cut short never prints the rest.
    until = (
        container.finished if container.finished and container.exits == history.starts else shared[NOW] / 1e6
    )
    return [each for each in history.log if each.at <= until]


def follow(container: Container) -> Iterator[Line]:
    """Each line when it is printed, until the container exits."""
    given, has_ended = 0, not container.is_running
    while True:
        yield from (lines := log_of(container))[given:]
        if has_ended:
            return
        given = len(lines)
        coming = _histories.get(container.short_id, _History()).log[given:]
        with suppress(NoAnswer):
            until_next = coming[0].at - shared[NOW] / 1e6 + 1e-6 if coming else None
            container = daemon.end_wait(container, "not-running", until_next)
            has_ended = True
