"""Judges reservations by what their users were answered. Each is known by its request's name."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from faults import Span
from judge import Violation, first_of_each
from oracle import Expectation
from quarantine import must_be_out

WRONG_RESERVATION = "wrong reservation"


class Grant(NamedTuple):
    host: str
    cards: frozenset[str]
    asked: Span


class Book(NamedTuple):
    """An answer of /api/v1/reservations."""

    asked: Span
    cards: dict[str, frozenset[str]]


@dataclass
class Ledger:
    grants: dict[str, Grant] = field(default_factory=dict)
    books: list[Book] = field(default_factory=list)
    refused: dict[str, float] = field(default_factory=dict)
    # Between these two a reservation may stand or not. A kill can keep the second from coming.
    drop_asked: dict[str, float] = field(default_factory=dict)
    dropped: dict[str, float] = field(default_factory=dict)
    unstored: list[Span] = field(default_factory=list)  # Requests that were answered with 503.

    def violations(self, expected: list[Expectation], excused: list[Span]) -> list[Violation]:
        """`excused` are the times in which the server may fail to store a change."""
        mistakes = [*self._wrong_grants(expected), *self._wrong_books()]
        for asked in self.unstored:
            if not any(map(asked.meets, excused)):
                mistakes.append((asked.end, "a change was not stored, though the disk had room"))
        return first_of_each(WRONG_RESERVATION, mistakes)

    def held(self, name: str) -> Span:
        """When the grant surely stood."""
        return Span(self.grants[name].asked.end, self.drop_asked.get(name, math.inf))

    def _wrong_grants(self, expected: list[Expectation]) -> Iterator[tuple[float, str]]:
        holders: dict[str, str] = {}
        for name in sorted(self.grants, key=self.held):
            host, cards, asked = self.grants[name]
            if host in must_be_out(expected, asked):
                yield asked.end, f"a card of the quarantined {host} was granted"
            for card in cards:
                if card in holders and self.held(holders[card]).has(asked.end):
                    yield asked.end, f"{card} was granted to {holders[card]} and to {name}"
                holders[card] = name

    def _wrong_books(self) -> Iterator[tuple[float, str]]:
        spans = {name: self.held(name) for name in self.grants}
        ended = self.refused | self.dropped
        for asked, cards in self.books:
            for name, held in spans.items():
                must_stand = held.start <= asked.start and asked.end < held.end
                if must_stand and cards.get(name) != self.grants[name].cards:
                    yield asked.end, f"{name} was granted, and is gone or has other cards"
            for name in cards:
                if ended.get(name, math.inf) <= asked.start:
                    yield asked.end, f"{name} was refused or dropped, and is listed"
            if sum(map(len, cards.values())) > len(frozenset().union(*cards.values())):
                yield asked.end, "a card is listed in two reservations"
