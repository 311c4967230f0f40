"""Real client packages over the simulated sockets, and each stand-in beside its real package."""

import pytest
from harness import python_with_clients

ATTEMPT = """
def attempt(use):
    began = time.monotonic()
    try:
        outcome = repr(use())
    except Exception as error:
        outcome = [kind.__name__ for kind in type(error).__mro__ if kind.__name__[0] != "_"]
    print(outcome, round(time.monotonic() - began))
"""
SERVED = """
def serve(request):
    if request.path == "/echo":
        more = [request.json(), request.headers["x-mine"]] if request.body else []
        return 200, [request.method, request.query, *more]
    return (int(request.path[1:]), "text") if request.path[1:].isdigit() else None
sandglass.supply_http("api.example.com", serve)
"""
REDIS = """
    import redis
    store = redis.Redis.from_url("redis://redis:6379/1", socket_timeout=5, decode_responses=True)
    count = store.register_script("return redis.call('INCRBY', KEYS[1], ARGV[1])")
    for _ in range(3):
        for use in (
            lambda: store.set("a", 1.5, nx=True, ex=600), lambda: store.get("a"),
            lambda: store.incr("a"), lambda: store.set("a", None),
            lambda: store.hset("h", "f", b"v"), lambda: store.hget("h", "f"),
            lambda: store.hdel("h", "f", "g"), lambda: store.get("h"),
            lambda: count(["n"], [2]), lambda: store.evalsha("0" * 40, 0),
            lambda: store.eval("return {1, 'x', {}}", 0),
            lambda: store.exists("a", "b"), lambda: store.expire("a", 90),
            lambda: store.ttl("a"), lambda: store.delete("a"), store.ping,
        ):
            attempt(use)
        time.sleep(200)
    """
HTTP = """
    import PACKAGE as http
    def brief(reply):
        return reply.status_code, reply.text
    options = dict(params={"a": 1, "b": "x y"}, json={"c": 1}, headers={"X-Mine": "m"})
    attempt(lambda: brief(http.post("https://api.example.com/echo?a=1", **options)))
    attempt(lambda: http.get("http://api.example.com/echo").json())
    attempt(lambda: http.get("http://api.example.com/404").raise_for_status())
    attempt(lambda: brief(http.delete("http://api.example.com/503")))
    attempt(lambda: http.get("http://localhost:9000/v1/sandbox", timeout=5))
    docker("run", "-d", "-p", "9000:8080", "--name", "box", "image")
    time.sleep(10)
    attempt(lambda: http.get("http://localhost:9000/v1/sandbox", timeout=5).status_code)
    def run(timeout):
        url = "http://localhost:9000/v1/shell/exec"
        return http.post(url, json={"command": WORK}, timeout=timeout).json()
    attempt(lambda: run(60))
    attempt(lambda: run(2))
    threading.Timer(1, docker, ["kill", "box"]).start()
    attempt(lambda: run(60))
    """
PYDANTIC = """
    import enum
    from typing import Annotated, Literal
    from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator, model_validator
    class Kind(str, enum.Enum):
        SMALL = "small"
    class Inner(BaseModel):
        ratio: float = Field(default=1, gt=0)
    class Outer(BaseModel):
        model_config = ConfigDict(extra="allow")
        name: Annotated[str, AfterValidator(str.upper)]
        mode: Literal["a", "b"] = "a"
        kind: Kind = Kind.SMALL
        inner: Inner | None = None
        many: list[Inner] = []
        total: int = 0
        @field_validator("name", mode="before")
        @classmethod
        def trimmed(cls, value):
            return value.strip()
        @model_validator(mode="after")
        def counted(self):
            self.total = len(self.many)
            return self
    made = Outer(name=" x ", kind="small", inner={"ratio": 2, "unknown": 1}, many=[{}], more=3)
    print(repr(made), made.model_dump(), made.model_extra, sorted(made.model_fields_set), Outer(name="").many)
    class Aliased(BaseModel):
        long_name: int = Field(default=0, alias="longName")
    class Either(Aliased):
        model_config = ConfigDict(extra="allow", populate_by_name=True)
    for made in (Aliased(), Aliased(longName=1), Either(longName=2), Either(long_name=3, more=4)):
        print(repr(made), made.model_dump(), made.model_extra, sorted(made.model_fields_set))
    """


