"""Each kind of harm, on a pool that does it and on its mended twin."""

import json

import pools
import pytest
from harness import CURRENT, ONE_TURN, real_guest

QUIET = ("--profile", "steady", "--fault", "none")
TWO_USERS = [
    {"at": 1, "do": "turn", "on": "A", "thread": "t1", "user": "u1", "for": "10s"},
    {"at": 40, "do": "turn", "on": "A", "thread": "t2", "user": "u2", "for": "10s"},
]
DIES_EARLY = [
    {"at": 1, "do": "turn", "on": "A", "thread": "t1", "for": "8m", "async": True},
    {"at": 30, "do": "container-dies", "thread": "t1"},
]


def pool(sandglass, code, **parts):
    for name, text in parts.items():
        code = code.replace(name, text)
    return sandglass.adapter(pools.TOP + code)


def fixed(sandglass, more=""):
    return ["--config", sandglass.write("fixed.yaml", "fixed: true\n" + more)]


def kinds(result):
    return {f"{each['invariant']}/{each['kind']}" for each in result["findings"]}


def replayed(sandglass, steps, *flags, exits, **members):
    return sandglass.json("replay", sandglass.scenario(steps, **members), *flags, exits=exits)


def story_of(result):
    return "\n".join(
        moment["text"] for each in result["findings"] for moment in each["story"]["moments"] if moment["key"]
    )


@pytest.mark.parametrize("verb, told", [("pause", "pauses t1's container"), ("restart", "sends a restart")])
def test_a_pause_or_restart_under_a_hold_is_a_kill(sandglass, verb, told):
    flags = pool(sandglass, pools.PAUSES_AT_CAP, VERB=verb)
    steps = [
        {"at": 1, "do": "turn", "on": "A", "thread": "t1", "takes": "60s"},
        {"at": 10, "do": "turn", "on": "A", "thread": "t2"},
    ]
    result = replayed(sandglass, steps, *flags, exits=1)
    assert "no-self-kill/in-use" in kinds(result) and told in story_of(result)
    assert [each["decided_at"]["function"] for each in result["causes"]] == ["acquire"]
    sandglass("check", *flags, *QUIET, "--gateways", 1, "--runs", 64, *fixed(sandglass))


@pytest.mark.parametrize(
    "flags, wipe, exits",
    [
        ("()", "pass", 1),
        ("()", 'docker("restart", name)', 1),
        ("()", 'docker("exec", name, "python3", "-c", "import gc; gc.collect()")', 1),
        ("()", 'docker("exec", name, "sh", "-c", "node --version; find . -mtime +1 -delete")', 1),
        ("()", 'docker("exec", name, "sh", input="rm -rf /mnt/user-data")', 1),
        ("()", 'docker("exec", name, "sh", "-c", "rm -rf /tmp/* && echo clean")', 1),
        ("('-w', '/work')", 'docker("exec", name, "rm", "-rf", "/work/*")', 1),
        ("('-w', '/work')", 'docker("exec", name, "sh", "-c", "rm -rf /other/*; pkill python")', 1),
        ("('-w', '/work')", 'docker("exec", name, "sh", "-c", "rm -rf /work/*")', 0),
        ("('-w', '/work')", 'docker("exec", name, "find", ".", "-mindepth", "1", "-delete")', 0),
        ("('-w', '/work', '--tmpfs', '/work')", 'docker("restart", name)', 0),
        ("()", 'docker("exec", name, "rm", "-rf", "/mnt/user-data")', 0),
    ],
)
def test_a_pool_must_wipe_one_users_files_before_the_next(sandglass, flags, wipe, exits):
    result = replayed(
        sandglass, TWO_USERS, *pool(sandglass, pools.RECYCLES, FLAGS=flags, WIPE=wipe), exits=exits
    )
    assert kinds(result) == ({"tenant-isolation/residue"} if exits else set())
    assert "not judged" not in json.dumps(result)


@pytest.mark.parametrize(
    "wipe", ['"reset-workspace"', '"sh", "-c", "rm -rf /sandbox/*"', '"sh", "-c", "rm -rf $(pwd)/*"']
)
def test_what_may_have_been_wiped_is_not_judged_and_the_result_says_so(sandglass, wipe):
    flags = pool(sandglass, pools.RECYCLES, FLAGS="()", WIPE=f'docker("exec", name, {wipe})')
    assert "not judged" in json.dumps(replayed(sandglass, TWO_USERS, *flags, exits=0)["run_notes"])


def test_a_search_has_several_users_unless_the_adapter_has_one_tenant(sandglass):
    search = ("check", *QUIET, "--runs", 32)
    found = sandglass.json(*search, *pool(sandglass, pools.RECYCLES, FLAGS="()", WIPE="pass"), exits=1)
    assert [each["severity"] for each in found["causes"]] == ["critical"]
    sandglass(
        *search, *pool(sandglass, pools.RECYCLES, FLAGS="()", WIPE="pass", pooled="pooled = single_tenant")
    )


