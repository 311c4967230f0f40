"""The API server as a client meets it: with latency and faults, and with watches and logs that go on."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping

from sandglass import Request

from ...engine import ask, call
from ...refusal import refuse
from ..messages import NoAnswer, Reply
from . import cluster, commands, rest
from .errors import ApiError, NotModelled, Object
from .kubelet import PodLife
from .rest import Target, Watch, is_set
from .store import POD, SERVICE

_VERBS = {"POST": "create", "PUT": "replace", "PATCH": "patch", "DELETE": "delete"}
_STATUSES = {403: "quota-exceeded", 404: "not-found", 409: "name-taken", 429: "rate-limited"}
_LONGEST_WATCH = 1800
_JSON = {"Content-Type": "application/json"}
_FAULTS = {
    "server-error": ApiError(500, "", "etcdserver: leader changed"),
    "rate-limited": ApiError(
        429, "TooManyRequests", "Too many requests, please try again later.", {"retryAfterSeconds": 1}
    ),
}
_TIMED_OUT = ApiError(504, "Timeout", "Timeout: request did not complete within requested timeout", {})


def _strikes(fault: str) -> bool:
    return ask("kubernetes_strike", fault, -1) is not None


def answer(request: Request, timeout: float | None) -> Reply:
    try:
        if request.path.rstrip("/") in ("/version", "/healthz", "/readyz", "/livez"):
            return _in_a_call(
                "version",
                "",
                timeout,
                -1,
                lambda: Reply(200, rest.VERSION if "version" in request.path else "ok"),
            )
        return _answer(request, rest.target_of(request.path), timeout)
    except NotModelled as what:
        refuse(f"in Kubernetes, {what}")


def _in_a_call(
    operation: str, subject: str, timeout: float | None, doomed: int, effect: Callable[[], Reply]
) -> Reply:
    cluster.current()
    status = call("kubernetes_open_call", operation, subject, timeout, doomed)
    try:
        if status in _FAULTS:
            raise _FAULTS[status].with_traceback(None)
        reply = effect()
    except ApiError as error:
        reply = Reply(error.code, error.status(), {"Retry-After": "1"} if error.code == 429 else {})
    status = "server-error" if reply.code >= 500 else _STATUSES.get(reply.code, "ok")
    if (status := call("kubernetes_answer", status, doomed)) in ("timed-out", "broken"):
        raise NoAnswer(status)
    return reply


def _answer(request: Request, target: Target, timeout: float | None) -> Reply:
    kind, namespace, name, part = target
    is_watch = is_set(request.query, "watch")
    verb = _VERBS.get(request.method, "get" if name else "watch" if is_watch else "list")
    operation = f"{part or verb}-{kind.name.lower() if name or verb == 'create' else kind.plural}"
    life = cluster.current().kubelet.pods.get((namespace, name)) if kind is POD else None
    if kind is POD and part == "exec":
        return commands.over_websocket(
            request, lambda: start_command(target, request.query.get("container", ""), timeout), life
        )
    is_stop = (
        kind is POD and (request.method == "DELETE" or part == "eviction") and "dryRun" not in request.query
    )

    def effect() -> Reply:
        if is_watch:
            return Reply(
                200, b"", _JSON, _events(Watch(cluster.current().store, target, request.query), request.query)
            )
        if kind is POD and part == "log":
            return _log(
                running_pod(target, request.query.get("container", ""), is_for_log=True), request.query
            )
        return _plain(request, target, is_stop)

    return _in_a_call(
        operation, name or _name_in(request), timeout, life.number if life and is_stop else -1, effect
    )


def _name_in(request: Request) -> str:
    try:
        return str(request.json()["metadata"]["name"])
    except (ValueError, LookupError, TypeError):
        return ""


def _plain(request: Request, target: Target, is_stop: bool) -> Reply:
    own, (kind, namespace, _, part) = cluster.current(), target
    makes_pod = kind is POD and request.method == "POST" and not part
    if makes_pod and _strikes("pod-quota"):
        used = len(own.store.all_of(POD, namespace))
        why = f"exceeded quota: pods, requested: pods=1, used: pods={used}, limited: pods={used}"
        raise ApiError(
            403,
            "Forbidden",
            f'pods "{_name_in(request)}" is forbidden: {why}',
            kind.details(_name_in(request)),
        )
    content_type = request.headers.get("content-type", "")
    code, found = own.api.answer(request.method, target, request.query, content_type, request.body)
    if is_stop and code == 404:
        ask("container_stop", -1, 0.0)
    if makes_pod and code == 201 and _strikes("create-times-out"):
        raise _TIMED_OUT.with_traceback(None)
    if kind in (POD, SERVICE) and code < 300 and not is_stop and request.method != "DELETE":
        key = namespace, found["metadata"].get("name", "")
        life = own.kubelet.pods.get(key) if kind is POD else own.proxy.pod_behind(key)
        if life or "items" in found:
            ask("kubernetes_told", life.number if life else -1)
    return Reply(code, found)


def _events(watch: Watch, query: Mapping[str, str]) -> Iterator[bytes]:
    own = cluster.current()
    until = own.now() + int(query.get("timeoutSeconds") or _LONGEST_WATCH)
    while True:
        position, events = watch.position, watch.take_events()
        if events and _strikes("watch-breaks"):
            raise NoAnswer("broken")
        if events and _strikes("watch-expires"):
            own.oldest_version, position = watch.position, min(position, watch.position - 1)
        elif position < own.oldest_version and position != int(query.get("resourceVersion") or 0):
            # One that is under way has missed nothing.
            position = own.oldest_version
        if position < own.oldest_version:
            error = ApiError(410, "Expired", f"too old resource version: {position} ({own.oldest_version})")
            events, until = [{"type": "ERROR", "object": error.status()}], 0
        yield from (json.dumps(each).encode() + b"\n" for each in events)
        if (left := until - own.now()) <= 1e-6:
            return
        own.changed.wait_until(lambda: len(own.store.history) > watch.position, left, exact=True)


def running_pod(target: Target, container: str, is_for_log: bool = False) -> PodLife:
    own = cluster.current()
    pod: Object = own.store.get(POD, target.namespace, target.name)
    life, names = own.kubelet.pods[target.namespace, target.name], [
        each["name"] for each in pod["spec"]["containers"]
    ]
    if not container and len(names) > 1:
        why = f"a container name must be specified for pod {target.name}, choose one of: [{' '.join(names)}]"
        raise ApiError(400, "BadRequest", why)
    if (container := container or names[0]) not in names:
        raise ApiError(400, "BadRequest", f"container {container} is not valid for pod {target.name}")
    if container != life.container["name"]:
        raise NotModelled(
            f"the container {container}, since {life.container['name']} is taken to be the Pod's sandbox"
        )
    if "nodeName" not in pod["spec"] and not is_for_log:
        raise ApiError(400, "BadRequest", f"pod {target.name} does not have a host assigned")
    if is_for_log and "nodeName" in pod["spec"] and pod["status"]["phase"] == "Pending":
        why = f'container "{container}" in pod "{target.name}" is waiting to start: ContainerCreating'
        raise ApiError(400, "BadRequest", why)
    if not is_for_log and not life.is_running:
        raise ApiError(
            500,
            "InternalError",
            f'Internal error occurred: unable to upgrade connection: container not found ("{container}")',
        )
    return life


def start_command(target: Target, container: str, timeout: float | None) -> Reply:
    """The server's part of an `exec`. It succeeds with 101."""
    return _in_a_call(
        "exec-pod", target.name, timeout, -1, lambda: Reply(101, running_pod(target, container))
    )


def _log(life: PodLife, query: Mapping[str, str]) -> Reply:
    if unknown := sorted(query.keys() - {"container", "follow", "tailLines", "pretty"}):
        raise NotModelled(f"the parameter {unknown[0]} for a log")

    def text() -> bytes:
        lines = life.log.splitlines(keepends=True)
        return b"".join(lines[max(len(lines) - int(query.get("tailLines", len(lines))), 0) :])

    def at_its_end() -> Iterator[bytes]:
        cluster.current().changed.wait_until(lambda: not life.is_running, None)
        yield text()

    return Reply(
        200, text(), {"Content-Type": "text/plain"}, at_its_end() if is_set(query, "follow") else None
    )
