"""Judges a run from what its processes saw."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from math import inf

JUDGED_ALWAYS = [
    "no-cross-instance-kill",
    "no-self-kill",
    "tenant-isolation",
    "no-dead-handout",
    "acquire-then-get",
]


@dataclass
class ContainerLife:
    name: str
    # The user and conversation whose caller made it; None if it is nobody's.
    tenant: tuple[str, str] | None
    ports: list[int]
    created: float
    ended: float = inf
    stopped_by: str = ""


@dataclass
class Fact:
    """`what` is "acquires", "acquired", "got", "releases", "uses", "used", "connects" or "reaches"."""

    at: float
    what: str
    ok: bool = True
    port: int = 0
    container: ContainerLife | None = None


@dataclass
class CallerLife:
    name: str
    gateway: str
    tenant: tuple[str, str]
    facts: list[Fact] = field(default_factory=list)
    # Also when its gateway crashes, or begins to shut down.
    ended: float = inf
    is_over: bool = False
    error: str = ""
    failed_at: float = inf
    was_refused: bool = False

    def __str__(self) -> str:
        return f"{self.name} of {self.tenant[1]} on {self.gateway}"

    @property
    def outcome(self) -> str:
        return "cut short" if not self.is_over else "failed" if self.error else "ok"

    def between(self, start: float, end: float, *kinds: str) -> list[Fact]:
        found = [each for each in self.facts if start <= each.at < end and each.what in kinds]
        return sorted(found, key=lambda each: each.at)


@dataclass
class Record:
    callers: dict[str, CallerLife] = field(default_factory=dict)
    containers: list[ContainerLife] = field(default_factory=list)
    first_fault: float = inf
    loop_blocks: list[tuple[float, str]] = field(default_factory=list)
    audit: float | None = None
    is_pooled: bool = False
    stand_ins: set[str] = field(default_factory=set)
    # Its name and version, if Docker is real.
    engine: str = ""


@dataclass
class Hold:
    caller: CallerLife
    container: ContainerLife
    began: float
    ended: float
    # When the acquire began that handed it over, unless `get` alone did.
    asked: float | None


@dataclass(frozen=True, order=True)
class Violation:
    at: float
    invariant: str
    summary: str

    def __repr__(self) -> str:
        return f"{self.invariant} at {self.at:.1f} s: {self.summary}"


def _container_held(record: Record, caller: CallerLife, began: float, ended: float) -> ContainerLife | None:
    """The caller's requests show which it is. One that was made for another conversation is never held."""
    sent = caller.between(began, ended, "connects", "reaches")
    reached = next((each.container for each in sent if each.container), None)
    if reached and reached.tenant is None:
        return reached
    own = [each for each in record.containers if each.tenant == caller.tenant and each.created < began]
    return next((each for each in reversed(own) if not sent or sent[0].port in (0, *each.ports)), None)


def _handed_again(
    record: Record, caller: CallerLife, began: float, ended: float
) -> Iterator[tuple[float, ContainerLife]]:
    """What each `get` hands over. The handle may be the same, and a later container be at its address."""
    times = [each.at for each in caller.between(began, ended, "got") if each.ok and each.at > began]
    for at, until in zip(times, [*times[1:], ended]):
        sent = caller.between(at, until, "connects", "reaches")
        container = _container_held(record, caller, at, until)
        if container and any(each.container is container or each.port in container.ports for each in sent):
            yield at, container


def _holds(record: Record) -> Iterator[Hold]:
    """A hold lasts until its caller lets go or is handed another, even if its gateway drops the handle."""
    for caller in record.callers.values():
        spans: list[tuple[float, float, float | None]] = []
        asked: float | None = None
        for fact in caller.between(0, caller.ended, "acquires", "acquired", "got", "releases"):
            is_open = bool(spans) and spans[-1][1] == caller.ended
            if fact.what == "acquires":
                asked = fact.at
            elif is_open and fact.ok and fact.what != "got":
                spans[-1] = (spans[-1][0], fact.at, spans[-1][2])
            if fact.ok and (fact.what == "acquired" or (fact.what == "got" and not is_open)):
                spans.append((fact.at, caller.ended, asked if fact.what == "acquired" else None))
        for began, ended, asked in spans:
            held = _container_held(record, caller, began, ended)
            for at, container in _handed_again(record, caller, began, ended):
                if container is not held:
                    if held:
                        yield Hold(caller, held, began, at, asked)
                    held, began, asked = container, at, None
            if held:
                yield Hold(caller, held, began, ended, asked)


def _is_dormant(hold: Hold, at: float, idle_timeout: float) -> bool:
    uses = hold.caller.between(hold.began, at, "uses", "used")
    last_get = hold.caller.between(hold.began, at, "acquired", "got")[-1].at
    return 0 < idle_timeout <= at - last_get and not (uses and uses[-1].what == "uses")


def _of_holds(record: Record, idle_timeout: float) -> Iterator[Violation]:
    holds = list(_holds(record))
    for hold in holds:
        held, caller = hold.container, hold.caller
        if held.stopped_by and hold.began < held.ended < hold.ended:
            if not _is_dormant(hold, held.ended, idle_timeout):
                invariant = "no-self-kill" if held.stopped_by == caller.gateway else "no-cross-instance-kill"
                yield Violation(
                    held.ended, invariant, f"{held.stopped_by} stopped {held.name} under {caller}"
                )
        if hold.asked is not None and held.ended < hold.asked:
            yield Violation(hold.began, "no-dead-handout", f"{caller} was handed {held.name}, which was gone")
        for other in holds:
            if other.container is held and other.caller.tenant != caller.tenant:
                if other.began < hold.began < other.ended and not _is_dormant(
                    other, hold.began, idle_timeout
                ):
                    summary = f"{caller} was lent {held.name} while {other.caller} held it"
                    yield Violation(hold.began, "tenant-isolation", summary)


def _of_caller(record: Record, caller: CallerLife) -> Iterator[Violation]:
    for fact in caller.between(0, inf, "reaches"):
        if fact.container and fact.container.tenant not in (None, caller.tenant):
            summary = f"a request for {caller} reached {fact.container.name}, which is another conversation's"
            yield Violation(fact.at, "tenant-isolation", summary)
    facts = caller.between(0, caller.ended, "acquired", "got", "uses", "connects", "reaches", "used")
    own = [each for each in record.containers if each.tenant == caller.tenant]
    for first, then in zip(facts, facts[1:]):
        has_died = any(each.ended < then.at and not each.stopped_by for each in own)
        if first.what == "acquired" and first.ok and then.what == "got" and not then.ok:
            yield Violation(
                then.at, "acquire-then-get", f"{caller} acquired a sandbox, and then got no handle"
            )
        if (first.what, then.what) == ("uses", "used") and not then.ok and not has_died:
            yield Violation(then.at, "acquire-then-get", f"{caller} got a handle that failed at once")
    if caller.failed_at < min(record.first_fault, caller.ended) and not caller.was_refused:
        yield Violation(caller.failed_at, "serves", f"with no fault in play, {caller} failed: {caller.error}")


def violations_in(record: Record, idle_timeout: float) -> list[Violation]:
    found = list(_of_holds(record, idle_timeout))
    for caller in record.callers.values():
        found += _of_caller(record, caller)
    found += [
        Violation(at, "no-stall", f"the event loop of {on} was blocked") for at, on in record.loop_blocks
    ]
    for each in record.containers:
        if record.audit is not None and each.created < record.audit < each.ended:
            found.append(Violation(record.audit, "no-leak", f"{each.name} still runs after every timeout"))
    return sorted(found)
