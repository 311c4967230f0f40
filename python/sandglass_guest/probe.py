"""Tells whether this interpreter can host the provider in the given directories or files.

It runs under any Python 3, and prints one line: "ok", or what is lacking.
"""

import compileall
import importlib.util
import os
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


def compile_guest() -> None:
    """Workers write no bytecode, and each would spend half a second on compiling sandglass's own modules."""
    for package in Path(__file__).parent.parent.glob("sandglass*"):
        if os.access(package, os.W_OK):
            compileall.compile_dir(package, quiet=2)


if __name__ == "__main__":
    lacking = lack()
    if not lacking:
        compile_guest()
    print(lacking or "ok")
