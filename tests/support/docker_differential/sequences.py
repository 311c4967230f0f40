"""Draws a sequence of calls from a seed. Each is a Python expression, over the names in `player`."""

from __future__ import annotations

import random
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")
# None could be the start of an id.
NAMES = ("ax", "by", "cz")
# By the label `kind`, which tells the player what to wait for. No words at all runs the image's server.
_COMMANDS: dict[str, list[list[str]]] = {
    "idle": [["sleep", "infinity"], ["tail", "-f", "/dev/null"], ["sh", "-c", "echo up; sleep 9999"]],
    "init": [["sleep", "infinity"]],
    "server": [[]],
    "job": [["echo", "hi"], ["sh", "-c", "echo out; echo err >&2; exit 3"], ["sleep", "0.2"], ["sh"]],
}
_SCRIPTS = (
    "echo hi",
    "echo out; echo err >&2; exit 4",
    "touch /tmp/ok",
    "rm -f /tmp/ok",
    "test -f /tmp/ok",
    "echo one >> /data/file",
    "echo $MODE",
    "cat /data/file 2>/dev/null",
    "cat /tmp/note 2>/dev/null",
)
_FILTERS = (
    "label=pool label=pool=p label=pool=q name=a name=^/by$ status=running status=exited status=created "
    "status=paused exited=137 exited=0 ancestor=sandbox network=net volume=vol health=healthy health=none "
    "publish=9000 expose=8080"
).split()
_FORMATS = (
    "{{.State.Status}} {{.State.ExitCode}} {{.RestartCount}}",
    "{{.State.Running}} {{.Name}}",
    "{{json .NetworkSettings.Ports}}",
    "{{json .Config.Labels}}",
    "{{if .State.Health}}{{.State.Health.Status}}{{end}}",
    "{{.State.FinishedAt}} {{.HostConfig.RestartPolicy.MaximumRetryCount}}",
    "{{range .Mounts}}{{.Type}} {{.Destination}} {{.RW}};{{end}}",
)


def _call(function: str, *arguments: object, **options: object) -> str:
    words = [*map(repr, arguments), *(f"{name}={value!r}" for name, value in options.items())]
    return f"{function}({', '.join(words)})"


def _cli(*words: object) -> str:
    return _call("cli", *(str(word) for word in words if word != ""))


