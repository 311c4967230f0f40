"""Where the program is, for the Python that runs it."""

import os
import shutil
import sys
import sysconfig
from pathlib import Path

_IN_WHEEL = Path(__file__).with_name("_native") / "sandglass"


def executable() -> str:
    """The wheel's own; or else, as after an install from a .deb, the one on the path."""
    return str(_IN_WHEEL) if _IN_WHEEL.exists() else name_on_path()


def name_on_path() -> str:
    """What a user types to run it, as the replay commands in reports have it."""
    return "sandglass" if shutil.which("sandglass") else str(Path(sysconfig.get_path("scripts"), "sandglass"))


def environment() -> dict[str, str]:
    return {"SANDGLASS_DEFAULT_PYTHON": sys.executable, **os.environ}
