"""The fault `heavy-readers`: clients that ask for the largest answers over and over."""

import functools
import itertools
from collections.abc import Iterator

from clients import Clients

# With how each whole answer ends. Parsing them would load the campaign more than the server.
ENDINGS = {
    "/metrics": b"\n",
    "/api/v1/results": b"]\n",
    "/api/v1/gpus": b"]\n",
    "/api/v1/hosts": b"}\n",
    "/api/v1/inventory": b"]\n",
    "/api/v1/history?host=sim00012&from=1h": b"\n",
}
READERS = 6
PAUSE = 0.2
IDLERS = 20
IDLE_SECONDS = 8


class Crowd(Clients):
    def gather(self) -> None:
        """Until `stop`."""
        for number in range(READERS):
            pages = itertools.islice(itertools.cycle(ENDINGS), number, None)
            self._start(functools.partial(self._read, pages), PAUSE)
        for number in range(IDLERS):
            self._start(self._ask_and_leave, 1 + number / 4)

    def _read(self, pages: Iterator[str]) -> None:
        page = next(pages)
        content = self._ask("GET", page).content
        if not content.endswith(ENDINGS[page]):
            raise ValueError(f"GET {page} ends in {content[-40:]!r}")

    def _ask_and_leave(self) -> None:
        """An answer that nobody takes must hold up no other, and must be freed."""
        with self._connect() as client:
            client.request("GET", "/metrics")
            self._is_over.wait(IDLE_SECONDS)
