"""Turns the engine's calls into calls on an `Adapter`."""

from __future__ import annotations

import inspect
import signal
from collections.abc import Callable
from functools import partial
from random import Random
from types import CoroutineType
from typing import Any

from sandglass import Adapter

from . import conventions, engine, rules, stacks
from .application import Application
from .gateway_loop import GatewayLoop
from .machine.clock import monotonic
from .refusal import fail
from .servers import hosts, processes, shell, transfers

MAIN_THREAD_METHODS = ("boot", "start", "shutdown", "run_exit_handlers")
# A gateway that cannot do these is broken, whatever the faults.
_MUST_SUCCEED = ("boot", "uses_mounts")
# These use a handle, which the provider may have taken apart when it closed it.
_ON_HANDLE = ("execute", "upload", "download", "upload_file")
# As the engine numbers them.
_HARD_CAPS = (False, True, "per-gateway")


class NamedFailure(Exception):
    """Takes the name and the message by which its caller knows it, such as an HTTP status."""


def _is_crash(method: str, error: BaseException) -> bool:
    """Whether `error` is a mistake in the code, and not a failure that the provider reports."""
    if method in _MUST_SUCCEED or isinstance(error, (SystemExit, KeyboardInterrupt, MemoryError)):
        return True
    if isinstance(error, (AttributeError, TypeError)):
        return method not in _ON_HANDLE or "NoneType" not in str(error)
    if isinstance(error, NotImplementedError):
        return method != "download"
    return isinstance(error, (NameError, ImportError, SyntaxError, RecursionError, AssertionError))


