"""Drives JupyterHub's DockerSpawner as a Hub does. There is only ever one Hub, so give `--gateways 1`."""

import asyncio
from collections import Counter, defaultdict
from types import SimpleNamespace

from dockerspawner import DockerSpawner

import sandglass

HUB = SimpleNamespace(public_host="", base_url="/hub/", url="http://hub/hub/", api_url="http://hub/hub/api")


class Spawners(sandglass.Adapter):
    callers = ("turn",)

    def start(self) -> None:
        self.spawners: dict[str, DockerSpawner] = {}
        self.users: Counter[str] = Counter()
        # A Hub neither starts nor stops a server while it is doing either.
        self.pending: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def acquire(self, thread_id: str, user_id: str) -> str:
        name = f"{user_id}-{thread_id}"
        if name not in self.spawners:
            user = SimpleNamespace(id=1, name=name, escaped_name=name, url=f"/user/{name}/")
            self.spawners[name] = DockerSpawner(
                user=user, hub=HUB, cmd=["jupyterhub-singleuser"], remove=True
            )
        async with self.pending[name]:
            if await self.spawners[name].poll() is not None:
                await self.spawners[name].start()
            self.users[name] += 1
        return name

    async def call(self, sandbox: str, command: str) -> str:
        spawner = self.spawners[sandbox]
        execution = await spawner.docker("exec_create", spawner.object_id, ["sh", "-c", command])
        return str((await spawner.docker("exec_start", execution)).decode())

    async def release(self, sandbox_id: str) -> None:
        async with self.pending[sandbox_id]:
            self.users[sandbox_id] -= 1
            if not self.users[sandbox_id]:
                await self.spawners[sandbox_id].stop()
