"""The API server's objects: their versions, preconditions, finalizers and history.

An object that is stored is never changed; a write stores another."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

from . import kinds, names, services, values
from .errors import (
    ApiError,
    NotModelled,
    Object,
    Problem,
    bad_request,
    forbidden,
    invalid,
    quoted,
    reject_if_any,
)
from .kinds import Kind
from .pods import Pod, is_over

NAMESPACE, POD, SERVICE, CLAIM = kinds.Namespace(), Pod(), services.Service(), kinds.Claim()
KINDS = (NAMESPACE, POD, SERVICE, CLAIM, kinds.ConfigMap(), kinds.Secret(), kinds.Lease())
FOREGROUND, ORPHAN = "foregroundDeletion", "orphan"

_GIVEN = ("name", "generateName", "namespace", "uid", "resourceVersion", "labels", "annotations")
_METADATA = (*_GIVEN, "ownerReferences", "finalizers")
_OF_THE_SERVER = (
    "uid",
    "resourceVersion",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
)
_LETTERS = "bcdfghjklmnpqrstvwxz2456789"
_MODIFIED = "the object has been modified; please apply your changes to the latest version and try again"


class Surroundings(Protocol):
    def now(self) -> float:
        """Seconds since 1970."""

    def unique(self) -> int:
        """128 bits that no other call gives."""

    def choose(self, among: range, taken: set[int]) -> int:
        """An address or a port."""


class Change(NamedTuple):
    kind: Kind
    old: Object | None
    new: Object
    is_removal: bool


def key_of(found: Object) -> tuple[str, str]:
    return found["metadata"].get("namespace", ""), found["metadata"]["name"]


def is_being_deleted(found: Object) -> bool:
    return "deletionTimestamp" in found["metadata"]


def with_metadata(found: Object, **fields: object) -> Object:
    """A field that is empty is taken out."""
    metadata = {key: each for key, each in (found["metadata"] | fields).items() if each or each == 0}
    return found | {"metadata": metadata}


def decoded(kind: Kind, body: object) -> Object:
    """Raises Undecodable."""
    given = values.trimmed(body)
    if (given.get("kind", kind.name), given.get("apiVersion", kind.api_version)) != (
        kind.name,
        kind.api_version,
    ):
        raise NotModelled(f"a {given.get('apiVersion')} {given.get('kind')} that is sent to {kind.plural}")
    metadata = {key: each for key, each in given.get("metadata", {}).items() if key in _METADATA}
    for owner in metadata.get("ownerReferences", ()):
        owner.setdefault("uid", "")
    result = {"kind": kind.name, "apiVersion": kind.api_version, "metadata": metadata}
    result |= {key: given[key] for key in kind.sections if key in given}
    try:
        kind.fill_in(result)
    except values.WrongType:
        # Of wrong types, the first is reported. Any other error ends the decoding, and so wins.
        values.check_metadata(metadata)
        raise
    values.check_metadata(metadata)
    return result


class Store:
    def __init__(self, surroundings: Surroundings) -> None:
        self.surroundings = surroundings
        self._objects: dict[Kind, dict[tuple[str, str], Object]] = {kind: {} for kind in KINDS}
        # The change at index n has made version n + 1.
        self.history: list[Change] = []
        self.observers: list[Callable[[Change], object]] = []
        # The namespaces that the code has asked about by name. Any other came with the deployment.
        self.named_namespaces: set[str] = set()

    def find(self, kind: Kind, namespace: str, name: str) -> Object | None:
        return self._objects[kind].get((namespace, name))

    def get(self, kind: Kind, namespace: str, name: str) -> Object:
        if (found := self.find(kind, namespace, name)) is None:
            raise kind.missing(name)
        return found

    def all_of(self, kind: Kind, namespace: str = "") -> list[Object]:
        """In the order of their keys."""
        keys = sorted((key for key in self._objects[kind] if namespace in ("", key[0])), key="/".join)
        return [self._objects[kind][key] for key in keys]

    def write(self, kind: Kind, new: Object) -> Object:
        """With no checks. It removes an object whose deletion no longer waits for anything."""
        old, metadata = self._objects[kind].get(key_of(new)), new["metadata"]
        is_due = is_being_deleted(new) and not metadata.get("deletionGracePeriodSeconds")
        if old and is_being_deleted(old) and is_due and not self._is_held(kind, new):
            self.remove(kind, old)
            return new
        return old if old and new == old else self._record(kind, old, new, False)

    def remove(self, kind: Kind, old: Object) -> Object:
        return self._record(kind, old, old, True)

    def create(self, kind: Kind, namespace: str, new: Object, is_dry: bool = False) -> Object:
        metadata = new["metadata"]
        self._place_in(kind, namespace, metadata)
        if "name" not in metadata and "generateName" in metadata:
            bits = self.surroundings.unique()
            metadata["name"] = metadata["generateName"][:58] + "".join(
                _LETTERS[bits // 27**place % 27] for place in range(5)
            )
        name = metadata.get("name", "")
        if kind.is_namespaced:
            self._check_namespace(kind, namespace, name)
        digits = f"{self.surroundings.unique():032x}"
        metadata["uid"] = "-".join([digits[:8], digits[8:12], digits[12:16], digits[16:20], digits[20:]])
        metadata["creationTimestamp"] = values.timestamp(self.surroundings.now())
        new.pop("status", None)
        self._admit(kind, new, None, is_dry)
        if "resourceVersion" in metadata and not is_dry:
            raise ApiError(500, "", "resourceVersion should not be set on objects to be created")
        if existing := self.find(kind, namespace, name):
            message = "object is being deleted: " * is_being_deleted(existing)
            message += f'{kind.resource} "{name}" already exists'
            raise ApiError(409, "AlreadyExists", message, kind.details(name))
        return new if is_dry else self.write(kind, new)

    def update(self, kind: Kind, namespace: str, name: str, new: Object, is_dry: bool = False) -> Object:
        old, metadata = self._to_update(kind, namespace, name, new), new["metadata"]
        if metadata.get("uid", old["metadata"]["uid"]) != old["metadata"]["uid"]:
            problem = invalid("metadata.uid", metadata["uid"], "field is immutable")
            reject_if_any([problem], kind.name, kind.group, name)
        metadata |= {key: each for key, each in old["metadata"].items() if key in _OF_THE_SERVER}
        if "status" in old:
            new["status"] = old["status"]
        self._admit(kind, new, old, is_dry)
        # A new claim is stored without the phase that it is read with, so its first update always changes it.
        if kind is CLAIM and not is_dry and self.history[int(metadata["resourceVersion"]) - 1].old is None:
            return self._record(kind, old, new, False)
        return new if is_dry else self.write(kind, new)

    def update_status(self, kind: Kind, namespace: str, name: str, new: Object) -> Object:
        old = self._to_update(kind, namespace, name, new)
        kept = {key: old["status"][key] for key in old["status"].keys() & {"qosClass"}}
        for condition in new.get("status", {}).get("conditions", ()) if kind is not NAMESPACE else ():
            condition.update({"lastProbeTime": None, "lastTransitionTime": None} | condition)
        return self.write(kind, old | {"status": new.get("status", {}) | kept})

    def delete(self, kind: Kind, namespace: str, name: str, options: Object) -> tuple[Object, bool]:
        """Returns the object, and whether it is gone."""
        old = self.get(kind, namespace, name)
        self._check_preconditions(kind, old, options.get("preconditions") or {})
        if options.get("dryRun"):
            return old, True
        policy = options.get("propagationPolicy")
        by_policy: dict[str, list[str]] = {"Foreground": [FOREGROUND], "Orphan": [ORPHAN], "Background": []}
        wanted = by_policy.get(policy or "")
        finalizers = old["metadata"].get("finalizers", [])
        if wanted is not None:
            finalizers = [each for each in finalizers if each in wanted or each not in (FOREGROUND, ORPHAN)]
            finalizers += [each for each in wanted if each not in finalizers]
        new = with_metadata(old, finalizers=finalizers)
        if kind is NAMESPACE:
            stamp = old["metadata"].get("deletionTimestamp") or values.timestamp(self.surroundings.now())
            status = old["status"] | {"phase": "Terminating"}
            return self.write(kind, with_metadata(new, deletionTimestamp=stamp) | {"status": status}), False
        if kind is not POD and not finalizers:
            return self.remove(kind, old), True
        grace, asked = 0, options.get("gracePeriodSeconds")
        if kind is POD and "nodeName" in old["spec"] and not is_over(old):
            grace = old["spec"]["terminationGracePeriodSeconds"] if asked is None else asked
        began = self.surroundings.now()
        if is_being_deleted(old):
            earlier = old["metadata"]["deletionGracePeriodSeconds"]
            if kind is POD and earlier and (asked is None or asked >= earlier):
                return old, False
            grace = min(earlier, asked or 0)
            began = values.seconds_of(old["metadata"]["deletionTimestamp"]) - earlier
        elif "generation" in old["metadata"]:
            new = with_metadata(new, generation=old["metadata"]["generation"] + 1)
        new = with_metadata(
            new, deletionTimestamp=values.timestamp(began + grace), deletionGracePeriodSeconds=grace
        )
        stored = old if new == old else self._record(kind, old, new, False)
        return (stored, False) if grace or finalizers else (self.remove(kind, stored), True)

    @staticmethod
    def _is_held(kind: Kind, found: Object) -> bool:
        return "finalizers" in found["metadata"] or (kind is NAMESPACE and "finalizers" in found["spec"])

    def _record(self, kind: Kind, old: Object | None, new: Object, is_removal: bool) -> Object:
        new = with_metadata(new, resourceVersion=str(len(self.history) + 1))
        if is_removal:
            del self._objects[kind][key_of(new)]
        else:
            self._objects[kind][key_of(new)] = new
        self.history.append(change := Change(kind, old, new, is_removal))
        for observer in self.observers:
            observer(change)
        return new

    @staticmethod
    def _place_in(kind: Kind, namespace: str, metadata: Object) -> None:
        if not kind.is_namespaced:
            metadata.pop("namespace", None)
        elif metadata.setdefault("namespace", namespace) != namespace:
            raise bad_request(
                "the namespace of the provided object does not match the namespace sent on the request"
            )

    def _check_namespace(self, kind: Kind, namespace: str, name: str) -> None:
        if not self.find(NAMESPACE, "", namespace) and namespace not in self.named_namespaces:
            if not names.dns_label(namespace):
                self.create(NAMESPACE, "", decoded(NAMESPACE, {"metadata": {"name": namespace}}))
        if is_being_deleted(self.get(NAMESPACE, "", namespace)):
            why = f"unable to create new content in namespace {namespace} because it is being terminated"
            cause = Problem(
                "NamespaceTerminating", f"namespace {namespace} is being terminated", "metadata.namespace"
            )
            details = kind.details(name) | {"causes": [cause._asdict()]}
            raise ApiError(403, "Forbidden", f'{kind.resource} "{name}" is forbidden: {why}', details)

    def _to_update(self, kind: Kind, namespace: str, name: str, new: Object) -> Object:
        metadata = new["metadata"]
        self._place_in(kind, namespace, metadata)
        if metadata.get("name") != name:
            given = metadata.get("name", "")
            raise bad_request(f"the name of the object ({given}) does not match the name on the URL ({name})")
        old = self.get(kind, namespace, name)
        if "resourceVersion" not in metadata and kind.needs_version:
            problem = invalid("metadata.resourceVersion", 0, "must be specified for an update")
            reject_if_any([problem], kind.plural, kind.group, name)
        if metadata.get("resourceVersion", version := old["metadata"]["resourceVersion"]) != version:
            raise kind.conflict(name, _MODIFIED)
        return old

    def _admit(self, kind: Kind, new: Object, old: Object | None, is_dry: bool) -> None:
        kind.prepare(new, old)
        if kind is SERVICE:
            others = [each for each in self._objects[kind].values() if each is not old]
            services.allocate(new, old, others, None if is_dry else self.surroundings.choose)
        reject_if_any(self._problems(kind, new, old), kind.name, kind.group, new["metadata"].get("name", ""))

    @staticmethod
    def _problems(kind: Kind, new: Object, old: Object | None) -> Iterator[Problem]:
        metadata = new["metadata"]
        if old is None:
            yield from names.check_name(metadata, kind.name_rule)
        elif is_being_deleted(old):
            if added := sorted(
                set(metadata.get("finalizers", ())) - set(old["metadata"].get("finalizers", ()))
            ):
                why = "no new finalizers can be added if the object is being deleted, found new finalizers"
                yield forbidden("metadata.finalizers", f"{why} []string{{{', '.join(map(quoted, added))}}}")
        yield from names.check_metadata(metadata)
        yield from names.check_finalizers(metadata, may_be_plain=bool(kind.group))
        yield from kind.check(new, old)

    @staticmethod
    def _check_preconditions(kind: Kind, old: Object, wanted: Object) -> None:
        for field, label, what in (
            ("uid", "UID", "deleted and then recreated"),
            ("resourceVersion", "ResourceVersion", "modified"),
        ):
            if (given := wanted.get(field)) not in (None, own := old["metadata"][field]):
                why = (
                    f"the {label} in the precondition ({given}) does not match the {label} in record ({own})."
                )
                error = kind.conflict(old["metadata"]["name"], f"{why} The object might have been {what}")
                error.message = error.message.replace(kind.plural, kind.name, 1)
                error.details = kind.details(old["metadata"]["name"]) | {"kind": kind.name}
                raise error
