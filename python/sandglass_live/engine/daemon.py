"""A Docker engine with one image, which is made here."""

from __future__ import annotations

import asyncio
import io
import json
import os
import re
import shutil
import subprocess
import tarfile
from dataclasses import dataclass
from http.client import parse_headers
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from ..processes import Processes
from ..setup import Unplayable
from .isolation import GROUP_VARIABLE

IMAGE = "sandglass-sandbox"
# As a sandbox's server does, it outlasts a SIGTERM for a while. The replay ends it in its turn.
MAIN_PROCESS = ["sh", "-c", "trap '' TERM INT; exec sleep 999999999"]
# Each health check waits here for its result, which the replay gives in its turn.
RESULTS = "results"
HEALTH_CHECK = ["CMD", "sh", "-c", f"read code < /{RESULTS}; exit $code"]
_LONGEST_START = 120


@dataclass
class ApiRequest:
    method: str
    target: str
    headers: dict[str, str]
    body: bytes = b""

    @classmethod
    async def read(cls, reader: asyncio.StreamReader, first_line: bytes) -> ApiRequest:
        method, target, _ = first_line.decode().split(" ")
        given = parse_headers(io.BytesIO(await reader.readuntil(b"\r\n\r\n")))
        headers = {name.lower(): value for name, value in given.items()}
        if "transfer-encoding" in headers:
            raise Unplayable(f"a stream to Docker's {target} has no live form")
        return cls(method, target, headers, await reader.readexactly(int(headers.get("content-length", 0))))

    @property
    def route(self) -> str:
        return f"{self.method} {re.sub(r'^/v[0-9.]+', '', urlsplit(self.target).path)}"

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.target).query))

    def __bytes__(self) -> bytes:
        # The end of the connection then marks the end of the reply, whatever its form.
        ending = {} if "upgrade" in self.headers else {"connection": "close"}
        headers = {"host": "docker", **self.headers, **ending, "content-length": str(len(self.body))}
        lines = [f"{self.method} {self.target} HTTP/1.1", *map(": ".join, headers.items()), "", ""]
        return "\r\n".join(lines).encode() + self.body


def _image_files() -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", dereference=True) as archive:
        archive.add(str(shutil.which("busybox")), "bin/busybox")
        for program in ("sh", "sleep", "echo", "true", "false"):
            link = tarfile.TarInfo(f"bin/{program}")
            link.type, link.linkname = tarfile.SYMTYPE, "busybox"
            archive.addfile(link)
        pipe = tarfile.TarInfo(RESULTS)
        pipe.type, pipe.mode = tarfile.FIFOTYPE, 0o666
        archive.addfile(pipe)
    return packed.getvalue()


class Daemon:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._socket = folder / "dockerd.sock"
        self.version = ""

    async def start(self, processes: Processes) -> None:
        here, runtime = self._folder, self._folder / "containerd.sock"
        # Left to itself, each of the two would write to the machine's /opt or /etc.
        (here / "containerd.toml").write_text(
            f'version = 2\nroot = "{here}/containerd"\nstate = "{here}/containerd-state"\n'
            'disabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt"]\n'
            f'[grpc]\naddress = "{runtime}"\n'
        )
        settings: dict[str, object] = {
            "hosts": [f"unix://{self._socket}"],
            "containerd": str(runtime),
            "data-root": str(here / "data"),
            "cgroup-parent": f"/{os.environ[GROUP_VARIABLE]}",
            "exec-opts": ["native.cgroupdriver=cgroupfs"],
            "iptables": False,
            "ip-masq": False,
        }
        self.version = subprocess.check_output(["dockerd", "--version"], text=True).partition(",")[0].strip()
        if re.search(r"version (1\d|20)\.", self.version):
            settings["deprecated-key-path"] = str(here / "key.json")
        (here / "daemon.json").write_text(json.dumps(settings))
        options: dict[str, Any] = {"log": "engine.log", "env": {"PATH": os.environ["PATH"]}}
        started = [await processes.start("containerd", "--config", here / "containerd.toml", **options)]
        await self._wait_for(runtime, started)
        started.append(await processes.start("dockerd", "--config-file", here / "daemon.json", **options))
        await self._wait_for(self._socket, started)
        await self.ask("POST", f"/images/create?fromSrc=-&repo={IMAGE}", _image_files())
        await self._try_a_container()

    async def _wait_for(self, socket: Path, started: list[asyncio.subprocess.Process]) -> None:
        for _ in range(_LONGEST_START * 20):
            if socket.exists():
                return
            if any(each.returncode is not None for each in started):
                break
            await asyncio.sleep(0.05)
        said = (self._folder / "engine.log").read_text(errors="replace").strip().rpartition("\n")[2]
        raise Unplayable(f"no Docker engine can start here: {said}")

    async def _try_a_container(self) -> None:
        _, made = await self.ask("POST", "/containers/create", {"Image": IMAGE, "Cmd": ["true"]})
        path = f"/containers/{made.get('Id')}"
        status, started = await self.ask("POST", f"{path}/start")
        if status != 204 or (await self.ask("POST", f"{path}/wait"))[1]["StatusCode"]:
            why = (made if "Id" not in made else started).get("message", "is busybox the static one?")
            raise Unplayable(f"the Docker engine cannot run a container here: {why}")
        await self.ask("DELETE", path)

    async def provide(self, image: str) -> None:
        """Nothing is pulled. Whatever image is asked for is the one image, under that name."""
        name, colon, tag = image.rpartition(":")
        named = {"repo": name, "tag": tag} if colon and "/" not in tag else {"repo": image}
        await self.ask("POST", f"/images/{IMAGE}/tag?{urlencode(named)}")

    async def send(self, request: bytes) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        reader, writer = await asyncio.open_unix_connection(self._socket)
        writer.write(request)
        return reader, writer

    async def ask(self, method: str, target: str, body: object = b"") -> tuple[int, Any]:
        """For the replay's own use. It returns the status, and the last line of the reply."""
        is_json = not isinstance(body, bytes)
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        request = ApiRequest(method, target, {"content-type": "application/json"} if is_json else {}, data)
        # A reply to HTTP 1.0 is never chunked.
        reader, writer = await self.send(bytes(request).replace(b" HTTP/1.1\r\n", b" HTTP/1.0\r\n", 1))
        head, _, reply = (await reader.read()).partition(b"\r\n\r\n")
        writer.close()
        return int(head.split()[1]), json.loads(reply.strip().rpartition(b"\n")[2] or "{}")
