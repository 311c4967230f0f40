"""deer-flow's own callers. Skipped unless SANDGLASS_DEER_FLOW_GIT names a clone."""

import pytest
from harness import CURRENT, REPO, real_guest, replace_in

HARNESS = "backend/packages/harness/deerflow"
PLANTED = {
    "middleware": (
        f"{HARNESS}/sandbox/middleware.py",
        "to_thread(get_sandbox_provider().release,",
        "to_thread(get_sandbox_provider().destroy,",
    ),
    "tools": (
        f"{HARNESS}/sandbox/tools.py",
        "await provider.acquire_async(thread_id,",
        "await provider.acquire_async('everyone',",
    ),
    "uploads route": (
        "backend/app/gateway/routers/uploads.py",
        "await sandbox_provider.acquire_async(",
        "sandbox_provider.acquire(",
    ),
    "async acquire": (
        f"{HARNESS}/community/aio_sandbox/aio_sandbox_provider.py",
        "            await _acquire_thread_lock_async(thread_lock)\n",
        "            raise RuntimeError('closed')\n",
    ),
}


@pytest.mark.parametrize("place", PLANTED)
def test_the_default_gate_fails_on_a_planted_bug(sandglass, deer_flow, place):
    checkout = deer_flow(CURRENT)
    file, old, new = PLANTED[place]
    replace_in(checkout / file, old, new)
    gate = ("check", "--baseline", REPO / "baselines/aio.json", "--fail-fast", "--no-shrink")
    assert sandglass.json(*gate, *real_guest(checkout), exits=1)["verdict"] == "violated"


def test_the_shipped_baseline_holds_on_the_unedited_tree(sandglass, deer_flow):
    result = sandglass.json(
        "check", "--baseline", REPO / "baselines/aio.json", *real_guest(deer_flow(CURRENT))
    )
    assert result["verdict"] == "known" and not any("directly" in note for note in result["notes"])


def test_the_first_releases_baseline_holds_once_its_one_command_has_accepted_what_is_new(
    sandglass, deer_flow
):
    known = sandglass.write("known.json", (REPO / "tests/released/baseline.json").read_text())
    search = ("check", "--baseline", known, "--runs", 16, "--no-shrink", *real_guest(deer_flow(CURRENT)))
    assert "--update-baseline" in sandglass(*search, exits=1).stdout
    sandglass(*search, "--update-baseline")
    assert sandglass.json(*search)["verdict"] == "known"


def test_one_series_of_short_runs_notices_that_no_lease_is_renewed(sandglass, deer_flow):
    checkout = deer_flow(CURRENT)
    search = ("check", "--strategy", "guided", "--runs", 128, "--profile", "steady", "--fault", "none")
    search += ("--invariant", "no-cross-instance-kill", "--no-shrink", *real_guest(checkout))
    sandglass(*search)
    replace_in(checkout / PLANTED["async acquire"][0], "self._renew_owned_leases()", "pass")
    sandglass(*search, exits=1)
