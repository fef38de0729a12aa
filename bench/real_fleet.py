"""Sweeps of 200 real sshd targets, against pdsh and clush."""

import subprocess
import time
from pathlib import Path

from measuring import GPUS, HELP, QUERY, Cost, MeasuringRig, median, report
from rig import GPUSONDE, free_port

HOSTS = [f"127.78.0.{n}" for n in range(1, 201)]
FANOUT = "32"


def show(name: str, cost: Cost) -> None:
    print(f"  {name:26}{cost.wall_seconds:8.3f} s wall{cost.cpu_seconds:8.3f} s CPU")


def cpu_seconds_of(processes: list[subprocess.Popen[bytes]]) -> float:
    stats = (Path(f"/proc/{process.pid}/schedstat").read_text() for process in processes)
    return sum(int(text.split()[0]) for text in stats) / 1e9


def megabytes_of(process: subprocess.Popen[bytes]) -> float:
    """Its proportional share of the pages that it has in common with others."""
    words = Path(f"/proc/{process.pid}/smaps_rollup").read_text().split()
    return int(words[words.index("Pss:") + 1]) * 1024 / 1e6


def pdsh(config: str, command: str) -> list[str]:
    through_ssh = ["env", f"PDSH_SSH_ARGS=-F {config} %h", "pdsh", "-R", "ssh"]
    return [*through_ssh, "-f", FANOUT, "-t", "60", "-w", ",".join(HOSTS), command]


def cold(rig: MeasuringRig, config: str, hosts_file: str) -> list[bool]:
    both = f"{HELP} >/dev/null; {QUERY}"
    rows = len(HOSTS) * GPUS
    clush = ["clush", "-o", f"-F {config}", "-f", FANOUT, "-t", "60", "-w", ",".join(HOSTS), both]
    peers = {"pdsh": rig.measure(pdsh(config, both), "A100", rows)}
    peers["clush"] = rig.measure(clush, "A100", rows)
    status = [GPUSONDE, "status", "-F", config, "--hosts-file", hosts_file, "--collector", "gpus"]
    ours = median(
        [rig.measure([*status, "--state-dir", f"{rig.home}/s{n}"], "A100", rows) for n in range(3)]
    )
    print(f"Cold sweep of {len(HOSTS)} sshd targets")
    for name, cost in {"gpusonde status": ours, **peers}.items():
        show(name, cost)
    wall = min(cost.wall_seconds for cost in peers.values())
    cpu = min(cost.cpu_seconds for cost in peers.values())
    return [
        report("times less wall time", wall / ours.wall_seconds, 3),
        report("times less CPU", cpu / ours.cpu_seconds, 30),
    ]


def pdsh_over_masters(rig: MeasuringRig, config: str) -> tuple[Cost, float]:
    """A sweep's cost with that of the masters, and their megabytes for each host."""
    text = f"ControlPath {rig.home}/m-%h\nKexAlgorithms curve25519-sha256\n"
    shared = rig.write("shared_config", text + Path(config).read_text())
    masters = []
    try:
        for host in HOSTS:
            masters.append(subprocess.Popen(["ssh", "-F", shared, "-M", "-N", host]))
            while masters[-1].poll() is None and not (rig.home / f"m-{host}").exists():
                time.sleep(0.005)
        costs = []
        for _ in range(3):
            before = cpu_seconds_of(masters)
            costs.append(rig.measure(pdsh(shared, QUERY), "A100", len(HOSTS) * GPUS))
            costs[-1].cpu_seconds += cpu_seconds_of(masters) - before
        return median(costs), sum(map(megabytes_of, masters)) / len(HOSTS)
    finally:
        for master in masters:
            master.terminate()
            master.wait()


def warm(rig: MeasuringRig, config: str, hosts_file: str) -> list[bool]:
    peer, peer_megabytes = pdsh_over_masters(rig, config)
    ours = rig.sweeps("fleet_sweeps", config, hosts_file)
    megabytes = ours["peak_mb"] / len(HOSTS)
    print("Warm sweep of the same")
    show("gpusonde", Cost(ours["warm_wall"], ours["warm_cpu"]))
    show("pdsh over ControlMaster", peer)
    print(f"  kB for each host: {megabytes * 1e3:.0f} and {peer_megabytes * 1e3:.0f}")
    return [
        report("times less wall time", peer.wall_seconds / ours["warm_wall"], 5),
        report("times less CPU", peer.cpu_seconds / ours["warm_cpu"], 40),
        report("times less memory", peer_megabytes / megabytes, 10),
    ]


def run(rig: MeasuringRig) -> bool:
    port = free_port()
    rig.start_targets(HOSTS, port)
    config = rig.write(
        "ssh_config",
        f"Port {port}\nUser monitor\nIdentityFile {rig.key}\nBatchMode yes\n"
        f"UserKnownHostsFile {rig.known_hosts}\n",
    )
    hosts_file = rig.write("hosts", "\n".join(HOSTS))
    return all(cold(rig, config, hosts_file) + warm(rig, config, hosts_file))
