"""Transcripts of a made-up host with any number of GPUs, scaled from one of the simulator's."""

import re
from collections.abc import Callable

from rig import uuid

PROCESSES_EACH = 25
LONGEST_ID_LIST = 3500  # The collector `processes` asks ps in pieces of this length.
LOG_WINDOW = 100  # If the log fills this many lines, `xid` asks again for hardware events.
SICK_CELLS = {
    "temperature.gpu": "95",
    "clocks_event_reasons.hw_slowdown": "Active",
    "clocks_event_reasons.hw_power_brake_slowdown": "Active",
    "ecc.errors.uncorrected.volatile.total": "2",
    "remapped_rows.uncorrectable": "1",
    "remapped_rows.pending": "Yes",
    "pcie.link.width.current": "8",
}


def address(card: int) -> str:
    return f"{card // 128:04x}:{0x17 + card % 128:02x}:00.0"


def pids(card: int) -> range:
    return range(100_000 + card * PROCESSES_EACH, 100_000 + (card + 1) * PROCESSES_EACH)


def reply(request: str, lines: list[str]) -> str:
    return f"request {request}\n" + "".join(f"out| {line}\n" for line in lines) + "exit 0\n"


class LargeHost:
    """The tables of paths between cards are square, so they cover only `paired` cards."""

    def __init__(self, gpus: int, is_sick: bool, paired: int = 8) -> None:
        self._cards, self._is_sick, self._paired = range(gpus), is_sick, range(paired)

    def transcript(self, recording: str) -> str:
        """The recording is of one healthy host, and says which requests are made."""
        return re.sub(r"^request (.*)\n((?:.*\n)*?)exit \d+\n", self._scaled, recording, flags=re.M)

    def _scaled(self, recorded: re.Match[str]) -> str:
        request = recorded[1]
        name, _, fields = request.partition(" ")
        lines = re.findall(r"^out\| (.*)", recorded[2], re.M)
        if name == "nvidia.owners":
            return self._owners()
        if name == "nvidia.dmesg-2":
            xids = [self._xid(card) for card in self._cards if self._is_sick]
            return reply(request, xids[-LOG_WINDOW:]) + reply("nvidia.dmesg-flood", xids)
        if name in ("nvidia.topology", "nvidia.peers"):
            return reply(request, self._matrix("OK" if name == "nvidia.peers" else "NV18"))
        makers: dict[str, Callable[[int], list[str]]] = {
            "nvidia.query": lambda card: [self._row(card, fields, lines[0])],
            "nvidia.apps": lambda card: [f"{uuid(card)}, {n}, 1500, python3" for n in pids(card)],
            "linux.rdma": lambda card: [
                line.replace("mlx5_0", f"mlx5_{card}") for line in lines if "mlx5_0" in line
            ],
        }
        if name in makers:
            return reply(request, [line for card in self._cards for line in makers[name](card)])
        return reply(request, self._repeated(name, lines))

    def _row(self, card: int, fields: str, sample: str) -> str:
        cells = dict(zip(fields.split(","), sample.split(", ")))
        own = {"index": str(card), "uuid": uuid(card), "pci.bus_id": "0000" + address(card)}
        own |= {"serial": f"165{card:010}"} | (SICK_CELLS if self._is_sick else {})
        return ", ".join(own.get(field, cell) for field, cell in cells.items())

    def _xid(self, card: int) -> str:
        words = "119, pid=4242, name=python3, Timeout waiting for RPC from GSP!"
        return f"[1035900.{card:06}] NVRM: Xid (PCI:{address(card)[:10]}): {words}"

    def _repeated(self, name: str, lines: list[str]) -> list[str]:
        """What the first card has, for each card, and what belongs to none, once."""
        if lines and lines[0].startswith("GPU "):
            starts = [n for n, line in enumerate(lines) if line.startswith("GPU ")]
            common, first = [], "\n".join(lines[: starts[1]])
        else:
            common = [line for line in lines if not re.search(r"0000:[1-8]7:00", line)]
            first = "\n".join(line for line in lines if address(0) in line)
        for card in self._cards:
            text = first.replace(address(0), address(card)).replace("GPU 0:", f"GPU {card}:")
            if self._is_sick and name == "nvidia.nvlink-ends" and card > 0:  # One is left to compare.
                text = re.sub(r"(?<=Link 3: ).* GB/s", "<inactive>", text)
            text = re.sub(r"(Minor: \S+ )0", rf"\g<1>{card}", text)
            common += re.sub(r"GPU-[-0-9a-f]{36}", uuid(card), text).splitlines()
        return common

    def _owners(self) -> str:
        everyone = [pid for card in self._cards for pid in pids(card)]
        step = LONGEST_ID_LIST // len("100000,") + 1
        job = "0::/system.slice/slurmstepd.scope/job_"
        return "".join(
            reply(
                "nvidia.owners " + ",".join(map(str, some)),
                [f"{pid} 3600 user{pid // 10} {job}{pid // 5}" for pid in some],
            )
            for some in (everyone[n : n + step] for n in range(0, len(everyone), step))
        )

    def _matrix(self, cell: str) -> list[str]:
        rows = [["", *(f"GPU{card}" for card in self._paired)]]
        for card in self._paired:
            rows.append([f"GPU{card}", *(" X " if n == card else cell for n in self._paired)])
        return ["\\x09".join(row) for row in rows]
