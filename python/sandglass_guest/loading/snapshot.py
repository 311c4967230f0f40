"""Puts freshly loaded modules back as they were, which is far cheaper than loading them again."""

from __future__ import annotations

import datetime
import re
import sys
import types
import weakref
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from decimal import Decimal
from functools import _lru_cache_wrapper, partial
from itertools import chain
from operator import is_
from pathlib import PosixPath, PurePosixPath
from types import FunctionType, MappingProxyType, ModuleType
from typing import Any

from ..engine import Task
from ..machine.threads import local

_BUILT_IN_TYPE = 1 << 8  # Py_TPFLAGS_IMMUTABLETYPE
_METADATA = (
    *("__builtins__", "__annotations__", "__all__", "__path__", "__spec__", "__loader__"),
    *("__dataclass_fields__", "__pydantic_", "__signature__"),
)
_ABSENT = object()
_STATELESS = (
    *(type(None), bool, int, float, str, bytes, range, object, re.Pattern, ContextVar),
    *(types.CodeType, ModuleType, types.GenericAlias, types.UnionType),
    *(types.GetSetDescriptorType, types.MemberDescriptorType, types.WrapperDescriptorType),
    *(types.MethodDescriptorType, types.EllipsisType, types.NotImplementedType, weakref.ref),
    *(
        datetime.datetime,
        datetime.date,
        datetime.timedelta,
        datetime.timezone,
        Decimal,
        PosixPath,
        PurePosixPath,
    ),
)
_STATELESS_MODULES = (
    "typing.",
    "typing_extensions.",
    "_abc.",
    "__future__.",
    "collections._tuplegetter",
    "collections.abc._Callable",
)
# Built-in objects whose only state is these attributes, which cannot be rebound.
_HOLDERS: dict[type, tuple[str, ...]] = {
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    property: ("fget", "fset", "fdel"),
    partial: ("func", "args", "keywords"),
    types.MethodType: ("__func__", "__self__"),
    types.BuiltinFunctionType: ("__self__",),
}


class Opaque(Exception):
    """The modules hold something whose state cannot be seen, such as an iterator or a cache in C."""


def _has_state_in_c(kind: Any, slots: int) -> bool:
    pointers = slots + ("__dict__" in vars(kind)) + ("__weakref__" in vars(kind))
    return bool(
        kind.__flags__ & _BUILT_IN_TYPE or kind.__basicsize__ > kind.__base__.__basicsize__ + 8 * pointers
    )


class _Namespace:
    """A module's or a class's."""

    def __init__(self, owner: object) -> None:
        self._owner = owner
        self.live = vars(owner)
        self.saved = dict(self.live)

    def is_intact(self) -> bool:
        return len(self.live) == len(self.saved) and all(map(is_, self.live.values(), self.saved.values()))

    # Writing to a namespace undoes the interpreter's specialisation of the code that uses it.
    def restore(self) -> None:
        for name in [name for name in self.live if name not in self.saved]:
            delattr(self._owner, name)
        for name, value in self.saved.items():
            if self.live.get(name, _ABSENT) is not value:
                setattr(self._owner, name, value)


class Snapshot:
    def __init__(self, modules: Iterable[ModuleType], more: object, outside: object) -> None:
        """Covers all that the modules and `more` can reach, short of `outside`. Raises Opaque."""
        own = list(modules)
        self._module_names = {module.__name__ for module in own}
        self._seen: dict[int, object] = {id(outside): outside}
        # What shared modules hold would not be made afresh either.
        for shared in filter(lambda each: type(each) is ModuleType, list(sys.modules.values())):
            self._seen.update({id(value): value for value in vars(shared).values()})
        self._steady: list[_Namespace] = []
        self._restorers: list[Callable[[], object]] = []
        self._bare_functions: list[dict[str, object]] = []
        self._pending = [more]
        for module in own:
            self._keep_namespace(module)
        while self._pending:
            value = self._pending.pop()
            if id(value) not in self._seen:
                self._seen[id(value)] = value
                self._keep(value)
        self._watch(self._steady)

    def _watch(self, namespaces: list[_Namespace]) -> None:
        """Most namespaces never change, and one pass in C over all of them shows it."""
        self._steady = namespaces
        self._live_values = [each.live.values() for each in namespaces]
        self._sizes = [len(each.saved) for each in namespaces]
        self._saved_values = [value for each in namespaces for value in each.saved.values()]

    def restore(self) -> None:
        if list(map(len, self._live_values)) != self._sizes or not all(
            map(is_, chain.from_iterable(self._live_values), self._saved_values)
        ):
            self._restorers += [each.restore for each in self._steady if not each.is_intact()]
            self._watch([each for each in self._steady if each.is_intact()])
        for restore in self._restorers:
            restore()
        for attributes in filter(None, self._bare_functions):
            attributes.clear()

    def _keep(self, value: Any) -> None:
        kind = type(value)
        if kind in _STATELESS or f"{kind.__module__}.{kind.__name__}".startswith(_STATELESS_MODULES):
            return
        # A thread's own attributes are kept with the thread.
        if issubclass(kind, local):
            return
        if issubclass(kind, type):
            if value.__module__ in self._module_names:
                self._keep_namespace(value)
        elif kind is frozenset or (issubclass(kind, tuple) and not kind.__dictoffset__):
            self._pending += value
        elif kind is _lru_cache_wrapper and value.cache_info().currsize == 0:
            self._pending.append(vars(value))
            self._restorers.append(value.cache_clear)
        elif kind is MappingProxyType:
            self._pending += value.values()
        elif kind in (dict, OrderedDict, defaultdict, set, list, deque):
            self._keep_container(value)
        elif kind in _HOLDERS:
            self._pending += [getattr(value, name) for name in _HOLDERS[kind]]
        elif kind is FunctionType:
            self._keep_function(value)
        else:
            self._keep_instance(value)

    def _keep_namespace(self, owner: object) -> None:
        namespace = _Namespace(owner)
        self._pending += [value for name, value in namespace.saved.items() if not name.startswith(_METADATA)]
        self._steady.append(namespace)

    def _keep_container(self, container: Any) -> None:
        saved = container.copy()
        self._pending += [*saved, *saved.values()] if isinstance(saved, dict) else saved
        refill = container.extend if isinstance(saved, (list, deque)) else container.update
        self._restorers += [container.clear, partial(refill, saved)]

    def _keep_function(self, function: FunctionType) -> None:
        self._pending += [function.__defaults__, function.__kwdefaults__]
        if function.__dict__:
            self._pending.append(function.__dict__)
        else:
            self._bare_functions.append(function.__dict__)
        for cell in function.__closure__ or ():
            self._keep_attribute(cell, "cell_contents")

    def _keep_instance(self, instance: object) -> None:
        for kind in type(instance).__mro__:
            if kind in _STATELESS:
                continue
            slots = [
                name for name, member in vars(kind).items() if isinstance(member, types.MemberDescriptorType)
            ]
            if kind is Task or _has_state_in_c(kind, len(slots)):
                raise Opaque
            for name in slots:
                self._keep_attribute(instance, name)
        if type(instance).__dictoffset__:
            self._pending.append(vars(instance))

    def _keep_attribute(self, owner: object, name: str) -> None:
        try:
            value = object.__getattribute__(owner, name)
        except (AttributeError, ValueError):
            raise Opaque from None
        self._pending.append(value)
        self._restorers.append(partial(object.__setattr__, owner, name, value))
