"""Searches a mutant until a cause that the provider does not have without the mutation."""

import json
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import Sandglass

Flags = Sequence[object]
REFERENCE_RUNS = 60_000
RUNS_UNMUTATED = 20
SEED_STEP = 10_000
# An entry's counterexample is left out, since replaying it would catch a mutant with no search.
ENTRY_KEYS = ("id", "cause", "invariant", "kind", "path", "decision", "decided_by", "faults")
COSTS = {"failed callers": "failed", "cold starts": "cold_starts", "idle time": "idle_ms"}


@dataclass(frozen=True)
class Catch:
    """With no case the search found nothing, and this is what it had spent."""

    seconds: float
    case: str | None

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s" if self.case else "no"


def same_hours(sandglass: Sandglass, runs: int, flags: Flags) -> Any:
    """Random ones, since under a strategy that learns, one difference steers every later run."""
    return sandglass.result(
        "check", "--strategy", "random", "--runs", runs, "--no-shrink", "--jobs", 1, *flags
    )


def cost_shifts(mutated: Any, plain: Any) -> dict[str, float]:
    ours, theirs = (each["measures"]["all"] for each in (mutated, plain))
    return {
        name: ours[key] / ours["callers"] / (theirs[key] / theirs["callers"]) - 1
        for name, key in COSTS.items()
    }


def difference(mutated: Any, plain: Any) -> str:
    if mutated["digest"] == plain["digest"]:
        return "every run is the same, event for event"
    return ", ".join(f"{name} {shift:+.0%}" for name, shift in cost_shifts(mutated, plain).items())


class Hunt:
    def __init__(self, sandglass: Sandglass, setting: Flags, original: Flags = ()) -> None:
        """`original` names the unmutated code, unless that is the native provider."""
        self._sandglass = sandglass
        self._setting = setting
        self._original = original
        # The native provider has the causes of the real code, and can be searched far longer.
        baseline = self._new_path()
        accept = ["--baseline", baseline, "--update-baseline", "--reason", "the provider's own"]
        sandglass.result("check", *setting, "--runs", REFERENCE_RUNS, "--seed", 1000, *accept)
        self._known = json.loads(baseline.read_text())["findings"]

    def catch(self, strategy: str, seconds: float, mutant: Flags) -> Catch:
        known, spent, seed = list(self._known), 0.0, 1
        while spent < seconds:
            entries = [{key: each[key] for key in ENTRY_KEYS if key in each} for each in known]
            search = ["--baseline", self._file({"format": 1, "model": 2, "findings": entries})]
            search += ["--strategy", strategy, "--time", f"{seconds - spent:.3f}s", "--seed", seed]
            result = self._sandglass.result(
                "check", *self._setting, *search, "--fail-fast", "--no-shrink", "--jobs", 1, *mutant
            )
            spent += result["timing"]["search_cpu_seconds"]
            if result["verdict"] == "error":
                return Catch(spent, "a crash")
            new = [finding for finding in result["findings"] if not finding["known"]]
            if own := [each for each in new if self._is_own(each)]:
                return Catch(spent, f"{own[0]['invariant']}/{own[0]['kind']}")
            if not new:
                break
            # A rare cause of the provider itself has stopped the search. Another seed goes on with it.
            known += new
            seed += SEED_STEP
        return Catch(spent, None)

    def _is_own(self, finding: Any) -> bool:
        unmutated = self._file({**finding["scenario"], "without": []})
        result = self._sandglass.result(
            "run", unmutated, "--runs", RUNS_UNMUTATED, "--no-shrink", "--jobs", 1, *self._original
        )
        return finding["cause"] not in [each["id"] for each in result["causes"]]

    def _new_path(self) -> Path:
        return Path(self._sandglass.scratch.name, f"{uuid.uuid4()}.json")

    def _file(self, content: object) -> Path:
        return self._sandglass.write(self._new_path().name, content)
