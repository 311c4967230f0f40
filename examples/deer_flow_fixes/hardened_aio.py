"""deer-flow's AIO provider with its known races closed. It is written against deer-flow f1f4af99b.

Copy this file into the checkout's `backend/`, and set `sandbox.use: hardened_aio:Recommended`. Each class
before it has one fix alone, and a class that derives from several has those. docs/fixes.md gives the costs.
"""

from __future__ import annotations

import copy
import json
import logging
import subprocess
import threading
import time
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from deerflow.community.aio_sandbox.aio_sandbox_provider import AioSandboxProvider
from deerflow.community.aio_sandbox.local_backend import LocalContainerBackend
from deerflow.community.aio_sandbox.ownership import OwnershipBackendError, RenewOutcome

logger = logging.getLogger(__name__)

# What the stock method that is calling back into this file is in the middle of.
_doing: ContextVar[str] = ContextVar("doing", default="")


@contextmanager
def _while(doing: str) -> Iterator[None]:
    token = _doing.set(doing)
    try:
        yield
    finally:
        _doing.reset(token)


class _Fix(AioSandboxProvider):  # type: ignore[misc]
    def _create_backend(self) -> Any:
        """The stock constructor calls this once it has its store, and before it does any work."""
        self._is_shared = self._ownership.supports_cross_process
        self._marker_ms = getattr(self._ownership, "_ttl_ms", 0)
        backend = super()._create_backend()
        self._set_up(backend)
        return backend

    def _set_up(self, backend: Any) -> None:
        pass

    def _is_in_a_call(self, sandbox_id: str) -> bool:
        handle = self._sandboxes.get(sandbox_id)
        return handle is not None and bool(handle._lock.locked())

    def _ask_store(self, script: str, key: str, *arguments: object) -> int | None:
        """None if Redis does not answer."""
        from redis import RedisError

        try:
            return int(self._ownership._redis.eval(script, 1, key, *arguments))
        except RedisError as error:
            logger.warning("The lease store did not answer about %s: %s", key, error)
            return None


class LapseGrace(_Fix):
    """A vanished lease may have been a peer's by then. So a quiet sandbox is not claimed back."""

    _MARK_IF_OWN = """
        if redis.call('GET', KEYS[1]) ~= 'own:' .. ARGV[1] then return 0 end
        redis.call('SET', KEYS[1], 'del:' .. ARGV[1], 'PX', ARGV[2])
        return 1
    """

    def _renew_owned_leases(self) -> None:
        with _while("renewing"):
            super()._renew_owned_leases()

    def _is_busy(self, sandbox_id: str) -> bool:
        """A run that failed or was cancelled leaves its sandbox active, with nobody on it."""
        quiet_for = time.time() - self._last_activity.get(sandbox_id, 0)
        is_recent = sandbox_id in self._sandboxes and quiet_for < self._ownership._ttl_ms / 1000
        return is_recent or self._is_in_a_call(sandbox_id)

    def _refresh_ownership(self, sandbox_id: str) -> bool:
        if not self._is_shared or _doing.get() != "renewing" or self._is_busy(sandbox_id):
            return bool(super()._refresh_ownership(sandbox_id))
        try:
            return bool(self._ownership.renew(sandbox_id) is RenewOutcome.RENEWED)
        except OwnershipBackendError:
            return True

    def _destroy_warm_entry(self, *arguments: Any, **keywords: Any) -> Any:
        with _while("stopping its own"):
            return super()._destroy_warm_entry(*arguments, **keywords)

    def _destroy_tracked(self, *arguments: Any, **keywords: Any) -> Any:
        with _while("stopping its own"):
            return super()._destroy_tracked(*arguments, **keywords)

    def _claim_ownership(self, sandbox_id: str, *, for_destroy: bool = False) -> bool:
        if not self._is_shared or _doing.get() != "stopping its own":
            return bool(super()._claim_ownership(sandbox_id, for_destroy=for_destroy))
        key = self._ownership._key(sandbox_id)
        return bool(self._ask_store(self._MARK_IF_OWN, key, self._owner_id, self._marker_ms))


class ClaimedRollback(_Fix):
    """A new sandbox that cannot be registered is stopped under a claim, or else left to be adopted."""

    def _set_up(self, backend: Any) -> None:
        super()._set_up(backend)
        destroy = backend.destroy

        def destroy_under_claim(info: Any) -> None:
            if _doing.get() != "registering":
                return destroy(info)  # type: ignore[no-any-return]
            with _while("rolling back"):
                self._destroy_unready_sandbox(info.sandbox_id, info)

        backend.destroy = destroy_under_claim

    def _register_created_sandbox(self, *arguments: Any, **keywords: Any) -> Any:
        with _while("registering"):
            return super()._register_created_sandbox(*arguments, **keywords)


