"""The workflow that `init` writes, and the Action, on a stand-in for a runner."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import greenlet
import pytest
import tomllib
import yaml
from github_runner import Runner, expand
from harness import KILL, PROVIDER_FILE, TOY, UNMARKED_STOP, Sandglass, long_search, replace_in

WORKFLOW = ".github/workflows/sandglass.yml"
PROJECT = "services/the pool"
CHECKOUT = f"{PROJECT}/code"
SEARCH = ("--profile", "steady", "--strategy", "random", "--runs", 10, "--invariant", KILL)


def git(folder, *words):
    user = ("-c", "user.name=test", "-c", "user.email=test@example.com")
    return subprocess.check_output(["git", "-C", folder, *user, *words], text=True).strip()


def commit_all(top, message):
    git(top, "add", ".")
    git(top, "commit", "-qm", message)


def steps_in(top):
    return yaml.safe_load((top / WORKFLOW).read_text())["jobs"]["sandglass"]["steps"]


def write_wheel(folder, name, files):
    info = {
        "METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n",
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "RECORD": "",
    }
    with zipfile.ZipFile(folder / f"{name}-1-py3-none-any.whl", "w") as wheel:
        for path, content in {**files, **{f"{name}-1.dist-info/{key}": info[key] for key in info}}.items():
            wheel.writestr(path, content)


def offline_pip(folder):
    """The variables under which pip has greenlet and one more package, and no index."""
    folder.mkdir()
    package = Path(greenlet.__file__).parent
    files = {f"greenlet/{each.name}": each.read_bytes() for each in package.iterdir() if each.is_file()}
    write_wheel(folder, "greenlet", files)
    write_wheel(folder, "tiny_dependency", {"tiny_dependency.py": "PREFIX = 'toy'\n"})
    return {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(folder), "PIP_CONFIG_FILE": os.devnull}


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    """A pull request brings a race, and its base branch has moved on since it was opened."""
    top = tmp_path_factory.mktemp("origin")
    git(top, "init", "-q", "-b", "main")
    shutil.copytree(TOY, top / CHECKOUT)
    (top / PROJECT / "pyproject.toml").write_text('[project]\ndependencies = ["tiny-dependency"]\n')
    (top / ".gitignore").write_text(".venv\nsandglass-out\n")
    (top / PROJECT / ".venv/bin").mkdir(parents=True)
    (top / PROJECT / ".venv/bin/python").symlink_to(sys.executable)
    Sandglass(top / PROJECT)("init", ".", "--checkout", "code", "--python", ".venv/bin/python", *SEARCH)
    provider = top / CHECKOUT / PROVIDER_FILE
    provider.write_text(
        f"{provider.read_text()}\nimport tiny_dependency\n\nassert tiny_dependency.PREFIX == 'toy'\n"
    )
    commit_all(top, "Adopt sandglass")
    git(top, "checkout", "-qb", "change")
    replace_in(provider, *UNMARKED_STOP)
    commit_all(top, "Bring a race")
    git(top, "checkout", "-q", "main")
    (top / CHECKOUT / "later.txt").write_text("Merged meanwhile.\n")
    commit_all(top, "Move on")
    git(top, "checkout", "-qb", "merge")
    git(top, "merge", "-q", "--no-ff", "--no-edit", "change")
    return top


@pytest.fixture(scope="module")
def pull_request(tmp_path_factory, origin):
    folder = tmp_path_factory.mktemp("runner")
    runner = Runner(folder, origin, **offline_pip(folder / "wheels"))
    assert runner.play(steps_in(origin), "pull_request", "merge") == 1, runner.log
    runner.result = result_on(runner)
    return runner


def result_on(runner, folder=PROJECT):
    return json.loads((runner.workspace / folder / "sandglass-out/result.json").read_text())


@long_search
def test_a_pull_requests_race_fails_the_job_with_the_settings_search(pull_request):
    result = pull_request.result
    assert result["command"] == "diff" and "new" in [cause["status"] for cause in result["causes"]]
    # The library's races and the hours for costs come on top of the settings' ten runs.
    assert 10 <= result["runs"] <= 20 and "steady" in result["subject"]
    assert "```mermaid" in pull_request.summary.read_text()


@long_search
def test_the_base_is_the_branch_as_it_was_merged(pull_request, origin):
    trees = pull_request.summary.parent / ".cache/sandglass/trees"
    assert [each.name for each in trees.iterdir()] == [git(origin, "rev-parse", f"main:{CHECKOUT}")]


@long_search
def test_an_annotation_names_its_file_from_the_top_of_the_repository(pull_request):
    assert f"::error file={CHECKOUT}/{PROVIDER_FILE},line=" in pull_request.log


@long_search
def test_a_push_is_checked_against_the_baseline_and_needs_the_installed_package(pull_request, origin):
    # The environment of the pull request's job serves again.
    steps = [step for step in steps_in(origin) if "run" not in step]
    assert pull_request.play(steps, "push", "main") == 0, pull_request.log
    result = result_on(pull_request)
    assert (result["command"], result["runs"], result["native"]) == ("check", 10, False)
    next(pull_request.temp.glob("python/lib/*/site-packages/tiny_dependency.py")).unlink()
    assert pull_request.play(steps, "push", "main") == 3
    assert "tiny_dependency" in result_on(pull_request)["error"]


@long_search
def test_with_no_settings_the_action_checks_its_directory(tmp_path):
    runner = Runner(tmp_path, None)
    shutil.copytree(TOY, runner.workspace)
    inputs = {"runs": 1, "profile": "steady", "python": sys.executable}
    assert runner.play([{"uses": "OWNER/sandglass@main", "with": inputs}], "push") in (0, 1), runner.log
    assert not result_on(runner, ".")["native"]


@long_search
@pytest.mark.parametrize("flags", [(), ("--provider", "aio", "--backend", "docker")])
def test_init_pins_only_what_it_is_given_and_no_path_of_this_machine(toy, flags):
    project = toy()
    Sandglass(project)("init", project, *SEARCH[:4], "--runs", 2, "--python", sys.executable, *flags)
    settings = tomllib.loads((project / "sandglass.toml").read_text())
    assert [settings[key] for key in ("provider", "backend") if key in settings] == list(flags[1::2])
    for name in ("sandglass.toml", "sandglass-baseline.json", WORKFLOW):
        text = (project / name).read_text()
        assert sys.executable not in text and str(project) not in text


def test_a_file_elsewhere_in_the_repository_gets_a_relative_path_and_one_outside_a_warning(sandglass):
    top = sandglass.directory / "top"
    (top / ".git").mkdir(parents=True)
    (top / "app").mkdir()
    outside = sandglass.directory / "known.json"
    printed = sandglass(
        "init", top / "app", "--adapter", top / "tools/adapter.py", "--baseline", outside
    ).stdout
    assert tomllib.loads((top / "app/sandglass.toml").read_text())["adapter"] == "../tools/adapter.py"
    assert printed.count("outside the repository") == 1 and f"{outside} is outside" in printed


@pytest.mark.parametrize(
    "files, folder, version, command",
    [
        ({}, "app", "3.12", "No file of the project names its packages"),
        ({"app/pyproject.toml": "[tool.black]"}, "app", "3.12", "pip install greenlet\n"),
        (
            {"app/backend/uv.lock": "", "app/backend/.python-version": "3.13.1"},
            "app/backend",
            "3.13",
            "uv sync",
        ),
        ({"requirements.txt": "", ".python-version": "3.10"}, ".", "3.12", "greenlet -r requirements.txt\n"),
        ({"app/setup.py": "", "app/requirements.txt": ""}, "app", "3.12", "-r requirements.txt -e .\n"),
        (
            {"app/pyproject.toml": '[build-system]\n[project]\nrequires-python = ">= 3.13"'},
            "app",
            "3.13",
            "-e .",
        ),
        (
            {"app/pyproject.toml": '[project]\nrequires-python = ">=3.9,<3.12"'},
            "app",
            "3.11",
            "dependencies.txt",
        ),
    ],
    ids=range(7),
)
def test_the_install_step_follows_the_projects_files(sandglass, files, folder, version, command):
    for name in (".git", "app/backend"):
        (sandglass.directory / name).mkdir(parents=True)
    for name, text in files.items():
        sandglass.write(name, text)
    sandglass("init", "app/")
    _, python, install, gate, _ = steps_in(sandglass.directory)
    assert python["with"]["python-version"] == version and gate["with"]["working-directory"] == "app"
    assert install["working-directory"] == folder and command in install["run"]


def test_a_folders_name_stays_text_in_the_workflow(sandglass):
    name = '<action> "a": #b\n${{ github.token }} $(c)'
    for folder in (".git", name):
        (sandglass.directory / folder).mkdir()
    sandglass("init", name, "--action", "me/<project>@v1")
    _, _, install, gate, _ = steps_in(sandglass.directory)
    assert expand(install["working-directory"], {}) == expand(gate["with"]["working-directory"], {}) == name
    assert gate["uses"] == "me/<project>@v1" and "$(c)" not in install["run"]
