"""The cluster of the run under way. It is a process of its own, and outlasts every gateway."""

from __future__ import annotations

from collections.abc import Callable

from ... import engine
from ...engine import NOW, ask, shared
from ...machine.clock import EPOCH
from ...machine.patching import after_each_run
from ...refusal import refuse
from ...tasks import WaitQueue, in_background, origin_abroad
from . import addresses
from .controllers import Controllers
from .kubelet import Kubelet
from .proxy import Proxy
from .rest import Api
from .store import Store

_SPREAD = 0x9E3779B97F4A7C15F39CC0605CEDC835


class Cluster:
    def __init__(self) -> None:
        self.life = engine.current.life.new_server("node", {})
        self._count = 0
        # For each range of addresses or ports: those that have been given, the last at the end.
        self._given: dict[range, list[int]] = {}
        self.changed = WaitQueue()
        # A watch cannot begin before this version.
        self.oldest_version = 0
        self.store = Store(self)
        self.api = Api(self.store)
        self.kubelet = Kubelet(self.store, self.life, self.changed)
        self.proxy = Proxy(self.store, self.kubelet, self.later)
        Controllers(self.store, self.later)
        self.store.observers.append(lambda _change: self.changed.wake_in_every_life())
        addresses.book.lookup = self.proxy.address_of

    def now(self) -> float:
        return EPOCH + shared[NOW] / 1e6

    def unique(self) -> int:
        self._count += 1
        return self._count * _SPREAD % 2**128

    def choose(self, among: range, taken: set[int]) -> int:
        """A real cluster has thousands to choose from, so that one comes again so soon is a fault."""
        given = self._given.setdefault(among, [])
        freed = [each for each in given if each not in taken]
        if freed and ask("kubernetes_strike", "address-reused", -1) is not None:
            return freed[-1]
        given.append(next(each for each in among[len(given) :] if each not in taken))
        return given[-1]

    def later(self, seconds: float, action: Callable[[], object]) -> None:
        """It is done in the name of whoever has caused it."""
        in_background(action, origin_abroad(), self.life, seconds)


_of_this_run: list[Cluster] = []
after_each_run.append(_of_this_run.clear)


def current() -> Cluster:
    if not addresses.book.has_cluster:
        refuse("Kubernetes, on this backend", advice="Give --backend kubernetes.")
    if not _of_this_run:
        _of_this_run.append(Cluster())
    return _of_this_run[0]
