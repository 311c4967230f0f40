"""What is played, and on which code."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


class Unplayable(Exception):
    """Something that the replay needs is missing, or the code asks for what has no live form."""


class BrokeDown(Exception):
    """The run says nothing of the code, since it could not be played as it was meant."""


@dataclass
class Setup:
    # The provider's class, as `module:Class`; or the file of an adapter, relative to the checkout.
    use: str
    config: dict[str, Any]
    # The invariants to judge.
    judges: list[str]
    # A file or folder by which the checkout is known, and where in the checkout its packages may be.
    landmark: str
    import_roots: list[str] = field(default_factory=lambda: ["."])
    # Whether the application's own callers are played. If not, the provider is called directly.
    own_callers: bool = False
    # A hold that is unused for this long may be reaped; zero for never.
    idle_timeout: float = 0
    checkout: str = ""

    def find_checkout(self, near: Path) -> Path:
        places = [Path.cwd(), *Path.cwd().parents, *near.resolve().parents]
        for place in [Path(self.checkout).resolve()] if self.checkout else places:
            if any((place / root / self.landmark).exists() for root in self.import_roots):
                return place
        raise Unplayable(f"there is no {self.landmark} here; set RACE_CHECKOUT to the top of the checkout")
