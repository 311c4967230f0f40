"""The `e2b` SDK 2.30 on the fake cloud; and `ucloud_sandbox`, which is a fork of it."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime
from enum import Enum
from functools import lru_cache, partial
from types import SimpleNamespace
from typing import Any

from ..engine import ask, call
from ..machine.clock import EPOCH
from ..refusal import Partial, package_stand_in
from ..servers import shell, transfers
from . import httpx
from .parts import error_classes

_ERRORS = error_classes(
    Exception,
    SandboxException="",
    AuthenticationException="",
    TimeoutException="SandboxException",
    InvalidArgumentException="SandboxException",
    RateLimitException="SandboxException",
    CommandExitException="SandboxException",
    NotFoundException="SandboxException",
    FileNotFoundException="NotFoundException",
    SandboxNotFoundException="NotFoundException",
)
_REQUEST_TIMEOUT = 60
_DEFAULT_LIFETIME = 300
_LONGEST_LIFE = 24 * 3600
_PAGE_SIZE = 100
_KILLED_IN_FLIGHT = "The sandbox was killed or reached its end of life while the request was in flight."


def _error(surface: str, status: str) -> Exception:
    name, message = call("sdk_error", f"e2b-{surface}", status)
    error: Exception = _ERRORS[name](message) if name in _ERRORS else httpx.error_named(name, message)
    return error


def _check(surface: str, status: str) -> None:
    if status != "ok":
        raise _error(surface, status)


class _Part(Partial):
    def __init__(self, machine: int) -> None:
        self._machine = machine


class Commands(_Part):
    tells_of_kills = True

    def run(
        self, command: str, timeout: float | None = 60, cwd: str | None = None, **_options: object
    ) -> SimpleNamespace:
        result = shell.run(self._machine, command, timeout or None, directory=cwd or "")
        outcome = SimpleNamespace(stdout=result.stdout, stderr=result.stderr, exit_code=result.exit_code)
        if result.status == "ok":
            return outcome
        if result.status == "gone" and self.tells_of_kills and ask("was_cut_short"):
            raise _ERRORS["TimeoutException"](_KILLED_IN_FLIGHT)
        error = _error("command", result.status)
        if result.ran:
            vars(error).update(vars(outcome))
        raise error


class FileType(Enum):
    FILE = "file"
    DIR = "dir"


class Filesystem(_Part):
    def write(self, path: str, data: object, request_timeout: float = _REQUEST_TIMEOUT) -> None:
        transfers.write(self._machine, path, data, request_timeout, partial(_error, "transfer"))

    def read(self, path: str, format: str = "text") -> Iterator[bytes] | bytes | str:
        missing = _ERRORS["FileNotFoundException"](f"path '{path}' does not exist")
        chunks = transfers.read(self._machine, path, _REQUEST_TIMEOUT, partial(_error, "transfer"), missing)
        if format == "stream":
            return chunks
        content = b"".join(chunks)
        return content if format == "bytes" else content.decode()

    def list(self, path: str, depth: int = 1, request_timeout: float = _REQUEST_TIMEOUT) -> Any:
        contents = transfers.reach("file listing", self._machine, request_timeout, partial(_error, "command"))
        top = contents.absolute(path)
        return [
            SimpleNamespace(
                name=each.rpartition("/")[2],
                path=each,
                type=FileType.DIR if node.is_directory() else FileType.FILE,
                size=len(node.data),
            )
            for each in contents.below(top)
            if each[len(top) :].strip("/").count("/") < depth and (node := contents.find(each))
        ]


class SandboxState(str, Enum):
    PAUSED = "paused"
    RUNNING = "running"

    def __str__(self) -> str:
        return str(self.value)


class SandboxQuery:
    def __init__(
        self, metadata: dict[str, str] | None = None, state: list[SandboxState] | None = None
    ) -> None:
        self.metadata, self.state = metadata or {}, state


class SandboxInfo(Partial):
    def __init__(self, **facts: object) -> None:
        vars(self).update(facts)


_labels = lru_cache(maxsize=256)(json.loads)


class SandboxPaginator(Partial):
    """Each page is a request of its own, so the list may change between pages."""

    def __init__(self, query: SandboxQuery, limit: int) -> None:
        self.has_next = True
        self._query = query
        self._limit = limit
        self._last_seen = float("inf")

    def next_items(self) -> list[SimpleNamespace]:
        if not self.has_next:
            raise Exception("No more items to fetch")
        # As in the SDK, a query that is a plain dict raises here.
        wanted = self._query.metadata.items()
        states = [each.value for each in self._query.state or SandboxState]
        status, records = call("machine_list", _REQUEST_TIMEOUT)
        _check("control", status)
        rest = [
            (
                machine,
                SimpleNamespace(sandbox_id=name, metadata=dict(_labels(labels)), state=SandboxState(state)),
            )
            for name, _, machine, _, state, labels in reversed(records)
            if machine < self._last_seen and state in states and wanted <= _labels(labels).items()
        ]
        page = rest[: self._limit]
        self.has_next = len(rest) > len(page)
        if page:
            self._last_seen = page[-1][0]
        return [entry for _, entry in page]


def _at_expiry(lifecycle: Mapping[str, Any]) -> int:
    """As the engine numbers it."""
    action = lifecycle.get("on_timeout", "kill")
    details = action if isinstance(action, dict) else {"action": action}
    pauses, resumes = details.get("action") == "pause", bool(lifecycle.get("auto_resume"))
    if not pauses and (resumes or "keep_memory" in details):
        option = "auto_resume" if resumes else "keep_memory"
        raise _ERRORS["InvalidArgumentException"](f"{option} needs on_timeout to be 'pause'")
    if resumes and details.get("keep_memory") is False:
        raise _ERRORS["InvalidArgumentException"]("auto_resume needs keep_memory")
    return pauses + resumes


class _AlsoById:
    """A method that may be called on the class too, with a sandbox's id."""

    def __init__(self, method: Callable[..., Any]) -> None:
        self._method = method

    def __get__(self, sandbox: object, kind: type) -> Callable[..., Any]:
        def by_id(sandbox_id: str, *arguments: object, **options: object) -> Any:
            number = sandbox_id.rpartition("-")[2]
            return self._method(kind(int(number) if number.isdecimal() else 0), *arguments, **options)

        if sandbox is None:
            return by_id
        return partial(self._method, sandbox)


