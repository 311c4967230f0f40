"""RAGFlow's sandbox providers, called as its sandbox client calls them."""

from __future__ import annotations

from types import ModuleType

from sandglass_guest.application import Application, hollow_package

_HOLLOW = ("agent", "agent.sandbox", "agent.sandbox.providers")
_PROGRAM = "def main():\n    return 1\n"


class RagFlow(Application):
    @staticmethod
    def replacement(name: str) -> ModuleType | None:
        return hollow_package(name) if name in _HOLLOW else None

    def start(self) -> None:
        self.provider = self.provider or self.provider_class()
        # RAGFlow's form has its user fill in what the provider's schema requires.
        schema = self.provider.get_config_schema()
        required = {
            key: "valid" for key, rule in schema.items() if rule.get("required") and "default" not in rule
        }
        self.provider.initialize({**required, **self.gateway.config})

    def acquire(self, thread_id: str, user_id: str) -> str:
        return str(self.provider.create_instance(template="python").instance_id)

    def call_within(self, sandbox: str, command: str, timeout: int) -> str:
        """The provider takes a program, and makes the command that runs it."""
        result = self.provider.execute_code(
            instance_id=sandbox, code=_PROGRAM, language="python", timeout=timeout, arguments=None
        )
        return str(result.stdout)

    def release(self, sandbox_id: str) -> None:
        self.provider.destroy_instance(sandbox_id)


APPLICATION = RagFlow
