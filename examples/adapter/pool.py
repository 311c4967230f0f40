"""A small container pool that several gateways share. It knows nothing of sandglass.

A key in Redis says that a container is in use. Each gateway's sweeper stops those that have no key.
The race: the sweeper looks, a turn checks the container out, and the stop lands under that turn.
The fix: the sweeper takes the key itself, so that the look and the claim are one step.
"""

import subprocess
import threading
import time
import zlib

import redis

LONGEST_TURN = 3600
LONGEST_STOP = 150


def docker(*arguments: str) -> "subprocess.CompletedProcess[str]":
    return subprocess.run(["docker", *arguments], capture_output=True, text=True, timeout=120)


class Pool:
    def __init__(self, gateway: str, marks_before_stop: bool = False) -> None:
        self.gateway = gateway
        self.marks_before_stop = marks_before_stop
        self.store = redis.Redis.from_url("redis://redis", decode_responses=True)
        self.unless_stopping = self.store.register_script(
            "if redis.call('GET', KEYS[1]) == 'del:' then return 0 end "
            "redis.call('SET', KEYS[1], ARGV[1], 'EX', ARGV[2]) return 1"
        )
        threading.Thread(target=self.sweep_forever, daemon=True).start()

    def check_out(self, owner: str) -> str:
        name = f"pool-{owner}"
        while not self.unless_stopping([name], [f"own:{self.gateway}", LONGEST_TURN]):
            time.sleep(1)
        port = 10000 + zlib.crc32(name.encode()) % 50000
        for attempt in range(100):
            # A stopped container keeps its name for a moment, so one try is not enough.
            if attempt % 10 == 0:
                docker("run", "--rm", "-d", "-p", f"{port}:8080", "--name", name, "image")
            if docker("exec", name, "true").returncode == 0:
                return name
            time.sleep(1)
        raise TimeoutError(f"{name} did not start")

    def run(self, name: str, command: str) -> str:
        return docker("exec", name, "sh", "-c", command).stdout

    def check_in(self, name: str) -> None:
        self.store.delete(name)

    def sweep_forever(self) -> None:
        while True:
            time.sleep(60)
            for name in docker("ps", "--filter", "name=pool-", "--format", "{{.Names}}").stdout.split():
                try:
                    self.sweep(name)
                except redis.RedisError:
                    break

    def sweep(self, name: str) -> None:
        if not self.marks_before_stop:
            if not self.store.exists(name):
                docker("stop", name)
        elif self.store.set(name, "del:", nx=True, ex=LONGEST_STOP):
            docker("stop", name)
            self.store.delete(name)
