"""Whether the fake can give the engine's answers; and the fewest steps with which it cannot."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from . import fake
from .comparison import differences
from .engine import Engine

_BATCH = 25
# In seconds. Between them they put either call first: in its partner's stop, in its removal, and after it.
_LAGS = [sign * lag for lag in (0.001, 0.025, 0.06, 0.12, 0.3, 0.55, 3.05, 5) for sign in (1, -1)]
# And just as a removal ends, with a kill before it or none, and with either client one call ahead.
_LAGS += [sign * (end + ahead) for end in (0.101, 0.151) for ahead in (-0.02, 0, 0.02) for sign in (1, -1)]


class Verdict(NamedTuple):
    steps: list[str]
    differences: list[str]
    refusal: str = ""

    def __str__(self) -> str:
        return "\n".join([*self.steps, "", self.refusal or "\n".join(self.differences[:8])])


def judge(program: Path, played: Sequence[tuple[list[str], dict[str, Any]]]) -> list[Verdict]:
    """`played` has each sequence with what the engine made of it."""
    verdicts = []
    for first in range(0, len(played), _BATCH):
        batch = played[first : first + _BATCH]
        for (steps, real), own in zip(
            batch, fake.play(program, [(steps, 0) for steps, _ in batch]), strict=True
        ):
            if "refused" in own:
                verdicts.append(Verdict(steps, [], own["refused"]))
                continue
            found = differences(real, own)
            if found and any(step.startswith("together") for step in steps):
                others = fake.play(program, [(steps, lag) for lag in _LAGS])
                found = min(
                    found, *(differences(real, each) for each in others if "refused" not in each), key=len
                )
            verdicts.append(Verdict(steps, found))
    return verdicts


def shrink(program: Path, engine: Engine, steps: list[str]) -> Verdict:
    """Plays it again. If it still differs, leaves out each step in turn, for as long as it does."""

    def attempt(fewer: list[str]) -> Verdict:
        return judge(program, [(fewer, engine.play(fewer))])[0]

    best = attempt(steps)
    for index in reversed(range(len(steps))) if best.differences else ():
        smaller = attempt(best.steps[:index] + best.steps[index + 1 :])
        best = smaller if smaller.differences else best
    return best