@pytest.mark.parametrize(
    "mount, exits",
    [
        ('"/srv/files:/data"', 1),
        ('"files:/data"', 1),
        ('"/tmp:/tmp"', 1),
        ('"/srv/files/u1:/data:ro"', 1),
        ('f"/srv/files/{user_id}:/data"', 0),
        ('"/srv/files:/data:ro"', 0),
        ('"/srv/files:/root/.cache/pip"', 0),
    ],
)
def test_mounts_are_judged(sandglass, mount, exits):
    result = replayed(sandglass, TWO_USERS, *pool(sandglass, pools.MOUNTS, MOUNT=mount), exits=exits)
    assert kinds(result) == ({"tenant-isolation/residue"} if exits else set())


def test_a_decorators_wrapper_is_not_blamed(sandglass):
    flags = pool(sandglass, pools.LENDS_THROUGH_A_WRAPPER)
    sandglass.write("manager.py", pools.WRAPPED_MANAGER)
    [cause] = replayed(sandglass, TWO_USERS, *flags, "--checkout", ".", exits=1)["causes"]
    assert cause["decided_at"]["function"] == "lend" and "lent to one user" in cause["title"]


def test_the_host_can_wipe_a_mount(sandglass):
    replayed(
        sandglass,
        TWO_USERS,
        *pool(sandglass, pools.MOUNTS, MOUNT='"/srv/files:/data"'),
        *fixed(sandglass),
        exits=0,
    )


@pytest.mark.parametrize(
    "code, title",
    [(pools.LEAKS_AT_SET_UP, "never handed out"), (pools.FORGETS_A_STOP, "not tried again")],
    ids=["set-up", "stop"],
)
def test_a_plain_check_finds_leaks_with_no_timeout(sandglass, code, title):
    search = ("check", *pool(sandglass, code), "--runs", 256)
    assert any(title in each["title"] for each in sandglass.json(*search, exits=1)["causes"])
    assert sandglass.json(*search, *fixed(sandglass))["failures_explained"]["mkdir-fails"]


def test_a_spare_is_nobodys_and_no_leak(sandglass):
    replayed(sandglass, TWO_USERS, *pool(sandglass, pools.KEEPS_A_SPARE), exits=0)


@pytest.mark.parametrize("probe, exits", [('"python3", "-c", "print(1)"', 0), ('"id", "-u"', 3)])
def test_output_that_sandglass_cannot_give_is_a_refusal_and_no_finding(sandglass, probe, exits):
    reads = {
        'docker("exec", name, "log-in").check_returncode()': f'int(docker("exec", name, {probe}).stdout)'
    }
    result = replayed(sandglass, ONE_TURN, *pool(sandglass, pools.LEAKS_AT_SET_UP, **reads), exits=exits)
    assert not result["findings"] and ("the output of `id`" in result["error"]) == bool(exits)


def test_two_sandboxes_for_one_conversation_are_a_leak(sandglass):
    flags = pool(sandglass, pools.ONE_FOR_EACH_GATEWAY)
    steps = [{"at": at, "do": "turn", "on": on, "thread": "t1"} for at, on in ((1, "A"), (30, "B"))]
    assert kinds(replayed(sandglass, steps, *flags, exits=1)) == {"no-leak/duplicate"}
    replayed(sandglass, steps, *flags, *fixed(sandglass), exits=0)


def test_a_stop_during_set_up_is_a_kill(sandglass):
    flags = pool(sandglass, pools.STOPS_DURING_SET_UP)
    assert "no-self-kill/in-use" in kinds(replayed(sandglass, ONE_TURN, *flags, exits=1))
    replayed(sandglass, ONE_TURN, *flags, *fixed(sandglass), exits=0)


@pytest.mark.parametrize(
    "start, exits",
    [
        ("asyncio.create_task(self.sweep_on_loop())", 1),
        ("asyncio.gather(self.sweep_on_loop(), asyncio.sleep(1e6))", 1),
        ("self.pool.submit(self.sweep_forever)", 1),
        ("asyncio.get_running_loop().run_in_executor(None, self.sweep_forever)", 1),
        ("asyncio.run_coroutine_threadsafe(self.sweep_on_loop(), asyncio.get_running_loop())", 1),
        ("self.pool.submit(int).add_done_callback(lambda _: self.sweep_forever())", 1),
        ("self.pool.submit(self.sweep_quietly)", 3),
    ],
)
def test_a_dead_sweeper_is_no_pass(sandglass, start, exits):
    search = ("check", *pool(sandglass, pools.SWEEPS, START=start), *QUIET, "--runs", 8, "--no-shrink")
    result = sandglass.json(
        *search, "--invariant", "no-deadlock" if exits == 1 else "no-self-kill", exits=exits
    )
    assert kinds(result) == ({"no-deadlock/thread-died"} if exits == 1 else set())
    sandglass(*search, *fixed(sandglass))


