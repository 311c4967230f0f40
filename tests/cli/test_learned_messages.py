"""Logs of code for which there is no table."""

import json
import shutil
import sys

import pytest
from harness import REPO, UNMARKED_STOP, as_guest, long_search, replace_in

pytestmark = long_search
LOGGING = [
    ("import subprocess\n", "import logging\nimport subprocess\n"),
    (
        "                return name\n",
        '                logging.info(f"🟢 Lent {name} out")\n                return name\n',
    ),
    (
        "        self.store.delete(name)\n\n    def sweep_forever",
        '        self.store.delete(name)\n        logging.info("Got %s back", name)\n\n    def sweep_forever',
    ),
    (
        '                docker("stop", name)\n        elif',
        '                docker("stop", name)\n'
        '                logging.info("Swept {} away".format(name))\n        elif',
    ),
]


def turn(at, on, thread="t1", lasts="10s"):
    return {"at": at, "do": "turn", "on": on, "thread": thread, "for": lasts}


@pytest.fixture
def pool(sandglass):
    shutil.copytree(REPO / "examples/adapter", sandglass.directory / "pool")
    return ["--adapter", "pool/adapter.py", "--python", sys.executable]


def round_trip(sandglass, code, steps, provider, **options):
    run = sandglass.scenario(steps, provider=provider, config={"ownership": {"type": "redis"}})
    log = sandglass.write("gateway.log", sandglass("replay", run, "--log", *code).stdout)
    sandglass("import", log, *code, "--output", "imported.json")
    back = sandglass.json("run", "imported.json", *code, "--runs", 200, "--no-shrink", **options)
    return sandglass.json("replay", run, *code, **options), back


def test_an_adapters_messages_are_learned_and_its_race_comes_back(sandglass, pool):
    for old, new in LOGGING:
        replace_in(sandglass.directory / "pool/pool.py", old, new)
    first, back = round_trip(sandglass, pool, [turn("1s", "A"), turn("61s", "B")], "custom", exits=1)
    assert first["causes"][0]["id"] in [cause["id"] for cause in back["causes"]]
    learned = json.loads((sandglass.directory / "imported.json").read_text())["messages"]
    assert {each["pattern"]: each["says"] for each in learned} == {
        "Lent {sandbox} out": "created",
        "Got {sandbox} back": "released",
        "Swept {sandbox} away": "stopped",
    }
    _, healthy = round_trip(sandglass, pool, [turn("1s", "A"), turn("20s", "B")], "custom", exits=0)
    assert healthy["scenarios"][0]["log_matched"] == healthy["scenarios"][0]["log_events"] > 3


def test_a_revision_that_words_its_messages_otherwise_needs_its_checkout(sandglass, toy):
    code = as_guest(toy(UNMARKED_STOP))
    log = sandglass.write("gateway.log", "2026-07-15 09:30:02 - toy - INFO - handed out 7d1e\n")
    assert "add --checkout" in sandglass("import", log, exits=2).stderr
    scenario = json.loads(sandglass("import", log, *code).stdout)
    assert [entry["thread"] for entry in scenario["log"]] == ["t1"] and "7d1e" not in json.dumps(scenario)


def test_code_that_logs_nothing_is_refused(sandglass, pool):
    log = sandglass.write("gateway.log", "INFO hello\n")
    assert "logs nothing at INFO" in sandglass("import", log, *pool, exits=2).stderr
    assert "add --checkout" in sandglass("import", log, "--provider", "ragflow-tenki", exits=2).stderr


def test_a_warning_that_only_the_simulated_set_up_gives_is_no_mismatch(sandglass, pool):
    file = sandglass.directory / "pool/pool.py"
    for old, new in LOGGING:
        replace_in(file, old, new)
    run = sandglass.scenario([turn("1s", "A"), turn("20s", "B")], provider="custom")
    log = sandglass.write("gateway.log", sandglass("replay", run, "--log", *pool).stdout)
    naming = '        name = f"pool-{owner}"\n'
    replace_in(file, naming, naming + '        logging.warning("Could not set up the sandbox\'s mounts")\n')
    sandglass("import", log, *pool, "--output", "imported.json")
    assert sandglass.json("run", "imported.json", *pool, "--runs", 200)["verdict"] == "holds"
