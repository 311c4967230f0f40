"""Plays a sequence on both servers."""

import itertools
import os
import time
from dataclasses import dataclass, field
from pathlib import Path

from sandglass_guest.servers.kubernetes.errors import NotModelled

from . import sequences
from .player import Player
from .servers import Fake

RECORDED = Path(__file__).with_name("recorded.json.gz")
PATIENCE = 20
_namespaces = (f"n{number:06}" for number in itertools.count())


@dataclass
class Verdict:
    steps: list
    # What the real server gave: for each step, and then for what is looked at in the end.
    answers: list = field(default_factory=list)
    refusal: str = ""
    difference: str = ""

    def __str__(self):
        return "\n".join([*map(str, self.steps), self.refusal or self.difference])

    def compare(self, what, real, fake):
        self.answers.append(real)
        if real != fake and not self.difference:
            start = max(len(os.path.commonprefix([real, fake])) - 100, 0)
            self.difference = (
                f"{what}\n  real: {real[start : start + 500]}\n  fake: {fake[start : start + 500]}"
            )


class Recording:
    """Stands for the real server's player, with the answers that it once gave."""

    def __init__(self, answers):
        self._answers = iter(answers)

    def play(self, *_arguments):
        return next(self._answers)

    state = history = play

    def free_node_ports(self):
        pass


def _state_once_settled(real, wanted):
    deadline = time.monotonic() + PATIENCE
    while (state := real.state()) != wanted and isinstance(real, Player) and time.monotonic() < deadline:
        time.sleep(0.03)
    return state


def judge(steps, real):
    fake, verdict = Player(Fake(), "n-fake"), Verdict(steps)
    try:
        for step in steps:
            ours = fake.play(step)
            verdict.compare(step, real.play(step), ours)
            if fake.server.settle(60 if step == ["await_namespace"] else 1) and not verdict.difference:
                verdict.compare(f"after {step}", _state_once_settled(real, fake.state()), fake.state())
            if verdict.difference:
                return verdict
        verdict.compare("in the end", _state_once_settled(real, fake.state()), fake.state())
        for plural, selector in zip(
            sequences.PLURALS if ["end_namespace"] not in steps else (), itertools.cycle(["", "app=s"])
        ):
            verdict.compare(
                f"a watch of {plural}", real.history(plural, selector), fake.history(plural, selector)
            )
    except NotModelled as refusal:
        verdict.refusal = f"not modelled: {refusal}"
    finally:
        real.free_node_ports()
    return verdict


def judge_live(steps, server):
    return judge(steps, Player(server, next(_namespaces)))


def shrunk(verdict, server):
    for index in reversed(range(len(verdict.steps))):
        shorter = judge_live(verdict.steps[:index] + verdict.steps[index + 1 :], server)
        verdict = shorter if shorter.difference else verdict
    return verdict


def await_controllers(server):
    """They take some seconds to start."""
    owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": "none", "uid": "0"}
    path = "/api/v1/namespaces/default/configmaps"
    server.send("POST", path, {}, {"metadata": {"name": "first", "ownerReferences": [owner]}})
    while server.send("GET", f"{path}/first", {})[0] == 200:
        time.sleep(0.2)
