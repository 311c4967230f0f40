"""The toy application's own code, with the same planted bug as its native provider."""

import subprocess
import time


def docker(*arguments):
    return subprocess.run(["docker", *arguments], capture_output=True, text=True)


class Provider:
    def __init__(self, take_ticket):
        self.take_ticket = take_ticket

    def create(self):
        port = str(9000 + self.take_ticket())
        docker("run", "--rm", "-d", "-p", f"{port}:8080", "--name", port, "image")
        time.sleep(10)
        return port

    def execute(self, name, command):
        return docker("exec", name, "sh", "-c", command).stdout

    def destroy(self, name):
        docker("stop", name)
