"""A command in a Pod, and the WebSocket on which Kubernetes' clients run one."""

from __future__ import annotations

import base64
import hashlib
import json
import re
import struct
from collections.abc import Callable, Iterator, Sequence

from sandglass import Request

from ...refusal import refuse
from ...tasks import WaitQueue
from .. import shell
from ..docker.signals import waits_for_input
from ..messages import NoAnswer, Reply
from .kubelet import PodLife
from .rest import is_set

_ACCEPTANCE = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"  # RFC 6455
_BINARY, _CLOSE = 2, 8
_STDIN, _STDOUT, _STDERR, _STATUS, _ENDS_CHANNEL = 0, 1, 2, 3, 255
_EXIT_CODE_OF_KILL = 137
_UNPACKS = re.compile(r"(^|[ /;&])tar +-?[a-z]*x")
_READS_SOME = re.compile(r"head -c ?(\d+)")


def run(life: PodLife, command: Sequence[str], stdin: bytes, timeout: float | None) -> tuple[int, str, str]:
    result = shell.run(life.address, shell.script_of(command), timeout, "execute", stdin=stdin)
    if result.status == "timed-out":
        raise NoAnswer(result.status)
    return (result.exit_code, result.stdout, result.stderr) if result.ran else (_EXIT_CODE_OF_KILL, "", "")


def miss(life: PodLife | None, command: Sequence[str]) -> None:
    """The world learns of a command that cannot be run."""
    shell.run(life.address if life else 0, shell.script_of(command), None, "miss")


def _frame(opcode: int, payload: bytes) -> bytes:
    size = len(payload)
    length = (
        bytes([size])
        if size < 126
        else struct.pack(">BH", 126, size)
        if size < 1 << 16
        else struct.pack(">BQ", 127, size)
    )
    return bytes([0x80 | opcode]) + length + payload


class _Input:
    """What the client sends."""

    def __init__(self) -> None:
        self._received = bytearray()
        self.stdin = bytearray()
        self.has_ended = False
        self.news = WaitQueue()

    def take(self, data: bytes) -> None:
        self._received += data
        self.has_ended |= not data
        while frame := self._next_frame():
            opcode, payload = frame
            self.has_ended |= opcode == _CLOSE or payload == bytes([_ENDS_CHANNEL, _STDIN])
            if opcode < _CLOSE and payload[:1] == bytes([_STDIN]):
                self.stdin += payload[1:]
        self.news.wake()

    def _next_frame(self) -> tuple[int, bytes] | None:
        data = self._received
        size = data[1] & 0x7F if len(data) > 1 else 0
        mask_at = {126: 4, 127: 10}.get(size, 2)
        size = int.from_bytes(data[2:mask_at]) if mask_at > 2 else size
        if len(data) < (end := mask_at + 4 + size):
            return None
        mask = (data[mask_at : mask_at + 4] * (size // 4 + 1))[:size]
        frame = data[0] & 0xF, (int.from_bytes(data[mask_at + 4 : end]) ^ int.from_bytes(mask)).to_bytes(size)
        del data[:end]
        return frame

    def is_enough_for(self, script: str) -> bool:
        """The older protocol cannot end the input, so clients choose commands that stop by themselves."""
        if self.has_ended or (_UNPACKS.search(script) and self.stdin.endswith(bytes(1024))):
            return True
        if some := _READS_SOME.search(script):
            return len(self.stdin) >= int(some[1])
        return not (
            _UNPACKS.search(script)
            or re.search(r"(^|[;&(] *)(cat|tee|base64|dd|read)( +[>-]|$| [a-z]+=)|tee ", script)
        )


def _status_for(code: int) -> bytes:
    if code == 0:
        return b'{"metadata":{},"status":"Success"}'
    status = {
        "metadata": {},
        "status": "Failure",
        "message": f"command terminated with non-zero exit code: {code}",
    }
    details = {"causes": [{"reason": "ExitCode", "message": str(code)}]}
    return json.dumps(status | {"reason": "NonZeroExitCode", "details": details}).encode()


def over_websocket(request: Request, start: Callable[[], Reply], last_of_its_name: PodLife | None) -> Reply:
    command = [value for name, value in request.query_pairs if name == "command"]
    script, has_input = shell.script_of(command), is_set(request.query, "stdin")
    if "sec-websocket-key" not in request.headers or is_set(request.query, "tty"):
        refuse("in Kubernetes, an exec with a terminal, or without a WebSocket")
    if has_input and waits_for_input(script) and not script.endswith("cat"):
        refuse(
            "in Kubernetes, a shell that reads its commands from an exec's input",
            advice="Run each with sh -c.",
        )
    if (started := start()).code != 101:
        miss(last_of_its_name, command)
        return started
    sent = _Input()

    def frames() -> Iterator[bytes]:
        sent.news.wait_until(lambda: not has_input or sent.is_enough_for(script), None)
        code, *printed = run(started.content, command, bytes(sent.stdin), None)
        for channel, name, text in zip((_STDOUT, _STDERR), ("stdout", "stderr"), printed):
            if text and is_set(request.query, name):
                yield _frame(_BINARY, bytes([channel]) + text.encode(errors="surrogateescape"))
        yield _frame(_BINARY, bytes([_STATUS]) + _status_for(code)) + _frame(_CLOSE, struct.pack(">H", 1000))

    accepted = hashlib.sha1((request.headers["sec-websocket-key"] + _ACCEPTANCE).encode()).digest()
    headers = {
        "Upgrade": "websocket",
        "Connection": "Upgrade",
        "Sec-WebSocket-Accept": base64.b64encode(accepted).decode(),
        "Sec-WebSocket-Protocol": request.headers.get("sec-websocket-protocol", "").partition(",")[0],
    }
    return Reply(101, b"", headers, frames(), sent.take)
