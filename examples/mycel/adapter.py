"""Drives Mycel's SandboxManager on E2B, as its web server does. Give `--backend cloud --gateways 1`."""

import asyncio
import json
import threading
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from sandbox.manager import SandboxManager
from sandbox.providers.e2b import E2BProvider
from sandbox.runtime import RemoteWrappedRuntime
from sandbox.volume_source import HostVolume
from storage.providers.sqlite.sandbox_volume_repo import SQLiteSandboxVolumeRepo

import sandglass


class WithoutTerminal(E2BProvider):  # type: ignore[misc]
    """E2B's terminals are not modelled. This is the project's other remote runtime, which recovers alike."""

    def create_runtime(self, terminal: object, lease: object) -> object:
        return RemoteWrappedRuntime(terminal, lease, self)


class Mycel(sandglass.Adapter):
    callers = ("turn",)

    def start(self) -> None:
        self.manager = SandboxManager(WithoutTerminal(api_key="valid"))
        self.creating = threading.Lock()
        self.runs: Counter[str] = Counter()
        threading.Thread(target=self.reap, daemon=True).start()

    def reap(self) -> None:
        while True:
            with suppress(Exception):
                self.manager.enforce_idle_timeouts()
            time.sleep(30)

    def create_thread(self, thread_id: str) -> None:
        """The rows that the server makes for a new conversation."""
        name = f"{thread_id}-{time.time_ns()}"
        with closing(SQLiteSandboxVolumeRepo()) as volumes:
            volumes.create(name, json.dumps(HostVolume(Path("/volumes", name)).serialize()), name, "")
        self.manager.lease_store.create(name, "e2b", volume_id=name)
        self.manager.terminal_store.create(name, thread_id, name, "/home/user")

    def acquire(self, thread_id: str, user_id: str) -> str:
        with self.creating:
            if not self.manager.get_terminal(thread_id):
                self.create_thread(thread_id)
        self.get(thread_id)
        self.runs[thread_id] += 1
        return thread_id

    def get(self, sandbox_id: str) -> Any:
        return self.manager.get_sandbox(sandbox_id)

    def call(self, sandbox: Any, command: str) -> str:
        result = asyncio.run(sandbox.command.execute(command, timeout=300))
        if result.exit_code:
            raise RuntimeError(result.stderr)
        return str(result.stdout)

    def release(self, sandbox_id: str) -> None:
        self.runs[sandbox_id] -= 1

    @sandglass.operation
    def pause(self, thread_id: str, user_id: str) -> None:
        self.manager.pause_session(thread_id)

    @sandglass.operation
    def delete(self, thread_id: str, user_id: str) -> None:
        """The server refuses this during a run."""
        if not self.runs[thread_id]:
            self.manager.destroy_thread_resources(thread_id)
