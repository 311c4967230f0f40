"""What a process has, to find the cluster by: a kubeconfig, and the account and variables of a Pod."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

from ...loading.libraries import when_imported
from ...machine.patching import after_each_run
from . import addresses

_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"
_CLUSTER = {"server": f"https://{addresses.API_SERVER}", "certificate-authority": f"{_ACCOUNT}/ca.crt"}
_CONFIG = {
    "apiVersion": "v1",
    "kind": "Config",
    "current-context": "default",
    "clusters": [{"name": "default", "cluster": _CLUSTER}],
    "users": [{"name": "default", "user": {"token": "valid"}}],
    "contexts": [
        {"name": "default", "context": {"cluster": "default", "user": "default", "namespace": "default"}}
    ],
}


def provide() -> None:
    """For the running life. What it has already is left alone."""
    for name, value in (
        ("HOME", "/root"),
        ("KUBERNETES_SERVICE_HOST", addresses.API_SERVER),
        ("KUBERNETES_SERVICE_PORT", "443"),
    ):
        os.environ.setdefault(name, value)
    configs = [
        f"{os.environ['HOME']}/.kube/config",
        *filter(None, os.environ.get("KUBECONFIG", "").split(":")),
    ]
    files = {
        f"{_ACCOUNT}/token": "valid",
        f"{_ACCOUNT}/ca.crt": "certificate",
        f"{_ACCOUNT}/namespace": "default",
    }
    for name, text in (
        files | dict.fromkeys(configs, json.dumps(_CONFIG)) | {"/usr/bin/kubectl": ""}
    ).items():
        if not (path := Path(name)).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(0o755)
            path.write_text(text)


def _forget_between_runs(module: Any) -> None:
    after_each_run.append(lambda: setattr(module.Configuration, "_default", None))


for _package in ("kubernetes", "kubernetes_asyncio"):
    when_imported(f"{_package}.client.configuration", _forget_between_runs)
