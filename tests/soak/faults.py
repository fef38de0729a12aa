"""The made-up site, and the faults that can befall it."""

import math
from dataclasses import dataclass
from typing import NamedTuple

DIRECT = [f"gpu{number}" for number in range(1, 7)]
BEHIND = {"jump1": ["gpu7", "gpu8"], "jump2": ["gpu9", "gpu10"]}
UNTOUCHED = "gpu11"
REAL_HOSTS = [*DIRECT, *(host for hosts in BEHIND.values() for host in hosts), UNTOUCHED]
SIMULATED_HOSTS = [f"sim{number:05}" for number in range(1, 61)]
SERVER = "gpusonde"
# Every fifth simulated host is idle. The first of these has a critical fault, and is never granted.
POOL = ["sim00005", "sim00015", "sim00020"]
# These come and go. The sick ones are hot, have ECC errors, hang and are silent.
MOVABLE_SICK = ["sim00001", "sim00002", "sim00006", "sim00007"]
MOVABLE_WELL = SIMULATED_HOSTS[30:50]
TOGGLED = SIMULATED_HOSTS[-1]  # By each `reload-hosts`.

# Of a host's second card. A spike is too short to count, and warm is exactly at the threshold.
TEMPERATURES = {"warm": 80, "hot": 82, "very-hot": 95, "spike": 95}
CARD_FAULTS = [*TEMPERATURES, "lost", "vanished"]
# With these no run gets its answer. A crawl is a trickle too slow for the deadline.
OUTAGES = ["killed", "frozen", "cut-wire", "cut-reply", "crawl"]
JUMP_OUTAGES = ["jump-killed", "jump-frozen"]
# A stuck nvidia-smi outlives the target's own timeout, as one in the driver does.
HANGS = ["hung", "stuck"]
HOST_FAULTS = [*OUTAGES, *HANGS, "new-key", "trickle", "slow"]
# A broken file is refused, so it is the one that reloads nothing.
RELOADS = ["reload", "reload-threshold", "reload-timeout", "reload-hosts"]
# A storm is many of these, each a fault of its own, so that the oracle knows the time of each.
STORM = "reload-storm"
STRESSES = [STORM, "unlisted", "heavy-readers"]
SERVER_FAULTS = [*RELOADS, "reload-broken", *STRESSES, "full-disk", "kill-9"]
KINDS = [*CARD_FAULTS, "swap", *HOST_FAULTS, *JUMP_OUTAGES, *SERVER_FAULTS]


class Span(NamedTuple):
    start: float
    end: float

    def has(self, time: float) -> bool:
        return self.start <= time < self.end

    def meets(self, other: "Span") -> bool:
        return self.start < other.end and other.start < self.end


NEVER = Span(math.inf, math.inf)


@dataclass
class Fault:
    kind: str
    target: str
    planned: Span
    card: int = 0  # The one that is sick, or for a swap the new one.
    # As it came about. Beginning and ending take time, which only `possible` includes.
    possible: Span = NEVER
    certain: Span = NEVER
    unlisted: tuple[str, ...] = ()  # The hosts that it takes out of the configuration.

    @property
    def hosts(self) -> list[str]:
        """Those whose runs it affects."""
        return BEHIND.get(self.target, [self.target])

    def __str__(self) -> str:
        return f"{self.kind} on {','.join(self.unlisted) or self.target}"

    def reload_times(self, is_planned: bool = False) -> list[float]:
        """By each of these, it has made the server reload."""
        ended = self.planned.end if is_planned else self.possible.end
        if self.kind == "unlisted":
            return [self.planned.start if is_planned else self.certain.start, ended]
        return [ended] if self.kind in [*RELOADS, STORM] else []
