"""The time for a grant, among 10,000 hosts and 10,000 reservations."""

import json
import random
import statistics
import time

from measuring import MeasuringRig, report
from serving import serve
from simulated_fleet import simulator

HOSTS, RESERVATIONS, USERS, TIMED = 10_000, 10_000, 200, 500


def run(rig: MeasuringRig) -> bool:
    dice = random.Random(16)
    with simulator(rig, HOSTS) as fleet, serve(rig, fleet) as server:
        server.await_hosts(HOSTS)
        admin = (fleet / "data/admin-token").read_text().strip()
        tokens = [server.post("/api/v1/users", {"name": f"u{n}"}, admin)["token"] for n in range(USERS)]

        def milliseconds_to_grant(wish: dict[str, object]) -> float:
            started = time.monotonic()
            server.post("/api/v1/reservations", wish, dice.choice(tokens))
            return 1000 * (time.monotonic() - started)

        def any_wish() -> dict[str, object]:
            return {"count": dice.choice([1, 1, 2, 4]), "duration": f"{dice.randint(2, 24)}h",
                    "from": dice.choice(["now", f"+{dice.randint(2, 48)}h"]), "shared": dice.random() < 0.1}

        first = milliseconds_to_grant(any_wish())
        for _ in range(RESERVATIONS):
            milliseconds_to_grant(any_wish())
        times = sorted(milliseconds_to_grant(any_wish()) for _ in range(TIMED))
        standing = len(json.loads(server.get("/api/v1/reservations")))
        print(f"A grant among {HOSTS} hosts and {standing} reservations, with the default settings")
        print(f"  the first of all: {first:.0f} ms; then the 95th percentile: {times[TIMED * 95 // 100]:.1f} ms")
        print(f"  peak memory: {server.peak_megabytes():.0f} MB")
    return report("the median, in ms", statistics.median(times), 20, at_least=False)
