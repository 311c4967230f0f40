"""Measures simulated hours per second on one core, native and guest, beside SimPy in the same run."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
GUEST_TARGET_SIMPY_STEPS = 35_000
NATIVE_TARGET_RATIO = 20


def hours_per_second(sandglass: str, runs: int, code: list[str]) -> float:
    """The search alone, with worker start-up but without shrinking."""
    with tempfile.TemporaryDirectory() as out:
        command = [sandglass, "check", "--runs", str(runs), "--jobs", "1", "--json", "--out", out, *code]
        finished = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if finished.returncode > 1:
        sys.exit(finished.returncode)
    result = json.loads(finished.stdout)
    return float(result["simulated_seconds"] / 3600 / result["timing"]["search_seconds"])


def simpy_steps_per_second(python: str) -> float:
    return float(subprocess.check_output([python, str(HERE / "simpy_timers.py")]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checkout", required=True, help="a deer-flow checkout")
    parser.add_argument("--python", required=True, help="an interpreter with greenlet and SimPy 4")
    parser.add_argument("--sandglass", default=str(HERE.parent / "build/sandglass"))
    parser.add_argument("--runs", type=int, default=500, help="guest runs in each round")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()

    guest_flags = ["--checkout", options.checkout, "--python", options.python]
    rounds = [
        (
            simpy_steps_per_second(options.python),
            hours_per_second(options.sandglass, options.runs, guest_flags),
            hours_per_second(options.sandglass, 10 * options.runs, []),
        )
        for _ in range(options.rounds)
    ]
    simpy, guest, native = (float(statistics.median(figures)) for figures in zip(*rounds))
    print(f"SimPy   {simpy:10,.0f} timer steps/s")
    print(f"guest   {guest:10,.1f} simulated hours/s")
    print(f"native  {native:10,.1f} simulated hours/s")
    print(f"a guest hour costs {simpy / guest:,.0f} SimPy steps (target: {GUEST_TARGET_SIMPY_STEPS:,})")
    print(f"native is {native / guest:.0f} times the guest (target: at least {NATIVE_TARGET_RATIO})")


if __name__ == "__main__":
    main()
