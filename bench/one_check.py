"""One check from a cold state, against check_by_ssh running the same two commands."""

import itertools

from measuring import HELP, QUERY, Cost, MeasuringRig, median, report
from rig import GPUSONDE, free_port, unpacked

ROUNDS = 40


def run(rig: MeasuringRig) -> bool:
    port = free_port()
    rig.start_targets(["127.0.0.1"], port)
    target = ["-H", "127.0.0.1", "-p", str(port), "-l", "monitor", "-i", rig.key]
    states = itertools.count()

    def gpusonde() -> list[str]:
        state = str(rig.home / f"state-{next(states)}")
        flags = ["--collector", "gpus", "--known-hosts", rig.known_hosts, "--state-dir", state]
        return [GPUSONDE, "check", *target, *flags]

    # Both commands in one session, with the help left on the target: the best case for the peer.
    peer = [unpacked("usr/lib/nagios/plugins/check_by_ssh"), *target, "-F", "/dev/null"]
    peer += ["-o", f"UserKnownHostsFile={rig.known_hosts}", "-C", f"{HELP} >/dev/null; {QUERY}"]
    tuned = [*peer, "-o", "KexAlgorithms=curve25519-sha256"]

    names = ("gpusonde check", "check_by_ssh", "  with curve25519")
    costs: dict[str, list[Cost]] = {name: [] for name in names}
    for _ in range(ROUNDS):
        costs["gpusonde check"].append(rig.measure(gpusonde(), "GPU OK - 8 GPUs"))
        costs["check_by_ssh"].append(rig.measure(peer, "A100"))
        costs["  with curve25519"].append(rig.measure(tuned, "A100"))

    print(f"One check of 8 GPUs from a cold state, median of {ROUNDS} interleaved runs")
    ours, default, fast = medians = [median(series) for series in costs.values()]
    for name, cost in zip(costs, medians):
        wall, cpu = cost.wall_seconds * 1e3, cost.cpu_seconds * 1e3
        print(f"  {name:20}{wall:7.1f} ms wall{cpu:7.1f} ms CPU")
    footprint, _ = rig.footprint(gpusonde())
    return all(
        [
            report("times less wall time", default.wall_seconds / ours.wall_seconds, 4),
            report("times less CPU", default.cpu_seconds / ours.cpu_seconds, 6),
            report(
                "times less wall time than curve25519", fast.wall_seconds / ours.wall_seconds, 2.5
            ),
            report("peak memory in MB", footprint.peak_megabytes, 16, at_least=False),
        ]
    )
