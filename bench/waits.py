"""How much CPU time a user waits for each kind of answer about real code."""

import statistics
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from editing import Change, edited
from edits import LOG, PROVIDER
from harness import Sandglass, print_heading, print_row

MOST_RUNS = 20_000
OTHER_CODE = "backend/packages/harness/deerflow/models/factory.py"
NEW_FUNCTION = b"\n\ndef default_model():\n    return None\n"
# With shrinking, about a minute.
SEARCH_TIME = "40s"


def print_harmless_diff(builds: list[Sandglass], checkout: Path, jobs: int) -> None:
    source = (checkout / PROVIDER).read_text()

    def tree(function: str, change: Change) -> Path:
        return builds[0].copy_with(checkout, PROVIDER, edited(source, function, change).encode())

    def cell(build: Sandglass, head: Path) -> str:
        result, usage = build.measured("diff", "--base", base, "--head", *build.guest(head)[1:], "--jobs", 1)
        return f"{usage.seconds:.1f} s, {result['verdict']}"

    # An edit writes its file anew, so the base's is written the same way.
    base = tree("release", lambda *_: None)
    other_source = (base / OTHER_CODE).read_bytes()
    heads = {
        "a new function in other code": builds[0].copy_with(base, OTHER_CODE, other_source + NEW_FUNCTION),
        "a log line under a lock": tree("release", LOG),
    }
    print_heading("the default `diff` of", *(build.program for build in builds))
    with ThreadPoolExecutor(jobs) as pool:
        rows = {name: [pool.submit(cell, build, head) for build in builds] for name, head in heads.items()}
        for name, cells in rows.items():
            print_row([name, *(each.result() for each in cells)])


def print_first_violation(builds: list[Sandglass], checkout: Path, seeds: int, jobs: int) -> None:
    search = ["--profile", "steady", "--invariant", "tenant-isolation", "--fail-fast", "--no-shrink"]
    search += ["--runs", str(MOST_RUNS), "--jobs", "1"]

    def cell(build: Sandglass, pool: ThreadPoolExecutor) -> str:
        def seconds(seed: int) -> float:
            result, usage = build.measured("check", *search, "--seed", seed, *build.guest(checkout))
            return usage.seconds if result["findings"] else float("inf")

        times = sorted(pool.map(seconds, range(1, seeds + 1)))
        return f"{statistics.median(times):.1f} s ({times[0]:.1f} to {times[-1]:.1f})"

    print_heading("", *(build.program for build in builds))
    with ThreadPoolExecutor(jobs) as pool:
        print_row(["the first `tenant-isolation` under `steady`", *(cell(build, pool) for build in builds)])


def print_causes_by_seed(sandglass: Sandglass, checkout: Path, seeds: int, jobs: int) -> None:
    def search(seed: int) -> tuple[Any, float]:
        flags = ["--time", SEARCH_TIME, "--seed", seed, "--jobs", 1, *sandglass.guest(checkout)]
        result, usage = sandglass.measured("check", *flags)
        return result["causes"], usage.seconds

    with ThreadPoolExecutor(jobs) as pool:
        found, times = zip(*pool.map(search, range(1, seeds + 1)))
    print_heading("cause", "title", f"of {seeds} seeds")
    titles = {cause["id"]: cause["title"] for causes in found for cause in causes}
    for cause, count in Counter(cause["id"] for causes in found for cause in causes).most_common():
        print_row([f"`{cause}`", titles[cause], count])
    counts = ", ".join(str(len(causes)) for causes in found)
    print(f"\nA check of {SEARCH_TIME} takes {statistics.median(times):.0f} s, and explains {counts} causes.")
