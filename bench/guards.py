"""Switches off each guard of the native AIO provider, and measures how soon each strategy notices."""

import math
import statistics
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from harness import SITE, Sandglass, print_heading, print_row

# The guard for unready sandboxes matters only where a peer can be handed one.
ON_PROVISIONER = "claim-before-unready-destroy"
# The provider's own races hide a guard's that has the same site. A milder profile has fewer of them, and the
# fixes take most away. A guard is measured in the first of these where a trial search notices it.
SETTINGS = {
    "`standard`": ("--profile", "standard"),
    "`hostile`": ("--profile", "hostile"),
    "`hostile`, all fixes": ("--profile", "hostile", "--with", "all"),
}
TRIAL_SEED = 0
HARDEST = 10
SEEDS_TO_GIVE_UP = 3

Flags = tuple[str, ...]


@dataclass(frozen=True)
class Catch:
    """One search, or the median of several. With no case it found nothing, and this is what it had spent."""

    seconds: float
    runs: float
    case: str | None

    def __str__(self) -> str:
        return f"{self.runs:,.0f} runs, {self.seconds:.3f} s" if self.case else f"over {self.seconds:.0f} s"


class Mutants:
    def __init__(self, sandglass: Sandglass, seconds: int) -> None:
        self._sandglass = sandglass
        self._seconds = seconds
        self._known: dict[Flags, list[Any]] = {}
        self._lock = threading.Lock()

    def median(self, guard: str, strategy: str, seeds: int, flags: Flags) -> Catch:
        catches: list[Catch] = []
        cases: list[str] = []
        # Once over half have missed, so has the median.
        while len(catches) < seeds and 2 * (len(catches) - len(cases)) <= seeds:
            catches.append(self.catch(guard, strategy, len(catches) + 1, flags))
            cases = [each.case for each in catches if each.case]
            if len(catches) == SEEDS_TO_GIVE_UP and not cases:
                break
        if 2 * len(cases) <= seeds:
            return Catch(statistics.median(each.seconds for each in catches if not each.case), 0, None)
        seconds = statistics.median(each.seconds for each in catches)
        return Catch(seconds, statistics.median(each.runs for each in catches), statistics.mode(cases))

    def catch(self, guard: str, strategy: str, seed: int, flags: Flags) -> Catch:
        with self._lock:
            if flags not in self._known:
                self._known[flags] = self._sandglass.known_findings(*flags)
        search = ["--strategy", strategy, "--seed", seed, "--time", self._seconds]
        search += [*flags, "--without", guard, "--fail-fast", "--no-shrink", "--jobs", 1]
        while True:
            baseline = self._sandglass.baseline(f"{guard}.json", self._known[flags])
            result = self._sandglass.result("check", *search, "--baseline", baseline)
            new = [finding for finding in result["findings"] if not finding["known"]]
            guarded = [self._with_guard(guard, finding) for finding in new]
            own = [finding for finding, twins in zip(new, guarded) if not twins]
            if own or not new:
                case = f"{own[0]['invariant']}/{own[0]['kind']}" if own else None
                return Catch(result["timing"]["search_cpu_seconds"], result["runs"], case)
            # The unmutated provider has it too, so the search is made again with it known.
            self._known[flags] += new + [twin for twins in guarded for twin in twins]

    def _with_guard(self, guard: str, finding: Any) -> list[Any]:
        scenario = self._sandglass.write(f"{guard}-on.json", {**finding["scenario"], "without": []})
        search = ["--runs", 50, "--invariant", finding["invariant"], "--jobs", 1]
        found = self._sandglass.result("run", scenario, *search)["findings"]
        return [other for other in found if all(other[key] == finding[key] for key in SITE)]


def measure(sandglass: Sandglass, strategies: list[str], seeds: int, seconds: int) -> tuple[str, str]:
    """Prints a table. Returns how many were caught, and the first strategy's lead over the last."""
    mutants = Mutants(sandglass, seconds)
    guards = [row["name"] for row in sandglass.listed("guards")]

    def medians(guard: str) -> tuple[str, str, list[Catch]]:
        backend: Flags = ("--backend", "provisioner") if guard == ON_PROVISIONER else ()
        for setting, flags in SETTINGS.items():
            if case := mutants.catch(guard, strategies[0], TRIAL_SEED, flags + backend).case:
                row = [mutants.median(guard, strategy, seeds, flags + backend) for strategy in strategies]
                return setting, f"`{row[0].case or case}`", row
        return "", "nothing new", []

    print_heading("without the guard", "under", "breaks", *(f"`{strategy}`" for strategy in strategies))
    noticed = []
    with ThreadPoolExecutor(2) as pool:
        for guard, (setting, breaks, row) in zip(guards, pool.map(medians, guards)):
            print_row([f"`{guard}`", setting, breaks, *row, *[""] * (len(strategies) - len(row))])
            noticed += [row] if row else []
    caught = [row for row in noticed if any(each.case for each in row)]
    hardest = sorted(caught, key=lambda row: row[0].seconds * row[-1].seconds)[-HARDEST:]
    lead = math.exp(statistics.fmean(math.log(row[-1].seconds / row[0].seconds) for row in hardest))
    return f"{sum(row[0].case is not None for row in noticed)} of {len(guards)}", f"{lead:.1f} times less"
