"""A log's failures are what a run must explain, in whatever form the log was exported."""

import json
import re
from datetime import UTC, datetime

import pytest
from harness import KILL, REPO

INCIDENT = (REPO / "examples/incident.log").read_text()
RECORDS = [
    re.fullmatch(r"(\S+) +\| ((\S+ \S+) - (\S+) - (\w+) - (.*))", line).groups()
    for line in INCIDENT.splitlines()
]
CREATED = (0, "INFO", "Created sandbox 1111aaaa for thread secret-chat at http://localhost:8080")
RELEASED = (90, "INFO", "Released sandbox 1111aaaa to warm pool (container still running)")


def log_of(*lines):
    return "".join(
        each + "\n"
        if isinstance(each, str)
        else f"2026-09-04 10:{each[0] // 60:02}:{each[0] % 60:02} - provider - {each[1]} - {each[2]}\n"
        for each in lines
    )


def imported(sandglass, text):
    return sandglass("import", sandglass.write("gateway.log", text)).stdout


def verdict_on(sandglass, text, exits, runs=1500):
    scenario = sandglass.write("imported.json", imported(sandglass, text))
    return sandglass.json("run", scenario, "--no-shrink", "--runs", runs, exits=exits)


def nanoseconds(stamp, order):
    return str(int(datetime.fromisoformat(stamp).replace(tzinfo=UTC).timestamp()) * 10**9 + order)


def as_lines(make):
    return "".join(json.dumps(make(*each)) + "\n" for each in RECORDS)


def loki():
    pods = sorted({each[0] for each in RECORDS})
    values = {
        pod: [[nanoseconds(each[2], n), each[1]] for n, each in enumerate(RECORDS) if each[0] == pod]
        for pod in pods
    }
    streams = [{"stream": {"pod": pod}, "values": values[pod][::-1]} for pod in pods]
    return json.dumps({"status": "success", "data": {"resultType": "streams", "result": streams}}, indent=1)


EXPORTS = {
    "docker": "".join(
        f"{pod}  | "
        + json.dumps({"log": line + "\n", "stream": "stderr", "time": f"{stamp.replace(' ', 'T')}.9Z"})
        + "\n"
        for pod, line, stamp, *_ in RECORDS
    ),
    "grafana": json.dumps(
        [
            {"line": each[1], "timestamp": nanoseconds(each[2], n), "fields": {"pod": each[0]}}
            for n, each in enumerate(RECORDS)
        ][::-1]
        + [{"line": "x" * 20_000, "timestamp": nanoseconds(RECORDS[0][2], 0)}]
    ),
    "loki": loki(),
    "journal": "".join(
        f"Jul 15 {stamp[11:]} host uvicorn[100{pod[-1]}]: {line}\n" for pod, line, stamp, *_ in RECORDS
    ),
    "journal as JSON": as_lines(
        lambda pod, line, stamp, *_: {
            "MESSAGE": line,
            "_HOSTNAME": "host",
            "_PID": pod[-1],
            "__REALTIME_TIMESTAMP": nanoseconds(stamp, 0)[:-3],
        }
    ),
    "fluentd": as_lines(
        lambda pod, line, *_: {"log": line, "kubernetes": {"container_name": "gateway", "pod_name": pod}}
    ),
    "ecs": as_lines(
        lambda pod, _line, stamp, logger, level, message: {
            "@timestamp": stamp.replace(" ", "T") + "Z",
            "log": {"level": level.lower(), "logger": logger},
            "message": message,
            "kubernetes.pod.name": pod,
        }
    ),
    "from a word processor": INCIDENT.replace(" - ", " – "),
    "pasted twice": INCIDENT * 2,
    "pasted again in part": INCIDENT + "".join(INCIDENT.splitlines(keepends=True)[3:9]),
    "with remarks": "".join(
        line + ("←ここで失敗" if n % 2 else "  <- вот ERROR") + "\n"
        for n, line in enumerate(INCIDENT.splitlines())
    ),
}


@pytest.mark.parametrize("form", EXPORTS)
def test_an_exported_log_gives_the_plain_logs_scenario(sandglass, form):
    assert imported(sandglass, EXPORTS[form]) == imported(sandglass, INCIDENT)


def test_import_says_what_the_log_itself_shows(sandglass):
    said = sandglass("import", REPO / "examples/incident.log").stderr
    assert re.search(r"A stopped t1's sandbox at \S+, which B had held since", said)
    assert "Connection refused" in said and "known as stale-owner" in said


