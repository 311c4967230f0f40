"""Holds the fake Docker to a real engine. bench/docker_engine.py does so on many more sequences."""

import copy
import gzip
import json

import pytest
from docker_differential import fake, sequences
from docker_differential.comparison import differences
from docker_differential.engine import RECORDED, Engine, NoEngine
from docker_differential.verdicts import judge, shrink
from harness import BINARY, python_with_clients

# Short ones, which between them stop, restart, remove, execute, copy and poll.
LIVE_SEEDS = range(200, 204)


@pytest.fixture(scope="module")
def recorded():
    python_with_clients()
    return json.loads(gzip.decompress(RECORDED.read_bytes()))


def test_the_fake_gives_the_answers_that_an_engine_was_recorded_to_give(recorded):
    verdicts = judge(BINARY, recorded)
    assert len(verdicts) >= 40
    assert [str(each) for each in verdicts if each.differences or each.refusal] == []


def test_the_fake_gives_the_answers_of_a_real_engine():
    python_with_clients()
    try:
        with Engine() as engine:
            played = [(steps, engine.play(steps)) for steps in map(sequences.draw, LIVE_SEEDS)]
            # On a busy machine a stop can outlast its grace. Shrinking begins by playing it again.
            verdicts = [
                shrink(BINARY, engine, each.steps) if each.differences else each
                for each in judge(BINARY, played)
            ]
    except NoEngine as error:
        pytest.skip(f"{error}. The fake Docker was held to recorded answers only")
    assert [str(each) for each in verdicts if each.differences or each.refusal] == []


RUN = "cli('run', '-d', '--name', 'ax', '-p', '8080', 'sandbox')"


@pytest.fixture(scope="module")
def restarted():
    python_with_clients()
    return fake.play(BINARY, [([RUN, "api.port('ax', 8080)", "api.restart('ax', timeout=0)"], 0)])[0]


@pytest.mark.parametrize(
    "spoil, place",
    [
        (lambda play: play["answers"][0].update(exit=1), "answers.0.exit"),
        (lambda play: play["answers"][3][0]["State"].pop("FinishedAt"), "State.FinishedAt"),
        (
            lambda play: play["answers"][3][0]["NetworkSettings"]["Ports"].update(
                {"8080/tcp": play["answers"][1]}
            ),
            "HostPort",
        ),
        (lambda play: play["events"].reverse(), "life"),
    ],
    ids=["a status", "a missing field", "a port that is kept", "the order of events"],
)
def test_the_comparison_sees(restarted, spoil, place):
    spoiled = copy.deepcopy(restarted)
    assert differences(restarted, spoiled) == []
    spoil(spoiled)
    assert any(place in each for each in differences(restarted, spoiled))


def test_a_difference_is_shrunk_to_the_steps_that_it_needs():
    class DeafEngine:
        def play(self, steps):
            return fake.play(BINARY, [([each.replace("'pause'", "'logs'") for each in steps], 0)])[0]

    python_with_clients()
    assert shrink(BINARY, DeafEngine(), ["api.version()", RUN, "cli('pause', 'ax')"]).steps == [
        RUN,
        "cli('pause', 'ax')",
    ]
