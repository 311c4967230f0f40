"""Measures the search, and prints the tables of docs/performance.md and docs/search.md."""

from collections.abc import Iterator
from pathlib import Path

import fixes
import guards
import known_races
import mutants
import speed
from harness import Sandglass, make_parser, print_heading, print_row

PARTS = ("speed", "live", "fixes", "guards", "mutants")


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--checkout", required=True, type=Path, help="of deer-flow; it is not changed")
    parser.add_argument("--only", action="append", choices=PARTS)
    parser.add_argument("--strategies", default="mix,random", help="to compare on the guards")
    parser.add_argument("--seeds", type=int, default=20, help="for each guard and strategy")
    parser.add_argument("--mutants", type=int, default=30, help="of the real code")
    options = parser.parse_args()
    sandglass, checkout = Sandglass(options.sandglass, options.python), options.checkout

    def rows(part: str) -> Iterator[speed.Row]:
        if part == "speed":
            yield from speed.speed(sandglass, checkout)
            yield from speed.scaling(sandglass)
            yield from speed.memory(sandglass, checkout)
        elif part == "live":
            yield "the six live races and upload-500", "60 s", known_races.measure(sandglass, checkout)
        elif part == "fixes":
            fixes.print_costs(sandglass)
            remainder = fixes.print_remainder(sandglass, 1_000_000)
            yield "all fixes, `standard`", "only what needs the backend's help", remainder
        elif part == "guards":
            caught, lead = guards.measure(sandglass, options.strategies.split(","), options.seeds, seconds=10)
            yield "guards caught within 10 CPU-seconds", "all with a visible effect", caught
            yield "the default against `random`, on the ten hardest", "10 times less", lead
        else:
            yield "mutants of the real code", "", mutants.measure(
                sandglass, checkout, options.mutants, runs=3200
            )

    table = [row for part in options.only or PARTS for row in rows(part)]
    print_heading("what", "target", "measured")
    for row in table:
        print_row(row)


if __name__ == "__main__":
    main()
