"""Imports the provider's log of violating and of healthy runs, and counts what `run` makes of each."""

import re
from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice
from typing import Any

from harness import Sandglass, make_parser, print_heading, print_row
from live import generated


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--checkout", help="without it, the native provider")
    parser.add_argument("--provider", default="aio")
    parser.add_argument("--runs", type=int, default=4000, help="for each log")
    parser.add_argument("--count", type=int, default=50)
    parser.add_argument("--profile", default="standard")
    parser.add_argument("--strategy", default="mix")
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    sandglass = Sandglass(options.sandglass, options.python)
    guest = sandglass.guest(options.checkout) if options.checkout else []
    code = ["--jobs", 1, *guest]
    # With a baseline there is no scouting, which would give each seed the same simplest race.
    nothing_known = sandglass.write("baseline.json", {"format": 1, "model": 2, "findings": []})

    def first_violation(seed: int) -> tuple[str, str]:
        """The gravest cause of the seed's first violating run, and that whole run's log."""
        search = ["--profile", options.profile, "--strategy", options.strategy, "--fail-fast", "--no-shrink"]
        search += ["--provider", options.provider, "--baseline", nothing_known]
        for runs in count(10_000, 10_000):
            if findings := sandglass.result("check", *search, "--seed", seed, "--runs", runs, *code)[
                "findings"
            ]:
                break
        run = sandglass.write(f"{seed}.json", findings[0]["scenario"])
        return findings[0]["cause"], sandglass.text("replay", run, "--log", *code)

    def healthy_log(seed: int) -> str:
        """Empty unless the run holds, with no failed caller."""
        run = sandglass.write(f"healthy-{seed}.json", generated(seed))
        result = sandglass.result("replay", run, *code)
        is_healthy = result["verdict"] == "holds" and not result["errors"]
        return sandglass.text("replay", run, "--log", *code) if is_healthy else ""

    def judged(number: int, log: str) -> Any:
        # The default provider is read by its table, which is what a user with no checkout gets.
        source = [] if options.provider == "aio" else ["--provider", options.provider, *guest]
        imported = sandglass.run("import", sandglass.write(f"log-{number}.log", log), *source)
        if imported.returncode != 0:
            return {"verdict": "inconclusive", "causes": [], "findings": []}
        scenario = sandglass.write(f"log-{number}.json", imported.stdout)
        return sandglass.result("run", scenario, "--runs", options.runs, "--no-shrink", *code)

    print_heading("logs", "same cause back", "any finding", "inconclusive", "holds")
    with ThreadPoolExecutor(options.jobs) as pool:
        causes, logs = zip(*pool.map(first_violation, range(1, options.count + 1)))
        stripped = [re.sub(r"(?m)^\S+ +\| ", "", log) for log in logs]
        wanted = options.count if options.provider == "aio" else 0
        healthy = list(islice(filter(None, map(healthy_log, count(1))), wanted))
        for label, texts in (
            ("with gateway prefixes", logs),
            ("prefixes stripped", stripped),
            ("healthy", healthy),
        ):
            if not texts:
                continue
            results = list(pool.map(judged, count(), texts))
            back = sum(
                cause in [each["id"] for each in result["causes"]] for cause, result in zip(causes, results)
            )
            verdicts = [result["verdict"] for result in results]
            found = sum(bool(result["findings"]) for result in results)
            same = "" if texts is healthy else f"{back} of {len(results)}"
            print_row([label, same, found, verdicts.count("inconclusive"), verdicts.count("holds")])


if __name__ == "__main__":
    main()
