"""RAGFlow's sandbox providers, called as its sandbox client calls them."""

from __future__ import annotations

from types import ModuleType

from .application import Application, hollow_package

_HOLLOW = ("agent", "agent.sandbox", "agent.sandbox.providers")
_PROGRAM = "def main():\n    return 1\n"


class RagFlow(Application):
    @staticmethod
    def replacement(name: str) -> ModuleType | None:
        return hollow_package(name) if name in _HOLLOW else None

    def boot(self) -> None:
        super().boot()
        self.provider = self.provider_class()

    def initialize(self) -> None:
        self.provider.initialize({"api_key": "valid", **self.deployment.config()})

    def create(self) -> str:
        return str(self.provider.create_instance(template="python").instance_id)

    def execute(self, instance_id: str, timeout: int) -> str:
        result = self.provider.execute_code(
            instance_id=instance_id, code=_PROGRAM, language="python", timeout=timeout, arguments=None
        )
        return str(result.stdout)

    def destroy(self, instance_id: str) -> None:
        self.provider.destroy_instance(instance_id)
