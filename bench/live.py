"""Plays causes, their controls and scenarios that hold with real processes, and prints how they compare."""

import json
import random
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice
from pathlib import Path
from threading import Semaphore
from typing import Any

from harness import Sandglass, make_parser, print_heading, print_row

WORK = ("start", "turn", "upload")


class Player:
    def __init__(self, sandglass: Sandglass, checkout: Path, has_engine: bool) -> None:
        self._live = ["--live", *["--real", "docker"] * has_engine]
        self.sandglass = sandglass
        self.guest = sandglass.guest(checkout)
        self._numbers = count()
        # Loading takes CPU time, which those that are under way must not go short of.
        self._loading = Semaphore()

    def file(self, scenario: object) -> Path:
        return self.sandglass.write(f"{next(self._numbers)}.json", scenario)

    def holds_in_simulation(self, scenario: object) -> bool:
        return bool(self.sandglass.result("replay", self.file(scenario), *self.guest)["verdict"] == "holds")

    def play(self, scenario: object) -> Any:
        words = [self.sandglass.program, "replay", self.file(scenario), *self._live, "--json", *self.guest]
        with self._loading:
            playing = subprocess.Popen(list(map(str, words)), stdout=-1, stderr=-1, text=True)
            said = playing.stderr.readline() if playing.stderr else ""
            try:
                playing.wait(2)
            except subprocess.TimeoutExpired:
                pass
        output, more = playing.communicate()
        return json.loads(output or '{"verdict": "refused"}') | {"said": (more or said).strip()}


def in_own_network(scenario: Any) -> Any:
    config = scenario.get("config", {})
    return scenario | {
        "config": config | {"deployment": config.get("deployment", {}) | {"own_network": True}}
    }


def play_cause(player: Player, scenario: Any) -> Any:
    """On the host's network a port stays taken for a while, which hides a race that needs it used again."""
    played = player.play(scenario)
    if played["verdict"] in ("violated", "refused") or in_own_network(scenario) == scenario:
        return played
    again = player.play(in_own_network(scenario))
    return again | {"needs_own_network": True} if again["verdict"] == "violated" else played


def controls_of(scenario: Any) -> Iterator[tuple[str, Any]]:
    work = [step for step in scenario["steps"] if step["do"] in WORK]
    if work != scenario["steps"]:
        yield "no fault", scenario | {"steps": work}
    plain = [{key: step[key] for key in ("do", "on", "thread", "async") if key in step} for step in work]
    spaced = [{"at": 20 * index, **step} for index, step in enumerate(plain)]
    yield "20 s apart", scenario | {"steps": spaced, "choices": {}}
    yield "20 s apart, one gateway", scenario | {
        "steps": [each | {"on": "A"} for each in spaced],
        "choices": {},
    }


def play_causes(player: Player, result: Any, tries: int, pool: ThreadPoolExecutor) -> None:
    findings = {each["id"]: each for each in result["findings"]}
    scenarios = [findings[cause["findings"][0]]["scenario"] for cause in result["causes"]]
    controls = [
        next((each for each in controls_of(scenario) if player.holds_in_simulation(each[1])), None)
        for scenario in scenarios
    ]
    rounds = [[pool.submit(play_cause, player, scenario) for scenario in scenarios] for _ in range(tries)]

    def play_control(index: int, control: Any) -> Any:
        """In the network in which the cause showed."""
        is_apart = rounds[0][index].result().get("needs_own_network")
        return player.play(in_own_network(control) if is_apart else control)

    controlled = [
        control and (control[0], pool.submit(play_control, index, control[1]))
        for index, control in enumerate(controls)
    ]
    print_heading("cause", "title", "seconds", "showed", "control", "")
    for index, (cause, control) in enumerate(zip(result["causes"], controlled)):
        played = [each[index].result() for each in rounds]
        checked = control[1].result() if control else {}
        missed = [each["said"] for each in played if each["verdict"] != "violated"]
        print_row(
            [
                f"`{cause['id']}`",
                cause["title"],
                round(played[0].get("seconds", 0)),
                f"{tries - len(missed)} of {tries}"
                + ", with `own_network`" * any("needs_own_network" in each for each in played)
                + ", with a stuck daemon"
                * any("stuck daemon" in str(each.get("stand_ins")) for each in played),
                f"{control[0]}: {checked['verdict']}" if control else "none holds in simulation",
                " ".join(
                    missed[:1] + ([checked["said"]] if control and checked["verdict"] != "holds" else [])
                ).replace("\n", " "),
            ]
        )


