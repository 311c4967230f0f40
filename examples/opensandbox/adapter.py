"""Drives the OpenSandbox provider of deer-flow's pull request 4877, on the SDK that sdk.py supplies."""

from types import SimpleNamespace
from typing import Any

import sandglass


class OpenSandbox(sandglass.Adapter):
    leases = ()

    def start(self) -> None:
        self.gateway.import_module("sdk")
        config = SimpleNamespace(sandbox=SimpleNamespace(api_key="valid", **self.gateway.config))
        sandglass.supply_module("deerflow.config", get_app_config=lambda: config)
        self.provider = self.gateway.import_module("deerflow.community.opensandbox").OpenSandboxProvider()

    def acquire(self, thread_id: str, user_id: str) -> str:
        return str(self.provider.acquire(thread_id, user_id=user_id))

    def get(self, sandbox_id: str) -> Any:
        return self.provider.get(sandbox_id)

    def call(self, sandbox: Any, command: str) -> str:
        return str(sandbox.execute_command(command)) + "\n"

    def upload(self, sandbox: Any, path: str, content: bytes) -> None:
        sandbox.update_file(path, content)

    def release(self, sandbox_id: str) -> None:
        self.provider.release(sandbox_id)
