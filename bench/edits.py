"""The harmless edits and regressions of deer-flow that gates.py scores, and the scenarios that prove them.

Each list alternates between the half that the gates were tuned on, first, and the half that is published.
"""

from dataclasses import dataclass
from typing import Any

from editing import (
    Change,
    answer,
    awaited_with,
    extracted,
    first,
    instead,
    moved,
    on_loop,
    renamed,
    without_keywords,
)

HARNESS = "backend/packages/harness/deerflow"
PROVIDER = f"{HARNESS}/community/aio_sandbox/aio_sandbox_provider.py"
MIDDLEWARE = f"{HARNESS}/sandbox/middleware.py"
TOOLS = f"{HARNESS}/sandbox/tools.py"
UPLOADS = "backend/app/gateway/routers/uploads.py"


@dataclass(frozen=True)
class Edit:
    function: str
    what: str
    change: Change
    file: str = PROVIDER


LOCK = first("with self._lock:\n    pass")
LOG = first("with self._lock:\n    logger.debug('%d sandboxes', len(self._sandboxes))")
READ = first("try:\n    self._ownership.owner(sandbox_id)\nexcept Exception:\n    pass")

HARMLESS = [
    *(
        Edit(function, "renamed", renamed)
        for function in "_register_created_sandbox _adoptable_after_grace _destroy_warm_entry "
        "_destroy_reserved _discover_or_create_with_lock_async _claim_ownership "
        "_reconcile_orphans _evict_oldest_warm".split()
    ),
    *(
        Edit(function, f"`{call}` in a helper", extracted(call))
        for function, call in [
            ("_destroy_reserved", "destroy"),
            ("_register_created_sandbox", "destroy"),
            ("_destroy_warm_entry", "_claim_ownership"),
            ("_adoptable_after_grace", "owner"),
            ("_discover_or_create_with_lock", "discover"),
            ("_check_tracked_sandbox_alive", "is_alive"),
        ]
    ),
    *(
        Edit(function, "moved", moved)
        for function in "release _destroy_warm_entry acquire_async _refresh_ownership".split()
    ),
    *(
        Edit(function, "one more lock", LOCK)
        for function in "_destroy_reserved _publish_ownership _reclaim_warm_pool_sandbox get".split()
    ),
    *(
        Edit(function, "a log line under the lock", LOG)
        for function in "release _destroy_warm_entry _renew_owned_leases _create_sandbox".split()
    ),
    *(
        Edit(function, "one more read of the store", READ)
        for function in "_destroy_warm_entry release _refresh_ownership _check_tracked_sandbox_alive".split()
    ),
]

REGRESSIONS = [
    # These end in the same stop as a known race.
    Edit("_adoptable_after_grace", "no grace", first("return True")),
    Edit("_destroy_warm_entry", "no claim", answer("_claim_ownership", "True")),
    Edit("_destroy_warm_entry", "a claim that does not mark", without_keywords("_claim_ownership")),
    Edit("_destroy_reserved", "a claim that does not mark", without_keywords("_claim_ownership")),
    Edit("_refresh_ownership", "no renewal", first("return True")),
    Edit("_register_discovered_sandbox", "no lease is taken", answer("_publish_ownership")),
    Edit("_destroy_reserved", "no claim", answer("_claim_ownership", "True")),
    Edit("_claim_ownership", "always granted", first("return True")),
    Edit("get", "its time of use is wrong", answer("time", "0.0")),
    Edit("_destroy_warm_entry", "no heartbeat", answer("_held_teardown_lease", "contextlib.nullcontext()")),
    # These lie in async or caller code.
    Edit("_release_sandbox_async", "it destroys", instead("release", "destroy"), MIDDLEWARE),
    Edit("aafter_agent", "no release", answer("_release_sandbox_async"), MIDDLEWARE),
    Edit("ensure_sandbox_initialized_async", "one thread id", awaited_with("acquire_async", "'all'"), TOOLS),
    Edit("ensure_sandbox_initialized_async", "a blocking acquire", on_loop("acquire_async"), TOOLS),
    Edit("upload_files", "a blocking acquire", on_loop("acquire_async"), UPLOADS),
    Edit("upload_files", "one thread id", awaited_with("acquire_async", "'all'"), UPLOADS),
    Edit("_create_sandbox_async", "no wait for readiness", answer("wait_for_sandbox_ready_async", "True")),
    Edit("_create_sandbox_async", "it evicts on the loop", on_loop("_evict_oldest_warm")),
    Edit("_create_sandbox_async", "no eviction", answer("_evict_oldest_warm")),
    Edit("acquire_async", "its lock is kept", answer("release")),
    # The rest.
    Edit("_check_tracked_sandbox_alive", "no check", first("return True")),
    Edit("release", "the client stays open", answer("close")),
    Edit("_cleanup_idle_sandboxes", "warm sandboxes are kept", answer("_reap_expired_warm")),
    Edit("_cleanup_idle_resources", "no look for orphans", answer("_reconcile_orphans")),
    Edit("_deterministic_sandbox_id", "one id for each user", first("return user_id")),
    Edit("_destroy_warm_entry", "its reservation is kept", answer("_finish_local_teardown")),
    Edit("_forget_lost_sandbox", "the client stays open", answer("close")),
    Edit("_create_sandbox", "no wait for readiness", answer("wait_for_sandbox_ready", "True")),
    Edit("_destroy_warm_entry", "no stop", answer("destroy")),
    Edit("_create_sandbox", "no eviction", answer("_evict_oldest_warm")),
]


