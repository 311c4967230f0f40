"""A small provider of our own, laid out as deer-flow's. Tests plant faults in copies of it.

A turn marks its sandbox's lease as held. Any gateway may stop a sandbox that is not held, once it
has marked the lease so that no turn can take it.
"""

import asyncio
import logging
import socket
import subprocess
import threading
import time

import httpx
import redis
import requests
from agent_sandbox import Sandbox
from deerflow.config import get_app_config

logger = logging.getLogger(__name__)

WRITE_UNLESS = """
local current = redis.call('GET', KEYS[1])
if current and ARGV[3]:find(current:sub(1, 4), 1, true) then return 0 end
redis.call('SET', KEYS[1], ARGV[1], 'EX', ARGV[2])
return 1
"""


def docker(*arguments):
    return subprocess.run(["docker", *arguments], capture_output=True, text=True, timeout=300)


class Handle:
    def __init__(self, url):
        self.http = httpx.Client()
        self.api = Sandbox(base_url=url, timeout=600, httpx_client=self.http)

    def execute_command(self, command):
        return self.api.shell.exec_command(command=command).data.output

    def update_file(self, path, content):
        self.api.file.write_file(file=path, content=content)

    def download_file(self, path):
        return b"".join(self.api.file.download_file(path=path))


class AioSandboxProvider:
    def __init__(self):
        self.name = socket.gethostname()
        self.store = redis.Redis.from_url("redis://redis", socket_timeout=5)
        self.write_unless = self.store.register_script(WRITE_UNLESS)
        self.lock = threading.Lock()
        self.handles = {}
        threading.Thread(target=self.reap_forever, name="reaper", daemon=True).start()

    def acquire(self, thread_id, user_id):
        if not self.write_unless([f"toy:{thread_id}"], [f"own:{self.name}", 3000, "del:"]):
            raise RuntimeError("the sandbox is being stopped")
        url = f"http://localhost:{self.find_or_start(f'toy-{thread_id}')}"
        self.wait_until_ready(url)
        with self.lock:
            self.handles[thread_id] = Handle(url)
        logger.info("handed out %s", thread_id)
        return thread_id

    async def acquire_async(self, thread_id, user_id):
        return await asyncio.to_thread(self.acquire, thread_id, user_id)

    def find_or_start(self, name):
        found = docker("port", name, "8080")
        if found.returncode == 0:
            return int(found.stdout.split(":")[-1])
        first = get_app_config().sandbox.port
        for port in range(first, first + 20):
            if docker("run", "--rm", "-d", "-p", f"{port}:8080", "--name", name, "image").returncode == 0:
                return port
        raise RuntimeError("no container would start")

    def wait_until_ready(self, url):
        for _ in range(100):
            try:
                return requests.get(f"{url}/v1/sandbox", timeout=5)
            except requests.RequestException:
                time.sleep(1)
        raise RuntimeError("the sandbox never became ready")

    def get(self, sandbox_id):
        with self.lock:
            return self.handles.get(sandbox_id)

    def release(self, sandbox_id):
        with self.lock:
            handle = self.handles.pop(sandbox_id, None)
        if handle:
            handle.http.close()
        self.store.delete(f"toy:{sandbox_id}")

    def reap_forever(self):
        while True:
            time.sleep(60)
            for name in docker("ps", "--filter", "name=toy-", "--format", "{{.Names}}").stdout.split():
                try:
                    self.reap(name)
                except redis.RedisError as error:
                    logger.warning("could not reap %s: %s", name, error)

    def reap(self, name):
        key = name.replace("-", ":", 1)
        if self.write_unless([key], [f"del:{self.name}", 400, "own: del:"]):
            docker("stop", name)
            self.store.delete(key)
