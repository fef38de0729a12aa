"""`gpusonde serve`, and the faults that befall it."""

import json
import signal
import time

import contract
from disk import Disk
from faults import REAL_HOSTS, SIMULATED_HOSTS, Fault
from rig import GPUSONDE, ROOT, Rig, eventually, free_port

LOG = "serve.log"
TSAN_OPTIONS = f"history_size=7 suppressions={ROOT}/tests/soak/tsan-suppressions"
ADMIN_TOKEN = "0123456789abcdef0123456789abcdef"


class Server:
    def __init__(self, rig: Rig, webhook_url: str, minutes: float, settings: list[str]) -> None:
        self.port = free_port()
        self.disk = Disk(rig, rig.home / "disk", 64 + int(minutes))
        self._rig = rig
        self._webhook_url = webhook_url
        self._edits: set[str] = set()
        self._command = [*self.disk.launcher, GPUSONDE, "serve", "--config", self._configure()]
        self._command += [word for setting in settings for word in ("--set", setting)]
        self._start()

    def begin(self, fault: Fault) -> None:
        if fault.kind == "kill-9":
            self.is_meant_to_run = False
            self.process.kill()
            self.process.wait()
        elif fault.kind == "full-disk":
            self.disk.fill(self.process.pid)
        elif fault.kind == "reload-broken":
            self._rig.write("gpusonde.toml", "version = 1\n[[probe\n")
            self._reload("The reload was refused")
            self._configure()
        else:
            self._edits ^= {fault.kind}
            self._configure()
            self._reload("The configuration was reloaded")

    def end(self, fault: Fault) -> None:
        if fault.kind == "kill-9":
            self._start()
        elif fault.kind == "full-disk":
            self.disk.free(self.process.pid)

    def check_life(self) -> None:
        if self.is_meant_to_run and self.process.poll() is not None:
            raise RuntimeError(f"the server ended by itself, with status {self.process.returncode}")

    def stop(self) -> None:
        self.is_meant_to_run = False
        self.process.terminate()
        if not eventually(lambda: self.process.poll() is not None):
            raise RuntimeError("the server did not end on SIGTERM")

    def _start(self) -> None:
        before = self._rig.read(LOG).count("is serving at")
        self.born = time.monotonic()
        self.process = self._rig.start(LOG, self._command, {"TSAN_OPTIONS": TSAN_OPTIONS})
        self.is_meant_to_run = True
        self._await_line("is serving at", before)

    def _reload(self, answer: str) -> None:
        before = self._rig.read(LOG).count(answer)
        self.process.send_signal(signal.SIGHUP)
        self._await_line(answer, before)

    def _await_line(self, words: str, before: int) -> None:
        def has_come() -> bool:
            self.check_life()
            return self._rig.read(LOG).count(words) > before

        if not eventually(has_come):
            raise RuntimeError(f"the server did not log '{words}'")

    def _configure(self) -> str:
        """No edit changes which alerts are right. A new timeout makes every host log in again."""
        home = self._rig.home
        timeout = 1000 * contract.TIMEOUT - ("reload-timeout" in self._edits)
        simulated = SIMULATED_HOSTS[:-1] if "reload-hosts" in self._edits else SIMULATED_HOSTS
        threshold = "watch.hot.warning = 81" if "reload-threshold" in self._edits else ""
        return self._rig.write(
            "gpusonde.toml",
            f"""version = 1
timeout = "{timeout}ms"
collector.gpus.boot-grace = 0
watch.unreachable.after = "{contract.AFTER}s"
watch.unchecked.after = "{contract.AFTER}s"
{threshold}

[server]
listen = "127.0.0.1:{self.port}"
data-dir = "{home}/disk/data"
admin-token-file = "{self._rig.write("admin-token", ADMIN_TOKEN)}"

[[receiver]]
kind = "webhook"
url = "{self._webhook_url}"
group-wait = "1s"

[[probe]]
hosts = {json.dumps(REAL_HOSTS)}
interval = "{contract.INTERVAL}s"
collectors = "gpus,health"
protocol.ssh.config = "{home}/ssh_config"

[[probe]]
hosts = {json.dumps(simulated)}
interval = "{contract.SIMULATED_INTERVAL}s"
protocol.ssh.config = "{home}/simulator/ssh_config"
""",
        )
