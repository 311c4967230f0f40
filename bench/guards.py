"""Switches off each guard of the native AIO provider, and says whether the default search notices."""

from concurrent.futures import ThreadPoolExecutor

from harness import Sandglass, print_heading, print_row
from hunt import Hunt, difference, same_hours

# The provider's own races hide a guard's that has the same cause. A milder profile has fewer of them, and the
# fixes take most away.
SETTINGS = {
    "`standard`": ("--profile", "standard"),
    "`hostile`, all fixes": ("--profile", "hostile", "--with", "all"),
    "`hostile`, provisioner": ("--profile", "hostile", "--backend", "provisioner"),
}
SECONDS = 5
SAME_HOURS = 500


def print_catches(sandglass: Sandglass, jobs: int) -> None:
    hunts = {name: Hunt(sandglass, flags) for name, flags in SETTINGS.items()}
    plain = same_hours(sandglass, SAME_HOURS, ["--profile", "hostile"])

    def row(guard: str) -> list[object]:
        for name, hunt in hunts.items():
            if (catch := hunt.catch("mix", SECONDS, ["--without", guard])).case:
                return [f"`{guard}`", name, f"`{catch.case}`", catch]
        mutated = same_hours(sandglass, SAME_HOURS, ["--profile", "hostile", "--without", guard])
        return [f"`{guard}`", "", "", difference(mutated, plain)]

    print_heading("without the guard", "under", "breaks", "after, or else on the same hours")
    with ThreadPoolExecutor(jobs) as pool:
        for cells in pool.map(row, [each["name"] for each in sandglass.listed("guards")]):
            print_row(cells)
