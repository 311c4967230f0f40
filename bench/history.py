"""Scores `diff`, with its default settings, on the real commits of history.tsv and on harmless edits.

A fix is undone, and should fail the gate; one that the gate cannot run is a miss. A harmless change should
pass. A hash of its id puts each fix in the half to tune on, or in the half that is held out.
"""

import argparse
import ast
import csv
import hashlib
import json
import resource
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from changed_code import has_changed
from editing import edited
from edits import HARMLESS, Edit
from harness import CURRENT, REPOSITORY, make_parser, print_heading, print_row


@dataclass(frozen=True)
class Project:
    paths: tuple[str, ...]  # those that a commit has are taken out
    adapter: str = ""


PROJECTS = {
    "deer-flow": Project(("backend/packages", "backend/app", "backend/pyproject.toml", "docker/provisioner")),
    "ragflow": Project(("agent/__init__.py", "agent/sandbox", "sandbox/executor_manager")),
    "llm-sandbox": Project(("llm_sandbox", "pyproject.toml"), "examples/llm_sandbox/adapter.py"),
    "agentscope": Project(("src", "pyproject.toml"), "examples/agentscope/adapter.py"),
}
FIXES = {
    "cases": "the fixes that the gate was designed on, undone",
    "tuning": "fixes in the half tuned on, undone",
    "held-out": "fixes in the half not tuned on, undone",
}
PARTS = {**FIXES, "harmless": "harmless real commits", "edits": "harmless edits"}
REVERSE = "reverse"


@dataclass(frozen=True)
class Change:
    name: str
    part: str
    project: str
    base: str
    head: str
    edit: Edit | None = None


@dataclass(frozen=True)
class Score:
    outcome: str  # passes, fails, inconclusive or error
    new_causes: int
    why: str  # the first new cause's title, or else what the gate said
    function: str
    is_changed: bool
    seconds: float


def half_of(commit: str) -> str:
    return "held-out" if hashlib.sha256(commit.encode()).digest()[-1] % 2 else "tuning"


def all_changes() -> list[Change]:
    lines = Path(__file__).with_suffix(".tsv").read_text().splitlines()
    changes = []
    for row in csv.DictReader((line for line in lines if not line.startswith("#")), delimiter="\t"):
        commit = row["commit"]
        parts = {"case": "cases", "fix": half_of(commit), "seen": "tuning", "harmless": "harmless"}
        part = parts[row["kind"]]
        base, head = (commit, f"{commit}^") if part in FIXES else (f"{commit}^", commit)
        changes.append(Change(commit, part, row["project"], base, head))
    for number, edit in enumerate(HARMLESS, 1):
        changes.append(Change(f"edit-{number:02}", "edits", "deer-flow", CURRENT, CURRENT, edit))
    return changes


def is_meant(change: Change, word: str) -> bool:
    return change.name.startswith(word)


def chosen_changes(options: argparse.Namespace) -> list[Change]:
    chosen = []
    for change in all_changes():
        if options.part and change.part not in options.part:
            continue
        if options.only and not any(is_meant(change, word) for word in options.only):
            continue
        chosen.append(change)
        if options.reverse and change.part in FIXES:
            chosen.append(replace(change, part=REVERSE, base=change.head, head=change.base))
    return chosen


def clone_of(options: argparse.Namespace, project: str) -> str:
    return str(getattr(options, project.replace("-", "_")) or "")


