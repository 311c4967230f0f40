"""The wheel that scripts/test has built, and what comes with it."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import greenlet
import pytest
from harness import (
    KILL,
    PROVIDER_FILE,
    REPO,
    SANITIZED,
    UNMARKED_STOP,
    Sandglass,
    commands_in,
    python_with_clients,
    replace_in,
    run_script,
)

pytestmark = pytest.mark.skipif(SANITIZED, reason="a wheel is made of a release build")
# With no index, pip finds what the wheel depends on among Debian's packages.
OFFLINE = {"PIP_NO_INDEX": "1", "PYTHONPATH": str(Path(greenlet.__file__).parents[1])}
SETTINGS = 'checkout = "."\nprofile = "steady"\nstrategy = "random"\nruns = 10\n' f'invariant = "{KILL}"\n'


@pytest.fixture(scope="module")
def wheel():
    return max(REPO.glob("dist/*.whl"), key=os.path.getmtime)


def installed(wheel, python, directory):
    subprocess.run([python, "-m", "venv", "--system-site-packages", "--without-pip", directory], check=True)
    pip = [REPO / "build/wheel-tools/bin/python", "-m", "pip", "--python", directory / "bin/python"]
    subprocess.run([*pip, "install", "-q", "--no-index", wheel], check=True)
    return directory / "bin"


@pytest.fixture(scope="module")
def programs(wheel, tmp_path_factory):
    return installed(wheel, sys.executable, tmp_path_factory.mktemp("wheel") / "an env")


def test_each_bundled_library_comes_with_its_licence(wheel):
    names = zipfile.ZipFile(wheel).namelist()
    licences = " ".join(Path(name).name for name in names if "/licences/" in name).replace("ssl", "crypto")
    bundled = [re.match(r"lib([a-z]{3})", Path(name).name) for name in names if ".libs/lib" in name]
    assert bundled and [each.string for each in bundled if each[1] not in licences] == []


@pytest.fixture
def run_pytest(programs):
    def run(project, *flags):
        command = [programs / "python", "-m", "pytest", "-p", "no:cacheprovider", "-rx", *flags]
        return subprocess.run(command, cwd=project, capture_output=True, text=True).stdout

    return run


@pytest.fixture
def project(toy):
    racy = toy(UNMARKED_STOP)
    (racy / "sandglass.toml").write_text(SETTINGS)
    return racy


def test_the_tutorial_works(tmp_path, wheel):
    (tmp_path / "dist").mkdir()
    shutil.copy(wheel, tmp_path / "dist")
    script = re.sub(
        r"(?m)^(.*?) +# exits 1$",
        r"if \1; then exit 9; else test $? = 1; fi",
        "".join(commands_in("docs/tutorial.md")),
    )
    author = {f"GIT_{who}_{what}": "a@b.c" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
    finished = run_script(script, tmp_path, HOME=str(tmp_path), **OFFLINE, **author)
    assert finished.returncode == 0, finished.stdout[-3000:] + finished.stderr[-3000:]
    assert re.search(r"(?m)^fixed ", finished.stdout)
    (shown,) = commands_in("docs/tutorial.md", "text")
    assert [line for line in shown.splitlines() if line not in finished.stdout] == []


@pytest.mark.parametrize("version", ["own", "3.13"])
def test_its_environment_is_the_default_guest(wheel, programs, toy, tmp_path, version):
    if version != "own":
        programs = installed(wheel, python_with_clients(version), tmp_path / "env")
    run = Sandglass(tmp_path)
    search = ("check", "--checkout", toy(UNMARKED_STOP), "--profile", "steady", "--strategy", "random")
    with_no_path = {"binary": programs / "sandglass", "PATH": "/nowhere"}
    assert KILL in run("run", "stale-owner", "--runs", 1, **with_no_path).stdout
    found = run.json(*search, "--runs", 10, "--invariant", KILL, exits=1, **with_no_path)["findings"][0]
    assert run_script(found["replay"], tmp_path).returncode == 1


def test_it_needs_no_library_but_the_systems_own_and_is_typed(programs):
    package = next(programs.parent.glob("lib/*/site-packages/sandglass"))
    assert (package / "py.typed").exists()
    for part in ("sandglass", "libsandglass_worker.so"):
        linked = subprocess.check_output(["ldd", package / "_native" / part], text=True)
        outside = {
            line.split()[0] for line in linked.splitlines() if "=>" in line and "sandglass.libs" not in line
        }
        assert outside <= {
            "libc.so.6",
            "libdl.so.2",
            "libm.so.6",
            "libstdc++.so.6",
            "libgcc_s.so.1",
            "libz.so.1",
        }


def test_a_scenario_is_a_test_whose_failure_tells_the_race(project, run_pytest):
    found = Sandglass(project).json("check", "--python", sys.executable, exits=1)
    (project / "tests").mkdir()
    shutil.copy(project / found["findings"][0]["counterexample"], project / "tests/reaper.scenario.json")
    printed = run_pytest(project)
    assert "1 failed" in printed and found["causes"][0]["title"] in printed and "Traceback" not in printed
    assert re.search(r"\d:\d\d\.\d +\w +.*stop", printed)
    assert (
        run_script(
            re.search(r"\S*sandglass'? replay .*", printed)[0].replace("env/bin/sandglass'", "sandglass"),
            project / "tests",
        ).returncode
        == 1
    )
    replace_in(project / PROVIDER_FILE, *reversed(UNMARKED_STOP))
    assert "1 passed" in run_pytest(project)


def test_a_baselines_race_is_an_expected_failure_until_it_is_marked_fixed(project, run_pytest):
    baseline = project / "sandglass-baseline.json"
    accept = ("--baseline", baseline, "--update-baseline", "--reason", "report 7")
    Sandglass(project)("check", "--python", sys.executable, *accept)
    entries = json.loads(baseline.read_text())
    count = len(entries["findings"])
    baseline.write_text("// Ours.\n" + baseline.read_text(), encoding="utf-16")
    printed = run_pytest(project)
    assert f" {count} xfailed in" in printed and "report 7" in printed
    baseline.write_text(
        json.dumps({**entries, "findings": [{**each, "fixed": True} for each in entries["findings"]]})
    )
    assert f" {count} failed in" in run_pytest(project)
    replace_in(project / PROVIDER_FILE, *reversed(UNMARKED_STOP))
    assert f" {count} passed in" in run_pytest(project)
    baseline.write_text('{"format": 1, "findings": [{"idd": "1"}]}')
    assert "findings[0]: unknown key 'idd'" in run_pytest(project, "-rE")


def test_the_fixture_runs_a_search(project, run_pytest):
    (project / "test_races.py").write_text(
        "def test_racy(sandglass): sandglass.check(no_shrink=True)\n"
        "def test_holds(sandglass): assert sandglass.check(invariant=['no-deadlock'], runs=2)['runs'] == 2\n"
        "def test_judges(sandglass): assert sandglass.result('check', no_shrink=True)['causes']\n"
        "def test_misspelt(sandglass): sandglass.result('check', rnus=2)\n"
    )
    printed = run_pytest(project, "-rf")
    assert re.findall(r"FAILED test_races.py::(\w+)", printed) == ["test_racy", "test_misspelt"]
    assert "2 passed" in printed and "unknown flag" in printed


@pytest.mark.parametrize("source", ["input", "cache"])
def test_the_action_takes_a_wheel_and_builds_nothing(tmp_path, wheel, source):
    if source == "cache":
        shutil.copy(wheel, tmp_path / "sandglass.whl")
    script = f'"{REPO}/scripts/github-install"; "$(cat path)/sandglass" run stale-owner --runs 1'
    runner = {"RUNNER_TEMP": str(tmp_path), "WHEELS": str(tmp_path), "GITHUB_PATH": "path"}
    finished = run_script(script, tmp_path, **runner, INPUT_WHEEL=str(wheel) if source == "input" else "")
    assert finished.returncode == 0 and KILL in finished.stdout and finished.stderr == ""
