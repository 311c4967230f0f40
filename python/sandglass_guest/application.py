"""What the built-in adapters need beyond the public API."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any, ClassVar

from sandglass import Adapter, Gateway, Server

from . import conventions, engine
from .conventions import Conventions
from .refusal import Unmodelled
from .stand_ins import STAND_INS


class Application(Adapter):
    """Drives any of one application's providers."""

    conventions: ClassVar[Conventions] = Conventions()

    def __init__(self, gateway: Gateway, class_path: str) -> None:
        super().__init__(gateway)
        module, _, name = class_path.partition(":")
        self.class_path = class_path
        self.provider_class: Any = getattr(gateway.import_module(module), name)
        self.provider: Any = None

    @classmethod
    def adopt_conventions(cls) -> None:
        conventions.current = cls.conventions
        STAND_INS.update({module.__name__: module for module in cls.conventions.stand_ins})

    def own_servers(self) -> Sequence[Server]:
        return ()

    def make_agent_runtime(self) -> Any:
        """What plays the application's own callers; or None, to call the provider directly. See `Driver`."""
        return None

    @staticmethod
    def tested_module(class_path: str) -> str:
        """The module or package whose coverage counts."""
        return class_path.partition(":")[0]

    @staticmethod
    def preload(import_module: Callable[[str], ModuleType], class_path: str) -> None:
        """Imports what every life needs. Later lives get those modules restored, which is quicker."""
        import_module(class_path.partition(":")[0])

    @staticmethod
    def replacement(name: str) -> ModuleType | None:
        """A stand-in for one of the application's modules or dependencies, if it must not run."""
        return None


def hollow_package(name: str, /, **members: object) -> ModuleType:
    """A package that imports each of its exports only when that is asked for."""
    package = ModuleType(name)

    def exported(member: str) -> Any:
        loader = engine.current.life.loader
        source = None if member.startswith("__") else loader.sources.exports(name).get(member)
        return getattr(loader.load(source[0]), source[1]) if source else getattr(Unmodelled(name), member)

    vars(package).update(members, __path__=[], __getattr__=exported)
    return package