def git(clone: str, *words: str) -> bytes:
    # In a clone that lacks some large files, git complains of them even when it needs none.
    done = subprocess.run(["git", "-C", clone, *words], capture_output=True, check=False)
    if done.returncode:
        sys.exit(f"{clone}: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def take_out(clone: str, project: Project, revision: str, tree: Path) -> None:
    paths = git(clone, "ls-tree", "--name-only", revision, *project.paths).decode().splitlines()
    archive = git(clone, "archive", revision, *paths)
    tree.mkdir(parents=True)
    subprocess.run(["tar", "x", "-C", tree], input=archive, check=True)


def lay_out(change: Change, clone: str, base: Path, head: Path) -> None:
    take_out(clone, PROJECTS[change.project], change.base, base)
    take_out(clone, PROJECTS[change.project], change.head, head)
    if edit := change.edit:
        source = (base / edit.file).read_text()
        # An edit writes its file anew, so the base's is written the same way.
        (base / edit.file).write_text(ast.unparse(ast.parse(source)))
        (head / edit.file).write_text(edited(source, edit.function, edit.change))


def flags_for(project: Project, options: argparse.Namespace) -> list[str]:
    given = {
        "--adapter": project.adapter and REPOSITORY / project.adapter,
        "--python": options.clients_python if project.adapter else options.python,
        "--runs": options.runs,
        "--jobs": options.jobs,
    }
    return [str(word) for flag, value in given.items() if value for word in (flag, value)]


def cpu_of_children() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def run_gate(change: Change, options: argparse.Namespace, folder: Path) -> Score:
    base, head = folder / "base", folder / "head"
    lay_out(change, clone_of(options, change.project), base, head)
    words = [options.sandglass, "diff", "--base", base, "--head", head, "--json", "--no-settings"]
    words += ["--out", folder / "out", *flags_for(PROJECTS[change.project], options)]
    before = cpu_of_children()
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    seconds = cpu_of_children() - before
    (folder / "stderr.txt").write_text(done.stderr)
    result = json.loads(done.stdout or "{}")
    if result.get("interrupted"):
        sys.exit("interrupted; the same command goes on from here")

    unjudged = "inconclusive" if result.get("verdict") == "inconclusive" else "error"
    outcome = {0: "passes", 1: "fails"}.get(done.returncode, unjudged)
    new = [each for each in result.get("causes", []) if each["status"] == "new"]
    if not new:
        said = [*result.get("cost_rises", []), result.get("error"), done.stderr if outcome == "error" else ""]
        why = " ".join(next(filter(None, said), "").split())[:200]
        return Score(outcome, 0, why, "", False, seconds)
    file, function = ((new[0]["decided_at"] or {}).get(key, "") for key in ("file", "function"))
    is_changed = bool(file and function) and has_changed(function, base / file, head / file)
    return Score(outcome, len(new), new[0]["title"], function, is_changed, seconds)


def score_of(change: Change, options: argparse.Namespace) -> Score:
    """The trees stay beside the score, so that the result's replay commands work."""
    variants = [REVERSE] * (change.part == REVERSE) + [f"{options.runs}-runs"] * bool(options.runs)
    folder = options.out.resolve() / "-".join([change.name[:9], *variants])
    kept = folder / "score.json"
    if not kept.exists():
        for left_over in ("base", "head", "out"):
            shutil.rmtree(folder / left_over, ignore_errors=True)
        partial = folder / "score.partial"
        partial.write_text(json.dumps(asdict(run_gate(change, options, folder))))
        partial.replace(kept)
    return Score(**json.loads(kept.read_text()))


def share(count: int, total: int) -> str:
    return f"{count} of {total}" + (f" ({count / total:.0%})" if total else "")


def print_table(scores: dict[str, list[Score]]) -> None:
    columns = (
        "fail",
        "of those, blamed on a changed function",
        "pass",
        "inconclusive",
        "error",
        "CPU minutes",
    )
    print_heading("with default settings", *columns)
    for part, title in {**PARTS, REVERSE: "the fixes as they were made"}.items():
        if not (own := scores.get(part)):
            continue
        tally = Counter(each.outcome for each in own)
        blamed = sum(each.is_changed for each in own if each.outcome == "fails")
        print_row(
            [
                title,
                share(tally["fails"], len(own)),
                share(blamed, tally["fails"]) if part in FIXES else "",
                *(tally[outcome] for outcome in ("passes", "inconclusive", "error")),
                f"{sum(each.seconds for each in own) / 60:.0f}",
            ]
        )


def main() -> None:
    parser = make_parser(__doc__)
    for project in PROJECTS:
        parser.add_argument(f"--{project}", metavar="DIR", help="a git clone that has refs/pull/")
    parser.add_argument(
        "--clients-python",
        default=REPOSITORY / "build/python3.12/bin/python",
        help="a Python with the packages that the adapters' projects need; scripts/test makes the default",
    )
    parser.add_argument("--part", action="append", choices=PARTS, help="it can be repeated")
    parser.add_argument(
        "--only", action="append", metavar="ID", help="the start of a commit's id, or edit-NN"
    )
    parser.add_argument("--reverse", action="store_true", help="also run each fix as it was made")
    parser.add_argument("--out", type=Path, required=True, help="what has a score there is not run again")
    parser.add_argument("--runs", type=int, help="in place of the default, to try this script")
    parser.add_argument("--jobs", type=int, help="for each diff")
    options = parser.parse_args()
    if tuple(sys.version_info) < (3, 12):
        parser.error("run this with Python 3.12 or later, since it parses deer-flow's source")
    # So that nobody sees the held-out half by accident.
    if not options.part and not options.only:
        parser.error("give --part or --only")
    changes = chosen_changes(options)
    for word in options.only or ():
        if not any(is_meant(change, word) for change in changes):
            parser.error(f"--only {word}: there is no such change in these parts")
    if lacking := sorted({each.project for each in changes if not clone_of(options, each.project)}):
        parser.error("these changes need " + " and ".join(f"--{project} DIR" for project in lacking))

    scores: dict[str, list[Score]] = {}
    print_heading("change", "part", "gate", "new causes", "the first", "blamed on", "changed", "CPU seconds")
    for change in changes:
        score = score_of(change, options)
        scores.setdefault(change.part, []).append(score)
        blame = [score.function, "yes" if score.is_changed else "no"] if score.new_causes else ["", ""]
        name = f"{change.project} {change.name[:9]}"
        print_row(
            [name, change.part, score.outcome, score.new_causes, score.why, *blame, f"{score.seconds:.0f}"]
        )
    print_table(scores)


if __name__ == "__main__":
    main()
