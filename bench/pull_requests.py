"""Runs each deer-flow pull request head that touches its sandbox packages, and prints the tally."""

import json
import shutil
import subprocess
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from harness import Sandglass, make_parser, print_heading, print_row

PACKAGE = "backend/packages/harness/deerflow"
PROVIDERS = {
    "aio": "community/aio_sandbox",
    "local": "sandbox",
    "e2b": "community/e2b_sandbox",
    "boxlite": "community/boxlite",
    "tenki": "community/tenki",
}
FOLDERS = [f"{PACKAGE}/{folder}" for folder in PROVIDERS.values()]


def git(clone: str, *words: str) -> str:
    return subprocess.run(["git", "-C", clone, *words], capture_output=True, text=True, check=False).stdout


def heads(clone: str, since: str) -> Iterator[tuple[str, str, list[str]]]:
    """The number, commit and touched providers of each head whose sandbox packages no other has."""
    seen = set()
    listing = git(
        clone, "for-each-ref", "--format=%(committerdate:short) %(refname) %(objectname)", "refs/pull"
    )
    for date, ref, commit in map(str.split, listing.splitlines()):
        if date < since or not ref.endswith("/head"):
            continue
        changed = git(clone, "diff", "--name-only", f"HEAD...{commit}", "--", *FOLDERS)
        trees = git(clone, "ls-tree", commit, *FOLDERS)
        if changed and trees not in seen:
            seen.add(trees)
            touched = [name for name, folder in PROVIDERS.items() if f"{PACKAGE}/{folder}/" in changed]
            yield ref.split("/")[2], commit, sorted({"aio", *touched})


def problem_of(
    sandglass: Sandglass, clone: str, runs: int, head: tuple[str, str, list[str]]
) -> tuple[str, str]:
    number, commit, providers = head
    tree = sandglass.take_out(clone, commit)
    search = ("--runs", runs, "--profile", "hostile", "--strategy", "random", "--jobs", 1, "--no-shrink")
    try:
        for provider in providers:
            words = [
                "check",
                "--provider",
                provider,
                *search,
                "--invariant",
                "no-deadlock",
                *sandglass.guest(tree),
            ]
            done = subprocess.run(
                [sandglass.program, *map(str, words), "--json"],
                capture_output=True,
                text=True,
                cwd=tree,
                check=False,
            )
            if done.returncode > 1:
                lines = (
                    done.stderr or f"every caller failed: {[*json.loads(done.stdout)['errors']][:1]}"
                ).splitlines()
                told = [line for line in lines if not line.startswith((" ", "Traceback", "in run"))]
                return number, f"{provider}: {' '.join(told)[:200]}"
        return number, ""
    finally:
        shutil.rmtree(tree)


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("clone", help="a clone of deer-flow that has refs/pull/")
    parser.add_argument("--since", default="2026-04-01")
    parser.add_argument("--runs", type=int, default=2)
    parser.add_argument("--only", nargs="+", help="the numbers of the pull requests to run")
    options = parser.parse_args()
    sandglass = Sandglass(options.sandglass, options.python)
    wanted = (
        head for head in heads(options.clone, options.since) if not options.only or head[0] in options.only
    )
    tally: Counter[bool] = Counter()
    print_heading("pull request", "why it does not run")
    with ThreadPoolExecutor(2) as pool:
        for number, problem in pool.map(partial(problem_of, sandglass, options.clone, options.runs), wanted):
            tally[bool(problem)] += 1
            if problem:
                print_row([number, problem])
    print(f"\n{tally[False]} of {tally.total()} heads run.")


if __name__ == "__main__":
    main()
