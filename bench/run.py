"""Measures the search, and prints the tables of docs/performance.md, docs/search.md and docs/fixes.md."""

from collections.abc import Callable
from pathlib import Path

import fixes
import guards
import mutants
import speed
import waits
from harness import HALVES, Sandglass, make_parser

PARTS = ("kernel", "rates", "memory", "diff", "first", "causes", "fixes", "guards", "mutants")


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--checkout", required=True, type=Path, help="of deer-flow; it is not changed")
    parser.add_argument("--peer", help="another build of sandglass, to measure beside this one")
    parser.add_argument("--only", action="append", choices=PARTS)
    parser.add_argument("--jobs", type=int, default=2, help="searches at once, where CPU time is measured")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--mutants", type=int, default=30, help="of the real code")
    parser.add_argument("--half", choices=HALVES, default="published", help="of the mutants")
    parser.add_argument("--seconds", type=int, default=20, help="for each mutant and strategy")
    options = parser.parse_args()
    sandglass, checkout, jobs = Sandglass(options.sandglass, options.python), options.checkout, options.jobs
    builds = [sandglass, *([Sandglass(options.peer, options.python)] if options.peer else [])]
    parts: dict[str, Callable[[], None]] = {
        "kernel": lambda: speed.print_kernel(sandglass),
        "rates": lambda: speed.print_rates(builds, checkout),
        "memory": lambda: speed.print_memory(builds, checkout),
        "diff": lambda: waits.print_harmless_diff(builds, checkout, jobs),
        "first": lambda: waits.print_first_violation(builds, checkout, options.seeds, jobs),
        "causes": lambda: waits.print_causes_by_seed(sandglass, checkout, options.seeds, jobs),
        "fixes": lambda: fixes.print_tables(sandglass),
        "guards": lambda: guards.print_catches(sandglass, jobs),
        "mutants": lambda: mutants.print_catches(
            sandglass, checkout, mutants.drawn(checkout, options.half, options.mutants), options.seconds, jobs
        ),
    }
    for part in options.only or PARTS:
        parts[part]()


if __name__ == "__main__":
    main()
