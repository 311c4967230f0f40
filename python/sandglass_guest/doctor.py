"""What in the loaded code could not be simulated, whether or not a run has reached it."""

from __future__ import annotations

import ast
import sys
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

from . import refusal, stacks, supplies
from .loading.loader import Loader
from .loading.sources import is_optional_import
from .servers import hosts, programs
from .stand_ins import STAND_INS

_NEW_PROCESS = (
    "multiprocessing.Process",
    "multiprocessing.Pool",
    "concurrent.futures.ProcessPoolExecutor",
    "os.fork",
    "os.system",
)
_RUNS_PROGRAM = ("subprocess.", "asyncio.create_subprocess_")
_SENDS_REQUEST = ("requests.", "httpx.", "urllib.request.")


def problems_in(loader: Loader) -> Iterator[str]:
    for file in loader.tested_files():
        first_lines: dict[str, int] = {}
        for line, problem in sorted(_examine(file, loader)):
            first_lines.setdefault(problem, line)
        yield from (f"{stacks.guest_files[file]}:{line}: {problem}" for problem, line in first_lines.items())


def _running_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """Leaves out what is there for a type checker."""
    yield node
    if isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING"):
        return
    annotations = getattr(node, "annotation", None), getattr(node, "returns", None)
    for child in ast.iter_child_nodes(node):
        if child not in annotations:
            yield from _running_nodes(child)


def _examine(file: str, loader: Loader) -> Iterator[tuple[int, str]]:
    nodes = list(_running_nodes(ast.parse(Path(file).read_bytes())))
    imported: dict[str, str] = {}
    for node in nodes:
        if isinstance(node, ast.Import):
            modules = [each.name for each in node.names]
            imported |= {each.asname: each.name for each in node.names if each.asname}
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            modules = [node.module]
            imported |= {each.asname or each.name: f"{node.module}.{each.name}" for each in node.names}
        else:
            continue
        for name in modules if not is_optional_import(file, node.lineno) else ():
            if loader.is_missing(name) and ("module", name) not in supplies.ever_supplied:
                yield node.lineno, f"the module {name} is missing\nInstall it for {sys.executable}."
    for node in nodes:
        if isinstance(node, ast.Call):
            first, dot, rest = ast.unparse(node.func).partition(".")
            if problem := _problem_of_call(imported.get(first, first) + dot + rest, _first_word(node)):
                yield node.lineno, problem


def _first_word(call: ast.Call) -> str:
    """What a call's first argument begins with, where that is written out."""
    node: ast.AST | None = next(iter(call.args), None)
    while isinstance(node, (ast.List, ast.Tuple, ast.JoinedStr)):
        node = next(ast.iter_child_nodes(node), None)
    text = node.value if isinstance(node, ast.Constant) else ""
    return text.partition(" ")[0] if isinstance(text, str) else ""


def _problem_of_call(function: str, word: str) -> str:
    module, _, member = function.rpartition(".")
    package = function.partition(".")[0]
    if function in _NEW_PROCESS:
        return f"not modelled: {function}\n{refusal.USE_A_THREAD}"
    if function.startswith(_RUNS_PROGRAM) and word and member.islower() and not programs.is_known(word):
        return f"not modelled: running {word!r}\n{programs.advice_for(word)}"
    if (
        function.startswith(_SENDS_REQUEST)
        and (host := urlsplit(word).hostname)
        and not hosts.may_be_known(host)
    ):
        return f"not modelled: the host {host}\n{hosts.advice_for(host)}"
    lacks_it = module in STAND_INS and member not in vars(STAND_INS[module]) and member.isidentifier()
    if lacks_it and ("module", module) not in supplies.ever_supplied:
        if package not in refusal.WITH_STAND_IN:
            return f"not modelled: {function}\nAn adapter can supply it, with sandglass.supply_module."
        if not refusal.is_installed(package):
            return f"not modelled: {function}\nInstall {package} for {sys.executable}."
    return ""
