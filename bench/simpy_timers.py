"""The peer: 16 tasks that do nothing but wait on timers, in SimPy. Prints steps per second."""

import time
from collections.abc import Generator

import simpy

TASKS = 16
STEPS_EACH = 400_000


def ticker(environment: simpy.Environment, period: int) -> Generator[simpy.Event, None, None]:
    for _ in range(STEPS_EACH):
        yield environment.timeout(period)


def main() -> None:
    environment = simpy.Environment()
    for task in range(TASKS):
        environment.process(ticker(environment, 100 + task))
    start = time.perf_counter()
    environment.run()
    print(TASKS * STEPS_EACH / (time.perf_counter() - start))


if __name__ == "__main__":
    main()
