"""What all HTTP clients of the server share: each repeats its jobs, and notes what fails."""

import contextlib
import http.client
import json
import threading
import time
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from faults import Span

ADMIN_TOKEN = "0123456789abcdef0123456789abcdef"
PATIENCE = 30


class Answer(NamedTuple):
    asked: Span
    status: int
    content: bytes

    def json(self) -> Any:
        return json.loads(self.content)


class Clients:
    def __init__(self, port: int) -> None:
        self.failures: list[tuple[Span, str]] = []
        self.answer_times: list[float] = []
        self._port = port
        self._is_over = threading.Event()
        self._threads: list[threading.Thread] = []

    def stop(self) -> None:
        self._is_over.set()
        while self._threads:
            self._threads.pop().join()
        self._is_over.clear()

    def _start(self, job: Callable[[], None], pause: float) -> None:
        self._threads.append(threading.Thread(target=self._repeat, args=(job, pause), daemon=True))
        self._threads[-1].start()

    def _repeat(self, job: Callable[[], None], pause: float) -> None:
        while not self._is_over.wait(pause):
            start = time.monotonic()
            try:
                job()
            # A thread that died of an odd answer would leave its checks with nothing to judge.
            except Exception as error:
                self.failures.append((Span(start, time.monotonic()), repr(error)))

    def _connect(self) -> contextlib.closing[http.client.HTTPConnection]:
        return contextlib.closing(http.client.HTTPConnection("127.0.0.1", self._port, PATIENCE))

    def _ask(
        self,
        method: str,
        path: str,
        body: object = None,
        refusals: Collection[int] = (),
        token: str = ADMIN_TOKEN,
    ) -> Answer:
        """Raises for a status of 300 or more that is not among `refusals`."""
        headers = {"Content-Type": "application/json", "Authorization": f"Bearer {token}"}
        start = time.monotonic()
        with self._connect() as client:
            text = None if body is None else json.dumps(body)
            client.request(method, path, text, {} if method == "GET" else headers)
            answer = client.getresponse()
            content = answer.read()
        end = time.monotonic()
        self.answer_times.append(end - start)
        if answer.status >= 300 and answer.status not in refusals:
            raise ValueError(f"{method} {path}: {answer.status} {content[:200]!r}")
        return Answer(Span(start, end), answer.status, content)
