"""Imports the provider's log of violating runs, and counts how often `run` gives the invariant back."""

import re
from concurrent.futures import ThreadPoolExecutor
from itertools import count

from harness import Sandglass, make_parser, print_heading, print_row


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--checkout", help="a deer-flow checkout; without it, the native provider")
    parser.add_argument("--count", type=int, default=50)
    parser.add_argument("--profile", default="standard")
    parser.add_argument("--strategy", default="mix")
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    sandglass = Sandglass(options.sandglass, options.python)
    code = ["--jobs", 1, *(sandglass.guest(options.checkout) if options.checkout else [])]

    def first_violation(seed: int) -> tuple[str, str]:
        """The gravest invariant that the seed's first violating run breaks, and that whole run's log."""
        search = ["--profile", options.profile, "--strategy", options.strategy, "--fail-fast", "--no-shrink"]
        for runs in count(10_000, 10_000):
            if findings := sandglass.result("check", *search, "--seed", seed, "--runs", runs, *code)[
                "findings"
            ]:
                break
        run = sandglass.write(f"{seed}.json", findings[0]["scenario"])
        return findings[0]["invariant"], sandglass.text("replay", run, "--log", *code)

    def comes_back(name: str, invariant: str, log: str) -> tuple[bool, int, int]:
        scenario = sandglass.write(
            f"{name}.json", sandglass.text("import", sandglass.write(f"{name}.log", log))
        )
        result = sandglass.result("run", scenario, "--no-shrink", *code)
        outcome = result["scenarios"][0]
        found = any(finding["invariant"] == invariant for finding in result["findings"])
        return found, outcome["log_matched"], outcome["log_events"]

    print_heading("logs", "same invariant back", "events matched in order", "seeds that missed")
    with ThreadPoolExecutor(options.jobs) as pool:
        seeds = range(1, options.count + 1)
        invariants, logs = zip(*pool.map(first_violation, seeds))
        stripped = [re.sub(r"(?m)^\S+ +\| ", "", log) for log in logs]
        for label, texts in (("with gateway prefixes", logs), ("prefixes stripped", stripped)):
            found, matched, events = zip(
                *pool.map(comes_back, (f"log-{seed}" for seed in seeds), invariants, texts)
            )
            missed = " ".join(str(seed) for seed, back in zip(seeds, found) if not back)
            print_row(
                [label, f"{sum(found)} of {len(found)}", f"{sum(matched):,} of {sum(events):,}", missed]
            )


if __name__ == "__main__":
    main()
