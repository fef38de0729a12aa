"""Clients that keep the server's HTTP side at work, and note what it answers."""

import contextlib
import http.client
import itertools
import json
import threading
import time
from collections.abc import Callable

from faults import SIMULATED_HOSTS, UNTOUCHED, Span
from judge import Listing
from oracle import Key
from rig import uuid
from server import ADMIN_TOKEN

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


class Readers:
    def __init__(self, port: int) -> None:
        self.listings: list[Listing] = []
        self.failures: list[tuple[Span, str]] = []
        self.problems: list[tuple[float, str]] = []  # Those that /healthz names.
        self.answer_times: list[float] = []
        self._port = port
        self._pages = itertools.cycle(PAGES)
        self._is_over = threading.Event()
        jobs = [(self._read_alerts, 1.5), (self._read_page, 0.7), (self._make_changes, 7)]
        self._threads = [threading.Thread(target=self._repeat, args=j, daemon=True) for j in jobs]
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._is_over.set()
        for thread in self._threads:
            thread.join()

    def _repeat(self, job: Callable[[], None], pause: float) -> None:
        while not self._is_over.wait(pause):
            start = time.monotonic()
            try:
                job()
            except (OSError, http.client.HTTPException, ValueError, KeyError) as error:
                self.failures.append((Span(start, time.monotonic()), repr(error)))

    def _ask(self, method: str, path: str, body: dict[str, str] | None = None) -> bytes:
        headers = {"Content-Type": "application/json", "Authorization": f"Bearer {ADMIN_TOKEN}"}
        start = time.monotonic()
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self._port, 30)) as client:
            text = None if body is None else json.dumps(body)
            client.request(method, path, text, {} if method == "GET" else headers)
            answer = client.getresponse()
            content = answer.read()
        self.answer_times.append(time.monotonic() - start)
        if answer.status >= 300 and not (answer.status == 404 and path in MAY_BE_ABSENT):
            raise ValueError(f"{method} {path}: {answer.status} {content[:200]!r}")
        return content

    def _read_alerts(self) -> None:
        start = time.monotonic()
        alerts = json.loads(self._ask("GET", "/api/v1/alerts"))
        levels = {Key.of(alert): alert["level"] for alert in alerts if not alert["folded"]}
        self.listings.append(Listing(Span(start, time.monotonic()), levels))
        health = json.loads(self._ask("GET", "/healthz"))
        self.problems += [(time.monotonic(), problem) for problem in health["problems"]]

    def _read_page(self) -> None:
        self._ask("GET", next(self._pages))

    def _make_changes(self) -> None:
        """Neither can hide an alert: `idle` is off, and that host is well."""
        silence = {"host": UNTOUCHED, "watch": "idle", "duration": "1m", "comment": "soak"}
        made = json.loads(self._ask("POST", "/api/v1/silences", silence))
        self._ask("POST", f"/api/v1/hosts/{SIMULATED_HOSTS[-2]}/forget", {})
        self._ask("DELETE", f"/api/v1/silences/{made['id']}")
