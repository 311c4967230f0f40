"""Holds each call and each step until its turn."""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

# How long a call that is due is waited for. Clients give up on a held call after 5 s or so.
_PATIENCE = 2.5
# The same, once the code has gone another way, and many will not come.
_LESS_PATIENCE = 0.5
# A call that comes earlier than this before its time is some other call.
_EARLINESS = 1.5


async def happens_within(event: asyncio.Event, seconds: float) -> bool:
    with suppress(TimeoutError):
        await asyncio.wait_for(event.wait(), max(seconds, 0.001))
    return event.is_set()


@dataclass
class Slot:
    at: float
    has_come: asyncio.Event = field(default_factory=asyncio.Event)
    may_go: asyncio.Event = field(default_factory=asyncio.Event)
    is_done: asyncio.Event = field(default_factory=asyncio.Event)


@dataclass
class Ticket:
    """The turns of one call: it is `sent`, `lands` and is `answered`. A step has one turn, with no name."""

    gateway: str
    caller: str
    what: str
    subject: str
    slots: dict[str, Slot] = field(default_factory=dict)
    is_claimed: bool = False
    is_missed: bool = False

    @property
    def at(self) -> float:
        return next(iter(self.slots.values())).at

    def __str__(self) -> str:
        words = " ".join(
            filter(None, (self.gateway, self.caller and f"({self.caller})", self.what, self.subject))
        )
        return f"{words}, at {self.at:.3f} s"

    @asynccontextmanager
    async def turn(self, phase: str) -> AsyncIterator[None]:
        """Nothing that comes later in the order happens until this block has ended."""
        slot = self.slots.get(phase) or Slot(0)
        slot.has_come.set()
        try:
            if phase in self.slots:
                await slot.may_go.wait()
            yield
        finally:
            slot.is_done.set()

    def give_up(self) -> None:
        for slot in self.slots.values():
            slot.has_come.set()
            slot.is_done.set()


class Order:
    """A row is a time, a gateway, a caller, what happens, to what, and a phase.

    In place of the phase, a call that nothing comes between has the time of its answer.
    """

    def __init__(self, rows: Sequence[Sequence[Any]]) -> None:
        self._began = time.monotonic()
        self._turns: list[tuple[Ticket, str]] = []
        self._tickets: list[Ticket] = []
        self.first_missed: Ticket | None = None
        self.first_unplanned = ""
        # The same, if it came just after a planned call of its kind, which may have had its turn.
        self.first_displaced = ""
        # Whether the first that was missed did come, with nothing in its place: the machine is slow.
        self.was_only_late = False
        self._is_over = False
        self._latest_call: dict[tuple[str, str], Ticket] = {}
        self._planned_names: dict[str, str] = {}
        for at, gateway, caller, what, subject, *rest in rows:
            last = rest[0] if rest else ""
            phases = {last: at} if isinstance(last, str) else {"sent": at, "lands": at, "answered": last}
            for phase, when in phases.items():
                ticket = self._ticket_for((gateway, caller, what, subject), phase)
                ticket.slots[phase] = Slot(when)
                self._turns.append((ticket, phase))

    def _ticket_for(self, key: tuple[str, str, str, str], phase: str) -> Ticket:
        if phase in ("", "sent"):
            self._tickets.append(Ticket(*key))
        return next(
            each
            for each in reversed(self._tickets)
            if (each.gateway, each.caller, each.what, each.subject) == key and phase not in each.slots
        )

    def has(self, what: str) -> bool:
        return any(ticket.what.startswith(what) for ticket in self._tickets)

    def planned_name(self, name: str) -> str:
        """What the order calls a container. A name that is drawn at random is another in each run."""
        return self._planned_names.get(name, name)

    def begin(self) -> None:
        self._began = time.monotonic()

    def now(self, monotonic: float | None = None) -> float:
        return (monotonic or time.monotonic()) - self._began

    async def sleep_until(self, at: float) -> None:
        await asyncio.sleep(max(at - self.now(), 0))

    def claim_call(self, gateway: str, caller: str | None, what: str, subject: str = "") -> Ticket:
        """The ticket of a call that has just come. If it is none that was planned, it has no turns."""
        now = self.now()
        alike = [
            each
            for each in self._tickets
            if (each.gateway, each.what) == (gateway, what)
            and not each.is_claimed
            and each.at < now + _EARLINESS
        ]
        if due := [each for each in alike if not each.is_missed]:
            # A caller makes its calls one after another.
            own = [each for each in due if each.caller == caller]
            ticket = own[0] if own and caller else min(own or due, key=lambda each: each.subject != subject)
            ticket.is_claimed = True
            self._latest_call[gateway, ticket.caller] = ticket
            gives_name = what in ("docker run", "docker create") and subject and ticket.subject
            if gives_name and all(each.subject != subject for each in self._tickets):
                self._planned_names[subject] = ticket.subject
            return ticket
        if (
            self.first_missed in alike
            and now < self.first_missed.at + 3 * _PATIENCE
            and not self.first_unplanned
            and not self._was_overtaken(self.first_missed)
        ):
            self.was_only_late = True
        described = f"{gateway} {what} {subject}, at {now:.3f} s"
        self.first_unplanned = self.first_unplanned or described
        if not self._is_over and self._has_just_had(gateway, what):
            self.first_displaced = self.first_displaced or described
        return Ticket(gateway, caller or "", what, subject)

    def _has_just_had(self, gateway: str, what: str) -> bool:
        return any(
            (each.gateway, each.what) == (gateway, what)
            and abs(max(slot.at for slot in each.slots.values()) - self.now()) < _EARLINESS
            for each in self._tickets
        )

    def _was_overtaken(self, missed: Ticket) -> bool:
        """Whether its caller has made another call in its place, which passed for a later one."""
        latest = self._latest_call.get((missed.gateway, missed.caller))
        return bool(missed.caller) and latest is not None and latest.at > missed.at

    def claim_step(
        self, gateway: str, caller: str, what: str, subject: str, at: float | None
    ) -> Ticket | None:
        for each in self._tickets:
            is_it = (each.gateway, each.caller, each.what, each.subject) == (gateway, caller, what, subject)
            if is_it and not each.is_claimed and (at is None or abs(each.at - at) < 0.01):
                each.is_claimed = True
                return each
        return None

    @asynccontextmanager
    async def step(self, at: float, what: str, gateway: str = "", caller: str = "") -> AsyncIterator[None]:
        """Waits for the step's turn; or for its time, if the order does not have it."""
        ticket = self.claim_step(gateway, caller, what, "", at)
        if ticket is None:
            await self.sleep_until(at)
        async with (ticket or Ticket("", "", "", "")).turn(""):
            yield

    async def enforce(self, settle: Callable[[], Awaitable[None]]) -> None:
        """`settle` waits until the gateways have done all that follows from a turn."""
        progress = 0.0
        for ticket, phase in self._turns:
            slot = ticket.slots[phase]
            await self.sleep_until(slot.at)
            deadline = slot.at + _LESS_PATIENCE if self.first_missed else max(slot.at, progress) + _PATIENCE
            if not ticket.is_missed and not await happens_within(slot.has_come, deadline - self.now()):
                ticket.is_missed = True
                self.first_missed = self.first_missed or ticket
            slot.may_go.set()
            if not slot.has_come.is_set():
                continue
            await happens_within(slot.is_done, _PATIENCE)
            if phase == next(reversed(ticket.slots)):
                await settle()
            progress = self.now()
        self._is_over = True
