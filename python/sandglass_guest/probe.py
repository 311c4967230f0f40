"""Tells whether this interpreter can host the provider in the given directories or files.

It runs under any Python 3, and prints one line: "ok", or what is lacking.
"""

import importlib.util
import sys
from pathlib import Path


def lack() -> str:
    version = f"Python {sys.version_info[0]}.{sys.version_info[1]}"
    if tuple(sys.version_info) < (3, 11):
        return f"{version} is too old"
    for directory in sys.argv[1:]:
        for source in (
            [Path(directory)] if Path(directory).is_file() else sorted(Path(directory).glob("*.py"))
        ):
            try:
                compile(source.read_bytes(), str(source), "exec", dont_inherit=True)
            except (SyntaxError, ValueError, OSError) as error:
                return f"{version} cannot read {source}: {error}"
    return "" if importlib.util.find_spec("greenlet") else f"{version} has no greenlet"


if __name__ == "__main__":
    print(lack() or "ok")
