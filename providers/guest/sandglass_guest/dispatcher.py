"""Carries out the engine's commands: begin and end a run, start a task, show a stack."""

from __future__ import annotations

import gc
import importlib
from functools import partial
from pathlib import Path
from typing import Any

from sandglass import Adapter, Gateway

from . import containment, coverage, engine, stacks, supplies
from .application import Application
from .driver import Driver, is_crash
from .life import Life
from .loader import Loader
from .points import Points
from .refusal import fail
from .seams import files, tasks


class Dispatcher:
    def __init__(self, checkout: Path, import_root: Path, adapter_file: Path | None) -> None:
        self._adapter_file = adapter_file
        self._checkout = checkout
        self._import_root = import_root
        self._loaders: dict[tuple[str, Points], Loader] = {}
        self._lives: dict[int, Life] = {}
        self._images_frozen: dict[Loader, int] = {}
        self._loader: Loader
        self._application: type[Application]
        self._deployment: tuple[str, str, tuple[Any, ...]]

    def serve(self, command: tuple[Any, ...]) -> None:
        engine.serve(
            command,
            assigners={"invoke": self._invoke, "thread": tasks.assign_spawned},
            questions={
                "begin": self._begin,
                "end": self._end,
                "stack": _stack,
                "traceback": self._traceback,
                "coverage": coverage.report,
            },
        )

    def _begin(
        self,
        detailed: bool,
        application_module: str,
        class_path: str,
        backend: str,
        config: tuple[Any, ...],
        awaited: tuple[str, ...],
        between_lines: bool,
    ) -> None:
        module = class_path.partition(":")[0]
        application = self._application = importlib.import_module(application_module).APPLICATION
        points = Points(frozenset(awaited), between_lines)
        if (module, points) not in self._loaders:
            self._loaders[module, points] = Loader(
                self._checkout, self._import_root, module, application.replacement, points, self._adapter_file
            )
        self._loader = self._loaders[module, points]
        self._deployment = class_path, backend, config
        files.disk.reset(str(self._checkout), serves_files=backend == "host")
        containment.limit_run()
        engine.detailed = detailed
        engine.running = True

    def _invoke(
        self, task: int, caller: int, number: int, method: str, arguments: tuple[Any, ...]
    ) -> engine.Assignment:
        if method == "boot":
            life = self._lives[number] = Life(arguments[0], dict(self._application.environment))
            life.driver = Driver(partial(self._make_adapter, arguments[0]))
            arguments = ()
        life = self._lives[number]
        return task, life, caller, (), partial(_drive, life.driver, method, arguments)

    def _make_adapter(self, name: str) -> Adapter:
        class_path, backend, config = self._deployment
        module = self._loader.load_provider()
        gateway = Gateway(name, backend, _nested(config), self._loader.load)
        if self._adapter_file is None:
            return self._application(gateway, class_path)
        defined = [
            each
            for each in vars(module).values()
            if isinstance(each, type) and each.__module__ == module.__name__
        ]
        adapters = [each for each in defined if issubclass(each, Adapter)]
        if len(adapters) != 1:
            fail(
                f"{self._adapter_file} must define one subclass of sandglass.Adapter, and has {len(adapters)}"
            )
        engine.current.life.environment.update(adapters[0].environment)
        return adapters[0](gateway)

    def _traceback(self, task_id: int, problem: bytes) -> str:
        task = engine.tasks.get(task_id)
        advice = supplies.advice(problem.decode(errors="replace")) if self._adapter_file else ""
        return f"{stacks.format_task(task) if task else ''}\n{advice}".strip()

    def _end(self) -> None:
        engine.end_tasks()
        tasks.forget_spawned()
        self._lives.clear()
        images = self._loader.images
        images.take_back()
        gc.collect()
        if images.made != self._images_frozen.get(self._loader):
            # Kept modules, and the libraries that they imported, are here to stay, so stop scanning them.
            self._images_frozen[self._loader] = images.made
            gc.freeze()


def _stack(task_id: int) -> tuple[engine.StackFrame, ...]:
    task = engine.tasks.get(task_id)
    return stacks.stack_from(task.greenlet.gr_frame, task.inherited) if task else ()


def _nested(flat: tuple[Any, ...]) -> dict[str, Any]:
    """The settings as their file would give them: nested, and whole numbers as integers."""
    nested: dict[str, Any] = {}
    for key, value in flat:
        *sections, name = key.split(".")
        section = nested
        for part in sections:
            section = section.setdefault(part, {})
        section[name] = int(value) if isinstance(value, float) and value.is_integer() else value
    return nested


def _drive(driver: Driver, method: str, arguments: tuple[Any, ...]) -> tuple[object, object]:
    try:
        return None, getattr(driver, method)(*arguments)
    except engine.RunEnded:
        raise
    except BaseException as error:
        if is_crash(method, error):
            fail(f"the guest crashed in {method}\n{stacks.format_error(error)}")
        return (type(error).__name__, str(error).encode(errors="replace")), None
