"""Hosted sandboxes that are paused and resumed, through `sandglass.cloud` and the E2B stand-in."""

import json

import pytest
from harness import findings_of

TOP = """
from sandglass import cloud
from e2b import Sandbox, SandboxQuery, SandboxState

def attempt(use):
    began = time.monotonic()
    try:
        outcome = use()
    except Exception as error:
        outcome = getattr(error, "status", type(error).__name__)
    print(outcome, round(time.monotonic() - began))
"""
SLEEPER = """
import sandglass
from sandglass import cloud

class Sleeper(sandglass.Adapter):
    def start(self):
        self.machines = {}

    def acquire(self, thread_id, user_id):
        if thread_id not in self.machines:
            self.machines[thread_id] = cloud.create(lifetime=LIFETIME, at_expiry="EXPIRY")
        self.machines[thread_id].resume()
        return thread_id

    def call(self, sandbox, command):
        return self.machines[sandbox].run(command).stdout

    def release(self, sandbox_id):
        try:
            self.machines[sandbox_id].pause()
        except cloud.CloudError:
            pass
"""
TURN = {"at": 0, "do": "turn", "on": "A", "thread": "t1"}


@pytest.fixture
def prints(sandglass):
    return lambda code, *faults: sandglass.prints(
        code, top=TOP, faults=faults, provider="custom", backend="cloud"
    )


def replay(sandglass, steps, exits, lifetime=None, expiry="stop", **config):
    flags = sandglass.adapter(SLEEPER.replace("LIFETIME", str(lifetime)).replace("EXPIRY", expiry))
    scenario = sandglass.scenario(steps, provider="custom", backend="cloud", config=config)
    return sandglass.json("replay", scenario, *flags, exits=exits)


def test_a_paused_machine_keeps_its_files_outlasts_its_lifetime_and_serves_nothing(prints):
    code = """
        machine = cloud.create(lifetime=20)
        machine.write_file(path="/kept", content="x")
        threading.Timer(1, machine.pause).start()
        attempt(lambda: machine.run(WORK))
        time.sleep(60)
        for use in (machine.ping, machine.pause, lambda: machine.set_lifetime(5), machine.is_paused):
            attempt(use)
        print([each.paused for each in cloud.machines()])
        machine.resume()
        time.sleep(15)
        attempt(lambda: machine.read_file(path="/kept"))
        time.sleep(5)
        attempt(machine.resume)
        attempt(cloud.Machine("sandbox-77").pause)
    """
    assert prints(code) == ["paused 1", *["paused 0"] * 3, "True 0", "[True]", "b'x' 0", "gone 0", "gone 0"]


@pytest.mark.parametrize(
    "fault, outcomes",
    [
        ({"do": "terminate-fails"}, ["server-error 0", "None 0", "False 0"]),
        ({"do": "slow-stop", "takes": "40s"}, ["timed-out 10", "timed-out 10", "True 0"]),
        ({"do": "slow-start", "takes": "7s"}, ["None 5", "None 7", "False 0"]),
        ({"do": "quota-exceeded", "for": "1m"}, ["None 5", "quota-exceeded 0", "True 0"]),
        ({"do": "create-times-out"}, ["None 5", "timed-out 10", "False 0"]),
    ],
)
def test_a_pause_meets_the_faults_of_a_stop_and_a_resume_those_of_a_start(prints, fault, outcomes):
    code = """
        machine = cloud.create()
        time.sleep(10)
        for use in (machine.pause, machine.resume, machine.is_paused):
            attempt(lambda: use(timeout=10))
    """
    assert prints(code, {"at": 15, **fault}) == outcomes


def test_e2b_pauses_at_its_timeout_and_connect_resumes(prints):
    code = """
        box = Sandbox.create(timeout=30, lifecycle={"on_timeout": "pause"})
        waking = Sandbox.create("base", 30, lifecycle={"on_timeout": "pause", "auto_resume": True})
        box.files.write("/kept", "x")
        time.sleep(60)
        print([each.state.value for each in Sandbox.list().next_items()], box.is_running(), box.pause())
        attempt(lambda: box.commands.run("true"))
        attempt(lambda: box.set_timeout(10))
        waking.commands.run("true")
        info = Sandbox.get_info(waking.sandbox_id)
        print(info.state, (info.end_at - info.started_at).seconds)
        [paused] = Sandbox.list(SandboxQuery(state=[SandboxState.PAUSED])).next_items()
        print(name := paused.sandbox_id)
        print(Sandbox.connect(name).files.read("/kept"), box.beta_pause(), Sandbox.kill(name))
        attempt(box.pause)
        attempt(lambda: Sandbox.create(lifecycle={"auto_resume": True}))
    """
    assert prints(code) == [
        "['paused', 'paused'] False False",
        "TimeoutException 0",
        "SandboxNotFoundException 0",
        "running 300",
        "sandbox-1",
        "x True True",
        "SandboxNotFoundException 0",
        "InvalidArgumentException 0",
    ]


def test_a_pause_under_another_caller_is_a_kill(sandglass):
    result = replay(sandglass, [TURN | {"for": "1m"}, TURN | {"at": 10}], exits=1)
    assert "A paused t1's VM while" in findings_of(result, "no-self-kill")[0]["summary"]


def test_a_pause_at_expiry_fails_its_caller_and_is_nobodys_kill(sandglass):
    long_turn = [TURN | {"for": "1m"}]
    result = replay(sandglass, long_turn, exits=1, lifetime=30, expiry="pause")
    assert {each["invariant"] for each in result["findings"]} == {"serves"}
    assert "pauses t1's VM: its lifetime is over" in json.dumps(result["findings"])
    reaped = [*long_turn, {"at": 20, "do": "lifetime-reap", "thread": "t1"}]
    assert replay(sandglass, reaped, exits=0, lifetime=600, expiry="pause")["failures_explained"]


@pytest.mark.parametrize("lifetime, exits", [(None, 1), (600, 0)])
def test_a_pause_that_failed_is_a_leak_unless_the_cloud_makes_it_good(sandglass, lifetime, exits):
    flags = sandglass.adapter(
        SLEEPER.replace("LIFETIME", str(lifetime))
        .replace("EXPIRY", "pause")
        .replace("[sandbox_id]", ".pop(sandbox_id)")
    )
    steps = [TURN, {"at": 0, "do": "terminate-fails"}]
    scenario = sandglass.scenario(
        steps, provider="custom", backend="cloud", choices={"t1/late-follow-up/1": 1}
    )
    assert bool(findings_of(sandglass.json("replay", scenario, *flags, exits=exits), "no-leak")) == bool(
        exits
    )
