"""Holds the fake API server and kubectl to real ones. bench/kubernetes_api.py does so at length."""

import gzip
import json
import subprocess
import sys

import pytest
from harness import REPO

# The guest's package must not be in the process that runs the other tests.
REPLAY = """
import json, sys
sys.path += ["python", "tests/support"]
from kubernetes_differential.comparison import Recording, judge
verdicts = [judge(steps, Recording(answers)) for steps, answers in json.load(sys.stdin)]
print(json.dumps([str(each) for each in verdicts if each.difference or each.refusal]))
"""
CANNOT_START = 77


def recorded():
    file = REPO / "tests/support/kubernetes_differential/recorded.json.gz"
    return json.loads(gzip.decompress(file.read_bytes()))


def differences(played):
    command = [sys.executable, "-B", "-c", REPLAY]
    return json.loads(subprocess.check_output(command, input=json.dumps(played), cwd=REPO, text=True))


def test_the_fake_gives_the_answers_that_a_server_was_recorded_to_give():
    assert len(recorded()) >= 40
    assert differences(recorded()) == []


def test_the_comparison_sees_another_status_code():
    spoiled = [(steps, [each.replace("409", "200") for each in answers]) for steps, answers in recorded()]
    assert any("409" in each for each in differences(spoiled))


def test_the_fake_gives_the_answers_of_a_real_server():
    bench = [sys.executable, "-B", REPO / "bench/kubernetes_api.py", "--first-seed", "0", "--sequences", "6"]
    done = subprocess.run(
        [REPO / "scripts/private-kubernetes", *bench], capture_output=True, text=True, check=False
    )
    if done.returncode == CANNOT_START:
        pytest.skip(f"{done.stderr.strip().splitlines()[-1]}. The fake was held to recorded answers only")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "0 refused" in done.stdout
