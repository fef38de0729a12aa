"""A year's usage, and what a card's page asks, from the history of 1,000 hosts."""

import json
import sqlite3
import statistics
import time
from contextlib import closing
from pathlib import Path

from measuring import MeasuringRig, report
from serving import DAY, Server, serve
from simulated_fleet import simulator

HOSTS, USERS, DAYS, EVENTS_A_DAY, GOAL_MILLISECONDS = 1_000, 200, 364, 2_000, 300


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


def seconds_for(server: Server, question: str) -> float:
    times = []
    for _ in range(5):
        started = time.perf_counter()
        answer = server.get(f"/api/v1/{question}")
        times.append(time.perf_counter() - started)
    if not json.loads(answer):
        raise RuntimeError(f"{question} gave nothing")
    return statistics.median(times)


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
            questions = [f"usage?by={by}" for by in ("user", "host", "model", "day", "month", "total")]
            questions += ["usage?host=sim00500", f"events?gpu={uuid}"]
            return all(
                [
                    report(f"ms for {question.split('GPU-')[0]}", 1e3 * seconds_for(server, f"{question}&from=365d"),
                           GOAL_MILLISECONDS, False)
                    for question in questions
                ]
            )
