"""A Pod as the API server has it: its defaults, what is refused, and what may change."""

from __future__ import annotations

from collections.abc import Iterator

from . import names, values
from .errors import Object, Problem, duplicate, forbidden, invalid, required, unknown, unless_among
from .kinds import Kind

PROBES = ("livenessProbe", "readinessProbe", "startupProbe")
PROTOCOLS = ("SCTP", "TCP", "UDP")
_HANDLERS = ("exec", "httpGet", "tcpSocket", "grpc")
_SPEC = {
    "restartPolicy": "Always",
    "terminationGracePeriodSeconds": 30,
    "dnsPolicy": "ClusterFirst",
    "schedulerName": "default-scheduler",
    "enableServiceLinks": True,
}
_PROBE = {"timeoutSeconds": 1, "periodSeconds": 10, "successThreshold": 1, "failureThreshold": 3}
_FIXED = (
    "pod updates may not change fields other than `spec.containers[*].image`,`spec.initContainers[*].image`,"
    "`spec.activeDeadlineSeconds`,`spec.tolerations` (only additions to existing tolerations),"
    "`spec.terminationGracePeriodSeconds` (allow it to be set to 1 if it was previously negative)"
)


def containers_of(spec: Object) -> list[Object]:
    return [*spec.get("initContainers", ()), *spec.get("containers", ())]


def is_over(pod: Object) -> bool:
    return pod["status"].get("phase") in ("Succeeded", "Failed")


def check_port(field: str, port: int) -> list[Problem]:
    return [] if 0 < port < 65536 else [invalid(field, port, "must be between 1 and 65535, inclusive")]


def _fill_in_container(container: Object) -> None:
    image = container.get("image", "")
    tag = image.partition("@")[0].rpartition("/")[2].partition(":")[2]
    is_latest = tag == "latest" or (image and not tag and "@" not in image)
    container.setdefault("imagePullPolicy", "Always" if is_latest else "IfNotPresent")
    container.setdefault("terminationMessagePath", "/dev/termination-log")
    container.setdefault("terminationMessagePolicy", "File")
    resources = container.setdefault("resources", {})
    for key in resources.keys() & {"limits", "requests"}:
        resources[key] = {name: values.canonical(each) for name, each in resources[key].items()}
    if "limits" in resources:
        resources["requests"] = resources["limits"] | resources.get("requests", {})
    for port in container.get("ports", ()):
        port.setdefault("protocol", "TCP")
    for variable in container.get("env", ()):
        values.check_texts([variable.get("value", "")], "EnvVar.spec.containers.env.value")
        variable.get("valueFrom", {}).get("fieldRef", {}).setdefault("apiVersion", "v1")
    for name in container.keys() & set(PROBES):
        probe = container[name] = _PROBE | container[name]
        if "httpGet" in probe:
            probe["httpGet"] = {"path": "/", "scheme": "HTTP"} | probe["httpGet"]


def _fill_in_volume(volume: Object) -> None:
    if len(volume) == 1:
        volume["emptyDir"] = {}
    volume.get("hostPath", {}).setdefault("type", "")
    for source in volume.keys() & {"configMap", "secret", "projected", "downwardAPI"}:
        volume[source].setdefault("defaultMode", 0o644)
    if size := volume.get("emptyDir", {}).get("sizeLimit"):
        volume["emptyDir"]["sizeLimit"] = values.canonical(size)


def _service_class(spec: Object) -> str:
    wanted = [
        (
            each["resources"].get("requests", {}).get(name, "0"),
            each["resources"].get("limits", {}).get(name, "0"),
        )
        for each in containers_of(spec)
        for name in ("cpu", "memory")
    ]
    if all(pair == ("0", "0") for pair in wanted):
        return "BestEffort"
    is_exact = all(values.amount_of(request) == values.amount_of(limit) != 0 for request, limit in wanted)
    return "Guaranteed" if is_exact else "Burstable"


def _check_own_name(field: str, item: Object) -> list[Problem]:
    return names.check(field, item["name"], names.dns_label) if "name" in item else [required(field)]


