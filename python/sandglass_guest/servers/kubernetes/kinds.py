"""What tells one kind of object from another; and the kinds that only hold data."""

from __future__ import annotations

import base64
import binascii
from collections.abc import Iterator
from fractions import Fraction
from typing import ClassVar

from . import names, values
from .errors import ApiError, Object, Problem, forbidden, invalid, required, too_long, unless_among
from .values import Undecodable

CLAIM_IN_USE = "kubernetes.io/pvc-protection"
_MOST_DATA = 1024 * 1024
_FROZEN = "field is immutable when `immutable` is set"


class Kind:
    name: ClassVar[str]
    plural: ClassVar[str]
    group: ClassVar[str] = ""
    short_names: ClassVar[tuple[str, ...]] = ()
    is_namespaced: ClassVar[bool] = True
    name_rule = staticmethod(names.subdomain)
    # Beside `metadata`.
    sections: ClassVar[tuple[str, ...]] = ("spec", "status")
    # For field selectors, beside the name and the namespace.
    fields: ClassVar[tuple[str, ...]] = ()
    # A delete gives the object, and not a Status.
    returns_deleted: ClassVar[bool] = True
    is_made_by_update: ClassVar[bool] = False
    needs_version: ClassVar[bool] = False

    @property
    def api_version(self) -> str:
        return f"{self.group}/v1" if self.group else "v1"

    @property
    def resource(self) -> str:
        return f"{self.plural}.{self.group}" if self.group else self.plural

    def details(self, name: str) -> Object:
        return {"name": name, **({"group": self.group} if self.group else {}), "kind": self.plural}

    def missing(self, name: str) -> ApiError:
        return ApiError(404, "NotFound", f'{self.resource} "{name}" not found', self.details(name))

    def conflict(self, name: str, why: str) -> ApiError:
        message = f'Operation cannot be fulfilled on {self.resource} "{name}": {why}'
        return ApiError(409, "Conflict", message, self.details(name))

    def fill_in(self, given: Object) -> None:
        """Adds the defaults. Raises Undecodable."""

    def prepare(self, new: Object, old: Object | None) -> None:
        """Sets what is the server's to set."""

    def check(self, new: Object, old: Object | None) -> Iterator[Problem]:
        return iter(())


class Namespace(Kind):
    name, plural, short_names = "Namespace", "namespaces", ("ns",)
    is_namespaced = False
    name_rule = staticmethod(names.dns_label)
    fields = ("status.phase",)

    def prepare(self, new: Object, old: Object | None) -> None:
        new["spec"] = old["spec"] if old else {"finalizers": ["kubernetes"]}
        new.setdefault("status", {"phase": "Active"})
        if name := new["metadata"].get("name"):
            new["metadata"].setdefault("labels", {})["kubernetes.io/metadata.name"] = name


class ConfigMap(Kind):
    name, plural = "ConfigMap", "configmaps"
    short_names: ClassVar[tuple[str, ...]] = ("cm",)
    sections: ClassVar[tuple[str, ...]] = ("immutable", "data", "binaryData")
    returns_deleted = False

    def fill_in(self, given: Object) -> None:
        values.check_texts(given.get("data", {}).values(), "ConfigMap.data")

    def size_of(self, text: str) -> int:
        return len(text.encode())

    def check(self, new: Object, old: Object | None) -> Iterator[Problem]:
        if old and old.get("immutable"):
            changed = [each for each in ("immutable", "data", "binaryData") if new.get(each) != old.get(each)]
            yield from (forbidden(each, _FROZEN) for each in changed)
        for key in new.get("data", ()):
            yield from names.check(f"data[{key}]", key, names.config_key)
        if sum(map(self.size_of, new.get("data", {}).values())) > _MOST_DATA:
            yield too_long("data" if self.name == "Secret" else "[]", _MOST_DATA)


