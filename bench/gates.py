"""Scores `diff` and the baseline gate on harmless edits and on regressions of deer-flow.

A regression is proved by a scenario of edits.py that breaks more on it than on the unedited tree. A gate
names it if it reports as new a cause that the scenarios show on the edited tree alone.
"""

import ast
import json
import shutil
import subprocess
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from editing import callers_of, edited
from edits import HARMLESS, MIDDLEWARE, PROOFS, PROVIDER, REGRESSIONS, TOOLS, UPLOADS, Edit
from harness import CURRENT, HALVES, REPOSITORY, Sandglass, make_parser, print_heading, print_row

GATES = ("diff", "baseline")


class Bench:
    def __init__(self, sandglass: Sandglass, clone: str, runs: int | None, gates: Sequence[str]) -> None:
        self.sandglass = sandglass
        self.gates = gates
        self.budget = ["--jobs", 1, *(["--runs", runs] if runs else [])]
        self.base = sandglass.take_out(clone, CURRENT)
        # An edit writes its file anew, so the base's are written the same way.
        for file in (PROVIDER, MIDDLEWARE, TOOLS, UPLOADS):
            (self.base / file).write_text(ast.unparse(ast.parse((self.base / file).read_text())))
        self.baseline = self.baseline_of_commit()
        self.proofs = [
            sandglass.write(f"{name}.json", {**each, "title": name}) for name, each in PROOFS.items()
        ]
        self.unedited = self.run_proofs(self.base)

    def baseline_of_commit(self) -> Path:
        """The shipped one, as it is in a clone: its commit can be checked out."""
        git = ["git", "-C", str(self.base), "-c", "user.name=bench", "-c", "user.email=bench@example.com"]
        for words in (["init", "-q"], ["add", "backend/packages", "backend/app"], ["commit", "-qm", "Base"]):
            subprocess.run([*git, *words], check=True)
        commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
        shipped = json.loads((REPOSITORY / "baselines/aio.json").read_text())
        return self.sandglass.write("baseline.json", {**shipped, "commit": commit})

    def run_proofs(self, tree: Path) -> Any:
        return self.sandglass.result(
            "run", *self.proofs, "--runs", 1, "--no-shrink", *self.sandglass.guest(tree)
        )

    def tree_with(self, edit: Edit) -> Path:
        source = edited((self.base / edit.file).read_text(), edit.function, edit.change)
        tree = self.sandglass.copy_with(self.base, edit.file, source.encode())
        # The baseline gate reads its commit from there.
        shutil.copytree(self.base / ".git", tree / ".git")
        return tree

    def gate(self, name: str, tree: Path) -> Any:
        guest = self.sandglass.guest(tree)
        if name == "diff":
            return self.sandglass.result("diff", "--base", self.base, "--head", *guest[1:], *self.budget)
        return self.sandglass.result("check", "--baseline", self.baseline, *guest, *self.budget)

    def harmless(self, edit: Edit) -> list[str]:
        tree = self.tree_with(edit)
        results = [self.gate(name, tree) for name in self.gates]
        return [
            ("passes" if each["verdict"] in ("holds", "known") else f"FAILS: {why(each)}") + took(each)
            for each in results
        ]

    def regression(self, edit: Edit) -> list[str]:
        tree = self.tree_with(edit)
        proved = self.run_proofs(tree)
        pairs = zip(proved["scenarios"], self.unedited["scenarios"])
        proof = next((now["title"] for now, then in pairs if broken_in(now) - broken_in(then)), "NONE")
        planted = ids_of(proved["causes"]) - ids_of(self.unedited["causes"])
        near = {edit.function}
        for file in (PROVIDER, MIDDLEWARE, TOOLS, UPLOADS):
            near |= callers_of((tree / file).read_text(), edit.function)
        cells = [proof]
        for result in (self.gate(name, tree) for name in self.gates):
            named = [each for each in new_in(result) if each["id"] in planted]
            places = [each["decided_at"]["function"] for each in named]
            if named:
                cells.append("named and placed" if near.intersection(places) else f"named, at {places[0]}")
            else:
                cells.append("MISSED" if result["verdict"] in ("holds", "known") else f"fails: {why(result)}")
            cells[-1] += took(result)
        return cells


def broken_in(outcome: Any) -> set[str]:
    return set(outcome["detail"].removeprefix("violates ").split(", ")) - {"no violation"}


def ids_of(causes: Any) -> set[str]:
    return {each["id"] for each in causes}


def new_in(result: Any) -> list[Any]:
    return [each for each in result["causes"] if each["status"] == "new"]


def took(result: Any) -> str:
    return f", {result['timing']['wall_seconds']:.0f} s"


def why(result: Any) -> str:
    reasons = [each["title"] for each in new_in(result)] + result["cost_rises"] + [result["error"]]
    return str(reasons[0])[:100]


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("clone", help="a git clone of deer-flow")
    parser.add_argument("--half", choices=HALVES, default="published")
    parser.add_argument("--runs", type=int, help="for each gate, in place of its default")
    parser.add_argument("--only", choices=("harmless", "regressions"))
    parser.add_argument("--gate", choices=GATES, help="only this one")
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    gates = [options.gate] if options.gate else GATES
    bench = Bench(Sandglass(options.sandglass, options.python), options.clone, options.runs, gates)
    parts: dict[str, tuple[list[Edit], Callable[[Edit], list[str]], list[str]]] = {
        "regressions": (REGRESSIONS, bench.regression, ["proved by"]),
        "harmless": (HARMLESS, bench.harmless, []),
    }
    for part, (edits, score, columns) in parts.items():
        if options.only not in (None, part):
            continue
        chosen = edits[HALVES[options.half]]
        tallies: dict[str, Counter[str]] = {name: Counter() for name in gates}
        print_heading("function", "edit", *columns, *gates)
        with ThreadPoolExecutor(options.jobs) as pool:
            for edit, cells in zip(chosen, pool.map(score, chosen)):
                print_row([f"`{edit.function}`", edit.what, *cells])
                for name, cell in zip(gates, cells[-len(gates) :]):
                    tallies[name][cell.partition(":")[0].partition(",")[0]] += 1
        for name, tally in tallies.items():
            print(
                f"\n{name}, of {len(chosen)}: "
                + ", ".join(f"{count} {what}" for what, count in tally.items())
            )


if __name__ == "__main__":
    main()
