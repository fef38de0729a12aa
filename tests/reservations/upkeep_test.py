"""Where use meets the booking: others' processes, unused time, sick cards, and the accounts."""

import csv
import signal
import sqlite3
import unittest
from contextlib import closing

from pool_server import PoolCase
from rig import uuid
from tested_host import idle_row


class Upkeep(PoolCase):
    def test_someone_elses_process_tells_both_once(self):
        self.open_pool()
        mine = self.reserve("ada", count=2)
        self.occupy("ada", "root")
        self.tells()
        self.occupy("ada", "bob")
        self.tells("firing intruded ada,bob")
        self.assertEqual(self.now(mine)["intruders"], ["bob"])
        self.assertIn("n1: bob is on a card that ada has reserved", self.run_as("eve", "status"))
        self.host.behave("exit 9")
        self.crash()
        self.reload(self.tables())
        self.tells("firing intruded ada,bob", "news impaired ada")
        self.occupy("ada")
        self.host.heal()
        self.tells("firing intruded ada,bob", "news impaired ada", "news restored ada", "resolved intruded ada,bob")

    def test_sharers_hidden_processes_and_a_booking_for_later_raise_nothing(self):
        self.open_pool(hosts="n1")
        for who in ("ada", "bob"):
            self.reserve(who, shared=True)
        self.reserve("eve", gpus=[uuid(1)], **{"from": "+2h"})
        self.occupy("bob", "zoe")
        self.polls(8)
        self.host.program("ps", "")
        self.tells()

    def test_an_unused_one_is_warned_of_and_then_released(self):
        self.open_pool("unused-after = '2s'\nunused-grace = '2s'")
        used, unseen = self.reserve("ada", gpus=[uuid(0)]), self.reserve("eve", host="n2")
        self.occupy("ada")
        self.rig.stop(self.hosts[1].sshd)
        self.crash()
        self.polls()
        unused = self.reserve("bob", host="n1")
        self.holds(lambda: self.notices())
        self.crash()
        self.holds(lambda: not self.now(unused))
        self.tells("news unused bob", "news released bob")
        self.assertTrue(self.now(used) and self.now(unseen))

    def test_a_lost_card_is_kept_and_told_of_and_a_later_booking_moves(self):
        self.open_pool(probes="watch.unreachable.after = 2")
        running = self.reserve("ada", gpus=[uuid(1)])
        later = self.reserve("bob", count=2, **{"from": "+3h"})
        self.assertEqual(later["host"], "n1")
        self.host.lose()
        self.holds(lambda: "is sick" in self.now(running).get("problem", "") and self.now(later)["host"] == "n2")
        self.holds(lambda: len(self.notices()) == 2)
        self.crash()
        self.host.heal()
        self.tells("news impaired ada", "news moved bob", "news restored ada")
        self.reload(self.tables(), hosts="n1")
        self.holds(lambda: self.now(later)["host"] == "n1")

    def test_a_host_that_goes_away_is_told_of_but_a_slow_one_is_not(self):
        self.open_pool(probes="watch.unreachable.after = 1")
        mine = self.reserve("ada", host="n1")
        self.host.behave("sleep 1")
        self.crash()
        self.tells()
        self.rig.stop(self.host.sshd)
        self.crash()
        self.tells("news impaired ada")
        self.assertEqual(self.now(mine)["problem"], "n1 does not answer")

    def test_news_outlives_a_kill_or_a_stop_right_after_its_cause(self):
        self.open_pool()
        for reservation, number in ((self.reserve("ada"), signal.SIGKILL), (self.reserve("bob"), signal.SIGTERM)):
            self.assertEqual(self.call("admin token", "DELETE", "reservations/" + reservation["id"])[0], 204)
            self.server.send_signal(number)
            self.server.wait()
            self.start()
        self.tells("news dropped ada", "news dropped bob")
        self.crash()
        self.tells("news dropped ada", "news dropped bob")

    def test_it_follows_a_renamed_host(self):
        self.open_pool()
        mine = self.reserve("ada", host="n1", count=2)
        self.rig.write("ssh_config", self.rig.read("ssh_config").replace("Host n1", "Host m1"))
        self.host.behave("sleep 1")
        self.reload(self.tables(), hosts="m1,n2")
        self.holds(lambda: self.now(mine)["host"] == "m1")
        self.tells()
        self.assertEqual(self.free_hosts(), ["n2"])

    def test_tests_and_reservations_keep_out_of_each_others_way(self):
        self.open_pool()
        self.reserve("ada", host="n1")
        later = self.reserve("bob", host="n2", **{"from": "+5d"})
        self.reload(self.tables().replace("kind = 'none'", "kind = 'none'\nact = true\ntest-every = 1"), probes="watch.unreachable.after = 0")
        self.holds(lambda: len(self.hosts[1].tests()) >= 2)
        self.reload(self.tables())
        diag = self.ask("diag", "n[1-2]", "-F", self.ssh_config, "--test=dcgm", "--collector=gpus,processes")
        self.assertIn("ada has reserved a card of it", diag.stdout)
        self.assertEqual(self.host.tests(), [])
        self.reserve("eve", 409, host="n2")
        self.reserve("eve", host="n1")
        self.tells()
        self.assertEqual(self.now(later), later)

    def test_it_begins_and_ends_by_the_clock(self):
        self.open_pool(hosts="n1")
        mine = self.reserve("ada", count=2, duration="3s", **{"from": "+3s"})
        self.assertEqual(mine["state"], "booked")
        self.holds(lambda: not self.free_hosts())
        self.holds(lambda: not self.now(mine))
        self.assertEqual(self.free_hosts(), ["n1"])

    def test_hours_are_set_against_capacity_and_states_are_counted(self):
        self.hosts[1].set_rows(idle_row(0).replace(b"A100-SXM4-40GB", b"T4") + idle_row(1).replace(b"A100-SXM4-40GB", b"T4"))
        self.open_pool(more="[server.history]\nkeep-hourly-means = '7000d'")
        self.reserve("ada", count=2, model="a100")
        self.occupy("ada")
        self.holds(lambda: [(one["busy"], one["reserved"], one["free"]) for one in self.api("counts?from=1h")[-1:]] == [(1, 1, 2)])
        self.ask("node", "quarantine", "n2", "--reason=x")
        self.holds(lambda: self.api("counts?from=1h")[-1]["quarantined"] == 2)
        self.assertEqual([one["host"] for one in self.api("usage?by=host")], ["n1", "n2"])
        ada, = self.api("usage")
        self.assertTrue(0 < ada["reserved_unused_hours"] < ada["reserved_hours"] and 0 < ada["used_percent"] <= 25, ada)

        with closing(sqlite3.connect(self.rig.home / "data/history.db")) as history, history:
            for day in ("2026-01-31", "2026-02-01", "2026-02-02"):
                history.executemany("INSERT INTO capacity VALUES (unixepoch(?), ?, ?, 7200)", [(day, "n1", "A"), (day, "n2", "B")])
                history.execute("INSERT INTO usage VALUES (unixepoch(?), 'n1', 'bob', '', 3600, 1800, 0, 'A', 7200, 3600)", [day])

        def usage(by):
            rows = csv.DictReader(self.get(f"/api/v1/usage?from=2026-01-31T00:30&to=2026-02-02T01:00%2B01:00&format=csv&by={by}").splitlines())
            return [" ".join(row.values()).replace("2026-01-31T00:00:00Z 2026-02-02T00:00:00Z", "range") for row in rows]

        self.assertEqual(usage("total"), ["all 2 1 0 4 2 8 25 50 range"])
        self.assertEqual(usage("user"), ["bob 2 1 0 4 2 8 25 50 range"])
        self.assertEqual(usage("model"), ["A 2 1 0 4 2 4 50 100 range", "B 0 0 0 0 0 4 0 0 range"])
        self.assertEqual(usage("day"), ["2026-01-31 1 0.5 0 2 1 4 25 50 range", "2026-02-01 1 0.5 0 2 1 4 25 50 range"])
        self.assertEqual([row.split()[0] for row in usage("month")], ["2026-01", "2026-02"])


if __name__ == "__main__":
    unittest.main()
