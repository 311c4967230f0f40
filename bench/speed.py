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


def hours_per_second(sandglass: Sandglass, runs: int, *code: object) -> Callable[[], float]:
    def measure() -> float:
        result = sandglass.result(
            "check", "--strategy", "random", "--runs", runs, "--jobs", 1, "--no-shrink", *code
        )
        return float(result["simulated_seconds"] / 3600 / result["timing"]["search_cpu_seconds"])

    return measure


def simpy_steps(sandglass: Sandglass) -> Callable[[], float]:
    return printed_by(sandglass.python or "python3", REPOSITORY / "bench/simpy_timers.py")


def print_rates(builds: list[Sandglass], checkout: Path) -> None:
    guest = builds[0].guest(checkout)
    print_heading("simulated hours a CPU-second", *(build.program for build in builds))
    for name, runs, code in (
        ("real code", 30, guest),
        ("the native provider", 2000, NATIVE),
    ):
        rates = medians(*(hours_per_second(build, runs, *code) for build in builds))
        print_row([name, *(f"{rate:,.1f}" for rate in rates)])


def print_manager_rate(builds: list[Sandglass], flags: list[object]) -> None:
    """The first series of the default search, with the loading of its packages."""

    def rate(build: Sandglass) -> str:
        result, usage = build.measured("check", *flags, "--runs", 128, "--jobs", 1, "--no-shrink")
        return f"{result['runs'] / usage.seconds:.1f}"

    print_heading("runs a CPU-second", *(build.program for build in builds))
    print_row(["a manager on real pydantic", *map(rate, builds)])


def print_long_runs(builds: list[Sandglass]) -> None:
    """A new conversation comes every 0.3 s, so about a thousand sandboxes are alive at a time."""
    print_heading("CPU-seconds for one run of", *(build.program for build in builds))
    starts = [{"at": 0, "do": "start", "on": gateway} for gateway in "ABC"]
    for count in (1000, 3000, 10_000 - len(starts)):
        turns = [
            {"at": 1 + 0.3 * each, "do": "turn", "on": "ABC"[each % 3], "thread": f"t{each}", "for": 20}
            for each in range(count)
        ]
        config = {"idle_timeout": 300, "ownership": {"type": "redis"}}
        file = builds[0].write("long.json", {"format": 1, "config": config, "steps": starts + turns})
        times = [build.measured("replay", file)[1].seconds for build in builds]
        print_row([f"{count:,} conversations", *(f"{each:.2f}" for each in times)])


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
        ("real code", 128, builds[0].guest(checkout)),
    ):
        for each in (runs, 10 * runs):
            search = ["check", "--runs", each, "--jobs", 1, "--no-shrink", *code]
            peaks = [build.measured(*search)[1].megabytes for build in builds]
            print_row([f"{name}, {each:,} runs", *(f"{peak:.0f}" for peak in peaks)])
