"""A worker process: python -m sandglass_guest LIBRARY SOCKET CHECKOUT IMPORT_ROOT ADAPTER."""

import sys
from pathlib import Path

from . import containment, engine
from .dispatcher import Dispatcher


def main() -> int:
    library, socket, checkout, import_root, adapter = sys.argv[1:]
    dispatcher = Dispatcher(Path(checkout), Path(import_root), Path(adapter) if adapter else None)
    first_command = engine.connect(library, int(socket), checkout)
    containment.install()
    dispatcher.serve(first_command)
    return 0


if __name__ == "__main__":
    sys.exit(main())
