"""What comes before a Pod's main container: its Secrets and ConfigMaps, init containers and hook."""

from __future__ import annotations

from collections.abc import Iterator

from ...contents import files
from ...refusal import refuse
from . import container
from .errors import Object
from .store import Store, key_of

_REFERENCES = {
    "secret": "Secret",
    "secretRef": "Secret",
    "secretKeyRef": "Secret",
    "configMap": "ConfigMap",
    "configMapRef": "ConfigMap",
    "configMapKeyRef": "ConfigMap",
}


def _references(part: object) -> Iterator[tuple[str, str]]:
    if isinstance(part, list):
        for each in part:
            yield from _references(each)
    elif isinstance(part, dict):
        for key, each in part.items():
            if key not in _REFERENCES or not isinstance(each, dict):
                yield from _references(each)
            elif not each.get("optional"):
                yield _REFERENCES[key], each.get("secretName", each.get("name", ""))


def lacks_something(store: Store, pod: Object) -> bool:
    """One that the run has never heard of is taken to be there, unless it is named after this very Pod."""
    namespace, own_name = key_of(pod)
    for kind, name in _references(pod["spec"]):
        changes = (
            each
            for each in reversed(store.history)
            if each.kind.name == kind and key_of(each.new) == (namespace, name)
        )
        last = next(changes, None)
        if last.is_removal if last else own_name in name:
            return True
    return False


def _run(what: str, command: Object, contents: files.Contents) -> float | None:
    """How long it takes. None if it cannot be run, and so is taken to succeed."""
    ending = container.run_command(command, contents)
    if ending and ending.code:
        refuse(f"in Kubernetes, {what} that fails; this one exits with {ending.code}")
    return ending.after if ending else None


def run_init_containers(pod: Object, container_id: str) -> float:
    """Returns how long they take. Sidecars are taken to run beside the main container."""
    takes = 0.0
    for each in pod["spec"].get("initContainers", ()):
        if each.get("restartPolicy") == "Always":
            continue
        contents = files.of_container(f"{container_id}/{each['name']}", container.config_of(pod, each))
        seconds = _run("an init container", each, contents)
        takes += seconds or 0
        if seconds is None and each.get("volumeMounts"):
            files.of_container(container_id, container.config_of(pod)).note_unknown_command()
    return takes


def run_start_hook(main: Object, contents: files.Contents) -> None:
    if hook := main.get("lifecycle", {}).get("postStart", {}).get("exec"):
        _run("a postStart hook", hook, contents)
