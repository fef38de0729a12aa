"""What must and may be alerted, from the faults and the documented contract alone."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import contract
from contract import AFTER, SETTLE, TIMEOUT
from faults import HANGS, JUMP_OUTAGES, NEVER, OUTAGES, SIMULATED_HOSTS, TOGGLED, Fault, Span
from rig import uuid

# The simulator makes up its own UUIDs.
ANY_CARD = "card"
CARD_ALERTS = {
    "hot": ("hot", "warning"),
    "very-hot": ("hot", "critical"),
    "spike": ("hot", "critical"),
    "lost": ("fault", "critical"),
    "vanished": ("vanished", "critical"),
}
# By the name that `simulate --fault` takes. These stand for the whole campaign.
SIMULATED_ALERTS = {
    "hot": ("hot", ANY_CARD, "warning"),
    "ecc-errors": ("ecc-errors", ANY_CARD, "critical"),
    "remap-pending": ("row-remap", ANY_CARD, "warning"),
    "xid": ("xid", ANY_CARD, "critical"),
    "nvlink-down": ("nvlink-down", ANY_CARD, "critical"),
    "hung": ("fault", "host", "critical"),
    "silent": ("unreachable", "host", "critical"),
    "hangs-up": ("unreachable", "host", "critical"),
    # These two show that the watches run. On any other host, either is a false alarm.
    "slow-clock": ("straggler", ANY_CARD, "warning"),
    "old-driver": ("drift", "host", "warning"),
}
NEVER_ANSWERING = ["simulated-hung", "simulated-silent", "simulated-hangs-up"]
BLINDING = [*OUTAGES, *JUMP_OUTAGES, *HANGS, "new-key"]


class Key(NamedTuple):
    host: str
    watch: str
    instance: str

    @staticmethod
    def of(alert: dict[str, str]) -> "Key":
        is_made_up = alert["host"] in SIMULATED_HOSTS and alert["instance"].startswith("GPU-")
        return Key(alert["host"], alert["watch"], ANY_CARD if is_made_up else alert["instance"])

    def __str__(self) -> str:
        return " ".join(self)


@dataclass
class Expectation:
    cause: Fault
    key: Key
    level: str
    may_fire: Span
    raised_by: float  # Infinite if the server may not have had the time to see it.
    holds: Span  # A resolution in this is false.
    resolved_by: float
    ends_as: str = "resolved"

    @property
    def is_due(self) -> bool:
        return self.raised_by < math.inf

    def must_stand(self, span: Span) -> bool:
        """All through the span."""
        return self.raised_by <= span.start and span.end < self.holds.end

    def may_stand(self, span: Span) -> bool:
        """At some time in the span."""
        return self.may_fire.start <= span.end and span.start < self.resolved_by


class Absence(NamedTuple):
    """Of a host from the configuration."""

    possible: Span
    certain: Span


def watched_for(seconds: float, start: float, gaps: list[Span]) -> float:
    """The end of the first stretch of that length after `start` that no gap breaks."""
    for gap in sorted(gaps):
        if gap.meets(Span(start, start + seconds)):
            start = gap.end
    return start + seconds


class Oracle:
    def __init__(self, faults: list[Fault]) -> None:
        self._faults = faults
        self._downtimes = [fault.possible for fault in faults if fault.kind == "kill-9"]
        self._reloads = [time for fault in faults for time in fault.reload_times()]

    def expectations(self) -> list[Expectation]:
        found = []
        for fault in self._faults:
            if fault.target in SIMULATED_HOSTS:
                found += self._of_simulated(fault)
            elif one := self._expectation(fault):
                found.append(one)
        return found

    def absences(self, host: str) -> list[Absence]:
        found = [Absence(one.possible, one.certain) for one in self._faults if host in one.unlisted]
        toggles = [one.possible for one in self._faults if one.kind == "reload-hosts"]
        if host == TOGGLED:
            for out, back in zip(toggles[::2], [*toggles[1::2], NEVER]):
                found.append(Absence(Span(out.start, back.end), Span(out.end, back.start)))
        return sorted(found)

    def out_of_sight(self, host: str) -> list[Span]:
        """When the host need not have good runs. No reload, reader or full disk is an excuse."""
        own = [one for one in self._faults if one.target == host]
        never = [one.possible for one in own if one.kind in NEVER_ANSWERING]
        return never + self._blind_spans([host]) + [one.possible for one in self.absences(host)]

    def _expectation(self, fault: Fault) -> Expectation | None:
        if fault.kind in CARD_ALERTS:
            return self._of_card(fault)
        if fault.kind in HANGS:
            raised_by = watched_for(contract.HANG_NOTICED, fault.certain.start, self._downtimes)
            return self._of_host(fault, ("fault", "host", "critical"), TIMEOUT, raised_by)
        if fault.kind == "new-key":
            raised_by = self._refusal_noticed(fault)
            return self._of_host(fault, ("unchecked", "host", "warning"), AFTER, raised_by)
        if fault.kind in BLINDING:
            instance = "jump-host" if fault.kind in JUMP_OUTAGES else "host"
            raised_by = self._outage_noticed(fault.certain.start)
            return self._of_host(fault, ("unreachable", instance, "critical"), AFTER, raised_by)
        return None

    def _outage_noticed(self, start: float) -> float:
        """The wait starts again with the server."""
        while True:
            span = Span(start, start + contract.outage_noticed(start, self._reloads))
            breaks = [downtime.end for downtime in self._downtimes if downtime.meets(span)]
            if not breaks:
                return span.end
            start = min(breaks)

    def _of_simulated(self, fault: Fault) -> list[Expectation]:
        """One for each stay of the host in the configuration."""
        watch, instance, level = SIMULATED_ALERTS[fault.kind.removeprefix("simulated-")]
        needs = {"fault": contract.HANG_NOTICED}
        needs |= dict.fromkeys(["straggler", "drift"], contract.COMPARISON_NOTICED)
        found = []
        earliest, listed = fault.possible.start, fault.certain.start
        for possible, certain in [*self.absences(fault.target), Absence(NEVER, NEVER)]:
            raised_by = watched_for(needs.get(watch, SETTLE), listed, self._downtimes)
            if watch == "unreachable":
                raised_by = self._outage_noticed(listed)
            ended_by = watched_for(SETTLE, certain.start, self._downtimes)
            found.append(
                Expectation(
                    fault,
                    Key(fault.target, watch, instance),
                    level,
                    Span(earliest, ended_by),
                    raised_by if raised_by <= possible.start else math.inf,
                    Span(earliest, possible.start),
                    ended_by,
                    "unwatched",
                )
            )
            earliest, listed = certain.end, possible.end
        return found

    def _of_card(self, fault: Fault) -> Expectation | None:
        watch, level = CARD_ALERTS[fault.kind]
        # A late run and the next can come together, but the third is an interval later.
        if watch == "hot" and fault.possible.end - fault.possible.start < 0.9 * contract.INTERVAL:
            return None
        # A card that recovers where nobody can look is not known to have recovered.
        covers = self._covers(fault.hosts)
        hidden = [one.certain for one in covers if one.certain.has(fault.certain.end)]
        holds_until = max([fault.certain.end, *(span.end for span in hidden)])
        blind = self._blind_spans(fault.hosts)
        raised_by = watched_for(SETTLE, fault.certain.start, blind)
        return Expectation(
            fault,
            Key(fault.target, watch, uuid(fault.card)),
            level,
            Span(fault.possible.start, watched_for(SETTLE, fault.possible.end, self._downtimes)),
            raised_by if raised_by <= fault.certain.end else math.inf,
            Span(fault.certain.start, holds_until),
            watched_for(SETTLE, fault.possible.end, blind),
        )

    def _of_host(
        self, fault: Fault, alert: tuple[str, str, str], wait: float, raised_by: float
    ) -> Expectation | None:
        # A run that was under way can fail at once, or at its deadline.
        earliest = fault.possible.start + wait
        last_failure = fault.possible.end + TIMEOUT + contract.JUMP_MEMORY
        if last_failure < earliest:
            return None
        watch, instance, level = alert
        return Expectation(
            fault,
            Key(fault.target, watch, instance),
            level,
            Span(earliest, watched_for(SETTLE, last_failure, self._downtimes)),
            raised_by if raised_by <= fault.certain.end else math.inf,
            fault.certain,
            watched_for(SETTLE, fault.possible.end, self._blind_spans(fault.hosts)),
        )

    def _refusal_noticed(self, fault: Fault) -> float:
        # docs/notifications.md: `unchecked` is held back while the host has a critical alert.
        for other in self._faults:
            is_critical = CARD_ALERTS.get(other.kind, ("", ""))[1] == "critical"
            stood_before = other.possible.has(fault.possible.start)
            if other.target == fault.target and is_critical and stood_before:
                return math.inf
        for reload in sorted(self._reloads):
            needed = Span(reload - contract.REFUSAL_NOTICED, reload + SETTLE)
            if needed.start >= fault.certain.start and not any(map(needed.meets, self._downtimes)):
                return needed.end
        return math.inf

    def _covers(self, hosts: list[str]) -> list[Fault]:
        return [one for one in self._faults if one.kind in BLINDING and {*hosts} & {*one.hosts}]

    def _blind_spans(self, hosts: list[str]) -> list[Span]:
        starts = self._reloads + [span.end for span in self._downtimes]
        return self._downtimes + [
            Span(one.possible.start, contract.sight_returns(one.kind, one.possible, starts))
            for one in self._covers(hosts)
        ]
