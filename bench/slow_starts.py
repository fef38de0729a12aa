"""How often each kind of run starts an nvidia-smi that takes a second to start, beside plain ssh."""

import os
import pty
import select
import subprocess
import time

from measuring import MeasuringRig, report
from rig import GPUSONDE, ROOT, TREE, free_port, uuid

REAL_SMI = ROOT / "build/real-smi"
HEALTHY_H100 = {
    "name": "NVIDIA H100 80GB HBM3",
    "utilization.gpu": "0",
    "memory.used": "4",
    "memory.total": "81559",
    "temperature.gpu": "34",
    "temperature.gpu.tlimit": "53",
    "power.draw": "71.27",
    "gpu_recovery_action": "None",
    "clocks_event_reasons.hw_slowdown": "Not Active",
    "ecc.errors.uncorrected.volatile.total": "0",
    "ecc.errors.uncorrected.aggregate.sram.thresholdExceeded": "No",
    "remapped_rows.pending": "No",
    "remapped_rows.failure": "No",
}


class SlowHost:
    """One sshd, whose nvidia-smi sleeps for a second and then is `program`."""

    def __init__(self, rig: MeasuringRig, name: str, program: str) -> None:
        self._rig, self._name = rig, name
        self.put("nvidia-smi", (ROOT / "tests" / program).read_text())
        self.put("behaviour", "sleep 1")
        self.put("dmesg", "#!/bin/sh\n")
        self.put("grep", '#!/bin/sh\ncase $3 in /sys/*) exit 2;; esac\nexec /bin/grep "$@"\n')
        port = free_port()
        rig.start_sshd(["127.0.0.1"], port, name)
        config = f"Port {port}\nUser monitor\nIdentityFile {rig.key}\n"
        self._login = ["-F", self.put("config", f"{config}UserKnownHostsFile {rig.known_hosts}\n")]
        self._flags = [*self._login, "--state-dir", f"{rig.home}/{name}/state"]
        self._flags += ["--set", "collector:gpus:boot-grace=0"]

    def put(self, name: str, content: str) -> str:
        return self._rig.write(f"{self._name}/bin/{name}", content)

    def _starts(self) -> int:
        return self._rig.read(f"{self._name}/bin/calls").count("\n")

    def _measure(self, label: str, command: list[str], must_print: str) -> int:
        self.put("calls", "")
        seconds = self._rig.measure(command, must_print).wall_seconds
        print(f"  {self._name + ', ' + label:44}{self._starts():3} starts{seconds:6.1f} s")
        return self._starts()

    def ask_plainly(self) -> None:
        self._measure("ssh HOST nvidia-smi", ["ssh", *self._login, "127.0.0.1", "nvidia-smi"], "+-")

    def check(self, label: str, must_print: str = "GPU OK") -> int:
        return self._measure(label, [GPUSONDE, "check", "-H", "127.0.0.1", *self._flags], must_print)

    def starts_until_top_shows_cards(self) -> int:
        """Those that have ended: the next one begins as the cards are drawn."""
        self.put("calls", "")
        self.put("behaviour", 'sleep 1; echo >>"$here/ended"')
        screen, terminal = pty.openpty()
        began, shown = time.perf_counter(), b""
        command = ["setsid", "--ctty", GPUSONDE, "top", "127.0.0.1", *self._flags]
        environment = self._rig.client_environment
        top = subprocess.Popen(command, env=environment, stdin=terminal, stdout=terminal)
        while b"A100" not in shown and select.select([screen], [], [], 30)[0]:
            shown += os.read(screen, 65536)
        ended = self._rig.read(f"{self._name}/bin/ended").count("\n")
        seconds = time.perf_counter() - began
        self._rig.stop(top)
        if b"A100" not in shown:
            raise RuntimeError("top showed no card")
        print(f"  {self._name + ', top until it shows cards':44}{ended:3} starts{seconds:6.1f} s")
        return ended


def current_driver(rig: MeasuringRig) -> SlowHost:
    """Made up, since no nvidia-smi newer than 535 is packaged."""
    host = SlowHost(rig, "current", "support/machine-smi")
    cells, links, report_text = "", "", ""
    for card in range(8):
        address = f"00000000:{0x1A + card:02X}:00.0"
        fields = HEALTHY_H100 | {"index": str(card), "uuid": uuid(card), "pci.bus_id": address}
        cells += "".join(f"{card}\t{field}\t{value}\n" for field, value in fields.items())
        links += f"GPU {card}: {fields['name']} (UUID: {uuid(card)})\n"
        links += "".join(f"\t Link {link}: 26.562 GB/s\n" for link in range(18))
        report_text += f"GPU {address}\n        GPU Slowdown T.Limit Temp : -2 C\n"
    for name in ("help", "listed"):
        host.put(name, "".join(f'"{field}"\n' for field in fields))
    host.put("cards", cells)
    host.put("answers/nvlink-s", links)
    host.put("answers/-q-dTEMPERATURE,ECC,ROW_REMAPPER", report_text)
    host.put("answers/table", "+-----+\n")
    return host


def play(host: SlowHost, scene: str) -> None:
    host.put("playing", f"535 {ROOT}/tests/real_smi/scenes/{scene} {TREE}/nvml {REAL_SMI}\n")


def run(rig: MeasuringRig) -> bool:
    print("Default runs of check on 8 GPUs whose nvidia-smi takes 1 s to start")
    current = current_driver(rig)
    first, warm = current.check("first run"), current.check("warm")
    goals = [("a first run on a current driver", first, 6), ("a warm one", warm, 2)]
    if (REAL_SMI / ".unpacked").exists():
        real = SlowHost(rig, "535", "real_smi/nvidia-smi")
        play(real, "healthy")
        real.ask_plainly()
        goals += [("a first run on 535", real.check("first run"), 6)]
        goals += [("a warm one", real.check("warm"), 3)]
        play(real, "lost-handle")
        goals += [("one with a lost card", real.check("one card lost", "is lost"), 8)]
        play(real, "healthy")
        goals += [("top", real.starts_until_top_shows_cards(), 2)]
        plain = SlowHost(rig, "535-no-nvlink", "real_smi/nvidia-smi")
        play(plain, "not-supported")
        plain.check("first run")
        goals += [("a warm one without NVLink", plain.check("warm"), 1)]
    else:
        print("  SKIPPED: the real nvidia-smi is not in build/real-smi")
    return all([report(f"starts for {what}", starts, goal, False) for what, starts, goal in goals])
