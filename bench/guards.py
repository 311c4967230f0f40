"""Switches off each guard of the native AIO provider, and measures how soon each strategy notices."""

import math
import statistics
from concurrent.futures import ThreadPoolExecutor

from harness import Sandglass, print_heading, print_row
from hunt import Budget, Catch, Hunt, difference, findings_of_long_searches, same_hours

# The provider's own races hide a guard's that has the same site. A milder profile has fewer of them, and the
# fixes take most away. Each setting also knows the findings of those that it names.
SETTINGS: dict[str, tuple[tuple[str, ...], list[str]]] = {
    "`standard`": (("--profile", "standard"), []),
    "`hostile`": (("--profile", "hostile"), ["`standard`"]),
    "`hostile`, provisioner": (("--profile", "hostile", "--backend", "provisioner"), []),
    "`hostile`, all fixes": (("--profile", "hostile", "--with", "all"), []),
}
TRIAL_SEED = 0
SHORT_TRIAL_SECONDS = 1
HARDEST = 10
SEEDS_TO_GIVE_UP = 3
SAME_HOURS = 4000


class Mutants:
    def __init__(self, sandglass: Sandglass, seconds: int) -> None:
        self._seconds = seconds
        found = {name: findings_of_long_searches(sandglass, flags) for name, (flags, _) in SETTINGS.items()}
        self._hunts = {
            name: Hunt(sandglass, [finding for each in (name, *milder) for finding in found[each]])
            for name, (_, milder) in SETTINGS.items()
        }

    def setting_for(self, guard: str, default: str, baseline: str) -> str | None:
        """The first in which a short trial of either strategy notices, or else a long one of the default."""
        for seconds, strategies in ((SHORT_TRIAL_SECONDS, (default, baseline)), (self._seconds, (default,))):
            for setting in SETTINGS:
                if any(self._catch(guard, setting, each, TRIAL_SEED, seconds).case for each in strategies):
                    return setting
        return None

    def median(self, guard: str, setting: str, strategy: str, seeds: int) -> Catch:
        catches: list[Catch] = []
        cases: list[str] = []
        # Once over half have missed, so has the median.
        while len(catches) < seeds and 2 * (len(catches) - len(cases)) < seeds:
            catches.append(self._catch(guard, setting, strategy, len(catches) + 1, self._seconds))
            cases = [each.case for each in catches if each.case]
            if len(catches) == SEEDS_TO_GIVE_UP and not cases:
                break
        if 2 * len(cases) <= seeds:
            return Catch(statistics.median(each.seconds for each in catches if not each.case), 0, None)
        seconds = statistics.median(each.seconds for each in catches)
        return Catch(seconds, statistics.median(each.runs for each in catches), statistics.mode(cases))

    def _catch(self, guard: str, setting: str, strategy: str, seed: int, seconds: int) -> Catch:
        search = ["--strategy", strategy, "--without", guard, *SETTINGS[setting][0]]
        return self._hunts[setting].catch(search, seed, Budget(seconds=seconds))


def measure(sandglass: Sandglass, strategies: list[str], seeds: int, seconds: int) -> tuple[str, str]:
    """Prints tables. Returns how many were caught, and the first strategy's lead over the last."""
    mutants = Mutants(sandglass, seconds)
    guards = [row["name"] for row in sandglass.listed("guards")]

    def medians(guard: str) -> tuple[str, list[Catch]]:
        setting = mutants.setting_for(guard, strategies[0], strategies[-1])
        return (
            (setting, [mutants.median(guard, setting, each, seeds) for each in strategies])
            if setting
            else ("", [])
        )

    print_heading("without the guard", "under", "breaks", *(f"`{strategy}`" for strategy in strategies))
    caught, survivors = [], {}
    with ThreadPoolExecutor(2) as pool:
        for guard, (setting, row) in zip(guards, pool.map(medians, guards)):
            case = next((each.case for each in row if each.case), None)
            if case:
                print_row([f"`{guard}`", setting, f"`{case}`", *row])
                caught.append(row)
            else:
                survivors[guard] = f"on a few seeds, under {setting}" if row else "no"
    print_heading("without the guard", "caught", "on the same hours")
    plain = same_hours(sandglass, SAME_HOURS)
    for guard, verdict in survivors.items():
        print_row(
            [
                f"`{guard}`",
                verdict,
                difference(same_hours(sandglass, SAME_HOURS, ["--without", guard]), plain),
            ]
        )
    hardest = sorted(caught, key=lambda row: row[0].seconds * row[-1].seconds)[-HARDEST:]
    lead = math.exp(statistics.fmean(math.log(row[-1].seconds / row[0].seconds) for row in hardest))
    return f"{sum(row[0].case is not None for row in caught)} of {len(guards)}", f"{lead:.1f} times less"
