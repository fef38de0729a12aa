"""The settings of the campaign, and how long the documented behaviour may take with them."""

from collections.abc import Iterable

from faults import HANGS, Span

INTERVAL = 2
SIMULATED_INTERVAL = 4
TIMEOUT = 8
# For `unreachable` and `unchecked`. It is above the 15 s that a silent jump host is given.
AFTER = 20

# docs/fleet.md, "Pacing": the pause doubles up to a limit, and up to half is added.
LONGEST_PAUSE = 1.5 * 60
LONGEST_PAUSE_AFTER_REFUSAL = 1.5 * 3600
# Targets are told of a jump host's failure for a moment longer than it lasts.
JUMP_MEMORY = 3

# Three runs and a notice, with room for a busy machine.
SETTLE = 25
# docs/server.md: a result is fresh for two intervals and a timeout, and an answer may be 5 s old.
# The rest is one failed run, for a busy machine.
POLLED_WITHIN = 2 * SIMULATED_INTERVAL + TIMEOUT + 5 + TIMEOUT
# `straggler` and `drift` count their three runs only once the other hosts have had one.
COMPARISON_NOTICED = 2 * SETTLE
# A run in progress, and two that hang.
HANG_NOTICED = 3 * (TIMEOUT + INTERVAL) + 15
# The first failure, the wait, the pause in which that ends, and one more failure.
OUTAGE_NOTICED = 2 * (TIMEOUT + SIMULATED_INTERVAL) + AFTER + 1.5 * (AFTER + SIMULATED_INTERVAL)
# After this a refused host is due its alert at the next try, which only a reload brings soon.
REFUSAL_NOTICED = AFTER + TIMEOUT + 2 * INTERVAL


def outage_noticed(start: float, reloads: Iterable[float]) -> float:
    """How long that takes. Each reload in the wait adds a failure, which doubles the last pause."""
    doublings = sum(Span(start, start + AFTER + TIMEOUT).has(reload) for reload in reloads)
    pause = 1.5 * (AFTER + SIMULATED_INTERVAL)
    return OUTAGE_NOTICED - pause + min(pause * 2**doublings, LONGEST_PAUSE)


def sight_returns(kind: str, span: Span, fresh_starts: Iterable[float]) -> float:
    """When a host is surely run again after a fault. A reload or restart ends any pause."""
    if kind in HANGS:
        return span.end + TIMEOUT
    starts = list(fresh_starts)
    # A pause is no longer than those before it together, but a reload adds a failure to the count.
    doublings = sum(span.has(start) for start in starts)
    pause = min(1.5 * (span.end - span.start + INTERVAL) * 2**doublings, LONGEST_PAUSE)
    if kind == "new-key":
        pause = LONGEST_PAUSE_AFTER_REFUSAL
    later = [start for start in starts if start >= span.end + JUMP_MEMORY]
    return min([span.end + pause, *later]) + TIMEOUT