def _check_container(field: str, container: Object, volumes: set[str]) -> Iterator[Problem]:
    yield from _check_own_name(f"{field}.name", container)
    if "image" not in container:
        yield required(f"{field}.image")
    for index, port in enumerate(container.get("ports", ())):
        place = f"{field}.ports[{index}]"
        number = port.get("containerPort")
        yield from check_port(f"{place}.containerPort", number) if number else [
            required(f"{place}.containerPort")
        ]
        yield from unless_among(f"{place}.protocol", port["protocol"], PROTOCOLS)
    paths = []
    for index, mount in enumerate(container.get("volumeMounts", ())):
        place, path = f"{field}.volumeMounts[{index}]", mount.get("mountPath", "")
        if mount.get("name") not in volumes:
            yield unknown(f"{place}.name", mount.get("name", ""))
        if not path or path in paths:
            yield invalid(f"{place}.mountPath", path, "must be unique") if path else required(
                f"{place}.mountPath"
            )
        paths.append(path)
        if (inner := mount.get("subPath", "")).startswith("/"):
            yield invalid(f"{field}.volumeMounts.subPath", inner, "must be a relative path")
        if ".." in inner.split("/"):
            yield invalid(f"{field}.volumeMounts.subPath", inner, "must not contain '..'")
    policies = ("Always", "IfNotPresent", "Never")
    yield from unless_among(f"{field}.imagePullPolicy", container["imagePullPolicy"], policies)
    resources = container["resources"]
    for name, limit in resources.get("limits", {}).items():
        if values.amount_of(request := resources["requests"][name]) > values.amount_of(limit):
            why = f"must be less than or equal to {name} limit of {limit}"
            yield invalid(f"{field}.resources.requests", request, why)


def _check_spec(spec: Object) -> Iterator[Problem]:
    volumes: set[str] = set()
    for index, volume in enumerate(spec.get("volumes", ())):
        place = f"spec.volumes[{index}].name"
        problems = _check_own_name(place, volume) + [duplicate(place, volume.get("name"))] * (
            volume.get("name") in volumes
        )
        volumes |= set() if problems else {volume["name"]}
        yield from problems
    if "containers" not in spec:
        yield required("spec.containers")
    seen = set()
    for key in ("containers", "initContainers"):
        for index, container in enumerate(spec.get(key, ())):
            yield from _check_container(f"spec.{key}[{index}]", container, volumes)
            if (name := container.get("name", "")) in seen:
                yield duplicate(f"spec.{key}[{index}].name", name)
            seen.add(name)
            for probe in PROBES:
                if probe in container and container[probe].keys().isdisjoint(_HANDLERS):
                    yield required(f"spec.{key}[{index}].{probe}", "must specify a handler type")
    yield from unless_among("spec.restartPolicy", spec["restartPolicy"], ("Always", "OnFailure", "Never"))
    yield from names.check_labels("spec.nodeSelector", spec.get("nodeSelector", {}))
    if not 0 < (deadline := spec.get("activeDeadlineSeconds", 1)) < 2**31:
        yield invalid("spec.activeDeadlineSeconds", deadline, f"must be between 1 and {2**31 - 1}, inclusive")


def _fixed_part(spec: Object) -> Object:
    without_images = {
        key: [each | {"image": ""} for each in spec.get(key, ())] for key in ("containers", "initContainers")
    }
    return spec | without_images | {"activeDeadlineSeconds": None, "tolerations": None}


def _check_change(new: Object, old: Object) -> Iterator[Problem]:
    for key in ("containers", "initContainers"):
        if len(new.get(key, ())) != len(old.get(key, ())):
            yield forbidden(f"spec.{key}", "pod updates may not add or remove containers")
            return
    deadline, earlier = new.get("activeDeadlineSeconds"), old.get("activeDeadlineSeconds")
    if earlier and deadline and deadline > earlier:
        yield invalid("spec.activeDeadlineSeconds", deadline, "must be less than or equal to previous value")
        return
    if earlier and deadline is None:
        why = "must not update from a positive integer to nil value"
        yield invalid("spec.activeDeadlineSeconds", None, why)
    if _fixed_part(new) != _fixed_part(old):
        yield forbidden("spec", _FIXED)


class Pod(Kind):
    name, plural, short_names = "Pod", "pods", ("po",)
    fields = ("spec.nodeName", "spec.restartPolicy", "spec.schedulerName", "status.phase", "status.podIP")

    def fill_in(self, given: Object) -> None:
        spec = given["spec"] = _SPEC | {"securityContext": {}} | given.get("spec", {})
        for container in containers_of(spec):
            _fill_in_container(container)
        for volume in spec.get("volumes", ()):
            _fill_in_volume(volume)
        if account := spec.get("serviceAccountName") or spec.get("serviceAccount"):
            spec.update(serviceAccountName=account, serviceAccount=account)

    def prepare(self, new: Object, old: Object | None) -> None:
        spec = new["spec"]
        spec.setdefault("priority", 0)
        spec.setdefault("preemptionPolicy", "PreemptLowerPriority")
        tolerations = spec.setdefault("tolerations", [])
        for key in ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"):
            if not any(
                each.get("key", key) == key and each.get("effect", "NoExecute") == "NoExecute"
                for each in tolerations
            ):
                tolerations.append(
                    {"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
                )
        new.setdefault("status", {"phase": "Pending", "qosClass": _service_class(spec)})
        new["metadata"]["generation"] = old["metadata"]["generation"] + (spec != old["spec"]) if old else 1

    def check(self, new: Object, old: Object | None) -> Iterator[Problem]:
        yield from _check_spec(new["spec"])
        if old:
            yield from _check_change(new["spec"], old["spec"])
