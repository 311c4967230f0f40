"""The API server's routes, on its store."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from . import patches, selectors
from .errors import ApiError, NotModelled, Object, bad_request
from .kinds import Kind
from .store import KINDS, NAMESPACE, POD, Store, decoded, is_being_deleted, key_of
from .values import Undecodable, timestamp

VERSION = {
    "major": "1",
    "minor": "34",
    "gitVersion": "v1.34.3",
    "platform": "linux/amd64",
    "compiler": "gc",
    "gitCommit": "0" * 40,
    "gitTreeState": "clean",
    "buildDate": "2025-12-09T00:00:00Z",
    "goVersion": "go1.24.11",
}
_PATH = re.compile(
    r"/(?:api|apis/([^/]+))/v1(?:/namespaces/([^/]+)(?=/(?!status$).))?/([^/]+)(?:/([^/]+))?(?:/(.+))?"
)
_BY_PATH = {(kind.group, kind.plural): kind for kind in KINDS}
_UNDERSTOOD = frozenset(
    "pretty timeout fieldManager fieldValidation dryRun labelSelector fieldSelector limit continue watch "
    "timeoutSeconds resourceVersion allowWatchBookmarks gracePeriodSeconds propagationPolicy".split()
)


class Target(NamedTuple):
    kind: Kind
    namespace: str
    name: str
    # Such as "status" or "exec".
    part: str


def target_of(path: str) -> Target:
    parts = _PATH.fullmatch(path.rstrip("/"))
    if not parts or not (kind := _BY_PATH.get((parts[1] or "", parts[3]))):
        raise NotModelled(f"the path {path}; it has {', '.join(each.plural for each in KINDS)}")
    return Target(kind, parts[2] or "", parts[4] or "", parts[5] or "")


def is_set(query: Mapping[str, str], name: str) -> bool:
    return query.get(name, "false").lower() not in ("false", "0")


def _list_of(kind: Kind, items: list[Object], **metadata: object) -> Object:
    bare = [
        {key: value for key, value in each.items() if key not in ("kind", "apiVersion")} for each in items
    ]
    return {"kind": f"{kind.name}List", "apiVersion": kind.api_version, "metadata": metadata, "items": bare}


def _test_for(target: Target, query: Mapping[str, str]) -> selectors.Test:
    return selectors.test_for(
        query.get("labelSelector", ""), query.get("fieldSelector", ""), target.kind.fields
    )


class Watch:
    """One client's place in the store's history."""

    def __init__(self, store: Store, target: Target, query: Mapping[str, str]) -> None:
        self._store, self._target, self._matches = store, target, _test_for(target, query)
        self.position = int(query.get("resourceVersion") or 0)
        self._events: list[Object] = []
        if not self.position:
            self.position = len(store.history)
            present = filter(self._matches, store.all_of(target.kind, target.namespace))
            self._events = [{"type": "ADDED", "object": each} for each in present]

    def take_events(self) -> list[Object]:
        events, self._events = self._events, []
        for kind, old, new, is_removal in self._store.history[self.position :]:
            if kind is not self._target.kind or self._target.namespace not in ("", key_of(new)[0]):
                continue
            was_in = old is not None and self._matches(old)
            if not is_removal and self._matches(new):
                events.append({"type": "MODIFIED" if was_in else "ADDED", "object": new})
            elif old and was_in:
                metadata = old["metadata"] | {"resourceVersion": new["metadata"]["resourceVersion"]}
                events.append({"type": "DELETED", "object": old | {"metadata": metadata}})
        self.position = max(self.position, len(self._store.history))
        return events


class Api:
    def __init__(self, store: Store) -> None:
        self.store = store
        # For each `continue`: the version of its listing, and the objects that are left.
        self._pages: list[tuple[str, list[Object]]] = []
        for name in ("default", "kube-system"):
            store.create(NAMESPACE, "", decoded(NAMESPACE, {"metadata": {"name": name}}))

    def answer(
        self, method: str, target: Target, query: Mapping[str, str], content_type: str, body: bytes
    ) -> tuple[int, Object]:
        """Raises NotModelled."""
        if unknown := sorted(query.keys() - _UNDERSTOOD):
            raise NotModelled(f"the parameter {unknown[0]}")
        kind = target.kind
        if kind is NAMESPACE and target.name:
            self.store.named_namespaces.add(target.name)
        try:
            try:
                return self._answer(method, target, query, content_type, body)
            except Undecodable as error:
                if method == "PATCH":
                    raise NotModelled(f"a patch that leaves no {kind.name}: {error}") from None
                raise bad_request(
                    f'{kind.name} in version "v1" cannot be handled as a {kind.name}: {error}'
                ) from None
        except ApiError as error:
            return error.code, error.status()
        except (TypeError, AttributeError, LookupError, ValueError) as error:
            raise NotModelled(f"this body for {method} {kind.plural} ({error!r})") from None

    def _answer(
        self, method: str, target: Target, query: Mapping[str, str], content_type: str, body: bytes
    ) -> tuple[int, Object]:
        store, (kind, namespace, name, part), is_dry = self.store, target, "dryRun" in query
        route = method, "one" if name else "all", part
        if method == "POST" and kind is POD and part in ("binding", "eviction"):
            return (self._bind if part == "binding" else self._evict)(namespace, name, json.loads(body))
        if route == ("GET", "all", ""):
            return 200, self._list(target, query)
        if route == ("POST", "all", "") and bool(namespace) == kind.is_namespaced:
            return 201, store.create(kind, namespace, decoded(kind, json.loads(body)), is_dry)
        if method == "DELETE" and not part and (name or namespace):
            return 200, self._delete(target, query, json.loads(body or "{}"))
        if (
            not name
            or part not in ("", *set(kind.sections) & {"status"})
            or method not in ("GET", "PUT", "PATCH")
        ):
            raise NotModelled(f"{method} on {'/'.join(filter(None, (kind.plural, part)))}")
        if method == "GET":
            return 200, store.get(kind, namespace, name)
        if method == "PATCH":
            new = decoded(kind, patches.patched(store.get(kind, namespace, name), content_type, body))
        else:
            new = decoded(kind, json.loads(body))
            if self._makes_by_update(target, new):
                new["metadata"].pop("resourceVersion", None)
                return 201, store.create(kind, namespace, new, is_dry)
        if part:
            return 200, store.update_status(kind, namespace, name, new)
        return 200, store.update(kind, namespace, name, new, is_dry)

    def _makes_by_update(self, target: Target, new: Object) -> bool:
        """It also checks the uid, which is a precondition of a PUT."""
        kind, namespace, name, _ = target
        if new["metadata"].get("name") != name or new["metadata"].get("namespace", namespace) != namespace:
            return False
        old = self.store.find(kind, namespace, name)
        if not old and not kind.is_made_by_update:
            return False
        own = old["metadata"]["uid"] if old else ""
        if (uid := new["metadata"].get("uid", own)) != own:
            folder = "services/specs" if kind.plural == "services" else kind.plural
            key = "/".join(filter(None, ("/registry", folder, namespace, name)))
            raise kind.conflict(
                name,
                f"StorageError: invalid object, Code: 4, Key: {key}, ResourceVersion: 0, AdditionalErrorMsg: "
                f"Precondition failed: UID in precondition: {uid}, UID in object meta: {own}",
            )
        return not old

    def _list(self, target: Target, query: Mapping[str, str]) -> Object:
        matches, limit = _test_for(target, query), int(query.get("limit") or 0)
        if token := query.get("continue"):
            version, left = self._pages[int(token.removeprefix("page-"))]
        else:
            version, left = str(len(self.store.history)), self.store.all_of(target.kind, target.namespace)
        chosen = [index for index, each in enumerate(left) if matches(each)]
        metadata: dict[str, Any] = {"resourceVersion": version}
        if 0 < limit < len(chosen) and query.get("resourceVersion") != "0":
            chosen = chosen[:limit]
            metadata["continue"] = f"page-{len(self._pages)}"
            self._pages.append((version, left[chosen[-1] + 1 :]))
            if not query.get("labelSelector") and not query.get("fieldSelector"):
                metadata["remainingItemCount"] = len(left) - limit
        return _list_of(target.kind, [left[index] for index in chosen], **metadata)

    def _delete(self, target: Target, query: Mapping[str, str], options: Object) -> Object:
        kind, namespace, name, _ = target
        # The server reads the query's options only if there is no body.
        if not options:
            options = {key: query[key] for key in query.keys() & {"propagationPolicy", "dryRun"}}
            options["gracePeriodSeconds"] = (
                int(query["gracePeriodSeconds"]) if "gracePeriodSeconds" in query else None
            )
        if "orphanDependents" in options or (kind is NAMESPACE and name in ("default", "kube-system")):
            raise NotModelled("orphanDependents, or the deletion of one of the cluster's own namespaces")
        if not name:
            listed = self._list(target, query)
            for each in listed["items"]:
                self.store.delete(kind, *key_of(each), options)
            return listed
        found, is_gone = self.store.delete(kind, namespace, name, options)
        if kind.returns_deleted or not is_gone:
            return found
        return _success(details=kind.details(name) | {"uid": found["metadata"]["uid"]})

    def _evict(self, namespace: str, name: str, eviction: Object) -> tuple[int, Object]:
        pod = self.store.get(POD, namespace, name)
        why = {"reason": "EvictionByEvictionAPI", "message": "Eviction API: evicting"}
        status = with_condition(pod["status"], "DisruptionTarget", True, self.store.surroundings.now(), **why)
        self.store.write(POD, pod | {"status": status})
        self.store.delete(POD, namespace, name, eviction.get("deleteOptions") or {})
        return 201, _success(code=201)

    def _bind(self, namespace: str, name: str, binding: Object) -> tuple[int, Object]:
        bind(self.store, self.store.get(POD, namespace, name), binding["target"]["name"])
        return 201, _success(code=201)


def _success(**more: object) -> Object:
    return {"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Success", **more}


def with_condition(status: Object, kind: str, holds: bool, now: float, **more: str) -> Object:
    """Its time changes only with its truth."""
    conditions = {each["type"]: each for each in status.get("conditions", ())}
    earlier = conditions.get(kind, {})
    since = earlier["lastTransitionTime"] if earlier.get("status") == str(holds) else timestamp(now)
    conditions[kind] = {
        "type": kind,
        "status": str(holds),
        "lastProbeTime": None,
        "lastTransitionTime": since,
        **more,
    }
    return status | {"conditions": list(conditions.values())}


def bind(store: Store, pod: Object, node: str) -> None:
    name = pod["metadata"]["name"]
    if is_being_deleted(pod) or "nodeName" in pod["spec"]:
        why = "is being deleted, cannot be assigned to a host"
        why = why if is_being_deleted(pod) else f'is already assigned to node "{pod["spec"]["nodeName"]}"'
        message = f'Operation cannot be fulfilled on pods/binding "{name}": pod {name} {why}'
        raise ApiError(409, "Conflict", message, {"name": name, "kind": "pods/binding"})
    status = with_condition(pod["status"], "PodScheduled", True, store.surroundings.now())
    store.write(POD, pod | {"spec": pod["spec"] | {"nodeName": node}, "status": status})
