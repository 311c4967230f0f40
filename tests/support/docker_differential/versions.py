"""Where Debian's engine, 20.10, differs from the one that the fake follows, 28.2."""

from __future__ import annotations

import re
from typing import Any

# Patterns for a message of either version, and what both are compared as.
_MESSAGES = [
    (r"Cannot kill container", "cannot kill container"),
    (r"Container (\S+) is not running", r"container \1 is not running"),
    (r"You cannot remove a (running|paused) container \S+ .*force remove", r"cannot remove: \1"),
    (
        r'cannot remove container "[^"]+": container is (running|paused)(: stop .*remove| and .*first)',
        r"cannot remove: \1",
    ),
    (r"failed to set up container networking: ", ""),
    (r"network (\S+) id \S+ has active endpoints", r"network \1 has active endpoints"),
    (r"has active endpoints \(.*\)", "has active endpoints"),
]
# Fields that only one of them has.
FIELDS = frozenset(
    "KernelMemory KernelMemoryTCP VirtualSize Container ContainerConfig EnableIPv4 execDuration".split()
)


def in_common_words(text: str) -> str:
    for pattern, replacement in _MESSAGES:
        text = re.sub(pattern, replacement, text)
    return text


def in_common_form(fields: dict[str, Any]) -> dict[str, Any]:
    if fields.get("NetworkMode") == "default":
        fields["NetworkMode"] = "bridge"
    if "MaximumRetryCount" in fields:
        fields["Name"] = fields["Name"] or "no"
    if fields.get("message") == "mounted volume is marked read-only" and fields["status"] == 500:
        fields["status"] = 400
    if "StatusCode" in fields and fields.get("Error") is None:
        fields.pop("Error", None)
    return {key: value for key, value in fields.items() if key not in FIELDS}
