"""Compares what a user got with what the oracle expects."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from faults import Span
from oracle import Expectation, Key

MISSED = "missed"
FALSE = "false"
FALSELY_RESOLVED = "falsely resolved"
UNRESOLVED = "left standing"
REPEATED = "repeated"
WRONG_IN_API = "wrong in the API"
VERDICTS = [MISSED, FALSE, FALSELY_RESOLVED, UNRESOLVED, REPEATED, WRONG_IN_API]


class Notice(NamedTuple):
    time: float
    message_id: str
    key: Key
    status: str
    level: str
    words: str


class Listing(NamedTuple):
    """An answer of /api/v1/alerts: the level of each alert that is not folded."""

    asked: Span
    levels: dict[Key, str]


class Violation(NamedTuple):
    time: float
    verdict: str
    words: str


def first_of_each(verdict: str, mistakes: Iterable[tuple[float, str]]) -> list[Violation]:
    """A lasting mistake is in every answer, and should be told once."""
    found: dict[str, float] = {}
    for time, words in sorted(mistakes):
        found.setdefault(words, time)
    return [Violation(time, verdict, words) for words, time in found.items()]


def without_resends(notices: list[Notice], downtimes: list[Span]) -> list[Notice]:
    """A message may come again with its id, but only once for each kill."""
    arrivals: dict[str, list[float]] = {}
    kept = []
    for notice in notices:
        own = arrivals.setdefault(notice.message_id, [])
        # The notices of one message share their time.
        if notice.time not in own:
            own.append(notice.time)
        if len(own) == 1 or not any(map(Span(*own[-2:]).meets, downtimes)):
            kept.append(notice)
    return kept


class Judge:
    def __init__(self, expectations: list[Expectation], notices: list[Notice]) -> None:
        self._expectations = expectations
        self._notices = notices

    def wrong_notices(self) -> list[Violation]:
        found = []
        told: dict[Key, str] = {}
        for notice in self._notices:
            if verdict := self._verdict_on(notice, told.pop(notice.key, None)):
                words = f"{notice.status} {notice.level} {notice.key}: {notice.words}"
                found.append(Violation(notice.time, verdict, words))
            if notice.status == "firing":
                told[notice.key] = notice.level
        return found

    def absent_notices(self, end: float) -> list[Violation]:
        found = []
        for one in self._expectations:
            words = f"{one.level} {one.key}, for {one.cause}"
            if one.raised_by <= end and self._level_at(one.key, one.raised_by) != one.level:
                found.append(Violation(one.raised_by, MISSED, words))
            time = min(one.resolved_by, end)
            if self._level_at(one.key, time) and not self._may_stand(one.key, Span(time, time)):
                found.append(Violation(time, UNRESOLVED, words))
        return found

    def wrong_listings(self, listings: list[Listing]) -> list[Violation]:
        found = []
        for asked, levels in listings:
            for key, level in levels.items():
                if level not in self._may_stand(key, asked):
                    found.append((asked.end, f"it lists {level} {key}"))
            for one in self._expectations:
                if one.must_stand(asked) and levels.get(one.key) != one.level:
                    found.append((asked.end, f"it lacks {one.level} {one.key}, for {one.cause}"))
        return first_of_each(WRONG_IN_API, found)

    def _verdict_on(self, notice: Notice, told_level: str | None) -> str | None:
        own = [one for one in self._expectations if one.key == notice.key]
        if notice.status == "firing":
            if not any(one.level == notice.level and one.may_fire.has(notice.time) for one in own):
                return FALSE
            return REPEATED if told_level == notice.level else None
        # Nothing befalls a reserved card, so there is never any news.
        if notice.status == "news":
            return FALSE
        # An alert is `unwatched` if its host was taken out, and is then never `resolved`.
        if notice.status != (own[0].ends_as if own else "resolved"):
            return FALSELY_RESOLVED
        # The same fault may have come again while the end of the last was on its way.
        is_awaited = any(one.holds.end <= notice.time <= one.resolved_by < math.inf for one in own)
        if not is_awaited and any(one.holds.has(notice.time) for one in own):
            return FALSELY_RESOLVED
        return REPEATED if told_level is None else None

    def _level_at(self, key: Key, time: float) -> str | None:
        past = [notice for notice in self._notices if notice.key == key and notice.time <= time]
        return past[-1].level if past and past[-1].status == "firing" else None

    def _may_stand(self, key: Key, span: Span) -> set[str]:
        """The levels that the alert may have at some time in the span."""
        return {one.level for one in self._expectations if one.key == key and one.may_stand(span)}
