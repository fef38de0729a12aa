"""Judges which hosts are out of service: those with a critical fault, and no other."""

from collections.abc import Iterator
from typing import NamedTuple

from faults import Span
from judge import Violation, first_of_each
from oracle import Expectation

WRONG_QUARANTINE = "wrong quarantine"


class Roster(NamedTuple):
    """An answer of /api/v1/nodes: the state of each host that is not in service."""

    asked: Span
    states: dict[str, str]


def quarantines(one: Expectation) -> bool:
    """docs/nodes.md: unreachable never drains."""
    return one.level == "critical" and one.key.watch != "unreachable"


def must_be_out(expected: list[Expectation], span: Span) -> set[str]:
    return {one.key.host for one in expected if quarantines(one) and one.must_stand(span)}


def may_be_out(expected: list[Expectation], span: Span) -> set[str]:
    return {one.key.host for one in expected if quarantines(one) and one.may_stand(span)}


def wrong_quarantines(expected: list[Expectation], rosters: list[Roster]) -> list[Violation]:
    def mistakes() -> Iterator[tuple[float, str]]:
        for asked, states in rosters:
            for host in must_be_out(expected, asked) - states.keys():
                yield asked.end, f"{host} is in service with a critical fault"
            for host in states.keys() - may_be_out(expected, asked):
                yield asked.end, f"{host} is {states[host]} without a critical fault"

    return first_of_each(WRONG_QUARANTINE, mistakes())
