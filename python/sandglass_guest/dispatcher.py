"""Carries out the engine's commands: begin and end a run, start a task, show a stack."""

from __future__ import annotations

import gc
import importlib
import json
import os
import sys
from functools import partial
from types import ModuleType
from typing import Any

from sandglass import Adapter, Gateway

from . import containment, coverage, engine, refusal, rules, stacks
from .application import Application
from .doctor import problems_in
from .driver import MAIN_THREAD_METHODS, Driver
from .engine import Job, Task
from .life import Life, Memory
from .loading import margins, points, probes
from .loading.loader import Loader
from .loading.points import Points
from .loading.sources import Sources
from .machine import dead_jobs, disk, patching
from .refusal import fail
from .servers.kubernetes import addresses, credentials

_RUNS_BETWEEN_FULL_COLLECTIONS = 32
_OURS = ("sandglass", "greenlet", "__main__")


class Dispatcher:
    def __init__(self, head: list[str], base: list[str]) -> None:
        self._adapter_file = head[2]
        self._sources = Sources(head[0], head[1], head[2], base[0])
        self._base_sources = (
            Sources(base[0], base[1], base[2], head[0], is_base=True) if base[0] else self._sources
        )
        self._loaders: dict[object, Loader] = {}
        self._lives: dict[int, Life] = {}
        self._servers: list[Life] = []
        self._disks: dict[str, disk.Disk] = {}
        # A caller keeps its thread from one method to the next.
        self._tasks: dict[object, Task] = {}
        self._frozen_with: object = None
        self._runs = 0
        self._store: dict[str, Any] = {}
        self._points: Points
        self._application: type[Application]
        self._class_path: str
        self._backend: str
        self._shares_disk: bool

    def serve(self, command: tuple[Any, ...]) -> None:
        engine.serve(
            command,
            self._assign,
            questions={
                "begin": self._begin,
                "end": self._end,
                "rules": self._judge_rules,
                "stack": _stack,
                "traceback": _traceback,
                "dead_jobs": dead_jobs.report,
                "coverage": coverage.report,
                "loaded": self._loaded,
                "unload": self._unload,
                "problems": lambda: [
                    each for loader in self._loaders.values() for each in problems_in(loader)
                ],
            },
        )

    def _begin(
        self,
        detailed: bool,
        application_module: str,
        class_path: str,
        backend: str,
        shares_disk: bool,
        real: tuple[str, ...],
        awaited: tuple[str, ...],
        between_lines: bool,
        has_cluster: bool,
    ) -> None:
        self._application = importlib.import_module(application_module).APPLICATION
        self._application.adopt_conventions()
        self._points = points.await_places(awaited, between_lines)
        # Kubernetes' client imports requests, and the provisioner that uses it imports pydantic.
        is_provisioned = has_cluster and backend == "provisioner"
        implied = ("requests", "pydantic") if is_provisioned else ()
        refusal.real = frozenset((*real, *filter(refusal.is_installed, implied)))
        addresses.book.has_cluster = has_cluster
        self._class_path, self._backend, self._shares_disk = class_path, backend, shares_disk
        containment.limit_run()
        engine.detailed = detailed
        engine.running = True

    def _judge_rules(self, is_final: bool, gateways: tuple[str, ...], sandboxes: tuple[Any, ...]) -> object:
        latest = {life._hostname: life for life in self._lives.values()}
        return rules.judge({name: latest[name] for name in gateways}, self._backend, is_final, sandboxes)

    def _loader_for(self, runs_base: bool, is_server: bool = False) -> Loader:
        """A server gets none of the application's stand-ins."""
        sources = self._base_sources if runs_base else self._sources
        key = sources, self._class_path, self._points, refusal.real, is_server
        if key not in self._loaders:
            tested = "" if self._adapter_file else self._application.tested_module(self._class_path)
            replacement = Application.replacement if is_server else self._application.replacement
            self._loaders[key] = Loader(sources, tested, replacement, self._points)
        return self._loaders[key]

    def _assign(
        self, task_id: int, caller: int, number: int, method: str, arguments: tuple[Any, ...]
    ) -> tuple[Task, Job]:
        if method == "boot":
            self._lives[number], arguments = self._new_life(*arguments), ()
        life = self._lives[number]
        on_main_thread = method in MAIN_THREAD_METHODS
        task = self._tasks.get((task_id, number, on_main_thread))
        if task is None:
            task = self._tasks[task_id, number, on_main_thread] = Task(task_id, life)
            task.may_set_handlers = True
            if on_main_thread:
                task.ident, task.locals = engine.MAIN_THREAD, life.memory.main_thread_locals
        task.caller = caller
        return task, partial(life.driver.perform, method, arguments)

    def _disk_of(self, host: str) -> disk.Disk:
        host = "" if self._shares_disk else host
        files = self._disks[host] = self._disks.get(host) or disk.Disk()
        return files

    def _new_life(self, gateway: str, config: tuple[Any, ...], own_settings: str, runs_base: bool) -> Life:
        loader = self._loader_for(runs_base)
        files = self._disk_of(gateway)
        life = Life(gateway, loader.images.take(files) or Memory(self._application.environment), files)
        life.loader, life.store, life.new_server = loader, self._store, partial(self._new_server, runs_base)
        life.driver = Driver(partial(self._make_adapter, gateway, _nested(config, own_settings)))
        return life

    def _new_server(self, runs_base: bool, host: str, environment: dict[str, str]) -> Life:
        """It has what the running life's adapter supplies."""
        life = Life(
            host, Memory({"HOME": "/root", "PATH": "/usr/bin:/bin", **environment}), self._disk_of(host)
        )
        life.loader, life.store = self._loader_for(runs_base, is_server=True), self._store
        life.new_server, life.process = engine.current.life.new_server, engine.ask("new_process")
        self._servers.append(life)
        life.memory.supplied.update(engine.current.life.memory.supplied)
        return life

    def _make_adapter(self, name: str, config: dict[str, Any]) -> Adapter:
        loader, memory = engine.current.life.loader, engine.current.life.memory
        for package in sorted(refusal.real):
            if not refusal.is_installed(package):
                fail(f"the module {package} is missing\nThis run needs it: install it for {sys.executable}.")
        if self._backend == "kubernetes":
            credentials.provide()
        if not memory.modules:
            loader.images.load_and_keep(partial(self._application.preload, loader.load, self._class_path))
        gateway = Gateway(name, self._backend, config, loader.load)
        if not self._adapter_file:
            return self._application(gateway, self._class_path)
        adapters = [
            each
            for each in vars(loader.load("adapter")).values()
            if isinstance(each, type) and each.__module__ == "adapter" and issubclass(each, Adapter)
        ]
        if len(adapters) != 1:
            fail(
                f"{self._adapter_file} must define one subclass of sandglass.Adapter, and has {len(adapters)}"
            )
        memory.environment.update(
            {key.encode(): value.encode() for key, value in adapters[0].environment.items()}
        )
        if self._backend == "kubernetes":
            credentials.provide()
        return adapters[0](gateway)

    def _loaded(self) -> tuple[list[tuple[bytes, str, bool]], list[int]]:
        """Each file with its module, and whether that is an installed one; and what only imports have run."""
        files = {path: ("", False) for path in disk.files_read}
        for name, module in list(sys.modules.items()):
            top = name.partition(".")[0]
            if (
                type(module) is ModuleType
                and top not in sys.stdlib_module_names
                and not top.startswith(_OURS)
            ):
                files[vars(module).get("__file__") or ""] = name, True
        for loader in self._loaders.values():
            files.update({path: (name, False) for path, name in loader.files().items()})
        found = [(os.fsencode(path), *facts) for path, facts in files.items() if path]
        return found, sorted(probes.reached_at_import)

    def _unload(self) -> None:
        self._loaders.clear()
        disk.files_read.clear()
        probes.reached_at_import.clear()

    def _end(self) -> tuple[list[probes.Reach], list[margins.Margin]]:
        engine.end_tasks()
        for life in (*self._lives.values(), *self._servers):
            life.let_go()
        self._lives, self._disks, self._tasks, self._store, self._servers = {}, {}, {}, {}, []
        for empty in patching.after_each_run:
            empty()
        for loader in self._loaders.values():
            loader.images.take_back()
        self._runs += 1
        # Nearly all garbage is the run's own, and so in the youngest generation.
        gc.collect(0 if self._runs % _RUNS_BETWEEN_FULL_COLLECTIONS else 2)
        kept = len(sys.modules), sum(loader.images.made for loader in self._loaders.values())
        if kept != self._frozen_with:
            # Kept modules and libraries are here to stay, so stop scanning them.
            self._frozen_with = kept
            gc.freeze()
        return probes.take_reaches(), margins.take()


def _stack(task_id: int) -> tuple[engine.StackFrame, ...]:
    task = engine.tasks.get(task_id)
    if task is None:
        return ()
    if task.failed_at:
        return stacks.from_entry(task.failed_at)
    if task.awaits is not None:
        return stacks.from_entry(stacks.stack_of_coroutine(task))
    inherited = (
        task.inherited if engine.detailed else tuple((name, file, 0) for name, file, _ in task.inherited)
    )
    return stacks.from_entry(stacks.stack_from(task.greenlet.gr_frame, inherited))


def _traceback(task_id: int, _problem: bytes) -> str:
    task = engine.tasks.get(task_id)
    return stacks.format_frames(task.greenlet.gr_frame, task.inherited) if task else ""


def _nested(known: tuple[Any, ...], own_settings: str) -> dict[str, Any]:
    """The settings as their file would give them: nested, and whole numbers as integers."""
    nested: dict[str, Any] = json.loads(own_settings) if own_settings else {}
    for key, value in known:
        *sections, name = key.split(".")
        section = nested
        for part in sections:
            section = section.setdefault(part, {})
        section[name] = int(value) if isinstance(value, float) and value.is_integer() else value
    return nested
