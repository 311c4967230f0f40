"""Plays generated calls on a real Kubernetes API server and on the fake, and prints each difference, shrunk.

Run it under scripts/private-kubernetes.
"""

import argparse
import gzip
import json
import sys
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent
sys.path += [str(REPOSITORY / "python"), str(REPOSITORY / "tests/support")]

from kubernetes_differential import comparison, sequences  # noqa: E402
from kubernetes_differential.servers import Real  # noqa: E402


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=30_000)
    parser.add_argument("--sequences", type=int, default=1000)
    parser.add_argument("--record", action="store_true", help="keep the answers, for tests with no server")
    options = parser.parse_args()
    server = Real()
    comparison.await_controllers(server)
    verdicts, repeated = [], 0
    for seed in range(options.first_seed, options.first_seed + options.sequences):
        verdicts.append(verdict := comparison.judge_live(sequences.draw(seed), server))
        if verdict.difference and comparison.judge_live(verdict.steps, server).difference:
            verdict, repeated = comparison.shrunk(verdict, server), repeated + 1
        if verdict.difference or verdict.refusal:
            print(f"seed {seed}\n{verdict}\n\n---", flush=True)
    print(
        f"{len(verdicts)} sequences, {sum(len(each.steps) for each in verdicts)} steps: "
        f"{sum(bool(each.refusal) for each in verdicts)} refused, "
        f"{sum(bool(each.difference) for each in verdicts)} differ, "
        f"{repeated} of those again when played once more"
    )
    if options.record:
        played = [(each.steps, each.answers) for each in verdicts]
        comparison.RECORDED.write_bytes(gzip.compress(json.dumps(played).encode(), mtime=0))
    return int(bool(repeated))


if __name__ == "__main__":
    sys.exit(main())
