"""A Service as the API server has it, with the addresses and node ports that it is given."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from ipaddress import IPv4Address
from itertools import count

from . import names, values
from .errors import (
    NotModelled,
    Object,
    Problem,
    duplicate,
    forbidden,
    invalid,
    reject_if_any,
    required,
    unless_among,
)
from .kinds import Kind
from .pods import PROTOCOLS, check_port

NODE_PORTS = range(30000, 32768)
ADDRESSES = range(int(IPv4Address("10.96.1.1")), int(IPv4Address("10.96.255.255")))
_DRY_ADDRESS = "10.96.0.0"
_TYPES = ("ClusterIP", "ExternalName", "LoadBalancer", "NodePort")
# Takes the numbers to choose from, and those that are taken.
Chooser = Callable[[range, set[int]], int]


def node_ports_of(service: Object) -> list[int]:
    return [each["nodePort"] for each in service["spec"].get("ports", ()) if "nodePort" in each]


def is_headless(service: Object) -> bool:
    return bool(service["spec"].get("clusterIP") == "None")


def allocate(new: Object, old: Object | None, others: Sequence[Object], choose: Chooser | None) -> None:
    """`others` are the cluster's other Services. A dry run has no chooser, and gets placeholders."""
    spec = new["spec"]
    if "clusterIP" not in spec:
        if "name" not in new["metadata"]:
            raise NotModelled("a Service with no name, on which the real server times out")
        taken = {int(IPv4Address(each["spec"]["clusterIP"])) for each in others if not is_headless(each)}
        spec["clusterIP"] = str(IPv4Address(choose(ADDRESSES, taken))) if choose else _DRY_ADDRESS
    elif not old and not is_headless(new):
        raise NotModelled("a Service with a clusterIP of its own choosing")
    spec["clusterIPs"] = [spec["clusterIP"]]
    taken = {port for each in others for port in node_ports_of(each)}
    for index, port in enumerate(spec.get("ports", ()) if spec["type"] == "NodePort" else ()):
        if not (number := port.get("nodePort")):
            last = max((each["nodePort"] for each in spec["ports"][:index]), default=NODE_PORTS.stop)
            port["nodePort"] = (
                choose(NODE_PORTS, taken | set(node_ports_of(new)))
                if choose
                else next(each for each in count(last + 1) if each not in taken)
            )
            continue
        if number in taken or number not in NODE_PORTS:
            out_of_range = "not in the valid range. The range of valid ports is 30000-32767"
            why = f"provided port is {'already allocated' if number in taken else out_of_range}"
            problem = invalid(f"spec.ports[{index}].nodePort", number, why)
            reject_if_any([problem], "Service", "", new["metadata"].get("name", ""))


def _check_ports(spec: Object) -> Iterator[Problem]:
    ports, seen = spec.get("ports", ()), set()
    for index, port in enumerate(ports):
        field = f"spec.ports[{index}]"
        if "name" in port:
            yield from names.check(f"{field}.name", port["name"], names.dns_label)
            yield from [duplicate(f"{field}.name", port["name"])] * (port["name"] in seen)
            seen.add(port["name"])
        elif len(ports) > 1:
            yield required(f"{field}.name")
        yield from check_port(f"{field}.port", port["port"])
        yield from unless_among(f"{field}.protocol", port["protocol"], PROTOCOLS)
        if isinstance(port["targetPort"], int):
            yield from check_port(f"{field}.targetPort", port["targetPort"])


class Service(Kind):
    name, plural, short_names = "Service", "services", ("svc",)
    name_rule = staticmethod(names.service_name)
    fields = ("spec.clusterIP", "spec.type")
    is_made_by_update = True

    def fill_in(self, given: Object) -> None:
        defaults = {"type": "ClusterIP", "sessionAffinity": "None", "internalTrafficPolicy": "Cluster"}
        spec = given["spec"] = defaults | given.get("spec", {})
        if spec["type"] in ("ExternalName", "LoadBalancer") or "selector" not in spec:
            raise NotModelled("a Service with no selector, or of the type LoadBalancer or ExternalName")
        values.check_texts(spec["selector"].values(), "ServiceSpec.spec.selector")
        if spec["type"] == "NodePort":
            spec.setdefault("externalTrafficPolicy", "Cluster")
        for port in spec.get("ports", ()):
            port.setdefault("protocol", "TCP")
            port.setdefault("targetPort", port.setdefault("port", 0))

    def prepare(self, new: Object, old: Object | None) -> None:
        spec = new["spec"]
        spec.update(ipFamilies=["IPv4"], ipFamilyPolicy="SingleStack")
        new["status"] = {"loadBalancer": {}}
        if not old:
            return
        # What the server has given stays, unless the type no longer has a use for it.
        spec.setdefault("clusterIP", old["spec"]["clusterIP"])
        given = {
            each.get("name"): each["nodePort"] for each in old["spec"].get("ports", ()) if "nodePort" in each
        }
        if spec["type"] == "NodePort":
            for port in spec.get("ports", ()):
                if port.get("name") in given and given[port.get("name")] not in node_ports_of(new):
                    port.setdefault("nodePort", given[port.get("name")])
        elif given:
            spec.pop("externalTrafficPolicy", None)
            for port in spec.get("ports", ()) if set(node_ports_of(new)) <= set(given.values()) else ():
                port.pop("nodePort", None)

    def check(self, new: Object, old: Object | None) -> Iterator[Problem]:
        spec = new["spec"]
        if old and spec["clusterIP"] != old["spec"]["clusterIP"]:
            yield invalid("spec.clusterIPs[0]", spec["clusterIPs"], "may not change once set")
        if "ports" not in spec and not is_headless(new):
            yield required("spec.ports")
        if spec["type"] == "NodePort" and is_headless(new):
            yield invalid("spec.clusterIPs[0]", "None", "may not be set to 'None' for NodePort services")
        yield from _check_ports(spec)
        yield from names.check_labels("spec.selector", spec["selector"])
        yield from unless_among("spec.type", spec["type"], _TYPES)
        for index, port in enumerate(spec.get("ports", ()) if spec["type"] == "ClusterIP" else ()):
            if "nodePort" in port:
                yield forbidden(f"spec.ports[{index}].nodePort", "may not be used when `type` is 'ClusterIP'")
