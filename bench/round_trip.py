"""Imports the provider's log of violating and of healthy runs, and counts what `run` makes of each."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from harness import Sandglass, make_parser, print_heading, print_row
from live import generated

MOST_RUNS = 20_000
NEAR_MISS_SEEDS = 6
# The import was tuned on the seeds before it.
FIRST_SEED = 2001


@dataclass(frozen=True)
class Run:
    scenario: Any
    cause: str | None
    log: str


class RoundTrip:
    def __init__(self, sandglass: Sandglass, options: Any) -> None:
        self._sandglass = sandglass
        self._options = options
        self._guest = sandglass.guest(options.checkout) if options.checkout else []
        self._code = ["--jobs", 1, *self._guest]
        self._numbers = count()
        # With a baseline there is no scouting, which would give each seed the same simplest race.
        self._nothing_known = self._file({"format": 1, "model": 2, "findings": []})

    def _file(self, content: object) -> object:
        return self._sandglass.write(f"{next(self._numbers)}.json", content)

    def _played(self, scenario: Any, is_wanted: Callable[[Any], object]) -> Run | None:
        file = self._file(scenario)
        result = self._sandglass.result("replay", file, *self._code)
        if not is_wanted(result):
            return None
        cause = result["causes"][0]["id"] if result["causes"] else None
        return Run(scenario, cause, self._sandglass.text("replay", file, "--log", *self._code))

    def violating(self, seed: int) -> Run | None:
        """The seed's first, with its gravest cause. The model finds it, where there is one."""
        options = self._options
        search = [
            "--provider",
            options.provider,
            "--profile",
            options.profile,
            "--strategy",
            options.strategy,
        ]
        search += ["--baseline", self._nothing_known, "--fail-fast", "--no-shrink", "--runs", MOST_RUNS]
        searched = ["--jobs", 1] if options.provider == "aio" else self._code
        findings = self._sandglass.result("check", *search, "--seed", seed, *searched)["findings"]
        return self._played(findings[0]["scenario"], lambda result: result["causes"]) if findings else None

    def healthy(self, seed: int) -> Run | None:
        return self._played(
            generated(seed), lambda result: result["verdict"] == "holds" and not result["errors"]
        )

    def near_miss(self, violating: Run) -> Run | None:
        """The same callers and faults, with other timing under which nothing breaks."""
        scenarios = ({**violating.scenario, "choices": {"seed": seed}} for seed in range(NEAR_MISS_SEEDS))
        for scenario in scenarios:
            if self._sandglass.result("replay", self._file(scenario))["verdict"] == "holds":
                return self._played(scenario, lambda result: result["verdict"] == "holds")
        return None

    def outcome(self, run: Run) -> list[str]:
        # The default provider is read by its table, which is what a user with no checkout gets.
        provider = self._options.provider
        source = [] if provider == "aio" else ["--provider", provider, *self._guest]
        imported = self._sandglass.run("import", self._file(run.log), *source)
        if imported.returncode != 0:
            return ["inconclusive"]
        budget = ["--runs", self._options.runs, "--no-shrink"]
        result = self._sandglass.result("run", self._file(imported.stdout), *budget, *self._code)
        causes = [each["id"] for each in result["causes"]]
        if run.cause and result["verdict"] == "holds" and self._options.keep:
            name = self._options.keep / f"{run.cause}-{next(self._numbers)}"
            name.with_suffix(".log").write_text(run.log)
            name.with_suffix(".json").write_text(json.dumps(run.scenario))
        return [result["verdict"], *["back"] * (run.cause in causes), *["found"] * bool(causes)]


def first(wanted: int, make: Callable[[int], Run | None], pool: ThreadPoolExecutor) -> list[Run]:
    runs: list[Run] = []
    seeds = count(FIRST_SEED)
    while len(runs) < wanted:
        runs += filter(None, pool.map(make, [next(seeds) for _ in range(wanted - len(runs))]))
    return runs


def stripped(runs: Iterable[Run]) -> list[Run]:
    return [Run(run.scenario, run.cause, re.sub(r"(?m)^\S+ +\| ", "", run.log)) for run in runs]


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--checkout", help="without it, the native provider")
    parser.add_argument("--provider", default="aio")
    parser.add_argument("--runs", type=int, default=4000, help="for each log")
    parser.add_argument("--count", type=int, default=50)
    parser.add_argument("--profile", default="standard")
    parser.add_argument("--strategy", default="mix")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--only-violating", action="store_true", help="leave the table's other rows out")
    parser.add_argument("--keep", type=Path, help="a folder for the violating logs that hold")
    options = parser.parse_args()
    trip = RoundTrip(Sandglass(options.sandglass, options.python), options)
    print_heading("logs", "of", "same cause back", "any finding", "inconclusive", "holds")
    with ThreadPoolExecutor(options.jobs) as pool:
        violating = first(options.count, trip.violating, pool)
        rows = {"violating": violating}
        if not options.only_violating:
            rows["the same, with no prefixes"] = stripped(violating)
        if options.provider == "aio" and not options.only_violating:
            rows["healthy"] = first(options.count, trip.healthy, pool)
            rows["near misses"] = list(filter(None, pool.map(trip.near_miss, violating)))
        for label, runs in rows.items():
            tally = Counter(word for words in pool.map(trip.outcome, runs) for word in words)
            print_row(
                [label, len(runs), *(tally[word] for word in ("back", "found", "inconclusive", "holds"))]
            )


if __name__ == "__main__":
    main()
