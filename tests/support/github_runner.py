"""Plays a workflow's steps as a GitHub runner would. Other people's actions are stood in for."""

import os
import re
import shutil
import subprocess
import sys
import zipfile

import yaml
from harness import BINARY, REPO

TOKEN = r"'[^']*'|[A-Za-z_][\w.-]*|&&|\|\|"


def evaluate(expression, context):
    def in_python(match):
        token = match[0]
        if token.startswith("'"):
            return token
        return {"&&": " and ", "||": " or "}.get(token) or repr(context.get(token, ""))

    return eval(re.sub(TOKEN, in_python, expression.replace("always()", "1")).strip())


def expand(text, context):
    return re.sub(r"\$\{\{(.*?)\}\}", lambda match: str(evaluate(match[1], context)), str(text))


class Runner:
    def __init__(self, directory, origin, **environment):
        self.origin = origin
        self.workspace, self.temp, self.action = (directory / each for each in ("work", "temp", "action"))
        self.summary = directory / "summary"
        self.temp.mkdir(parents=True)
        shutil.copytree(REPO / "scripts", self.action / "scripts")
        self.environment = {
            "PATH": os.defpath,
            "HOME": str(directory),
            "RUNNER_TEMP": str(self.temp),
            "GITHUB_ACTION_PATH": str(self.action),
            "GITHUB_STEP_SUMMARY": str(self.summary),
            "GITHUB_PATH": str(directory / "path"),
            "GITHUB_OUTPUT": str(directory / "output"),
            **environment,
        }
        (directory / "path").touch()
        self.log = ""

    def play(self, steps, event, ref=""):
        """The exit code of the first step that fails, or 0."""
        self.ref = ref
        return self.play_steps(steps, {"github.event_name": event, "runner.temp": str(self.temp)})

    def play_steps(self, steps, context):
        for step in steps:
            if not evaluate(step.get("if", "1"), context):
                continue
            if "run" in step:
                code = self.run(step, context)
            else:
                inputs = {name: expand(value, context) for name, value in step.get("with", {}).items()}
                code = self.use(step["uses"].partition("@")[0], inputs, context)
            if code:
                return code
        return 0

    def run(self, step, context):
        added = open(self.environment["GITHUB_PATH"]).read().splitlines()
        own = {name: expand(value, context) for name, value in step.get("env", {}).items()}
        done = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", expand(step["run"], context)],
            cwd=self.workspace / expand(step.get("working-directory", "."), context),
            env={**self.environment, **own, "PATH": ":".join([*reversed(added), self.environment["PATH"]])},
            capture_output=True,
            text=True,
        )
        self.log += done.stdout + done.stderr
        return done.returncode

    def use(self, name, inputs, context):
        if name == "OWNER/sandglass":
            action = yaml.safe_load((REPO / "action.yml").read_text())
            assert set(inputs) <= set(action["inputs"])
            defaults = {key: each.get("default", "") for key, each in action["inputs"].items()}
            given = {f"inputs.{key}": value for key, value in {**defaults, **inputs}.items()}
            return self.play_steps(action["runs"]["steps"], {**context, **given})
        stand_ins = {
            "actions/checkout": self.check_out,
            "actions/setup-python": self.set_up_python,
            "actions/cache/restore": self.restore_wheel,
            "actions/cache/save": len,
            "actions/upload-artifact": len,
        }
        stand_ins[name](inputs)
        return 0

    def check_out(self, inputs):
        depth = [] if inputs.get("fetch-depth") == "0" else ["--depth", inputs.get("fetch-depth", "1")]
        self.workspace.mkdir(exist_ok=True)
        fetch = ["fetch", "-q", *depth, self.origin, self.ref]
        for words in (["init", "-q"], fetch, ["checkout", "-q", "FETCH_HEAD"]):
            subprocess.run(["git", "-C", self.workspace, *words], check=True)

    def set_up_python(self, _inputs):
        folder = self.temp / "hosted"
        if not folder.exists():
            folder.mkdir()
            (folder / "python").symlink_to(sys.executable)
            self.environment["PATH"] = f"{folder}:{self.environment['PATH']}"

    def restore_wheel(self, inputs):
        """One that leads to the build under test."""
        os.makedirs(inputs["path"], exist_ok=True)
        program = zipfile.ZipInfo("sandglass/_native/sandglass")
        program.external_attr = 0o100755 << 16
        with zipfile.ZipFile(f"{inputs['path']}/sandglass.whl", "w") as wheel:
            wheel.writestr(program, f'#!/bin/sh\nexec "{BINARY}" "$@"\n')
