"""Sets the default search beside `random`, on the rarest causes of managers that have no native twin."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import product

from harness import Sandglass, print_heading, print_row

STRATEGIES = ("mix", "random")
HARDEST = 10


def print_finds(
    sandglass: Sandglass, managers: dict[str, list[object]], seeds: int, seconds: int, jobs: int
) -> None:
    """A cause is the harder, the fewer searches of either strategy find it. One that a single search has
    found says little, and is left out."""
    finds: Counter[tuple[str, str, str]] = Counter()
    spent: Counter[str] = Counter()
    titles = {}

    def search(job: tuple[str, int, str]) -> None:
        manager, seed, strategy = job
        flags = ["--strategy", strategy, "--seed", seed, "--time", f"{seconds}s", "--jobs", 1, "--no-shrink"]
        result = sandglass.result("check", *managers[manager], *flags)
        spent[strategy] += result["timing"]["search_cpu_seconds"]
        for cause in result["causes"]:
            finds[manager, cause["id"], strategy] += 1
            titles[manager, cause["id"]] = cause["title"]

    with ThreadPoolExecutor(jobs) as pool:
        list(pool.map(search, product(managers, range(1, seeds + 1), STRATEGIES)))
    totals = {cause: sum(finds[(*cause, strategy)] for strategy in STRATEGIES) for cause in sorted(titles)}
    hardest = sorted((cause for cause in totals if totals[cause] > 1), key=totals.__getitem__)[:HARDEST]
    print_heading("manager", "cause", *(f"of {seeds} searches by `{each}`" for each in STRATEGIES))
    for cause in hardest:
        print_row([cause[0], titles[cause], *(finds[(*cause, strategy)] for strategy in STRATEGIES)])
    print()
    for strategy in STRATEGIES:
        found = sum(finds[(*cause, strategy)] for cause in hardest)
        in_all = sum(finds[(*cause, strategy)] > 0 for cause in totals)
        print(
            f"`{strategy}` has {found} finds of those in {spent[strategy]:.0f} CPU-seconds, "
            f"and {in_all} of all {len(totals)} causes."
        )
