"""kubectl on a gateway's machine."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from sandglass import Request

from ...refusal import refuse
from ..messages import NoAnswer
from . import addresses, api, cluster, commands, container, kubectl
from .command_line import Failure
from .errors import NotModelled, Object
from .kinds import Kind
from .rest import Target, target_of
from .store import POD, key_of


class _Host:
    def __init__(self, timeout: float | None, read_input: Callable[[], bytes]) -> None:
        self._cluster, self._read_input = cluster.current(), read_input
        self._deadline = self.now() + (math.inf if timeout is None else timeout)
        # The last Pod that it has asked for.
        self.wanted = "", ""

    def _time_left(self) -> float | None:
        if (left := self._deadline - self.now()) <= 0:
            raise NoAnswer("timed-out")
        return None if left == math.inf else left

    def send(
        self, method: str, path: str, query: Mapping[str, str], body: Any, content_type: str
    ) -> tuple[int, Any]:
        content = b"" if body is None else json.dumps(body, default=str).encode()
        request = Request(
            method, addresses.API_SERVER, 443, path, dict(query), {"content-type": content_type}, content
        )
        if path != "/version":
            self.wanted = target_of(path)[1:3]
        try:
            reply = api.answer(request, self._time_left())
        except NoAnswer as failure:
            if failure.status == "timed-out":
                raise
            raise Failure("error: unexpected EOF") from None
        return (
            reply.code,
            reply.content.decode(errors="replace") if isinstance(reply.content, bytes) else reply.content,
        )

    def execute(self, pod: Object, name: str, command: Sequence[str], stdin: bytes) -> tuple[int, str, str]:
        name = name or container.main_container(pod)["name"]
        started = api.start_command(Target(POD, *key_of(pod), "exec"), name, self._time_left())
        if started.code != 101:
            raise kubectl.Rejected(started.content)
        self.wanted = "", ""
        return commands.run(started.content, command, stdin, self._time_left())

    def wait_for_change(self, kind: Kind, found: Object, seconds: float) -> None:
        store, seen = self._cluster.store, found if "uid" in found["metadata"] else None
        seconds = min(seconds, self._time_left() or math.inf)
        self._cluster.changed.wait_until(
            lambda: store.find(kind, *key_of(found)) is not seen, seconds, exact=True
        )

    def now(self) -> float:
        return self._cluster.now()

    def read(self, file: str) -> bytes:
        return self._read_input() if file == "-" else Path(file).read_bytes()


def run(
    arguments: Sequence[str], timeout: float | None, read_input: Callable[[], bytes]
) -> tuple[int, str, str]:
    host = _Host(timeout, read_input)
    try:
        output = kubectl.run(host, arguments)
    except NotModelled as what:
        refuse(str(what), advice='An adapter can supply it: sandglass.supply_program("kubectl", function).')
    if "exec" in arguments and "--" in arguments and any(host.wanted):
        commands.miss(cluster.current().kubelet.pods.get(host.wanted), arguments[arguments.index("--") + 1 :])
    return output
