"""What the measuring scripts share: running sandglass, and taking revisions out of a clone."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).resolve().parent.parent
CURRENT = "f1f4af99b"
HALVES = {"tuned": slice(0, None, 2), "published": slice(1, None, 2), "both": slice(None)}
FORGETS = {"redis-flush", "redis-evict"}


@dataclass(frozen=True)
class Usage:
    seconds: float  # of CPU time, with the workers'
    megabytes: float  # at the peak of the largest process


@dataclass
class Sandglass:
    program: str
    python: str | None
    scratch: tempfile.TemporaryDirectory[str] = field(default_factory=tempfile.TemporaryDirectory)

    def run(self, *arguments: object) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [self.program, *map(str, arguments)],
            capture_output=True,
            text=True,
            check=False,
            env={**os.environ, "XDG_CACHE_HOME": self.scratch.name},
        )

    def text(self, *arguments: object) -> str:
        finished = self.run(*arguments)
        if finished.returncode > 1 and not finished.stdout:
            sys.exit(f"{' '.join(map(str, arguments))}: {finished.stderr}")
        return finished.stdout

    def result(self, *arguments: object) -> Any:
        with tempfile.TemporaryDirectory() as out:
            return json.loads(self.text(*arguments, "--json", "--out", out))

    def measured(self, *arguments: object) -> tuple[Any, Usage]:
        with tempfile.TemporaryDirectory() as out:
            words = [self.program, *map(str, arguments), "--out", out]
            with subprocess.Popen(words, stdout=subprocess.DEVNULL) as process:
                used = os.wait4(process.pid, 0)[2]
            usage = Usage(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
            return json.loads(Path(out, "result.json").read_text()), usage

    def listed(self, what: str) -> Any:
        return json.loads(self.text("list", what, "--json"))[what]

    def guest(self, checkout: object) -> list[object]:
        return ["--checkout", checkout, *(["--python", self.python] if self.python else [])]

    def write(self, name: str, content: object) -> Path:
        path = Path(self.scratch.name, name)
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return path

    def copy_with(self, checkout: Path, file: Path | str, source: bytes) -> Path:
        copy = Path(tempfile.mkdtemp(dir=self.scratch.name))
        shutil.copytree(
            checkout / "backend", copy / "backend", ignore=shutil.ignore_patterns("tests", ".venv")
        )
        (copy / file).write_bytes(source)
        return copy

    def take_out(self, clone: str, revision: str) -> Path:
        tree = Path(self.scratch.name, revision)
        if not tree.exists():
            tree.mkdir()
            archive = subprocess.check_output(["git", "-C", clone, "archive", revision, "backend"])
            subprocess.run(["tar", "x", "-C", tree], input=archive, check=True)
        return tree


def make_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--sandglass", default=str(REPOSITORY / "build/sandglass"))
    parser.add_argument("--python", help="a Python 3.12 with greenlet, if none is on the path")
    return parser


def print_heading(*names: str) -> None:
    print()
    print_row(names)
    print("|" + "---|" * len(names))


def print_row(cells: Sequence[object]) -> None:
    print("| " + " | ".join(str(cell).replace("|", "\\|") for cell in cells) + " |", flush=True)
