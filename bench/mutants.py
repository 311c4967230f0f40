"""Plants small bugs in a scratch copy of a checkout's AIO provider, and reports which the search catches."""

import ast
import random
import re
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import Sandglass, print_heading, print_row
from hunt import Budget, Hunt, difference, findings_of_long_searches, same_hours

PACKAGE = Path("backend/packages/harness/deerflow/community")
FILES = ("aio_sandbox/aio_sandbox_provider.py", "aio_sandbox/ownership/redis.py", "warm_pool_lifecycle.py")
# The functions that decide a sandbox's life, and not its mounts or config.
LIFECYCLE = re.compile(
    "acquire|reuse|reclaim|register_[cd]|create_sandbox|destroy|release|evict|reap"
    "|idle_s|owner|lease|teardown|adopt|reconcile|forget|drop"
)
SAME_HOURS = 300


@dataclass(frozen=True)
class Mutant:
    file: str
    line: int
    change: str
    source: bytes


def replaced(source: bytes, node: ast.expr, text: bytes) -> bytes:
    lines = source.splitlines(keepends=True)
    start = sum(map(len, lines[: node.lineno - 1])) + node.col_offset
    end = sum(map(len, lines[: (node.end_lineno or 0) - 1])) + (node.end_col_offset or 0)
    return source[:start] + text + source[end:]


def mutants_of(file: str, source: bytes) -> Iterator[Mutant]:
    for function in ast.walk(ast.parse(source)):
        if not isinstance(function, ast.FunctionDef) or not LIFECYCLE.search(function.name):
            continue
        for node in ast.walk(function):
            if isinstance(node, ast.If):
                test = ast.unparse(node.test)
                yield Mutant(
                    file,
                    node.lineno,
                    f"flip `{test[:60]}`",
                    replaced(source, node.test, f"not ({test})".encode()),
                )
            elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
                if (called := ast.unparse(node.value.func)).startswith("self."):
                    yield Mutant(file, node.lineno, f"drop `{called}`", replaced(source, node.value, b"None"))
    for found in re.finditer(rb"(?m)^ *if .*(==|~=).* then$", source):
        for operator in re.finditer(rb"==|~=", found[0]):
            start = found.start() + operator.start()
            flipped = source[:start] + (b"~=" if operator[0] == b"==" else b"==") + source[start + 2 :]
            yield Mutant(
                file,
                source.count(b"\n", 0, start) + 1,
                f"flip Lua's `{operator[0].decode()}` at column {operator.start()}",
                flipped,
            )


def never_ran(mutant: Mutant, result: Any) -> bool:
    return any(
        each["file"].endswith(mutant.file) and mutant.line in each["lines"]
        for each in result["coverage"]["unreached"]
    )


def measure(sandglass: Sandglass, checkout: Path, count: int, runs: int) -> str:
    """Prints a row for each mutant."""
    search = ["--profile", "hostile", "--strategy", "mix"]
    original = sandglass.guest(checkout)
    plain = sandglass.result("check", *search, "--runs", runs, "--no-shrink", *original)
    known = findings_of_long_searches(sandglass, ["--profile", "hostile"]) + plain["findings"]
    hunt = Hunt(sandglass, known, original)
    every = [
        mutant for file in FILES for mutant in mutants_of(file, (checkout / PACKAGE / file).read_bytes())
    ]
    chosen = sorted(
        random.Random(1).sample(every, min(count, len(every))), key=lambda each: (each.file, each.line)
    )

    plain_hours = same_hours(sandglass, SAME_HOURS, original)

    def verdict_on(number: int) -> tuple[str, str]:
        """What catches the mutant, or else what it changes."""
        copy = Path(sandglass.scratch.name, f"mutant-{number}")
        shutil.copytree(checkout / PACKAGE.parent, copy / PACKAGE.parent)
        (copy / PACKAGE / chosen[number].file).write_bytes(chosen[number].source)
        try:
            if never_ran(chosen[number], plain):
                return "", "the line never ran"
            if case := hunt.catch(search, 1, Budget(runs=runs), sandglass.guest(copy)).case:
                return f"`{case}`", ""
            return "", difference(same_hours(sandglass, SAME_HOURS, sandglass.guest(copy)), plain_hours)
        finally:
            shutil.rmtree(copy)

    print_heading("line", "change", "caught by", "or else, on the same hours")
    caught = 0
    with ThreadPoolExecutor(2) as pool:
        for mutant, verdict in zip(chosen, pool.map(verdict_on, range(len(chosen)))):
            caught += bool(verdict[0])
            print_row([f"{Path(mutant.file).name}:{mutant.line}", mutant.change, *verdict])
    return f"{caught} of {len(chosen)} caught, drawn from {len(every)}, in {runs:,} runs each"
