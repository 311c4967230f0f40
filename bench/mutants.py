"""Plants small bugs in a scratch copy of a checkout's AIO provider, and reports which the search catches."""

import ast
import random
import re
import shutil
import statistics
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from editing import FUNCTIONS, called_in
from harness import HALVES, Sandglass, print_heading, print_row
from hunt import Catch, Hunt, cost_shifts, difference, same_hours

PACKAGE = Path("backend/packages/harness/deerflow/community")
FILES = ("aio_sandbox/aio_sandbox_provider.py", "aio_sandbox/ownership/redis.py", "warm_pool_lifecycle.py")
# The functions that decide a sandbox's life, and not its mounts or config.
LIFECYCLE = re.compile(
    "acquire|reuse|reclaim|register_[cd]|create_sandbox|destroy|release|evict|reap"
    "|idle_s|owner|lease|teardown|adopt|reconcile|forget|drop"
)
STRATEGIES = ("mix", "random")
SAME_HOURS = 30
VISIBLE_SHIFT = 0.05
HARDEST = 10
PLAIN_TURNS = {
    "format": 1,
    "config": {"ownership": {"type": "redis"}},
    "steps": [
        {"at": 30 * index, "do": "turn", "on": "A", "thread": thread, "async": thread == "t2", "for": 5}
        for index, thread in enumerate(("t1", "t1", "t2", "t2"))
    ],
}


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
        if not isinstance(function, FUNCTIONS) or not LIFECYCLE.search(function.name):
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
            elif isinstance(node, ast.Expr) and called_in(node.value):
                if re.match(r"(await )?(asyncio\.to_thread\()?self\.", ast.unparse(node)):
                    dropped = replaced(source, node.value, b"None")
                    yield Mutant(file, node.lineno, f"drop `{called_in(node.value)}`", dropped)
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


def drawn(checkout: Path, half: str, count: int) -> list[Mutant]:
    every = [each for file in FILES for each in mutants_of(file, (checkout / PACKAGE / file).read_bytes())]
    random.Random(2).shuffle(every)
    print(f"\n{min(count, len(every[HALVES[half]]))} mutants of {len(every)}")
    return sorted(every[HALVES[half]][:count], key=lambda each: (each.file, each.line))


@dataclass(frozen=True)
class Fate:
    kind: str
    detail: str
    catches: tuple[Catch, ...] = ()


def fate_of(sandglass: Sandglass, hunt: Hunt, code: list[object], seconds: int, plain_hours: Any) -> Fate:
    """A mutant on which an ordinary turn fails needs no search, and so counts for no strategy."""
    ordinary = sandglass.result("replay", sandglass.write(f"plain-{id(code)}.json", PLAIN_TURNS), *code)
    if ordinary["error"] or ordinary["errors"]:
        return Fate("crashes", "")
    catches = tuple(hunt.catch(strategy, seconds, code) for strategy in STRATEGIES)
    if case := next((each.case for each in catches if each.case), None):
        return Fate("crashes", "") if case == "a crash" else Fate("caught", f"`{case}`", catches)
    hours = same_hours(sandglass, SAME_HOURS, code)
    is_visible = max(cost_shifts(hours, plain_hours).values()) > VISIBLE_SHIFT
    return Fate("costs more" if is_visible else "no effect seen", difference(hours, plain_hours), catches)


def print_catches(
    sandglass: Sandglass, checkout: Path, chosen: list[Mutant], seconds: int, jobs: int
) -> None:
    hunt = Hunt(sandglass, [], sandglass.guest(checkout))
    plain_hours = same_hours(sandglass, SAME_HOURS, sandglass.guest(checkout))

    def judge(mutant: Mutant) -> Fate:
        copy = sandglass.copy_with(checkout, PACKAGE / mutant.file, mutant.source)
        try:
            return fate_of(sandglass, hunt, sandglass.guest(copy), seconds, plain_hours)
        finally:
            shutil.rmtree(copy)

    print_heading("line", "change", "fate", "", *(f"`{strategy}`" for strategy in STRATEGIES))
    fates = []
    with ThreadPoolExecutor(jobs) as pool:
        for mutant, fate in zip(chosen, pool.map(judge, chosen)):
            fates.append(fate)
            place = f"{Path(mutant.file).name}:{mutant.line}"
            print_row([place, mutant.change, fate.kind, fate.detail, *fate.catches])
    print(
        "\n" + ", ".join(f"{kind}: {count}" for kind, count in Counter(each.kind for each in fates).items())
    )
    caught = [each.catches for each in fates if each.kind == "caught"]
    for index, strategy in enumerate(STRATEGIES):
        print(f"{strategy} catches {sum(each[index].case is not None for each in caught)}")
    if hardest := sorted(caught, key=lambda each: each[0].seconds * each[-1].seconds)[-HARDEST:]:
        lead = statistics.geometric_mean(each[-1].seconds / each[0].seconds for each in hardest)
        print(f"On the {len(hardest)} hardest, {STRATEGIES[0]} is {lead:.1f} times sooner.")
