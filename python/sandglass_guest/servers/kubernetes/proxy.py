"""Where a Pod's address, a Service's name and a node port lead. A Service's routes lag behind its objects."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial

from ...engine import ask
from . import container, services
from .controllers import Timer
from .errors import Object
from .kubelet import Kubelet, PodLife
from .selectors import labels_of
from .store import POD, SERVICE, Change, Store, is_being_deleted, key_of

_LAG = 0.1
# No sandbox has ever had this address.
_NOWHERE = -(1 << 19)


def _selects(service: Object, pod: Object) -> bool:
    return (
        key_of(service)[0] == key_of(pod)[0] and service["spec"]["selector"].items() <= labels_of(pod).items()
    )


def _is_ready(pod: Object) -> bool:
    conditions = pod["status"].get("conditions", ())
    return not is_being_deleted(pod) and any(
        (each["type"], each["status"]) == ("Ready", "True") for each in conditions
    )


@dataclass
class _Route:
    """One life of a Service."""

    service: Object
    # Whether it was made for one caller's sandbox, and has had no other.
    is_accessory: bool
    is_left_over: bool | None = None
    is_stored: bool = True
    is_open: bool = False
    endpoints: list[PodLife] = field(default_factory=list)
    # The last Pod that it has selected, ready or not.
    last: PodLife | None = None
    requests: int = 0


class Proxy:
    def __init__(self, store: Store, kubelet: Kubelet, later: Timer) -> None:
        self._store, self._kubelet, self._later = store, kubelet, later
        # The latest for each name, address and node port.
        self._routes: dict[str | int, _Route] = {}
        self._by_key: dict[tuple[str, str], _Route] = {}
        # A fault keeps each of these out of its Services for now.
        self._late: set[PodLife] = set()
        store.observers.append(self._notice)

    def _notice(self, change: Change) -> None:
        new = change.new
        if change.kind is SERVICE:
            self._update(self._route_for(change))
        elif change.kind is POD:
            life = self._kubelet.pods[key_of(new)]
            routes = [
                each
                for each in self._by_key.values()
                if each.is_stored
                and (_selects(each.service, new) or life is each.last or life in each.endpoints)
            ]
            if routes and _is_ready(new) and not _is_ready(change.old or new):
                if lag := ask("kubernetes_strike", "endpoints-lag", life.number):
                    self._late.add(life)
                    self._later(lag, partial(self._catch_up, life, routes))
            for route in routes:
                self._update(route)

    def _catch_up(self, life: PodLife, routes: list[_Route]) -> None:
        self._late.discard(life)
        for route in routes:
            self._update(route)

    def _route_for(self, change: Change) -> _Route:
        service, (namespace, name) = change.new, key_of(change.new)
        if change.old is None:
            earlier = self._by_key.get((namespace, name))
            is_accessory = ask("origin") >= 0 and not services.is_headless(service)
            self._by_key[namespace, name] = _Route(
                service, is_accessory, last=earlier.last if earlier else None
            )
        route = self._by_key[namespace, name]
        route.service, route.is_stored = service, not change.is_removal
        names = [name, *(f"{name}.{namespace}{each}" for each in ("", ".svc", ".svc.cluster.local"))]
        self._routes.update(
            dict.fromkeys([*names, service["spec"]["clusterIP"], *services.node_ports_of(service)], route)
        )
        return route

    def _update(self, route: _Route) -> None:
        service = route.service
        pods = [
            each for each in self._kubelet.pods.values() if each.is_stored and _selects(service, each.pod)
        ]
        for each in pods if route.is_stored else ():
            route.is_accessory &= route.last is None or key_of(route.last.pod) == key_of(each.pod)
            route.last, each.has_service = each, True
        is_left_over = route.is_accessory and route.is_stored and not pods
        if is_left_over != route.is_left_over and (route.is_accessory or route.is_left_over):
            route.is_left_over = is_left_over
            ask(
                "kubernetes_accessory",
                f"Service {key_of(service)[1]}#{service['metadata']['uid']}",
                is_left_over,
            )
        is_open, takes_any = route.is_stored, service["spec"].get("publishNotReadyAddresses")
        endpoints = [each for each in pods if takes_any or (_is_ready(each.pod) and each not in self._late)]
        self._later(_LAG, lambda: vars(route).update(is_open=is_open, endpoints=endpoints))

    def pod_behind(self, service: tuple[str, str]) -> PodLife | None:
        return self._by_key[service].last if service in self._by_key else None

    def address_of(self, host: str, port: int, is_node: bool) -> int:
        """Zero if the host is not the cluster's. Negative if there is no way to the Pod behind it."""
        route = self._routes.get(port if is_node else host.removesuffix("."))
        if route is None:
            life = next((each for each in reversed(self._kubelet.pods.values()) if each.ip == host), None)
            return (
                0
                if life is None
                else life.address
                if container.listens_on(life.container, port)
                else -life.address
            )
        ports = [
            each
            for each in route.service["spec"].get("ports", ())
            if each.get("nodePort" if is_node else "port") == port
        ]
        target = port if services.is_headless(route.service) else ports[0]["targetPort"] if ports else None
        reached = [
            each
            for each in route.endpoints
            if route.is_open and target and container.listens_on(each.container, target)
        ]
        if not reached:
            return -route.last.address if route.last else _NOWHERE
        route.requests += 1
        return reached[route.requests % len(reached)].address
