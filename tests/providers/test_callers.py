"""Turns and uploads go through the checkout's own middleware, tool and route."""

import re
import shutil
import sys

import pytest
from harness import PROVIDER_FILE, REPO, as_guest, long_search, replace_in

HARNESS = "backend/packages/harness/deerflow"
ROUTE = "backend/app/gateway/routers/uploads.py"


def turn(at, on="A", **more):
    return {"at": at, "do": "turn", "on": on, "thread": "t1", "for": "10s", "async": True, **more}


def cases(result):
    return {f"{each['invariant']}/{each['kind']}" for each in result["findings"]}


@pytest.fixture
def wired(toy):
    checkout = toy()
    shutil.copytree(REPO / "tests/support/toy_callers", checkout, dirs_exist_ok=True)
    return checkout


def test_a_threads_state_follows_it_to_another_gateway(sandglass, wired):
    scenario = sandglass.scenario([turn(0), turn("30s", on="B")])
    log = sandglass("replay", scenario, "--log", *as_guest(wired)).stdout
    assert re.findall(r"turn (\d) of t1", log) == ["1", "2", "3"]
    assert sandglass.json("replay", scenario, *as_guest(wired))["notes"] == []


@pytest.mark.parametrize(
    "ending, releases",
    [({}, True), ({"cancel_after": "5s"}, False), ({"fails": True}, False), ({"no_tools": True}, True)],
)
def test_only_a_run_that_reaches_its_end_has_its_last_hook(sandglass, wired, ending, releases):
    released = {"when": {"event": "releases"}, "within": "20s", "do": "clock-jump", "on": "A", "by": 1}
    scenario = sandglass.scenario([turn(0, **ending), released], config={"ownership": {"type": "redis"}})
    result = sandglass.json("replay", scenario, *as_guest(wired), exits=(0, 1))
    assert bool(result["faults_fired"].get("clock-jump")) == releases


@pytest.mark.parametrize(
    "file, old, new, case",
    [
        (
            f"{HARNESS}/sandbox/middleware.py",
            'release(runtime.context["thread_id"])',
            'release(runtime.context["thread"])',
            "serves/application",
        ),
        (
            f"{HARNESS}/sandbox/tools.py",
            "await asyncio.to_thread(bash_tool.func, ",
            "bash_tool.func(",
            "no-stall/loop-blocked",
        ),
        (ROUTE, "await files[0].read()", "await files[1].read()", "serves/application"),
        (
            PROVIDER_FILE,
            "to_thread(self.acquire, thread_id, user_id)",
            "to_thread(self.acquire, thread_id, int(user_id))",
            "serves/acquire",
        ),
    ],
)
def test_a_bug_in_each_caller_is_found(sandglass, wired, file, old, new, case):
    upload = {"at": "20s", "do": "upload", "on": "A", "thread": "t1"}
    scenario = sandglass.scenario([turn(0), upload, turn("30s")])
    search = ("replay", scenario, "--invariant", "serves,no-stall", *as_guest(wired))
    sandglass(*search)
    replace_in(wired / file, old, new)
    assert case in cases(sandglass.json(*search, exits=1))


@pytest.mark.parametrize(
    "definition",
    [
        "import dataclasses\n@dataclasses.dataclass(frozen=True)\nclass Context:",
        "import pydantic\nclass Context(pydantic.BaseModel):",
        "import typing\nclass Context(typing.NamedTuple):",
    ],
    ids=["dataclass", "model", "tuple"],
)
def test_a_runs_context_is_of_the_class_that_the_agent_declares(sandglass, wired, definition):
    fields = "\n    thread_id: str\n    user_id: str\n    is_subagent: bool = False\n"
    (wired / HARNESS / "agents/context.py").write_text(definition + fields)
    (wired / HARNESS / "agents/lead_agent").mkdir()
    (wired / HARNESS / "agents/lead_agent/agent.py").write_text(
        "from ..context import Context as Mine\n\ncreate_agent(context_schema=Mine)\n"
    )
    for file in (wired / HARNESS / "sandbox").glob("*.py"):
        file.write_text(re.sub(r'context(?:\[|\.get\()"(\w+)"[])]', r"context.\1", file.read_text()))
    result = sandglass.json("replay", sandglass.scenario([turn(0, subagents=1)]), *as_guest(wired))
    assert result["measures"]["all"]["callers"] == 2 and not result["errors"]
    assert ["subagents were given the lead's" in note for note in result["run_notes"]] == [True]


