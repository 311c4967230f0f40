"""A gateway, from inside: an event loop on the main thread, and the callers' steps as they are asked for."""

from __future__ import annotations

import asyncio
import atexit
import concurrent.futures
import inspect
import json
import logging
import os
import signal
import sys
import threading
import time
import traceback
from contextvars import copy_context
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from .boundary import Boundary
from .direct import AdapterApplication
from .disk import OwnDisk
from .link import CALLER, LINK, refuse
from .setup import Setup
from .stand_ins import ModuleSupplier, stand_in_for_missing

_DRAIN_TIME = 5
_LONGEST_LOOP_BLOCK = 1
_STEP_METHODS = {"begin": "begin", "call": "call_tool", "end": "end", "close": "close"}
# Only a mistake in the code, or in this replay, raises one of these.
_MISTAKES = (NameError, ImportError, SyntaxError, NotImplementedError)


def merged(config: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    return config | {
        key: merged(config.get(key, {}), value) if isinstance(value, dict) else value
        for key, value in own.items()
    }


class GatewayServer:
    def __init__(self) -> None:
        self.loop = asyncio.new_event_loop()
        self.application: AdapterApplication
        self._runs: dict[str, tuple[Any, bool]] = {}
        self._working: dict[str, asyncio.Task[None]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._signalled: asyncio.Future[int] = self.loop.create_future()
        self._last_beat = time.monotonic()

    def on_request(self, request: dict[str, Any]) -> None:
        """A caller that is not async must not have to wait for the loop."""
        context = copy_context()
        context.run(CALLER.set, request.get("caller", ""))
        if request["do"] == "cancel":
            return self._cancel(request)
        work = context.run(self._work_for, request)
        if inspect.iscoroutinefunction(work):
            self.loop.call_soon_threadsafe(self._start_task, request, work, context=context)
        else:
            threading.Thread(
                target=context.run, args=[self._do, request, work], name="caller", daemon=True
            ).start()

    def _work_for(self, request: dict[str, Any]) -> Any:
        do, caller = request["do"], request.get("caller", "")
        if do == "start":
            return self._start
        if do == "upload":
            self._runs[caller] = None, True
            return self.application.uploader(request["thread"], request["user"])
        if do == "begin":
            run = self.application.new_run(request, self._runs.get(request["parent"], [None])[0])
            self._runs[caller] = run, request["is_async"] and hasattr(run, "abegin")
        run, is_async = self._runs[caller]
        method = getattr(run, "a" * is_async + _STEP_METHODS[do])
        return partial(method, request["command"]) if do == "call" else method

    async def _start(self) -> None:
        if inspect.isawaitable(outcome := self.application.start()):
            await outcome

    def _cancel(self, request: dict[str, Any]) -> None:
        if task := self._working.get(request["caller"]):
            self.loop.call_soon_threadsafe(task.cancel)
        elif cancel := getattr(self._runs.get(request["caller"], [None])[0], "cancel", None):
            cancel()
        LINK.send(answers=request["number"])

    def _start_task(self, request: dict[str, Any], work: Any) -> None:
        async def attempt() -> None:
            try:
                self._answer(request, await work(), None)
            except (Exception, asyncio.CancelledError) as error:
                self._answer(request, None, error)

        self._tasks.add(task := self.loop.create_task(attempt()))
        if request["do"] != "close":
            self._working[request.get("caller", "")] = task

    def _do(self, request: dict[str, Any], work: Any) -> None:
        try:
            self._answer(request, work(), None)
        except Exception as error:
            self._answer(request, None, error)

    def _answer(self, request: dict[str, Any], output: object, error: BaseException | None) -> None:
        run = self._runs.get(request.get("caller", ""), [None])[0]
        if request["do"] in ("close", "upload"):
            self._runs.pop(request["caller"], None)
        if isinstance(error, _MISTAKES):
            LINK.note("breaks down", why="".join(traceback.format_exception(error)))
        is_failure = error and not isinstance(
            error, (asyncio.CancelledError, concurrent.futures.CancelledError)
        )
        LINK.send(
            answers=request["number"],
            output=output if request["do"] == "call" else None,
            error=f"{type(error).__name__}: {error}" if is_failure else "",
            state=getattr(run, "saved", None),
        )

    def _watch_loop(self) -> None:
        def beat() -> None:
            self._last_beat = time.monotonic()

        while time.monotonic() - self._last_beat < _LONGEST_LOOP_BLOCK:
            self.loop.call_soon_threadsafe(beat)
            time.sleep(0.1)
        LINK.note("loop is blocked")

    def _handle_signals(self) -> None:
        set_handler = signal.signal

        def on_signal(number: int, _frame: object) -> None:
            self.loop.call_soon_threadsafe(
                lambda: None if self._signalled.done() else self._signalled.set_result(number)
            )

        def set_from_caller(number: int, handler: Any) -> Any:
            """A turn that is not async stands for the main thread of a server that has no event loop."""
            if threading.current_thread().name != "caller":
                return set_handler(number, handler)
            self.loop.call_soon_threadsafe(set_handler, number, handler)
            return signal.getsignal(number)

        for number in (signal.SIGTERM, signal.SIGINT):
            set_handler(number, on_signal)
        # Whichever thread a signal falls to, the loop wakes to run its handler.
        self.loop.add_signal_handler(signal.SIGUSR1, lambda: None)
        signal.signal = set_from_caller  # type: ignore[assignment]

    async def serve(self) -> int:
        """Returns the signal that ended it."""
        self._handle_signals()
        self._last_beat = time.monotonic()
        if "no-stall" in self.application.setup.judges:
            threading.Thread(target=self._watch_loop, daemon=True).start()
        LINK.note("has loaded", is_pooled=self.application.adapter.pooled)
        number = await self._signalled
        deadline = time.monotonic() + (_DRAIN_TIME if self.application.is_web_server else float("inf"))
        if not self.application.is_web_server:
            if inspect.isawaitable(outcome := await asyncio.to_thread(self.application.adapter.shutdown)):
                await outcome
            await asyncio.to_thread(atexit._run_exitfuncs)
        while self._runs and time.monotonic() < deadline:
            await asyncio.sleep(0.005)
        return number


def run_gateway(kind: type[AdapterApplication]) -> None:
    settings = json.loads(os.environ.pop("RACE_SETTINGS"))
    setup = Setup(**settings["setup"])
    OwnDisk(os.environ["HOME"], setup.checkout).enclose()
    server = GatewayServer()
    LINK.open(settings["number"], server.on_request)
    logging.basicConfig(level=logging.INFO, format="%(asctime)s - %(name)s - %(levelname)s - %(message)s")
    if settings["redis_port"] and find_spec("redis") is None:
        refuse(f"this needs redis-py, which is not installed for {sys.executable}")
    has_own_network = setup.config.get("deployment", {}).get("own_network", False)
    Boundary(settings["address"], settings["redis_port"], settings["engine"], has_own_network).enclose()
    roots = [each for root in map(Path, setup.import_roots) for each in (root, root / "src", *root.parents)]
    sys.path[:1] = dict.fromkeys(str(Path(setup.checkout, each)) for each in roots)
    sys.meta_path.append(ModuleSupplier(partial(stand_in_for_missing, setup.checkout)))
    server.application = kind(setup, os.environ["RACE_GATEWAY"], merged(setup.config, settings["own_config"]))
    server.application.loop = server.loop
    asyncio.set_event_loop(server.loop)
    # A web server raises the signal again. Only after SIGINT does Python join its threads and tidy up.
    if (
        server.loop.run_until_complete(server.serve()) == signal.SIGTERM
        or not server.application.is_web_server
    ):
        os._exit(0)
