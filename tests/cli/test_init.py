import re
import shutil
import subprocess
import sys

import pytest
from harness import (
    KILL,
    PROVIDER_FILE,
    REPO,
    UNMARKED_STOP,
    Sandglass,
    commands_in,
    long_search,
    replace_in,
    run_script,
)

SEARCH = ("--profile", "steady", "--strategy", "random", "--runs", 10, "--invariant", KILL)
WORKFLOW = ".github/workflows/sandglass.yml"
WRITTEN = ("sandglass.toml", "sandglass-baseline.json", WORKFLOW)


@long_search
def test_after_init_a_check_needs_no_flags_and_fails_on_a_regression(sandglass, toy):
    project = toy()
    sandglass("init", project, *SEARCH, "--python", sys.executable)
    assert all((project / name).exists() for name in WRITTEN) and not list(sandglass.directory.iterdir())
    inside = Sandglass(project / "backend")
    result = inside.json("check")
    assert result["runs"] == 10 and "native" not in result["subject"]
    replace_in(project / PROVIDER_FILE, *UNMARKED_STOP)
    replay = inside.json("check", exits=1)["findings"][0]["replay"]
    assert run_script(replay, project / "backend").returncode == 1
    assert "native" in inside.json("check", "--no-settings", "--runs", 1, exits=(0, 1))["subject"]


@long_search
def test_init_accepts_todays_races_and_overwrites_nothing(toy):
    project = toy(UNMARKED_STOP)
    run = Sandglass(project)
    run("init", *SEARCH, "--python", sys.executable)
    assert run.json("check")["verdict"] == "known"
    assert KILL in run("list", "known", "--baseline", "sandglass-baseline.json").stdout
    for name in (WORKFLOW, "sandglass.toml"):
        (project / name).write_text((project / name).read_text() + "# Ours.\n")
    before = [(project / name).read_text() for name in WRITTEN]
    assert run("init", "--runs", 3).stdout.count("kept ") == 3
    assert [(project / name).read_text() for name in WRITTEN] == before


def test_init_leaves_nothing_behind_if_the_code_cannot_run(toy):
    project = toy(("self.handles = {}", "self.handles = nothing"))
    Sandglass(project)("init", *SEARCH, "--python", sys.executable, exits=3)
    assert not any((project / name).exists() for name in WRITTEN)


def test_unknown_code_gets_an_adapter_that_cannot_pass_until_it_is_filled_in(sandglass):
    assert "Fill in provider_adapter.py" in sandglass("init").stdout
    assert "fill in start" in sandglass("check", "--python", sys.executable, "--runs", 2, exits=3).stderr


def test_the_workflows_pass_actionlint(sandglass):
    actionlint = REPO / "build/actionlint/bin/actionlint"
    if not actionlint.exists():
        pytest.skip("it needs micromamba when scripts/test runs")
    top = sandglass.directory
    subprocess.run(["git", "init", "-q", top], check=True)
    (top / "a: b").mkdir()
    sandglass("init", "a: b", "--action", "./gate")
    assert 'working-directory: "a: b"' in (top / WORKFLOW).read_text()
    # As a local action, its inputs are checked too; and its steps, as those of a job.
    (top / "gate").mkdir()
    action = (REPO / "action.yml").read_text()
    (top / "gate/action.yml").write_text(action)
    inputs = "".join(
        f"      {name}: {{type: string}}\n" for name in re.findall(r"(?m)^  ([a-z-]+):\n    desc", action)
    )
    job = f"on:\n  workflow_call:\n    inputs:\n{inputs}jobs:\n a:\n  runs-on: ubuntu-24.04\n  steps:"
    workflows = (top / WORKFLOW).parent
    (workflows / "steps.yml").write_text(job + action.partition("  steps:")[2])
    (workflows / "page.yml").write_text(
        commands_in("docs/ci.md", "yaml")[0].replace("OWNER/sandglass@main", "./gate")
    )
    shutil.copy(REPO / "examples/shards/github-matrix.yml", workflows)
    linted = subprocess.run([actionlint], cwd=top, capture_output=True, text=True)
    assert linted.returncode == 0, linted.stdout + linted.stderr


@pytest.mark.parametrize(
    "name, text",
    [
        ("sandglass.toml", "runs = 3\nseed = 7\n"),
        ("sandglass.toml", b'\xef\xbb\xbf# Ours\r\nruns = "3"\r\nseed = 7'),
        ("sandglass.toml", "[tool.sandglass]\nruns = 3\nseed = 7\n".encode("utf-16")),
        ("pyproject.toml", '[project]\nname = "x"\n[tool.sandglass]\nruns = 3\nseed = 7\nfault = ["none"]\n'),
    ],
)
def test_settings_stand_for_flags_that_are_not_given(sandglass, name, text):
    sandglass.write(name, text)
    result = sandglass.json("check", "--no-shrink", exits=(0, 1))
    assert (result["runs"], result["seed"]) == (3, 7)
    result = sandglass.json("check", "--no-shrink", "--runs", 2, exits=(0, 1))
    assert (result["runs"], result["seed"]) == (2, 7)


def test_settings_end_at_the_repository_and_another_tools_file_is_left_alone(sandglass):
    sandglass.write("sandglass.toml", "runs = 0")
    (sandglass.directory / "project/.git").mkdir(parents=True)
    sandglass.write("project/pyproject.toml", "[broken")
    Sandglass(sandglass.directory / "project")("run", "stale-owner", "--runs", 1)


@pytest.mark.parametrize(
    "text, complaint",
    [
        ("\nrnus = 3", "sandglass.toml:2: rnus: unknown key 'rnus'; did you mean 'runs'?"),
        ("runs = 0", "sandglass.toml:1: runs: expected a whole number from 1"),
        ("runs = 1.5", "sandglass.toml:1: runs: expected a whole number"),
        ('profile = "stedy"', "sandglass.toml:1: profile: unknown profile 'stedy'"),
        ('checkout = ""', "sandglass.toml:1: checkout: expected a string"),
        ("runs = ", "sandglass.toml:1:8: it is not valid TOML"),
        ("a." * 5000 + "a = 1", "sandglass.toml:1: a line has over 1000 dots"),
        ("#" * 2**21, "sandglass.toml: it is larger than 1 MiB"),
    ],
    ids=range(8),
)
def test_bad_settings_are_named_with_their_line(sandglass, text, complaint):
    sandglass.write("sandglass.toml", text)
    assert complaint in sandglass("check", exits=2).stderr
