"""Switches off each guard of the native AIO provider, and measures how soon each strategy notices."""

import math
import statistics
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from harness import Sandglass, make_parser, print_heading, print_row

SITE = ("invariant", "kind", "path")
# The guard for unready sandboxes matters only where a peer can be handed one.
BACKENDS = {"claim-before-unready-destroy": "provisioner"}
HARDEST = 10


@dataclass(frozen=True)
class Catch:
    """One search. If it found nothing, these are what it had spent."""

    seconds: float
    runs: int
    case: str | None


@dataclass(frozen=True)
class Median:
    seconds: float
    runs: float
    case: str | None

    def __str__(self) -> str:
        return f"{self.runs:,.0f} runs, {self.seconds:.3f} s" if self.case else f"over {self.seconds:.0f} s"


class Mutants:
    def __init__(self, sandglass: Sandglass, reference_runs: int) -> None:
        self._sandglass = sandglass
        self._known: dict[str, list[Any]] = {"docker": [], "provisioner": []}
        for backend, known in self._known.items():
            for profile in ("steady", "standard", "hostile"):
                search = [
                    "--backend",
                    backend,
                    "--profile",
                    profile,
                    "--seed",
                    1000,
                    "--runs",
                    reference_runs,
                ]
                known += sandglass.result("check", *search)["findings"]

    def median(self, guard: str, strategy: str, seeds: int, budget: list[object]) -> Median:
        catches: list[Catch] = []
        # Once over half have missed, so has the median.
        while len(catches) < seeds and 2 * sum(each.case is None for each in catches) <= seeds:
            catches.append(self.catch(guard, strategy, len(catches) + 1, budget))
        cases = [each.case for each in catches if each.case]
        if 2 * len(cases) <= seeds:
            return Median(statistics.median(each.seconds for each in catches if not each.case), 0, None)
        seconds = statistics.median(each.seconds for each in catches)
        return Median(seconds, statistics.median(each.runs for each in catches), statistics.mode(cases))

    def catch(self, guard: str, strategy: str, seed: int, budget: list[object]) -> Catch:
        backend = BACKENDS.get(guard, "docker")
        while True:
            known = [{key: each[key] for key in ("id", "faults", *SITE)} for each in self._known[backend]]
            baseline = self._sandglass.write(f"{guard}.json", {"format": 1, "findings": known})
            search = [
                "--backend",
                backend,
                "--profile",
                "hostile",
                "--strategy",
                strategy,
                "--seed",
                seed,
                *budget,
            ]
            result = self._sandglass.result(
                "check", *search, "--without", guard, "--baseline", baseline, "--fail-fast", "--jobs", 1
            )
            new = [finding for finding in result["findings"] if not finding["known"]]
            own = [finding for finding in new if not self._also_with_guard(guard, finding)]
            if own or not new:
                case = f"{own[0]['invariant']}/{own[0]['kind']}" if own else None
                return Catch(result["timing"]["search_cpu_seconds"], result["runs"], case)
            # The unmutated provider has it too, so the search is made again with it known.
            self._known[backend] += new

    def _also_with_guard(self, guard: str, finding: Any) -> bool:
        scenario = self._sandglass.write(f"{guard}-on.json", {**finding["scenario"], "without": []})
        found = self._sandglass.result("run", scenario, "--runs", 50, "--no-shrink", "--jobs", 1)["findings"]
        return any(all(other[key] == finding[key] for key in SITE) for other in found)


def measure(sandglass: Sandglass, strategies: list[str], seeds: int, seconds: int, only: list[str]) -> float:
    """Prints the table. Returns how many times sooner the first strategy is than the last, on the hardest."""
    mutants = Mutants(sandglass, reference_runs=100_000)
    guards = only or [row["name"] for row in sandglass.listed("guards")]
    budget: list[object] = ["--time", f"{seconds}s"]

    def medians(guard: str) -> list[Median]:
        return [mutants.median(guard, strategy, seeds, budget) for strategy in strategies]

    print_heading("without the guard", "breaks", *(f"`{strategy}`" for strategy in strategies))
    caught = []
    with ThreadPoolExecutor(2) as pool:
        for guard, row in zip(guards, pool.map(medians, guards)):
            case = next((each.case for each in row if each.case), None)
            print_row([f"`{guard}`", f"`{case}`" if case else "nothing new", *row])
            if case:
                caught.append(row)
    hardest = sorted(caught, key=lambda row: row[0].seconds * row[-1].seconds)[-HARDEST:]
    return math.exp(statistics.fmean(math.log(row[-1].seconds / row[0].seconds) for row in hardest))


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("guards", nargs="*", help="all by default")
    parser.add_argument("--strategies", default="mix,random")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--seconds", type=int, default=10, help="for each search")
    options = parser.parse_args()
    sandglass = Sandglass(options.sandglass, options.python)
    ratio = measure(sandglass, options.strategies.split(","), options.seeds, options.seconds, options.guards)
    print(f"\nOn the {HARDEST} hardest, the first strategy takes {ratio:.1f} times less than the last.")


if __name__ == "__main__":
    main()
