"""Searches real code with no scenario given, and looks for the known live races among the findings."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness import FORGETS, Sandglass

# Under `hostile` alone, `stale-owner` is folded into a race at the same site that needs no fault.
SEARCHES = (("standard", 2560), ("hostile", 3200))


def like(case: str, function: str = "", needs: set[str] | None = None) -> Callable[[Any], bool]:
    """`needs` are faults of which the finding must need one; if empty, it must need none."""

    def fits(finding: Any) -> bool:
        faults = set(finding["faults"])
        return (
            case in f"{finding['invariant']}/{finding['kind']}"
            and function in " ".join(finding["path"])
            and (needs is None or bool(faults & needs) or faults == needs)
        )

    return fits


RACES = {
    "stale-owner": like("cross-instance-kill/in-use", "_destroy_warm_entry", FORGETS),
    "flush-mid-stop": like("cross-instance-kill/mid-stop", needs=FORGETS),
    "unmarked-rollback": like("-kill", "_register_created_sandbox"),
    "port-reuse": like("tenant-isolation/port-after-death"),
    "last-taker-evicts": like("-kill/shared", "_evict_oldest_warm", set()),
    "long-call-reaped": like("self-kill/in-use", "_destroy_tracked", set()),
    "upload-500": like("acquire-then-get/upload-500"),
}


def measure(sandglass: Sandglass, checkout: Path) -> str:
    results = [
        sandglass.result(
            "check", "--profile", profile, "--runs", runs, "--jobs", 2, *sandglass.guest(checkout)
        )
        for profile, runs in SEARCHES
    ]
    findings = [finding for result in results for finding in result["findings"]]
    missed = [name for name, fits in RACES.items() if not any(map(fits, findings))]
    whole, search = (
        sum(each["timing"][key] for each in results) for key in ("wall_seconds", "search_seconds")
    )
    found = f"{len(RACES) - len(missed)} of {len(RACES)}" + (f" (not {', '.join(missed)})" if missed else "")
    return (
        f"{found} in {whole:.0f} s: {search:.0f} s to search, and the rest to shrink {len(findings)} findings"
    )
