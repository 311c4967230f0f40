"""Plays generated calls on a real Docker engine and on the fake, and prints each difference, shrunk.

It needs what scripts/test has installed under build/, and root.
"""

import argparse
import gzip
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from harness import REPOSITORY

sys.path.append(str(REPOSITORY / "tests/support"))

from docker_differential import sequences  # noqa: E402
from docker_differential.engine import RECORDED, Engine  # noqa: E402
from docker_differential.verdicts import judge, shrink  # noqa: E402


def play(seeds: range) -> list[tuple[list[str], dict[str, Any]]]:
    with Engine() as engine:
        return [(steps, engine.play(steps)) for steps in map(sequences.draw, seeds)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sandglass", type=Path, default=REPOSITORY / "build/sandglass")
    parser.add_argument("--first-seed", type=int, default=20_000)
    parser.add_argument("--sequences", type=int, default=1000)
    parser.add_argument("--engines", type=int, default=4, help="that run at once; each mostly waits")
    parser.add_argument(
        "--record", action="store_true", help="keep the answers, for tests that have no engine"
    )
    options = parser.parse_args()
    program = options.sandglass.resolve()
    seeds = range(options.first_seed, options.first_seed + options.sequences)
    with ThreadPoolExecutor(options.engines) as pool:
        shares = [seeds[index :: options.engines] for index in range(options.engines)]
        played = [each for share in pool.map(play, shares) for each in share]
    verdicts = judge(program, played)
    refused = [each for each in verdicts if each.refusal]
    differing = [each for each in verdicts if each.differences]
    with Engine() as engine:
        again = [shrink(program, engine, each.steps) for each in differing]
    for verdict in refused + [
        second if second.differences else first for first, second in zip(differing, again)
    ]:
        print(verdict, end="\n\n---\n")
    repeated = sum(bool(each.differences) for each in again)
    print(
        f"{len(played)} sequences, {sum(len(steps) for steps, _ in played)} steps: {len(refused)} refused, "
        f"{len(differing)} differ, {repeated} of those again when played once more"
    )
    if options.record:
        RECORDED.write_bytes(gzip.compress(json.dumps(played).encode(), mtime=0))
    return int(bool(repeated))


if __name__ == "__main__":
    sys.exit(main())
