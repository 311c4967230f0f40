"""Providers that are not deer-flow's: pools, labels, leases and clouds of their own."""

import json
import sys

import pytest
from harness import REPO, long_search

ASYNC_POOL = (REPO / "tests/guest/async_pool.py").read_text()
BASE = """
import json, subprocess, threading, time, redis, requests, sandglass, sandglass.cloud

def docker(*words):
    done = subprocess.run(["docker", *words], capture_output=True, text=True, timeout=120)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return done.stdout

def every(seconds, work):
    def loop():
        while True:
            time.sleep(seconds)
            work()
    threading.Thread(target=loop, daemon=True).start()

class Mine(sandglass.Adapter):
    def start(self): pass
    def acquire(self, thread_id, user_id):
        if not docker("ps", "-q", "-f", f"name=box-{thread_id}"):
            label = f"policy={self.gateway.config.get('policy')}"
            docker("run", "-d", "--rm", "--name", f"box-{thread_id}", "-l", label, "image")
        return f"box-{thread_id}"
    def call(self, sandbox, command): return docker("exec", sandbox, "sh", "-c", command)
    def release(self, sandbox_id): pass
"""
ONE_SLOT = """
    def start(self): docker("run", "-d", "--name", "slot", "image")
    def acquire(self, thread_id, user_id): return "slot"
"""


def turn(at, thread="t1", on="A", **more):
    return {
        "at": at,
        "do": "turn",
        "on": on,
        "thread": thread,
        "user": f"user-{thread}",
        "for": "10s",
        **more,
    }


def judge(sandglass, members, steps, *flags, base=BASE, **scenario):
    result = sandglass.json(
        "replay",
        sandglass.scenario(steps, provider="custom", **scenario),
        *sandglass.adapter(base + members),
        *flags,
        exits=(0, 1, 3),
    )
    assert not result["error"]
    return {f"{each['invariant']}/{each['kind']}" for each in result["findings"]}, result


def test_a_kill_of_a_container_made_at_start_is_reported_only_under_a_user(sandglass):
    janitor = ONE_SLOT.replace('"image")', '"image"); every(60, lambda: docker("restart", "slot"))')
    steps = [{"at": 0, "do": "start", "on": "A"}]
    assert (
        "no-self-kill/in-use"
        in judge(sandglass, janitor, [*steps, turn(30, takes="50s")], "--invariant", "no-self-kill")[0]
    )
    assert not judge(sandglass, janitor, [*steps, turn(20)], "--invariant", "no-self-kill")[0]


@pytest.mark.parametrize("second_at, broken", [(12, {"tenant-isolation/shared"}), (40, set())])
def test_a_pooled_sandbox_may_serve_two_users_in_turn_but_not_at_once(sandglass, second_at, broken):
    assert (
        judge(sandglass, "    pooled = single_tenant = True" + ONE_SLOT, [turn(10), turn(second_at, "t2")])[0]
        == broken
    )


def test_a_container_with_no_port_that_a_restart_forgets_is_a_leak(sandglass):
    reaper = """
    def start(self):
        self.used = {}
        every(60, self.reap)
    def reap(self):
        for name in [name for name, at in self.used.items() if time.time() - at > 300]:
            del self.used[name]
            docker("stop", name)
    def acquire(self, thread_id, user_id):
        return docker("run", "-d", "image", "sleep", "infinity").strip()
    def release(self, sandbox_id): self.used[sandbox_id] = time.time()
"""
    crash = {"at": 40, "do": "crash", "on": "A", "for": "10s"}
    assert judge(sandglass, reaper, [turn(1), crash], config={"idle_timeout": 300})[0] == {"no-leak/sandbox"}
    assert not judge(sandglass, reaper, [turn(1)], config={"idle_timeout": 300})[0]


def test_a_label_keeps_a_peers_container_from_being_stopped(sandglass):
    sweeper = """
    def start(self):
        for name in docker("ps", "--format", "{{.Names}}").split():
            if json.loads(docker("inspect", name))[0]["Config"]["Labels"]["policy"] != WANTED:
                docker("stop", name)
"""
    steps = [turn(1, **{"for": "60s"}), {"at": 20, "do": "start", "on": "B"}]
    assert not judge(sandglass, sweeper.replace("WANTED", "'1'"), steps, config={"policy": 1})[0]
    assert (
        "no-cross-instance-kill/in-use"
        in judge(sandglass, sweeper.replace("WANTED", "'2'"), steps, config={"policy": 1})[0]
    )


