import gzip
import json
import re
import shutil
import subprocess

import pytest
from harness import (
    BINARY,
    KILL,
    REPO,
    SANITIZED,
    commands_in,
    findings_of,
    long_search,
    run_script,
    without_timing,
)

INCIDENT = (REPO / "examples/incident.log").read_text()
LINES = INCIDENT.splitlines(keepends=True)
TRACE = 'Traceback (most recent call last):\n  File "aio_sandbox.py", line 3, in run\nConnectError: refused\n'


def imported(sandglass, log, *flags):
    return json.loads(sandglass("import", sandglass.write("gateway.log", log), *flags).stdout)


def reproduced(sandglass, log, exits):
    scenario = sandglass.write("imported.json", json.dumps(imported(sandglass, log)))
    return sandglass.json("run", scenario, "--runs", 800, exits=exits)


def test_a_log_gives_its_gateways_config_and_faults_and_no_names(sandglass):
    finished = sandglass("import", sandglass.write("gateway.log", INCIDENT))
    scenario = json.loads(finished.stdout)
    assert {step["on"] for step in scenario["steps"] if step["do"] == "turn"} == {"A", "B"}
    assert scenario["config"]["replicas"] == 1 and scenario["config"]["ownership"]["type"] == "redis"
    assert any(step["do"] in ("redis-flush", "redis-evict") for step in scenario["steps"])
    assert "read 15 lines" in finished.stderr and "ignored 1 line" in finished.stderr
    assert not re.search("alice|quarterly|trip-plan|5f3a9c01", finished.stdout)


@pytest.mark.parametrize("prefix", [r"\g<0>", ""], ids=["prefixed", "stripped"])
def test_the_race_in_a_log_is_reproduced_and_shrunk(sandglass, prefix):
    result = reproduced(sandglass, re.sub(r"(?m)^\S+ +\| ", prefix, INCIDENT), exits=1)
    outcome = result["scenarios"][0]
    assert outcome["log_matched"] >= outcome["log_events"] - 1 > 8
    assert len(findings_of(result, KILL)[0]["scenario"]["steps"]) <= 6


def test_a_healthy_log_holds(sandglass):
    result = reproduced(sandglass, "".join(LINES[:8]), exits=0)
    assert result["verdict"] == "holds"
    assert result["scenarios"][0]["log_matched"] == result["scenarios"][0]["log_events"]


@long_search
def test_the_match_does_not_depend_on_jobs(sandglass):
    sandglass("import", REPO / "examples/incident.log", "--output", "it.json")
    one, two = (sandglass.json("run", "it.json", "--runs", 400, "--jobs", n, exits=1) for n in (1, 2))
    assert without_timing(one) == without_timing(two)


def as_json_line(line):
    source, stamp, logger, level, message = re.match(r"(\S+ +\| )(.*?) - (.*?) - (.*?) - (.*)", line).groups()
    return (
        source + json.dumps({"timestamp": stamp, "logger": logger, "level": level, "message": message}) + "\n"
    )


@pytest.mark.parametrize(
    "saved",
    {
        "colour": INCIDENT.replace("gateway-", "\x1b[36mgateway-").replace(" | ", " |\x1b[0m "),
        "web": INCIDENT.replace(" ", "\xa0"),
        "crlf": INCIDENT.replace("\n", "\r\n"),
        "bom": INCIDENT.encode("utf-8-sig"),
        "utf-16": INCIDENT.encode("utf-16"),
        "gzip": gzip.compress(INCIDENT.encode(), mtime=0),
        "traces": "```\n" + TRACE.replace("aio_sandbox", "model").join(LINES) + "```",
        "a failure's trace": INCIDENT.replace("Connection refused\n", "Connection refused\n" + TRACE * 2),
        "by gateway": "".join(sorted(LINES, key=lambda line: line[:9])),
        "json": "".join(map(as_json_line, LINES)),
    }.items(),
    ids=lambda saved: saved[0],
)
def test_a_log_reads_the_same_however_it_was_saved(sandglass, saved):
    assert imported(sandglass, saved[1]) == imported(sandglass, INCIDENT)


def test_a_long_log_streams_from_standard_input_in_little_memory(sandglass):
    noise = "gateway-1  | 2026-07-15 09:30:12 - httpx - INFO - HTTP Request: GET /health\n" * 10_000
    with subprocess.Popen([BINARY, "import", "-"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def peak_after(text):
            process.stdin.write(text.encode())
            process.stdin.flush()
            return int(re.search(r"VmHWM:\s+(\d+)", open(f"/proc/{process.pid}/status").read())[1])

        peaks = [peak_after(noise) for _ in range(8)]
        scenario = json.loads(process.communicate(INCIDENT.encode())[0])
    assert scenario == imported(sandglass, INCIDENT)
    # The sanitizer keeps freed memory.
    assert peaks[-1] - peaks[1] < 1000 or SANITIZED


def test_a_busy_log_is_narrowed(sandglass):
    def threads(*flags):
        return len(
            {step["thread"] for step in imported(sandglass, INCIDENT, *flags)["steps"] if "thread" in step}
        )

    assert threads() == 2
    assert threads("--sandbox", "0c77e1b45a9d3f20") == threads("--since", "09:31:15") == 1
    assert threads("--until", "2026-07-15 09:30:40") == 1


@pytest.mark.parametrize(
    "log, cause",
    [
        (LINES[5], "none of its 1 line says what became of a sandbox"),
        (LINES[11], "no line that says which sandbox they went to"),
        (bytes(range(256)) * 9, "it is not text"),
        (b"", "none of its 0 lines"),
    ],
    ids=["unrelated", "failures", "binary", "empty"],
)
def test_a_log_that_will_not_do_is_refused_with_a_line_that_would(sandglass, log, cause):
    error = sandglass("import", sandglass.write("gateway.log", log), "--output", "it.json", exits=2).stderr
    assert cause in error and not (sandglass.directory / "it.json").exists()
    assert imported(sandglass, error.splitlines()[-1])["steps"]


@long_search
def test_the_commands_of_the_guide_work(tmp_path):
    shutil.copy(REPO / "examples/incident.log", tmp_path)
    # The native provider stands in for a checkout here; test_real_code.py runs them as they are.
    script = "git init -q\n" + "".join(commands_in("docs/reproducing.md")).replace("--checkout . ", "")
    finished = run_script(script.replace("--runs 2000", "--runs 20"), tmp_path)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    assert findings_of(json.loads((tmp_path / "sandglass-baseline.json").read_text()), KILL)
    assert json.loads((tmp_path / "sandglass-out/result.json").read_text())["regression_cases"] > 0


def test_names_outside_ascii_survive_utf_16(sandglass):
    log = re.sub(r"(?m)^(\S+)", r"шлюз-\1", INCIDENT)
    notes = {
        sandglass("import", sandglass.write("gateway.log", log.encode(encoding))).stderr
        for encoding in ("utf-8", "utf-16", "utf-16-le")
    }
    assert len(notes) == 1 and "шлюз" in notes.pop()
