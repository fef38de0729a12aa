"""A real sshd on loopback with a stand-in nvidia-smi, and the means to measure its clients."""

import os
import socket
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SERVERS = ROOT / "build/servers"
GPUSONDE = str(ROOT / "build/release/bin/gpusonde")

HELP = "nvidia-smi --help-query-gpu"
QUERY = (
    "nvidia-smi --query-gpu=index,uuid,name,utilization.gpu,memory.used,memory.total,"
    "temperature.gpu,power.draw,clocks_event_reasons.hw_slowdown,"
    "ecc.errors.uncorrected.volatile.total --format=csv,noheader,nounits"
)
GPUS = 8


@dataclass
class Cost:
    wall_seconds: float
    cpu_seconds: float  # Of the client and its children.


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


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Rig:
    """The account "monitor" exists only in a passwd file of the rig's own."""

    def __init__(self) -> None:
        self._directory = tempfile.TemporaryDirectory(prefix="gpusonde-bench-")
        self.home = Path(self._directory.name)
        self._servers: list[subprocess.Popen[bytes]] = []
        libraries = ":".join(str(path) for path in SERVERS.glob("usr/lib/*-linux-*"))
        self.environment = {
            "HOME": str(self.home),
            "PATH": "/usr/bin:/bin",
            "LD_LIBRARY_PATH": libraries,
        }
        for name in ("id", "host"):
            key = self.home / name
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
        self.key = str(self.home / "id")
        self.host_key = (self.home / "host.pub").read_text()
        self.known_hosts = self.write("known_hosts", "* " + self.host_key)
        self._write_stand_in()

    def __enter__(self) -> "Rig":
        return self

    def __exit__(self, *_: object) -> None:
        for server in self._servers:
            server.terminate()
            server.wait()
        self._directory.cleanup()

    def write(self, name: str, text: str) -> str:
        path = self.home / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
        path.chmod(0o700)
        return str(path)

    def _write_stand_in(self) -> None:
        # Made up, with the 25 kB and the 241 fields of a recent driver's help.
        names = QUERY.split("=")[1].split()[0].split(",") + [f"other.{n}" for n in range(231)]
        help_text = self.write("help", "".join(f'"{name}"\n{"Words " * 15}\n\n' for name in names))
        rows = self.write(
            "rows",
            "".join(
                f"{n}, GPU-5e4c0d3{n}-9f6b-4c1e-8a7d-2b3c4d5e6f70, NVIDIA A100-SXM4-40GB, "
                "37, 10240, 40960, 54, 212.41, Not Active, 0\n"
                for n in range(GPUS)
            ),
        )
        self.write(
            "bin/nvidia-smi",
            f'#!/bin/sh\n[ "$1" = --help-query-gpu ] && exec cat {help_text}\nexec cat {rows}\n',
        )

    def start_sshd(self, addresses: list[str], port: int) -> None:
        """One sshd listens on 16 addresses at most."""
        if os.geteuid() == 0:
            os.makedirs("/run/sshd", exist_ok=True)
        name = f"sshd-{len(self._servers)}"
        config = self.write(
            name,
            f"Port {port}\n"
            + "".join(f"ListenAddress {address}\n" for address in addresses)
            + f"HostKey {self.home}/host\nAuthorizedKeysFile {self.key}.pub\nPidFile none\n"
            "StrictModes no\nUsePAM no\nPermitRootLogin yes\nMaxStartups 1000\nLogLevel QUIET\n"
            f"SetEnv PATH={self.home}/bin:/usr/bin:/bin\n",
        )
        accounts = (
            f"monitor:*:{os.geteuid()}:{os.getegid()}::{self.home}:/bin/sh\n"
            "sshd:*:65534:65534::/run/sshd:/bin/false\n"
        )
        environment = self.environment | {
            "LD_PRELOAD": "libnss_wrapper.so",
            "NSS_WRAPPER_PASSWD": self.write("passwd", accounts),
            "NSS_WRAPPER_GROUP": self.write("group", f"monitor:x:{os.getegid()}:\n"),
        }
        command = [str(SERVERS / "usr/sbin/sshd"), "-D", "-e", "-f", config]
        self._servers.append(subprocess.Popen(command, env=environment))
        for _ in range(500):
            with socket.socket() as probe:
                if probe.connect_ex((addresses[-1], port)) == 0:
                    return
            time.sleep(0.01)
        raise RuntimeError("sshd did not start")

    def client_environment(self) -> dict[str, str]:
        return {"HOME": str(self.home), "PATH": "/usr/bin:/bin"}

    def measure(self, command: list[str], must_print: str, times: int = 1) -> Cost:
        """Fails unless the output has `must_print` at least that many times."""
        with tempfile.TemporaryFile("w+") as output:
            started = time.perf_counter()
            client = subprocess.Popen(
                command, env=self.client_environment(), stdin=subprocess.DEVNULL, stdout=output
            )
            _, _, usage = os.wait4(client.pid, 0)
            wall_seconds = time.perf_counter() - started
            client.returncode = 0
            output.seek(0)
            text = output.read()
        if text.count(must_print) < times:
            raise RuntimeError(f"{command[0]} did not do the work: {text[:500]}")
        return Cost(wall_seconds, usage.ru_utime + usage.ru_stime)

    def sweeps(self, program: str, *arguments: str) -> dict[str, float]:
        """Runs one of the programs built from this folder."""
        command = [str(ROOT / "build/release/bin" / program), *arguments]
        printed = subprocess.check_output(command, env=self.client_environment(), text=True)
        return {name: float(value) for name, value in map(str.split, printed.splitlines())}

    def peak_megabytes(self, command: list[str]) -> float:
        """Through GNU time, since a child of Python starts with Python's own peak."""
        report_file = self.home / "peak"
        subprocess.run(
            ["/usr/bin/time", "-f", "%M", "-o", report_file, *command],
            env=self.client_environment(),
            stdout=subprocess.DEVNULL,
            check=False,
        )
        return int(report_file.read_text().split()[-1]) * 1024 / 1e6
