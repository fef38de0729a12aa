"""Real sshd servers with a stand-in nvidia-smi, for the host tests, the soak and the benchmarks."""

import errno
import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

ROOT = Path(__file__).resolve().parents[2]
SERVERS = ROOT / "build/servers"
# An installed tree or a build tree: both have bin/ and lib/.
TREE = Path(os.environ.get("GPUSONDE_TREE", ROOT / "build/debug"))
GPUSONDE = str(TREE / "bin/gpusonde")

FIELDS = (
    "index,uuid,name,utilization.gpu,memory.used,memory.total,temperature.gpu,power.draw,"
    "clocks_event_reasons.hw_slowdown,ecc.errors.uncorrected.volatile.total"
)
# Has the characters that mean something to one monitoring host or another.
AWKWARD_MODEL = b'A|b=1;"c\' <<<local>>> <<<<x>>>> $HOSTNAME$ {#UUID} \xff\xfe\x1b[2J \\n \\'

T = TypeVar("T")


def uuid(card: int) -> str:
    return f"GPU-{0x5E4C0D00 + card:08x}-9f6b-4c1e-8a7d-2b3c4d5e6f70"


def row(card: int, temperature: int = 54, model: bytes = b"NVIDIA A100-SXM4-40GB") -> bytes:
    """Made up, in the layout of real output."""
    readings = f"37, 10240, 40960, {temperature}, 212.41, Not Active, 0\n"
    return f"{card}, {uuid(card)}, ".encode() + model + b", " + readings.encode()


_port_claims: list[socket.socket] = []


def free_port() -> int:
    """A port on which nothing listens, and which no other test gets while this process lives."""
    while True:
        # The range and the name of the claim are those of free_port() in ssh_server.cpp.
        port = 20_000 + secrets.randbelow(10_000)
        with socket.socket(socket.AF_UNIX) as claim, socket.socket() as probe:
            try:
                claim.bind(f"\0gpusonde-test-port-{port}")
                probe.bind(("127.0.0.1", port))
            except OSError as error:
                if error.errno == errno.EADDRINUSE:
                    continue
                raise
            _port_claims.append(claim.dup())
            return port


def is_listening(port: int, address: str = "127.0.0.1") -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((address, port)) == 0


def eventually(look: Callable[[], T], seconds: float = 60) -> T:
    """The first true value that `look` gives, or its last."""
    end = time.monotonic() + seconds
    while not (seen := look()) and time.monotonic() < end:
        time.sleep(0.05)
    return seen


def unpacked(path: str) -> str:
    for file in (SERVERS / path, SERVERS / "usr" / path):  # Debian 13 has moved /bin.
        if file.exists():
            return str(file)
    raise RuntimeError(f"{path} is not in build/servers. Run scripts/test.")


