"""deer-flow's own provisioner, on the fake cluster. See docs/architecture.md."""

import shutil

import pytest
from harness import CURRENT, KILL, REPO, findings_of, only_greenlet, python_with_clients, replace_in

FILE = "docker/provisioner/app.py"


@pytest.fixture
def tree(deer_flow):
    return lambda revision: deer_flow(revision, "docker/provisioner")


@pytest.mark.parametrize("revision, exits", [("2a9634188^", 1), ("2a9634188", 0)])
def test_report_4248_shows_only_before_its_fix(sandglass, tree, revision, exits):
    flags = ("--checkout", tree(revision), "--python", python_with_clients(), "--invariant", KILL)
    result = sandglass.json("replay", REPO / "scenarios/library/unready-pod.json", *flags, exits=exits)
    assert "kubernetes" in result["real"]
    assert all("destroy_sandbox" in each["path"] for each in findings_of(result, KILL))


def diff_after(sandglass, tree, tmp_path, edit, python, exits):
    base = tree(CURRENT)
    head = shutil.copytree(base, tmp_path / "head", symlinks=True)
    replace_in(head / FILE, *edit)
    lines = (head / FILE).read_text().splitlines()
    result = sandglass.json("diff", "--base", base, "--head", head, "--python", python, exits=exits)
    return result, lines


PLANTED = {
    "a Service selects every Pod": (
        'selector={\n                "sandbox-id": sandbox_id,',
        'selector={\n                "app": "deer-flow-sandbox",',
    ),
    "a delete leaves the Pod": (
        '_pod(_pod_name(sandbox_id), K8S_NAMESPACE)\n        logger.info(f"Deleted Pod',
        '_pod(_svc_name(sandbox_id), K8S_NAMESPACE)\n        logger.info(f"Deleted Pod',
    ),
    "a Pod has a deadline": (
        'restart_policy="Always",',
        'restart_policy="Always", active_deadline_seconds=120,',
    ),
}


@pytest.mark.parametrize("edit", PLANTED.values(), ids=PLANTED)
def test_the_default_diff_fails_a_regression_at_its_line(sandglass, tree, tmp_path, edit):
    result, lines = diff_after(sandglass, tree, tmp_path, edit, python_with_clients(), 1)
    blamed = next(each for each in result["causes"] if each["status"] == "new")["decided_at"]
    assert blamed["file"] == FILE
    assert any(part.strip() in lines[blamed["line"] - 1] for part in edit[1].splitlines())


def test_a_change_to_it_is_inconclusive_without_its_packages(sandglass, tree, tmp_path, tmp_path_factory):
    python = only_greenlet(python_with_clients(), tmp_path_factory.mktemp("bare"))
    result, _ = diff_after(sandglass, tree, tmp_path, PLANTED["a Pod has a deadline"], python, 3)
    assert result["verdict"] == "inconclusive" and "lacks fastapi and kubernetes" in str(result["notes"])
