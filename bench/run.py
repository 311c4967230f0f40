"""Measures the search, and prints the tables of docs/performance.md, docs/search.md and docs/fixes.md."""

from collections.abc import Callable
from pathlib import Path

import fixes
import guards
import hardest
import mutants
import speed
import waits
from harness import HALVES, REPOSITORY, Sandglass, make_parser

PARTS = "kernel rates manager long memory diff first causes hardest fixes guards mutants".split()
# Named, so that no time goes on finding out that they are needed.
REAL = {
    "agentscope": ["--real", "httpx,pydantic,redis,requests"],
    "llm_sandbox": ["--real", "pydantic,requests"],
}


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--checkout", required=True, type=Path, help="of deer-flow; it is not changed")
    parser.add_argument("--agentscope", type=Path, help="a checkout, for the parts manager and hardest")
    parser.add_argument("--llm-sandbox", type=Path, help="a checkout, for the part hardest")
    parser.add_argument(
        "--clients-python", default=REPOSITORY / "build/python3.12/bin/python", help="for those"
    )
    parser.add_argument("--peer", help="another build of sandglass, to measure beside this one")
    parser.add_argument("--only", action="append", choices=PARTS)
    parser.add_argument("--jobs", type=int, default=2, help="searches at once, where CPU time is measured")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--mutants", type=int, default=30, help="of the real code")
    parser.add_argument("--half", choices=HALVES, default="published", help="of the mutants")
    parser.add_argument("--seconds", type=int, default=20, help="for each search of hardest and mutants")
    options = parser.parse_args()
    sandglass, checkout, jobs = Sandglass(options.sandglass, options.python), options.checkout, options.jobs
    builds = [sandglass, *([Sandglass(options.peer, options.python)] if options.peer else [])]

    def manager(name: str) -> list[object]:
        if not (tree := getattr(options, name)):
            parser.error(f"this part needs --{name.replace('_', '-')} DIR")
        adapter = REPOSITORY / "examples" / name / "adapter.py"
        return ["--adapter", adapter, "--checkout", tree, "--python", options.clients_python, *REAL[name]]

    def without_native() -> dict[str, list[object]]:
        providers = {
            name: [*sandglass.guest(checkout), "--provider", name] for name in ("e2b", "tenki", "boxlite")
        }
        return providers | {name: manager(name) for name in REAL}

    parts: dict[str, Callable[[], None]] = {
        "kernel": lambda: speed.print_kernel(sandglass),
        "rates": lambda: speed.print_rates(builds, checkout),
        "manager": lambda: speed.print_manager_rate(builds, manager("agentscope")),
        "long": lambda: speed.print_long_runs(builds),
        "hardest": lambda: hardest.print_finds(
            sandglass, without_native(), options.seeds, options.seconds, jobs
        ),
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
