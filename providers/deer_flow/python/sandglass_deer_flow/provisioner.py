"""Starts the checkout's own provisioner, as its Compose file and Helm chart do."""

from __future__ import annotations

from typing import Any

from sandglass import Server
from sandglass_guest import engine, refusal
from sandglass_guest.servers.kubernetes import addresses

SETTINGS = {"provisioner_url": "http://provisioner:8002", "provisioner_api_key": "valid"}
_FILE = "docker/provisioner/app.py"


def servers(deployment: dict[str, Any], home: str) -> list[Server]:
    """With none, the built-in provisioner answers."""
    is_in_tree = engine.current.life.loader.sources.name_file(_FILE) is not None
    if addresses.book.has_cluster:
        if not is_in_tree:
            refusal.fail(f"this run needs the checkout's {_FILE}, which it does not have")
        environment = {
            "PROVISIONER_API_KEY": SETTINGS["provisioner_api_key"],
            "SANDBOX_SERVICE_TYPE": deployment.get("service_type", "ClusterIP"),
            "DEER_FLOW_HOST_BASE_DIR": home,
            "THREADS_HOST_PATH": f"{home}/threads",
        }
        if not deployment.get("host_paths"):
            environment |= {"SKILLS_PVC_NAME": "skills", "USERDATA_PVC_NAME": "home"}
        return [Server("provisioner:8002", f"{_FILE}:app", environment)]
    if is_in_tree and not deployment.get("built_in_provisioner"):
        if not (lacking := [each for each in ("fastapi", "kubernetes") if not refusal.is_installed(each)]):
            engine.call("need_real", f"{_FILE} runs on the real package kubernetes", "kubernetes")
        engine.ask(
            "note",
            f"the built-in provisioner ran in place of {_FILE}, "
            f"since this Python lacks {' and '.join(lacking)}",
        )
    return []
