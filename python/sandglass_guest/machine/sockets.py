"""`_socket`: streams within a gateway, and to the fake servers."""

from __future__ import annotations

import errno
import stat
from collections import deque
from typing import Any

import _socket
from _socket import AF_INET, AF_INET6, AF_UNIX, SOCK_STREAM

from .. import engine
from ..engine import call
from ..refusal import refuse
from ..servers import hosts, network
from . import descriptors
from .descriptors import Channel, Description, error, pollers
from .patching import refusing, replace, returning

_FIRST_FREE_PORT = 50000


class Socket(Description):
    """What a socket's descriptors stand for."""

    kind = stat.S_IFSOCK

    def __init__(self, family: int, style: int, proto: int) -> None:
        self.family, self.style, self.proto = family, style, proto
        self.name: Any = "" if family == AF_UNIX else ("0.0.0.0", 0)
        self.peer: Any = None
        self.incoming = Channel()
        # Where written bytes go: another socket's `incoming`, or a server's connection.
        self.outgoing: Any = None
        self.arrivals: deque[Socket] | None = None
        self.pending_error = 0
        self.options: dict[tuple[int, int], Any] = {}

    def pair_with(self, other: Socket) -> None:
        self.outgoing, other.outgoing = other.incoming, self.incoming
        self.peer, other.peer = other.name, self.name

    def receive(self, size: int, timeout: float | None, peek: bool = False) -> bytes:
        if self.outgoing is None:
            raise error(errno.ENOTCONN)
        if timeout != 0 and not isinstance(self.outgoing, Channel):
            self.outgoing.serve_now(timeout)
        return self.incoming.take(size, timeout, peek)

    def read(self, size: int) -> bytes:
        return self.receive(size, None if self.blocking else 0)

    def write(self, data: bytes) -> int:
        if self.outgoing is None or self.outgoing.ended or self.outgoing.abandoned:
            raise error(errno.EPIPE)
        self.outgoing.put(data)
        return len(data)

    def can_read(self) -> bool:
        return bool(self.arrivals) or self.incoming.is_ready()

    def can_write(self) -> bool:
        return self.peer is not None or self.pending_error != 0

    def close(self) -> None:
        self.incoming.abandoned = True
        if self.arrivals is not None:
            engine.current.life.listeners.pop(_listening_key(self.name), None)
        if self.outgoing is not None and engine.running:
            self.outgoing.end()


def _listening_key(address: Any) -> object:
    return address[1] if isinstance(address, tuple) else address


