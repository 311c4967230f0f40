"""Small adapters, each with one mistake. With `fixed: true` in its config, each is mended."""

TOP = """
import asyncio, concurrent.futures, itertools, os, shutil, subprocess, threading, time, uuid
import sandglass
from sandglass import cloud


def docker(*words, **options):
    return subprocess.run(["docker", *words], capture_output=True, text=True, timeout=900, **options)


def remove(name):
    while docker("rm", "-f", name).returncode:
        time.sleep(5)


class Common:
    leases = ()

    @property
    def fixed(self):
        return self.gateway.config.get("fixed", False)

    def call(self, sandbox, command):
        done = docker("exec", sandbox, "sh", "-c", command)
        if done.returncode:
            raise RuntimeError(done.stderr.strip())
        return done.stdout
"""

PAUSES_AT_CAP = """
class Pool(Common, sandglass.Adapter):
    def start(self):
        self.lock, self.awake, self.known, self.busy = threading.Lock(), [], set(), set()

    def acquire(self, thread_id, user_id):
        name = f"box-{self.gateway.name}-{user_id}-{thread_id}"
        with self.lock:
            if name not in self.awake:
                for victim in [each for each in self.awake if not (self.fixed and each in self.busy)][:1]:
                    docker("VERB", victim)
                    self.awake.remove(victim)
                docker(*(["unpause", name] if name in self.known else ["run", "-d", "--name", name, "image"]))
                self.awake.append(name)
            self.known.add(name)
            self.busy.add(name)
        return name

    def release(self, sandbox_id):
        self.busy.discard(sandbox_id)
"""

RECYCLES = """
class Pool(Common, sandglass.Adapter):
    pooled = never_stops = True

    def start(self):
        self.free = []

    def acquire(self, thread_id, user_id):
        if self.free:
            return self.free.pop()
        name = f"warm-{uuid.uuid4().hex[:8]}"
        docker("run", "-d", "--name", name, *FLAGS, "image")
        return name

    def release(self, name):
        WIPE
        self.free.append(name)
"""

MOUNTS = """
class Pool(Common, sandglass.Adapter):
    def start(self):
        pass

    def acquire(self, thread_id, user_id):
        self.name = f"box-{uuid.uuid4().hex[:8]}"
        docker("run", "-d", "--name", self.name, "-v", MOUNT, "image")
        return self.name

    def release(self, name):
        remove(name)
        if self.fixed:
            shutil.rmtree("/srv/files")
"""

LEAKS_AT_SET_UP = """
class Pool(Common, sandglass.Adapter):
    def start(self):
        pass

    def acquire(self, thread_id, user_id):
        name = f"scan-{uuid.uuid4().hex[:8]}"
        docker("run", "-d", "--name", name, "image").check_returncode()
        try:
            docker("exec", name, "log-in").check_returncode()
        except subprocess.CalledProcessError:
            if self.fixed:
                remove(name)
            raise
        return name

    def release(self, name):
        remove(name)
"""

FORGETS_A_STOP = LEAKS_AT_SET_UP.replace(
    "(self, name):\n        remove(name)",
    '(self, name):\n        remove(name) if self.fixed else docker("rm", "-f", name)',
)

ONE_FOR_EACH_GATEWAY = """
class Pool(Common, sandglass.Adapter):
    def start(self):
        pass

    def acquire(self, thread_id, user_id):
        name = f"box-{thread_id}" + f"-{self.gateway.name}" * (not self.fixed)
        docker("run", "-d", "--name", name, "image")
        return name

    def release(self, name):
        pass
"""

KEEPS_A_SPARE = """
class Pool(Common, sandglass.Adapter):
    def start(self):
        self.spare, self.kept = None, {}

    def make(self):
        return docker("run", "-d", "image").stdout.strip()

    def acquire(self, thread_id, user_id):
        if thread_id not in self.kept:
            self.kept[thread_id] = self.spare or self.make()
            self.spare = self.make()
        return self.kept[thread_id]

    def release(self, name):
        pass
"""

