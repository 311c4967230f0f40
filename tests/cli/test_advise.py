import json

import pytest
from harness import as_guest, in_acquire, long_search, replace_in

USE = "sandbox:\n  use: deerflow.community.aio_sandbox:AioSandboxProvider\n"
ON_KUBERNETES = USE + "  provisioner_url: http://provisioner:8002\n"
COMPOSE = """
services:
  gateway:
    command: uvicorn app --workers ${WORKERS:-1}
    environment:
      - DEER_FLOW_STREAM_BRIDGE_REDIS_URL=${STORE-redis://:hunter2@redis}
    deploy: {replicas: 2}
  provisioner:
    env_file: [.env]
"""


def understood(sandglass, *flags):
    printed = sandglass("advise", *flags, "--runs", 1, "--json", exits=(0, 1))
    assert "hunter2" not in printed.stdout + printed.stderr
    deployment = json.loads(printed.stdout)["deployment"]
    config = deployment["config"]
    return deployment["gateways"], config["ownership"]["type"], *config["deployment"].values()


def test_the_deployment_is_read_from_its_files(sandglass):
    config = ("--config", sandglass.write("config.yaml", ON_KUBERNETES))
    compose = ("--compose", sandglass.write("compose.yaml", COMPOSE))
    variables = 'export WORKERS="3"\r\nSTORE=\nSANDBOX_SERVICE_TYPE=ClusterIP # in the cluster\n'
    environment = ("--env-file", sandglass.write("given.env", variables))
    assert "Give --gateways" in sandglass("advise", *config, exits=2).stderr
    assert understood(sandglass, *config, "--gateways", 1) == (1, "memory", "NodePort", True)
    assert understood(sandglass, *config, *compose) == (2, "redis", "NodePort", False)
    assert understood(sandglass, *config, *compose, *environment) == (6, "memory", "ClusterIP", False)
    assert understood(sandglass, *config, *compose, "--gateways", 4)[0] == 4
    values = {
        "gateway": {"replicas": 3},
        "persistence": {"home": {"enabled": False}},
        "provisioner": {"sandboxServiceType": ""},
        "config": ON_KUBERNETES,
    }
    helm = ("--helm-values", sandglass.write("values.yaml", json.dumps(values)))
    assert understood(sandglass, *helm) == (3, "redis", "ClusterIP", False)
    assert "leave --compose" in sandglass("advise", *helm, *compose, exits=2).stderr
    assert "needs --config" in sandglass("advise", *compose, exits=2).stderr


@pytest.mark.parametrize("mode, is_own", [("bridge", True), ("host", False)])
def test_a_gateway_in_a_container_has_its_own_network(sandglass, mode, is_own):
    compose = sandglass.write("compose.yaml", f"services:\n  gateway:\n    network_mode: {mode}\n")
    flags = ("--config", sandglass.write("config.yaml", USE), "--compose", compose, "--gateways", 1)
    assert understood(sandglass, *flags) == (1, "memory", is_own, True)


@pytest.mark.parametrize("is_own", [True, False])
def test_in_its_own_network_a_gateway_runs_out_of_tries_at_the_hosts_ports(sandglass, is_own):
    turns = [
        {"at": 5 * each, "do": "turn", "on": "A", "thread": f"t{each}", "for": "2m"} for each in range(10)
    ]
    turns.append({"at": 60, "do": "turn", "on": "B", "thread": "last"})
    config = {"replicas": 20, "ownership": {"type": "redis"}, "deployment": {"own_network": is_own}}
    scenario = sandglass.scenario(turns, config=config)
    printed = sandglass("replay", scenario, "--invariant", "serves", exits=int(is_own)).stdout
    assert ("all candidate ports are already allocated" in printed) == is_own


@pytest.mark.parametrize(
    "gateway, expected",
    [
        ({"command": "uvicorn app --workers $N"}, (3, "memory")),
        ({"command": ["uvicorn", "--workers", "${UNSET:-${N}}", "--port", "8"]}, (3, "memory")),
        ({"command": "uvicorn --workers=${N:+2}${UNSET:+4}${EMPTY:+5}"}, (2, "memory")),
        ({"command": "sh -c 'uvicorn --workers $${M:-1}'", "environment": {"M": 4}}, (4, "memory")),
        ({"environment": ["WEB_CONCURRENCY=${N?say how-many}"]}, (3, "memory")),
        ({"environment": {"DEER_FLOW_STREAM_BRIDGE_REDIS_URL": None}}, (1, "memory")),
        ({"environment": {"DEER_FLOW_STREAM_BRIDGE_REDIS_URL": "$UNSET"}}, (1, "memory")),
        ({"environment": {"DEER_FLOW_STREAM_BRIDGE_REDIS_URL": "${UNSET:?}"}}, (1, "redis")),
        ({"environment": ["DEER_FLOW_SANDBOX_OWNERSHIP_REDIS_URL"]}, (1, "redis")),
        ({"command": "uvicorn --workers $UNSET --limit-concurrency 5"}, "expected a number of gateways"),
        ({"command": "uvicorn --workers ${N"}, "is not closed"),
        ({"command": "${A:-" * 21 + "}" * 21}, "nested over 20 deep"),
    ],
)
def test_a_compose_files_variables_are_expanded_as_compose_does(sandglass, gateway, expected):
    variables = "N=3\nEMPTY=\nDEER_FLOW_SANDBOX_OWNERSHIP_REDIS_URL=redis://redis\n"
    flags = [
        "--config",
        sandglass.write("config.yaml", USE),
        "--env-file",
        sandglass.write(".env", variables),
    ]
    flags += [
        "--compose",
        sandglass.write(
            "compose.yaml", json.dumps({"services": {"gateway": {"entrypoint": "uvicorn app", **gateway}}})
        ),
    ]
    if isinstance(expected, str):
        assert expected in sandglass("advise", *flags, exits=2).stderr
        assert understood(sandglass, *flags, "--gateways", 2)[0] == 2
    else:
        assert understood(sandglass, *flags)[:2] == expected


