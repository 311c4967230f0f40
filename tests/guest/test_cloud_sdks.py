"""The stand-ins for E2B and BoxLite do what docs/fakes.md says of those SDKs."""

import re
import sys
import textwrap

import pytest

ATTEMPT = """
def attempt(use):
    try:
        print(use())
    except Exception as error:
        print(f"{type(error).__name__}: {error}")
"""
# BoxLite's backend is only for deer-flow's provider of that name, so this stands in that one's place.
BOXLITE_PROVIDER = """
import asyncio, time
import boxlite
from sandglass_guest.servers.shell import tool_command
{top}

def started(name):
    return asyncio.run(boxlite.SimpleBox(name=name).start())

def names():
    return [each.name for each in boxlite.SyncBoxlite.default().start().list_info()]

class BoxliteProvider:
    is_done = False

    def acquire(self, thread_id, user_id):
        if not self.is_done:
            self.is_done = True
            self.script(tool_command())
        raise RuntimeError("once is enough")

    def script(self, WORK):
{body}
"""


@pytest.fixture
def e2b(sandglass):
    def prints(code, *faults, **options):
        top = f"import e2b\nfrom e2b import Sandbox\n{ATTEMPT}"
        return sandglass.prints(code, top=top, faults=faults, provider="custom", backend="cloud", **options)

    return prints


@pytest.fixture
def boxlite(sandglass, toy):
    def prints(code, *more, exits=(0, 1)):
        checkout = toy()
        body = textwrap.indent(textwrap.dedent(code), " " * 8)
        package = checkout / "backend/packages/harness/deerflow/community/boxlite"
        package.mkdir()
        (package / "__init__.py").write_text(BOXLITE_PROVIDER.format(top=ATTEMPT, body=body))
        steps = [{"at": "10s", "do": "turn", "on": "A", "thread": "t1", "takes": "5s"}, *more]
        flags = ("--log", "--checkout", checkout, "--python", sys.executable)
        finished = sandglass("replay", sandglass.scenario(steps, provider="boxlite"), *flags, exits=exits)
        return finished.stderr if exits == 3 else re.findall(r"(?m) - INFO - (.*)", finished.stdout)

    return prints


def kinds(lines):
    return [line.partition(":")[0] for line in lines]


def test_an_e2b_sandbox_serves_until_it_is_killed(e2b):
    code = """
        box = Sandbox.create()
        uses = [lambda: box.commands.run(WORK).stdout.strip(), lambda: box.files.write("a", "b")]
        uses += [lambda: box.set_timeout(60), lambda: Sandbox.connect(box.sandbox_id).sandbox_id, box.kill]
        for use in 2 * uses:
            attempt(use)
        """
    assert kinds(e2b(code)) == [
        *("done", "None", "None", "sandbox-1", "True"),
        *(2 * ["TimeoutException"] + 2 * ["SandboxNotFoundException"] + ["False"]),
    ]


@pytest.mark.parametrize(
    "lifetime, change, lasts",
    [
        (None, "pass", 300),
        (100, "box.set_timeout(50)", 50),
        (100, "Sandbox.connect(box.sandbox_id, timeout=50)", 100),
        (100, "Sandbox.connect(box.sandbox_id)", 300),
    ],
)
def test_an_e2b_lifetime_is_set_by_set_timeout_and_only_extended_by_connect(e2b, lifetime, change, lasts):
    code = f"""
        box = Sandbox.create(timeout={lifetime})
        {change}
        for wait in ({lasts - 5}, 10):
            time.sleep(wait)
            print(len(Sandbox.list().next_items()))
        """
    assert e2b(code, {"at": "10m", "do": "start", "on": "B"}) == ["1", "0"]


def test_e2b_refuses_a_lifetime_past_the_accounts_limit(e2b):
    [line] = e2b("attempt(lambda: Sandbox.create(timeout=25 * 3600))")
    assert line == "SandboxException: 400: Timeout cannot be greater than 24 hours"


def test_e2b_does_not_list_a_sandbox_that_is_being_killed(e2b):
    code = """
        threading.Thread(target=Sandbox.create().kill).start()
        time.sleep(1)
        print(len(Sandbox.list().next_items()))
    """
    assert e2b(code, {"at": 0, "do": "slow-stop", "takes": "8s"}) == ["0"]


