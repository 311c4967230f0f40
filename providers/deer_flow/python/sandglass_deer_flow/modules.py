"""The parts of deer-flow that must not run: they would import the whole application, or read its files."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from types import ModuleType, SimpleNamespace
from typing import Any

from .frameworks import stand_in

_HOLLOW = (
    *("app", "app.gateway", "app.gateway.routers", "deerflow"),
    *(
        f"deerflow.{name}"
        for name in "agents agents.middlewares community runtime subagents tools uploads utils".split()
    ),
)
_CONFIG = ("deerflow.config", "deerflow.config.app_config")
_UNRELATED = (
    "deerflow.skills",
    "deerflow.integrations",
    "deerflow.checkpoint_patches",
    "deerflow.extensions",
)
_OF_THE_GATEWAY = ("app.gateway.authz", "app.gateway.deps")


class _Inert(int):
    """A part of the application that has nothing to do with sandboxes: absent, empty, silent and false."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        if name.isupper():
            # Docker mounts nothing at a relative path.
            return "/" * name.endswith(("_DIR", "_PATH")) + name.lower()
        return self

    def __call__(self, *_arguments: object, **_keywords: object) -> _Inert:
        return self

    def __or__(self, _other: object) -> Any:
        return self

    def __iter__(self) -> Any:
        return iter(())

    def __str__(self) -> str:
        return "/nonexistent"


class Section(SimpleNamespace):
    def __getattr__(self, name: str) -> Any:
        return getattr(_INERT, name)


_INERT = _Inert()


def app_config_with(section: object) -> Section:
    return Section(
        sandbox=section, skills=Section(container_path="/mnt/skills"), uploads={}, stream_bridge=None
    )


def _gateway_member(get_app_config: Callable[..., object], name: str) -> object:
    """Every request is allowed."""
    if name.startswith("__"):
        raise AttributeError(name)
    return (
        (lambda *_arguments, **_keywords: lambda route: route)
        if name.startswith("require_")
        else get_app_config
    )


def replacement(
    name: str, hollow_package: Callable[..., ModuleType], get_app_config: Callable[..., object]
) -> ModuleType | None:
    """A hollow package has the members that it is given, and imports its other exports on demand."""
    if name in _HOLLOW:
        return hollow_package(name)
    if name in _CONFIG:
        readers = dict.fromkeys(("current", "from_file"), staticmethod(get_app_config))
        return hollow_package(name, get_app_config=get_app_config, AppConfig=type("AppConfig", (), readers))
    if name.startswith(_UNRELATED) or name in _OF_THE_GATEWAY:
        module = ModuleType(name)
        vars(module)["__getattr__"] = (
            partial(_gateway_member, get_app_config) if name in _OF_THE_GATEWAY else _INERT.__getattr__
        )
        return module
    return stand_in(name)
