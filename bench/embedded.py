"""Many probes on one thread of a host that embeds the library, beside `gpusonde status`."""

import json
import tempfile

from measuring import Cost, MeasuringRig, median, report
from rig import GPUSONDE, TREE
from simulated_fleet import simulator

HOSTS = 1_000
TURNS = 5


def run(rig: MeasuringRig) -> bool:
    verdicts = []
    with simulator(rig, HOSTS) as fleet:
        config, names = f"{fleet}/ssh_config", (fleet / "hosts").read_text().split()
        for collectors in ("gpus", "default,processes"):
            settings = json.dumps({"protocol:ssh:config": config, "collectors": collectors})
            host = [str(TREE / "bin/many_probes"), settings, *names]
            status = [GPUSONDE, "status", "-F", config, "--collector", collectors, *names]
            costs: dict[str, list[Cost]] = {"examples/many": [], "gpusonde status": []}
            for _ in range(TURNS):
                state = ["--state-dir", tempfile.mkdtemp(dir=rig.home)]
                costs["examples/many"].append(rig.measure(host, '"status":"ok"', HOSTS))
                costs["gpusonde status"].append(rig.measure(status + state, "H100", 8 * HOSTS))
            print(f"A first run of {collectors} on {HOSTS} simulated hosts")
            ours, theirs = map(median, costs.values())
            for name, cost in zip(costs, (ours, theirs)):
                each = cost.cpu_seconds * 1e3 / HOSTS
                print(f"  {name:18}{cost.wall_seconds:7.2f} s wall{each:7.2f} ms of CPU for each")
            ratio = ours.cpu_seconds / theirs.cpu_seconds
            verdicts.append(report("times the CPU of status", ratio, 1.2, False))
    return all(verdicts)