def test_e2b_lists_in_pages_with_the_newest_first(e2b):
    code = """
        for owner in ("me", "me", "you", "me"):
            Sandbox.create(metadata={"owner": owner})
        pages = Sandbox.list(e2b.SandboxQuery(metadata={"owner": "me"}), limit=2)
        while pages.has_next:
            print(*(each.sandbox_id for each in pages.next_items()))
        attempt(pages.next_items)
        attempt(Sandbox.list({"metadata": {"owner": "me"}}).next_items)
        """
    assert kinds(e2b(code)) == ["sandbox-4 sandbox-2", "sandbox-1", "Exception", "AttributeError"]


def test_an_e2b_command_that_is_cut_short_says_why(e2b):
    code = """
        box = Sandbox.create()
        attempt(lambda: box.commands.run(WORK, timeout=1))
        threading.Timer(1, box.kill).start()
        attempt(lambda: box.commands.run(WORK))
        """
    late, killed = e2b(code)
    assert late == "TimeoutException: context deadline exceeded"
    assert killed.startswith("TimeoutException") and "killed or reached its end of life" in killed


@pytest.mark.parametrize(
    "fault, error",
    [
        ({"do": "rate-limit", "for": "1m"}, "RateLimitException"),
        ({"do": "quota-exceeded", "for": "1m"}, "RateLimitException"),
        ({"do": "key-revoked", "for": "1m"}, "AuthenticationException"),
        ({"do": "create-times-out"}, "ReadTimeout"),
    ],
)
def test_each_fault_of_a_create_raises_e2bs_own_error(e2b, fault, error):
    assert kinds(e2b("attempt(Sandbox.create)", {"at": 0, **fault})) == [error]


def test_what_the_e2b_stand_in_lacks_is_refused_by_name(e2b):
    assert "not modelled: Sandbox.get_metrics" in e2b("attempt(Sandbox.create().get_metrics)", exits=3)


def test_a_box_serves_until_it_is_stopped_and_has_its_name_to_itself(boxlite):
    code = """
        box = started("mine")
        attempt(lambda: asyncio.run(box.exec("sh", "-c", WORK)).stdout.strip())
        attempt(lambda: asyncio.run(box.exec("sh", "-c", WORK, timeout=1)))
        attempt(lambda: started("mine"))
        print(names())
        asyncio.run(box.stop())
        attempt(lambda: asyncio.run(box.exec("true")))
        print(names())
        """
    assert boxlite(code) == [
        *("done", "TimeoutError: Command timed out", "RuntimeError: a box with this name already exists"),
        *("['mine']", "RuntimeError: Box not started.", "[]"),
    ]


def test_a_box_that_has_died_says_that_it_has_stopped(boxlite):
    code = """
        box = started("mine")
        time.sleep(30)
        attempt(lambda: asyncio.run(box.exec("true")))
        """
    dies = {"at": "30s", "do": "container-dies", "thread": "t1"}
    assert boxlite(code, dies) == ["RuntimeError: box has been stopped"]


def test_a_box_ends_with_its_gateway(boxlite):
    code = """
        print(names())
        started("mine")
        print(names())
        """
    crash = {"at": "30s", "do": "crash", "on": "A", "for": "1s"}
    later = {"at": "60s", "do": "turn", "on": "A", "thread": "t2"}
    assert boxlite(code, crash, later) == 2 * ["[]", "['mine']"]


def test_boxlites_blocking_runtime_cannot_start_on_a_loop(boxlite):
    code = """
        async def on_a_loop():
            return names()
        attempt(lambda: asyncio.run(on_a_loop()))
        """
    assert boxlite(code) == ["RuntimeError: Cannot use SyncBoxlite inside an asyncio loop."]


def test_what_the_boxlite_stand_in_lacks_is_refused_by_name(boxlite):
    code = """
        started("mine")
        attempt(lambda: boxlite.SyncBoxlite.default().get("mine").exec("true"))
        """
    assert "not modelled: the stream of output that SyncBox.exec returns" in boxlite(code, exits=3)
