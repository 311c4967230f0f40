"""Real containers. The server of each is still ours, and listens inside the container's network."""

from __future__ import annotations

import asyncio
import ctypes
import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from ..containers import Container, Containers
from ..judge import Record
from ..order import Order
from ..processes import Processes
from .daemon import Daemon

_CLONE_NEWNET = 0x40000000
# Not every build of Python has this call, or `setns`.
_PIDFD_OPEN = 434
_LIBC = ctypes.CDLL(None, use_errno=True)


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def _socket_beside(pid: int) -> socket.socket:
    """A socket stays in the network that it was made in, so only a thread need go there."""

    def make() -> socket.socket:
        with open(f"/proc/{pid}/ns/net", "rb") as network:
            _checked(_LIBC.setns(network.fileno(), _CLONE_NEWNET))
        return socket.socket()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(make).result()


class EngineContainers(Containers):
    def __init__(
        self, order: Order, record: Record, processes: Processes, folder: Path, daemon: Daemon
    ) -> None:
        super().__init__(order, record, processes, folder, "0.0.0.0")
        self._daemon = daemon
        # By a container's id: the id of its main process.
        self._main_processes: dict[str, int] = {}

    async def follow(self, target: str, caller: str, is_planned: bool) -> None:
        """The engine has just started it."""
        _, facts = await self._daemon.ask("GET", f"/containers/{target}/json")
        if not facts.get("State", {}).get("Pid"):
            return
        published = facts["NetworkSettings"]["Ports"].items()
        container = Container(
            facts["Name"].lstrip("/"),
            {
                inside.partition("/")[0]: int(outside[0]["HostPort"])
                for inside, outside in published
                if outside
            },
            facts["Config"]["Labels"],
            facts["Config"]["Image"],
            facts["HostConfig"]["AutoRemove"],
            facts["Id"],
        )
        self.listed = [
            each for each in self.listed if container.name != each.name and container.id != each.id
        ]
        pid = self._main_processes[container.id] = facts["State"]["Pid"]
        process = _checked(_LIBC.syscall(_PIDFD_OPEN, pid, 0))
        await self.run(container, caller, is_planned)
        self._tasks.append(asyncio.create_task(self._notice_end(container, process)))

    async def _notice_end(self, container: Container, process: int) -> None:
        """The engine may kill it sooner than the order has it."""
        loop, has_ended = asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(process, has_ended.set)
        await has_ended.wait()
        loop.remove_reader(process)
        os.close(process)
        await self._end_server(container, container.stopped_by)
        self._close(container)

    def _listener(self, container: Container, inside: str) -> socket.socket:
        listener = _socket_beside(self._main_processes[container.id])
        listener.bind((self._address, int(inside)))
        return listener

    async def _exit(self, container: Container) -> None:
        with suppress(ProcessLookupError):
            os.kill(self._main_processes[container.id], signal.SIGKILL)
        await self._daemon.ask("POST", f"/containers/{container.id}/wait")
        self._close(container)

    async def _vanish(self, container: Container) -> None:
        """The engine removes it in its own time, which may well have passed."""
        while (await self._daemon.ask("GET", f"/containers/{container.id}/json"))[0] == 200:
            await asyncio.sleep(0.02)
        self.remove(container)
