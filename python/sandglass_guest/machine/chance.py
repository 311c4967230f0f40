"""Randomness. The same run draws the same values, and no two gateways or lives draw alike."""

from __future__ import annotations

import hashlib
import os
from typing import Any

from .. import engine
from .patching import replace


def urandom(size: int, _flags: int = 0) -> bytes:
    if size < 0:
        raise ValueError("negative argument not allowed")
    life = engine.current.life
    life.was_observed = True
    start = (
        bytes.fromhex(engine.ask("unique")) if engine.running else life.count("random").to_bytes(8, "little")
    )
    return (
        start[:size]
        if size <= 8 and engine.running
        else (start + hashlib.shake_128(start).digest(size))[:size]
    )


def install() -> None:
    replace(os, urandom=staticmethod(urandom), getrandom=staticmethod(urandom))
    import random

    seed_given = random.Random.seed

    def seed(self: random.Random, a: Any = None, version: int = 2) -> None:
        seed_given(self, urandom(16) if a is None else a, version)

    def own() -> random.Random:
        memory = engine.current.life.memory
        memory.random = memory.random or random.Random()
        generator: random.Random = memory.random
        return generator

    class LifeRandom(random.SystemRandom):
        """Behind the module's functions. Until a life seeds it, it needs no state."""

        def random(self) -> float:
            return own().random() if engine.current.life.memory.random else super().random()

        def getrandbits(self, k: int) -> int:
            return own().getrandbits(k) if engine.current.life.memory.random else super().getrandbits(k)

        def gauss(self, mu: float = 0.0, sigma: float = 1.0) -> float:
            return own().gauss(mu, sigma)

    replace(random.Random, seed=seed)
    generator = LifeRandom()
    for name, value in list(vars(random).items()):
        if getattr(value, "__self__", None) is random._inst:
            setattr(random, name, getattr(generator, name))
    replace(
        random,
        seed=lambda a=None, version=2: own().seed(a, version),
        getstate=lambda: own().getstate(),
        setstate=lambda state: own().setstate(state),
        randbytes=lambda n: (engine.current.life.memory.random or generator).randbytes(n),
    )
