"""Collects scenarios and a baseline's counterexamples as tests, and gives tests the `sandglass` fixture."""

from __future__ import annotations

import hashlib
import json
import re
import shlex
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from .command import environment, executable, name_on_path

__all__ = ["Searches"]

_VIOLATED = 1


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("sandglass_scenarios", "which files are scenarios", "args", ["*.scenario.json"])
    parser.addini(
        "sandglass_baselines", "which are baselines", "args", ["sandglass-baseline.json", "*.baseline.json"]
    )
    parser.addini("sandglass_flags", "flags for each command that sandglass runs", "args", [])


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    for option, kind in (("sandglass_scenarios", _ScenarioFile), ("sandglass_baselines", _BaselineFile)):
        if any(file_path.match(pattern) for pattern in parent.config.getini(option)):
            collector: pytest.Collector = kind.from_parent(parent, path=file_path)
            return collector
    return None


def _command(directory: Path, *words: object) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [name_on_path(), *map(str, words)],
        executable=executable(),
        cwd=directory,
        env=environment(),
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )


def _as_words(flags: dict[str, object]) -> Iterator[str]:
    for name, value in flags.items():
        flag = "--" + name.rstrip("_").replace("_", "-")
        for each in value if isinstance(value, (list, tuple)) else [value]:
            if each is not None and each is not False:
                yield flag if each is True else f"{flag}={each}"


class Searches:
    """Runs sandglass in a test's own directory, and so with the project's settings.

    A keyword is a flag, as in `runs=200`, `fail_fast=True` or `fault=["crash", "redis-flush"]`. Each method
    returns the result, as `--json` prints it.
    """

    def __init__(self, test: pytest.Item) -> None:
        self._directory = test.path.parent
        self._flags: list[str] = test.config.getini("sandglass_flags")
        name = re.sub(r"[^\w.-]+", "-", test.name)[:60]
        mark = hashlib.sha256(test.nodeid.encode(errors="replace")).hexdigest()[:8]
        self.out = test.config.rootpath / "sandglass-out" / "pytest" / f"{name}-{mark}"

    def check(self, *words: object, **flags: object) -> Any:
        """Searches, and fails the test on a new cause."""
        return self._outcome(["check", *words], flags)

    def run(self, scenario: object, *words: object, **flags: object) -> Any:
        """Fails the test unless the scenario does what it expects."""
        return self._outcome(["run", scenario, *words], flags)

    def replay(self, counterexample: object, *words: object, **flags: object) -> Any:
        """Fails the test for as long as the race is there."""
        return self._outcome(["replay", counterexample, *words], flags)

    def diff(self, base: object, *words: object, **flags: object) -> Any:
        """Fails the test on a cause that `base` lacks."""
        return self._outcome(["diff", "--base", base, *words], flags)

    def result(self, command: str, *words: object, **flags: object) -> Any:
        """Any of those, for a test that judges the causes itself. One that says nothing still fails it."""
        return self._outcome([command, *words], flags, may_violate=True)

    def _outcome(self, words: list[object], flags: dict[str, object], may_violate: bool = False) -> Any:
        out = self._directory / str(flags.pop("out", self.out))
        given = [*map(str, words), *_as_words(flags)]
        done = _command(self._directory, *given, *self._flags, "--out", out)
        if done.returncode != 0 and not (may_violate and done.returncode == _VIOLATED):
            where = f"The commands above run in {shlex.quote(str(self._directory))}\n"
            pytest.fail(done.stdout + done.stderr + (where if done.stdout else ""), pytrace=False)
        return json.loads((out / "result.json").read_bytes())


@pytest.fixture
def sandglass(request: pytest.FixtureRequest) -> Searches:
    """Runs a search, a scenario or a diff, and fails the test with its report."""
    return Searches(request.node)


class _Test(pytest.Item):
    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        is_ours = isinstance(excinfo.value, pytest.fail.Exception)
        return str(excinfo.value) if is_ours else super().repr_failure(excinfo, style)


class _Scenario(_Test):
    def runtest(self) -> None:
        Searches(self).run(self.path)


class _ScenarioFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        yield _Scenario.from_parent(self, name=self.path.name.partition(".")[0])


class _Counterexample(_Test):
    """An accepted race is an expected failure. One that is marked as fixed must stay away."""

    def __init__(self, *, entry: dict[str, str], **node: Any) -> None:
        super().__init__(**node)
        self._entry = entry

    def runtest(self) -> None:
        searches = Searches(self)
        searches.out.mkdir(parents=True, exist_ok=True)
        text = self._entry["scenario"].encode()
        # Named for its content, so that one which differs has been edited, and is the user's.
        file = searches.out / f"counterexample-{hashlib.sha256(text).hexdigest()[:8]}.json"
        if not file.exists():
            file.write_bytes(text)
        elif file.read_bytes() != text:
            pytest.fail(f"{file}: it has been edited, so it is kept; move it elsewhere", pytrace=False)
        if causes := searches.replay(file, baseline=self.path)["causes"]:
            pytest.xfail(f"{causes[0]['title']}: {self._entry['reason']}")


class _BaselineFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        done = _command(self.path.parent, "list", "known", "--baseline", self.path, "--json")
        if done.returncode != 0:
            raise self.CollectError(done.stderr)
        for entry in json.loads(done.stdout)["known"]:
            if entry["scenario"]:
                name = "-".join(filter(None, (entry["invariant"], entry["id"])))
                yield _Counterexample.from_parent(self, name=name, entry=entry)