@pytest.mark.parametrize(
    "key, declared, broken",
    [
        ("requests-served", "", set()),
        ("lease:box-t1", "", {"no-leak/lease"}),
        ("seen:box-t1", "leases = ['lease:{sandbox}']", set()),
        ("box-t1:owner", "leases = ['{sandbox}:owner']", {"no-leak/lease"}),
    ],
)
def test_only_a_lease_is_leaked(sandglass, key, declared, broken):
    members = f"""
    {declared}
    def release(self, sandbox_id):
        redis.Redis().incr("{key}")
        docker("stop", sandbox_id)
"""
    assert judge(sandglass, members, [turn(1)], config={"idle_timeout": 60})[0] == broken


def test_an_async_pool_holds_and_turns_a_caller_away_by_design(sandglass):
    steps = [turn(10, **{"for": "60s"}), turn(20, "t2")]
    broken, result = judge(sandglass, "", steps, base=ASYNC_POOL, config={"size": 1})
    assert (
        not broken and result["judged"]["tenant-isolation"] and "no free slot" in json.dumps(result["errors"])
    )
    assert result["measures"]["all"]["refused"] == 1


def test_set_up_commands_succeed_and_are_listed(sandglass):
    members = """
    def get(self, sandbox_id):
        docker("exec", sandbox_id, "apt-get", "update")
        return sandbox_id
"""
    assert list(judge(sandglass, members, [turn(1)])[1]["assumed_commands"]) == ["apt-get"]


def test_the_config_arrives_whole(sandglass):
    config = sandglass.write(
        "config.yaml", "image: a/b:1\nlimits: {cpu: 0.5, names: [x, 2]}\nreplicas: 4\nnothing:\n"
    )
    (line,) = sandglass.prints("print(json.dumps(self.gateway.config))", "--config", config)
    assert json.loads(line) == {
        "image": "a/b:1",
        "limits": {"cpu": 0.5, "names": ["x", 2]},
        "replicas": 4,
        "nothing": None,
    }


CLOUD = """
    def start(self):
        sandglass.supply_http("*.example.com", self.serve)
    def serve(self, request):
        if request.path == "/create":
            return 201, sandglass.cloud.create(lifetime=3600).id
        machine = sandglass.cloud.Machine(request.query["id"])
        return 200, machine.run(request.body.decode()).stdout if request.body else machine.stop()
    def post(self, path, **options):
        reply = requests.post(f"https://api.example.com/{path}", timeout=60, **options)
        reply.raise_for_status()
        return reply.text
    def acquire(self, thread_id, user_id): return self.post("create")
    def call(self, sandbox, command): return self.post(f"run?id={sandbox}", data=command)
    def release(self, sandbox_id): self.post(f"stop?id={sandbox_id}")
"""


def test_a_supplied_cloud_meets_the_clouds_faults_and_invariants(sandglass):
    options = {"backend": "cloud", "config": {"idle_timeout": 60}}
    assert not judge(sandglass, CLOUD, [turn(1)], **options)[0]
    _, result = judge(sandglass, CLOUD, [{"at": 0, "do": "rate-limit", "for": "30s"}, turn(1)], **options)
    assert "429" in json.dumps(result["errors"])
    hasty = CLOUD + "    def get(self, box): return threading.Timer(1, self.release, [box]).start() or box"
    assert "no-self-kill/in-use" in judge(sandglass, hasty, [turn(1, takes="30s")], **options)[0]


@long_search
def test_a_search_of_a_sound_pool_finds_no_sharing_and_no_kill_to_judge(sandglass):
    judged = ("--invariant", "no-self-kill,no-cross-instance-kill,tenant-isolation")
    result = sandglass.json(
        "check",
        "--runs",
        30,
        "--profile",
        "steady",
        *judged,
        "--adapter",
        REPO / "tests/guest/async_pool.py",
        "--python",
        sys.executable,
        exits=3,
    )
    assert result["judged"]["tenant-isolation"] > 100 and not result["findings"]
    assert result["unjudged"] == ["no-self-kill", "no-cross-instance-kill"], "it never stops a sandbox"
