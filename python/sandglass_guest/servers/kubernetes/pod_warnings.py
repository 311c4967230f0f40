"""What the API server says of a new Pod that is valid, but is likely to be a mistake. kubectl prints it."""

from __future__ import annotations

from collections.abc import Iterator

from .errors import Object


def _of_variables(field: str, container: Object) -> Iterator[str]:
    seen = set()
    for index, variable in enumerate(container.get("env", ())):
        name, value = variable["name"], variable.get("value", "")
        if name in seen and (value == f"$({name})" or f"$({name})" not in value):
            yield (
                f'{field}.env[{index}]: hides previous definition of "{name}", '
                "which may be dropped when using apply"
            )
        seen.add(name)


def _of_ports(ports: dict[str, Object]) -> Iterator[str]:
    earlier: dict[str, Object] = {}
    for field, port in ports.items():
        for place, other in earlier.items():
            if all(port[key] == other[key] for key in ("containerPort", "protocol")):
                if all(port.get(key) == other.get(key) for key in ("hostPort", "hostIP")):
                    yield f"{field}: duplicate port definition with {place}"
                elif not port.get("hostPort") or not other.get("hostPort"):
                    yield f"{field}: overlapping port definition with {place}"
        earlier[field] = port
    named: dict[str, str] = {}
    for field, port in ports.items():
        if "name" in port and (first := named.setdefault(port["name"], field)) != field:
            yield (
                f'{field}: duplicate port name "{port["name"]}" with {first}, '
                f"services and probes that select ports by name will use {first}"
            )


def pod_warnings(spec: Object) -> Iterator[str]:
    containers = {
        f"spec.{key}[{index}]": each
        for key in ("initContainers", "containers")
        for index, each in enumerate(spec.get(key, ()))
    }
    for field, container in containers.items():
        yield from _of_variables(field, container)
    yield from _of_ports(
        {
            f"{field}.ports[{index}]": port
            for field, container in containers.items()
            for index, port in enumerate(container.get("ports", ()))
        }
    )
