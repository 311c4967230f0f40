"""The three kinds of patch: JSON Patch (RFC 6902), merge patch (RFC 7386) and Kubernetes' strategic one."""

from __future__ import annotations

import json
import marshal
from typing import Any

from .errors import ApiError, NotModelled, Object, bad_request

_MERGE_KEYS = {
    **dict.fromkeys(("containers", "initContainers", "env", "volumes", "imagePullSecrets"), "name"),
    "volumeMounts": "mountPath",
    "ownerReferences": "uid",
    "conditions": "type",
    "podIPs": "ip",
    "hostIPs": "ip",
}
_ORDER, _REMOVALS = "$setElementOrder/", "$deleteFromPrimitiveList/"


def copy_of(value: Any) -> Any:
    return marshal.loads(marshal.dumps(value, 2))


def merged(target: Any, patch: Any) -> Any:
    if not isinstance(patch, dict):
        return patch
    result = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        if value is None:
            result.pop(key, None)
        else:
            result[key] = merged(result.get(key), value)
    return result


def _merge_key(path: tuple[str, ...]) -> str | None:
    """Empty for a list of plain values, and None for a list that a patch replaces."""
    if path[-1] == "ports":
        return "port" if path == ("spec", "ports") else "containerPort"
    return "" if path == ("metadata", "finalizers") else _MERGE_KEYS.get(path[-1])


def _merged_list(target: list[Any], patch: list[Any], order: list[Any] | None, path: tuple[str, ...]) -> Any:
    key = _merge_key(path)

    def name_of(item: Any) -> Any:
        if key and key not in item:
            shown = " ".join(f"{name}:{item[name]}" for name in sorted(item))
            raise ApiError(500, "", f"map: map[{shown}] does not contain declared merge key: {key}")
        return item[key] if key else item

    if {"$patch": "replace"} in patch:
        return [each for each in patch if each != {"$patch": "replace"}]
    items = {name_of(each): each for each in target}
    for each in patch:
        if key and each.get("$patch") == "delete":
            items.pop(name_of(each), None)
        else:
            items[name_of(each)] = _strategic(items.get(name_of(each), {}), each, path) if key else each
    # The patch's items keep its order. Another goes before the first of them that it came before.
    places = {name_of(each): index for index, each in enumerate(target)}
    patched = [name for name in dict.fromkeys(map(name_of, order or patch)) if name in items]
    others, names = [name for name in items if name not in patched], []
    for name in patched:
        while others and places[others[0]] < places.get(name, -1):
            names.append(others.pop(0))
        names.append(name)
    return [items[name] for name in names + others]


def _strategic(target: Object, patch: Object, path: tuple[str, ...] = ()) -> Object:
    if directive := patch.get("$patch"):
        if directive not in ("replace", "delete"):
            raise NotModelled(f"the directive $patch: {directive}")
        return {key: value for key, value in patch.items() if key != "$patch" and directive == "replace"}
    result = {key: value for key, value in target.items() if key in patch.get("$retainKeys", target)}
    for key, value in patch.items():
        name, inner = key.rpartition("/")[2] if key[:1] == "$" else key, (*path, key)
        if key.startswith(_REMOVALS):
            result[name] = [each for each in result.get(name, ()) if each not in value]
        elif key.startswith(_ORDER) and name not in patch:
            result[name] = _merged_list(result.get(name, []), [], value, (*path, name))
        elif value is None:
            result.pop(key, None)
        elif isinstance(value, dict):
            # A directive for what is not there is dropped.
            if key not in result and "$patch" in value:
                continue
            result[key] = _strategic(result.get(key) or {}, value, inner)
        elif isinstance(value, list) and key in result and _merge_key(inner) is not None:
            result[key] = _merged_list(result[key], value, patch.get(_ORDER + key), inner)
        elif key[:1] != "$":
            result[key] = value
    return result


def _place(document: Any, pointer: str) -> tuple[Any, Any]:
    """The container that the pointer leads into, and the key there."""
    *steps, last = (each.replace("~1", "/").replace("~0", "~") for each in pointer.split("/")[1:])
    for step in steps:
        document = document[int(step) if isinstance(document, list) else step]
    if isinstance(document, list):
        return document, len(document) if last == "-" else int(last)
    return document, last


def _operate(document: Object, operation: Object) -> None:
    verb, value = operation["op"], operation.get("value")
    if verb in ("move", "copy"):
        source, key = _place(document, operation["from"])
        # The server's library copies a missing member as null.
        is_missing = isinstance(source, dict) and key not in source
        verb, value = "add", source.pop(key) if verb == "move" else None if is_missing else copy_of(
            source[key]
        )
    container, key = _place(document, operation["path"])
    if verb == "test":
        if (container.get(key) if isinstance(container, dict) else container[key]) != value:
            raise ValueError(key)
    elif verb == "remove":
        del container[key]
    elif verb == "add" and isinstance(container, list) and key <= len(container):
        container.insert(key, value)
    elif verb in ("add", "replace"):
        # The server's library lets `replace` add a member.
        container[key] = value
    else:
        raise ValueError(verb)


def patched(target: Object, content_type: str, body: bytes) -> Any:
    kind = content_type.partition(";")[0].removeprefix("application/").removesuffix("-patch+json")
    if kind not in ("json", "merge", "strategic-merge"):
        raise NotModelled(f"a patch of the type {content_type}")
    patch = json.loads(body)
    if kind == "json" and isinstance(patch, dict):
        raise bad_request(
            "error decoding patch: json: cannot unmarshal object into Go value of type []handlers.jsonPatchOp"
        )
    if kind != "json":
        return merged(target, patch) if kind == "merge" else _strategic(target, patch)
    document = copy_of(target)
    try:
        for operation in patch:
            _operate(document, operation)
    except (LookupError, ValueError, TypeError):
        raise ApiError(
            422, "Invalid", "the server rejected our request due to an error in our request", {}
        ) from None
    return document
