"""Runs the benchmarks that are named, or all. Exits 1 if a goal is missed."""

import subprocess
import sys

import default_collectors
import drain
import embedded
import granting
import limits
import long_ranges
import one_check
import real_fleet
import serving
import simulated_fleet
import slow_starts
from measuring import MeasuringRig
from rig import TREE


def collector_costs(_: MeasuringRig) -> bool:
    return subprocess.run([TREE / "bin/collector_costs"], check=False).returncode == 0


PARTS = {
    "check": one_check.run,
    "collectors": collector_costs,
    "starts": slow_starts.run,
    "fleet": real_fleet.run,
    "scale": simulated_fleet.run,
    "embedded": embedded.run,
    "serve": serving.run_at_scale,
    "defaults": default_collectors.run,
    "clients": default_collectors.run_with_clients,
    "history": serving.run_with_history,
    "year": long_ranges.run,
    "drain": drain.run,
    "grant": granting.run,
    "limits": limits.run,
}


def main(names: list[str]) -> int:
    if not set(names) <= set(PARTS):
        print("The parts are:", ", ".join(PARTS), file=sys.stderr)
        return 3
    verdicts = []
    for name in names or PARTS:
        with MeasuringRig() as rig:
            verdicts.append(PARTS[name](rig))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
