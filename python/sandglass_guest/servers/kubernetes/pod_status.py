"""What a node reports of a Pod."""

from __future__ import annotations

from . import addresses
from .errors import Object
from .rest import with_condition
from .values import timestamp


def waiting(reason: str) -> Object:
    return {"waiting": {"reason": reason}}


def running(since: float) -> Object:
    return {"running": {"startedAt": timestamp(since)}}


def terminated(code: int, since: float, until: float, reason: str = "") -> Object:
    reason = reason or ("Error" if code else "Completed")
    return {
        "terminated": {
            "exitCode": code,
            "reason": reason,
            "startedAt": timestamp(since),
            "finishedAt": timestamp(until),
        }
    }


def _of_container(container: Object, state: Object, is_ready: bool, **more: object) -> Object:
    facts = {"name": container["name"], "image": container["image"], "imageID": container["image"]}
    return facts | {
        "state": state,
        "lastState": {},
        "ready": is_ready,
        "started": "running" in state,
        "restartCount": 0,
        **more,
    }


def reported(
    pod: Object, phase: str, state: Object, is_ready: bool, address: str, now: float, **of_containers: object
) -> Object:
    """The Pod with that status."""
    spec = pod["spec"]
    status = {"startTime": timestamp(now)} | pod["status"] | {"phase": phase, "hostIP": addresses.NODE}
    status["hostIPs"] = [{"ip": addresses.NODE}]
    if phase != "Pending":
        status |= {"podIP": address, "podIPs": [{"ip": address}]}
    why = (
        {}
        if is_ready
        else {"reason": {"Succeeded": "PodCompleted", "Failed": "PodFailed"}.get(phase, "ContainersNotReady")}
    )
    status = with_condition(status, "PodReadyToStartContainers", phase == "Running", now)
    status = with_condition(status, "Initialized", phase != "Pending" or "initContainers" not in spec, now)
    for kind in ("Ready", "ContainersReady"):
        status = with_condition(status, kind, is_ready, now, **why)
    status["containerStatuses"] = [
        _of_container(each, state, is_ready, **of_containers) for each in spec["containers"]
    ]
    if "initContainers" in spec and pod["status"].get("phase") == "Pending":
        done = waiting("PodInitializing") if phase == "Pending" else terminated(0, now, now)
        status["initContainerStatuses"] = [
            _of_container(each, done, phase != "Pending") for each in spec["initContainers"]
        ]
    return pod | {"status": status}
