"""A Pod's life, as Kubernetes' documentation has it: scheduling, probes, restarts and the grace period."""

from __future__ import annotations

import math
from collections.abc import Callable
from enum import IntEnum
from ipaddress import IPv4Address

from ... import engine
from ...contents import files
from ...engine import NOW, ask, call, shared
from ...life import Life
from ...machine.clock import EPOCH
from ...tasks import Origin, WaitQueue, in_background, origin_abroad
from .. import shell
from . import addresses, container, pod_status, preparation, rest
from .container import Ending, Probe
from .controllers import claims_of
from .errors import Object
from .store import CLAIM, POD, Change, Store, is_being_deleted, key_of

_TO_SCHEDULE = 0.02
_LEAST_GRACE = 2
_TO_NOTICE_LOST_NODE = 50
_TO_GIVE_UP_ON_NODE = 300
_LONGEST_BACK_OFF = 300
_FORGIVEN_AFTER = 600
_A_DAY = 86400.0


class Cause(IntEnum):
    """As the engine numbers them."""

    STOPPED, DIED, EVICTED, LIFETIME, EXITED = range(5)


def _now() -> float:
    return EPOCH + shared[NOW] / 1e6


class PodLife:
    def __init__(self, kubelet: Kubelet, pod: Object, address: str) -> None:
        self._kubelet, self._store, self.pod, self.ip = kubelet, kubelet.store, pod, address
        self.container = container.main_container(pod)
        # Whether it is still in the store; and whether a Service has led to it.
        self.is_stored, self.has_service = True, False
        self.is_running = False
        self.log = b""
        self._state, self._restarts = pod_status.waiting("ContainerCreating"), 0
        self._last_state: Object = {}
        self._fate: tuple[int, float] | None = None
        # When a Pod that is being deleted has wound down.
        self._gone_at = math.inf
        self._deleted_code = 0
        self._job: Origin | None = None
        script = container.script_of(self.container)
        if (command := shell.understand(script)).request == "command":
            engine.current.life.commands_due.discard(command.caller or 0)
            self._job = command.caller or 0, origin_abroad()[1]
        self.number = -1
        self.address: int
        self._bound_at = _now() + _TO_SCHEDULE + (ask("kubernetes_strike", "pod-pending", -1) or 0)
        self._start_container(self._bound_at - _TO_SCHEDULE - _now())
        self._task = in_background(self._live, life=kubelet.life)

    def _start_container(self, delay: float) -> None:
        self._id = f"{self._store.surroundings.unique():032x}"
        name, image, self._fate = self.pod["metadata"]["name"], self.container["image"], None
        self.number, self.address, up_at = ask(
            "container_start", name, image, self._id, container.config_of(self.pod), self.number, delay
        )
        self._up_at = EPOCH + up_at
        # A server needs half of that time itself.
        is_server = container.has_server(self.container) and self._job is None
        self._started_at = (_now() + delay + self._up_at) / 2 if is_server else self._up_at

    def notice(self, change: Change) -> None:
        """It runs in the name of whoever has made the change."""
        old, self.pod, self.is_stored = self.pod["metadata"], change.new, not change.is_removal
        new = self.pod["metadata"]
        if new.get("labels") != old.get("labels"):
            ask("container_describe", self.number, container.config_of(self.pod))
        if engine.current is self._task:
            return
        if (grace := new.get("deletionGracePeriodSeconds")) != old.get("deletionGracePeriodSeconds"):
            self._stop(max(grace, _LEAST_GRACE))
        engine.unpark(self._task)

    def _stop(self, grace: float) -> None:
        takes = (
            grace
            if container.ignores_signals(self.container)
            else min(ask("container_stop_time", self.number), grace)
        )
        takes, self._deleted_code = takes * self.is_running, 137 if takes == grace else 143
        # Behind a Service it is out of reach from now on, however long it takes to wind down.
        ask("container_stop", self.number, 0.0 if self.has_service else float(takes))
        stays = ask("kubernetes_strike", "pod-terminating", self.number) or 0
        self._gone_at = min(self._gone_at, _now() + takes + stays)

    def _wait(self, until: float) -> None:
        """Or until something happens. It has a timeout, since a wait with none would be taken for a hang."""
        self._fate = call("container_await_fate", self.number, min(max(until - _now(), 0) + 1e-6, _A_DAY))

    def _sleep(self, until: float, is_over: Callable[[], object] = bool) -> bool:
        """Returns whether it has come to that time."""
        while _now() < until and not is_over():
            self._wait(until)
        return not is_over()

    def _is_cut_short(self) -> bool:
        return self._fate is not None or is_being_deleted(self.pod)

    def _write(self, pod: Object) -> None:
        if self.is_stored:
            self._store.write(POD, pod)

    def _report(self, phase: str, is_ready: bool = False, **more: str) -> None:
        of_containers = {
            "restartCount": self._restarts,
            "lastState": self._last_state,
            "containerID": f"containerd://{self._id}",
        }
        pod = pod_status.reported(self.pod, phase, self._state, is_ready, self.ip, _now(), **of_containers)
        self._write(pod | {"status": pod["status"] | more})

    def _live(self) -> None:
        self._schedule()
        failures, deadline = 0, _now() + self.pod["spec"].get("activeDeadlineSeconds", math.inf)
        self._prepare(deadline)
        while True:
            code, reason = self._run(deadline)
            cause, lost_for = self._fate or (Cause.STOPPED, 0)
            if lost_for:
                self._be_lost(lost_for)
                cause, code, reason = Cause.DIED, 255, "Unknown"
            if is_being_deleted(self.pod):
                break
            self._state = pod_status.terminated(code, min(self._started_at, _now()), _now(), reason)
            if cause == Cause.EVICTED:
                self._report("Failed", reason="Evicted", message="The node was low on resource: memory. ")
            elif cause == Cause.LIFETIME:
                why = "Pod was active on the node longer than the specified deadline"
                self._report("Failed", reason="DeadlineExceeded", message=why)
            elif self.pod["spec"]["restartPolicy"] not in ("Always", "OnFailure" * bool(code)):
                self._report("Failed" if code else "Succeeded")
            else:
                failures = 1 if _now() - self._started_at > _FORGIVEN_AFTER else failures + 1
                if self._restart(min(5 * 2 ** (failures - 1), _LONGEST_BACK_OFF) * (failures > 1)):
                    continue
            break
        self._sleep(math.inf, lambda: is_being_deleted(self.pod))
        while _now() < self._gone_at < math.inf:
            self._wait(self._gone_at)
        if self.is_stored and "nodeName" in self.pod["spec"]:
            if "terminated" not in self._state:
                self._state = pod_status.terminated(self._deleted_code, min(self._started_at, _now()), _now())
                self._report("Failed")
            self._store.delete(POD, *key_of(self.pod), {"gracePeriodSeconds": 0})

    def _schedule(self) -> None:
        if (
            self._sleep(min(self._bound_at, _now() + _TO_SCHEDULE), self._is_cut_short)
            and _now() < self._bound_at
        ):
            why = {"reason": "Unschedulable", "message": "0/1 nodes are available: 1 Insufficient cpu."}
            self._write(
                self.pod
                | {"status": rest.with_condition(self.pod["status"], "PodScheduled", False, _now(), **why)}
            )
        if not self._sleep(self._bound_at, lambda: is_being_deleted(self.pod)):
            return
        if "nodeName" not in self.pod["spec"]:
            rest.bind(self._store, self.pod, "node")
        for name in claims_of(self.pod):
            if (claim := self._store.find(CLAIM, key_of(self.pod)[0], name)) and claim["status"][
                "phase"
            ] != "Bound":
                bound = {
                    "phase": "Bound",
                    "accessModes": claim["spec"]["accessModes"],
                    "capacity": claim["spec"]["resources"]["requests"],
                }
                self._store.write(CLAIM, claim | {"status": bound})
        self._report("Pending")

    def _prepare(self, deadline: float) -> None:
        began = _now()
        self._kubelet.preparing.append(self._task)
        self._sleep(
            deadline, lambda: self._is_cut_short() or not preparation.lacks_something(self._store, self.pod)
        )
        self._kubelet.preparing.remove(self._task)
        if not self._is_cut_short() and _now() < deadline:
            delay = _now() - began + preparation.run_init_containers(self.pod, self._id)
            self._started_at, self._up_at = self._started_at + delay, self._up_at + delay

    def _restart(self, back_off: float) -> bool:
        """False if the Pod is deleted first."""
        self._last_state, self._state = (
            self._state,
            pod_status.waiting("CrashLoopBackOff") if back_off else self._state,
        )
        self._report("Running")
        if not self._sleep(_now() + back_off, lambda: is_being_deleted(self.pod)):
            return False
        self._restarts += 1
        self._start_container(0.0)
        return True

    def _be_lost(self, seconds: float) -> None:
        """Nobody reports on it. The control plane marks it as not ready, and later deletes it."""
        lost_at = _now()
        if seconds > _TO_NOTICE_LOST_NODE:
            self._sleep(lost_at + _TO_NOTICE_LOST_NODE)
            self._write(
                self.pod | {"status": rest.with_condition(self.pod["status"], "Ready", False, _now())}
            )
        if seconds > _TO_NOTICE_LOST_NODE + _TO_GIVE_UP_ON_NODE:
            self._sleep(lost_at + _TO_NOTICE_LOST_NODE + _TO_GIVE_UP_ON_NODE)
            if self.is_stored:
                self._store.delete(POD, *key_of(self.pod), {})
        self._sleep(lost_at + seconds)

    def _run(self, deadline: float) -> tuple[int, str]:
        """One life of the container. Returns its exit code, and the reason if that is a special one."""
        if self._sleep(min(self._started_at, deadline), self._is_cut_short) and _now() < deadline:
            contents = files.of_container(self._id, container.config_of(self.pod))
            self.is_running, self._state, self.log = True, pod_status.running(_now()), b""
            preparation.run_start_hook(self.container, contents)
            ending = (
                self._run_job(self._job) if self._job else container.run_command(self.container, contents)
            )
            contents.on_change = (
                lambda: engine.unpark(self._task) if engine.current is not self._task else None
            )
            outcome = self._watch(contents, ending, deadline)
        else:
            outcome = (Cause.LIFETIME, 137) if not self._is_cut_short() else None
        if outcome:
            ask("container_end", self.number, int(outcome[0]))
        while not self._fate:
            self._wait(_now() if outcome else math.inf)
        self.is_running = False
        self._kubelet.changed.wake_in_every_life()
        return (outcome[1], "") if outcome else (137, "OOMKilled" * (self._fate[0] == Cause.DIED))

    def _run_job(self, works_for: Origin) -> Ending:
        """Its command is the tool call."""
        self._report("Running", True)
        results: list[shell.Result] = []

        def work() -> None:
            engine.current.life.commands_due.add(works_for[0])
            results.append(shell.run(self.address, container.script_of(self.container), None, "execute"))
            engine.unpark(self._task)

        in_background(work, works_for)
        self._sleep(math.inf, lambda: results)
        printed = (results[0].stdout + results[0].stderr).encode(errors="replace")
        return Ending(results[0].exit_code, _now() - self._started_at - 1e-6, printed)

    def _watch(
        self, contents: files.Contents, ending: Ending | None, deadline: float
    ) -> tuple[Cause, int] | None:
        """Makes its probes until it ends. Returns how the node ends it, unless something else does."""
        exits_at = self._started_at + ending.after if ending else math.inf
        self.log = ending.printed if ending else b""
        is_ready, probes = False, self._probes("startupProbe") or self._probes(
            "livenessProbe", "readinessProbe"
        )
        while not self._fate:
            if _now() >= min(exits_at, deadline):
                return (
                    (Cause.EXITED, ending.code) if ending and exits_at <= deadline else (Cause.LIFETIME, 137)
                )
            for probe in probes.values():
                probe.observe(contents, _now() >= self._up_at, _now())
            verdicts = {name: each.passes for name, each in probes.items() if each.verdict_at() <= _now()}
            if False in (
                verdicts.get("startupProbe"),
                verdicts.get("livenessProbe"),
            ) and not is_being_deleted(self.pod):
                return Cause.DIED, 137
            if verdicts.get("startupProbe"):
                probes = self._probes("livenessProbe", "readinessProbe")
                continue
            is_ready = (
                verdicts.get("readinessProbe", is_ready)
                if "readinessProbe" in probes
                else "startupProbe" not in probes
            )
            self._report("Running", is_ready)
            coming = [self._up_at, exits_at, deadline, *(each.verdict_at() for each in probes.values())]
            self._wait(min(each for each in [*coming, math.inf] if each > _now()))
        return None

    def _probes(self, *names: str) -> dict[str, Probe]:
        delays = {
            name: self.container[name].get("initialDelaySeconds", 0)
            for name in names
            if name in self.container
        }
        return {
            name: Probe(self.container, name, max(self._started_at + delay, _now()))
            for name, delay in delays.items()
        }


class Kubelet:
    def __init__(self, store: Store, life: Life, changed: WaitQueue) -> None:
        self.store, self.life, self.changed = store, life, changed
        # The latest of each name, whether or not it is still there.
        self.pods: dict[tuple[str, str], PodLife] = {}
        # The tasks of Pods that wait for a Secret or a ConfigMap.
        self.preparing: list[engine.Task] = []
        store.observers.append(self._notice)

    def _notice(self, change: Change) -> None:
        if change.kind is not POD:
            for task in self.preparing:
                engine.unpark(task)
            return
        if change.old is not None:
            self.pods[key_of(change.new)].notice(change)
            return
        taken = {
            int(IPv4Address(each.ip)) for each in self.pods.values() if each.is_stored or each.is_running
        }
        address = str(IPv4Address(self.store.surroundings.choose(addresses.OF_PODS, taken)))
        # The last in the table is the newest.
        self.pods.pop(key_of(change.new), None)
        self.pods[key_of(change.new)] = PodLife(self, change.new, address)
