"""Sweeps of up to 10,000 simulated hosts: how cost grows, and how far it is from the floor."""

import base64
import hmac
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from measuring import MeasuringRig, report
from rig import GPUSONDE

SIZES = (100, 1_000, 10_000)


@contextmanager
def simulator(rig: MeasuringRig, size: int, *flags: str) -> Iterator[Path]:
    directory = Path(tempfile.mkdtemp(dir=rig.home))
    command = [GPUSONDE, "simulate", "--hosts", str(size), "--dir", str(directory), *flags]
    with subprocess.Popen(command, env=rig.client_environment, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout is not None
            server.stdout.readline()
            yield directory
        finally:
            server.terminate()


def hashed(line: str, suffix: str = "") -> str:
    name, key = line.split(" ", 1)
    salt = os.urandom(20)
    digest = hmac.digest(salt, (name + suffix).encode(), "sha1")
    return f"|1|{base64.b64encode(salt).decode()}|{base64.b64encode(digest).decode()} {key}\n"


def sweep_command(rig: MeasuringRig, directory: Path, name: str, known: str) -> list[str]:
    return [
        "fleet_sweeps",
        str(directory / "ssh_config"),
        str(directory / "hosts"),
        f"protocol:ssh:known-hosts={rig.write(name, known)}",
        f"state-dir={directory / name}",
    ]


def run(rig: MeasuringRig) -> bool:
    print("For each simulated host of 8 GPUs, with a hashed known_hosts of as many lines")
    print("   hosts  login ms  first contact ms  warm us      kB")
    series = []
    for size in SIZES:
        # One simulator would need two descriptors for each host.
        with simulator(rig, size) as directory, simulator(rig, size) as for_bare_loop:
            lines = (directory / "known_hosts").read_text().splitlines()
            ours, bare = rig.sweeps_in_turns(
                sweep_command(rig, directory, "known", "".join(map(hashed, lines))),
                ["bare_sweeps", str(for_bare_loop)],
            )
            strangers = "".join(hashed(line, "-other") for line in lines)
            first = rig.sweeps(
                *sweep_command(rig, directory, "unknown", strangers), "protocol:ssh:trust-first=true"
            )
        kilobytes = (ours["peak_mb"] - ours["empty_mb"]) * 1e3 / size
        series.append((ours["cold_cpu"] * 1e3 / size, ours["warm_cpu"] * 1e6 / size, kilobytes))
        login, warm, _ = series[-1]
        contact = first["cold_cpu"] * 1e3 / size
        print(f"{size:8}{login:10.2f}{contact:18.2f}{warm:9.1f}{kilobytes:8.1f}")

    print(f"Warm sweep of {SIZES[-1]} hosts; the cold one took {ours['cold_wall']:.1f} s")
    for name, cost in {"gpusonde": ours, "bare libssh loop": bare}.items():
        print(
            f"  {name:18}{cost['warm_wall']:7.3f} s wall{cost['warm_cpu']:7.3f} s CPU"
            f"{cost['peak_mb']:6.0f} MB"
        )
    growth = max(large / small for small, large in zip(series[0], series[-1]))
    return all(
        [
            report("times the bare loop's CPU", ours["warm_cpu"] / bare["warm_cpu"], 1.5, False),
            report("peak memory in MB", ours["peak_mb"], 600, False),
            report("worst growth for each host from 100 to 10,000", growth, 1.5, False),
        ]
    )