class OwnPorts(_Fix):
    """A port follows from the sandbox's id, so a stale address leads nowhere, and not to another user."""

    # Ten for each id, below the ports that Linux gives to clients.
    _PORTS = range(10_000, 32_000, 10)

    def _set_up(self, backend: Any) -> None:
        super()._set_up(backend)

        def create(thread_id: str | None, sandbox_id: str, *arguments: Any, **keywords: Any) -> Any:
            own = copy.copy(backend)
            own._base_port = self._PORTS[zlib.crc32(sandbox_id.encode()) % len(self._PORTS)]
            return LocalContainerBackend.create(own, thread_id, sandbox_id, *arguments, **keywords)

        if isinstance(backend, LocalContainerBackend):
            backend.create = create


class CheckIdentity(_Fix):
    """Health checks and stops go by the container's id, since a name passes to its successor."""

    def _set_up(self, backend: Any) -> None:
        super()._set_up(backend)
        if not isinstance(backend, LocalContainerBackend) or backend.runtime != "docker":
            return
        discover, list_running = backend.discover, backend.list_running

        def discover_with_id(sandbox_id: str) -> Any:
            info = discover(sandbox_id)
            return next(iter(_identified([info] if info else [])), None)

        def list_with_ids() -> list[Any]:
            # An entry that is made after the listing began may be of a newer container than the listing has.
            with self._lock:
                known = {sandbox_id: info for sandbox_id, (info, _) in self._warm_pool.items()}
            running = _identified(list_running())
            for info in running:
                old = known.get(info.sandbox_id)
                if (
                    old
                    and old.container_id != info.container_id
                    and info.sandbox_id not in self._local_teardown
                ):
                    self._remove_tracked_sandbox(info.sandbox_id, expected_info=old)
            return running

        backend.discover, backend.list_running = discover_with_id, list_with_ids
        backend.is_alive = lambda info: backend._is_container_running(
            info.container_id or info.container_name
        )


def _identified(infos: list[Any]) -> list[Any]:
    """Those that still run at the address that they were found at, each with its container's id."""
    if not infos:
        return []
    names = [info.container_name for info in infos]
    listed = subprocess.run(["docker", "inspect", *names], capture_output=True, text=True, timeout=15).stdout
    ids = {
        (each["Name"].lstrip("/"), binding["HostPort"]): each["Id"]
        for each in json.loads(listed or "[]")
        for bindings in (each["NetworkSettings"]["Ports"] or {}).values()
        for binding in bindings or []
    }
    for info in infos:
        info.container_id = ids.get((info.container_name, info.sandbox_url.rpartition(":")[2]))
    return [info for info in infos if info.container_id]


