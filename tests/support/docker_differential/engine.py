"""The real side: a player beside an engine of its own."""

from __future__ import annotations

import json
import subprocess
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).resolve().parents[3]
PLAYER = Path(__file__).with_name("player.py")
PYTHON = REPOSITORY / "build/python3.12/bin/python"
RECORDED = Path(__file__).with_name("recorded.json.gz")
_CANNOT_START = 77


class NoEngine(Exception):
    pass


class Engine:
    def __init__(self) -> None:
        if not (REPOSITORY / "build/docker-cli/bin/docker").exists():
            raise NoEngine("No Docker engine can start: scripts/test needs micromamba to install its command")
        self._player = subprocess.Popen(
            [REPOSITORY / "scripts/private-docker", PYTHON, "-B", PLAYER],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def play(self, steps: list[str]) -> dict[str, Any]:
        assert self._player.stdin and self._player.stdout
        print(json.dumps(steps), file=self._player.stdin, flush=True)
        if line := self._player.stdout.readline():
            return dict(json.loads(line))
        problem = self._player.communicate()[1].strip()
        raise (NoEngine if self._player.returncode == _CANNOT_START else RuntimeError)(problem)

    def __enter__(self) -> Engine:
        return self

    def __exit__(self, *_error: object) -> None:
        if self._player.returncode is None:
            self._player.communicate()
