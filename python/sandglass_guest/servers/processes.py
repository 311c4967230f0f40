"""The project's own servers: processes that are no gateway, which have their own modules and can crash.

A request carries its origin across the hop, so what a server does for it is still that gateway's doing."""

from __future__ import annotations

from collections import Counter
from functools import partial
from importlib import import_module
from typing import Any

from sandglass import Request, Server

from .. import engine, refusal, stacks
from ..engine import ask, call
from ..life import Life
from ..machine.patching import after_each_run
from ..tasks import WaitQueue, in_background, origin_abroad
from . import hosts
from .kubernetes import addresses, credentials
from .messages import NoAnswer, Reply

_RESTART_DELAY = 10.0
_MISTAKES = (NameError, ImportError, SyntaxError, RecursionError, MemoryError)
_STATUSES = {404: "not-found", 409: "name-taken", 429: "rate-limited"}

_running: dict[str, Process] = {}
after_each_run.append(_running.clear)


def _load(app: str) -> Any:
    place, _, name = app.rpartition(":")
    loader = engine.current.life.loader
    module = loader.sources.name_file(place) if place.endswith(".py") else place
    if not module or loader.is_missing(module):
        refusal.fail(f"the server {app} is not in the checkout")
    found = getattr(loader.load(module), name.removesuffix("()"))
    return found() if name.endswith("()") else found


class Process:
    def __init__(self, server: Server) -> None:
        self._server, self._name = server, server.host.partition(":")[0]
        self._life: Life
        self._app: Any = None
        # Gateways are started once it is up, so its first start keeps requests waiting and fails none.
        self._is_first_start = True
        self._changed = WaitQueue()
        self._origins: Counter[int] = Counter()
        in_background(self._supervise, life=engine.current.life.new_server(self._name, {}))

    def _supervise(self) -> None:
        while True:
            self._life = life = engine.current.life.new_server(self._name, dict(self._server.environment))
            self._origins = Counter()
            task = in_background(self._start, life=life)
            task.ident, task.may_set_handlers = engine.MAIN_THREAD, True
            down_for = call("await_crash", life.process)
            self._app, self._is_first_start, life.has_ended = None, False, True
            self._changed.wake_in_every_life()
            call("sleep", down_for, True)

    def _start(self) -> None:
        if addresses.book.has_cluster:
            credentials.provide()
        try:
            # Only a run that has a server needs asyncio for it.
            self._app = import_module(f"{__package__}.web_apps").served(_load(self._server.app))
        except (Exception, SystemExit) as error:
            if isinstance(error, _MISTAKES) or not ask("has_fault_struck"):
                refusal.fail(f"the server {self._server.app} cannot start\n{stacks.format_error(error)}")
            ask("crash_process", self._life.process, _RESTART_DELAY)
        self._changed.wake_in_every_life()

    def _serve(self, request: Request, replies: list[Reply]) -> None:
        life, origin, origins = engine.current.life, engine.current.caller, self._origins
        origins[origin] += 1
        life.calling[origin] = "request"
        try:
            replies.append(self._app.answer(request))
        except Exception as error:
            if isinstance(error, _MISTAKES):
                refusal.fail(f"the server {self._server.app} crashed\n{stacks.format_error(error)}")
            ask("log", "ERROR", f"{self._name}: {type(error).__name__}: {error}".encode(errors="replace"))
            replies.append(Reply(500, "Internal Server Error"))
        finally:
            origins[origin] -= 1
            if not origins[origin]:
                del life.calling[origin]
        self._changed.wake_in_every_life()

    def answer(self, request: Request, timeout: float | None) -> Reply:
        self._changed.wait_until(lambda: self._app or not self._is_first_start, None)
        works_for = origin_abroad()
        left = call(
            "open_call", f"{self._name}-{request.method.lower()}", request.path.rpartition("/")[2], timeout
        )
        life, status = self._life, "refused"
        replies: list[Reply] = []
        if self._app is not None:
            in_background(partial(self._serve, request, replies), works_for, life)
            self._changed.wait_until(lambda: replies or life.has_ended, left, exact=True)
            status = "broken" if life.has_ended else "timed-out"
        if replies:
            status = "server-error" if replies[0].code >= 500 else _STATUSES.get(replies[0].code, "ok")
        if (status := call("answer_call", status)) in ("refused", "broken", "timed-out"):
            raise NoAnswer(status)
        return replies[0]


def start_once(server: Server) -> None:
    if not isinstance(server, Server) or ":" not in server.app:
        refusal.fail(
            'each of the adapter\'s `servers` is like sandglass.Server("manager:8000", "manager.main:app")'
        )
    if server.host not in _running:
        hosts.declared[server.host] = hosts.Server.PROCESS
        _running[server.host] = Process(server)


def answer(request: Request, timeout: float | None) -> Reply:
    process = next(each for host, each in _running.items() if hosts.matches(host, request.host, request.port))
    return process.answer(request, timeout)
