"""Drives OpenHands' DockerSandboxService. It is meant for one server, so give `--gateways 1`."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from uuid import NAMESPACE_URL, uuid5

import agent_sdk  # noqa: F401
import httpx
from openhands.app_server.app_conversation import sql_app_conversation_info_service as sql
from openhands.app_server.sandbox import docker_sandbox_service as docker
from openhands.app_server.sandbox import preset_sandbox_spec_service as specs
from openhands.app_server.sandbox.sandbox_models import AGENT_SERVER, SandboxStatus
from openhands.app_server.sandbox.sandbox_spec_models import SandboxSpecInfo
from openhands.app_server.services.db_session_injector import DbSessionInjector
from openhands.app_server.user.specifiy_user_context import ADMIN

import sandglass
from sandglass import server

server.supply({"GET /health": "OK", "POST /api/bash/execute_bash_command": server.run()})


class OpenHands(sandglass.Adapter):
    callers = ("turn",)

    def start(self) -> None:
        self.database = DbSessionInjector(persistence_dir=Path("/tmp"))
        sql.Base.metadata.create_all(self.database.get_db_engine())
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

    @asynccontextmanager
    async def conversations(self) -> AsyncIterator[sql.SQLAppConversationInfoService]:
        async with (await self.database.get_async_session_maker())() as session:
            yield sql.SQLAppConversationInfoService(session, ADMIN)

    async def sandbox_of(self, thread_id: str) -> str:
        async with self.conversations() as conversations:
            found = await conversations.get_app_conversation_info(uuid5(NAMESPACE_URL, thread_id))
        return str(found.sandbox_id) if found else ""

    async def acquire(self, thread_id: str, user_id: str) -> str:
        async with self.creating[thread_id]:
            sandbox = await self.service.get_sandbox(await self.sandbox_of(thread_id))
            if not sandbox:
                sandbox = await self.service.start_sandbox()
                info = sql.AppConversationInfo(
                    id=uuid5(NAMESPACE_URL, thread_id), created_by_user_id=user_id, sandbox_id=sandbox.id
                )
                async with self.conversations() as conversations:
                    await conversations.save_app_conversation_info(info)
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
        await self.service.pause_sandbox(await self.sandbox_of(thread_id))

    @sandglass.operation
    async def resume(self, thread_id: str, user_id: str) -> None:
        if sandbox := await self.sandbox_of(thread_id):
            await self.service.resume_sandbox(sandbox)

    @sandglass.operation
    async def delete(self, thread_id: str, user_id: str) -> None:
        await self.service.delete_sandbox(await self.sandbox_of(thread_id))

    @sandglass.invariant
    def max_num_sandboxes(self, sandboxes: list[sandglass.Sandbox]) -> None:
        awake = [each.name for each in sandboxes if each.state in ("starting", "running")]
        assert len(awake) <= self.service.max_num_sandboxes, f"{len(awake)} are running"