class socket:
    """The base of `socket.socket`."""

    __slots__ = ("__dict__",)

    def __init__(
        self, family: int = AF_INET, type: int = SOCK_STREAM, proto: int = 0, fileno: int | None = None
    ) -> None:
        style = type & ~(_socket.SOCK_NONBLOCK | _socket.SOCK_CLOEXEC)
        self._number = descriptors.add(Socket(family, style, proto)) if fileno is None else fileno
        self._socket: Socket = descriptors.find(self._number)
        self._life = engine.current.life
        self.timeout: float | None = None
        self.settimeout(0 if type > 0 and type & _socket.SOCK_NONBLOCK else _default_timeout())

    family = property(lambda self: int(self._socket.family))
    type = property(lambda self: int(self._socket.style))
    proto = property(lambda self: self._socket.proto)

    def _open(self) -> Socket:
        if self._number < 0:
            raise error(errno.EBADF)
        if self._life is not engine.current.life and engine.running:
            refuse("a connection that an installed package keeps for the whole process")
        return self._socket

    def fileno(self) -> int:
        return self._number

    def detach(self) -> int:
        number, self._number = self._number, -1
        return number

    def close(self) -> None:
        number, self._number = vars(self).get("_number", -1), -1
        if number >= 0 and self._life is engine.current.life:
            descriptors.close(number)

    __del__ = close

    def settimeout(self, timeout: float | None) -> None:
        if timeout is not None and timeout < 0:
            raise ValueError("Timeout value out of range")
        self.timeout = None if timeout is None else float(timeout)
        self._open().blocking = timeout != 0

    def gettimeout(self) -> float | None:
        return self.timeout

    def setblocking(self, blocking: bool) -> None:
        self.settimeout(None if blocking else 0)

    def getblocking(self) -> bool:
        return self.timeout != 0

    def setsockopt(self, level: int, option: int, value: Any, _size: int = 0) -> None:
        self._open().options[level, option] = value

    def getsockopt(self, level: int, option: int, _size: int = 0) -> Any:
        own = self._open()
        if (level, option) == (_socket.SOL_SOCKET, _socket.SO_ERROR):
            code, own.pending_error = own.pending_error, 0
            return code
        return (
            own.style
            if (level, option) == (_socket.SOL_SOCKET, _socket.SO_TYPE)
            else own.options.get((level, option), 0)
        )

    def getsockname(self) -> Any:
        return self._open().name

    def getpeername(self) -> Any:
        if self._open().peer is None:
            raise error(errno.ENOTCONN)
        return self._socket.peer

    def bind(self, address: Any) -> None:
        own = self._open()
        if _listening_key(address) in self._life.listeners:
            raise error(errno.EADDRINUSE)
        if isinstance(address, tuple):
            host, port = address[:2]
            if port and engine.running and not call("port_is_free", port):
                raise error(errno.EADDRINUSE)
            address = host or "0.0.0.0", port or network.unused_port(_FIRST_FREE_PORT)
        own.name = address

    def listen(self, _backlog: int = 0) -> None:
        own = self._open()
        if not _listening_key(own.name):
            self.bind(("", 0))
        own.arrivals = own.arrivals or deque()
        self._life.listeners[_listening_key(own.name)] = own

    def _accept(self) -> tuple[int, Any]:
        arrivals = self._open().arrivals
        if arrivals is None:
            raise error(errno.EINVAL)
        if not pollers().wait_until(lambda: arrivals, self.timeout, exact=True):
            raise TimeoutError("timed out") if self.timeout else error(errno.EAGAIN)
        accepted = arrivals.popleft()
        return descriptors.add(accepted), accepted.peer

    def connect(self, address: Any) -> None:
        own = self._open()
        if own.style != SOCK_STREAM:
            refuse("a socket that is no stream, such as UDP")
        if own.peer is not None:
            raise error(errno.EISCONN)
        if isinstance(address, tuple):
            own.name = "127.0.0.1", _FIRST_FREE_PORT + self._number
        is_local = not isinstance(address, tuple) or hosts.is_local(address[0])
        if is_local and (listener := self._life.listeners.get(_listening_key(address))):
            accepted = Socket(own.family, own.style, own.proto)
            accepted.name = listener.name
            own.pair_with(accepted)
            listener.arrivals.append(accepted)
            pollers().wake()
            return

        def finish(connection: Any) -> None:
            own.outgoing, own.peer = connection, connection and address
            own.pending_error = 0 if connection else errno.ECONNREFUSED
            pollers().wake()

        if not network.connect(address, own.incoming, self.timeout, finish):
            raise error(errno.EINPROGRESS)
        if code := self.getsockopt(_socket.SOL_SOCKET, _socket.SO_ERROR):
            raise error(code)

    def connect_ex(self, address: Any) -> int:
        try:
            self.connect(address)
        except OSError as failure:
            return failure.errno or errno.EAGAIN
        return 0

    def recv(self, size: int, flags: int = 0) -> bytes:
        return self._open().receive(
            size, 0 if flags & _socket.MSG_DONTWAIT else self.timeout, bool(flags & _socket.MSG_PEEK)
        )

    def recv_into(self, buffer: Any, nbytes: int = 0, flags: int = 0) -> int:
        view = memoryview(buffer).cast("B")
        data = self.recv(nbytes or len(view), flags)
        view[: len(data)] = data
        return len(data)

    def send(self, data: Any, _flags: int = 0) -> int:
        return self._open().write(bytes(memoryview(data)))

    def sendall(self, data: Any, _flags: int = 0) -> None:
        self.send(data)

    def sendmsg(self, buffers: Any, *_rest: object) -> int:
        return self.send(b"".join(buffers))

    def shutdown(self, how: int) -> None:
        own = self._open()
        if own.outgoing is None:
            raise error(errno.ENOTCONN)
        if how != _socket.SHUT_RD:
            own.outgoing.end()
        if how != _socket.SHUT_WR:
            own.incoming.end()

    sendto = recvfrom = staticmethod(refusing("a socket that is no stream, such as UDP"))


def socketpair(family: int = AF_UNIX, style: int = SOCK_STREAM, proto: int = 0) -> tuple[socket, socket]:
    one, other = socket(family, style, proto), socket(family, style, proto)
    one._socket.pair_with(other._socket)
    return one, other


def _default_timeout() -> float | None:
    microseconds = engine.current.life.memory.counters.get("socket timeout", -1)
    return None if microseconds < 0 else microseconds / 1e6


def _set_default_timeout(timeout: float | None) -> None:
    engine.current.life.memory.counters["socket timeout"] = -1 if timeout is None else round(timeout * 1e6)


def getaddrinfo(
    host: Any, port: Any, family: int = 0, type: int = 0, proto: int = 0, flags: int = 0
) -> list[Any]:
    name = host.decode() if isinstance(host, bytes) else host or "localhost"
    number = {"http": 80, "https": 443}.get(port) or int(port or 0)
    return [
        (
            AF_INET6 if family == AF_INET6 else AF_INET,
            type or SOCK_STREAM,
            6,
            "",
            (hosts.resolve(name), number),
        )
    ]


def install() -> None:
    replace(
        _socket,
        socket=socket,
        SocketType=socket,
        socketpair=socketpair,
        close=descriptors.close,
        dup=lambda descriptor: descriptors.add(descriptors.find(descriptor)),
        getaddrinfo=getaddrinfo,
        getnameinfo=lambda address, _flags: (address[0], str(address[1])),
        gethostname=lambda: engine.current.life.hostname,
        gethostbyname=hosts.resolve,
        gethostbyname_ex=lambda name: (name, [], [hosts.resolve(name)]),
        gethostbyaddr=lambda name: (name, [], [hosts.resolve(name)]),
        getdefaulttimeout=_default_timeout,
        setdefaulttimeout=_set_default_timeout,
        if_nameindex=returning([(1, "lo")]),
    )
