"""Clients that keep the server's HTTP side at work, and note what it answers."""

import itertools
import time
from collections.abc import Callable
from datetime import datetime
from typing import Any

from clients import Clients
from faults import SIMULATED_HOSTS, UNTOUCHED
from judge import Listing
from oracle import Key
from polling import Census
from quarantine import Roster
from rig import uuid

PAGES = [
    "/metrics",
    "/",
    "/api/v1/hosts",
    "/app.js",
    "/api/v1/hosts/gpu1",
    "/api/v1/history?host=gpu2&from=5m",
    "/api/v1/gpus",
    f"/api/v1/gpus/{uuid(0)}",
    "/api/v1/events?from=5m",
    "/base.css",
    "/api/v1/results",
    "/api/v1/usage?from=2h",
    "/api/v1/inventory?format=csv",
    "/probe?target=gpu3",
    "/sd",
    "/api/v1/silences",
]
# These may be refused while their subject cannot be seen.
MAY_BE_ABSENT = [f"/api/v1/gpus/{uuid(0)}"]


class Readers(Clients):
    def __init__(self, port: int, last_asked: dict[str, Callable[[], float]]) -> None:
        """`last_asked` gives each real host's own word on its last run."""
        super().__init__(port)
        self.listings: list[Listing] = []
        self.censuses: list[Census] = []
        self.rosters: list[Roster] = []
        self.problems: list[tuple[float, str]] = []  # Those that /healthz names.
        self._last_asked = last_asked
        self._pages = itertools.cycle(PAGES)
        self._were_out: set[str] = set()
        self._start(self._read_alerts, 1.5)
        self._start(self._read_hosts, 3)
        self._start(self._read_nodes, 2)
        self._start(self._read_page, 0.7)
        self._start(self._make_changes, 7)

    def _read_alerts(self) -> None:
        answer = self._ask("GET", "/api/v1/alerts")
        levels = {Key.of(alert): alert["level"] for alert in answer.json() if not alert["folded"]}
        self.listings.append(Listing(answer.asked, levels))
        health = self._ask("GET", "/healthz").json()
        self.problems += [(time.monotonic(), problem) for problem in health["problems"]]

    def _read_hosts(self) -> None:
        answer = self._ask("GET", "/api/v1/hosts")
        runs = {host["host"]: self._last_run(host) for host in answer.json()["hosts"]}
        self.censuses.append(Census(answer.asked, runs))

    def _last_run(self, host: dict[str, Any]) -> float | None:
        if host["state"] != "up":
            return None
        ran = datetime.fromisoformat(host["time"]).timestamp()
        # A server that gave an old result a new time would be believed otherwise.
        if host["host"] in self._last_asked:
            ran = min(ran, self._last_asked[host["host"]]())
        return ran - time.time() + time.monotonic()

    def _read_nodes(self) -> None:
        answer = self._ask("GET", "/api/v1/nodes")
        states = {node["host"]: node["state"] for node in answer.json()}
        out = {host: state for host, state in states.items() if state != "in-service"}
        self.rosters.append(Roster(answer.asked, out))
        # A third quarantine would last until a repair. Releasing a host that is back in service
        # starts that count anew. It is refused if the host is sick again, or the disk is full.
        self._were_out |= out.keys()
        for host in self._were_out & (states.keys() - out.keys()):
            order = {"hosts": [host], "action": "release"}
            if self._ask("POST", "/api/v1/nodes", order, [400, 503]).status < 300:
                self._were_out.remove(host)

    def _read_page(self) -> None:
        page = next(self._pages)
        self._ask("GET", page, refusals=[404] if page in MAY_BE_ABSENT else [])

    def _make_changes(self) -> None:
        """Neither can hide an alert: `idle` is off, and that host is well."""
        silence = {"host": UNTOUCHED, "watch": "idle", "duration": "1m", "comment": "soak"}
        made = self._ask("POST", "/api/v1/silences", silence).json()
        self._ask("POST", f"/api/v1/hosts/{SIMULATED_HOSTS[-2]}/forget", {})
        self._ask("DELETE", f"/api/v1/silences/{made['id']}")
