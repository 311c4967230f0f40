"""How to drive a provider. An `--adapter` file defines one subclass of `Adapter`; see docs/adapters.md."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any, ClassVar

__all__ = [
    "Adapter",
    "DockerVerb",
    "Gateway",
    "allow_import",
    "supply_docker",
    "supply_module",
    "supply_redis",
]


@dataclass(frozen=True)
class Gateway:
    """One life of one process."""

    name: str
    backend: str
    # The scenario's settings, nested as in a YAML file.
    config: dict[str, Any]
    # Imports this life's own copy of a module of the checkout.
    import_module: Callable[[str], ModuleType]


class Adapter:
    """Each life of each gateway has its own instance, which is called from many threads.

    An exception fails the caller, as it would in production. One that only a mistake in the code can
    raise, such as NameError, ends the search.
    """

    # What `os.environ` holds when the gateway starts.
    environment: ClassVar[dict[str, str]] = {}

    def __init__(self, gateway: Gateway) -> None:
        self.gateway = gateway

    def start(self) -> None:
        """Makes the provider."""
        raise NotImplementedError

    def acquire(self, thread_id: str, user_id: str) -> str:
        """Returns the id of the thread's sandbox."""
        raise NotImplementedError

    def call(self, sandbox: Any, command: str) -> str:
        """Runs the command in what `get` returned, and returns its output."""
        raise NotImplementedError

    def release(self, sandbox_id: str) -> None:
        raise NotImplementedError

    # The rest is optional.

    def get(self, sandbox_id: str) -> Any:
        """Comes before each call. On None, the caller acquires again."""
        return sandbox_id

    def call_within(self, sandbox: Any, command: str, timeout: int) -> str:
        """For a caller that sets a timeout."""
        return self.call(sandbox, command)

    def has_async(self) -> bool:
        """Whether `acquire_async` is there. If not, async callers use `acquire`."""
        return type(self).acquire_async is not Adapter.acquire_async

    async def acquire_async(self, thread_id: str, user_id: str) -> str:
        raise NotImplementedError

    def takes_uploads(self) -> bool:
        return type(self).upload is not Adapter.upload

    def upload(self, sandbox: Any, path: str, content: bytes) -> None:
        raise NotImplementedError

    def download(self, sandbox: Any, path: str) -> bytes:
        raise NotImplementedError("this provider has no downloads")

    def shutdown(self) -> None:
        """Comes at a graceful exit, before the `atexit` handlers."""


# Takes the words after the verb, and returns the exit code, stdout and stderr.
DockerVerb = Callable[[Sequence[str]], tuple[int, str, str]]


def supply_module(name: str, /, **members: object) -> None:
    """Makes `import name` give these members. Call it before that import."""
    _register(name, members)


def allow_import(name: str) -> None:
    """Makes `import name` give the real module, which must touch neither time, threads nor the machine."""
    real = __import__(name, fromlist=["*"])
    _register(name, {"__getattr__": lambda member: getattr(real, member)})


def supply_docker(verb: str, run: DockerVerb) -> None:
    """Models `docker VERB`. It may use the verbs that are modelled, through `subprocess`."""
    _register(f"docker {verb}", {"run": run})


def supply_redis(command: str, script: str) -> None:
    """Models a Redis command as a Lua script, with its first argument in KEYS and the rest in ARGV."""
    _register(f"redis {command.upper()}", {"script": script})


def _register(name: str, members: dict[str, object]) -> None:
    from sandglass_guest import supplies

    supplies.register(name, members)
