"""A worker process: python -m sandglass_guest LIBRARY SOCKET CHECKOUT IMPORT_ROOT ADAPTER BASE BASE_ROOT."""

import sys

from . import machine


def main() -> int:
    library, socket, checkout, import_root, adapter, base_checkout, base_import_root = sys.argv[1:]
    # First, so that every module imported from here on sees the simulated machine.
    machine.install()
    from . import containment, engine
    from .dispatcher import Dispatcher

    dispatcher = Dispatcher(checkout, import_root, adapter, (base_checkout, base_import_root))
    first_command = engine.connect(library, int(socket), checkout)
    containment.install(library)
    dispatcher.serve(first_command)
    return 0


if __name__ == "__main__":
    sys.exit(main())
