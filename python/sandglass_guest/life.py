"""What one life of one gateway or server has to itself."""

from __future__ import annotations

from collections.abc import Callable
from types import ModuleType
from typing import Any


class Memory:
    """The part that importing modules can change. It is kept with them, and reused with them."""

    def __init__(self, environment: dict[str, str]) -> None:
        self.modules: dict[str, ModuleType] = {}
        self.environment = {name.encode(): value.encode() for name, value in environment.items()}
        self.exit_handlers: list[tuple[Callable[..., object], tuple[object, ...], dict[str, object]]] = []
        self.signal_handlers: dict[int, Any] = {}
        self.main_thread_locals: dict[object, dict[str, object]] = {}
        self.directory = "/app"
        self.supplied: dict[tuple[str, str], Any] = {}
        # What an installed package would keep for the whole process, by its name.
        self.of_libraries: dict[str, Any] = {}
        self.counters: dict[str, int] = {}
        # The root logger and its manager.
        self.logging: Any = None
        # Set once the code seeds `random`.
        self.random: Any = None


class Life:
    def __init__(self, hostname: str, memory: Memory, disk: Any) -> None:
        self._hostname = hostname
        self.memory = memory
        self.disk = disk
        # The kernel's number for it, if it is no gateway; and whether that process has ended.
        self.process = -1
        self.has_ended = False
        # Whether its code has read something that differs between lives, such as the time.
        self.was_observed = False
        self.descriptors: dict[int, Any] = {}
        self.pollers: Any = None
        self.listeners: dict[object, Any] = {}
        self.children: dict[int, Any] = {}
        # The standard library's process-wide variables, by module and name. See `engine.keep_per_life`.
        self.variables: list[tuple[dict[str, Any], str, object]] | None = None
        # For each caller that is inside a method of the provider, which one.
        self.calling: dict[int, str] = {}
        # The callers inside `call` whose command has not reached a sandbox yet.
        self.commands_due: set[int] = set()
        # By caller: what the script around its tool call has printed first.
        self.printed_before: dict[int, str] = {}
        # What the Engine API has been asked to execute, by id.
        self.executions: dict[str, Any] = {}
        self.import_lock: Any = None
        # Where sandboxes are directories of the host: the name that each one's files lie under.
        self.sandbox_folder = ""
        self.driver: Any = None
        self.loader: Any = None
        # Takes a host's name and its environment, and gives a server's life on the same tree.
        self.new_server: Any = None
        # What the application keeps in its database, which all lives of a run share.
        self.store: dict[str, Any] = {}

    @property
    def hostname(self) -> str:
        self.was_observed = True
        return self._hostname

    def let_go(self) -> None:
        """A library may keep one of its sockets for good, which must not keep the rest."""
        self.memory, self.driver, self.variables = Memory({}), None, None

    def is_importing(self) -> bool:
        return self.import_lock is not None and self.import_lock.locked()

    def count(self, what: str) -> int:
        """1, 2, 3 and so on."""
        counters = self.memory.counters
        number = counters[what] = counters.get(what, 0) + 1
        return number