STOPS_DURING_SET_UP = """
class Pool(Common, sandglass.Adapter):
    def start(self):
        self.busy = set()
        threading.Thread(target=self.sweep, daemon=True).start()

    def sweep(self):
        while True:
            time.sleep(20)
            for name in set(docker("ps", "--format", "{{.Names}}").stdout.split()) - self.busy:
                docker("rm", "-f", name)

    def acquire(self, thread_id, user_id):
        name = f"box-{uuid.uuid4().hex[:8]}"
        if self.fixed:
            self.busy.add(name)
        docker("run", "-d", "--name", name, "image")
        docker("exec", name, "sleep", "30" if thread_id == "t1" else "0").check_returncode()
        self.busy.add(name)
        return name

    def release(self, name):
        self.busy.discard(name)
"""

SWEEPS = """
class Pool(Common, sandglass.Adapter):
    async def start(self):
        self.idle, self.pool = {}, concurrent.futures.ThreadPoolExecutor()
        self.sweeper = START

    def sweep(self):
        for name, since in list(self.idle.items()):
            limit = self.limit if self.fixed else self.limitt
            if time.monotonic() - since >= limit and self.idle.pop(name, None):
                remove(name)

    limit = 60

    def sweep_forever(self):
        while True:
            time.sleep(10)
            self.sweep()

    def sweep_quietly(self):
        try:
            self.sweep_forever()
        except Exception:
            pass

    async def sweep_on_loop(self):
        while True:
            await asyncio.sleep(10)
            await asyncio.to_thread(self.sweep)

    def acquire(self, thread_id, user_id):
        name = f"box-{uuid.uuid4().hex[:8]}"
        docker("run", "-d", "--name", name, "image")
        return name

    def release(self, name):
        self.idle[name] = time.monotonic()
"""

FORGETS_ITS_LIFETIME = """
class Pool(Common, sandglass.Adapter):
    def start(self):
        self.seen = set()

    def acquire(self, thread_id, user_id):
        for machine in cloud.machines():
            if machine.name == thread_id:
                return machine.id
        lifetime = 300 if thread_id in self.seen and not self.fixed else 1800
        self.seen.add(thread_id)
        return cloud.create(thread_id, lifetime=lifetime).id

    def call(self, sandbox, command):
        return cloud.Machine(sandbox).run(command).stdout

    def release(self, sandbox_id):
        pass
"""

KEEPS_THE_DEAD = """
class Pool(Common, sandglass.Adapter):
    def start(self):
        pass

    def acquire(self, thread_id, user_id):
        name = f"box-{uuid.uuid4().hex[:8]}"
        docker("run", "-d", "--rm", "--name", name, "image")
        return name

    def get(self, name):
        return None if self.fixed and docker("inspect", name).returncode else name

    def release(self, name):
        remove(name)
"""

HANGS = """
class Pool(Common, sandglass.Adapter):
    def start(self):
        self.is_first = not self.fixed

    def wait_for_slot(self):
        while True:
            time.sleep(5)

    async def await_slot(self):
        await asyncio.Event().wait()

    async def acquire(self, thread_id, user_id):
        if self.is_first:
            self.is_first = False
            await WAIT
        name = f"box-{uuid.uuid4().hex[:8]}"
        await asyncio.to_thread(docker, "run", "-d", "--name", name, "image")
        return name

    def release(self, name):
        remove(name)
"""

SETS_UP = """
class Pool(Common, sandglass.Adapter):
    def start(self):
        pass

    def acquire(self, thread_id, user_id):
        name = f"box-{uuid.uuid4().hex[:8]}"
        docker("run", "-d", "--name", name, "image")
        try:
            subprocess.run(["docker", "exec", name, "mkdir", "/work"], timeout=TIMEOUT)
        except subprocess.TimeoutExpired:
            remove(name)
            raise
        return name

    def release(self, name):
        remove(name)
"""

LENDS_THROUGH_A_WRAPPER = """
import manager

class Pool(Common, sandglass.Adapter):
    pooled = True

    def start(self):
        pass

    def acquire(self, thread_id, user_id):
        return manager.lend()

    def release(self, name):
        pass
"""

WRAPPED_MANAGER = """
import subprocess

def traced(function):
    def wrapper(*args, **kwargs):
        print("entering")
        return function(*args, **kwargs)
    return wrapper

@traced
def lend():
    subprocess.run(["docker", "run", "-d", "--name", "only", "-v", "/srv/data:/data", "image"])
    return "only"
"""
