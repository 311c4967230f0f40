"""The parts of deer-flow that must not run: they would import the whole application, or read its files."""

from __future__ import annotations

from types import ModuleType, SimpleNamespace
from typing import Any

from sandglass_guest import engine
from sandglass_guest.application import hollow_package

from . import frameworks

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
        return name.lower() if name.isupper() else self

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


def get_app_config(*_source: object) -> object:
    life = engine.current.life
    life.was_observed = True
    return life.driver.adapter.app_config


class _AppConfig:
    current = from_file = staticmethod(get_app_config)


def _gateway_member(name: str) -> object:
    """Every request is allowed."""
    if name.startswith("__"):
        raise AttributeError(name)
    return (
        (lambda *_arguments, **_keywords: lambda route: route)
        if name.startswith("require_")
        else get_app_config
    )


def replacement(name: str) -> ModuleType | None:
    if name in _HOLLOW:
        return hollow_package(name)
    if name in _CONFIG:
        return hollow_package(name, get_app_config=get_app_config, AppConfig=_AppConfig)
    if name.startswith(_UNRELATED) or name in _OF_THE_GATEWAY:
        module = ModuleType(name)
        vars(module)["__getattr__"] = _gateway_member if name in _OF_THE_GATEWAY else _INERT.__getattr__
        return module
    return frameworks.stand_in(name)
