"""Debian's Prometheus, Alertmanager and node_exporter on loopback, with the shipped files."""

import json
import re
import subprocess
import urllib.parse
import urllib.request
from collections.abc import Callable
from typing import Any

from manual import localized
from rig import GPUSONDE, ROOT, SERVERS, Rig, eventually, free_port, unpacked

SHIPPED = ROOT / "integrations/prometheus"
INSTALLED = "/usr/share/gpusonde/integrations"


def ask(address: str, path: str, body: object = None) -> Any:
    request = urllib.request.Request(
        f"http://{address}{path}",
        None if body is None else json.dumps(body).encode(),
        {"Content-Type": "application/json"},
    )
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(request, timeout=60) as answer:
        text = answer.read()
        return json.loads(text) if "json" in answer.headers.get("Content-Type", "") else text


def comes_to(look: Callable[[], object], expected: object) -> None:
    """Judges what it last saw, since a scrape that a busy machine misses changes the picture."""
    seen = []
    if not eventually(lambda: seen.append(look()) or seen[-1] == expected):
        raise AssertionError(f"It came to {seen[-1]}, not to {expected}")


class Service:
    """A process with an HTTP address, which it keeps over a restart."""

    def __init__(self, rig: Rig, command: list[str], listen: str, ready_path: str) -> None:
        self.rig, self.ready_path = rig, ready_path
        self.address = f"127.0.0.1:{free_port()}"
        self.command = [*command, f"{listen}={self.address}"]
        self.log = self.address + ".log"
        self.start()

    def _is_ready(self) -> bool:
        try:
            ask(self.address, self.ready_path)
        except OSError:
            return False
        return True

    def start(self) -> None:
        self.process = self.rig.start(self.log, self.command)
        eventually(lambda: self.process.poll() is not None or self._is_ready())
        if not self._is_ready():
            raise RuntimeError(f"{self.command} did not start: {self.rig.read(self.log)}")

    def stop(self) -> None:
        self.rig.stop(self.process)


def serve(rig: Rig, name: str, flags: list[str]) -> Service:
    command = [GPUSONDE, "serve", "--interval=1", f"--set=server:data-dir={rig.home / name}"]
    command += ["--set=collector:gpus:boot-grace=0", *flags]
    return Service(rig, command, "--listen", "/healthz")


def node_exporter(rig: Rig, folder: str) -> Service:
    command = [unpacked("usr/bin/prometheus-node-exporter"), "--collector.disable-defaults"]
    command += ["--collector.textfile", f"--collector.textfile.directory={folder}"]
    command += ["--web.disable-exporter-metrics"]
    return Service(rig, command, "--web.listen-address", "/metrics")


def alertmanager(rig: Rig) -> Service:
    # Debian's build looks for its templates in /usr, so a copy of it is given a relative path.
    with open(unpacked("usr/bin/prometheus-alertmanager"), "rb") as program:
        patched = program.read().replace(b"/usr/share/prometheus/", b"usr/share/prometheus//")
    command = ["env", "-C", str(SERVERS), rig.write("alertmanager", patched)]
    command += [f"--config.file={SHIPPED}/alertmanager.yml", f"--storage.path={rig.home}/am"]
    return Service(rig, [*command, "--cluster.listen-address="], "--web.listen-address", "/-/ready")


def scrape_config(name: str, servers: list[Service]) -> str:
    """A shipped file, filled in as its comments say."""
    addresses = [server.address for server in servers]
    text = localized((SHIPPED / name).read_text(), {'["127.0.0.1:9840"]': json.dumps(addresses)})
    urls = "\n  ".join(f"- url: http://{address}/sd" for address in addresses)
    return text.replace("- url: http://127.0.0.1:9840/sd", urls)


class Prometheus(Service):
    """Its intervals are a second, and a textfile's host is given 2 seconds for 5 minutes."""

    def __init__(self, rig: Rig, config: str) -> None:
        rules = localized(
            (SHIPPED / "rules.yml").read_text(),
            {"interval: 30s": "interval: 1s", ">= 300": ">= 2", "for: 5m": "for: 1s"},
        )
        config = localized(
            config, {f"{INSTALLED}/prometheus/rules.yml": rig.write("rules.yml", rules)}
        )
        config = re.sub(r"(scrape_interval|scrape_timeout): \w+", r"\1: 1s", config)
        command = [unpacked("usr/bin/prometheus"), f"--storage.tsdb.path={rig.home}/tsdb"]
        command += ["--config.file=" + rig.write("prometheus.yml", config)]
        super().__init__(rig, command, "--web.listen-address", "/-/ready")

    def api(self, path: str, parameters: dict[str, object]) -> Any:
        return ask(self.address, f"/api/v1/{path}?{urllib.parse.urlencode(parameters)}")["data"]

    def query(self, expression: str, at: float | None = None) -> list[dict[str, Any]]:
        return self.api("query", {"query": expression, "time": at or ""})["result"]

    def value(self, expression: str, at: float | None = None) -> float | None:
        found = self.query(expression, at)
        return float(found[0]["value"][1]) if found else None

    def alerts(self) -> list[tuple[str, ...]]:
        """The firing ones: of a watch as (host, watch, subject, severity), else (name, source)."""
        found = [one["metric"] for one in self.query('ALERTS{alertstate="firing"}')]
        return sorted(
            tuple(labels[name] for name in ("host", "watch", "subject", "severity"))
            if "watch" in labels
            else (labels["alertname"], labels["instance"])
            for labels in found
        )

    def starts(self) -> dict[str, str]:
        """When each watch's alert began. One that ended and came back has a new time."""
        return {
            json.dumps(alert["labels"], sort_keys=True): alert["activeAt"]
            for alert in self.api("alerts", {})["alerts"]
            if "watch" in alert["labels"]
        }

    def failed_rules(self) -> list[str]:
        return re.findall(".*Evaluating rule failed.*", self.rig.read(self.log))


def run_shell(rig: Rig, script: str) -> subprocess.CompletedProcess[str]:
    """With gpusonde, promtool and amtool on the path."""
    path = f"{GPUSONDE.rpartition('/')[0]}:/usr/bin:/bin:{SERVERS}/usr/bin"
    return subprocess.run(
        ["sh", "-ec", script],
        env=rig.client_environment | {"PATH": path},
        cwd=rig.home,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