class Sandbox(_Part):
    def __init__(self, machine: int) -> None:
        super().__init__(machine)
        self.sandbox_id = f"sandbox-{machine}"
        self.commands = Commands(machine)
        self.files = Filesystem(machine)

    def __getattr__(self, attribute: str) -> Any:
        # Providers look for one, but the SDK's connections are pooled and it has none.
        if attribute == "close":
            raise AttributeError(attribute)
        return super().__getattr__(attribute)

    @staticmethod
    def _check_lifetime(lifetime: float, request_timeout: float) -> None:
        """An account's limit is in whole hours."""
        hours = math.ceil((ask("machine_longest_life") or _LONGEST_LIFE) / 3600)
        if lifetime > hours * 3600:
            _check("control", call("machine_identify", "valid", "", request_timeout))
            raise _ERRORS["SandboxException"](f"400: Timeout cannot be greater than {hours} hours")

    @classmethod
    def create(
        cls,
        template: str | None = None,
        timeout: float | None = None,
        metadata: dict[str, str] | None = None,
        *,
        lifecycle: Mapping[str, Any] | None = None,
        api_key: str = "valid",
        api_url: str = "",
        request_timeout: float = _REQUEST_TIMEOUT,
        **_options: object,
    ) -> Sandbox:
        lifetime, labels = timeout or _DEFAULT_LIFETIME, json.dumps(metadata or {})
        at_expiry = _at_expiry(lifecycle or {})
        cls._check_lifetime(lifetime, request_timeout)
        status, machine = call(
            "machine_create", api_key, api_url, "", lifetime, True, labels, at_expiry, request_timeout
        )
        _check("control", status)
        return cls(machine)

    @classmethod
    def beta_create(cls, *arguments: Any, auto_pause: bool = False, **options: Any) -> Sandbox:
        """How earlier releases of the SDK ask for a pause at the timeout."""
        return cls.create(*arguments, lifecycle={"on_timeout": "pause" if auto_pause else "kill"}, **options)

    @_AlsoById
    def connect(
        self, timeout: float | None = None, request_timeout: float | None = None, **_options: object
    ) -> Sandbox:
        """It resumes the sandbox, and gives it `timeout` more to live, unless that has longer already."""
        lifetime, request_timeout = timeout or _DEFAULT_LIFETIME, request_timeout or _REQUEST_TIMEOUT
        self._check_lifetime(lifetime, request_timeout)
        status = call("machine_extend_lifetime", self._machine, lifetime, request_timeout)
        if status == "gone":
            raise _ERRORS["SandboxNotFoundException"](f"Paused sandbox {self.sandbox_id} not found")
        _check("control", status)
        return self

    @_AlsoById
    def pause(
        self, keep_memory: bool = True, request_timeout: float = _REQUEST_TIMEOUT, **_options: object
    ) -> bool:
        """No process is modelled, so it is all one whether memory is kept."""
        status = call("machine_pause", self._machine, request_timeout)
        if status == "name-taken":
            return False
        _check("control", status)
        return True

    beta_pause = pause

    @_AlsoById
    def get_info(self, request_timeout: float = _REQUEST_TIMEOUT, **_options: object) -> SandboxInfo:
        status, (state, labels, started, ends) = call("machine_describe", self._machine, request_timeout)
        _check("control", status)
        return SandboxInfo(
            sandbox_id=self.sandbox_id,
            metadata=dict(_labels(labels)),
            state=SandboxState(state),
            started_at=datetime.fromtimestamp(EPOCH + started, UTC),
            end_at=datetime.fromtimestamp(EPOCH + ends, UTC),
        )

    def is_running(self, request_timeout: float | None = None) -> bool:
        status = call("relay", "readiness poll", self._machine, request_timeout or _REQUEST_TIMEOUT)
        if status == "gone":
            return False
        _check("command", status)
        return True

    @staticmethod
    def list(
        query: SandboxQuery | None = None, limit: int | None = None, **_options: object
    ) -> SandboxPaginator:
        return SandboxPaginator(query or SandboxQuery(), limit or _PAGE_SIZE)

    @_AlsoById
    def set_timeout(
        self, timeout: float, request_timeout: float = _REQUEST_TIMEOUT, **_options: object
    ) -> None:
        _check("control", call("machine_set_lifetime", self._machine, timeout, request_timeout))

    @_AlsoById
    def kill(self, request_timeout: float = _REQUEST_TIMEOUT, **_options: object) -> bool:
        status = call("machine_terminate", self._machine, request_timeout)
        if status == "gone":
            return False
        _check("control", status)
        return True


class ForkedSandbox(Sandbox):
    def __init__(self, machine: int) -> None:
        super().__init__(machine)
        self.commands.tells_of_kills = False


MODULES = [
    package_stand_in(
        name,
        Sandbox=kind,
        SandboxQuery=SandboxQuery,
        SandboxState=SandboxState,
        SandboxInfo=SandboxInfo,
        FileType=FileType,
        **_ERRORS,
    )
    for name, kind in (("e2b", Sandbox), ("e2b_code_interpreter", Sandbox), ("ucloud_sandbox", ForkedSandbox))
]
MODULES += [
    package_stand_in("e2b.exceptions", **_ERRORS),
    package_stand_in("e2b.sandbox.sandbox_api", SandboxQuery=SandboxQuery, SandboxState=SandboxState),
]
