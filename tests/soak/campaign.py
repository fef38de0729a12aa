"""Sets the site up, carries the schedule out, and keeps what was seen."""

import math
import signal
import time
from pathlib import Path

import contract
import family
import resources
from bookers import Bookers
from faults import BEHIND, REAL_HOSTS, SERVER, SIMULATED_HOSTS, Fault, Span
from machines import Machine
from oracle import SIMULATED_ALERTS
from readers import Readers
from receiver import Receiver
from rig import GPUSONDE, Rig, eventually
from schedule import CALM_END, CALM_START, Planner
from server import Server

SECONDS_BETWEEN_SAMPLES = 2.3  # Out of step with the runs.
CALM_SAMPLED = 15


class Campaign(Rig):
    def __init__(self, seed: int, minutes: float, settings: list[str], kinds: list[str]) -> None:
        family.adopt_orphans()
        super().__init__()
        self.seed, self.minutes, self._settings = seed, minutes, settings
        self.kinds = kinds
        self.faults = Planner(seed, 60 * minutes, kinds).plan()
        self.samples: list[resources.Sample] = []
        self.receiver = Receiver()
        self.began = time.monotonic()

    def __exit__(self, *details: object) -> None:
        # The rig knows nothing of frozen servers, or of what their logins have started.
        def is_alone() -> bool:
            now = family.Family()
            family.send(left := now.living(now.children), signal.SIGKILL)
            return not left

        eventually(is_alone)
        super().__exit__(*details)

    def run(self) -> None:
        self._machines = {name: Machine(self, name, self.seed) for name in [*REAL_HOSTS, *BEHIND]}
        self.write("ssh_config", "".join(one.ssh_config() for one in self._machines.values()))
        standing = dict(zip(SIMULATED_HOSTS, SIMULATED_ALERTS))
        simulator = self.start("simulator.log", self._simulator_command(standing))
        if not eventually(lambda: "Serving" in self.read("simulator.log")):
            raise RuntimeError("the simulator did not start: " + self.read("simulator.log"))
        self.server = Server(self, self.receiver.url, self.minutes, self._settings)
        last_asked = {name: self._machines[name].last_asked for name in REAL_HOSTS}
        self.readers = Readers(self.server.port, last_asked)
        self.bookers = Bookers(self.server.port, self.seed)
        self.began = time.monotonic()
        self.early = Span(self.began + CALM_START - CALM_SAMPLED, self.began + CALM_START)

        self._follow_schedule()
        self._watch(CALM_END)
        self.ended = time.monotonic()
        self.late = Span(self.ended - CALM_SAMPLED, self.ended)
        possible, certain = Span(-math.inf, math.inf), Span(self.began, math.inf)
        for host, kind in standing.items():
            self.faults.append(Fault(f"simulated-{kind}", host, certain, 0, possible, certain))

        self.readers.stop()
        self.bookers.stop()
        self.server.stop()
        self.stop(simulator)
        eventually(lambda: not self._on_targets(), 2 * contract.TIMEOUT)
        self.left_on_targets = self._on_targets()

    def logs(self) -> list[Path]:
        return [*self.home.glob("*.log"), *self.home.glob("*/sshd.log")]

    def _simulator_command(self, standing: dict[str, str]) -> list[str]:
        command = [GPUSONDE, "simulate", "--dir", f"{self.home}/simulator"]
        command += ["--hosts", str(len(SIMULATED_HOSTS))]
        return command + [word for pair in standing.items() for word in ("--fault", "=".join(pair))]

    def _follow_schedule(self) -> None:
        """Its clock stands while a step is taken, so a slow machine shortens no fault or gap."""
        steps = [(one.planned.start, False, one) for one in self.faults]
        steps += [(one.planned.end, True, one) for one in self.faults]
        clock = 0.0
        for due, is_end, fault in sorted(steps, key=lambda step: step[:2]):
            self._watch(due - clock)
            clock = due
            target = self.server if fault.target == SERVER else self._machines[fault.target]
            before = time.monotonic()
            (target.end if is_end else target.begin)(fault)
            after = time.monotonic()
            if is_end:
                fault.possible = fault.possible._replace(end=after)
                fault.certain = fault.certain._replace(end=min(before, fault.certain.end))
            else:
                fault.possible, fault.certain = Span(before, math.inf), Span(after, math.inf)
                self._end_replaced(fault, before)

    def _end_replaced(self, fault: Fault, time_of_swap: float) -> None:
        for other in self.faults if fault.kind == "swap" else []:
            if other.target == fault.target and other.card and other.certain.has(time_of_swap):
                other.certain = other.certain._replace(end=time_of_swap)

    def _watch(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (now := time.monotonic()) < end:
            self.server.check_life()
            is_due = not self.samples or now > self.samples[-1].time + SECONDS_BETWEEN_SAMPLES
            if is_due and self.server.is_meant_to_run:
                machines = list(self._machines.values())
                self.samples.append(resources.take_sample(self.server, machines))
            time.sleep(min(0.25, max(0, end - time.monotonic())))

    def _on_targets(self) -> list[str]:
        names = resources.on_targets(list(self._machines.values()))
        return [f"{name} on {host}" for host, own in names.items() for name in own]
