"""What one application's sandboxes and services have, beyond what every application gets."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import ModuleType

from sandglass import Request

from .servers.messages import Reply


@dataclass(frozen=True)
class Conventions:
    # Patterns for the host names of its HTTP services.
    service_hosts: Sequence[str] = ()
    # Its names for the machine on which sandboxes publish their ports.
    node_names: Sequence[str] = ()
    # Takes a request and its client's timeout. It returns None for a route that is not the application's.
    answer: Callable[[Request, float | None], Reply | None] = lambda _request, _timeout: None
    # Takes an unknown program and its whole script. It returns the engine's request for that, or "".
    request_of: Callable[[str, str], str] = lambda _program, _script: ""
    stand_ins: Sequence[ModuleType] = ()
    # Where in a sandbox the workloads' tool call works, and where their upload goes.
    job_path: str = "job"
    upload_path: str = "report.txt"


current = Conventions()
