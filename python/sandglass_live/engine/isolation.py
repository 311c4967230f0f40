"""Puts a replay in network, mount and PID namespaces of its own, and tidies up after it."""

from __future__ import annotations

import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from ..processes import end_with_parent
from ..setup import Unplayable

# Set within the namespaces, to the name of the containers' control group.
GROUP_VARIABLE = "SANDGLASS_ENGINE_GROUP"
_PACKAGES = {
    "dockerd": "docker.io",
    "docker": "docker.io",
    "containerd": "containerd",
    "runc": "runc",
    "busybox": "busybox-static",
    "unshare": "util-linux",
}
_UNSHARE = ("unshare", "--net", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child")
_GROUPS = Path("/sys/fs/cgroup")


def _check_needs() -> None:
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    needs = ["root"] * (os.geteuid() != 0)
    if missing := sorted({package for program, package in _PACKAGES.items() if not shutil.which(program)}):
        needs.append(f"Debian's packages {', '.join(missing)}")
    if needs:
        raise Unplayable(f"--real docker needs {', and '.join(needs)}")
    if (tried := subprocess.run([*_UNSHARE, "busybox", "true"], capture_output=True, text=True)).returncode:
        raise Unplayable(f"--real docker needs to make namespaces: {tried.stderr.strip()}")


def _remove_groups(name: str) -> bool:
    """Returns whether none is left. One cannot go until its processes have."""
    tops = [*_GROUPS.glob(name), *_GROUPS.glob(f"*/{name}")]
    for top in tops:
        for folder, _, _ in os.walk(top, topdown=False):
            with suppress(OSError):
                os.rmdir(folder)
    return not any(map(Path.exists, tops))


def _start_sweeper(group: str) -> tuple[int, int]:
    """Control groups outlast namespaces. It removes them once the descriptor that it returns has closed."""
    reading, writing = os.pipe()
    if pid := os.fork():
        os.close(reading)
        return pid, writing
    os.setsid()
    os.dup2(reading, 0)
    os.closerange(1, os.sysconf("SC_OPEN_MAX"))
    os.read(0, 1)
    for _ in range(100):
        time.sleep(0.1)
        if _remove_groups(group):
            break
    os._exit(0)


def run_isolated(plan: bytes, python_path: str) -> int:
    """Plays the plan in another process. However this one ends, the namespaces end with it."""
    _check_needs()
    group = f"sandglass-{secrets.token_hex(8)}"
    sweeper, alive = _start_sweeper(group)
    try:
        with tempfile.TemporaryFile() as file:
            file.write(plan)
            file.seek(0)
            playing = subprocess.Popen(
                [*_UNSHARE, sys.executable, "-B", "-P", "-m", "sandglass_live", "/dev/stdin"],
                stdin=file,
                env={**os.environ, "PYTHONPATH": python_path, GROUP_VARIABLE: group},
                start_new_session=True,
                preexec_fn=end_with_parent,
            )
        try:
            return playing.wait()
        finally:
            playing.kill()
    finally:
        os.close(alive)
        os.waitpid(sweeper, 0)


def is_inside() -> bool:
    return os.getpid() == 1 and GROUP_VARIABLE in os.environ


def furnish() -> None:
    """Within the namespaces. The machine's own engine has its sockets in /run, which this hides."""
    for words in (["mount", "-t", "tmpfs", "tmpfs", "/run"], ["ip", "link", "set", "lo", "up"]):
        subprocess.run(["busybox", *words], check=True)
    tempfile.tempdir = "/run"