def gateway_with(**keys):
    return json.dumps({"services": {"gateway": keys}})


FOUR = "uvicorn app --workers 4"
BY_VARIABLE = "uvicorn app --workers ${GATEWAY_WORKERS:-1}"
ASKS = "Give --gateways"


@pytest.mark.parametrize(
    "gateway, files, expected",
    [
        ({"entrypoint": FOUR}, {}, 4),
        ({"entrypoint": ["uvicorn", "app", "--workers", "2"], "command": ["--workers=4"]}, {}, 4),
        ({"command": "uvicorn app"}, {}, 1),
        ({"command": FOUR + " --reload"}, {}, 1),
        ({"command": "uvicorn app", "env_file": ["gw.env"]}, {"gw.env": "WEB_CONCURRENCY=4"}, 4),
        ({"command": "uvicorn app", "env_file": [{"path": "no.env", "required": False}]}, {}, 1),
        ({"command": "uvicorn app", "environment": {"UVICORN_WORKERS": 4, "WEB_CONCURRENCY": 2}}, {}, 4),
        ({"command": "sh -c 'WEB_CONCURRENCY=4 /venv/bin/uvicorn app'"}, {}, 4),
        ({"command": "gunicorn -k uvicorn.workers.UvicornWorker -w4 app"}, {}, 4),
        ({"command": "gunicorn app", "environment": ["GUNICORN_CMD_ARGS=--workers=4"]}, {}, 4),
        (
            {"extends": {"file": "base.yaml", "service": "gateway"}, "scale": 2},
            {"base.yaml": gateway_with(command=FOUR)},
            8,
        ),
        ({"command": BY_VARIABLE}, {".env": "N=4\nGATEWAY_WORKERS=${N}\nKEY='${'"}, 4),
        ({"image": "gateway"}, {}, ASKS),
        ({"command": "./start.sh"}, {}, ASKS),
        ({"command": "gunicorn -c conf.py app", "environment": {"WEB_CONCURRENCY": 2}}, {}, ASKS),
        ({"command": "uvicorn app", "env_file": "lost.env"}, {}, ASKS),
        ({"command": BY_VARIABLE, "env_file": "gw.env"}, {"gw.env": "GATEWAY_WORKERS=4"}, ASKS),
        ({"command": "uvicorn app"}, {"compose.override.yaml": gateway_with(command=FOUR)}, ASKS),
        ({"extends": "gateway"}, {}, "it extends itself"),
    ],
)
def test_workers_are_counted_as_the_server_does_or_asked_for(sandglass, gateway, files, expected):
    for name, text in files.items():
        sandglass.write(name, text)
    compose = sandglass.write("compose.yaml", gateway_with(**gateway))
    flags = ("--config", sandglass.write("config.yaml", USE), "--compose", compose)
    if isinstance(expected, str):
        assert expected in sandglass("advise", *flags, exits=2).stderr
    else:
        assert understood(sandglass, *flags)[0] == expected


@pytest.mark.parametrize(
    "second, is_a_copy",
    [
        ({"extends": "gateway"}, True),
        ({"image": "ours", "command": "./start.sh"}, True),
        ({"image": "ours:next", "command": "uvicorn app.gateway.app:app --port 8002"}, True),
        ({"image": "other", "command": "uvicorn metrics:app"}, False),
    ],
)
def test_a_copy_of_the_gateway_service_is_not_left_out(sandglass, second, is_a_copy):
    services = {"gateway": {"image": "ours", "command": "uvicorn app"}, "second": second}
    compose = sandglass.write("compose.yaml", json.dumps({"services": services}))
    flags = ("--config", sandglass.write("config.yaml", USE), "--compose", compose)
    if is_a_copy:
        assert ASKS in sandglass("advise", *flags, exits=2).stderr
    else:
        assert understood(sandglass, *flags)[0] == 1


