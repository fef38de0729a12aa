"""The real sshd servers, and how each fault is brought about on one."""

import signal

import family
from family import Family, Process
from faults import BEHIND, CARD_FAULTS, TEMPERATURES, Fault
from relay import PACES, Relay
from rig import GpuHost, Rig, eventually, is_listening, row
from schedule import first_card

LOST = "Unable to determine the device handle for GPU1: 0000:04:00.0: Unknown Error"
# The stand-in's parent is the runner's `timeout`, and that one's parent is the runner.
BEHAVIOURS = {
    "hung": "exec sleep 100000",
    "stuck": "kill -STOP $PPID; exec sleep 100000",
    # As without persistence mode. A run then outlasts its interval, but not its deadline.
    "slow": "sleep 2",
    "cut-reply": 'head -n 1 "$here/rows"; read -r _ _ _ runner _ </proc/$PPID/stat; '
    "kill -KILL $runner; exit",
}


class Machine:
    """A GPU host or a jump host."""

    def __init__(self, rig: Rig, name: str, seed: int) -> None:
        self.name = name
        self._rig = rig
        self._host = GpuHost(rig, name)
        self._relay = Relay(self._host.port, f"{seed} {name}")
        self._other_key = rig.make_key(f"{name}/other-key")
        self._first_card = 0 if name in BEHIND else first_card(name)
        self._second_card = self._first_card + 1
        self._card_fault = self._behaviour = ""
        self._versions = 0
        self._show()

    def ssh_config(self) -> str:
        jumps = [jump for jump, hosts in BEHIND.items() if self.name in hosts]
        # A jump host has no relay, so that its death is a refused connection.
        port = self._host.port if self.name in BEHIND else self._relay.port
        first = f"Host {self.name}\n Port {port}\n" + "".join(f" ProxyJump {j}\n" for j in jumps)
        return first + self._host.ssh_config()

    def processes(self, now: Family) -> list[Process]:
        """With the listening sshd. An orphan is known by the PATH that its login was given."""
        path = f"{self._rig.home}/{self.name}/bin"
        return now.living(
            [
                child
                for child in now.children
                if child.id == self._host.sshd.pid or family.has_in_environment(child, path)
            ]
        )

    def last_asked(self) -> float:
        """When its nvidia-smi was last started, by the wall clock."""
        calls = self._rig.home / self.name / "bin/calls"
        return calls.stat().st_mtime if calls.exists() else 0

    def begin(self, fault: Fault) -> None:
        kind = fault.kind.removeprefix("jump-")
        if kind == "swap":
            self._second_card, self._card_fault = fault.card, ""
            self._show()
        elif kind == "killed":
            self.kill()
        elif kind == "frozen":
            self._freeze()
        elif kind == "new-key":
            self.kill()
            self._boot(f"HostKey {self._other_key}")
        else:
            self._set(kind, kind)

    def end(self, fault: Fault) -> None:
        kind = fault.kind.removeprefix("jump-")
        if kind in ("killed", "new-key"):
            self.kill()
            self._boot()
        elif kind not in ("swap", "frozen"):
            self._set(kind, "")
        if kind in ("frozen", "stuck"):
            self._thaw()

    def kill(self) -> None:
        family.send(self._freeze(), signal.SIGKILL)
        self._host.sshd.wait()
        eventually(lambda: not is_listening(self._host.port))

    def _boot(self, config: str = "") -> None:
        self._host.sshd = self._rig.start_sshd(["127.0.0.1"], self._host.port, self.name, config)

    def _freeze(self) -> list[Process]:
        """Again and again, since one may fork before it has stopped."""
        stopped: set[int] = set()
        while True:
            processes = self.processes(Family())
            if stopped.issuperset(process.id for process in processes):
                return processes
            family.send(processes, signal.SIGSTOP)
            stopped.update(process.id for process in processes)

    def _thaw(self) -> None:
        def is_running() -> bool:
            processes = self.processes(Family())
            family.send(processes, signal.SIGCONT)
            return all(process.state != "T" for process in processes)

        eventually(is_running)

    def _set(self, kind: str, value: str) -> None:
        if kind in CARD_FAULTS:
            self._card_fault = value
        elif kind in BEHAVIOURS:
            self._behaviour = BEHAVIOURS.get(value, "")
        elif kind in (*PACES, "cut-wire"):
            self._relay.fault = value
        else:
            raise ValueError(f"no such fault: {kind}")
        self._show()

    def _show(self) -> None:
        """Rows and complaint change in one rename: half of a fault would be another fault."""
        cards = [(self._first_card, 54)]
        if self._card_fault not in ("lost", "vanished"):
            cards.append((self._second_card, TEMPERATURES.get(self._card_fault, 54)))
        rows = b"".join(
            b"%d,%b" % (index, row(card, temperature).partition(b",")[2])
            for index, (card, temperature) in enumerate(cards)
        )
        self._versions += 1
        folder = f"{self.name}/bin/{self._versions}"
        self._rig.write(f"{folder}/rows", rows)
        self._rig.write(f"{folder}/help", self._rig.read(f"{self.name}/bin/help"))
        lines = [f"here=$here/{self._versions}", self._behaviour]
        if self._card_fault == "lost":
            lines.append(f"case $1 in --query-gpu=*) echo '{LOST}' >&2;; esac")
        self._host.behave("\n".join(lines) + "\n")
