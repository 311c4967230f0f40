import json

import pytest
from harness import ONE_TURN, TOY, long_search

AIO = "sandbox:\n  use: deerflow.community.aio_sandbox:AioSandboxProvider\n"
QUICK = ("--runs", 3, "--invariant", "no-deadlock")


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("chek", "did you mean 'check'"),
        ("check --profil steady", "did you mean '--profile'"),
        ("check --profile stedy", "did you mean 'steady'"),
        ("check --fault redis-flsh", "did you mean 'redis-flush'"),
        ("check --invariant no-leaks", "did you mean 'no-leak'"),
        ("check --without helth-check", "did you mean 'health-check'"),
        ("check --provider tenki", "add --checkout"),
        ("check --provider ragflow-tenki --backend docker", "it runs on cloud"),
        ("check --fault quota-exceeded", "cannot strike the aio provider"),
        ("check --runs -1", "--runs: expected a whole number"),
        ("check --time soon", "--time: expected a positive duration"),
        ("check --checkout nowhere", "nowhere: there is no such directory"),
        ("check --checkout .", "has no aio provider"),
        (f"check --checkout {TOY} --provider boxlite", "it can run aio"),
        (f"check --checkout {TOY} --python /bin/false", "python=3.12 greenlet"),
        (f"check --checkout {TOY} --without health-check", "only in the native aio provider"),
        ("check --baseline missing.json", "missing.json: cannot read it"),
        ("check --out /dev/null/out", "cannot write there"),
        ("run stale-ownr", "did you mean 'stale-owner'"),
        ("list gards", "did you mean 'guards'"),
    ],
)
def test_a_bad_command_line_exits_2_and_says_why(sandglass, arguments, message):
    finished = sandglass(*arguments.split(), exits=2)
    assert message in finished.stderr and finished.stdout == ""


@pytest.mark.parametrize(
    "step, message",
    [
        ({"do": "trun"}, "steps[1].do: unknown step 'trun'; did you mean 'turn'"),
        ({"do": "turn", "on": "A"}, "steps[1]: 'thread' is missing"),
        ({"do": "crash", "on": "A", "fro": 1}, "did you mean 'for'"),
        ({"do": "redis-flush", "at": "-1s"}, "steps[1].at: must be at least 0s"),
        ({"do": "redis-outage", "for": "long"}, "steps[1].for: expected a duration"),
        ({"do": "container-dies", "thread": "t2"}, "unknown thread 't2'"),
        ({"do": "key-revoked", "for": 1}, "does not apply to the aio provider"),
    ],
)
def test_a_bad_step_is_named(sandglass, step, message):
    error = sandglass("run", sandglass.scenario([*ONE_TURN, {"at": 1, **step}]), exits=2).stderr
    assert "scenario.json: " in error and message in error


@pytest.mark.parametrize(
    "text, message",
    [
        ("", "it is empty"),
        ('{"format": 1,\n "steps": [}', "line 2"),
        ('{"steps": []}', "not a sandglass scenario"),
        ('{"format": 2, "steps": []}', "format 1 only"),
        ('{"format": 1, "steps": [], "steps": []}', "appears twice"),
        ('{"format": 1, "steps": [], "config": {"replica": 1}}', "did you mean 'replicas'"),
        pytest.param("[" * 100_000, "nests deeper than 64", id="deep"),
    ],
)
def test_a_malformed_scenario_is_refused(sandglass, text, message):
    assert message in sandglass("run", sandglass.write("bad.json", text), exits=2).stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_a_scenario_saved_on_windows_with_comments_reads_the_same(sandglass, encoding):
    clean = sandglass.scenario(ONE_TURN)
    saved = sandglass.write("saved.json", ("// mine\r\n" + clean.read_text()).encode(encoding))
    assert sandglass.json("replay", saved)["digest"] == sandglass.json("replay", clean)["digest"]


BOMB = "".join(f"  k{n + 1}: &k{n + 1} [{', '.join([f'*k{n}'] * 10)}]\n" for n in range(9))


