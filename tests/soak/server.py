"""`gpusonde serve`, and the faults that befall it."""

import json
import signal
import time

import contract
from clients import ADMIN_TOKEN
from crowd import Crowd
from disk import Disk
from faults import REAL_HOSTS, SIMULATED_HOSTS, TOGGLED, Fault
from rig import GPUSONDE, ROOT, Rig, eventually, free_port

LOG = "serve.log"
ENVIRONMENT = {
    "TSAN_OPTIONS": f"history_size=7 suppressions={ROOT}/tests/soak/tsan-suppressions",
    # jemalloc would keep the freed pages of heavy readers for minutes, and those would look leaked.
    "MALLOC_CONF": "dirty_decay_ms:0",
}


class Server:
    def __init__(self, rig: Rig, webhook_url: str, minutes: float, settings: list[str]) -> None:
        self.port = free_port()
        self.disk = Disk(rig, rig.home / "disk", 64 + int(minutes))
        self.crowd = Crowd(self.port)
        self._rig = rig
        self._webhook_url = webhook_url
        self._edits: set[str] = set()
        self._unlisted: set[str] = set()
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
        elif fault.kind == "heavy-readers":
            self.crowd.gather()
        else:
            self._edits ^= {fault.kind}
            self._unlisted ^= {TOGGLED} if fault.kind == "reload-hosts" else {*fault.unlisted}
            self._reconfigure()

    def end(self, fault: Fault) -> None:
        if fault.kind == "kill-9":
            self._start()
        elif fault.kind == "full-disk":
            self.disk.free(self.process.pid)
        elif fault.kind == "heavy-readers":
            self.crowd.stop()
        elif fault.kind == "unlisted":
            self._unlisted -= {*fault.unlisted}
            self._reconfigure()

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
        self.process = self._rig.start(LOG, self._command, ENVIRONMENT)
        self.is_meant_to_run = True
        self._await_line("is serving at", before)

    def _reconfigure(self) -> None:
        self._configure()
        self._reload("The configuration was reloaded")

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
        """Only the hosts change which alerts are right. A new timeout makes all log in again."""
        home = self._rig.home
        timeout = 1000 * contract.TIMEOUT - ("reload-timeout" in self._edits)
        simulated = "".join(f"{host}\n" for host in SIMULATED_HOSTS if host not in self._unlisted)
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
reservations.unused-after = "never"

[scheduler]
kind = "none"
breaker.share = "100%"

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
hosts-file = "{self._rig.write("simulated-hosts", simulated)}"
interval = "{contract.SIMULATED_INTERVAL}s"
protocol.ssh.config = "{home}/simulator/ssh_config"
""",
        )
