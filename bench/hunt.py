"""Searches a mutant until a finding that the provider does not have without the mutation."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from harness import SITE, Sandglass

Flags = Sequence[object]
REFERENCE_SEARCHES = (("mix", 200_000), ("random", 20_000))
RUNS_UNMUTATED = 50
MERE_TIMING = {"stall", "suspend"}
SEED_STEP = 10_000


@dataclass(frozen=True)
class Budget:
    """One of the two."""

    seconds: float = 0
    runs: int = 0


@dataclass(frozen=True)
class Catch:
    """With no case the search found nothing, and this is what it had spent."""

    seconds: float
    runs: float
    case: str | None

    def __str__(self) -> str:
        return f"{self.seconds:.3f} s ({self.runs:,.0f})" if self.case else f"over {self.seconds:.0f} s"


def same_site(one: Any, other: Any) -> bool:
    return all(one[key] == other[key] for key in SITE)


def findings_of_long_searches(sandglass: Sandglass, flags: Flags) -> list[Any]:
    """Of the native provider, which has those of the real code and can be searched far longer."""
    found = []
    for strategy, runs in REFERENCE_SEARCHES:
        found += sandglass.result("check", "--strategy", strategy, "--runs", runs, "--seed", 1000, *flags)[
            "findings"
        ]
    return found


def same_hours(sandglass: Sandglass, runs: int, code: Flags = ()) -> Any:
    """Random ones, since under a strategy that learns, one difference steers every later run."""
    return sandglass.result(
        "check", "--strategy", "random", "--profile", "hostile", "--runs", runs, "--no-shrink", *code
    )


def difference(mutated: Any, plain: Any) -> str:
    if mutated["digest"] == plain["digest"]:
        return "every run is the same, event for event"
    ours, theirs = (each["measures"]["all"] for each in (mutated, plain))
    return "runs differ; " + ", ".join(
        f"{name} {ours[key] / ours['callers'] / (theirs[key] / theirs['callers']) - 1:+.0%}"
        for name, key in (
            ("failed callers", "failed"),
            ("cold starts", "cold_starts"),
            ("idle time", "idle_ms"),
        )
    )


class Hunt:
    def __init__(self, sandglass: Sandglass, known: list[Any], original: Flags = ()) -> None:
        """`original` names the unmutated code, unless that is the native provider."""
        self._sandglass = sandglass
        self._known = known
        self._original = original

    def catch(self, search: Flags, seed: int, budget: Budget, code: Flags = ()) -> Catch:
        seconds, runs = 0.0, 0
        while True:
            left: Flags = (
                ["--time", f"{budget.seconds - seconds:.3f}s"]
                if budget.seconds
                else ["--runs", budget.runs - runs]
            )
            result = self._search([*search, *left, "--seed", seed, *code])
            seconds += result["timing"]["search_cpu_seconds"]
            runs += result["runs"]
            new = [finding for finding in result["findings"] if not finding["known"]]
            if result["verdict"] == "error":
                return Catch(seconds, runs, "a breakdown")
            own = [f"{each['invariant']}/{each['kind']}" for each in new if self._is_own(each, code)]
            is_spent = seconds >= budget.seconds - 0.01 if budget.seconds else runs >= budget.runs
            if own or not new or is_spent:
                return Catch(seconds, runs, own[0] if own else None)
            # A rare finding of the provider itself has stopped the search. Another seed goes on with it.
            seed += SEED_STEP

    def _search(self, flags: Flags) -> Any:
        entries = [{key: each[key] for key in ("id", "faults", *SITE)} for each in list(self._known)]
        baseline = self._file({"format": 1, "findings": entries})
        return self._sandglass.result(
            "check", *flags, "--baseline", baseline, "--fail-fast", "--no-shrink", "--jobs", 1
        )

    def _is_own(self, finding: Any, code: Flags) -> bool:
        shrunk = (self._at_same_site(finding, finding["scenario"], 1, code) or [finding])[0]
        if len(set(shrunk["faults"]) - MERE_TIMING) > 1 and any(
            same_site(shrunk, each) for each in self._known
        ):
            # The provider has more such variants of its own than the long searches can list.
            self._known += [finding, shrunk]
            return False
        unmutated: object = {**shrunk["scenario"], "without": []}
        twins = self._at_same_site(finding, unmutated, RUNS_UNMUTATED, self._original)
        if twins:
            self._known += [finding, *twins]
        return not twins

    def _at_same_site(self, finding: Any, scenario: object, runs: int, code: Flags) -> list[Any]:
        search = ["--runs", runs, "--invariant", finding["invariant"], "--jobs", 1, *code]
        found = self._sandglass.result("run", self._file(scenario), *search)["findings"]
        return [other for other in found if same_site(other, finding)]

    def _file(self, content: object) -> object:
        return self._sandglass.write(f"{uuid.uuid4()}.json", content)