def test_a_check_that_stopped_nothing_is_inconclusive(sandglass):
    flags = pool(sandglass, pools.RECYCLES, FLAGS="()", WIPE="pass", never_stops="single_tenant")
    assert "never_stops" in sandglass("check", *flags, *QUIET, "--runs", 8, exits=3).stdout


def test_a_job_whose_error_is_asked_for_has_not_died(sandglass):
    code = """
        import concurrent.futures
        job = concurrent.futures.ThreadPoolExecutor().submit(lambda: 1 / 0)
        time.sleep(120)
        print(repr(job.exception()))
    """
    adapter = pool(
        sandglass, pools.KEEPS_THE_DEAD, **{"        pass\n": code.rstrip(" ").replace("print", "str")}
    )
    replayed(sandglass, ONE_TURN, *adapter, exits=0)


@pytest.mark.parametrize("promise, exits", [(120, 1), (60, 0)])
def test_keep_for_promises_a_least_life(sandglass, promise, exits):
    flags = pool(sandglass, pools.SWEEPS, START="self.pool.submit(self.sweep_forever)")
    result = replayed(sandglass, ONE_TURN, *flags, *fixed(sandglass, f"keep_for: {promise}"), exits=exits)
    assert kinds(result) == ({"keeps-sandbox/early-stop"} if exits else set())


def test_a_short_lifetime_shrinks_to_a_counterexample_that_its_fix_passes(sandglass):
    flags = pool(sandglass, pools.FORGETS_ITS_LIFETIME)
    steps = [*ONE_TURN, {"at": "60m", "do": "turn", "on": "A", "thread": "t1", "for": "10m"}]
    result = sandglass.json(
        "run", sandglass.scenario(steps, provider="custom", backend="cloud"), *flags, "--runs", 4, exits=1
    )
    assert "its lifetime is over" in story_of(result)
    for finding in result["findings"]:
        sandglass("replay", finding["counterexample"], *flags, *fixed(sandglass))


def test_a_death_does_not_excuse_the_rest_of_a_long_turn(sandglass):
    flags = pool(sandglass, pools.KEEPS_THE_DEAD)
    for code in (flags, []):
        [cause] = replayed(sandglass, DIES_EARLY, *code, exits=1)["causes"]
        assert "given to its caller again" in cause["title"]
    replayed(sandglass, DIES_EARLY, *flags, *fixed(sandglass), exits=0)


@pytest.mark.parametrize(
    "wait, function",
    [("self.await_slot()", "await_slot"), ("asyncio.to_thread(self.wait_for_slot)", "wait_for_slot")],
)
def test_a_hang_is_reported_with_its_stack(sandglass, wait, function):
    flags = pool(sandglass, pools.HANGS, WAIT=wait)
    [finding] = replayed(sandglass, ONE_TURN, *flags, exits=1)["findings"]
    assert (finding["kind"], finding["path"]) == ("hang", ["acquire", function])
    replayed(sandglass, ONE_TURN, *flags, *fixed(sandglass), exits=0)


@pytest.mark.parametrize("timeout, exits", [("None", 1), ("30", 0)])
def test_a_set_up_that_never_ends_needs_a_timeout(sandglass, timeout, exits):
    steps = [{"at": 0, "do": "set-up-hangs"}, *TWO_USERS]
    result = replayed(
        sandglass, steps, *pool(sandglass, pools.SETS_UP, TIMEOUT=timeout), exits=exits, provider="custom"
    )
    assert kinds(result) == ({"no-deadlock/hang"} if exits else set())


def test_deer_flow_gives_out_a_dead_container_for_the_rest_of_a_turn(sandglass, deer_flow):
    result = replayed(sandglass, DIES_EARLY, *real_guest(deer_flow(CURRENT)), exits=1)
    assert kinds(result) == {"serves/taken-away"}


@pytest.mark.parametrize("revision, exits", [("4f192cb46^", 1), ("4f192cb46", 0)])
def test_deer_flow_mounted_the_default_users_folder_for_a_channels_user(
    sandglass, deer_flow, revision, exits
):
    scenario = sandglass.scenario(TWO_USERS[:1])
    result = sandglass.json("run", scenario, *real_guest(deer_flow(revision)), "--runs", 8, exits=exits)
    assert kinds(result) == ({"tenant-isolation/residue"} if exits else set())
