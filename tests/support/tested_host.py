"""A GpuHost with made-up programs for active tests."""

import json

from rig import GpuHost, Rig, uuid

NCCL_HEAD = "# size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n"
NCCL_FOOT = "# Out of bounds values : 0 OK\n"


def idle_row(card: int, temperature: int = 31, ecc_errors: int = 0) -> bytes:
    readings = f"0, 4, 40960, {temperature}, 52.10, Not Active, {ecc_errors}"
    return f"{card}, {uuid(card)}, NVIDIA A100-SXM4-40GB, {readings}\n".encode()


def dcgm_json(severity: int = 0) -> str:
    result: dict[str, object] = {"entity_group": "GPU", "entity_id": 1, "status": "Pass"}
    if severity:
        result |= {"status": "Fail", "warnings": [{"error_severity": severity, "warning": "Bad"}]}
    tests = [{"name": "memory", "results": [{"entity_id": 0, "status": "Pass"}, result]}]
    return json.dumps({"DCGM Diagnostic": {"test_categories": [{"tests": tests}]}})


def nccl_rows(bandwidth: float) -> str:
    large = f"9000 {bandwidth} {bandwidth} 0"
    return (f"{NCCL_HEAD}8 2 float sum -1 20 0 0 0 20 0 0 0\n"
            f"2147483648 536870912 float sum -1 {large} {large}\n{NCCL_FOOT}")


class TestedHost(GpuHost):
    """Its two cards are idle. Its dcgmi passes, and waits for as long as the file "hold" is there."""

    def __init__(self, rig: Rig, name: str) -> None:
        super().__init__(rig, name)
        self.folder = rig.home / name / "bin"
        self.set_dcgm()
        self.program("dcgmi", 'trap \'echo >>"$here/terms"; exit 1\' TERM\necho $$ >>"$here/tests"\n'
                              'while [ -e "$here/hold" ]; do sleep 0.1; done\ncat "$here/dcgm.json"')

    def program(self, name: str, code: str) -> None:
        self._put(name, f"#!/bin/sh\nhere={self.rig.home / self.name}/bin\n{code}\n")

    def set_dcgm(self, severity: int = 0) -> None:
        self._put("dcgm.json", dcgm_json(severity) + "\n")

    def set_rows(self, rows: bytes) -> None:
        """The cards of a host whose name does not end in 1 get UUIDs of their own."""
        super().set_rows(rows.replace(b"6f70,", b"6f7%d," % (int(self.name[-1]) - 1)))

    def heal(self) -> None:
        self.behave("")
        self.set_rows(idle_row(0) + idle_row(1))

    def sicken(self) -> None:
        """Card 1 gets a critical alert that a reset cures."""
        self.set_rows(idle_row(0) + idle_row(1, ecc_errors=2))

    def hold(self, holds: bool = True) -> None:
        self._put("hold", "") if holds else (self.folder / "hold").unlink()

    def use(self, *processes: tuple[int, str, str]) -> None:
        """Each is a card, a program and a cgroup."""
        listed = list(enumerate(processes, 100))
        self._put("apps", "".join(f"{uuid(one[0])}, {pid}, 2000, {one[1]}\n" for pid, one in listed))
        self.program("ps", "\n".join(f"echo {pid} 50 ada {one[2]}" for pid, one in listed))

    def tests(self) -> list[int]:
        """The process id of each dcgmi that has started."""
        return [int(word) for word in self.rig.read(f"{self.name}/bin/tests").split()]

    def terminations(self) -> int:
        return self.rig.read(f"{self.name}/bin/terms").count("\n")
