import json
import os
import shutil
import signal
import subprocess
import sys

import pytest
from harness import PROVIDER_FILE, REPO, TOY, Sandglass, only_greenlet, replace_in

MARKUP = '</script><img src=x onerror="alert(1)">|`*;%0A@you ]]>\n::error::\x1b[2J{{style}}\u202e'


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail each test that would be skipped")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if report.skipped and not hasattr(report, "wasxfail") and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"This test must run. {report.longrepr[-1]}"


def pytest_itemcollected(item):
    if "upstream" in getattr(item, "fixturenames", ()):
        item.add_marker("upstream")


def pytest_configure():
    """A shell's background job ignores SIGINT, and so would each program that a test starts and then signals.

    A handler that does nothing keeps the suite as it was started, and is not inherited.
    """
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda _number, _frame: None)


@pytest.fixture
def sandglass(tmp_path):
    return Sandglass(tmp_path)


@pytest.fixture
def hostile_names(sandglass):
    """Runs the stale owner with markup as its thread's name and its title, and returns what was printed."""
    text = (REPO / "scenarios/library/stale-owner.json").read_text().replace('"t1"', json.dumps(MARKUP))
    scenario = {**json.loads(text), "title": MARKUP, "expect": None}
    return sandglass("run", sandglass.write("markup.json", json.dumps(scenario)), "--runs", 5, exits=1).stdout


@pytest.fixture
def toy(tmp_path_factory):
    """Makes a copy of the toy checkout, with each (old, new) pair replaced in its provider."""

    def make(*edits):
        checkout = tmp_path_factory.mktemp("toy") / "checkout"
        shutil.copytree(TOY, checkout)
        for old, new in edits:
            replace_in(checkout / PROVIDER_FILE, old, new)
        return checkout

    return make


@pytest.fixture(scope="session")
def bare_python(tmp_path_factory):
    return only_greenlet(sys.executable, tmp_path_factory.mktemp("bare"))


@pytest.fixture(scope="session")
def upstream():
    """Gives the checkout that a variable names. Each test that uses this has the marker `upstream`."""
    return lambda variable: os.environ.get(variable) or pytest.skip(f"{variable} is not set")


@pytest.fixture(scope="session")
def deer_flow(tmp_path_factory, upstream):
    """Takes a revision out of the clone that SANDGLASS_DEER_FLOW_GIT names."""
    clone = upstream("SANDGLASS_DEER_FLOW_GIT")

    def take_out(revision, *more):
        tree = tmp_path_factory.mktemp("deer-flow")
        files = ["backend/packages", "backend/app", "config.example.yaml", *more]
        archive = subprocess.check_output(["git", "-C", clone, "archive", revision, *files])
        subprocess.run(["tar", "x", "-C", tree], input=archive, check=True)
        return tree

    return take_out
