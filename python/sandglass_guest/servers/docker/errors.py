"""The daemon's refusals. A call that gets no answer raises NoAnswer instead."""

from __future__ import annotations


class DockerError(Exception):
    def __init__(self, code: int, message: str) -> None:
        self.code = code
        self.message = message
