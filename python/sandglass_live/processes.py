"""Starts processes that cannot outlive this one."""

from __future__ import annotations

import asyncio
import ctypes
import json
import os
import signal
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

_PR_SET_PDEATHSIG = 1
_PRCTL = ctypes.CDLL(None).prctl


def end_with_parent() -> None:
    _PRCTL(_PR_SET_PDEATHSIG, signal.SIGKILL)


def send_line(writer: asyncio.StreamWriter, **message: object) -> None:
    if not writer.is_closing():
        writer.write(json.dumps(message).encode() + b"\n")


class Processes:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._started: list[asyncio.subprocess.Process] = []

    async def start(self, *words: object, log: str, **options: Any) -> asyncio.subprocess.Process:
        with (self._folder / log).open("ab") as output:
            options.setdefault("stdin", asyncio.subprocess.DEVNULL)
            process = await asyncio.create_subprocess_exec(
                *map(str, words),
                stdout=output,
                stderr=output,
                **options,
                cwd=self._folder,
                start_new_session=True,
                preexec_fn=end_with_parent,
            )
        self._started.append(process)
        return process

    async def end_all(self) -> None:
        for process in self._started:
            signal_group(process, signal.SIGKILL)
        for process in self._started:
            await process.wait()


def signal_group(process: asyncio.subprocess.Process, number: int) -> None:
    if process.returncode is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, number)


def _is_running(pid: int) -> bool:
    with suppress(OSError):
        for thread in os.scandir(f"/proc/{pid}/task"):
            with open(f"{thread.path}/stat", "rb", buffering=0) as stat:
                if stat.read(512).rpartition(b") ")[2][:1] in (b"R", b"D"):
                    return True
    return False


async def until_all_wait(pids: Iterable[int]) -> None:
    """Until no thread of those processes has anything left to do. One look could fall between two of them."""
    looks = 0
    for _ in range(500):
        await asyncio.sleep(0.002)
        looks = 0 if any(map(_is_running, pids)) else looks + 1
        if looks == 2:
            return
