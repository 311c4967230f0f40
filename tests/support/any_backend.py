"""An adapter that has every caller, on each backend that an adapter may use."""

import atexit
import subprocess
import time

import agent_sandbox
import requests

import sandglass
from sandglass import cloud

PODS = "http://provisioner:8002/api/sandboxes"


class Served:
    """A sandbox that runs the sandbox image's server."""

    def __init__(self, url, stop):
        self.api, self.stop = agent_sandbox.Sandbox(base_url=url), stop
        while not self.answers(url):
            time.sleep(1)

    @staticmethod
    def answers(url):
        try:
            return requests.get(f"{url}/v1/sandbox", timeout=5).ok
        except requests.ConnectionError:
            return False

    def run(self, command):
        return self.api.bash.exec(command=command).data

    def write_file(self):
        self.api.file.write_file(file="report.txt", content="uploaded")

    def read_file(self):
        return b"".join(self.api.file.download_file(path="result.bin"))


def container(name):
    subprocess.check_output(["docker", "run", "-d", "--rm", "--name", name, "image"])
    return Served(f"http://{name}:8080", lambda: subprocess.check_output(["docker", "stop", name]))


def pod(name):
    for route, key in (("/health", "status"), ("/api/capabilities", "lark_cli_init_image")):
        if key not in requests.get(PODS.replace("/api/sandboxes", route), timeout=5).json():
            raise LookupError(route)
    url = requests.post(PODS, json={"sandbox_id": name}, timeout=30).json()["sandbox_url"]
    return Served(url, lambda: requests.delete(f"{PODS}/{name}", timeout=30))


def own_pod(name):
    def kubectl(*words):
        return subprocess.check_output(["kubectl", *words], text=True)

    kubectl("run", name, "--image=image")
    kubectl("wait", "--for=condition=Ready", f"pod/{name}")
    address = kubectl("get", "pod", name, "-o", "jsonpath={.status.podIP}")
    return Served(f"http://{address}:8080", lambda: kubectl("delete", "pod", name, "--wait=false"))


class AnyBackend(sandglass.Adapter):
    def start(self):
        makers = {"docker": container, "provisioner": pod, "kubernetes": own_pod, "cloud": cloud.create}
        self.create = makers[self.gateway.backend]
        self.sandboxes = {}

    def acquire(self, thread_id, user_id):
        if thread_id not in self.sandboxes:
            self.sandboxes[thread_id] = self.create(f"box-{thread_id}")
            atexit.register(self.sandboxes[thread_id].stop)
        return thread_id

    def get(self, sandbox_id):
        return self.sandboxes.get(sandbox_id)

    def call(self, sandbox, command):
        return sandbox.run(command).stdout

    def upload(self, sandbox, path, content):
        sandbox.write_file()

    def download(self, sandbox, path):
        return sandbox.read_file()

    def release(self, sandbox_id):
        pass
