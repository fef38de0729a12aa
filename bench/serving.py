"""`gpusonde serve` on simulated fleets: its cost at 10,000 hosts, and that of the history."""

import gzip
import json
import re
import sqlite3
import statistics
import subprocess
import time
import urllib.request
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from measuring import GPUS, MeasuringRig, report
from node_server import DIRECT
from rig import GPUSONDE, free_port
from simulated_fleet import simulator

DAY = 86400
# The step of each tier of the history, and its span.
TIERS = {"every run": (1, 3600), "5 minutes": (300, DAY), "hours": (3600, 7 * DAY)}


class Server:
    def __init__(self, process: subprocess.Popen[bytes], port: int) -> None:
        self._process = process
        self._port = port

    def _open(self, path: str, packed: bool) -> BinaryIO:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        opener.addheaders = [("Accept-Encoding", "gzip")] if packed else []
        return opener.open(f"http://127.0.0.1:{self._port}{path}")

    def get(self, path: str, packed: bool = False) -> bytes:
        """If `packed`, it asks for gzip as Prometheus and browsers do, and gives that."""
        with self._open(path, packed) as answer:
            return answer.read()

    def post(self, path: str, body: dict[str, object], token: str) -> Any:
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        request = urllib.request.Request(f"http://127.0.0.1:{self._port}{path}", json.dumps(body).encode(), headers)
        with DIRECT.open(request) as answer:
            return json.load(answer)

    def milliseconds_for(self, path: str, least_rows: int = 1) -> float:
        """The median of 9 answers."""
        times = []
        for _ in range(9):
            started = time.perf_counter()
            answer = self.get(path)
            times.append(time.perf_counter() - started)
        if len(json.loads(answer)) < least_rows:
            raise RuntimeError(f"the answer to {path} is not whole")
        return statistics.median(times) * 1e3

    def size_of(self, path: str) -> int:
        with self._open(path, False) as answer:
            return sum(map(len, iter(lambda: answer.read(1 << 20), b"")))

    def own(self, name: str) -> float:
        return float(self.get("/metrics/server").decode().split(f"\n{name} ")[1].split()[0])

    def values(self, family: str, scrape: bytes = b"") -> list[float]:
        text = scrape or gzip.decompress(self.get("/metrics", packed=True))
        return [float(one) for one in re.findall(rb"\ngpusonde_%s\b.* (.+)" % family.encode(), text)]

    def await_hosts(self, count: int) -> None:
        for _ in range(120):
            time.sleep(1)
            if sum(self.values("host_up")) == count:
                return
        raise RuntimeError("not every host came up")

    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6

    def percent_of_core(self, seconds: int, between_scrapes: int) -> float:
        before, started = self.own("process_cpu_seconds_total"), time.monotonic()
        for due in range(between_scrapes, seconds + 1, between_scrapes):
            time.sleep(max(0, started + due - time.monotonic()))
            self.get("/metrics", packed=True)
        time.sleep(0.5)  # The server takes its own figures that often.
        return 100 * (self.own("process_cpu_seconds_total") - before) / (time.monotonic() - started)


@contextmanager
def serve(
    rig: MeasuringRig, fleet: Path, *settings: str, program: str = GPUSONDE, config: str = ""
) -> Iterator[Server]:
    port = free_port()
    command = [program, "serve", "-F", f"{fleet}/ssh_config", "--hosts-file", f"{fleet}/hosts"]
    command += ["--listen", f"127.0.0.1:{port}", "--data-dir", f"{fleet}/data"]
    command += [word for setting in settings for word in ("--set", setting)]
    command += ["--config", config] if config else []
    log = fleet / "log"
    command += ["--set", f"server:log-file={log}"]
    log.write_text("")
    with subprocess.Popen(command, env=rig.client_environment) as process:
        try:
            while "is serving at" not in log.read_text():
                if process.poll() is not None:
                    raise RuntimeError("the server did not start")
                time.sleep(0.1)
            yield Server(process, port)
        finally:
            process.terminate()


