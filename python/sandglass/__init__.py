"""How to drive a provider. An `--adapter` file defines one subclass of `Adapter`; see docs/adapters.md."""

from __future__ import annotations

import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any, ClassVar, Literal, TypeVar, overload

__all__ = [
    "Adapter",
    "DockerVerb",
    "Gateway",
    "Holder",
    "HttpService",
    "Request",
    "Sandbox",
    "Server",
    "invariant",
    "operation",
    "supply_docker",
    "supply_http",
    "supply_module",
    "supply_program",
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


@dataclass(frozen=True)
class Holder:
    """A caller that has been handed a sandbox, has used it, and has not let go."""

    gateway: str
    thread_id: str
    user_id: str


@dataclass(frozen=True)
class Sandbox:
    """The truth about one that exists, whatever the provider believes."""

    name: str
    state: Literal["starting", "running", "paused", "stopping"]
    labels: dict[str, str]
    holders: tuple[Holder, ...]
    # The name of a gateway.
    made_by: str


@dataclass(frozen=True)
class Server:
    """A process of the project's own that is no gateway, such as a control server. There is one of each."""

    # Where gateways reach it, as in "manager:8000". With no port, any leads to it.
    host: str
    # An ASGI or WSGI application, as in "manager.main:app" or "deploy/manager.py:app"; or "...:create_app()".
    app: str
    # What its `os.environ` holds.
    environment: Mapping[str, str] = field(default_factory=dict)


_Invariant = TypeVar("_Invariant", bound=Callable[[Any, list[Sandbox]], None])
_Operation = TypeVar("_Operation", bound=Callable[..., object])


@overload
def invariant(method: _Invariant, /) -> _Invariant:
    ...


@overload
def invariant(*, at: Literal["change", "end"] = "change") -> Callable[[_Invariant], _Invariant]:
    ...


def invariant(method: Any = None, /, *, at: str = "change") -> Any:
    """Marks a method of an adapter that takes the sandboxes, and says with `assert` what must hold of them.

    It is judged whenever they change; or, with `at="end"`, once work is over and every timeout has passed.
    """
    if at not in ("change", "end"):
        raise ValueError(f'at must be "change" or "end", and not {at!r}')

    def mark(function: Any) -> Any:
        function._sandglass = "final" if at == "end" else "invariant"
        return function

    return mark if method is None else mark(method)


def operation(method: _Operation, /) -> _Operation:
    """Marks a method of an adapter as something that a caller may ask for, beside a turn.

    It takes `thread_id` and `user_id`. If it also takes `random`, that is a `random.Random` of its own.
    """
    vars(method)["_sandglass"] = "operation"
    return method


class Adapter:
    """Each life of each gateway has its own instance, which is called from many threads.

    An exception fails the caller, as it would in production. One that only a mistake in the code can
    raise, such as NameError, ends the search. Any method may be `async`, and then runs on the gateway's
    event loop.
    """

    # What `os.environ` holds when the gateway starts.
    environment: ClassVar[dict[str, str]] = {}
    # The project's own servers, which run for real between its gateways and the backend.
    servers: ClassVar[Sequence[Server]] = ()
    # Which host is which service, as in {"cache.internal": "redis"}. A name may have a port and wildcards.
    hosts: ClassVar[Mapping[str, Literal["redis", "docker", "kubernetes", "node"]]] = {}
    # Whether sandboxes are made for nobody, and lent to one caller at a time. If not, each is bound to the
    # conversation that it was made for.
    pooled: ClassVar[bool] = False
    # The Redis keys that are leases, such as ["lease:{sandbox}"]. By default, those that end in its name.
    leases: ClassVar[Sequence[str] | None] = None
    # How a lease's value begins while its sandbox is being stopped.
    teardown_mark: ClassVar[str | None] = None
    # The exceptions by which the provider turns a caller away on purpose, such as for a full pool.
    refusals: ClassVar[tuple[type[BaseException], ...]] = ()

    # The built-in callers that the project has. "subagent" is one more.
    callers: ClassVar[Sequence[str]] = ("turn", "cancel", "upload", "download")

    # Whether the config's `replicas` is a limit on the sandboxes that run, for all gateways or for each.
    hard_cap: ClassVar[bool | Literal["per-gateway"]] = False
    # Whether its users may read each other's files.
    single_tenant: ClassVar[bool] = False
    # Whether it leaves the end of every sandbox to someone else, such as the platform.
    never_stops: ClassVar[bool] = False

    def __init__(self, gateway: Gateway) -> None:
        self.gateway = gateway

    def start(self) -> Awaitable[None] | None:
        """Makes the provider."""
        raise NotImplementedError

    def acquire(self, thread_id: str, user_id: str) -> Awaitable[str] | str:
        """Returns the id of the thread's sandbox; or "", if a pool lends one for each call."""
        raise NotImplementedError

    def call(self, sandbox: Any, command: str) -> Awaitable[str] | str:
        """Runs the command in what `get` returned, and returns its output."""
        raise NotImplementedError

    def release(self, sandbox_id: str) -> Awaitable[None] | None:
        raise NotImplementedError

    # The rest is optional.

    def get(self, sandbox_id: str) -> Any:
        """Comes before each call. On None, the caller acquires again."""
        return sandbox_id

    def call_within(self, sandbox: Any, command: str, timeout: int) -> Awaitable[str] | str:
        """For a caller that sets a timeout."""
        return self.call(sandbox, command)

    def has_async(self) -> bool:
        """Whether `acquire_async` is there. If not, async callers use `acquire`."""
        return type(self).acquire_async is not Adapter.acquire_async

    async def acquire_async(self, thread_id: str, user_id: str) -> str:
        raise NotImplementedError

    def takes_uploads(self) -> bool:
        return type(self).upload is not Adapter.upload

    def upload(self, sandbox: Any, path: str, content: bytes) -> Awaitable[None] | None:
        raise NotImplementedError

    def download(self, sandbox: Any, path: str) -> Awaitable[bytes] | bytes:
        raise NotImplementedError("this provider has no downloads")

    def shutdown(self) -> Awaitable[None] | None:
        """Comes at a graceful exit, before the `atexit` handlers."""
        return None


# Takes the words after the verb, or after the program's name. It returns the exit code, stdout and stderr;
# or None, to leave the command to sandglass.
DockerVerb = Callable[[Sequence[str]], tuple[int, str, str] | None]


@dataclass(frozen=True)
class Request:
    method: str
    host: str
    port: int
    path: str
    query: dict[str, str]
    # Their names are in lower case.
    headers: dict[str, str]
    body: bytes
    # The query's names and values in order, where a name can come more than once.
    query_pairs: Sequence[tuple[str, str]] = ()

    def json(self) -> Any:
        return json.loads(self.body) if self.body else {}


# Returns the status code and the body: bytes, text, or else a value to send as JSON. Or it returns None, to
# leave the request to sandglass.
HttpService = Callable[[Request], tuple[int, Any] | None]


def supply_module(name: str, /, **members: object) -> None:
    """Makes `import name` give these members, before any that it has. Call it before that import.

    Installed packages get them too.
    """
    from sandglass_guest import supplies

    supplies.add_members(name, members)


def supply_docker(verb: str, run: DockerVerb) -> None:
    """Models `docker VERB`. It may run any verb through `subprocess`: for this one it gets the model's."""
    _register("docker", verb, run)


def supply_program(name: str, run: DockerVerb) -> None:
    """Models a program that the gateway runs, such as `podman`."""
    _register("program", name, run)


def supply_redis(command: str, script: str) -> None:
    """Models a Redis command as a Lua script, with its first argument in KEYS and the rest in ARGV."""
    _register("redis", command.upper(), script)


def supply_http(host: str, serve: HttpService) -> None:
    """Answers the requests to `host`, which may have a port and wildcards, as in "*.example.com:443"."""
    _register("http", host, serve)


def _register(kind: str, name: str, supplied: object) -> None:
    from sandglass_guest import supplies

    supplies.register(kind, name, supplied)
