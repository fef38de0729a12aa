"""The disk under the server's data folder, and two ways to make writes to it fail."""

import errno
import resource
import subprocess
from pathlib import Path

from rig import Rig, eventually

NAMESPACE = ["unshare", "--user", "--map-root-user", "--mount"]
# A write beyond the size limit then fails without a signal, and the log's pipe has no such limit.
READY_FOR_LIMIT = ["bash", "-c", 'trap "" XFSZ; exec "$@" > >(exec cat) 2>&1', "-"]


class Disk:
    """A small tmpfs in a mount namespace that only the server enters, if that is allowed.

    A full tmpfs still lets SQLite write over its old pages, which is all that the state needs.
    So every second fill also limits the size of files, as every fill does without a tmpfs.
    """

    def __init__(self, rig: Rig, folder: Path, mebibytes: int) -> None:
        folder.mkdir()
        self.launcher = READY_FOR_LIMIT
        self.method = "RLIMIT_FSIZE, since no mount namespace is allowed here"
        self._filler: Path | None = None
        self._fills = 0
        mount = ["mount", "-t", "tmpfs", "-o", f"size={mebibytes}m", "soak", str(folder)]
        if subprocess.run([*NAMESPACE, *mount], capture_output=True, check=False).returncode != 0:
            return
        script = '"$@" && echo mounted && exec sleep inf'
        holder = rig.start("disk.log", [*NAMESPACE, "sh", "-c", script, "-", *mount]).pid
        if not eventually(lambda: "mounted" in rig.read("disk.log")):
            raise RuntimeError("the tmpfs was not mounted: " + rig.read("disk.log"))
        enter = ["nsenter", f"--target={holder}", "--user", "--mount", "--preserve-credentials"]
        self.launcher = enter + READY_FOR_LIMIT
        self.method = "ENOSPC on a tmpfs, and RLIMIT_FSIZE as well in every second fill"
        self._filler = Path(f"/proc/{holder}/root{folder}/filler")

    def fill(self, server: int) -> None:
        self._fills += 1
        if self._filler:
            write_until_full(self._filler)
        if not self._filler or self._fills % 2 == 0:
            hard = resource.getrlimit(resource.RLIMIT_FSIZE)[1]
            resource.prlimit(server, resource.RLIMIT_FSIZE, (0, hard))

    def free(self, server: int) -> None:
        if self._filler:
            self._filler.unlink()
        resource.prlimit(server, resource.RLIMIT_FSIZE, resource.getrlimit(resource.RLIMIT_FSIZE))


def write_until_full(path: Path) -> None:
    with open(path, "wb", buffering=0) as file:
        try:
            while True:
                file.write(bytes(1 << 20))
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
