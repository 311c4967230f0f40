"""The examples and the pool provider, on their projects' own code. See docs/architecture.md."""

import json

import pytest
from harness import REPO, findings_of, python_with_clients, real_python

QUICK = ("--profile", "steady", "--fault", "none", "--strategy", "aimed", "--no-shrink")


def example(name, checkout):
    adapter = REPO / "examples" / name / "adapter.py"
    assert len(adapter.read_text().splitlines()) < 40
    return ["--adapter", adapter, "--checkout", checkout, "--python", python_with_clients()]


def test_llm_sandboxs_health_check_destroys_a_container_that_was_acquired_after_its_snapshot(
    sandglass, upstream
):
    flags = example("llm_sandbox", upstream("SANDGLASS_LLM_SANDBOX"))
    search = ("--invariant", "no-self-kill", "--fail-fast", "--no-shrink", "--runs", 1024)
    kills = findings_of(sandglass.json("check", *flags, *search, exits=1), "no-self-kill")
    assert "_perform_health_checks" in kills[0]["path"]


def test_llm_sandboxs_kubernetes_pool_lends_one_users_files_to_the_next(sandglass, upstream):
    flags = example("llm_sandbox_kubernetes", upstream("SANDGLASS_LLM_SANDBOX"))
    search = ("--invariant", "tenant-isolation", "--fail-fast", "--no-shrink", "--runs", 128)
    result = sandglass.json("check", *flags, "--backend", "kubernetes", *search, exits=1)
    assert "residue" in {each["kind"] for each in findings_of(result, "tenant-isolation")}


def test_agentscope_serves_its_callers(sandglass, upstream):
    result = sandglass.json(
        "check", *example("agentscope", upstream("SANDGLASS_AGENTSCOPE")), *QUICK, "--runs", 4, exits=(0, 1)
    )
    assert result["judged"]["tenant-isolation"] and not result["errors"]


@pytest.mark.parametrize("removal, exits", [("0.02s", 0), ("0.3s", 1)])
def test_dockerspawner_meets_the_name_of_a_container_that_is_being_removed(
    sandglass, upstream, removal, exits
):
    folder = REPO / "examples/dockerspawner"
    steps = json.loads((folder / "quick-restart.json").read_text())["steps"]
    choices = {f"t1/removal-time/{use}": removal for use in (1, 2)}
    result = sandglass.json(
        *("replay", sandglass.scenario(steps, provider="custom", choices=choices)),
        *("--adapter", folder / "adapter.py", "--checkout", upstream("SANDGLASS_DOCKERSPAWNER")),
        *("--python", python_with_clients("hub")),
        exits=exits,
    )
    assert ("409 Client Error" in json.dumps(result["errors"])) == bool(exits)


@pytest.mark.parametrize(
    "name, invariant", [("over-the-cap", "max-num-sandboxes"), ("paused-in-use", "no-self-kill")]
)
def test_openhands_breaks_a_rule_unless_its_turns_are_far_apart(sandglass, upstream, name, invariant):
    folder = REPO / "examples/openhands"
    flags = ("--adapter", folder / "adapter.py", "--checkout", upstream("SANDGLASS_OPENHANDS"))
    flags += ("--python", python_with_clients(), "--real", "httpx,pydantic,requests")
    assert findings_of(sandglass.json("replay", folder / f"{name}.json", *flags, exits=1), invariant)
    steps = json.loads((folder / f"{name}.json").read_text())["steps"]
    apart = [step | {"at": 100 * index} for index, step in enumerate(steps)]
    sandglass.json("replay", sandglass.scenario(apart, provider="custom"), *flags, exits=0)


def replays_beside_a_control(sandglass, file, invariant, control, flags, **environment):
    """`control` changes the last step so that the invariant holds. With None, the first step goes."""
    scenario = json.loads(file.read_text())
    flags = ("--adapter", file.with_name("adapter.py"), "--invariant", invariant, *flags)
    assert findings_of(sandglass.json("replay", file, *flags, exits=1, **environment), invariant)
    *others, last = scenario["steps"]
    scenario["steps"] = [*others, last | control] if control else [*others[1:], last]
    sandglass("replay", sandglass.scenario(**scenario), *flags, **environment)


@pytest.mark.parametrize(
    "name, invariant, control",
    [
        ("stale-timer", "no-self-kill", {"for": "1m"}),
        ("joins-at-start", "tenant-isolation", {"at": "10s"}),
        ("restored-past-cap", "capacity-bound", None),
        ("shared-connection", "serves", {"at": "10s"}),
    ],
)
def test_shipyards_bugs_show(sandglass, upstream, name, invariant, control):
    flags = ("--checkout", upstream("SANDGLASS_SHIPYARD"), "--python", python_with_clients("bay"))
    file = REPO / f"examples/shipyard/{name}.json"
    replays_beside_a_control(
        sandglass,
        file,
        invariant,
        control,
        (*flags, "--real", "pydantic"),
        PYTHONPATH=upstream("SANDGLASS_AIODOCKER"),
    )


@pytest.mark.parametrize(
    "name, invariant, control",
    [
        ("expires-in-use", "serves", {"for": "2m"}),
        ("slow-create", "no-leak", {"do": "operation", "name": "pause"}),
    ],
)
def test_mycels_bugs_show(sandglass, upstream, name, invariant, control):
    flags = ("--checkout", upstream("SANDGLASS_MYCEL"), "--python", python_with_clients())
    replays_beside_a_control(sandglass, REPO / f"examples/mycel/{name}.json", invariant, control, flags)


def test_opensandbox_serves_its_callers_on_the_supplied_cloud(sandglass, deer_flow):
    flags = example("opensandbox", deer_flow("refs/pull/4877/head"))
    result = sandglass.json("check", *flags, "--backend", "cloud", *QUICK, "--runs", 4, exits=(0, 1))
    assert result["judged"]["no-dead-handout"] and not result["errors"]


@pytest.mark.parametrize("outage, exits", [("0.001s", 0), ("20s", 1)])
def test_ragflows_pool_stays_empty_if_docker_is_away_while_it_fills(sandglass, outage, exits, upstream):
    steps = [
        {"at": 0, "do": "api-error", "for": outage},
        {"at": 1, "do": "start", "on": "A"},
        *({"at": at, "do": "execute", "on": "A", "thread": f"t{at}"} for at in (60, 61)),
    ]
    scenario = sandglass.scenario(steps, provider="ragflow-pool")
    result = sandglass.json(
        "replay", scenario, "--checkout", upstream("SANDGLASS_RAGFLOW"), *real_python(), exits=exits
    )
    assert (
        ("Container pool is busy" in json.dumps(result["errors"]))
        == bool(findings_of(result, "recovers"))
        == bool(exits)
    )


def test_real_clients_give_deer_flow_the_findings_of_the_stand_ins(sandglass, deer_flow):
    races = ("stale-owner", "flush-mid-stop", "port-reuse", "upload-500", "unmarked-rollback", "--runs", 20)
    flags = ("--checkout", deer_flow("f1f4af99b"), "--python", python_with_clients())
    quick, real = (
        sandglass.json("run", *races, *flags, *more)
        for more in ([], ["--real", "redis,requests,httpx,pydantic"])
    )
    assert real["real"] and {each["id"] for each in quick["findings"]} == {
        each["id"] for each in real["findings"]
    }
