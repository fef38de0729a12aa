"""Samples what the server and the targets hold, and judges whether it stays flat."""

import os
import re
import statistics
import time
from pathlib import Path
from typing import NamedTuple

from family import Family
from faults import BEHIND, Span
from judge import Violation
from machines import Machine
from server import Server

LEAK = "leak"
# Caches fill and the heap fragments, so memory gets some room after the first quarter of a life.
MEMORY_GROWTH = 1.05
MEMORY_SLACK_MIB = 2
# A reload may have added a host, and a reader or the courier may be connected in every sample.
DESCRIPTOR_SLACK = 3
# A stuck one, and one more for a kill that came before its process id was saved.
MOST_HUNG_PROGRAMS = 2
# For about half a minute, an old login to a jump host may last beside the new one.
SAMPLES_OF_TWO_LOGINS = 14


class Sample(NamedTuple):
    time: float
    born: float  # Of the server.
    memory_mib: float
    descriptors: int
    threads: int
    cpu_seconds: float
    on_targets: dict[str, int]
    hung_programs: int  # The most on one target.


def on_targets(machines: list[Machine]) -> dict[str, list[str]]:
    """The names of each one's processes, without one sshd for the listener."""
    now = Family()
    now.bury_orphans()
    return {one.name: [process.name for process in one.processes(now)][1:] for one in machines}


def take_sample(server: Server, machines: list[Machine]) -> Sample:
    folder = Path(f"/proc/{server.process.pid}")
    status = dict(re.findall(r"(\w+):\s+(\d+)", (folder / "status").read_text()))
    ticks = (folder / "stat").read_text().rpartition(") ")[2].split()[11:13]
    names = on_targets(machines)
    return Sample(
        time.monotonic(),
        server.born,
        # The kernel takes the pages of files away and gives them back as it likes.
        (int(status["RssAnon"]) + int(status["VmSwap"])) / 1024,
        len(os.listdir(folder / "fd")),
        int(status["Threads"]),
        sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK"),
        {host: len(own) for host, own in names.items()},
        max(own.count("sleep") for own in names.values()),
    )


class Held(NamedTuple):
    """Over some samples. Counts are the least seen, which leaves out runs and requests."""

    memory_mib: float
    descriptors: int
    threads: int
    on_targets: int

    @staticmethod
    def over(samples: list[Sample]) -> "Held":
        hosts = samples[0].on_targets
        return Held(
            statistics.median(sample.memory_mib for sample in samples),
            min(sample.descriptors for sample in samples),
            min(sample.threads for sample in samples),
            sum(min(sample.on_targets[host] for sample in samples) for host in hosts),
        )


class Resources:
    def __init__(self, samples: list[Sample], early: Span, late: Span) -> None:
        births = [sample.born for sample in samples]
        longest = statistics.mode(births)
        life = [sample for sample in samples if sample.born == longest]
        quarter = len(life) // 4
        self.life_seconds = life[-1].time - longest
        self.cpu_share = life[-1].cpu_seconds / self.life_seconds
        self.late = Held.over([sample for sample in samples if late.has(sample.time)])
        self.quarters = [Held.over(life[n * quarter : (n + 1) * quarter]) for n in range(4)]
        self.most_hung = max(samples, key=lambda sample: sample.hung_programs)
        self.most_on_one_target = max(max(sample.on_targets.values()) for sample in samples)
        self._samples = samples
        self._early_samples = [sample for sample in samples if early.has(sample.time)]
        self.early = Held.over(self._early_samples)
        self._end = late.end

    def violations(self, judges_memory: bool) -> list[Violation]:
        found = []
        warm, last = self.quarters[1].memory_mib, self.quarters[3].memory_mib
        if judges_memory and last > warm * MEMORY_GROWTH + MEMORY_SLACK_MIB:
            found.append(f"memory grew from {warm:.1f} to {last:.1f} MiB in one life")
        for what, early, late, slack in [
            ("descriptors", self.early.descriptors, self.late.descriptors, DESCRIPTOR_SLACK),
            ("threads", self.early.threads, self.late.threads, 0),
            ("processes on targets", self.early.on_targets, self.late.on_targets, 0),
        ]:
            if late > early + slack:
                found.append(f"{what} grew from {early} to {late}")
        violations = [Violation(self._end, LEAK, words) for words in found]
        if self.most_hung.hung_programs > MOST_HUNG_PROGRAMS:
            words = f"{self.most_hung.hung_programs} hung nvidia-smi on one target"
            violations.append(Violation(self.most_hung.time, LEAK, words))
        return violations + [one for jump in BEHIND for one in self._extra_logins(jump)]

    def _extra_logins(self, jump: str) -> list[Violation]:
        """The next kill of the jump host would hide them from the last samples."""
        usual = min(sample.on_targets[jump] for sample in self._early_samples)
        in_a_row = 0
        for sample in self._samples:
            in_a_row = in_a_row + 1 if sample.on_targets[jump] > usual else 0
            if in_a_row > SAMPLES_OF_TWO_LOGINS:
                words = f"{jump} keeps {sample.on_targets[jump]} processes, where {usual} did"
                return [Violation(sample.time, LEAK, words)]
        return []