class CountUsers(_Fix):
    """A sandbox is parked only when its last acquire is released, and is not stopped while a peer uses it.

    A subagent releases what it never acquired. A provider cannot tell that from its parent's release.
    """

    # The key lists the gateways that have users, each until some time, so one that crashes drops out.
    _PEERS = """
        redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', ARGV[2])
        redis.call('ZREM', KEYS[1], ARGV[1])
        local peers = redis.call('ZCARD', KEYS[1])
        if ARGV[3] ~= '0' then
            redis.call('ZADD', KEYS[1], ARGV[2] + ARGV[3], ARGV[1])
            redis.call('PEXPIRE', KEYS[1], ARGV[3])
        end
        return peers
    """

    def _set_up(self, backend: Any) -> None:
        super()._set_up(backend)
        self._counting = threading.Lock()
        self._users: Counter[str] = Counter()
        self._last_use: dict[str, float] = {}

    def _tell_peers(self, sandbox_id: str, is_in_use: bool) -> bool:
        """Returns whether a peer may be using it."""
        if not self._is_shared:
            return False
        key, lasts = f"{self._ownership._key(sandbox_id)}:users", self._ownership._ttl_ms * is_in_use
        return self._ask_store(self._PEERS, key, self._owner_id, int(time.time() * 1000), lasts) != 0

    def _publish_ownership(self, sandbox_id: str) -> None:
        # This joins the users and then takes the lease; a stop marks it and then asks. One sees the other.
        self._count(sandbox_id, +1)
        self._tell_peers(sandbox_id, is_in_use=True)
        try:
            super()._publish_ownership(sandbox_id)
        except Exception:
            self._count(sandbox_id, -1)
            raise

    def _count(self, sandbox_id: str, change: int) -> int:
        with self._counting:
            self._last_use[sandbox_id] = time.monotonic()
            self._users[sandbox_id] = max(self._users[sandbox_id] + change, 0)
            return self._users[sandbox_id]

    def get(self, sandbox_id: str) -> Any:
        self._count(sandbox_id, 0)
        handle = super().get(sandbox_id)
        # Either the reaper has seen this use, or this sees its reservation, and the caller acquires anew.
        with self._lock:
            return None if sandbox_id in self._local_teardown else handle

    def release(self, sandbox_id: str) -> None:
        if self._count(sandbox_id, -1) == 0:
            super().release(sandbox_id)
            self._tell_peers(sandbox_id, is_in_use=self._users[sandbox_id] > 0)

    def _renew_owned_leases(self) -> None:
        """An upload and a cancelled run never release, so users that have gone quiet no longer count."""
        super()._renew_owned_leases()
        timeout = self._config["idle_timeout"] if self._config["idle_timeout"] > 0 else 600
        for sandbox_id in list(self._last_use):
            if self._is_in_a_call(sandbox_id):
                self.get(sandbox_id)
            with self._counting:
                if time.monotonic() - self._last_use[sandbox_id] > timeout:
                    del self._last_use[sandbox_id], self._users[sandbox_id]
            if self._users[sandbox_id]:
                self._tell_peers(sandbox_id, is_in_use=True)

    def _destroy_tracked(self, sandbox_id: str, *, still_reapable: Callable[[], bool]) -> None:
        def is_reapable() -> bool:
            return still_reapable() and (self._shutdown_called or not self._is_in_a_call(sandbox_id))

        super()._destroy_tracked(sandbox_id, still_reapable=is_reapable)

    def _claim_ownership(self, sandbox_id: str, *, for_destroy: bool = False) -> bool:
        # Asked first too, since a mark that is taken back costs the lease, and the next try with it.
        if for_destroy and self._tell_peers(sandbox_id, is_in_use=False):
            return False
        if not super()._claim_ownership(sandbox_id, for_destroy=for_destroy):
            return False
        if for_destroy and self._tell_peers(sandbox_id, is_in_use=False):
            self._release_ownership(sandbox_id)
            return False
        return True


class OwnStarts(_Fix):
    """A container has no lease until it is ready, and its own gateway must not take it for an orphan."""

    def _set_up(self, backend: Any) -> None:
        super()._set_up(backend)
        self._starting: set[str] = set()

    @contextmanager
    def _start_of(self, sandbox_id: str) -> Iterator[None]:
        self._starting.add(sandbox_id)
        try:
            yield
        finally:
            self._starting.discard(sandbox_id)

    def _create_sandbox(self, thread_id: str | None, sandbox_id: str, **keywords: Any) -> Any:
        with self._start_of(sandbox_id):
            return super()._create_sandbox(thread_id, sandbox_id, **keywords)

    async def _create_sandbox_async(self, thread_id: str | None, sandbox_id: str, **keywords: Any) -> Any:
        with self._start_of(sandbox_id):
            return await super()._create_sandbox_async(thread_id, sandbox_id, **keywords)

    def _adoptable_after_grace(self, sandbox_id: str, now: float) -> bool:
        return bool(super()._adoptable_after_grace(sandbox_id, now)) and sandbox_id not in self._starting


class MarkerOutlastsStop(_Fix):
    """A stop goes on after its gateway has ended or given up, so its mark lasts for as long as a stop can."""

    _LONGEST_STOP_MS = 240_000

    def _set_up(self, backend: Any) -> None:
        super()._set_up(backend)
        self._still_stopping: set[str] = set()
        if not self._is_shared:
            return
        store, destroy = self._ownership, backend.destroy
        for_markers = copy.copy(store)
        for_markers._ttl_ms = self._marker_ms = max(self._marker_ms, self._LONGEST_STOP_MS)

        def claim(sandbox_id: str, *, for_destroy: bool = False) -> Any:
            return type(store).claim(
                for_markers if for_destroy else store, sandbox_id, for_destroy=for_destroy
            )

        def destroy_or_note(info: Any) -> None:
            try:
                destroy(info)
            except subprocess.TimeoutExpired:
                self._still_stopping.add(info.sandbox_id)
                raise

        store.claim, backend.destroy = claim, destroy_or_note

    def _release_ownership(self, sandbox_id: str) -> None:
        if sandbox_id in self._still_stopping:
            self._still_stopping.discard(sandbox_id)
        else:
            super()._release_ownership(sandbox_id)


class Recommended(LapseGrace, ClaimedRollback, OwnPorts, CheckIdentity, OwnStarts, MarkerOutlastsStop):
    """Those that bring no new cause."""


class AllFixes(CountUsers, Recommended):
    """A caller that never releases then keeps its sandbox from eviction until the idle timeout."""
