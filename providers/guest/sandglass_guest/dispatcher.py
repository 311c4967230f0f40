"""Carries out the engine's commands: begin and end a run, start a task, show a stack."""

from __future__ import annotations

import gc
from functools import partial
from pathlib import Path
from typing import Any

from . import containment, coverage, engine, stacks
from .applications.application import Application, Deployment
from .applications.deer_flow import DeerFlow
from .applications.ragflow import RagFlow
from .life import Life
from .loader import Loader
from .points import Points
from .refusal import fail
from .seams import files, tasks

_APPLICATIONS: dict[str, type[Application]] = {"deerflow": DeerFlow, "agent": RagFlow}


class Dispatcher:
    def __init__(self, checkout: Path, import_root: Path) -> None:
        self._checkout = checkout
        self._import_root = import_root
        self._loaders: dict[tuple[str, Points], Loader] = {}
        self._lives: dict[int, Life] = {}
        self._images_frozen: dict[Loader, int] = {}
        self._loader: Loader
        self._application: type[Application]
        self._deployment: Deployment

    def serve(self, command: tuple[Any, ...]) -> None:
        engine.serve(
            command,
            assigners={"invoke": self._invoke, "thread": tasks.assign_spawned},
            questions={
                "begin": self._begin,
                "end": self._end,
                "stack": _stack,
                "traceback": _traceback,
                "coverage": coverage.report,
            },
        )

    def _begin(
        self,
        detailed: bool,
        class_path: str,
        backend: str,
        config: tuple[Any, ...],
        awaited: tuple[str, ...],
        between_lines: bool,
    ) -> None:
        application = self._application = _APPLICATIONS[class_path.partition(".")[0]]
        module = class_path.partition(":")[0]
        points = Points(frozenset(awaited), between_lines)
        if (module, points) not in self._loaders:
            self._loaders[module, points] = Loader(
                self._checkout, self._import_root, module, application.replacement, points
            )
        loader = self._loader = self._loaders[module, points]
        self._deployment = Deployment(loader.load, loader.load_provider, class_path, backend, dict(config))
        files.disk.reset(str(self._checkout), serves_files=backend == "host")
        containment.limit_run()
        engine.detailed = detailed
        engine.running = True

    def _invoke(
        self, task: int, caller: int, number: int, method: str, arguments: tuple[Any, ...]
    ) -> engine.Assignment:
        if method == "boot":
            life = self._lives[number] = Life(arguments[0], dict(self._application.ENVIRONMENT))
            life.adapter = self._application(self._deployment)
            arguments = ()
        life = self._lives[number]
        return task, life, caller, (), partial(_call_adapter, life.adapter, method, arguments)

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


def _traceback(task_id: int) -> str:
    task = engine.tasks.get(task_id)
    return stacks.format_task(task) if task else ""


def _call_adapter(adapter: Application, method: str, arguments: tuple[Any, ...]) -> tuple[object, object]:
    try:
        return None, getattr(adapter, method)(*arguments)
    except engine.RunEnded:
        raise
    except BaseException as error:
        if adapter.is_crash(method, error):
            fail(f"the guest crashed in {method}\n{stacks.format_error(error)}")
        return (type(error).__name__, str(error).encode(errors="replace")), None
