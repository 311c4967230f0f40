"""What each fix of the native AIO provider costs, and what remains with all of them."""

from collections import Counter
from typing import Any

from harness import FORGETS, Sandglass, print_heading, print_row

COST_RUNS = 4000
REMAINDER_RUNS = 1_000_000
EXITS = {"crash", "shutdown"}


def print_costs(sandglass: Sandglass) -> None:
    """On the same random hours, so that each fix meets the same callers and faults."""
    print_heading("`--with`", "kills", "failed turns in 1,000", "idle sandbox-seconds a turn")
    for fix in ("", *(row["name"] for row in sandglass.listed("fixes")), "all"):
        search = [
            "--strategy",
            "random",
            "--runs",
            COST_RUNS,
            "--no-shrink",
            *(["--with", fix] if fix else []),
        ]
        result = sandglass.result("check", *search)
        kills = sum(each["count"] for each in result["findings"] if each["invariant"].endswith("-kill"))
        cost = result["measures"]["all"]
        failed, idle = 1000 * cost["failed"] / cost["callers"], cost["idle_ms"] / 1000 / cost["callers"]
        print_row([f"`{fix}`" if fix else "none", kills, f"{failed:.1f}", f"{idle:.1f}"])


def cause_of(finding: Any) -> str:
    faults = set(finding["faults"])
    if faults & FORGETS:
        return "the store forgets"
    in_memory = finding["scenario"]["config"].get("ownership", {}).get("type") != "redis"
    return "a memory store ends with its gateway" if in_memory and faults & EXITS else "other"


def print_remainder(sandglass: Sandglass, runs: int) -> None:
    search = ("check", "--with", "all", "--runs", runs)
    result = sandglass.result(*search)
    findings = result["findings"]
    counts: Counter[tuple[str, str]] = Counter()
    for finding in findings:
        cause = cause_of(finding)
        needs = ", ".join(finding["faults"]) or "no fault" if cause == "other" else cause
        counts[needs, f"{finding['invariant']}/{finding['kind']}"] += finding["count"]
    print_heading("with all fixes, it needs", "breaks", "runs")
    for (needs, case), count in sorted(counts.items()):
        print_row([needs, f"`{case}`", f"{count:,}"])
    # A run in which the store forgot by the way may have been folded into a finding that needs it to.
    other_faults = ",".join(sorted(set(result["faults_fired"]) - FORGETS))
    unfolded = sandglass.result(*search, "--fault", other_faults)["findings"]
    others = {each["id"]: each["summary"] for each in findings + unfolded if cause_of(each) == "other"}
    for finding_id, summary in others.items():
        print(f"unexplained: {finding_id} {summary}")


def print_tables(sandglass: Sandglass) -> None:
    print_costs(sandglass)
    print_remainder(sandglass, REMAINDER_RUNS)
