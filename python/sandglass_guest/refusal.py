"""What is not modelled ends the run with its name. It is no exception, so the guest cannot swallow it."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, wraps
from types import FunctionType, ModuleType
from typing import Any, NoReturn

from .engine import call

# The packages whose stand-in can give way to the real one, and those for which it has.
WITH_STAND_IN = frozenset({"httpx", "pydantic", "redis", "requests"})
real: frozenset[str] = frozenset()
USE_A_THREAD = (
    "A gateway is one process. An adapter can put a thread in its place, with sandglass.supply_module."
)


@cache
def is_installed(package: str) -> bool:
    return any(finder.find_spec(package, None) for finder in sys.meta_path)


class Refused(BaseException):
    pass


_raises: ContextVar[bool] = ContextVar("refusals raise", default=False)


@contextmanager
def as_exceptions() -> Iterator[None]:
    """For sandglass's own code, where it has another way to go."""
    token = _raises.set(True)
    try:
        yield
    finally:
        _raises.reset(token)


def fail(reason: str) -> NoReturn:
    if _raises.get():
        raise Refused(reason)
    call("fail", reason.encode(errors="replace"))
    raise AssertionError("the engine answered a failure")


def refuse(what: str, package: str = "", advice: str = "") -> NoReturn:
    """`package` is the one whose stand-in lacks it."""
    if package in WITH_STAND_IN and is_installed(package):
        why = f"the stand-in does not model {what}, so it needs the real package {package}"
        call("need_real", why.encode(errors="replace"), package)
    if package in WITH_STAND_IN:
        advice = f"Install {package} for {sys.executable}, and sandglass runs the real one. {advice}"
    fail(f"not modelled: {what}\n{advice}".strip())


class Unmodelled:
    """May be imported, named and passed around, but not used."""

    def __init__(self, name: str, package: str = "", advice: str = "") -> None:
        self._name, self._package, self._advice = name, package, advice

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("__"):
            raise AttributeError(attribute)
        return type(self)(f"{self._name}.{attribute}", self._package, self._advice)

    def _in_annotation(self, _other: object) -> Unmodelled:
        return self

    def _use(self, *_arguments: object, **_keywords: object) -> NoReturn:
        self._refuse()

    def _refuse(self) -> NoReturn:
        refuse(self._name, self._package, self._advice)

    __or__ = __ror__ = __getitem__ = _in_annotation
    __call__ = __bool__ = __iter__ = __enter__ = __aenter__ = __await__ = __mro_entries__ = _use
    __instancecheck__ = __subclasscheck__ = __str__ = __eq__ = __lt__ = __gt__ = __le__ = __ge__ = _use
    __len__ = __contains__ = __add__ = __radd__ = __int__ = __float__ = _use
    __hash__ = object.__hash__


class _Missing(Unmodelled):
    def _refuse(self) -> NoReturn:
        fail(
            f"not modelled: {self._name}, because the module {self._package} is missing\n"
            f"Install it for {sys.executable}, or choose another Python with --python. {self._advice}"
        )


def _module_of(name: str, kind: type[Unmodelled]) -> ModuleType:
    package = name.partition(".")[0]
    module = ModuleType(name)

    def other_member(member: str) -> object:
        if member.startswith("__") and member != "__version__":
            raise AttributeError(member)
        advice = (
            f'An adapter can supply it: sandglass.supply_module("{name}", {member}=...), before the import.'
        )
        value: object = kind(f"{name}.{member}", package, advice)
        if member.endswith(("Error", "Exception")):
            # An `except` clause needs a class. Nothing here raises this one.
            value = type(member, (Exception,), {})
            setattr(module, member, value)
        return value

    vars(module)["__getattr__"] = other_member
    return module


@cache
def missing_module(name: str) -> ModuleType:
    """Code may import much that has no bearing on sandboxes, so only a use of it is refused."""
    return _module_of(name, _Missing)


def _taking_nothing_else(function: Any, label: str, package: str) -> Any:
    """A call that does not fit the stand-in may well fit the real thing."""
    if not isinstance(function, FunctionType) or inspect.iscoroutinefunction(function):
        return function

    @wraps(function)
    def checked(*arguments: object, **keywords: object) -> object:
        try:
            return function(*arguments, **keywords)
        except TypeError as error:
            if error.__traceback__ and error.__traceback__.tb_next is None:
                refuse(f"this call of {label} ({str(error).partition('() ')[2]})", package)
            raise

    return checked


class Partial:
    """A stand-in for a class. Its public attributes that are not defined here are unmodelled."""

    _package = ""

    def __init_subclass__(cls, package: str = "") -> None:
        cls._package = package or cls._package
        for name, member in list(vars(cls).items()):
            if isinstance(member, FunctionType) and (name[0] != "_" or name == "__init__"):
                setattr(cls, name, _taking_nothing_else(member, f"{cls.__name__}.{name}", cls._package))

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("_"):
            raise AttributeError(attribute)
        return Unmodelled(f"{type(self).__name__}.{attribute}", self._package)


def package_stand_in(name: str, /, **members: object) -> ModuleType:
    """A third-party module with only these members modelled."""
    module = _module_of(name, Unmodelled)
    for member, value in members.items():
        setattr(module, member, _taking_nothing_else(value, f"{name}.{member}", name.partition(".")[0]))
    return module