@pytest.mark.parametrize(
    "text, message",
    [
        (AIO + "  replicas: 0\n", "config.yaml:3: sandbox.replicas: must be at least 1"),
        (AIO + "  ownership: {type: etcd}\n", "sandbox.ownership.type: must be one of: memory redis"),
        (AIO + "  ownership: {ttl_multiplier: 1}\n", "sandbox.ownership.ttl_multiplier: must be at least 2"),
        (AIO + "  mounts: [{host_path: /a}]\n", "'container_path' is missing"),
        (AIO + "  idle_timeout: [\n", "not valid YAML"),
        ("sandbox: {replicas: 1}\n", "'use' is missing"),
        ("models: []\n", "no 'sandbox:' section"),
        ("sandbox: {use: 'deerflow.sandbox.local:LocalSandboxProvider'}\n", "use --provider local"),
        pytest.param(AIO + "  k0: &k0 x\n" + BOMB, "expands to over", id="aliases"),
    ],
)
def test_a_config_that_upstream_would_reject_is_rejected(sandglass, text, message):
    config = sandglass.write("config.yaml", text)
    assert message in sandglass("check", "--config", config, "--provider", "aio", exits=2).stderr


@long_search
def test_a_config_pins_what_it_sets_and_no_secret_gets_out(sandglass):
    config = sandglass.write(
        "config.yaml",
        "models: [{api_key: hunter2}]\nstream_bridge: {type: redis, redis_url: 'redis://:hunter2@redis'}\n"
        + AIO
        + "  replicas: '1'\n  idle_timeout: $IDLE\n  provisioner_url: http://me:hunter2@provisioner\n"
        + "  provisioner_api_key: hunter2\n  api_key: hunter2\n  mine: hunter2\n"
        + "  environment: {A: hunter2}\n",
    )
    finished = sandglass("check", "--config", config, "--profile", "hostile", "--runs", 10, exits=1, IDLE="7")
    assert "idle_timeout is a $VAR" in finished.stderr
    written = [path.read_text() for path in sandglass.out("").iterdir()]
    assert "hunter2" not in "".join([finished.stdout, finished.stderr, *written])
    for finding in json.loads(sandglass.out("result.json").read_text())["findings"]:
        scenario = finding["scenario"]
        assert scenario["backend"] == "provisioner" and scenario["config"].get("idle_timeout") != 7
        assert (scenario["config"]["replicas"], scenario["config"]["ownership"]["type"]) == (1, "redis")


def test_ragflow_settings_are_checked_as_its_providers_check_them(sandglass):
    config = sandglass.write("settings.json", '{"api_key": "secret\\n", "timeout": 0}')
    sandglass("check", "--provider", "ragflow-tenki", "--config", config, *QUICK)
    error = sandglass("check", "--provider", "ragflow-ucloud", "--config", config, exits=2).stderr
    assert "timeout: must be at least 1" in error


def test_a_truncated_foreign_or_damaged_result_is_refused(sandglass):
    sandglass("run", "port-reuse", "--runs", 1)
    whole = sandglass.out("result.json").read_text()
    damaged = json.loads(whole)
    damaged["findings"][0]["story"]["moments"][0]["lane"] = 99
    huge = [json.dumps({**json.loads(whole), key: 1e80}) for key in ("runs", "simulated_seconds")]
    for text in (*huge, whole[:-200], "[1]", '{"format": 1, "steps": []}', json.dumps(damaged)):
        assert "bad.json: " in sandglass("report", sandglass.write("bad.json", text), exits=2).stderr


def test_a_misspelt_setting_in_a_config_is_named_and_does_not_reach_the_workers(sandglass):
    config = sandglass.write("config.yaml", AIO + "  idle_timout: 5\n  ownership: {type: redis}\n")
    finished = sandglass("run", "stale-owner", "--runs", 1, "--config", config)
    assert "'idle_timout'; did you mean 'idle_timeout'?" in finished.stderr


@long_search
def test_a_store_that_a_config_leaves_open_stays_open_in_the_workers(sandglass):
    config = sandglass.write("config.yaml", AIO + "  ownership: {type: $STORE, ttl_multiplier: 3}\n")
    search = ("check", "--config", config, "--gateways", 2, "--runs", 128, "--no-shrink")
    assert sandglass.json(*search, exits=(0, 1))["faults_fired"]["redis-flush"] > 0


def test_utf_16_that_is_cut_short_is_refused(sandglass):
    cut = sandglass.write("cut.json", '{"format": 1, "steps": []} '.encode("utf-16")[:-1])
    assert "not valid as such" in sandglass("run", cut, exits=2).stderr
