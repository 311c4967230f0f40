"""What follows from a deletion: of an owner, of a namespace, or of a claim that a Pod has."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from .errors import Object
from .kinds import CLAIM_IN_USE, Kind
from .store import (
    CLAIM,
    FOREGROUND,
    KINDS,
    NAMESPACE,
    ORPHAN,
    POD,
    Change,
    Store,
    is_being_deleted,
    key_of,
    with_metadata,
)

# Takes some seconds, and what to do after them.
Timer = Callable[[float, Callable[[], object]], object]

_LAG = 0.02
_NAMESPACE_LAG = 5.0
_BY_NAME = {(kind.api_version, kind.name): kind for kind in KINDS}


def claims_of(pod: Object) -> list[str]:
    sources = [each.get("persistentVolumeClaim") for each in pod["spec"].get("volumes", ())]
    return [each.get("claimName", "") for each in sources if each]


def _owners(found: Object) -> list[Object]:
    owners: list[Object] = found["metadata"].get("ownerReferences", [])
    return owners


def _waits_for(found: Object, finalizer: str) -> bool:
    return is_being_deleted(found) and finalizer in found["metadata"].get("finalizers", ())


class Controllers:
    def __init__(self, store: Store, later: Timer) -> None:
        self._store, self._later = store, later
        self._is_due = self._has_work = False
        self._emptying: set[str] = set()
        store.observers.append(self._notice)

    def _notice(self, change: Change) -> None:
        new = change.new
        if change.kind is NAMESPACE and is_being_deleted(new) and not is_being_deleted(change.old or new):
            self._later(_NAMESPACE_LAG, lambda: self._begin_emptying(new["metadata"]["name"]))
        is_held = is_being_deleted(new) and "finalizers" in new["metadata"]
        self._has_work |= is_held or bool(_owners(new)) or change.kind is CLAIM
        if (self._has_work or self._emptying) and not self._is_due:
            self._is_due = True
            self._later(_LAG, self._reconcile)

    def _begin_emptying(self, namespace: str) -> None:
        self._emptying.add(namespace)
        self._reconcile()

    def _everything(self, namespace: str = "") -> Iterator[tuple[Kind, Object]]:
        for kind in KINDS:
            for each in self._store.all_of(kind, namespace):
                # What was done for one may have changed the next.
                if current := self._store.find(kind, *key_of(each)):
                    yield kind, current

    def _reconcile(self) -> None:
        self._is_due = False
        for kind, each in self._everything():
            self._release(kind, each)
        for kind, each in self._everything():
            if _owners(each) and not is_being_deleted(each):
                self._collect(kind, each)
        for namespace in sorted(self._emptying):
            # The rest waits until the Pods have gone.
            for kind, each in self._everything(namespace):
                if kind is POD or not self._store.all_of(POD, namespace):
                    self._store.delete(kind, *key_of(each), {"propagationPolicy": "Background"})
            if not any(self._everything(namespace)):
                self._emptying.remove(namespace)
                self._store.write(NAMESPACE, self._store.get(NAMESPACE, "", namespace) | {"spec": {}})

    def _release(self, kind: Kind, found: Object) -> None:
        """Takes off each finalizer of ours that has nothing left to wait for. A claim gets its own back."""
        if not is_being_deleted(found):
            finalizers = found["metadata"].get("finalizers", [])
            if kind is CLAIM and CLAIM_IN_USE not in finalizers:
                self._store.write(kind, with_metadata(found, finalizers=[*finalizers, CLAIM_IN_USE]))
            return
        uid, (namespace, name), done = found["metadata"]["uid"], key_of(found), {FOREGROUND, ORPHAN}
        for other_kind, other in self._everything(namespace):
            for reference in [each for each in _owners(other) if each["uid"] == uid]:
                if _waits_for(found, ORPHAN):
                    others = [each for each in _owners(other) if each is not reference]
                    self._store.write(other_kind, with_metadata(other, ownerReferences=others))
                elif reference.get("blockOwnerDeletion") or not is_being_deleted(other):
                    done.discard(FOREGROUND)
        users = [each for each in self._store.all_of(POD, namespace) if "nodeName" in each["spec"]]
        if kind is CLAIM and not any(name in claims_of(each) for each in users):
            done.add(CLAIM_IN_USE)
        found = self._store.get(kind, namespace, name)
        for finalizer in sorted(done.intersection(found["metadata"].get("finalizers", ()))):
            left = [each for each in found["metadata"]["finalizers"] if each != finalizer]
            found = self._store.write(kind, with_metadata(found, finalizers=left))

    def _collect(self, kind: Kind, found: Object) -> None:
        namespace, name = key_of(found)
        solid, is_awaited = [], False
        for reference in _owners(found):
            # One of another kind, such as the gateway's Deployment, is taken to be there.
            if owners_kind := _BY_NAME.get((reference["apiVersion"], reference["kind"])):
                owner = self._store.find(
                    owners_kind, namespace * owners_kind.is_namespaced, reference["name"]
                )
                if owner is None or owner["metadata"]["uid"] != reference["uid"]:
                    continue
                if _waits_for(owner, FOREGROUND):
                    is_awaited = True
                    continue
            solid.append(reference)
        if solid:
            self._store.write(kind, with_metadata(found, ownerReferences=solid))
            return
        uid = found["metadata"]["uid"]
        has_dependents = any(each["uid"] == uid for _, other in self._everything() for each in _owners(other))
        options = {"propagationPolicy": "Foreground"} if is_awaited and has_dependents else {}
        self._store.delete(kind, namespace, name, options)