def run_at_scale(rig: MeasuringRig) -> bool:
    hosts, seconds, interval = 10_000, 300, 10
    settings = ("collectors=gpus", f"interval={interval}", "server:history:enabled=false")
    with simulator(rig, hosts) as fleet, serve(rig, fleet, *settings) as server:
        server.await_hosts(hosts)
        percent = server.percent_of_core(seconds, 15)
        started = time.monotonic()
        size = len(server.get("/metrics", packed=True))
        print(f"{hosts} hosts every {interval} s for {seconds} s, scraped every 15 s")
        print(f"  a scrape: {size / 1e6:.0f} MB with gzip, in {time.monotonic() - started:.2f} s")
        return all(
            [
                report("skipped runs", server.values("skipped_runs_total")[0], 0, False),
                report("fewest runs", min(server.values("host_runs_total")), seconds / interval),
                report("hosts that are up", sum(server.values("host_up")), hosts),
                report("percent of one core", percent, 35, False),
                report("peak memory in MB", server.peak_megabytes(), 800, False),
            ]
        )


def add_past(history: sqlite3.Connection, tier: str, seconds: int) -> float:
    """Repeats each card's newest run, as if polled every minute. Returns the bytes for a day."""
    step, span = TIERS[tier]
    gap = max(step, 60)
    sums = "n utilization memory temperature power memory_temperature clock fan".split()
    runs = gap // 60
    extras = "hottest, joules" if step == 1 else f"temperature, power * {gap} / 10"
    history.execute(
        "CREATE TEMP TABLE IF NOT EXISTS newest AS "
        "SELECT *, max(time) FROM samples WHERE step = 1 GROUP BY card"
    )
    size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    before = history.execute(size).fetchone()[0]
    end = int(time.time()) // 3600 * 3600 - 3600
    rows = 0
    with history:
        for moment in range(end - seconds, end, gap):
            rows += history.execute(
                f"INSERT INTO samples SELECT {step}, {moment // span}, card, {moment}, "
                f"{', '.join(f'{name} * {runs}' for name in sums)}, {extras} FROM newest"
            ).rowcount
    return (history.execute(size).fetchone()[0] - before) / rows * DAY / gap


def chart_milliseconds(server: Server, host: str) -> float:
    return server.milliseconds_for(f"/api/v1/history?host={host}&from=30d", least_rows=700 * GPUS)


def run_with_history(rig: MeasuringRig) -> bool:
    hosts = 1_000
    every_collector = "collectors=default,processes,inventory,system"
    with simulator(rig, hosts) as fleet:
        with serve(rig, fleet, every_collector) as server:
            server.await_hosts(hosts)
            print(f"{hosts} hosts with every collector and history, each minute for 2 minutes")
            percent = server.percent_of_core(120, 60)
            print(f"  {percent:.1f} % of one core, {server.peak_megabytes():.0f} MB at the peak")
        with closing(sqlite3.connect(fleet / "data/history.db")) as history:
            history.execute("PRAGMA cache_size = -200000")
            for tier, seconds in zip(TIERS, (3600, DAY, 30 * DAY)):
                print(f"  {tier}: {add_past(history, tier, seconds) / 1e3:.1f} kB a GPU and day")
        with serve(rig, fleet, "collectors=gpus", "align=true", "interval=5") as server:
            server.await_hosts(hosts)
            spreads = []
            for _ in range(3):
                time.sleep(7.5 - time.time() % 5)
                ends = server.values("host_run_timestamp_seconds")
                spreads.append(max(ends) - min(ends))
            print(f"  an aligned sweep of gpus spreads over {statistics.median(spreads):.3f} s")
            chart = chart_milliseconds(server, "sim00500")
    return report("ms for a host's 30-day chart", chart, 100, False)
