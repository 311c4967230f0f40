"""Redis's protocol on a socket, in versions 2 and 3."""

from __future__ import annotations

from typing import Any

from .. import engine, supplies
from ..engine import ask, call
from ..machine.descriptors import Channel
from ..refusal import refuse
from ..tasks import in_background, working_for
from .connection import Connection
from .messages import NoAnswer

# A client that does not wait in a read keeps its own time. A connection that hangs breaks after this long.
_LONGEST_HANG = 60
_BLOCKING = {"BLPOP", "BRPOP", "BLMOVE", "BRPOPLPUSH", "BZPOPMIN", "BZPOPMAX", "BLMPOP", "BZMPOP"}
_SUBSCRIPTIONS = {"SUBSCRIBE", "UNSUBSCRIBE", "PSUBSCRIBE", "PUNSUBSCRIBE"}
_OK = ("+", "OK")


def with_supplied(words: list[Any]) -> list[Any]:
    """The script that an adapter has supplied for the command, if it has."""
    name = words[0] if isinstance(words[0], str) else words[0].decode(errors="replace")
    script = supplies.find("redis", name.upper())
    return ["EVAL", script, str(len(words[1:2])), *words[1:]] if script else words


def select_database(number: int) -> None:
    """The fake has one, which can stand for any one."""
    if engine.current.life.memory.counters.setdefault("redis database", number) != number:
        refuse("a second Redis database")


def _parse(data: bytearray) -> tuple[list[bytes], int] | None:
    """The first command and its length, if all of it has come."""
    end = data.find(b"\r\n")
    if end < 0:
        return None
    if data[0] != ord("*"):
        return [bytes(word) for word in data[:end].split()], end + 2
    words, position = [], end + 2
    for _ in range(int(data[1:end])):
        if (end := data.find(b"\r\n", position)) < 0:
            return None
        position = end + int(data[position + 1 : end]) + 4
        words.append(bytes(data[end + 2 : position - 2]))
    return (words, position) if position <= len(data) else None


def _encode(reply: Any, nil: bytes) -> bytes:
    if reply is None:
        return nil
    if type(reply) is bytes:
        return b"$%d\r\n%s\r\n" % (len(reply), reply)
    kind, value = (":", reply) if type(reply) is int else reply
    if kind not in "*%~>":
        return f"{kind}{value}\r\n".encode()
    count = len(value) // 2 if kind == "%" else len(value)
    return f"{kind}{count}\r\n".encode() + b"".join([_encode(item, nil) for item in value])


def _double(reply: Any) -> Any:
    return (",", reply.decode()) if type(reply) is bytes else reply


def _typed(words: list[bytes], reply: Any) -> Any:
    """Version 3 has maps, sets and doubles where version 2 has arrays and strings."""
    name, options = words[0].decode().upper(), {word.upper() for word in words[2:]}
    if name in ("ZSCORE", "ZINCRBY") or (name == "ZADD" and b"INCR" in options):
        return _double(reply)
    if type(reply) is not tuple or reply[0] != "*":
        return reply
    items = reply[1]
    if name == "HGETALL":
        return "%", items
    if name in ("SMEMBERS", "SINTER", "SUNION", "SDIFF", "SPOP"):
        return "~", items
    if name == "ZMSCORE":
        return "*", [_double(item) for item in items]
    if name.startswith("BZPOP") or (name.startswith("ZPOP") and not options):
        return "*", [*items[:-1], *map(_double, items[-1:])]
    if name.startswith("ZPOP") or (name[0] == "Z" and b"WITHSCORES" in options):
        return "*", [
            ("*", (member, _double(score))) for member, score in zip(items[::2], items[1::2], strict=True)
        ]
    return reply


class RedisConnection(Connection):
    def __init__(self, replies: Channel) -> None:
        super().__init__(replies)
        # A server's connection does not end with the gateway that it works for just now.
        with working_for(engine.current.caller if engine.current.life.process < 0 else engine.NOBODY):
            self._number: int = ask("redis_connect")
        self._protocol = 2
        self._database = 0
        self._queued: list[list[bytes]] = []
        self._is_listening = False

    def has_request(self) -> bool:
        return _parse(self.received) is not None

    def closed(self) -> None:
        ask("redis_disconnect", self._number)

    def serve(self, timeout: float | None, in_background: bool) -> None:
        command = _parse(self.received)
        assert command is not None
        words, length = command
        del self.received[:length]
        name = words[0].decode(errors="replace").upper()
        if (reply := self._handshake(name, words[1:])) is None:
            select_database(self._database)
            timeout = _LONGEST_HANG if in_background and name not in _BLOCKING else timeout
            status, reply = call("redis_on", self._number, with_supplied(words), timeout)
            if status != "ok":
                raise NoAnswer(status)
        if name in _SUBSCRIPTIONS and reply[0] == "*":
            for confirmation in reply[1]:
                self._push(confirmation)
            self._listen()
        else:
            self._send(self._in_version_3(words, reply) if self._protocol == 3 else reply)

    def _handshake(self, name: str, arguments: list[bytes]) -> Any:
        """What a client says as it connects has no bearing on the data, and takes no time."""
        if name == "AUTH" or (name == "CLIENT" and arguments[0].upper() in (b"SETINFO", b"SETNAME")):
            return _OK
        if name == "CLIENT" and arguments[0].upper() == b"MAINT_NOTIFICATIONS":
            return "-", f"ERR unknown subcommand '{arguments[0].decode()}'. Try CLIENT HELP."
        if name == "SELECT":
            self._database = int(arguments[0])
            return _OK
        if name != "HELLO":
            return None
        self._protocol = int(arguments[0]) if arguments else self._protocol
        facts = b"server", b"redis", b"version", b"7.0.15", b"proto", self._protocol, b"id", self._number + 1
        return "%" if self._protocol == 3 else "*", (
            *facts,
            b"mode",
            b"standalone",
            b"role",
            b"master",
            b"modules",
            ("*", ()),
        )

    def _in_version_3(self, words: list[bytes], reply: Any) -> Any:
        if reply == ("+", "QUEUED"):
            self._queued.append(words)
        elif words[0].upper() in (b"EXEC", b"DISCARD"):
            queued, self._queued = self._queued, []
            if reply and reply[0] == "*":
                return "*", list(map(_typed, queued, reply[1]))
        return _typed(words, reply)

    def _send(self, reply: Any) -> None:
        self.replies.put(_encode(reply, b"_\r\n" if self._protocol == 3 else b"$-1\r\n"))

    def _push(self, message: Any) -> None:
        self._send((">", message[1]) if self._protocol == 3 else message)

    def _listen(self) -> None:
        def pass_messages_on() -> None:
            while message := call("redis_next_message", self._number):
                self._push(message)

        if not self._is_listening:
            self._is_listening = True
            in_background(pass_messages_on)