@pytest.mark.parametrize(
    "rest, cause",
    [
        ('  container_prefix: "deer-flow\n  replicas: 1\n', "a quote is still open"),
        ("  replicas: !env COUNT\n", "config.yaml:3: it has a YAML tag"),
        ("---\nsandbox: {replicas: 1}\n", "a second YAML document"),
    ],
)
def test_yaml_that_the_application_would_reject_is_refused(sandglass, rest, cause):
    config = sandglass.write("config.yaml", USE + rest)
    assert cause in sandglass("advise", "--config", config, "--gateways", 1, exits=2).stderr


def test_deer_flows_stock_deployments_are_understood(sandglass, upstream):
    checkout = upstream("SANDGLASS_DEER_FLOW")
    config = sandglass.write("config.yaml", ON_KUBERNETES)
    compose = ("--config", config, "--compose", f"{checkout}/docker/docker-compose.yaml")
    assert understood(sandglass, *compose) == (1, "redis", "NodePort", True)
    assert understood(sandglass, "--helm-values", f"{checkout}/deploy/helm/deer-flow/values.yaml") == (
        1,
        "redis",
        "ClusterIP",
        True,
    )


@long_search
def test_advice_removes_what_it_says_in_a_search_with_another_seed(sandglass):
    config = sandglass.write("config.yaml", USE + "  replicas: 1\n  ownership: {type: redis}\n")
    result = sandglass.json("advise", "--config", config, "--gateways", 2, "--runs", 2560, exits=1)
    assert {json.dumps(each["scenario"]["config"], sort_keys=True) for each in result["findings"]} == {
        json.dumps(result["deployment"]["config"], sort_keys=True)
    }, "nothing is drawn"
    leaks = {each["id"] for each in result["causes"] if each["title"].startswith("A sandbox whose gateway")}
    assert leaks and not any(
        leaks & set(each["removes"]) for each in result["advice"] if "idle_timeout" in each["settings"]
    )

    for wanted in ("apply the fix own-ports", "set replicas above"):
        advice = next(each for each in result["advice"] if each["advice"].startswith(wanted))
        settings = result["deployment"]["config"] | advice["settings"] | {"idle_timeout": 600}
        changed = sandglass.write(
            "changed.json", json.dumps({"sandbox": {"use": USE.split()[-1], **settings}})
        )
        fix = ["--with", advice["fix"]] if "fix" in advice else []
        search = ("--config", changed, "--gateways", 2, "--runs", 2560, "--seed", 2, "--no-shrink", *fix)
        left = {each["id"] for each in sandglass.json("check", *search, exits=(0, 1))["causes"]}
        assert advice["removes"] and not left & set(advice["removes"])
        assert advice["cost"]["before"]["callers"] > 0


def test_ragflow_has_advice_too(sandglass):
    settings = sandglass.write("settings.yaml", "api_key: hunter2\nmax_lifetime: 120\n")
    flags = ("--provider", "ragflow-tenki", "--config", settings, "--caller", "reuse", "--runs", 40)
    said = sandglass("advise", *flags, exits=1).stdout
    assert (
        "a sandbox lives for 2m; the caller reuse" in said
        and "not documented" in said
        and "hunter2" not in said
    )


def test_a_misspelt_key_is_named_with_its_line(sandglass):
    search = ("check", "--runs", 1, "--config")
    config = sandglass.write("config.yaml", USE + "  ownership:\n    type: redis\n    ttl_multipler: 2\n")
    said = sandglass(*search, config, exits=(0, 1)).stderr
    assert "config.yaml:5" in said and "'ownership.ttl_multiplier'? deer-flow ignores it too" in said
    said = sandglass(*search, sandglass.write("config.yaml", USE.replace("use", "usee")), exits=2).stderr
    assert "config.yaml:2" in said and "did you mean 'use'" in said


def test_an_unknown_keys_value_reaches_the_provider_and_no_output(sandglass, toy):
    config = sandglass.write("config.yaml", USE + "  pwd: 777000114\n")
    checks = "assert __import__('deerflow.config').config.get_app_config().sandbox.pwd == 777000000 + 114"
    project = toy(in_acquire(checks))
    replace_in(next(project.rglob("sandbox_config.py")), "    port:", "    pwd: int = 0\n    port:")
    guest = as_guest(project)
    printed = sandglass("check", "--config", config, "--runs", 4, "--no-shrink", *guest, exits=(0, 1))
    written = [file.read_text() for file in sandglass.out("").iterdir()]
    assert len(written) >= 5 and "777000114" not in printed.stdout + printed.stderr + "".join(written)


def test_a_large_yaml_file_is_refused(sandglass):
    config = sandglass.write("config.yaml", USE + "other: [" + "0," * 300_000 + "]\n")
    assert "larger than 384 KiB" in sandglass("check", "--config", config, exits=2).stderr
