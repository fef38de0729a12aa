"""Requests, the queue and `run`, against a server with real sshd behind it."""

import http.client
import json
import random
import resource
import signal
import threading
import time
import unittest
from datetime import datetime, timedelta
from pathlib import Path

from pool_server import PoolCase
from rig import uuid
from tested_host import idle_row


class Granting(PoolCase):
    def test_two_requests_get_different_cards_and_every_view_knows_at_once(self):
        self.open_pool()
        self.assertIn(f"n1  CUDA_VISIBLE_DEVICES={uuid(0)},{uuid(1)}\n",
                      self.run_as("ada", "reserve", "--count=2", "--model=a100", "--min-memory=20G", "--for=2h"))
        self.assertEqual(self.free_hosts(), ["n2"])
        later = self.reserve("eve", **{"from": "+3h", "host": "n2", "gpus": [1]})
        self.assertIn("Reserved for later: n2 GPU 1 (eve from", self.run_as("bob", "free"))
        self.assertEqual(self.reserve("bob", count=2)["host"], "n2")
        self.assertIn("Reserved: 4 GPUs", self.run_as("eve", "free", "--shared", code=1))
        for step in (lambda: None, self.crash, lambda: self.reload(self.tables())):
            step()
            self.assertRegex(self.run_as("eve", "status"), r"(?s)reserved +ada until.*0 free, 0 busy, 4 reserved")
        self.assertRegex(self.run_as("eve", "who"), r"ada .* 2 GPUs")
        self.assertRegex(self.run_as("eve", "reservations", "--user-name=eve"), later["id"] + " +eve +booked +n2 +1 ")
        self.assertIn("n1,", self.run_as("eve", "status", "--user-name=ada", "--format=csv"))

    def test_a_refusal_says_why_and_when(self):
        self.open_pool("max-gpus-per-user = 3\nmax-duration = '1d'")
        first, second = self.reserve("ada", count=2), self.reserve("bob", count=2, duration="1h")
        refusal = self.reserve("eve", 409)
        self.assertIn("4 reserved", refusal["error"])
        self.assertEqual(refusal["earliest"], second["until"])
        self.assertEqual(self.reserve("ada", 409, count=2)["earliest"], first["until"])
        for wish, words in [({"count": 4}, "quota of a user is 3"), ({"count": 3}, "none has more than 2"), ({"duration": "2d"}, "1d at most"),
                            ({"model": "4090"}, "There are: A100"), ({"host": "n9"}, "does not watch"), ({"gpus": ["deadbeef"]}, "No card")]:
            self.assertIn(words, self.reserve("eve", 409, wait=True, **wish)["error"])
        for wish in [{"count": 0}, {"count": "two"}, {"duration": 2}, {"from": "2020-01-01"}, {"from": "8pm"}, {"gpus": "0"}, {"gpus": [0]}, {"modle": "a"}]:
            self.reserve("eve", 400, **wish)
        self.reserve("eve", **{"from": (datetime.fromisoformat(second["until"]) + timedelta(minutes=10)).isoformat()})
        self.assertIn("reserved after it. It can last until", self.run_as("bob", "extend", second["id"], "--for=1h", code=1))
        self.run_as("bob", "extend", second["id"], "--for=10m")
        booked = json.loads(self.run_as("eve", "reserve", "--from", "tomorrow 20:00", "--until=8:00", "--format=json", TZ="JST-9").splitlines()[0])
        self.assertEqual((booked["from"][11:], booked["until"][11:]), ("11:00:00Z", "23:00:00Z"))

    def test_only_a_card_that_is_known_to_be_well_and_unused_is_granted(self):
        self.open_pool()
        self.occupy("zoe")
        self.host.set_rows(idle_row(0) + idle_row(1, temperature=95))
        self.hosts[1].behave("exit 9")
        self.holds(lambda: "n1 hot critical" in self.alerts() and not self.free_hosts())
        self.assertIn("3 sick, withheld or not checked, 1 in use without a reservation, or too full. When it could start is not known", self.reserve("ada", 409)["error"])
        self.assertEqual(self.run_as("ada", "free", "n1", "--shared", "--format=devices").split()[0], uuid(0))

    def test_a_card_is_shared_up_to_its_limit(self):
        self.open_pool(hosts="n1")
        cards = [self.reserve(who, shared=True)["gpus"][0]["index"] for who in ("ada", "bob", "eve")]
        self.assertEqual(cards, [0, 0, 1])
        self.reserve("ada", 409)

    def test_the_queue_takes_turns_and_starves_no_large_request(self):
        self.open_pool(hosts="n1")
        first = self.reserve("eve", duration="1h")
        large, again = self.reserve("ada", 202, count=2, wait=True), self.reserve("ada", 202, count=2, wait=True)
        self.assertIn("kept for the queue", self.reserve("bob", 409)["error"])
        short = self.reserve("bob", duration="10m")
        client = self.start_as("bob", "reserve", "--count=2", "--for=1h", "--wait", "--format=id")
        self.assertIn("number 2 in the queue", client.stderr.readline())
        self.crash()
        self.run_as("eve", "drop", first["id"])
        self.run_as("bob", "drop", short["id"])
        self.holds(lambda: self.now(large)["state"] == "active")
        self.run_as("ada", "drop", large["id"])
        self.assertEqual(client.wait(60), 0)
        self.assertEqual(self.now(again)["position"], 1)
        self.tells("news granted ada", "news granted bob")
        impatient = self.start_as("eve", "reserve", "--for=1h", "--wait")
        impatient.stderr.readline()
        impatient.send_signal(signal.SIGINT)
        self.assertEqual((impatient.wait(60), self.api("reservations?user=eve")), (130, []))

    def test_those_who_keep_coming_back_starve_nobody(self):
        self.open_pool(hosts="n1")
        running, order = self.reserve("eve", count=2), []
        for who in ("ada", "ada", "bob"):
            self.reserve(who, 202, count=2, wait=True)
        for _ in range(4):
            self.call(running["user"], "DELETE", "reservations/" + running["id"])
            if running["user"] != "ada":
                self.reserve(running["user"], 202, count=2, wait=True)
            self.holds(lambda: self.api("reservations")[0]["state"] == "active")
            running = self.api("reservations")[0]
            order.append(running["user"])
        self.assertEqual(order, ["ada", "bob", "eve", "ada"])

    def test_neither_a_long_waiter_nor_a_cancelled_request_upsets_the_turns(self):
        self.open_pool()
        running = [self.reserve("eve", count=2, host=host) for host in ("n1", "n2")][0]
        self.reserve("eve", 202, host="n2", wait=True)
        for _ in range(3):
            self.call("ada", "DELETE", "reservations/" + self.reserve("ada", 202, wait=True)["id"])
            following = self.reserve("bob", 202, count=2, host="n1", wait=True)
            self.call("admin token", "DELETE", "reservations/" + running["id"])
            running = following
            self.holds(lambda: self.now(running)["state"] == "active")
        for who in ("bob", "bob", "ada", "ada", "ada"):
            self.reserve(who, 202, wait=True)
        order = ["eve", "ada", "bob", "ada", "bob", "ada"]
        self.holds(lambda: [one["user"] for one in self.api("reservations") if "position" in one] == order)

    def test_free_waits_and_shares_without_a_server(self):
        self.occupy("zoe", "zoe")
        free = ["free", "n1", "-F", self.ssh_config, "--collector=gpus,processes"]
        self.assertIn(uuid(1), self.run_as("new", *free, "--shared"))
        waiting = self.start_as("new", *free, "--wait")
        self.assertIn("Waiting", waiting.stderr.readline())
        self.occupy("zoe")
        self.assertEqual(waiting.communicate(timeout=60)[0], f"n1  CUDA_VISIBLE_DEVICES={uuid(1)}\n")

    def test_nothing_is_granted_that_is_not_on_disk(self):
        self.open_pool()
        resource.prlimit(self.server.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
        self.reserve("ada", 503)
        self.assertEqual(self.api("reservations"), [])
        resource.prlimit(self.server.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        self.reserve("ada")

    def test_100_clients_with_kills_keep_every_grant_and_double_none(self):
        self.open_pool("max-gpus-per-user = 2")
        answered, is_over, start = [], threading.Event(), datetime.now().astimezone().replace(microsecond=0)

        def client(seed):
            dice = random.Random(seed)
            while not is_over.wait(dice.random() / 4):
                wish = {"count": dice.randint(1, 2), "duration": f"{dice.randint(1, 3)}h",
                        "from": (start + timedelta(hours=dice.randint(1, 600))).isoformat()}
                try:
                    status, answer = self.call(dice.choice(["ada", "bob", "eve"]), "POST", "reservations", wish)
                except (OSError, http.client.HTTPException, ValueError):
                    continue
                if status == 201:
                    answered.append(answer)

        clients = [threading.Thread(target=client, args=[seed]) for seed in range(100)]
        self.addCleanup(is_over.set)
        for one in clients:
            one.start()
        dice = random.Random(16)
        for _ in range(6):
            wanted = len(answered) + dice.randint(5, 50)
            self.holds(lambda: len(answered) >= wanted)
            time.sleep(dice.random() / 50)
            self.server.kill()
            self.server.wait()
            self.start()
        is_over.set()
        for one in clients:
            one.join()
        standing = self.api("reservations")
        self.assertEqual([one for one in answered if one not in standing], [])
        for one in standing:
            at_its_start = [other for other in standing if other["from"] <= one["from"] < other["until"]]
            cards = [card["uuid"] for other in at_its_start for card in other["gpus"]]
            self.assertEqual(len(cards), len(set(cards)))
            self.assertLessEqual(sum(other["count"] for other in at_its_start if other["user"] == one["user"]), 2)


class Running(PoolCase):
    def setUp(self):
        super().setUp()
        # The real ssh reads the account's own configuration, whatever HOME says.
        self.rig.write("client/ssh", f'#!/bin/sh\nexec /usr/bin/ssh -F {self.ssh_config} "$@"\n')
        self.rig.client_environment["PATH"] = f"{self.rig.home}/client:/usr/bin:/bin"
        self.open_pool()

    def test_the_command_gets_its_cards_words_folder_and_input(self):
        words = ["a b", "it's", "$HOME;`id`", "[1,2]", "--help", "--", ""]
        script = 'echo "$CUDA_VISIBLE_DEVICES $PWD"; printf "<%s>" "$@"; cat; exit 7'
        printed = self.run_as("ada", "run", "--count=2", "--", "sh", "-c", script, "sh", *words, typed="typed", code=7)
        self.assertIn(f"{uuid(0)},{uuid(1)} {self.rig.home}/n1\n" + "".join(f"<{word}>" for word in words) + "typed", printed)
        self.assertEqual(self.api("reservations"), [])
        self.assertIn("Put -- before", self.run_as("ada", "run", "true", code=3))
        self.run_as("ada", "run", "--count=3", "--", "true", code=1)

    def test_a_stalled_server_ends_no_lease(self):
        leased = self.reserve("ada", lease="4s")
        self.server.send_signal(signal.SIGSTOP)
        time.sleep(6)
        self.server.send_signal(signal.SIGCONT)
        time.sleep(0.6)
        self.assertTrue(self.now(leased))
        self.holds(lambda: not self.now(leased))

    def test_the_reservation_outlasts_a_restart_and_ends_with_its_client(self):
        clients = [self.start_as(who, "run", "--", "sh", "-c", "echo $$; exec sleep 300") for who in ("ada", "bob", "eve")]
        jobs = [Path("/proc", client.stdout.readline().strip(), "cwd") for client in clients]
        self.crash()
        self.run_as("eve", "logout")
        clients[0].terminate()
        self.assertEqual((clients[0].wait(60), self.api("reservations?user=ada")), (143, []))
        clients[1].kill()
        self.holds(lambda: not self.api("reservations?user=bob"))
        self.polls(10)
        self.assertEqual([one["user"] for one in self.api("reservations")], ["eve"])
        self.assertEqual([job.exists() for job in jobs], [False, False, True])


if __name__ == "__main__":
    unittest.main()
