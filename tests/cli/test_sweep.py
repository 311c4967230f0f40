"""`diff` gives each changed call each fault that can hit it, so these fail on any seed."""

import pytest
from harness import diff_warm_pools, long_search

pytestmark = [long_search, pytest.mark.parametrize("seed", [1, 2, 3])]

TAKE = "                return waiting[0]\n"
CHECKS = "                if {}docker('ps', '-q', '--filter', f'name={{waiting[0]}}').stdout:\n    " + TAKE


def new_findings(sandglass, base, head, invariant, seed):
    search = ("--invariant", invariant, "--runs", 70, "--seed", seed, "--no-shrink")
    result = diff_warm_pools(sandglass, base, head, *search, exits=1)
    return [each for each in result["findings"] if each["change"] == "new"]


def test_a_health_check_that_is_skipped_just_after_a_release(sandglass, seed):
    skips = CHECKS.format("time.monotonic() - waiting[1] < 2 or ")
    (finding,) = new_findings(
        sandglass, [(TAKE, CHECKS.format(""))], [(TAKE, skips)], "no-dead-handout", seed
    )
    assert "container-dies" in finding["faults"]
