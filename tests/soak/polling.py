"""Judges whether each listed, reachable host has runs. A well host that has none raises nothing."""

from collections.abc import Iterator
from typing import NamedTuple

from contract import POLLED_WITHIN, SETTLE
from faults import REAL_HOSTS, SIMULATED_HOSTS, Span
from judge import Violation, first_of_each
from oracle import Oracle, watched_for

NOT_POLLED = "not polled"
STILL_LISTED = "still listed"


class Census(NamedTuple):
    """An answer of /api/v1/hosts: the time of each host's last run, or None unless it is up."""

    asked: Span
    runs: dict[str, float | None]


class Polling:
    """It judges the age of a run when it was asked for, so a late reader makes no gap."""

    def __init__(self, oracle: Oracle, censuses: list[Census], began: float) -> None:
        self._oracle, self._censuses, self._began = oracle, censuses, began
        self.longest_wait = 0.0  # Among the hosts that had no excuse.
        self.violations: list[Violation] = []
        for host in [*REAL_HOSTS, *SIMULATED_HOSTS]:
            self.violations += first_of_each(NOT_POLLED, self._without_runs(host))
            self.violations += first_of_each(STILL_LISTED, self._listed_wrongly(host))

    def _without_runs(self, host: str) -> Iterator[tuple[float, str]]:
        excuses = self._oracle.out_of_sight(host)
        last = self._began
        for asked, runs in self._censuses:
            last = max(last, runs.get(host) or last)
            if not any(map(Span(last, asked.end).meets, excuses)):
                self.longest_wait = max(self.longest_wait, asked.start - last)
            if watched_for(POLLED_WITHIN, last, excuses) < asked.start:
                yield asked.end, f"{host} has had no good run for {POLLED_WITHIN} s"

    def _listed_wrongly(self, host: str) -> Iterator[tuple[float, str]]:
        for absence in self._oracle.absences(host):
            for asked, runs in self._censuses:
                is_due = absence.certain.start + SETTLE < asked.start
                if host in runs and is_due and asked.end < absence.certain.end:
                    yield asked.end, f"{host} was taken out of the configuration"
