"""Draws the faults of a campaign from its seed."""

import itertools
import random
from collections.abc import Collection, Iterator, Sequence
from typing import TypeVar

import contract
from contract import SETTLE
from faults import (
    BEHIND,
    CARD_FAULTS,
    DIRECT,
    HANGS,
    HOST_FAULTS,
    JUMP_OUTAGES,
    MOVABLE_SICK,
    MOVABLE_WELL,
    OUTAGES,
    REAL_HOSTS,
    RELOADS,
    SERVER,
    STORM,
    Fault,
    Span,
)

# Nothing happens in these, so that resources can be compared like with like.
CALM_START = 25
CALM_END = 50
# The rest is one life of the server, in which a leak can add up.
SHARE_WITH_KILLS = 0.45

T = TypeVar("T")


def first_card(host: str) -> int:
    """Each host has this card and the next, and draws its spares from the numbers after them."""
    return 1000 * REAL_HOSTS.index(host)


class Planner:
    """The server, each direct host and each jump host with its hosts have faults side by side."""

    def __init__(self, seed: int, seconds: float, kinds: Collection[str]) -> None:
        # The plain reload is part of other faults, and ends the pauses before the last calm.
        self._kinds = {*kinds, "reload"}
        self._random = random.Random(seed)
        self._seconds = seconds
        self._last = seconds - CALM_END
        self._faults: list[Fault] = []
        self._host_faults = self._deck([*HOST_FAULTS, "", "", "", "", "blip", "blip"])
        self._jump_faults = self._deck([*JUMP_OUTAGES, *JUMP_OUTAGES, "blip", "", ""])
        self._lone_card_faults = self._deck([*CARD_FAULTS, "swap"])
        self._covered_card_faults = self._deck(["hot", "very-hot", "lost", "vanished", ""])
        self._overlaps = self._deck(["throughout", "throughout", "ends-unseen", "begins-unseen"])

    def plan(self) -> list[Fault]:
        self._plan_server()
        free_at = {lane: CALM_START + self._random.uniform(0, 10) for lane in [*DIRECT, *BEHIND]}
        while (start := min(free_at.values())) < self._last:
            lane = min(free_at, key=free_at.__getitem__)
            draw = self._jump_episode if lane in BEHIND else self._host_episode
            episode = draw(lane, start)
            if any(fault.kind not in self._kinds for fault in episode):
                free_at[lane] += 0.05
            elif all(fault.planned.end < self._last - contract.JUMP_MEMORY for fault in episode):
                self._faults += episode
                free_at[lane] = max(map(self._seen_to_end, episode)) + SETTLE + 5
            else:
                free_at[lane] += 2
        return sorted(self._faults, key=lambda fault: fault.planned)

    def _deck(self, cards: Sequence[T]) -> Iterator[T]:
        """Every card comes once before any comes again, so that no kind is left to luck."""
        rounds = (self._random.sample(cards, len(cards)) for _ in itertools.count())
        return itertools.chain.from_iterable(rounds)

    def _span(self, start: float, shortest: float, longest: float) -> Span:
        return Span(start, start + self._random.uniform(shortest, longest))

    def _plan_server(self) -> None:
        # Kills keep clear of a full disk, on which what has changed is documented to be unsaved.
        troubles = self._deck(["kill-9", "kill-9", "kill-9", "full-disk"])
        time = CALM_START + self._random.uniform(20, 40)
        while time < self._last - 15:
            kind = next(troubles) if time < SHARE_WITH_KILLS * self._seconds else "full-disk"
            span = self._span(time, 0, 8) if kind == "kill-9" else self._span(time, 50, 100)
            span = Span(time, min(span.end, self._last - 5))
            self._faults.append(Fault(kind, SERVER, span))
            time = span.end + self._random.uniform(15, 130)
        self._drop_unwanted()
        self._plan_stresses()
        reloads = self._deck([*RELOADS, "reload-broken"])
        time = CALM_START
        while (time := time + self._random.uniform(20, 110)) < self._last - 15:
            self._faults.append(self._reload(next(reloads), time))
        self._faults.append(self._reload("reload", self._last))
        self._drop_unwanted()

    def _drop_unwanted(self) -> None:
        self._faults = [fault for fault in self._faults if fault.kind in self._kinds]

    def _plan_stresses(self) -> None:
        """Each lasts long enough for a host that it keeps from being polled to be noticed."""
        for span in self._stretches(rest=400):
            time = span.start
            while (time := time + self._random.uniform(0.1, 0.5)) < span.end:
                if self._clear_of_kills(time) == time:
                    self._faults.append(self._reload(STORM, time))
        for span in self._with_warm_up(list(self._stretches(rest=300))):
            self._faults.append(Fault("heavy-readers", SERVER, span))
        for span in self._stretches(rest=200):
            start = self._clear_of_kills(span.start)
            span = Span(start, self._clear_of_kills(start + span.end - span.start))
            hosts = self._random.sample(MOVABLE_SICK, 3) + self._random.sample(MOVABLE_WELL, 5)
            if span.end < self._last:
                self._faults.append(Fault("unlisted", SERVER, span, unlisted=tuple(sorted(hosts))))

    def _with_warm_up(self, crowds: list[Span]) -> list[Span]:
        """The first crowd of a life leaves the heap larger, which later would look like a leak."""
        births = [fault.planned.end for fault in self._faults if fault.kind == "kill-9"]
        start = max(births, default=CALM_START) + 5
        first = Span(start, start + contract.POLLED_WITHIN + 6)
        if first.end >= self._last:
            return crowds
        return [first, *(span for span in crowds if not span.meets(first))]

    def _stretches(self, rest: float) -> Iterator[Span]:
        """About `rest` apart. Even the shortest campaign has one."""
        time = CALM_START
        while True:
            length = contract.POLLED_WITHIN + self._random.uniform(6, 12)
            room = self._last - contract.JUMP_MEMORY - length - time
            if room < 0:
                return
            start = time + self._random.uniform(0, min(room, rest))
            yield Span(start, start + length)
            time = start + length + rest / 2

    def _reload(self, kind: str, time: float) -> Fault:
        time = self._clear_of_kills(time)
        return Fault(kind, SERVER, Span(time, time))

    def _clear_of_kills(self, time: float) -> float:
        for fault in self._faults:
            if fault.kind == "kill-9" and fault.planned.start - 2 <= time <= fault.planned.end + 1:
                time = fault.planned.end + 1
        return time

    def _seen_to_end(self, fault: Fault) -> float:
        if fault.kind not in [*OUTAGES, *JUMP_OUTAGES, *HANGS]:
            return fault.planned.end + contract.TIMEOUT * (fault.target == SERVER)
        starts = [one.planned.end for one in self._faults if one.kind == "kill-9"]
        starts += self._reload_times()
        return contract.sight_returns(fault.kind, fault.planned, starts)

    def _reload_times(self) -> list[float]:
        return [time for one in self._faults for time in one.reload_times(is_planned=True)]

    def _host_episode(self, host: str, start: float) -> list[Fault]:
        kind = next(self._host_faults)
        if not kind:
            return self._lone_card_fault(host, start)
        cover = self._cover(kind, OUTAGES, host, start + SETTLE + 5)
        return cover + self._card_fault_under(cover, host, start)

    def _jump_episode(self, jump: str, start: float) -> list[Fault]:
        kind = next(self._jump_faults)
        if not kind:
            return [fault for host in BEHIND[jump] for fault in self._host_episode(host, start)]
        cover = self._cover(kind, JUMP_OUTAGES, jump, start + SETTLE + 5)
        cards = [self._card_fault_under(cover, host, start) for host in BEHIND[jump]]
        return [*cover, *itertools.chain(*cards)]

    def _cover(self, kind: str, outages: list[str], target: str, start: float) -> list[Fault]:
        """A fault of the way to the cards, and the reloads that belong to it."""
        if kind == "blip":  # Too short for an alert.
            return [Fault(self._random.choice(outages), target, self._span(start, 3, 7))]
        if kind == "new-key":
            retry = self._reload("reload", start + contract.REFUSAL_NOTICED + 1)
            span = Span(start, retry.planned.end + SETTLE + 3)
            mended = self._reload("reload", span.end + contract.JUMP_MEMORY + 1)
            return [Fault(kind, target, span), retry, mended]
        least = contract.HANG_NOTICED
        if kind in outages:
            least = contract.outage_noticed(start, self._reload_times())
        return [Fault(kind, target, self._span(start, least + 2, least + 20))]

    def _card_fault_under(self, cover: list[Fault], host: str, start: float) -> list[Fault]:
        kind = next(self._covered_card_faults)
        if not kind:
            return []
        # A critical alert holds `unchecked` back, which should not be left untried.
        if cover[0].kind == "new-key" and self._random.random() < 0.6:
            kind = "hot"
        middle = sum(cover[0].planned) / 2
        seen_again = max(map(self._seen_to_end, cover))
        spans = {
            "throughout": self._span(start, seen_again - start + 5, seen_again - start + 15),
            "ends-unseen": Span(start, middle),
            "begins-unseen": Span(middle, seen_again + SETTLE + 5),
        }
        return self._card_fault(kind, host, spans[next(self._overlaps)])

    def _lone_card_fault(self, host: str, start: float) -> list[Fault]:
        kind = next(self._lone_card_faults)
        if kind == "swap":
            return [self._swap(host, start)]
        span = self._span(start, 1, 1) if kind == "spike" else self._span(start, SETTLE + 5, 80)
        return self._card_fault(kind, host, span)

    def _card_fault(self, kind: str, host: str, span: Span) -> list[Fault]:
        """Some end because the card is replaced."""
        fault = Fault(kind, host, span, self._card_in(host))
        return [self._swap(host, span.end), fault] if self._random.random() < 0.3 else [fault]

    def _swap(self, host: str, time: float) -> Fault:
        return Fault("swap", host, Span(time, time), self._card_in(host) + 1)

    def _card_in(self, host: str) -> int:
        swaps = sum(fault.kind == "swap" and fault.target == host for fault in self._faults)
        return first_card(host) + 1 + swaps
