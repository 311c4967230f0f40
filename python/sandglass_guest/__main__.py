"""A worker process: python -m sandglass_guest LIBRARY SOCKET CHANGES HEAD... BASE...

Each tree is three words: its checkout, its import root and its adapter.
"""

import os
import sys

from . import machine


def main() -> int:
    library, socket, changes_file, *trees = sys.argv[1:]
    with open(changes_file) as file:
        changes = file.read()
    outline = os.environ.get("SANDGLASS_ADAPTER_OUTLINE", "")
    # First, so that every module imported from here on sees the simulated machine.
    machine.install()
    from . import containment, engine, rules
    from .dispatcher import Dispatcher
    from .loading import probes

    probes.watch(changes)
    rules.declared += outline.split()
    dispatcher = Dispatcher(trees[:3], trees[3:])
    first_command = engine.connect(library, int(socket), trees[0])
    containment.install(library)
    dispatcher.serve(first_command)
    return 0


if __name__ == "__main__":
    sys.exit(main())
