"""A year's usage, and what a card's page asks, from the history of 1,000 hosts."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

from measuring import MeasuringRig, report
from serving import DAY, serve
from simulated_fleet import simulator

HOSTS, USERS, DAYS, EVENTS_A_DAY, GOAL_MILLISECONDS = 1_000, 200, 364, 2_000, 300
WEEK = 7 * DAY


def add_year(history: sqlite3.Connection) -> int:
    """Each host has a new job of another user every 6 hours. Returns the last whole day's end."""
    end = int(time.time()) // 3600 * 3600
    history.execute("PRAGMA cache_size = -200000")
    history.execute("CREATE TEMP TABLE hosts AS SELECT host, model, min(id) / 8 AS n FROM cards GROUP BY host")
    with history:
        for hour in range(end - DAYS * DAY, end, 3600):
            shift = hour // (6 * 3600)
            history.execute(f"INSERT INTO capacity SELECT {hour}, host, model, 28800 FROM hosts")
            history.execute(
                f"INSERT INTO usage SELECT {hour}, host, 'user' || ((n * 7 + {shift}) % {USERS}), "
                f"{shift} * {HOSTS} + n, 28800, 900, 1.4e7, model, 0, 0 FROM hosts"
            )
        for week in range((end - DAYS * DAY) // WEEK, end // WEEK + 1):
            history.execute(
                "INSERT INTO samples (step, span, card, time, n, utilization, joules) "
                "SELECT 3600, ?, cards.id, value, 60, 48000, 1750000 FROM cards CROSS JOIN json_each(?)",
                (week, str(list(range(max(week * WEEK, end - DAYS * DAY), min((week + 1) * WEEK, end), 3600)))),
            )
        for day in range(DAYS):
            history.execute(
                f"INSERT INTO events SELECT {end - day * DAY} - id, host, uuid, 'alert', 'hot', 'warning', "
                f"'Made up for the benchmark', NULL FROM cards WHERE (id + {day}) % {8 * HOSTS // EVENTS_A_DAY} = 0"
            )
    return (end - 3600) // DAY * DAY


def await_sums(path: Path, until: int) -> None:
    started = time.monotonic()
    with closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as history:
        while not history.execute("SELECT 1 FROM marks WHERE name = 'summed' AND time >= ?", (until,)).fetchone():
            if time.monotonic() - started > 600:
                raise RuntimeError("the days were not summed")
            time.sleep(1)
    print(f"  the server summed the year in {time.monotonic() - started:.0f} s, as it does once after an upgrade")


def run(rig: MeasuringRig) -> bool:
    print(f"A year of usage by {USERS} users and of {EVENTS_A_DAY} events a day, on {HOSTS} hosts")
    with simulator(rig, HOSTS) as fleet:
        with serve(rig, fleet) as server:
            server.await_hosts(HOSTS)
        with closing(sqlite3.connect(fleet / "data/history.db")) as history:
            (uuid,) = history.execute("SELECT uuid FROM cards WHERE host = 'sim00500'").fetchone()
            until = add_year(history)
        with serve(rig, fleet) as server:
            await_sums(fleet / "data/history.db", until)
            questions = [f"usage?by={by}" for by in ("user", "host", "model", "day", "month", "total", "gpu")]
            questions += [f"usage?by={by}&user=user7" for by in ("job", "host", "day")]
            questions += [f"usage?by={by}&host=sim[00001-00032]" for by in ("user", "model", "gpu")]
            questions += ["usage?host=sim00500", "usage?by=job&host=sim00500", f"events?gpu={uuid}"]
            times = {one.split("GPU-")[0]: server.milliseconds_for(f"/api/v1/{one}&from=365d") for one in questions}
            half = server.milliseconds_for("/api/v1/usage?by=user&host=sim[00001-00500]&from=365d")
    print(f"  ms for usage by user on 500 named hosts, which reads each of their jobs: {half:.0f}")
    return all([report(f"ms for {question}", taken, GOAL_MILLISECONDS, False) for question, taken in times.items()])
