"""The simulated side: the same player, as an adapter's `acquire`."""

from __future__ import annotations

import json
import re
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .engine import PLAYER, PYTHON

# The steps, and the lag between overlapping calls.
Play = tuple[list[str], float]
_UNMODELLED = 3
_ADAPTER = """
import sandglass


class Sequences(sandglass.Adapter):
    plays = {plays!r}

    def start(self):
        pass

    def acquire(self, thread_id, user_id):
        player = Player()
        while self.plays:
            text = json.dumps(player.play(*self.plays.pop(0))).encode().hex() + "."
            # A line of the log is cut short.
            for start in range(0, len(text), 1500):
                print("played", text[start : start + 1500])
        raise RuntimeError("once is enough")

    def call(self, sandbox, command):
        return ""

    def release(self, sandbox_id):
        pass
"""
_SCENARIO = {
    "format": 1,
    "steps": [{"at": 0, "do": "turn", "on": "A", "thread": "t1"}],
    # The image's server takes this long to go down.
    "choices": {f"t1/stop-time/{use}": "500ms" for use in range(1, 1000)},
}


def play(program: Path, plays: Sequence[Play]) -> list[dict[str, Any]]:
    """For a sequence that is refused, the only member is "refused"."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "adapter.py").write_text(PLAYER.read_text() + _ADAPTER.format(plays=list(plays)))
        Path(folder, "scenario.json").write_text(json.dumps(_SCENARIO))
        words = ["replay", "scenario.json", "--log", "--adapter", "adapter.py", "--python", str(PYTHON)]
        done = subprocess.run(
            [program, *words, "--real", "requests"], cwd=folder, capture_output=True, text=True
        )
    printed = "".join(re.findall(r" - INFO - played (.*)", done.stdout))
    played = [json.loads(bytes.fromhex(each)) for each in printed.split(".")[:-1]]
    if len(played) == len(plays):
        return played
    if len(plays) > 1:
        return play(program, plays[: len(plays) // 2]) + play(program, plays[len(plays) // 2 :])
    if done.returncode == _UNMODELLED and "not modelled" in done.stderr:
        return [{"refused": done.stderr.strip()}]
    return [{"answers": [done.stderr or done.stdout[-2000:]], "events": [], "ids": []}]