class Rig:
    """A scratch HOME, and the processes that end with it.

    The account "monitor" exists only in a passwd file of the rig's own.
    """

    def __init__(self) -> None:
        self.home = Path(tempfile.mkdtemp(prefix="gpusonde-"))
        self._processes: list[subprocess.Popen[bytes]] = []
        self.client_environment = {"HOME": str(self.home), "PATH": "/usr/bin:/bin"}
        folders = [*SERVERS.glob("usr/lib/*-linux-*"), *SERVERS.glob("lib/*-linux-*")]
        # For the programs in build/servers.
        self.environment = self.client_environment | {
            "LD_LIBRARY_PATH": ":".join(map(str, folders))
        }
        self.key = self.make_key("id")
        self.host_key = Path(self.make_key("host") + ".pub").read_text()
        self.known_hosts = self.write("known_hosts", "* " + self.host_key)

    def __enter__(self: T) -> T:
        return self

    def __exit__(self, *_: object) -> None:
        for process in reversed(self._processes):
            self.stop(process)
        shutil.rmtree(self.home, ignore_errors=True)

    def make_key(self, name: str) -> str:
        path = str(self.home / name)
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
        return path

    def write(self, name: str, content: str | bytes) -> str:
        """Atomically, since the file may be polled."""
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(path.name + ".draft")
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        draft.chmod(0o700)
        return str(draft.replace(path))

    def read(self, name: str) -> str:
        path = self.home / name
        return path.read_text(errors="replace") if path.exists() else ""

    def start(
        self, log: str, command: Sequence[str], environment: dict[str, str] | None = None
    ) -> subprocess.Popen[bytes]:
        """In a process group of its own, with its output added to the file `log`."""
        with open(self.home / log, "ab") as output:
            process = subprocess.Popen(
                command,
                env=self.environment | (environment or {}),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        self._processes.append(process)
        return process

    @staticmethod
    def stop(process: subprocess.Popen[bytes]) -> None:
        if process.poll() is not None:
            return
        process.terminate()
        try:
            process.wait(5)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def start_sshd(
        self, addresses: list[str], port: int, folder: str = ".", config: str = ""
    ) -> subprocess.Popen[bytes]:
        """Logins find their programs in FOLDER/bin. One sshd listens on 16 addresses at most."""
        if os.geteuid() == 0:
            os.makedirs("/run/sshd", exist_ok=True)
        if "HostKey" not in config:
            config += f"\nHostKey {self.home}/host"
        # OpenSSH 9.8 and later come in several programs.
        helpers = SERVERS / "usr/lib/openssh"
        if (helpers / "sshd-session").exists():
            config += f"\nSshdSessionPath {helpers}/sshd-session"
        if (helpers / "sshd-auth").exists():
            config += f"\nSshdAuthPath {helpers}/sshd-auth"
        file = self.write(
            f"{folder}/sshd-{len(self._processes)}",
            f"{config}\nPort {port}\n"
            + "".join(f"ListenAddress {address}\n" for address in addresses)
            + f"AuthorizedKeysFile {self.key}.pub\nPidFile none\n"
            "StrictModes no\nUsePAM no\nPermitRootLogin yes\nMaxStartups 1000\n"
            f"SetEnv PATH={self.home / folder}/bin:/usr/bin:/bin\n",
        )
        accounts = (
            f"monitor:*:{os.geteuid()}:{os.getegid()}::{self.home}:/bin/sh\n"
            "sshd:*:65534:65534::/run/sshd:/bin/false\n"
        )
        environment = {
            "LD_PRELOAD": "libnss_wrapper.so",
            "NSS_WRAPPER_PASSWD": self.write("passwd", accounts),
            "NSS_WRAPPER_GROUP": self.write("group", f"monitor:x:{os.getegid()}:\n"),
        }
        command = [unpacked("usr/sbin/sshd"), "-D", "-e", "-f", file]
        server = self.start(f"{folder}/sshd.log", command, environment)
        if not eventually(lambda: is_listening(port, addresses[-1])):
            raise RuntimeError("sshd did not start: " + self.read(f"{folder}/sshd.log"))
        return server


class GpuHost:
    """A made-up machine with two healthy GPUs, behind an sshd of its own."""

    def __init__(self, rig: Rig, name: str, address: str = "127.0.0.1", port: int = 0) -> None:
        self.rig, self.name, self.address, self.port = rig, name, address, port or free_port()
        self._put("help", "".join(f'"{field}"\n' for field in FIELDS.split(",")))
        self._put("nvidia-smi", (ROOT / "tests/support/nvidia-smi").read_text())
        # This machine's own cards, ports, disks and kernel log are kept out of sight.
        self._put("dmesg", "#!/bin/sh\n")
        self._put("df", "#!/bin/sh\necho '/dev/root 100 10 90 10% /'\n")
        self._put("grep", '#!/bin/sh\ncase $3 in /sys/*) exit 2;; esac\nexec /bin/grep "$@"\n')
        self.heal()
        self.sshd = rig.start_sshd([address], self.port, name)

    def _put(self, name: str, content: str | bytes) -> None:
        self.rig.write(f"{self.name}/bin/{name}", content)

    def set_rows(self, rows: bytes) -> None:
        self._put("rows", rows)

    def behave(self, code: str) -> None:
        """Shell code that the stand-in runs before it answers."""
        self._put("behaviour", code)

    def heal(self) -> None:
        self.behave("")
        self.set_rows(row(0) + row(1))

    def heat(self, temperature: int = 85) -> None:
        """Card 1."""
        self.set_rows(row(0) + row(1, temperature))

    def lose(self) -> None:
        """Card 1, in the words of driver 570."""
        words = "Unable to determine the device handle for GPU1: 0000:04:00.0: Unknown Error"
        self.behave(f"case $1 in --query-gpu=*) echo '{words}' >&2;; esac\n")
        self.set_rows(row(0))

    def logins(self) -> int:
        return self.rig.read(f"{self.name}/sshd.log").count("Accepted publickey")

    def ssh_config(self) -> str:
        """Lets a client reach this host by its name."""
        return (
            f"Host {self.name}\n HostName {self.address}\n Port {self.port}\n User monitor\n"
            f" IdentityFile {self.rig.key}\n UserKnownHostsFile {self.rig.known_hosts}\n"
        )
