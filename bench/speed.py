"""Speed, scaling and memory, each beside its peer in the same run."""

import os
import statistics
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

from harness import REPOSITORY, Sandglass

Row = tuple[str, str, str]
ROUNDS = 3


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


def speed(sandglass: Sandglass, checkout: Path) -> Iterator[Row]:
    build = Path(sandglass.program).parent
    subprocess.run(
        ["cmake", "--build", build, "-t", "kernel_timers", "systemc_timers"], check=True, capture_output=True
    )
    guest_flags = sandglass.guest(checkout)
    kernel, systemc, simpy, guest, native, guest_on_two, native_on_two = medians(
        printed_by(build / "kernel_timers"),
        printed_by(build / "systemc_timers"),
        printed_by(sandglass.python or "python3", REPOSITORY / "bench/simpy_timers.py"),
        hours_per_second(sandglass, 300, 1, *guest_flags),
        hours_per_second(sandglass, 6000, 1),
        hours_per_second(sandglass, 600, 2, *guest_flags),
        hours_per_second(sandglass, 12000, 2),
    )
    against = f"{kernel / 1e6:.1f} M steps/s: {kernel / systemc:.1f} and {kernel / simpy:.0f} times"
    yield "kernel on 16 timer tasks, against SystemC and SimPy", "2 and 15 times", against
    hour = f"{simpy / guest:,.0f} ({guest:.1f} hours/s)"
    yield "a guest's simulated hour, in SimPy steps", "at most 16,000", hour
    yield "native against guest", "40 times", f"{native / guest:.0f} times ({native:,.0f} hours/s)"
    two_jobs = f"native {native_on_two / native:.2f}, guest {guest_on_two / guest:.2f}"
    yield "two jobs against one", "1.8 times", two_jobs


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


def scaling(sandglass: Sandglass) -> Iterator[Row]:
    sizes = ((3, 4, 1), (30, 4, 1), (3, 40, 1), (3, 4, 10))
    base, *larger = medians(*(seconds_per_step(sandglass, *size) for size in sizes))
    ratios = ", ".join(f"{each / base:.2f}" for each in larger)
    yield "time per step with 10 times the gateways, threads, duration", "at most 1.5 times", ratios


def peak_megabytes(sandglass: Sandglass, runs: int, code: list[object]) -> float:
    """Of the largest process, be it the parent or its worker."""
    command = [
        sandglass.program,
        "check",
        "--runs",
        runs,
        "--jobs",
        1,
        "--out",
        Path(sandglass.scratch.name, "memory"),
        *code,
    ]
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as process:
        return float(os.wait4(process.pid, 0)[2].ru_maxrss) / 1024


def memory(sandglass: Sandglass, checkout: Path) -> Iterator[Row]:
    native = [peak_megabytes(sandglass, runs, []) for runs in (20_000, 200_000)]
    guest = [peak_megabytes(sandglass, runs, sandglass.guest(checkout)) for runs in (1000, 10_000)]
    measured = "native {:.0f} then {:.0f} MB, guest {:.0f} then {:.0f} MB".format(*native, *guest)
    yield "memory per worker, and with 10 times the runs", "under 200 MB, no growth", measured
