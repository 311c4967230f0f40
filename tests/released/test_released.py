"""Programs and files exactly as the release 9c35309 shipped or wrote them. Never edit or renew them."""

import json
import subprocess
import sys

import pytest
from harness import BINARY, KILL, REPO, SANITIZED, findings_of, long_search, run_script

HERE = REPO / "tests/released"
ADAPTER = ("--adapter", HERE / "adapter/adapter.py", "--python", sys.executable)


@long_search
def test_each_entry_of_its_baseline_accepts_the_cause_that_it_shows_today(sandglass):
    result = sandglass.json("check", "--baseline", HERE / "baseline.json", "--runs", 1, exits=(0, 1))
    entries = json.loads((HERE / "baseline.json").read_text())["findings"]
    assert result["regression_cases"] == len(entries) and not result["no_longer_seen"]
    assert result["verdict"] == "known"


@pytest.mark.parametrize("file", sorted((HERE / "counterexamples").iterdir()), ids=lambda file: file.stem)
def test_its_counterexamples_give_the_findings_that_they_are_named_after(sandglass, file):
    code = ADAPTER if json.loads(file.read_text())["provider"] == "custom" else ()
    assert file.stem in [
        finding["id"] for finding in sandglass.json("replay", file, *code, exits=1)["findings"]
    ]


@long_search
def test_its_adapter_shows_its_race_until_that_is_fixed(sandglass):
    search = ("check", *ADAPTER, "--profile", "steady", "--invariant", KILL, "--runs", 256)
    assert findings_of(sandglass.json(*search, exits=1), KILL)
    assert sandglass.json(*search, "--config", HERE / "adapter/fixed.yaml")["verdict"] == "holds"
    # It makes one try at a name that Docker may not have freed yet, and a turn then fails.
    quiet = ("check", *ADAPTER, "--profile", "steady", "--fault", "none", "--runs", 200, "--no-shrink")
    (cause,) = sandglass.json(*quiet, "--config", HERE / "adapter/fixed.yaml", exits=1)["causes"]
    assert cause["title"].endswith("TimeoutError: did not start")


@pytest.mark.skipif(SANITIZED, reason="it needs a release build")
def test_its_library_example_builds_against_the_installed_package(tmp_path):
    prefix = tmp_path / "prefix"
    subprocess.run(["cmake", "--install", BINARY.parent, "--prefix", prefix], check=True, capture_output=True)
    script = (
        """cmake -S "$H/library" -B . -G Ninja -DCMAKE_PREFIX_PATH="$P"; ninja; ./pool_test -t 'a_slow*'"""
    )
    built = run_script(script, tmp_path, H=str(HERE), P=str(prefix), RC_PARAMS="seed=1")
    assert built.returncode == 0, built.stdout + built.stderr
    # Its pool, too, makes one try at a name.
    assert "new serves" in run_script("./pool_test 2>&1", tmp_path, RC_PARAMS="seed=1").stdout
    racy = run_script("./pool_test 2>&1", tmp_path, POOL_RACE="1", RC_PARAMS="seed=1")
    assert racy.returncode != 0 and "-kill" in racy.stdout
