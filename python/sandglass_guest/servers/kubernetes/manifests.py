"""The objects that kubectl sends: from a file, or from its own words."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from . import printing
from .command_line import CommandLine, kind_named
from .errors import NotModelled, Object
from .kinds import Kind

APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def documents(text: bytes) -> list[Any]:
    try:
        return [json.loads(text)]
    except ValueError:
        if not find_spec("yaml"):
            raise NotModelled("YAML for kubectl, unless this Python has PyYAML") from None
    yaml = import_module("yaml")
    try:
        return list(filter(None, yaml.safe_load_all(text)))
    except yaml.YAMLError as error:
        raise NotModelled(f"kubectl's error for YAML that it cannot read: {error}") from None


def read(text: bytes) -> Iterator[tuple[Kind, Object]]:
    for document in documents(text):
        if not isinstance(document, dict) or "kind" not in document:
            raise NotModelled("kubectl's error for a manifest with no kind")
        for each in document["items"] if document["kind"].endswith("List") else [document]:
            yield kind_named(each["kind"]), each


def _pairs(texts: Sequence[str]) -> dict[str, str]:
    return dict(each.partition("=")[::2] for each in texts)


def from_words(words: Sequence[str], literals: Sequence[str]) -> tuple[Kind, Object]:
    kind = kind_named(words[0])
    section = {"Namespace": "spec", "ConfigMap": "data", "Secret": "stringData"}.get(kind.name)
    if not section or (kind.name == "Secret" and words[1] != "generic"):
        raise NotModelled(f"kubectl create {' '.join(words[:-1])}")
    return kind, {"metadata": {"name": words[-1]}, section: _pairs(literals)}


def to_run(line: CommandLine) -> Object:
    name, labels = line.operands[1], line.get("labels") or line.get("selector")
    container = {
        "name": name,
        "image": line.get("image"),
        "command" if line.has("command") else "args": line.operands[2:] + line.rest,
        "env": [{"name": key, "value": value} for key, value in _pairs(line.flags.get("env", ())).items()],
        "ports": [{"containerPort": int(each)} for each in line.flags.get("port", ())],
        "imagePullPolicy": line.get("image-pull-policy"),
    }
    return {
        "metadata": {"name": name, "labels": _pairs(labels.split(",")) if labels else {"run": name}},
        "spec": {"containers": [container], "restartPolicy": line.get("restart")},
    }


def as_applied(manifest: Object, namespace: str) -> Object:
    """With itself in an annotation."""
    metadata: Object = {
        "annotations": {},
        **manifest["metadata"],
        **({"namespace": namespace} if namespace else {}),
    }
    recorded = printing.as_text(manifest | {"metadata": metadata}) + "\n"
    return manifest | {"metadata": metadata | {"annotations": metadata["annotations"] | {APPLIED: recorded}}}


def test_for(what: str, wanted: str, first: Object) -> Callable[[Object | None], bool]:
    """For `kubectl wait --for=WHAT=WANTED`, which has first seen that object."""
    if what == "delete":
        return lambda found: not found or found["metadata"]["uid"] != first["metadata"]["uid"]
    if what == "condition":
        name, _, truth = wanted.lower().partition("=")
        return lambda found: any(
            (each["type"].lower(), each["status"].lower()) == (name, truth or "true")
            for each in (found or {}).get("status", {}).get("conditions", ())
        )
    path, _, value = wanted.strip("'").removeprefix("{").partition("}")

    def has_value(found: Object | None) -> bool:
        texts = [printing.as_text(each) for each in printing.values_at(found or {}, path)]
        return texts == [value.lstrip("'=").strip("'\"")] if value else bool(texts)

    return has_value
