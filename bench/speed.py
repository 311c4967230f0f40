"""Speed, scaling and memory, each beside its peer in the same run."""

import statistics
import subprocess
from collections.abc import Callable
from pathlib import Path

from harness import REPOSITORY, Sandglass, print_heading, print_row

ROUNDS = 3
NATIVE: list[object] = []


def medians(*measures: Callable[[], float]) -> list[float]:
    """The measures take turns, so that a machine's slow spell hits them alike."""
    rounds = [[measure() for measure in measures] for _ in range(ROUNDS)]
    return [statistics.median(figures) for figures in zip(*rounds)]


def printed_by(*command: object) -> Callable[[], float]:
    return lambda: float(
        subprocess.check_output(list(map(str, command)), stderr=subprocess.DEVNULL).split()[-1]
    )


def hours_per_second(sandglass: Sandglass, runs: int, jobs: int, *code: object) -> Callable[[], float]:
    def measure() -> float:
        result = sandglass.result(
            "check", "--strategy", "random", "--runs", runs, "--jobs", jobs, "--no-shrink", *code
        )
        return float(result["simulated_seconds"] / 3600 / result["timing"]["search_seconds"])

    return measure


def simpy_steps(sandglass: Sandglass) -> Callable[[], float]:
    return printed_by(sandglass.python or "python3", REPOSITORY / "bench/simpy_timers.py")


def print_rates(builds: list[Sandglass], checkout: Path) -> None:
    guest = builds[0].guest(checkout)
    print_heading("simulated hours a second", *(build.program for build in builds))
    for name, runs, jobs, code in (
        ("real code", 60, 1, guest),
        ("real code, two jobs", 120, 2, guest),
        ("the native provider", 2000, 1, NATIVE),
    ):
        rates = medians(*(hours_per_second(build, runs, jobs, *code) for build in builds))
        print_row([name, *(f"{rate:,.1f}" for rate in rates)])
    print(f"\nSimPy makes {medians(simpy_steps(builds[0]))[0]:,.0f} timer steps a second.")


def seconds_per_step(sandglass: Sandglass, gateways: int, threads: int, hours: int) -> Callable[[], float]:
    """Each thread has a turn every ten minutes, on one gateway after another."""
    steps = [
        {
            "at": 600 * round_ + 600 * thread // threads,
            "do": "turn",
            "on": f"G{(round_ + thread) % gateways}",
            "thread": f"t{thread}",
            "for": 20,
        }
        for round_ in range(6 * hours)
        for thread in range(threads)
    ] + [{"at": 0, "do": "start", "on": f"G{gateway}"} for gateway in range(gateways)]
    config = {"idle_timeout": 300, "ownership": {"type": "redis"}}
    file = sandglass.write(
        f"{gateways}-{threads}-{hours}.json", {"format": 1, "config": config, "steps": steps}
    )

    def measure() -> float:
        result = sandglass.result("run", file, "--time", "1s", "--jobs", 1, "--no-shrink")
        return float(result["timing"]["search_cpu_seconds"] / result["steps"])

    return measure


def print_kernel(sandglass: Sandglass) -> None:
    build = Path(sandglass.program).parent
    subprocess.run(
        ["cmake", "--build", build, "-t", "kernel_timers", "systemc_timers"], check=True, capture_output=True
    )
    print_heading("", "kernel", "SystemC", "SimPy")
    rates = medians(
        printed_by(build / "kernel_timers"), printed_by(build / "systemc_timers"), simpy_steps(sandglass)
    )
    print_row(["million steps a second, of 16 timer tasks", *(f"{rate / 1e6:.2f}" for rate in rates)])
    sizes = ((3, 4, 1), (30, 4, 1), (3, 40, 1), (3, 4, 10))
    base, *larger = medians(*(seconds_per_step(sandglass, *size) for size in sizes))
    ratios = ", ".join(f"{each / base:.2f}" for each in larger)
    print(f"\nWith ten times the gateways, threads and duration, a step takes {ratios} times as long.")


def print_memory(builds: list[Sandglass], checkout: Path) -> None:
    print_heading("MB for a worker", *(build.program for build in builds))
    for name, runs, code in (
        ("the native provider", 5000, NATIVE),
        ("real code", 250, builds[0].guest(checkout)),
    ):
        for each in (runs, 10 * runs):
            search = ["check", "--runs", each, "--jobs", 1, "--no-shrink", *code]
            peaks = [build.measured(*search)[1].megabytes for build in builds]
            print_row([f"{name}, {each:,} runs", *(f"{peak:.0f}" for peak in peaks)])