@pytest.mark.parametrize(
    "lines, quoted",
    [
        ([(30, "ERROR", "Failed to execute command in sandbox: 会话不存在")], "command in sandbox: *"),
        (
            [(30, "ERROR", "Failed to execute command in sandbox: status_code: 418, body: a teapot")],
            "418, body: a teapot",
        ),
        (
            [(30, "WARNING", "Sandbox 1111aaaa of secret-chat is low on disk")],
            "Sandbox # of # is low on disk",
        ),
        (
            [
                "Traceback (most recent call last):",
                '  File "/app/aio_sandbox.py", line 9, in run',
                "    go()",
                "KeyError: 'shell'",
            ],
            "KeyError: 'shell'",
        ),
        ([(30, "INFO", "The command in sandbox 1111aaaa failed")], "failed"),
        ([(30, "INFO", "Container 1111aaaa exited with code 137 (OOMKilled)")], "exited"),
        ([(30, "ERROR", "Run 7d1e ended: no answer from localhost:8080")], "from"),
        ([(30, "ERROR", "Run 7d1e failed: [Errno 111] Connection refused")], "Connection refused"),
        (
            [
                (
                    30,
                    "INFO",
                    'HTTP Request: POST http://localhost:8080/v1/shell/exec "HTTP/1.1 502 Bad Gateway"',
                )
            ],
            "502",
        ),
        (['INFO:     10.0.0.1:4 - "POST /api/uploads HTTP/1.1" 500 Internal Server Error'], "500"),
        (
            [(89, "INFO", "Started container deer-flow-sandbox-2222bbbb (ID: 0123456789ab) using docker")],
            "became ready",
        ),
        (
            [
                (
                    30,
                    "ERROR",
                    "Failed to execute command in sandbox: Server disconnected without sending a response.",
                )
            ],
            "Server disconnected",
        ),
    ],
)
def test_a_failure_that_no_run_explains_is_quoted_and_is_no_pass(sandglass, lines, quoted):
    result = verdict_on(sandglass, log_of(CREATED, *lines, RELEASED), exits=3, runs=200)
    assert result["verdict"] == "inconclusive" and quoted in result["scenarios"][0]["log_doubt"]
    assert quoted in sandglass("report", "sandglass-out").stdout.splitlines()[-1]


def test_failures_of_other_things_are_left_alone(sandglass):
    others = [
        (30, "ERROR", "The model is over its quota"),
        (30, "INFO", 'HTTP Request: POST https://models.example/v1/chat "HTTP/1.1 503 Service Unavailable"'),
        (31, "INFO", 'HTTP Request: POST http://localhost:8080/v1/shell/exec "HTTP/1.1 200 OK"'),
        "Traceback (most recent call last):",
        '  File "/app/model.py", line 1',
        "OSError: no",
    ]
    result = verdict_on(sandglass, log_of(CREATED, *others, RELEASED), exits=0)
    assert result["verdict"] == "holds" and "clears only what the log tells" in " ".join(result["notes"])


def test_an_error_is_reproduced_by_the_fault_that_gives_its_text_and_is_no_pass(sandglass):
    reply = "headers: {'a': 'b'}, status_code: 404, body: {'message': 'Session not found'}"
    error = f"Failed to execute command in sandbox: {reply}"
    result = verdict_on(sandglass, log_of(CREATED, (30, "ERROR", error), RELEASED), exits=3)
    assert "a fault could be why" in result["scenarios"][0]["log_doubt"]
    assert any(re.search("needs .*session-lost", note) for note in result["notes"]) and "404" in " ".join(
        result["errors"]
    )


def test_a_status_line_before_the_providers_own_error_is_the_same_failure(sandglass):
    error = (30, "ERROR", "Failed to execute command in sandbox: status_code: 502")
    status = (30, "INFO", 'HTTP Request: POST http://localhost:8080/v1/shell/exec "HTTP/1.1 502 Bad Gateway"')
    assert imported(sandglass, log_of(CREATED, status, error)) == imported(sandglass, log_of(CREATED, error))


def test_a_turn_that_is_open_when_the_log_ends_stays_open(sandglass):
    cut = INCIDENT[: INCIDENT.index("\n", INCIDENT.index("Stopped container")) + 1]
    result = verdict_on(sandglass, cut, exits=(1, 3))
    assert KILL in [each["invariant"] for each in result["findings"]]


def test_a_lease_that_is_lost_just_after_an_acquire_may_have_failed_its_caller(sandglass):
    lost = (0, "WARNING", "Sandbox 1111aaaa is owned by another instance; releasing it from this warm pool")
    found = (
        0,
        "INFO",
        "Discovered existing sandbox 1111aaaa for user/thread u/secret-chat at http://localhost:8080",
    )
    lines = [("A", CREATED), ("B", found), ("A", lost), ("A", (1, *RELEASED[1:]))]
    log = "".join(f"{gateway} | {log_of(line)}" for gateway, line in lines)
    assert verdict_on(sandglass, log, exits=(1, 3))["verdict"] != "holds"
