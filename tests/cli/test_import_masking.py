"""An imported scenario has only those words of a log that the code, the fakes or a standard error can say."""

import json
import shutil
import sys

import pytest
from harness import REPO, long_search, replace_in

FAILED = "Failed to execute command in sandbox: "


def texts_of(sandglass, *errors, user="marguerite"):
    lines = [
        f"INFO - Created sandbox 77aa88bb for user/thread {user}/merger-talks at http://localhost:8080",
        *(f"ERROR - {error}" for error in errors),
    ]
    log = "".join(f"2026-03-02 08:00:{n:02} - sandbox - {line}\n" for n, line in enumerate(lines))
    scenario = json.loads(sandglass("import", sandglass.write("gateway.log", log)).stdout)
    return [entry["text"] for entry in scenario["log"] if "text" in entry]


@pytest.mark.parametrize(
    "error, kept",
    [
        ("403 Basic QWxhZGRpbg denied", "403 * * denied"),
        ('{"passphrase": "purple monkey", "error": "Forbidden"}', '{"*": "* *", "error": "Forbidden"}'),
        ('{"error":"tangerine"}', '{"*"}'),
        ("mysql -ptangerine failed for Bartholomew", "* * failed for *"),
        ("no such host billing.initech.internal", "no such host *"),
        ("invalid key session-timeout-error", "invalid key *"),
        ("invalid key !$%^&~", "invalid key *"),
        ("invalid key\ttangerine", "invalid *"),
        ("invalid code 437", "invalid code *"),
        ("Müller 山田", "*"),
        ("山田 not found", "* not found"),
        ("[Errno 28] No space left on device: '/home/zoe'", "[Errno #] No space left on device: '#'"),
        ("port is already allocated\\n", "port is already allocated\\n"),
        ("httpx.ReadTimeout: timed out", "httpx.ReadTimeout: timed out"),
    ],
)
def test_a_word_that_is_not_known_is_masked(sandglass, error, kept):
    assert texts_of(sandglass, FAILED + error) == [FAILED + kept]


def test_a_known_word_is_masked_where_it_is_a_users_name(sandglass):
    assert texts_of(sandglass, FAILED + "denied for daemon", user="daemon") == [FAILED + "denied for #"]


def test_masked_words_do_not_let_another_error_pass_for_a_simulated_one(sandglass):
    texts_of(sandglass, FAILED + "session tangerine marmalade")
    sandglass("import", "gateway.log", "--output", "it.json")
    result = sandglass.json("run", "it.json", "--runs", 300, "--no-shrink", exits=3)
    assert "session * *" in result["scenarios"][0]["log_doubt"]


@long_search
def test_no_word_that_a_simulated_run_logs_is_masked(sandglass):
    findings = sandglass.json("check", "--profile", "hostile", "--runs", 300, "--no-shrink", exits=1)[
        "findings"
    ]
    texts = set()
    for finding in findings:
        log = sandglass.write("gateway.log", sandglass("replay", finding["counterexample"], "--log").stdout)
        texts |= {entry.get("text") for entry in json.loads(sandglass("import", log).stdout)["log"]}
    assert len(texts) > 10 and [text for text in texts if text and "*" in text] == []


@long_search
def test_the_words_of_the_codes_errors_are_kept_and_its_other_strings_are_not(sandglass):
    shutil.copytree(REPO / "examples/adapter", sandglass.directory / "pool")
    pool = sandglass.directory / "pool/pool.py"
    replace_in(pool, "import subprocess\n", "import logging\nimport subprocess\n")
    lent = "                return name\n"
    replace_in(pool, lent, f'                logging.info("Lent %s out", name)\n{lent}')
    more = 'KEY = "tangerine"\ndef weigh(name):\n    raise Overweight(f"sandbox {name} is flabby")\n'
    pool.write_text(pool.read_text() + more)
    log = "INFO Lent pool-default-x out\nERROR Overweight: sandbox tangerine is flabby\n"
    code = ("--adapter", "pool/adapter.py", "--python", sys.executable)
    scenario = json.loads(sandglass("import", sandglass.write("gateway.log", log), *code).stdout)
    assert scenario["log"][-1]["text"] == "Overweight: sandbox * is flabby"