class Secret(ConfigMap):
    name, plural, short_names = "Secret", "secrets", ()
    sections = ("immutable", "data", "stringData", "type")
    fields = ("type",)

    def fill_in(self, given: Object) -> None:
        values.check_texts(given.get("stringData", {}).values(), "Secret.stringData")
        for text in given.get("data", {}).values():
            try:
                base64.b64decode(text, validate=True)
            except binascii.Error:
                valid = text.rstrip("=").replace("+", "A").replace("/", "A")
                at = next(
                    (index for index, each in enumerate(valid) if not each.isalnum()), len(valid) // 4 * 4
                )
                raise Undecodable(f"illegal base64 data at input byte {at}") from None
        for key, text in given.pop("stringData", {}).items():
            given.setdefault("data", {})[key] = base64.b64encode(text.encode()).decode()
        given.setdefault("type", "Opaque")

    def size_of(self, text: str) -> int:
        return len(base64.b64decode(text))

    def check(self, new: Object, old: Object | None) -> Iterator[Problem]:
        if old and new["type"] != old["type"]:
            yield invalid("type", new["type"], "field is immutable")
        yield from super().check(new, old)


class Claim(Kind):
    name, plural, short_names = "PersistentVolumeClaim", "persistentvolumeclaims", ("pvc",)

    def fill_in(self, given: Object) -> None:
        spec = given.setdefault("spec", {})
        spec.setdefault("volumeMode", "Filesystem")
        for amounts in spec.setdefault("resources", {}).values():
            amounts.update({key: values.canonical(each) for key, each in amounts.items()})

    def prepare(self, new: Object, old: Object | None) -> None:
        new.setdefault("status", {"phase": "Pending"})
        if not old and CLAIM_IN_USE not in new["metadata"].setdefault("finalizers", []):
            new["metadata"]["finalizers"].append(CLAIM_IN_USE)

    def check(self, new: Object, old: Object | None) -> Iterator[Problem]:
        spec = new["spec"]
        if "accessModes" not in spec:
            yield required("spec.accessModes", "at least 1 access mode is required")
        for mode in spec.get("accessModes", ()):
            modes = ("ReadOnlyMany", "ReadWriteMany", "ReadWriteOnce", "ReadWriteOncePod")
            yield from unless_among("spec.accessModes", mode, modes)
        if "storage" not in spec["resources"].get("requests", ()):
            yield required("spec.resources[storage]")
        may_grow = {"resources": None} if new["status"]["phase"] == "Bound" else {}
        may_grow |= {} if old and "storageClassName" in old["spec"] else {"storageClassName": None}
        if old and spec | may_grow != old["spec"] | may_grow:
            what = "resources.requests and volumeAttributesClassName for bound claims"
            yield forbidden("spec", f"spec is immutable after creation except {what}")
        if old and _storage(spec["resources"].get("requests", {})) < _storage(
            old["spec"]["resources"]["requests"]
        ):
            if _storage(spec["resources"].get("requests", {})) <= _storage(old["status"].get("capacity", {})):
                yield forbidden(
                    "spec.resources.requests.storage", "field can not be less than status.capacity"
                )


def _storage(amounts: Object) -> Fraction:
    return values.amount_of(amounts.get("storage", 0))


class Lease(Kind):
    name, plural, group = "Lease", "leases", "coordination.k8s.io"
    sections = ("spec",)
    returns_deleted, is_made_by_update, needs_version = False, True, True

    def fill_in(self, given: Object) -> None:
        spec = given.setdefault("spec", {})
        spec.update(
            {key: values.micro_time(spec[key]) for key in ("acquireTime", "renewTime") if key in spec}
        )

    def check(self, new: Object, old: Object | None) -> Iterator[Problem]:
        if (seconds := new["spec"].get("leaseDurationSeconds", 1)) <= 0:
            yield invalid("spec.leaseDurationSeconds", seconds, "must be greater than 0")
        if (count := new["spec"].get("leaseTransitions", 0)) < 0:
            yield invalid("spec.leaseTransitions", count, "must be greater than or equal to 0")
