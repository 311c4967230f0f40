"""`time` and `datetime`, on the virtual clock."""

from __future__ import annotations

import datetime as real_datetime

from ..engine import CLOCK_OFFSET, NOW, call, shared
from ..refusal import library_stand_in

# Every run begins at 2026-01-01 00:00:00 UTC.
EPOCH = 1_767_225_600


def time() -> float:
    return EPOCH + (shared[NOW] + shared[CLOCK_OFFSET]) / 1e6


def monotonic() -> float:
    return shared[NOW] / 1e6


def sleep(seconds: float) -> None:
    if seconds < 0:
        raise ValueError("sleep length must be non-negative")
    call("sleep", float(seconds), False)


class datetime(real_datetime.datetime):
    @classmethod
    def now(cls, tz: real_datetime.tzinfo | None = None) -> datetime:
        return cls.fromtimestamp(time(), tz)

    @classmethod
    def utcnow(cls) -> datetime:
        return cls.now(real_datetime.UTC).replace(tzinfo=None)

    @classmethod
    def today(cls) -> datetime:
        return cls.now()


MODULES = [
    library_stand_in(
        "time",
        time=time,
        monotonic=monotonic,
        perf_counter=monotonic,
        sleep=sleep,
        time_ns=lambda: (EPOCH * 1_000_000 + shared[NOW] + shared[CLOCK_OFFSET]) * 1000,
        monotonic_ns=lambda: shared[NOW] * 1000,
    ),
    library_stand_in("datetime", "timedelta", "timezone", "UTC", "time", datetime=datetime),
]
