"""The gateways' processes, from outside."""

from __future__ import annotations

import asyncio
import json
import os
import signal
import sys
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

from .processes import Processes, send_line, signal_group
from .programs import PROGRAM_ENVIRONMENT
from .setup import BrokeDown

_GONE = {"error": "its gateway has ended", "is_gone": True}


class GatewayProcess:
    """One life of a gateway. It loads the code before the race begins, and then waits to be started."""

    def __init__(self, name: str, own_config: dict[str, Any]) -> None:
        self.name = name
        self.own_config = own_config
        self.process: asyncio.subprocess.Process
        self.has_loaded = asyncio.Event()
        self.is_up = asyncio.Event()
        self.was_ended = False
        self._log = Path()
        self._writer: asyncio.StreamWriter | None = None
        self._numbers = count()
        self._waiting: dict[int, asyncio.Future[dict[str, Any]]] = {}

    async def load(self, processes: Processes, folder: Path, number: int, settings: dict[str, Any]) -> None:
        self._log = folder / f"gateway-{number}.log"
        # Nothing is inherited that could name a real service, or a proxy.
        inherited = {name: os.environ[name] for name in ("LANG", "LD_LIBRARY_PATH") if name in os.environ}
        paths = filter(None, os.environ.get("PYTHONPATH", "").split(":"))
        environment = {
            **inherited,
            **PROGRAM_ENVIRONMENT,
            "PYTHONPATH": ":".join(map(os.path.abspath, paths)),
            "PYTHONHASHSEED": "0",
            "PATH": f"{folder}/bin:/usr/bin:/bin",
            "HOME": str(folder),
            "TMPDIR": str(folder),
            "DOCKER_HOST": f"unix://{settings['engine'] or folder / 'no-engine.sock'}",
            "RACE_CONTROL": str(folder / "control.sock"),
            "RACE_GATEWAY": self.name,
            "RACE_SETTINGS": json.dumps({**settings, "number": number}),
        }
        program = (sys.executable, "-B", folder / "gateway.py")
        self.process = await processes.start(*program, log=self._log.name, env=environment)
        ends = asyncio.create_task(self.process.wait())
        await asyncio.wait([ends, asyncio.create_task(self.has_loaded.wait())], return_when="FIRST_COMPLETED")
        if ends.done():
            raise self.breakdown()

    def breakdown(self) -> BrokeDown:
        return BrokeDown(f"gateway {self.name} ended:\n{self._log.read_text(errors='replace')[-3000:]}")

    async def listen(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, on_note: Callable[[Any], None]
    ) -> None:
        self._writer = writer
        try:
            while line := await reader.readline():
                message = json.loads(line)
                if "answers" in message:
                    self._waiting.pop(message["answers"]).set_result(message)
                else:
                    on_note(message)
        finally:
            self._writer = None
            for waiting in self._waiting.values():
                if not waiting.done():
                    waiting.set_result(_GONE)

    def tell(self, **message: object) -> None:
        if self._writer:
            send_line(self._writer, **message)

    def ask(self, do: str, **arguments: object) -> asyncio.Future[dict[str, Any]]:
        """It is sent at once."""
        answer: asyncio.Future[dict[str, Any]] = asyncio.get_running_loop().create_future()
        if self._writer is None:
            answer.set_result(_GONE)
            return answer
        number = next(self._numbers)
        self._waiting[number] = answer
        self.tell(number=number, do=do, **arguments)
        return answer

    async def crash(self) -> None:
        self.was_ended = True
        signal_group(self.process, signal.SIGKILL)
        await self.process.wait()
