"""What the applications' adapters have in common."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any, ClassVar

from ..refusal import Unmodelled


@dataclass(frozen=True)
class Deployment:
    """What one run is about."""

    load: Callable[[str], ModuleType]
    load_provider: Callable[[], ModuleType]
    class_path: str
    backend: str
    flat_config: dict[str, Any]

    def config(self) -> dict[str, Any]:
        """The settings as their file would give them: nested, and whole numbers as integers."""
        nested: dict[str, Any] = {}
        for key, value in self.flat_config.items():
            *sections, name = key.split(".")
            section = nested
            for part in sections:
                section = section.setdefault(part, {})
            section[name] = int(value) if isinstance(value, float) and value.is_integer() else value
        return nested


class Application:
    """Drives one gateway life's provider. The engine calls the public methods by name."""

    ENVIRONMENT: ClassVar[dict[str, str]] = {}
    # A gateway that cannot do these is broken, whatever the faults.
    MUST_SUCCEED: ClassVar[tuple[str, ...]] = ("boot",)
    # These use a handle, which the provider may have taken apart when it closed it.
    ON_HANDLE: ClassVar[tuple[str, ...]] = ()

    def __init__(self, deployment: Deployment) -> None:
        self.deployment = deployment
        self.provider_class: Any = None
        self.provider: Any = None

    @staticmethod
    def replacement(name: str) -> ModuleType | None:
        """A stand-in for one of the application's own modules, if it must not run."""
        raise NotImplementedError

    def boot(self) -> None:
        self.provider_class = getattr(
            self.deployment.load_provider(), self.deployment.class_path.partition(":")[2]
        )

    def is_crash(self, method: str, error: BaseException) -> bool:
        """Whether `error` is a mistake in the code, and not a failure that the provider reports."""
        if method in self.MUST_SUCCEED or isinstance(error, (SystemExit, KeyboardInterrupt)):
            return True
        if isinstance(error, (AttributeError, TypeError)):
            return method not in self.ON_HANDLE or "NoneType" not in str(error)
        return isinstance(error, (NameError, ImportError, SyntaxError, RecursionError, AssertionError))


def hollow_package(name: str, /, **members: object) -> ModuleType:
    """A package whose modules can be loaded without running its own imports of the whole application."""
    package = ModuleType(name)
    package.__dict__.update(members, __path__=[], __getattr__=Unmodelled(name).__getattr__)
    return package
