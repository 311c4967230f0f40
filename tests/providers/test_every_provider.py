"""With no fault, each provider serves each of its callers on each of its backends."""

import re

import pytest
from harness import CURRENT, REPO, only_greenlet, python_with_clients

DEER_FLOW = [
    ("aio", "docker"),
    ("aio", "provisioner"),
    ("tenki", "cloud"),
    ("boxlite", "microvm"),
    ("e2b", "cloud"),
    ("local", "host"),
]
RAGFLOW = [("ragflow-tenki", "cloud"), ("ragflow-ucloud", "cloud"), ("ragflow-pool", "docker")]
CUSTOM = [("custom", "docker"), ("custom", "provisioner"), ("custom", "kubernetes"), ("custom", "cloud")]
WORK = [
    {"do": "turn", "for": "10s"},
    {"do": "turn", "for": "10s", "async": True},
    {"do": "turn", "for": "10s", "subagents": 1},
    {"do": "turn", "for": "10s", "subagents": 1, "async": True},
    {"do": "upload"},
    {"do": "download", "size": 1_500_000},
]
TASKS = [{"do": "execute", "takes": "1s"}]
ADAPTER = REPO / "tests/support/any_backend.py"


@pytest.fixture(scope="module", params=["stand-ins", "real packages"])
def packages(request, tmp_path_factory):
    if request.param == "stand-ins":
        return ["--python", only_greenlet(python_with_clients(), tmp_path_factory.mktemp("bare"))]
    return ["--python", python_with_clients(), "--real", "httpx,pydantic,redis,requests"]


@pytest.fixture(scope="module")
def current(deer_flow):
    return deer_flow(CURRENT)


def check_served(sandglass, work, provider, backend, *flags, **scenario):
    """Each piece of work comes once on a new thread, and once on a thread that has had a sandbox."""
    both = [(step, thread) for number, step in enumerate(work) for thread in (f"new{number}", "new0")]
    steps = [
        {"at": 60 * (1 + number), "on": "A", "thread": thread, **step}
        for number, (step, thread) in enumerate(both)
    ]
    file = sandglass.scenario(steps, provider=provider, backend=backend, **scenario)
    result = sandglass.json("replay", file, *flags, exits=(0, 1))
    counts = next(iter(result["measures"].values()))
    assert result["errors"] == {} and result["run_notes"] == {}
    assert counts["failed"] == counts["refused"] == counts["cancelled"] == 0
    # An upload to a directory that the sandbox has mounted needs no caller.
    assert all("is mounted" in reason for reason in result["skipped"])
    callers = len(steps) + sum(step.get("subagents", 0) for step in steps)
    assert counts["callers"] + sum(result["skipped"].values()) == callers
    # The library's `e2b-kept-alive` is upstream's own leak, and needs no fault.
    assert [each["invariant"] for each in result["findings"]] == (["no-leak"] if provider == "e2b" else [])


def ragflow_callers(sandglass, provider):
    listed = [each["name"] for each in sandglass.json("list", "callers")["callers"]]
    return [{}] if provider == "ragflow-pool" else [{"caller": name} for name in listed]


def test_no_provider_or_backend_is_left_out_here(sandglass):
    offered = set()
    for provider in (each["name"] for each in sandglass.json("list", "providers")["providers"]):
        wrong = "docker" if provider == "local" else "host"
        said = sandglass("check", "--provider", provider, "--backend", wrong, exits=2).stderr
        offered |= {(provider, each) for each in re.split(", | or ", said.partition("runs on ")[2].strip())}
    assert offered == {*DEER_FLOW, *RAGFLOW, *CUSTOM}


@pytest.mark.parametrize("provider, backend", DEER_FLOW[:2])
def test_deer_flows_native_model_serves_its_callers(sandglass, provider, backend):
    check_served(sandglass, WORK, provider, backend)


@pytest.mark.parametrize("provider, backend", RAGFLOW[:2])
def test_ragflows_native_models_serve_their_callers(sandglass, provider, backend):
    for caller in ragflow_callers(sandglass, provider):
        check_served(sandglass, TASKS, provider, backend, **caller)


@pytest.mark.parametrize("provider, backend", CUSTOM)
def test_an_adapter_serves_its_callers(sandglass, bare_python, provider, backend):
    check_served(sandglass, WORK, provider, backend, "--adapter", ADAPTER, "--python", bare_python)


@pytest.mark.parametrize("provider, backend", DEER_FLOW)
def test_deer_flows_own_code_serves_its_callers(sandglass, current, packages, provider, backend):
    # E2B's provider turns callers away when it is full, and idle threads keep their slots. So each has one.
    config = {"replicas": len(WORK)} if provider == "e2b" else {}
    check_served(sandglass, WORK, provider, backend, "--checkout", current, *packages, config=config)


@pytest.mark.parametrize("provider, backend", DEER_FLOW)
def test_deer_flows_file_tools_work(sandglass, current, packages, provider, backend):
    steps = [{"at": 1, "do": "turn", "on": "A", "thread": "t1", "files": True, "async": True}]
    file = sandglass.scenario(steps, provider=provider, backend=backend)
    # Tenki's `read_file` takes no range of lines, which is upstream's own bug.
    flags = ("--invariant", "serves", "--checkout", current, *packages)
    result = sandglass.json("replay", file, *flags, exits=int(provider == "tenki"))
    assert all("unexpected keyword argument" in each["summary"] for each in result["findings"])


@pytest.mark.parametrize("provider, backend", RAGFLOW)
def test_ragflows_own_code_serves_its_callers(sandglass, upstream, packages, provider, backend):
    flags = ("--checkout", upstream("SANDGLASS_RAGFLOW"), *packages)
    for caller in ragflow_callers(sandglass, provider):
        check_served(sandglass, TASKS, provider, backend, *flags, **caller)
