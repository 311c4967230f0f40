"""A sound pool, written with asyncio."""

import asyncio
import random
import uuid

import sandglass


async def docker(*words):
    child = await asyncio.create_subprocess_exec("docker", *words, stdout=-1, stderr=-1)
    stdout, stderr = await child.communicate()
    if child.returncode:
        raise RuntimeError(stderr.decode())
    return stdout.decode().strip()


class Full(Exception):
    pass


class Pool(sandglass.Adapter):
    pooled = True
    never_stops = True
    refusals = (Full,)

    async def start(self):
        self.free = asyncio.Queue()
        names = {f"slot-{uuid.uuid4().hex[:6]}" for _ in range(self.gateway.config.get("size", 2))}
        await asyncio.gather(*(docker("run", "-d", "--name", name, "image") for name in names))
        for name in names:
            self.free.put_nowait(name)

    async def acquire(self, thread_id, user_id):
        await asyncio.sleep(random.random())
        try:
            return await asyncio.wait_for(self.free.get(), 5)
        except TimeoutError:
            raise Full("no free slot") from None

    async def call(self, sandbox, command):
        return await docker("exec", sandbox, "sh", "-c", command)

    async def release(self, sandbox_id):
        await docker("exec", sandbox_id, "rm", "-rf", "/mnt/user-data")
        self.free.put_nowait(sandbox_id)
