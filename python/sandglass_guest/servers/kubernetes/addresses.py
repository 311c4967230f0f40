"""Where the cluster is found."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from ipaddress import IPv4Address

from ...machine.patching import after_each_run

API_SERVER = "10.96.0.1"
NODE = "192.168.49.2"
OF_PODS = range(int(IPv4Address("10.244.0.2")), int(IPv4Address("10.244.255.255")))
_NAMES = (API_SERVER, *(f"kubernetes.default{each}" for each in ("", ".svc", ".svc.cluster.local")))


@dataclass
class _Book:
    """Of the run under way."""

    has_cluster: bool = False
    # Takes a host, a port, and whether that host is a node. It gives the engine's address, or zero.
    lookup: Callable[[str, int, bool], int] | None = None


book = _Book()
after_each_run.append(lambda: setattr(book, "lookup", None))


def is_api_server(host: str, port: int) -> bool:
    return host in _NAMES or port in (6443, 16443)
