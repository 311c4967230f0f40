"""Drives OpenHands' DockerSandboxService. It is meant for one server, so give `--gateways 1`."""

import asyncio
import sqlite3
from collections import defaultdict
from contextlib import closing
from datetime import UTC, datetime
from typing import Any

import httpx
import pydantic

import sandglass
from sandglass import cloud

# Where these three packages are installed, they need not be supplied.
sandglass.supply_module("base62", encodebytes=bytes.hex)
sandglass.supply_module("openhands.agent_server.utils", utc_now=lambda: datetime.now(UTC))
sandglass.supply_module("openhands.sdk.utils.models", DiscriminatedUnionMixin=pydantic.BaseModel)

from openhands.app_server.sandbox import docker_sandbox_service as docker  # noqa: E402
from openhands.app_server.sandbox import preset_sandbox_spec_service as specs  # noqa: E402
from openhands.app_server.sandbox.sandbox_models import AGENT_SERVER, SandboxStatus  # noqa: E402
from openhands.app_server.sandbox.sandbox_spec_models import SandboxSpecInfo  # noqa: E402


def agent_server(request: Any) -> tuple[int, object]:
    machine = cloud.Machine.at(request.port)
    if request.path == "/health":
        machine.ping()
        return 200, "OK"
    return 200, {"stdout": machine.run(request.json()["command"]).stdout}


sandglass.supply_http("localhost", agent_server)


def query(statement: str, *values: str) -> str:
    """As in the application, SQL says which sandbox a conversation has."""
    with closing(sqlite3.connect("/tmp/openhands.db")) as database, database:
        return next((str(row[0]) for row in database.execute(statement, values)), "")


def sandbox_of(thread_id: str) -> str:
    return query("SELECT sandbox FROM conversations WHERE id = ?", thread_id)


class OpenHands(sandglass.Adapter):
    callers = ("turn",)
    # Only a user deletes a sandbox.
    never_stops = True

    def start(self) -> None:
        query("CREATE TABLE IF NOT EXISTS conversations (id TEXT PRIMARY KEY, sandbox TEXT)")
        self.http = httpx.AsyncClient(timeout=15)
        defaults = dict(docker.DockerSandboxServiceInjector())
        self.service = docker.DockerSandboxService(
            **defaults | {"max_num_sandboxes": self.gateway.config.get("replicas", 2)},
            sandbox_spec_service=specs.PresetSandboxSpecService(
                [SandboxSpecInfo(id="agent:1", command=None)]
            ),
            httpx_client=self.http,
        )
        self.urls: dict[str, str] = {}
        # A conversation is created once, whoever then uses it.
        self.creating: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def acquire(self, thread_id: str, user_id: str) -> str:
        async with self.creating[thread_id]:
            sandbox = await self.service.get_sandbox(sandbox_of(thread_id))
            if not sandbox:
                sandbox = await self.service.start_sandbox()
                query("REPLACE INTO conversations VALUES (?, ?)", thread_id, sandbox.id)
        if sandbox.status == SandboxStatus.PAUSED:
            await self.service.resume_sandbox(sandbox.id)
        for _ in range(60):
            now = await self.service.get_sandbox(sandbox.id)
            if now and now.status == SandboxStatus.RUNNING:
                self.urls[now.id] = next(each.url for each in now.exposed_urls if each.name == AGENT_SERVER)
                return str(now.id)
            await asyncio.sleep(2)
        raise TimeoutError("the sandbox did not start")

    async def call(self, sandbox: str, command: str) -> str:
        url = f"{self.urls[sandbox]}/api/bash/execute_bash_command"
        reply = await self.http.post(url, json={"command": command}, timeout=300)
        return str(reply.raise_for_status().json()["stdout"])

    def release(self, sandbox_id: str) -> None:
        """A conversation keeps its sandbox."""

    @sandglass.operation
    async def pause(self, thread_id: str, user_id: str) -> None:
        await self.service.pause_sandbox(sandbox_of(thread_id))

    @sandglass.operation
    async def resume(self, thread_id: str, user_id: str) -> None:
        if sandbox := sandbox_of(thread_id):
            await self.service.resume_sandbox(sandbox)

    @sandglass.operation
    async def delete(self, thread_id: str, user_id: str) -> None:
        await self.service.delete_sandbox(sandbox_of(thread_id))

    @sandglass.invariant
    def max_num_sandboxes(self, sandboxes: list[sandglass.Sandbox]) -> None:
        awake = [each.name for each in sandboxes if each.state in ("starting", "running")]
        assert len(awake) <= self.service.max_num_sandboxes, f"{len(awake)} are running"