class Driver:
    """The engine asks for the public methods by name, through `perform`."""

    def __init__(self, make_adapter: Callable[[], Adapter]) -> None:
        self._make_adapter = make_adapter
        self._handles: list[Any] = []
        self._loop: GatewayLoop | None = None
        self._agent: Any = None
        # By caller: its run, whether that is async, and when it is cancelled.
        self._runs: dict[int, tuple[Any, bool, float | None]] = {}
        self.adapter: Adapter
        # By whether they are judged at the end.
        self.invariants: dict[bool, dict[str, Any]] = {False: {}, True: {}}

    def perform(self, method: str, arguments: tuple[Any, ...]) -> tuple[object, object]:
        """Returns what the method raised, or None; and its value."""
        task = engine.current
        task.life.calling[task.caller] = method
        task.failed_at = ()
        try:
            return None, getattr(self, method)(*arguments)
        except engine.RunEnded:
            raise
        except NamedFailure as failure:
            return (failure.args[0], failure.args[1].encode(errors="replace"), False), None
        except BaseException as error:
            by_design = method not in _MUST_SUCCEED and (
                isinstance(error, self.adapter.refusals) or rules.is_finding(error)
            )
            is_crash = not by_design and _is_crash(method, error)
            message = stacks.without_addresses(str(error))
            if is_crash or method == "start":
                message = f"the guest crashed in {method}\n{stacks.format_error(error)}"
            if is_crash:
                fail(message)
            if engine.detailed:
                task.failed_at = stacks.stack_of_error(error)
            return (type(error).__name__, message.encode(errors="replace"), by_design), None
        finally:
            task.life.calling.pop(task.caller, None)
            task.life.commands_due.discard(task.caller)

    def boot(self) -> bool:
        """Returns whether the application's own callers can be played."""
        adapter = self.adapter = self._make_adapter()
        patterns = [adapter.leases] if isinstance(adapter.leases, str) else adapter.leases
        if any("{sandbox}" not in pattern for pattern in patterns or ()):
            fail("each of the adapter's `leases` needs {sandbox} in it, as in 'lease:{sandbox}'")
        for pattern, service in adapter.hosts.items():
            if service not in hosts.SERVICES:
                fail(f"the adapter's `hosts` has {service!r}; each is one of {', '.join(hosts.SERVICES)}")
            hosts.declared[pattern] = hosts.SERVICES[service]
        for server in adapter.own_servers() if isinstance(adapter, Application) else adapter.servers:
            processes.start_once(server)
        if adapter.hard_cap not in _HARD_CAPS:
            fail(f'`hard_cap` must be True, False or "per-gateway", and not {adapter.hard_cap!r}')
        if adapter.hard_cap and "replicas" not in adapter.gateway.config:
            fail("the adapter sets `hard_cap`, so its --config must set `replicas`")
        engine.ask(
            "declare",
            adapter.pooled,
            patterns and list(patterns),
            adapter.teardown_mark,
            adapter.single_tenant,
            adapter.never_stops,
            type(adapter).get is not Adapter.get,
            _HARD_CAPS.index(adapter.hard_cap),
        )
        if not isinstance(adapter, Application):
            self.invariants = {
                False: rules.marked(adapter, "invariant"),
                True: rules.marked(adapter, "final"),
            }
            if not engine.current.life.loader.sources.is_base:
                rules.check_outline(adapter)
        self._agent = adapter.make_agent_runtime() if isinstance(adapter, Application) else None
        return self._agent is not None

    def start(self) -> None:
        self._result(self.adapter.start())

    def uses_mounts(self) -> bool:
        return not self.adapter.takes_uploads()

    def acquire(self, thread_id: str, user_id: str, is_async: bool, cancel_after: float | None) -> str:
        acquire = (
            self.adapter.acquire_async if is_async and self.adapter.has_async() else self.adapter.acquire
        )
        return str(self._result(acquire(thread_id, user_id), cancel_after and monotonic() + cancel_after))

    def get(self, sandbox_id: str) -> int | None:
        sandbox = self._result(self.adapter.get(sandbox_id))
        if sandbox is None:
            return None
        self._handles.append(sandbox)
        return len(self._handles) - 1

    def execute(self, handle: int) -> bytes:
        return shell.own_output(self._result(self.adapter.call(self._handles[handle], shell.tool_command())))

    def upload(self, handle: int) -> None:
        self._result(self.adapter.upload(self._handles[handle], conventions.current.upload_path, b"uploaded"))

    def download(self, handle: int, path: str) -> list[tuple[int, int]]:
        return transfers.as_runs(self._result(self.adapter.download(self._handles[handle], path)))

    def release(self, sandbox_id: str) -> None:
        self._result(self.adapter.release(sandbox_id))

    def operate(self, name: str, thread_id: str, user_id: str, seed: int) -> None:
        operation = rules.marked(self.adapter, "operation").get(name)
        if operation is None and engine.current.life.loader.sources.is_base:
            raise NamedFailure("NotImplementedError", f"the base has no operation {name}")
        if operation is None:
            fail(f"the scenario asks for the operation {name}, which the adapter does not have")
        own = {"random": Random(seed)} if "random" in inspect.signature(operation).parameters else {}
        self._result(operation(thread_id, user_id, **own))

    def shutdown(self) -> None:
        """What the interpreter does when the gateway's server has returned."""
        self._result(self.adapter.shutdown())
        self.run_exit_handlers()

    # Code execution has no threads or handles, and its start may fail.

    initialize = start

    def create(self) -> str:
        return str(self._result(self.adapter.acquire("", "")))

    def run_code(self, sandbox_id: str, timeout: int) -> str:
        sandbox = self._result(self.adapter.get(sandbox_id))
        return str(self._result(self.adapter.call_within(sandbox, shell.tool_command(), timeout)))

    # The application's own callers, where it has an agent runtime.

    def begin_run(
        self, thread_id: str, user_id: str, parent: int, is_async: bool, cancel_at: float | None
    ) -> None:
        run = self._agent.new_run(thread_id, user_id, self._runs[parent][0] if parent in self._runs else None)
        self._runs[engine.current.caller] = run, is_async, cancel_at
        self._in_run("begin")

    def call_tool(self) -> bytes:
        return shell.own_output(self._in_run("call_tool", shell.tool_command()))

    def use_file_tools(self) -> None:
        self._agent.use_file_tools(partial(self._in_run, "use"))

    def end_run(self) -> None:
        self._in_run("end")

    def roll_back(self) -> None:
        self._runs[engine.current.caller][0].roll_back()

    def close_run(self) -> None:
        run, is_async, _ = self._runs[engine.current.caller]
        self._result(run.aclose() if is_async else run.close())

    def upload_file(self, thread_id: str, user_id: str) -> None:
        self._result(self._agent.upload(thread_id, user_id))

    def build_provider(self) -> None:
        self._result(self._agent.build_provider())

    def handle_signal(self, name: str) -> None:
        async def interrupt_loop() -> None:
            # A gateway that is stopping has no callers to keep waiting.
            engine.ask("idle", 0, False)
            handler: Any = signal.getsignal(signal.Signals[name])
            if callable(handler):
                handler(signal.Signals[name], None)

        self._result(interrupt_loop())

    def run_exit_handlers(self) -> None:
        handlers = engine.current.life.memory.exit_handlers
        while handlers:
            function, arguments, keywords = handlers.pop()
            function(*arguments, **keywords)

    def _in_run(self, step: str, *arguments: object) -> Any:
        run, is_async, cancel_at = self._runs[engine.current.caller]
        return self._result(getattr(run, f"a{step}" if is_async else step)(*arguments), cancel_at)

    def _result(self, outcome: object, cancel_at: float | None = None) -> Any:
        """A method that is `async` runs on the gateway's event loop."""
        if not isinstance(outcome, CoroutineType):
            return outcome
        self._loop = self._loop or GatewayLoop()
        return self._loop.run(outcome, cancel_at)
