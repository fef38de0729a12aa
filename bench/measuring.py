"""The means to measure a client of the tests' rig, and to report on a goal."""

import os
import statistics
import subprocess
import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass

from rig import FIELDS, TREE, Rig, row

HELP = "nvidia-smi --help-query-gpu"
QUERY = f"nvidia-smi --query-gpu={FIELDS} --format=csv,noheader,nounits"
GPUS = 8


@dataclass
class Cost:
    wall_seconds: float
    cpu_seconds: float  # Of the client and its children.


@dataclass
class Footprint:
    cpu_seconds: float
    peak_megabytes: float


def median(costs: list[Cost]) -> Cost:
    return Cost(
        statistics.median(cost.wall_seconds for cost in costs),
        statistics.median(cost.cpu_seconds for cost in costs),
    )


def report(what: str, measured: float, goal: float, at_least: bool = True) -> bool:
    is_met = measured >= goal if at_least else measured <= goal
    bound = "at least" if at_least else "at most"
    print(f"  {what}: {measured:.1f} (goal: {bound} {goal:g}) {'met' if is_met else 'MISSED'}")
    return is_met


class MeasuringRig(Rig):
    def start_targets(self, addresses: list[str], port: int) -> None:
        """Unlike the tests' hosts they log nothing, since they share the client's cores."""
        # Made up, with the 25 kB and the 241 fields of a recent driver's help.
        names = FIELDS.split(",") + [f"other.{n}" for n in range(231)]
        help_text = self.write("help", "".join(f'"{name}"\n{"Words " * 15}\n\n' for name in names))
        rows = self.write("rows", b"".join(map(row, range(GPUS))))
        self.write(
            "bin/nvidia-smi",
            f'#!/bin/sh\n[ "$1" = --help-query-gpu ] && exec cat {help_text}\nexec cat {rows}\n',
        )
        for start in range(0, len(addresses), 16):
            self.start_sshd(addresses[start : start + 16], port, config="LogLevel QUIET")

    def _run(self, command: list[str]) -> tuple[Cost, str]:
        with tempfile.TemporaryFile("w+") as output:
            started = time.perf_counter()
            client = subprocess.Popen(
                command, env=self.client_environment, stdin=subprocess.DEVNULL, stdout=output
            )
            _, _, usage = os.wait4(client.pid, 0)
            wall_seconds = time.perf_counter() - started
            client.returncode = 0
            output.seek(0)
            return Cost(wall_seconds, usage.ru_utime + usage.ru_stime), output.read()

    def measure(self, command: list[str], must_print: str, times: int = 1) -> Cost:
        """Fails unless the output has `must_print` at least that many times."""
        cost, text = self._run(command)
        if text.count(must_print) < times:
            raise RuntimeError(f"{command[0]} did not do the work: {text[:500]}")
        return cost

    def sweeps(self, program: str, *arguments: str) -> dict[str, float]:
        """Runs one of the programs built from this folder."""
        command = [str(TREE / "bin" / program), *arguments]
        printed = subprocess.check_output(command, env=self.client_environment, text=True)
        return {name: float(value) for name, value in map(str.split, printed.splitlines())}

    def sweeps_in_turns(self, *commands: list[str]) -> list[dict[str, float]]:
        """As sweeps(), a sweep of each in turn, so that all meet the same moods of the machine."""
        environment = {**self.client_environment, "BENCH_IN_TURNS": "1"}
        figures: list[dict[str, float]] = [{} for _ in commands]

        def advance(program: subprocess.Popen[str], own: dict[str, float]) -> bool:
            assert program.stdout is not None
            for line in program.stdout:
                if line == "waiting\n":
                    return True
                own[line.split()[0]] = float(line.split()[1])
            if program.wait() != 0:
                raise RuntimeError("a sweep has failed")
            return False

        with ExitStack() as stack:
            waiting = []
            for (name, *arguments), own in zip(commands, figures):
                command = [str(TREE / "bin" / name), *arguments]
                pipe = subprocess.PIPE
                program = subprocess.Popen(command, env=environment, stdin=pipe, stdout=pipe, text=True)
                if advance(stack.enter_context(program), own):
                    waiting.append((program, own))
            while waiting:
                program, own = waiting.pop(0)
                print(file=program.stdin, flush=True)
                if advance(program, own):
                    waiting.append((program, own))
        return figures

    def footprint(self, command: list[str]) -> tuple[Footprint, str]:
        """With its output. Through GNU time, since a child of Python starts with Python's peak."""
        timed = ["/usr/bin/time", "-f", "%M", "-o", f"{self.home}/peak", *command]
        cost, text = self._run(timed)
        return Footprint(cost.cpu_seconds, int(self.read("peak").split()[-1]) * 1024 / 1e6), text
