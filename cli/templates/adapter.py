"""Tells sandglass how to drive this project's sandbox provider.

Import the provider here, fill in the four methods, and run `sandglass check`.
`sandglass doctor` lists what in the provider cannot be simulated.
"""

from typing import Any

import sandglass


class ProjectAdapter(sandglass.Adapter):
    def start(self) -> None:
        """Makes the provider, as one gateway process does when it starts.

        `self.gateway.name` tells gateways apart. Redis is at redis://redis.
        """
        raise NotImplementedError("fill in start")

    def acquire(self, thread_id: str, user_id: str) -> str:
        """Gets a sandbox for this conversation, and returns its id."""
        raise NotImplementedError("fill in acquire")

    def call(self, sandbox: Any, command: str) -> str:
        """Runs the command in the sandbox of that id, and returns its output."""
        raise NotImplementedError("fill in call")

    def release(self, sandbox_id: str) -> None:
        """Says that the conversation is done with its sandbox for now."""
        raise NotImplementedError("fill in release")
