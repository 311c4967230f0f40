"""What an adapter has supplied. It is kept among its life's modules, to be reused with them."""

from __future__ import annotations

from typing import Any

from . import engine
from .refusal import package_stand_in


def register(name: str, members: dict[str, object]) -> None:
    module = engine.current.life.modules[name] = package_stand_in(name)
    module.__dict__.update(members)


def find(name: str) -> Any:
    return engine.current.life.modules.get(name)


def advice(problem: str) -> str:
    """How an adapter can supply what a run was refused."""
    what = problem.removeprefix("not modelled: ")
    if what == problem:
        return ""
    if what.startswith("docker "):
        return f'To supply it, call sandglass.supply_docker("{what.split()[1]}", function) in the adapter.'
    if what.startswith(("Redis.", "the Redis command ")):
        command = what.replace(".", " ").split()[-1].upper()
        return f'To supply it, call sandglass.supply_redis("{command}", lua_script) in the adapter.'
    if " " in what or what[0].isupper():
        return "To supply it, replace its module with sandglass.supply_module in the adapter."
    module, _, member = what.rpartition(".")
    return (
        f'To supply it, call sandglass.supply_module("{module}", {member}=...) before the import; '
        f'or sandglass.allow_import("{module}") if it touches neither time, threads nor the machine.'
    )
