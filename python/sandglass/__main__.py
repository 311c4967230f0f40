"""The `sandglass` command of a wheel."""

import os
import signal
import sys

from .command import environment, executable, name_on_path


def main() -> None:
    # Python ignores this signal, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execve(executable(), [name_on_path(), *sys.argv[1:]], environment())


if __name__ == "__main__":
    main()