def hanging_outage(at):
    return {"at": at, "do": "redis-outage", "for": "150s"}


@pytest.mark.parametrize(
    "package, code, faults",
    [
        ("redis", REDIS, []),
        ("redis", REDIS, [hanging_outage("200s")]),
        (
            "redis",
            REDIS,
            [{"at": "100s", "do": "lost-reply", "service": "redis"}, {"at": "300s", "do": "script-flush"}],
        ),
        ("requests", HTTP.replace("PACKAGE", "requests"), []),
        ("httpx", HTTP.replace("PACKAGE", "httpx"), []),
        ("pydantic", PYDANTIC, []),
    ],
    ids=["redis", "redis-outage", "redis-lost-reply", "requests", "httpx", "pydantic"],
)
def test_a_stand_in_answers_as_the_real_package_does(sandglass, bare_python, package, code, faults):
    options = {"faults": [*faults, {"at": "20m", "do": "start", "on": "A"}], "top": ATTEMPT + SERVED}
    real = sandglass.prints(code, "--real", package, python=python_with_clients(), **options)
    real = [line for line in real if not line.startswith("HTTP Request")]
    assert real and sandglass.prints(code, python=bare_python, **options) == real


@pytest.mark.parametrize(
    "use",
    [
        "import redis; redis.Redis().pipeline()",
        "import redis; redis.Redis().hset('h', mapping={'a': 1})",
        "import pydantic\nclass M(pydantic.BaseModel):\n    n: int\nM(n='1')",
        "import requests.adapters; requests.adapters.HTTPAdapter()",
    ],
)
def test_a_stand_in_that_cannot_be_exact_gives_way_to_the_real_package(sandglass, bare_python, use):
    code = f"{use}\nprint('went on')"
    assert "and sandglass runs the real one" in sandglass.prints(code, python=bare_python, exits=3)
    assert sandglass.prints(code, python=python_with_clients()) == ["went on"]
    result = sandglass(
        "replay",
        "scenario.json",
        "--json",
        "--adapter",
        "adapter.py",
        "--python",
        python_with_clients(),
        exits=(0, 1, 3),
    )
    assert "starting again with --real" in result.stderr and '"real"' in result.stdout


def test_a_search_that_gave_way_to_a_real_package_resumes_with_no_flag(sandglass):
    sandglass.prints(
        "import requests.adapters; requests.adapters.HTTPAdapter()", python=python_with_clients()
    )
    search = ("check", "--adapter", "adapter.py", "--python", python_with_clients(), "--invariant", "serves")
    sandglass(*search, "--runs", 2, exits=(0, 1))
    assert sandglass.json(*search, "--runs", 3, "--resume", exits=(0, 1))["real"] == ["requests"]


