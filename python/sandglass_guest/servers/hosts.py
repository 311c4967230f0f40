"""Which fake a host name and port lead to."""

from __future__ import annotations

import zlib
from enum import Enum, auto
from fnmatch import fnmatchcase
from ipaddress import IPv4Address

from .. import conventions, supplies
from ..engine import ask
from ..machine.patching import after_each_run
from .kubernetes import addresses

_LOOPBACK = ("", "localhost", "127.0.0.1", "0.0.0.0", "::1", "::")
# The machine on which containers and Pods publish their ports.
_NODE = (*_LOOPBACK, "host.docker.internal", "172.17.0.1")
_FIRST_CONTAINER = int(IPv4Address("172.17.0.1"))
_MOST_CONTAINERS = 1 << 19
_NAMED = int(IPv4Address("10.0.0.0"))

_names_by_address: dict[str, str] = {}


class Server(Enum):
    REDIS = auto()
    DOCKER = auto()
    KUBERNETES = auto()
    # One of the project's own.
    PROCESS = auto()
    OF_APPLICATION = auto()
    SANDBOX = auto()


# What an adapter may say that a host is.
SERVICES = {
    "redis": Server.REDIS,
    "docker": Server.DOCKER,
    "kubernetes": Server.KUBERNETES,
    "node": Server.SANDBOX,
}
# By a pattern for a host, or for a host and port: what the adapter has said of it.
declared: dict[str, Server] = {}
after_each_run.append(declared.clear)


def matches(pattern: str, host: str, port: int) -> bool:
    name, _, own_port = pattern.partition(":")
    if is_local(name):
        return is_local(host) and own_port in ("", str(port))
    return fnmatchcase(host, pattern) or fnmatchcase(f"{host}:{port}", pattern)


def is_local(host: str) -> bool:
    return host in _LOOPBACK


def ip_of_container(address: int) -> str:
    return str(IPv4Address(_FIRST_CONTAINER + address))


def resolve(name: str) -> str:
    """Every name has an address. One that leads nowhere is refused when something connects to it."""
    if is_local(name):
        return "127.0.0.1"
    if name.replace(".", "").isdecimal():
        return name
    address = str(IPv4Address(_NAMED + zlib.crc32(name.encode()) % (1 << 24)))
    _names_by_address[address] = name
    return address


def name_of(host: str) -> str:
    return "localhost" if is_local(host) else _names_by_address.get(host, host)


def supplied_patterns(host: str, port: int) -> list[str]:
    return [each for each in supplies.names("http") if matches(each, host, port)]


def _well_known(host: str, port: int) -> Server | None:
    for pattern, server in declared.items():
        if matches(pattern, host, port):
            return server
    if addresses.is_api_server(host, port):
        return Server.KUBERNETES
    if port in (6379, 6380) or "redis" in host or "valkey" in host:
        return Server.REDIS
    if port in (2375, 2376) or host.endswith("docker.sock"):
        return Server.DOCKER
    if host in _NODE or host == addresses.NODE or host in conventions.current.node_names:
        return Server.SANDBOX
    is_service = any(fnmatchcase(host, each) for each in conventions.current.service_hosts)
    return Server.OF_APPLICATION if is_service else None


def locate(host: str, port: int) -> tuple[Server | None, int]:
    """The server, and for a sandbox its address. A container's IP address or name reaches it too."""
    server = _well_known(host, port)
    if addresses.book.lookup and (address := addresses.book.lookup(host, port, server is Server.SANDBOX)):
        return Server.SANDBOX, address
    if server:
        return server, (ask("docker_address_behind", port) or port) if server is Server.SANDBOX else port
    if host.startswith("172.") and host.replace(".", "").isdecimal():
        address = int(IPv4Address(host)) - _FIRST_CONTAINER
    else:
        address = ask("docker_last_address", host)
    return (Server.SANDBOX, address) if 0 < address < _MOST_CONTAINERS else (None, port)


def is_proxied(host: str, port: int) -> bool:
    """Docker's proxy accepts each connection to a published port, and drops it if no server is up."""
    return host in _NODE and ask("docker_address_behind", port) is not None


def may_be_known(host: str) -> bool:
    supplied = (pattern.partition(":")[0] for kind, pattern in supplies.ever_supplied if kind == "http")
    return _well_known(host, 0) is not None or any(fnmatchcase(host, pattern) for pattern in supplied)


def advice_for(host: str) -> str:
    return (
        f'If it speaks HTTP, an adapter can supply it: sandglass.supply_http("{host}", function). If it is '
        "Redis, Docker, Kubernetes or a server of the project's own, "
        "name it in the adapter's `hosts` or `servers`."
    )
