"""The processes that the campaign has started, with those that have lost their parents."""

import contextlib
import ctypes
import os
from pathlib import Path
from typing import NamedTuple

PR_SET_CHILD_SUBREAPER = 36


class Process(NamedTuple):
    id: int
    parent: int
    name: str
    state: str


def adopt_orphans() -> None:
    """What a session leaves behind would otherwise go to init, and out of sight."""
    if ctypes.CDLL(None, use_errno=True).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) != 0:
        raise OSError(ctypes.get_errno(), "cannot adopt orphans")


def send(processes: list[Process], signal_number: int) -> None:
    for process in processes:
        with contextlib.suppress(ProcessLookupError):
            os.kill(process.id, signal_number)


class Family:
    """At one moment."""

    def __init__(self) -> None:
        self._children: dict[int, list[Process]] = {}
        for entry in filter(str.isdigit, os.listdir("/proc")):
            with contextlib.suppress(OSError):
                head, _, tail = Path(f"/proc/{entry}/stat").read_bytes().rpartition(b") ")
                state, parent = tail.decode().split()[:2]
                name = head.partition(b"(")[2].decode(errors="replace")
                process = Process(int(entry), int(parent), name, state)
                self._children.setdefault(process.parent, []).append(process)
        self.children = self._children.get(os.getpid(), [])

    def living(self, roots: list[Process]) -> list[Process]:
        """These and their descendants."""
        found = list(roots)
        for process in found:
            found += self._children.get(process.id, [])
        return [process for process in found if process.state != "Z"]

    def bury_orphans(self) -> None:
        """The rig waits for its own. Each of those leads a session, and none stays a shell."""
        for child in self.children:
            with contextlib.suppress(OSError):
                if child.state == "Z" and (child.name == "sh" or os.getsid(child.id) != child.id):
                    os.waitpid(child.id, os.WNOHANG)


def has_in_environment(process: Process, text: str) -> bool:
    try:
        return text.encode() in Path(f"/proc/{process.id}/environ").read_bytes()
    except OSError:
        return False