class _Draw:
    def __init__(self, seed: int) -> None:
        # Only `random()` is promised to stay the same from one Python to the next.
        self._next = random.Random(seed).random
        self.overlaps = self.chance(0.25)
        self.names: list[str] = []
        self.has_network = False

    def chance(self, odds: float) -> bool:
        return self._next() < odds

    def pick(self, *choices: T) -> T:
        return choices[int(self._next() * len(choices))]

    def name(self) -> str:
        return self.pick(*self.names) if self.names and self.chance(0.96) else self.pick(*NAMES)

    def target(self) -> str:
        """The player puts that container's id in the place of `@name`."""
        return "@" * self.chance(0.2) + self.name()

    def creation(self, name: str = "") -> str:
        unused = [each for each in NAMES if each not in self.names]
        name = name or self.pick(*(unused if unused and self.chance(0.8) else NAMES))
        self.names.append(name)
        kind = self.pick("idle", "idle", "idle", "init", "server", "server", "job")
        command, labels = self.pick(*_COMMANDS[kind]), {"kind": kind}
        flags: list[str] = []
        options: dict[str, Any] = {"labels": labels}

        def add(*words: str, **same: object) -> None:
            flags.extend(words)
            options.update(same)

        if kind == "init":
            add("--init", init=True)
        if self.chance(0.5):
            labels["pool"] = self.pick("p", "q")
        if self.chance(0.25):
            labels["rm"] = "1"
            add("--rm", auto_remove=True)
        if self.chance(0.03 if "rm" in labels else 0.5 if kind == "job" else 0.15):
            policy = "on-failure" if kind == "job" else self.pick("always", "unless-stopped", "on-failure")
            tries = 2 * (policy == "on-failure")
            add(
                f"--restart={policy}" + ":2" * bool(tries),
                restart_policy={"Name": policy, "MaximumRetryCount": tries},
            )
        if self.chance(0.9 if kind == "server" else 0.3):
            flag, port = self.pick(
                ("8080", None), ("9000:8080", 9000), ("127.0.0.1:9001:8080", ("127.0.0.1", 9001))
            )
            add("-p", flag, ports={"8080/tcp": port})
        add("-e", "MODE=fast", environment=["MODE=fast"])
        if self.chance(0.15):
            add("--memory=64m", "--cap-drop=NET_RAW", mem_limit="64m", cap_drop=["NET_RAW"])
        if self.chance(0.35):
            mount = self.pick("vol:/data", "vol:/data", "vol:/data:ro", "/run/work/a:/data", "./b:/data")
            add("-v", mount, volumes=[mount])
        else:
            add("--tmpfs", "/data", tmpfs={"/data": ""})
        if self.chance(0.6 if self.has_network else 0.05):
            network = self.pick("net", "net", "net", "none")
            add("--network", network, network=network)
        if kind != "job" and not self.overlaps and self.chance(0.12):
            is_served = kind == "server"
            test = "wget -qO- http://127.0.0.1:8080/health" if is_served else "test -f /tmp/ok"
            retries = 30 if is_served else 2
            add(
                *(f"--health-cmd={test}", "--health-interval=500ms", f"--health-retries={retries}"),
                healthcheck={"test": test, "interval": 500_000_000, "retries": retries},
            )
            labels["checked"] = "1"
        flags += ["--name", name, *(f"--label={key}={value}" for key, value in labels.items())]
        verb = self.pick("run", "run", "run", "create")
        is_attached = kind == "job" and verb == "run" and "restart_policy" not in options and self.chance(0.5)
        if self.chance(0.5):
            detach = "-d" * (verb == "run" and not is_attached)
            return _cli(verb, detach, "--stop-timeout=3", *flags, "sandbox", *command)
        if is_attached and options.pop("auto_remove", False):
            del labels["rm"]
            options["remove"] = True
        return _call(
            f"client.containers.{verb}",
            "sandbox",
            command or None,
            name=name,
            detach=not is_attached,
            **options,
        )

    def change(self, target: str, verb: str = "") -> str:
        verb = verb or self.pick(*"start start stop stop restart kill rm rm-f pause unpause".split())
        grace, force = self.pick(0, 0, 3), verb == "rm-f"
        client = self.pick("cli", "cli", "sdk", "sdk", "http")
        if verb in ("stop", "restart"):
            call = {
                "cli": _cli(verb, f"-t={grace}" * (grace == 0 or self.chance(0.8)), target),
                "sdk": _call(f"api.{verb}", target, timeout=grace),
                "http": _call("http", "POST", f"/containers/{target}/{verb}?t={grace}"),
            }[client]
            return call if self.overlaps else f"timed(lambda: {call})"
        if verb.startswith("rm"):
            self.names = [each for each in self.names if not (force and each == target.lstrip("@"))]
            return {
                "cli": _cli("rm", "-f" * force, target),
                "sdk": _call("api.remove_container", target, force=force),
                "http": _call("http", "DELETE", f"/containers/{target}?force={int(force)}"),
            }[client]
        return {
            "cli": _cli(verb, target),
            "sdk": _call(f"api.{verb}", target),
            "http": _call("http", "POST", f"/containers/{target}/{verb}"),
        }[client]

    def lifecycle(self) -> str:
        return self.change(self.target())

    def signal(self) -> str:
        name, signal = self.name(), self.pick("TERM", "SIGTERM", "HUP", "USR1", "WINCH", "9")
        call = self.pick(_cli("kill", "-s", signal, name), _call("api.kill", name, signal))
        return f"signalled({name!r}, {signal!r}, lambda: {call})"

    def rename(self) -> str:
        old, new = self.target(), self.pick(*NAMES)
        self.names.append(new)
        return self.pick(_cli("rename", old, new), _call("api.rename", old, new))

    def look(self) -> str:
        target, wanted, everything = self.target(), self.pick(*_FILTERS), self.chance(0.7)
        key, _, value = wanted.partition("=")
        columns = self.pick(
            "{{.Names}} {{.State}}", "{{.ID}} {{.Status}}", "{{.Ports}}|{{.Networks}}", "json"
        )
        return self.pick(
            _cli("inspect", target),
            _cli("container", "inspect", "-f", self.pick(*_FORMATS), target),
            _cli("inspect", "-f", self.pick(*_FORMATS), target, self.name()),
            _cli("ps", "-a" * everything, "--filter", wanted, "--format", columns),
            _cli("ps", "-aq"),
            _cli("port", target, self.pick("", "8080", "80")),
            _cli("logs", target),
            _call("api.logs", target, stderr=False),
            _call("api.containers", all=everything, filters={key: value}),
            _call("api.port", target, 8080),
            _call("api.wait", target, timeout=2),
            self.pick(
                _call("api.inspect_image", "sandbox"), "api.version()", "api.info()", "api.images('sandbox')"
            ),
        )

    def execution(self) -> str:
        target, script = self.target(), self.pick(*_SCRIPTS)
        return self.pick(
            _cli("exec", target, "sh", "-c", script),
            _cli("exec", "-e", "MODE=slow", "-w", "/tmp", target, "sh", "-c", f"pwd; {script}"),
            _call("box", target) + _call(".exec_run", ["sh", "-c", script], demux=True),
            _call("execute", target, ["sh", "-c", script], environment=["MODE=slow"]),
        )

    def files(self) -> str:
        target, folder = self.target(), self.pick("/tmp", "/tmp", "/data")
        path = self.pick("/tmp/note", "/tmp/note", "/tmp/ok", "/data/file")
        return self.pick(
            _cli("cp", "note", f"{target}:/tmp"),
            _call("put", target, folder),
            _call("get", target, path),
            _call("fetch", target, path),
        )

    def volume(self) -> str:
        return self.pick(
            _cli("volume", "create", "--label", "pool=p", "vol"),
            _call("api.create_volume", "vol"),
            _cli("volume", "rm", self.pick("", "-f"), "vol"),
            _call("api.remove_volume", "vol"),
            _cli("volume", "inspect", "vol"),
            _cli("volume", "ls", "-q"),
            _call("api.volumes", filters={"label": "pool"}),
        )

    def network(self) -> str:
        had, self.has_network = self.has_network, True
        if not had or self.chance(0.1):
            return self.pick(
                _cli("network", "create", "--label", "pool=p", "net"),
                _call("api.create_network", "net", check_duplicate=True),
            )
        name = self.name()
        return self.pick(
            _cli("network", "connect", "net", name),
            _cli("network", "disconnect", "net", name),
            _call("api.connect_container_to_network", name, "net"),
            _call("api.disconnect_container_from_network", name, "net"),
            _cli("network", "rm", "net"),
            _call("api.remove_network", "net"),
            _cli("network", "inspect", "net"),
            _call("api.networks", names=["net"]),
        )

    def other(self) -> str:
        name = self.name()
        return self.pick(
            *[_call("probe", name)] * 4,
            self.pick(_cli("container", "prune", "-f"), "api.prune_containers()"),
            f"watched({self.pick('cli', 'sdk')!r}, lambda: {self.change(name)})",
            f"awaited({name!r}, {self.pick('not-running', 'next-exit', 'removed')!r}, "
            f"lambda: {self.change(name, self.pick('kill', 'rm-f', 'stop'))})",
        )

    def overlap(self) -> str:
        name = self.name()
        one = self.change(name, self.pick("rm-f", "rm-f", "stop", "kill"))
        other = self.change(name, self.pick("rm-f", "rm", "stop", "start"))
        if self.chance(0.2):
            one, other = (_cli("create", "--name", name, "sandbox", "sleep", "infinity"),) * 2
        return f"together(lambda: {one}, lambda: {other})"


def draw(seed: int) -> list[str]:
    source = _Draw(seed)
    kinds: list[Callable[[], str]] = [
        *[source.lifecycle] * 7,
        *[source.look] * 5,
        *[source.execution, source.other] * 3,
        source.creation,
        source.files,
        source.creation,
        source.files,
        source.signal,
        source.rename,
        source.volume,
    ]
    steps = [source.network()] if source.chance(0.25) else []
    kinds += [source.network] * 5 * len(steps)
    steps.append(source.creation())
    for _ in range(source.pick(4, 6, 8, 10)):
        steps.append(source.pick(*kinds)() if source.names else source.creation())
    return steps + [source.overlap()] * source.overlaps
