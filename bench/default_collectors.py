"""`gpusonde serve` with its default settings on simulated fleets, beside the first release."""

import gzip
import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measuring import MeasuringRig, report
from serving import Server, serve
from simulated_fleet import simulator

INTERVAL = 60
CONSOLE_POLL_SECONDS = 5


def await_runs(server: Server, count: int) -> None:
    deadline = time.monotonic() + 600
    while server.own("gpusonde_runs_total") < count:
        if time.monotonic() > deadline:
            raise RuntimeError("the hosts were not polled")
        time.sleep(1)


def milliseconds_of_runs(servers: list[Server], hosts: int) -> list[float]:
    """Over the same interval without a scrape, after the first two runs, which learn the most."""

    def totals() -> list[tuple[float, float]]:
        return [(one.own("process_cpu_seconds_total"), one.own("gpusonde_runs_total")) for one in servers]

    for server in servers:
        await_runs(server, hosts * 9 // 4)
    before = totals()
    time.sleep(INTERVAL)
    return [(end[0] - start[0]) / (end[1] - start[1]) * 1e3 for start, end in zip(before, totals())]


def run(rig: MeasuringRig) -> bool:
    hosts = 10_000
    first_release = os.environ["GPUSONDE_FIRST_RELEASE"]
    print(f"{hosts} hosts with the default collectors, interval and history")
    # Both at once, since the machine's speed changes by a third from one minute to the next.
    with simulator(rig, hosts) as fleet, simulator(rig, hosts) as other_fleet:
        with serve(rig, fleet) as server:
            with serve(rig, other_fleet, program=first_release) as first:
                ours, theirs = milliseconds_of_runs([server, first], hosts)
                print(f"  the first release: {theirs:.2f} ms a run, {first.peak_megabytes():.0f} MB")
            print(f"  this one: {ours:.2f} ms a run, {server.peak_megabytes():.0f} MB")
            sizes = {}
            for detail in ("brief", "full"):
                started = time.monotonic()
                sizes[detail] = len(server.get(f"/metrics?detail={detail}", packed=True)) / hosts
                took = time.monotonic() - started
                print(f"  a {detail} scrape: {sizes[detail] / 1e3:.1f} kB a host, in {took:.1f} s")
            brief = server.get("/metrics?detail=brief")
            print(f"  a brief scrape has {brief.count(b'host=') / hosts:.0f} series a host")
            return all(
                [
                    report("hosts that are up", sum(server.values("host_up", brief)), hosts),
                    report("times less CPU for a run", theirs / ours, 3),
                    report("peak memory in MB", server.peak_megabytes(), 1200, False),
                    report("kB of a brief scrape for each host", sizes["brief"] / 1e3, 8, False),
                ]
            )


def console_poll_kilobytes(rig: MeasuringRig, fleet: Path, hosts: int) -> float:
    with serve(rig, fleet) as server:
        await_runs(server, hosts * 5 // 4)
        version = json.loads(server.get("/api/v1/hosts"))["version"]
        sizes = []
        for _ in range(4):
            time.sleep(CONSOLE_POLL_SECONDS)
            changes = server.get(f"/api/v1/hosts?since={version}", packed=True)
            version = json.loads(gzip.decompress(changes))["version"]
            sizes.append(len(changes) + len(server.get("/api/v1/alerts", packed=True)))
        return max(sizes) / 1e3


def run_with_clients(rig: MeasuringRig) -> bool:
    with simulator(rig, 2_000) as fleet:
        print(f"A console on 2000 hosts, which polls every {CONSOLE_POLL_SECONDS} s")
        is_small = report("kB of a poll", console_poll_kilobytes(rig, fleet, 2_000), 100, False)
    hosts, clients = 500, 100
    with simulator(rig, hosts) as fleet, serve(rig, fleet, "interval=5", "timeout=5") as server:
        await_runs(server, 3 * hosts)
        print(f"{clients} clients at once on {hosts} hosts, with an interval and a timeout of 5 s")
        print(f"  before: {server.peak_megabytes():.0f} MB")
        for path in ("/api/v1/results", "/api/v1/inventory"):
            started = time.monotonic()
            with ThreadPoolExecutor(clients) as pool:
                sizes = list(pool.map(server.size_of, [path] * clients))
            took = time.monotonic() - started
            print(f"  {path}: {min(sizes) / 1e6:.0f} MB each, all in {took:.1f} s")
        time.sleep(6)
        print(f"  after: {server.peak_megabytes():.0f} MB")
        failures = (fleet / "log").read_text().count(": timeout: ")
        return report("runs that timed out", failures, 0, False) and is_small
