"""redis-py 7's blocking client.

A client from `from_url` tries each command once. One from the constructor tries three more times after
a connection error or timeout, with a backoff, so a command whose reply was lost may run twice.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from .. import supplies
from ..engine import call
from ..refusal import Partial, Unmodelled, package_stand_in, refuse
from ..servers.redis_server import select_database, with_supplied
from .parts import check_options


class RedisError(Exception):
    pass


class ConnectionError(RedisError):
    pass


class TimeoutError(RedisError):
    pass


class DataError(RedisError):
    pass


class ResponseError(RedisError):
    pass


class NoScriptError(ResponseError):
    pass


# These change nothing that a run can show.
_OPTIONS = frozenset(
    "host port username password socket_connect_timeout socket_keepalive socket_keepalive_options "
    "client_name max_connections ssl ssl_cert_reqs ssl_ca_certs ssl_certfile ssl_keyfile "
    "ssl_check_hostname".split()
)
_PLAIN_REPLIES = frozenset(
    "GET DEL EXISTS TTL PTTL INCR INCRBY DECR DECRBY HGET HSET HDEL EVAL EVALSHA".split()
)
_BACKOFF_CAP = 10


def _encode(value: object) -> object:
    kind = type(value)
    if kind is str or kind is bytes:
        return value
    if kind is int or kind is float:
        return repr(value)
    if isinstance(value, str):
        return value.encode()
    raise DataError(
        f"Invalid input of type: {kind.__name__!r}. Convert to a bytes, string, int or float first."
    )


def _whole(time: object) -> int:
    return time if type(time) is int else refuse(f"an expiry of type {type(time).__name__}", "redis")


def _error(text: str) -> ResponseError:
    code, _, rest = text.partition(" ")
    if code == "NOSCRIPT":
        return NoScriptError(rest)
    return ResponseError(rest if code == "ERR" else text)


class Redis(Partial, package="redis"):
    def __init__(
        self,
        host: str = "localhost",
        port: int = 6379,
        db: int = 0,
        *,
        decode_responses: bool = False,
        socket_timeout: float | None = None,
        **options: Any,
    ) -> None:
        is_default = {"encoding": "utf-8", "protocol": 2}
        check_options(
            "redis.Redis",
            {name: 0 for name, value in options.items() if value and value != is_default.get(name)},
            _OPTIONS,
        )
        select_database(int(db))
        self._decodes = decode_responses
        self._timeout = socket_timeout
        self._retries = 3

    @classmethod
    def from_url(cls, url: str, **options: Any) -> Redis:
        address, _, query = url.partition("?")
        if query or not url.startswith(("redis://", "rediss://")):
            refuse("a Redis URL with options, or of another scheme", "redis")
        database = address.partition("//")[2].partition("/")[2]
        options["db"] = database or options.get("db", 0)
        client = cls(**options)
        client._retries = 0
        return client

    def __getattr__(self, name: str) -> Any:
        if supplies.find("redis", name.upper()):
            return partial(self.execute_command, name)
        if name.startswith("_"):
            raise AttributeError(name)
        advice = (
            f'For a plain command, an adapter can instead call sandglass.supply_redis("{name.upper()}", lua).'
        )
        return Unmodelled(f"Redis.{name}", "redis", advice)

    def execute_command(self, *words: object) -> Any:
        name = str(words[0]).upper()
        # redis-py converts many replies, each in its own way.
        if name not in _PLAIN_REPLIES and not supplies.find("redis", name):
            refuse(f"Redis.execute_command({name!r})", "redis")
        return self._execute(*words)

    def _execute(self, *words: object) -> Any:
        return self.send(with_supplied([word if type(word) is str else _encode(word) for word in words]))

    def send(self, words: list[object]) -> Any:
        status, reply = call("redis", words, self._timeout)
        if status != "ok":
            reply = self._retry(words, status)
        if reply is None or type(reply) is int:
            return reply
        reply = self._decode(reply)
        if isinstance(reply, ResponseError):
            raise reply
        return reply

    def _retry(self, words: list[object], status: str) -> Any:
        for failures in range(1, self._retries + 1):
            jitter = int(call("unique"), 16) / 2**64
            call("sleep", min(_BACKOFF_CAP, jitter * 2**failures), False)
            status, reply = call("redis", words, self._timeout)
            if status == "ok":
                return reply
        if status == "timed-out":
            raise TimeoutError("Timeout reading from socket")
        if status == "broken":
            raise ConnectionError("Connection closed by server.")
        raise ConnectionError("Error 111 connecting to redis:6379. Connection refused.")

    def _decode(self, reply: Any) -> Any:
        if type(reply) is bytes:
            return reply.decode() if self._decodes else reply
        if type(reply) is not tuple:
            return reply
        kind, value = reply
        if kind == "*":
            return [self._decode(item) for item in value]
        if kind == "+":
            return self._decode(value.encode())
        return int(value) if kind == ":" else _error(value)

    def get(self, name: str) -> Any:
        return self.send(["GET", _encode(name)])

    def set(self, name: str, value: object, ex: object = None, px: object = None, **flags: bool) -> Any:
        check_options("redis.Redis.set", flags, frozenset(("nx", "xx", "keepttl", "get")))
        expiry = [
            word
            for unit, time in (("EX", ex), ("PX", px))
            if time is not None
            for word in (unit, _whole(time))
        ]
        words = [flag.upper() for flag, wanted in flags.items() if wanted]
        reply = self._execute("SET", name, value, *expiry, *words)
        return reply if flags.get("get") or reply is None else True

    def delete(self, *names: str) -> Any:
        return self._execute("DEL", *names)

    def exists(self, *names: str) -> Any:
        return self._execute("EXISTS", *names)

    def expire(self, name: str, time: int) -> bool:
        return bool(self._execute("EXPIRE", name, _whole(time)))

    def pexpire(self, name: str, time: int) -> bool:
        return bool(self._execute("PEXPIRE", name, _whole(time)))

    def ttl(self, name: str) -> Any:
        return self._execute("TTL", name)

    def pttl(self, name: str) -> Any:
        return self._execute("PTTL", name)

    def incr(self, name: str, amount: int = 1) -> Any:
        return self._execute("INCRBY", name, amount)

    def hget(self, name: str, key: str) -> Any:
        return self._execute("HGET", name, key)

    def hset(self, name: str, key: str, value: object) -> Any:
        return self._execute("HSET", name, key, value)

    def hdel(self, name: str, *keys: str) -> Any:
        return self._execute("HDEL", name, *keys)

    def ping(self) -> bool:
        return bool(self._execute("PING"))

    def eval(self, script: str, key_count: int, *words: object) -> Any:
        return self._execute("EVAL", script, key_count, *words)

    def evalsha(self, sha: str, key_count: int, *words: object) -> Any:
        return self._execute("EVALSHA", sha, key_count, *words)

    def script_load(self, script: str) -> str:
        sha = self._execute("SCRIPT", "LOAD", script)
        return sha if isinstance(sha, str) else str(sha.decode())

    def register_script(self, script: str) -> Script:
        return Script(self, script)

    def close(self, *_error: object) -> None:
        """A closed client connects again when it is next used."""

    def __enter__(self) -> Redis:
        return self

    __exit__ = close


class Script(Partial, package="redis"):
    def __init__(self, client: Redis, script: str) -> None:
        self.registered_client = client
        self.script = script
        self.sha = hashlib.sha1(script.encode(), usedforsecurity=False).hexdigest()

    def __call__(
        self, keys: Sequence[str] = (), args: Iterable[object] = (), client: Redis | None = None
    ) -> Any:
        client = client or self.registered_client
        words: list[object] = ["EVALSHA", self.sha, str(len(keys)), *keys]
        for word in args:
            words.append(word if type(word) is str else _encode(word))
        try:
            return client.send(words)
        except NoScriptError:
            client.script_load(self.script)
            return client.send(words)


_errors = {
    error.__name__: error
    for error in (RedisError, ConnectionError, TimeoutError, DataError, ResponseError, NoScriptError)
}
_exceptions = package_stand_in("redis.exceptions", **_errors)
MODULES = [
    _exceptions,
    package_stand_in(
        "redis", Redis=Redis, StrictRedis=Redis, from_url=Redis.from_url, exceptions=_exceptions, **_errors
    ),
]