def step(at: float, do: str, on: str = "", thread: str = "", **more: Any) -> dict[str, Any]:
    named = {"on": on, "thread": thread, **{key.rstrip("_"): value for key, value in more.items()}}
    return {"at": at, "do": do, **{key: value for key, value in named.items() if value != ""}}


def turn(at: float, on: str, thread: str, **more: Any) -> dict[str, Any]:
    return step(at, "turn", on, thread, **{"async_": True, **more})


def scenario(*steps: dict[str, Any], **config: Any) -> dict[str, Any]:
    settings = {"replicas": 1, "ownership": {"type": "redis"}, "thread_data_mounts": False, **config}
    return {"format": 1, "config": settings, "steps": steps}


PROOFS = {
    "two-threads": scenario(turn(0, "A", "t1"), turn(20, "A", "t2"), turn(60, "A", "t1")),
    "two-threads-sync": scenario(step(0, "turn", "A", "t1"), step(20, "turn", "A", "t2")),
    "two-at-once": scenario(turn(0, "A", "t1", for_=30), turn(10, "A", "t2", for_=30)),
    "subagent": scenario(turn(0, "A", "t1", for_=60, subagents=1), replicas=3),
    "uploads": scenario(step(0, "upload", "A", "t1"), step(10, "upload", "A", "t2"), replicas=3),
    "flush-then-start": scenario(turn(1, "A", "t1", for_=180), step(35, "redis-flush"), turn(38, "B", "t2")),
    "taken-over": scenario(turn(0, "A", "t1"), turn(10, "B", "t1", for_=60), turn(15, "A", "t2")),
    "mid-eviction": scenario(
        turn(0, "A", "t1"), step(9, "slow-stop", takes=20), turn(10, "A", "t2"), turn(12, "B", "t1", for_=40)
    ),
    "mid-long-eviction": scenario(
        turn(0, "A", "t1"),
        step(9, "slow-stop", takes=110),
        turn(10, "A", "t2"),
        turn(40, "B", "t1", for_=100),
        ownership={"type": "redis", "renewal_interval_seconds": 5},
    ),
    "mid-shutdown": scenario(
        step(0, "upload", "A", "t1"),
        step(9, "slow-stop", takes=20),
        step(10, "shutdown", "A"),
        turn(12, "B", "t1", for_=40),
    ),
    "long-turn": scenario(turn(0, "A", "t1", for_=600), turn(5, "B", "t2"), idle_timeout=60, replicas=3),
    "lost-to-peer": scenario(step(0, "upload", "A", "t1"), turn(10, "B", "t1")),
    "dies": scenario(turn(0, "A", "t1"), step(20, "container-dies", "", "t1"), turn(30, "A", "t1")),
    "orphan": {
        **scenario(turn(0, "A", "t1"), turn(5, "B", "t2"), step(20, "crash", "A")),
        "choices": {"t1/late-follow-up/1": 1},
    },
}
