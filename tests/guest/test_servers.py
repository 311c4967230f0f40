"""A project's own server, between its gateways and the backend."""

import pytest
from harness import findings_of, python_with_clients

CORE = """
import subprocess, threading, time

def docker(*words):
    return subprocess.run(["docker", *words], capture_output=True, text=True, check=True).stdout

made = {}

def act(verb, name, command=""):
    if verb == "open" and name not in made:
        made[name] = time.monotonic()
        docker("run", "-d", "--name", name, "image")
    if verb == "close" and made.pop(name, None):
        docker("rm", "-f", name)
    return docker("exec", name, "sh", "-c", command) if verb == "run" else name
"""
WSGI = """
def app(environment, start_response):
    output = act(*environment["PATH_INFO"].split("/")[1:], environment["wsgi.input"].read().decode())
    start_response("200 OK", [])
    return [output.encode()]
"""
FASTAPI = """
from fastapi import Body, FastAPI, Response
app = FastAPI()

@app.post("/{verb}/{name}")
def route(verb: str, name: str, command: bytes = Body(b"", media_type="text/plain")):
    return Response(act(verb, name, command.decode()))
"""
REAPER = """
def reap():
    while True:
        time.sleep(20)
        for name in list(made):
            act("close", name)

threading.Thread(target=reap, daemon=True).start()
"""
ADAPTER = """
import urllib.request, sandglass

def post(path, body=""):
    headers = {"Content-Type": "text/plain"}
    request = urllib.request.Request(f"http://manager:8000/{path}", body.encode(), headers)
    return urllib.request.urlopen(request, timeout=120).read().decode()

class Client(sandglass.Adapter):
    servers = [sandglass.Server("manager:8000", "manager:app")]
    def start(self): pass
    def acquire(self, thread_id, user_id): return post(f"open/{thread_id}")
    def call(self, sandbox, command): return post(f"run/{sandbox}", command)
    def release(self, sandbox_id): post(f"close/{sandbox_id}")
"""


def turn(at, on="A", **more):
    return {"at": at, "do": "turn", "on": on, "thread": "t1", "for": "10s", **more}


def replay(sandglass, server, steps, exits, *flags, **options):
    sandglass.write("manager.py", CORE + server)
    scenario = sandglass.scenario(steps, provider="custom")
    return sandglass.json("replay", scenario, *sandglass.adapter(ADAPTER, **options), *flags, exits=exits)


@pytest.mark.parametrize("server", [WSGI, FASTAPI], ids=["wsgi", "fastapi"])
def test_what_a_server_does_for_a_request_is_that_gateways_doing(sandglass, server):
    how = {"python": python_with_clients()} if server is FASTAPI else {}
    flags = ["--real", "pydantic"] if how else []
    result = replay(sandglass, server, [turn(0), turn(5, "B", takes="30s")], 1, *flags, **how)
    (kill,) = findings_of(result, "no-cross-instance-kill")
    assert kill["summary"].startswith("A stopped t1's container while a turn on B")
    assert {"release", "act"} <= set(kill["path"])


def test_turns_that_do_not_meet_hold(sandglass):
    assert not replay(sandglass, WSGI, [turn(0), turn(60, "B")], 0)["errors"]


def test_a_servers_own_work_is_judged(sandglass):
    result = replay(sandglass, WSGI + REAPER, [turn(5, takes="30s")], 1)
    assert findings_of(result, "no-cross-instance-kill")[0]["summary"].startswith("the server stopped t1's")


def test_a_server_that_crashes_loses_its_memory(sandglass):
    steps = [turn(0), {"at": 8, "do": "server-crashes", "for": "1s"}, turn(1000, takes="1s")]
    (failure,) = findings_of(replay(sandglass, WSGI, steps, 1), "serves")
    assert "HTTP Error 500" in failure["summary"]


def test_a_server_outlasts_the_gateway_that_it_works_for(sandglass):
    steps = [turn(0), {"at": 0.05, "do": "crash", "on": "A", "for": "5s"}, turn(20)]
    assert not findings_of(replay(sandglass, WSGI, steps, (0, 1)), "recovers")


def test_a_server_that_cannot_start_ends_the_search(sandglass):
    assert "manager:app cannot start" in replay(sandglass, "1 / 0", [turn(0)], 3)["error"]


def test_an_adapter_names_its_hosts(sandglass):
    code = """
        import redis, sandglass

        class Named(sandglass.Adapter):
            hosts = HOSTS
            def start(self): assert redis.Redis("cache.internal", 7000).ping()
            def acquire(self, thread_id, user_id): raise LookupError("reached")
            def call(self, sandbox, command): pass
            def release(self, sandbox_id): pass
    """
    scenario = sandglass.scenario([turn(0)], provider="custom")
    for hosts, exits, said in [("{'*.internal': 'redis'}", 1, "reached"), ("{'*': 'mongo'}", 3, "'mongo'")]:
        flags = sandglass.adapter(code.replace("HOSTS", hosts), python_with_clients())
        assert said in str(sandglass.json("replay", scenario, *flags, "--real", "redis", exits=(exits, 3)))


def test_a_task_of_a_server_that_dies_unnoticed_is_a_finding(sandglass):
    dies = "import concurrent.futures\nconcurrent.futures.ThreadPoolExecutor().submit(lambda: 1 / 0)\n"
    (death,) = findings_of(replay(sandglass, WSGI + dies, [turn(0)], 1), "no-deadlock")
    assert death["summary"].startswith("the server's job") and "ZeroDivisionError" in death["summary"]


def test_a_servers_own_call_can_be_waited_for_and_held(sandglass):
    hold = {"at": 15, "when": {"event": "calls", "call": "backend"}, "do": "suspend", "for": "4s"}
    steps = [turn(5, takes="30s"), hold]
    (kill,) = findings_of(replay(sandglass, WSGI + REAPER, steps, 1), "no-cross-instance-kill")
    assert kill["faults"] == ["suspend"] and kill["story"]["moments"][-1]["seconds"] >= 24