@pytest.mark.parametrize("protocol", [2, 3])
def test_real_redis_py_has_transactions_blocking_pops_and_channels(sandglass, protocol):
    code = f"""
        import redis, redis.asyncio
        store = redis.Redis(host="redis", decode_responses=True, protocol={protocol})
        with store.pipeline() as pipe:
            pipe.watch("n")
            store.set("n", 1)
            pipe.multi()
            try:
                pipe.incr("n").execute()
            except redis.WatchError:
                print("lost the race")
        made = store.pipeline().zadd("z", dict(a=1.5)).zscore("z", "a")
        made.sadd("s", "x").smembers("s").hset("h", mapping=dict(f=1)).hgetall("h")
        print(made.execute(), sorted(store.scan_iter()))
        print([tuple(pair) for pair in store.zrange("z", 0, -1, withscores=True)])
        with store.lock("lock", timeout=5):
            print(store.lock("lock").acquire(blocking=False))
        channel = store.pubsub(ignore_subscribe_messages=True)
        channel.subscribe("news")
        threading.Timer(3, store.publish, ["news", "heard"]).start()
        print(next(channel.listen())["data"])
        async def pop():
            client = redis.asyncio.Redis(host="redis", decode_responses=True, protocol={protocol})
            threading.Timer(90, store.rpush, ["jobs", "late"]).start()
            print(await client.blpop("jobs", 1), list(await client.blpop("jobs")), round(time.monotonic()))
            await client.aclose()
        asyncio.run(pop())
        """
    assert sandglass.prints(code, "--real", "redis", python=python_with_clients()) == [
        "lost the race",
        "[1, 1.5, 1, {'x'}, 1, {'f': '1'}] ['h', 'n', 's', 'z']",
        "[('a', 1.5)]",
        "False",
        "heard",
        "None ['jobs', 'late'] 103",
    ]


@pytest.mark.parametrize("version", ["3.12", "3.13"])
def test_async_clients_and_urllib_reach_a_sandbox_and_a_supplied_service(sandglass, version):
    code = """
        import aiohttp, httpx, urllib.request
        docker("run", "-d", "-p", "9000:8080", "image")
        async def main():
            async with aiohttp.ClientSession() as session:
                try:
                    await session.get("http://localhost:9000/health")
                except aiohttp.ServerDisconnectedError:
                    print("not yet")
                await asyncio.sleep(10)
                async with session.post("http://localhost:9000/run", json={"line": WORK}) as reply:
                    print((await reply.json())["stdout"].strip(), round(time.monotonic()))
                print(await (await session.get("https://api.example.com/echo?a=1")).json())
            async with httpx.AsyncClient() as client:
                print((await client.get("https://api.example.com/418")).status_code)
                try:
                    await client.post("http://localhost:9000/run", content=WORK, timeout=1)
                except httpx.ReadTimeout:
                    print("too slow")
        asyncio.run(main())
        print(urllib.request.urlopen("https://api.example.com/200").read())
        """
    lines = sandglass.prints(code, "--real", "httpx", python=python_with_clients(version), top=SERVED)
    assert [line for line in lines if not line.startswith("HTTP Request")] == [
        "not yet",
        "done 25",
        "['GET', {'a': '1'}]",
        "418",
        "too slow",
        "b'text'",
    ]


def test_docker_py_and_the_command_line_see_one_daemon(sandglass):
    code = """
        from docker import errors, from_env
        client = from_env()
        client.images.pull("image", "1")
        client.networks.create("net")
        options = dict(detach=True, name="box", labels={"pool": "p"}, ports={8080: None}, network="net")
        box = client.containers.run("image:1", **options)
        box.reload()
        print(box.status, box.ports["8080/tcp"][0]["HostPort"], *docker("port", "box", "8080")[1].split())
        print([each.name for each in client.networks.list(["net"])], box.put_archive("/", b""))
        print(box.exec_run(["sh", "-c", WORK]), box.exec_run("echo hi", demux=True).output)
        print([len(client.containers.list(filters={"label": f"pool={pool}"})) for pool in "pq"])
        for act in (
            box.remove, lambda: client.containers.create("image", name="box"), box.pause, box.unpause,
            box.restart, box.kill, lambda: box.exec_run("true"), box.remove, box.reload,
        ):
            try:
                act()
            except errors.APIError as error:
                print(error.status_code, type(error).__name__)
        print(client.containers.run("image", ["echo", "job"], remove=True), docker("ps", "-aq")[1] == "")
        """
    assert sandglass.prints(code, python=python_with_clients()) == [
        "running 32768 0.0.0.0:32768 [::]:32768",
        "['net'] True",
        "ExecResult(exit_code=0, output=b'done\\n') (b'hi\\n', None)",
        "[1, 0]",
        *["409 APIError"] * 3,
        "404 NotFound",
        "b'job\\n' True",
    ]
