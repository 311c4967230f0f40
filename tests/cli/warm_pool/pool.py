import subprocess
import threading
import time
import uuid


def docker(*words):
    return subprocess.run(["docker", *words], capture_output=True, text=True, timeout=120)


class Pool:
    def __init__(self):
        self.lock = threading.Lock()
        self.idle = {}
        self.names = {}
        threading.Thread(target=self.sweep_forever, daemon=True).start()

    def check_out(self, owner):
        with self.lock:
            waiting = self.idle.get(owner)
            if waiting:
                del self.idle[owner]
                return waiting[0]
        name = f"pool-{uuid.uuid4().hex[:8]}"
        docker("run", "--rm", "-d", "--name", name, "image")
        with self.lock:
            self.names[name] = owner
        return name

    def run(self, name, command):
        return docker("exec", name, "sh", "-c", command).stdout

    def check_in(self, name):
        with self.lock:
            owner = self.names[name]
            spare = self.idle.get(owner)
            self.idle[owner] = name, time.monotonic()
        if spare:
            docker("stop", spare[0])

    def sweep_forever(self):
        while True:
            time.sleep(20)
            for name in self.take_old():
                docker("stop", name)

    def take_old(self):
        with self.lock:
            old = {owner: name for owner, (name, since) in self.idle.items() if time.monotonic() - since > 30}
            for owner in old:
                self.idle.pop(owner, None)
        return old.values()