LOCAL_PROVIDER = """
import os, pathlib, subprocess, tempfile

class LocalSandboxProvider:
    def acquire(self, thread_id, user_id):
        os.makedirs(f"/srv/{thread_id}/user-data", exist_ok=True)
        return thread_id

    def get(self, thread_id):
        return Directory(pathlib.Path("/srv", thread_id, "user-data"))

    def release(self, thread_id):
        pass

class Directory:
    def __init__(self, top):
        self.top = top

    def execute_command(self, command):
        here = command.replace("/mnt/user-data", str(self.top))
        return subprocess.check_output(here, shell=True, text=True)

    def update_file(self, path, content):
        with tempfile.NamedTemporaryFile(dir=self.top, delete=False) as part:
            part.write(content)
        os.replace(part.name, self.top / "upload")
        assert os.listdir(self.top) == ["upload"] and (self.top / "upload").read_bytes() == content
        assert not (self.top / "result").exists()

    def download_file(self, path):
        assert (self.top / "result").is_file() and os.path.getsize(self.top / "result") == 1500000
        return (self.top / "result").read_bytes()
"""


def test_a_sandbox_that_is_a_directory_keeps_what_is_written_and_has_the_download(sandglass, toy):
    checkout = toy()
    (checkout / HARNESS / "sandbox/local").mkdir(parents=True)
    (checkout / HARNESS / "sandbox/local/__init__.py").write_text(LOCAL_PROVIDER)
    upload = {"at": 0, "do": "upload", "on": "A", "thread": "t1"}
    download = {**upload, "at": "10s", "do": "download", "size": 1500000}
    scenario = sandglass.scenario([upload, download], provider="local")
    result = sandglass.json("replay", scenario, "--invariant", "download-integrity", *as_guest(checkout))
    assert result["judged"]["download-integrity"] == 1 and result["measures"]["all"]["failed"] == 0


def test_every_report_says_when_the_provider_was_called_directly(sandglass, toy):
    sandglass("run", sandglass.scenario([turn(0)]), "--runs", 2, *as_guest(toy()))
    reports = [
        sandglass.out(name).read_text() for name in ("result.json", "report.md", "report.html", "junit.xml")
    ]
    reports += [sandglass("report", "sandglass-out", "--format", name).stdout for name in ("text", "github")]
    assert all("so its provider was called directly" in report for report in reports)


def test_two_live_runs_of_a_thread_are_played_and_labelled(sandglass):
    scenario = sandglass.scenario(
        [turn(0), turn("2s", **{"for": "1m"}), turn("20s", thread="t2")], config={"replicas": 1}
    )
    result = sandglass.json("run", scenario, exits=1)
    assert any("two live runs" in note for note in result["run_notes"])
    assert all("forbids" in " ".join(each["assumes"]) for each in result["findings"])


@long_search
@pytest.mark.parametrize("profile", ["standard", "hostile"])
def test_no_profile_draws_two_live_runs_of_a_thread(sandglass, profile):
    result = sandglass.json("check", "--profile", profile, "--runs", 1280, "--no-shrink", exits=1)
    assert result["notes"] == []


FILE_METHODS = """    def write_file(self, path, content):
        self.update_file(path, content)

    def read_file(self, path):
        try:
            return self.api.file.read_file(file=path).data.content
        except Exception as error:
            return f"Error: {error}"

    def download_file("""


@long_search
@pytest.mark.parametrize("path, exits", [("str(path)", 0), ("path.upper()", 1)])
def test_a_diff_uses_the_file_tools_for_a_change_that_only_they_reach(sandglass, toy, path, exits):
    trees = [toy(("    def download_file(", FILE_METHODS)) for _ in range(2)]
    for tree in trees:
        shutil.copytree(REPO / "tests/support/toy_callers", tree, dirs_exist_ok=True)
    replace_in(trees[1] / PROVIDER_FILE, "read_file(file=path)", f"read_file(file={path})")
    flags = ("--base", trees[0], "--head", trees[1], "--backend", "docker", "--python", sys.executable)
    result = sandglass.json("diff", *flags, "--runs", 60, exits=exits)
    assert [each["lines_not_run"] for each in result["changed_functions"]] == [[]]
    blamed = [each["decided_at"]["function"] for each in result["causes"] if each["status"] == "new"]
    assert blamed == ["read_file"] * exits


@pytest.mark.parametrize("rollback, counts", [(False, ["1", "2"]), (True, ["1", "1"])])
def test_a_rollback_takes_a_threads_state_back(sandglass, wired, rollback, counts):
    scenario = sandglass.scenario([turn(0, cancel_after="5s", rollback=rollback), turn("30s")])
    log = sandglass("replay", scenario, "--log", *as_guest(wired)).stdout
    assert re.findall(r"turn (\d) of t1", log)[:2] == counts


@pytest.mark.parametrize("takes, releases", [({}, False), ({"takes": "1m"}, True)])
def test_a_gateway_that_shuts_down_waits_for_its_open_streams(sandglass, wired, takes, releases):
    released = {"when": {"event": "releases"}, "within": "40s", "do": "clock-jump", "on": "A", "by": 1}
    steps = [turn(0, **{"for": "30s"}), {"at": 5, "do": "shutdown", "on": "A", **takes}, released]
    result = sandglass.json("replay", sandglass.scenario(steps), *as_guest(wired), exits=(0, 1))
    assert bool(result["faults_fired"].get("clock-jump")) == releases