def generated(seed: int) -> Any:
    """Half a minute of work on up to three gateways, with up to two faults of the `standard` profile."""
    draw = random.Random(seed)
    gateways, threads = "ABC"[: draw.randint(1, 3)], ["t1", "t2", "t3"][: draw.randint(1, 3)]
    steps: list[dict[str, Any]] = []
    for _ in range(draw.randint(2, 5)):
        extras: list[dict[str, Any]] = [{}, {}, {"subagents": 1}, {"fails": True}]
        extra = draw.choice([*extras, {"cancel_after": draw.randint(1, 8)}])
        turn = {"do": "turn", "async": True, "for": draw.randint(0, 10), **extra}
        work: dict[str, Any] = {"do": "upload"} if draw.random() < 0.15 else turn
        steps.append({"on": draw.choice(gateways), "thread": draw.choice(threads), "queued": True, **work})
    somebody = draw.choice(steps)
    faults: list[dict[str, Any]] = [
        {"do": "redis-flush"},
        {"do": "redis-evict"},
        {"do": "redis-outage", "for": draw.randint(1, 8)},
        {"do": "container-dies", "thread": somebody["thread"]},
        {"do": "crash", "on": somebody["on"], "for": 2},
        {"do": "shutdown", "on": somebody["on"], "for": 2},
        {"do": "slow-start", "takes": 12},
    ]
    steps += draw.sample(faults, draw.randint(0, 2))
    config = {"replicas": draw.randint(1, 3), "thread_data_mounts": False, "ownership": {"type": "redis"}}
    timed = [{"at": round(draw.uniform(0, 30), 3), **step} for step in steps]
    return {"format": 1, "model": 2, "config": config, "steps": timed, "choices": {"seed": seed}}


def play_holding(player: Player, how_many: int, first_seed: int, pool: ThreadPoolExecutor) -> None:
    seeds = list(
        islice((each for each in count(first_seed) if player.holds_in_simulation(generated(each))), how_many)
    )
    played = list(pool.map(player.play, map(generated, seeds)))
    alike = 0
    for seed, each in zip(seeds, played):
        others = [caller for caller in each.get("callers", []) if caller["live"] != caller["simulated"]]
        alike += "callers" in each and not others
        if others or each["verdict"] != "holds":
            print(f"seed {seed}: {each['verdict']} {each.get('violations', '')} {others} {each['said']}")
    held = sum(each["verdict"] == "holds" for each in played)
    print(
        f"\nOf {how_many} that hold in simulation, {held} hold live; in {alike} each caller fares the same."
    )


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--checkout", required=True, type=Path, help="of deer-flow")
    parser.add_argument("--result", type=Path, help="a result.json, in place of a default check")
    parser.add_argument("--tries", type=int, default=10, help="for each cause")
    parser.add_argument("--holding", type=int, default=100, help="how many scenarios that hold")
    parser.add_argument("--seed", type=int, default=1000, help="of the first of those")
    parser.add_argument("--at-once", type=int, default=30)
    parser.add_argument("--engine", action="store_true", help="play on real Docker engines, one for each")
    options = parser.parse_args()
    player = Player(Sandglass(options.sandglass, options.python), options.checkout, options.engine)
    with ThreadPoolExecutor(options.at_once) as pool:
        if options.tries:
            given = options.result and json.loads(options.result.read_text())
            play_causes(player, given or player.sandglass.result("check", *player.guest), options.tries, pool)
        if options.holding:
            play_holding(player, options.holding, options.seed, pool)


if __name__ == "__main__":
    main()
