"""Past each limit of the manual comes a refusal, within a cap on memory and on CPU time."""

import http.client
import json
import os
import re
import resource
import socket
import sqlite3
import subprocess
import time
import unittest
from contextlib import closing

from rig import GPUSONDE, ROOT, GpuHost, Rig, eventually, free_port, row

MIB = 1 << 20
CPU_SECONDS = 10
ENDLESS = "/dev/zero"
TOO_MANY_HOSTS = r"(more than|limit of) 100,?000 hosts"


def capped(address_space):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (address_space, address_space))
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    return cap


def stated(what):
    """From the table in docs/settings.md."""
    table = (ROOT / "docs/settings.md").read_text().split("## Limits")[1]
    return table.split(f"| {what} | ")[1].split(" |")[0]


class Capped(unittest.TestCase):
    def setUp(self):
        self.rig = self.enterContext(Rig())
        # If a list were let through, its names would lead only to a closed port of our own.
        closed = self.enterContext(socket.socket())
        closed.bind(("127.0.0.1", 0))
        self.rig.write("nowhere", f"HostName 127.0.0.1\nPort {closed.getsockname()[1]}\n")
        self.nowhere = ["-F", "nowhere", "-i", self.rig.key]

    def run_capped(self, *words, stdin=subprocess.DEVNULL):
        return subprocess.run(
            [GPUSONDE, *words],
            cwd=self.rig.home,
            env=self.rig.client_environment,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            preexec_fn=capped(512 * MIB),
            timeout=120,
            check=False,
        )

    def refuses(self, limit, *words, **options):
        done = self.run_capped(*words, **options)
        said = " ".join(done.stdout.split())
        self.assertEqual(done.returncode, 3, said[:500])
        self.assertRegex(said[:2000], limit)


class Files(Capped):
    def test_an_endless_configuration(self):
        limit = "limit of " + stated("A configuration file")
        self.refuses(limit, "check", "-H", "a", *self.nowhere, "--config", ENDLESS)
        self.refuses(limit, "config", "check", ENDLESS)
        self.refuses(limit, "check", "-H", "a", *self.nowhere, f"--extra-opts=@{ENDLESS}")
        self.refuses(limit, "check", "-H", "127.0.0.1", "-p", self.closed_port(), "-F", ENDLESS)

    def closed_port(self):
        return self.rig.read("nowhere").split()[-1]

    def test_an_endless_transcript_or_known_hosts(self):
        limit = "limit of " + stated("A state file, transcript or known_hosts file")
        self.refuses(limit, "check", "--replay", ENDLESS)
        self.refuses(limit, "check", "-H", "a", *self.nowhere, "--known-hosts", ENDLESS)

    def test_an_endless_list_of_hosts(self):
        self.refuses("limit of 64 MiB", "status", *self.nowhere, "--hosts-file", ENDLESS)
        with open(ENDLESS, "rb") as zeros:
            self.refuses("limit of 64 MiB", "status", *self.nowhere, "-", stdin=zeros)

    def test_a_reply_in_a_transcript(self):
        head = "gpusonde-transcript 1\nrun 2026-01-01T00:00:00Z\nrequest nvidia.help\n"
        self.rig.write("long", head + f"out| {'x' * 8 * MIB}\nexit 0\n")
        self.refuses("limit of " + stated("One reply"), "check", "--replay", "long")


class HostLists(Capped):
    def setUp(self):
        super().setUp()
        self.past = int(stated("Hosts in a list").replace(",", "")) + 1

    def refuses_file(self, text):
        hosts = self.rig.write("hosts", text)
        self.refuses(TOO_MANY_HOSTS, "status", *self.nowhere, "--hosts-file", hosts)

    def refuses_config(self, text):
        head = f'version = 1\nprotocol.ssh.config = "{self.rig.home}/nowhere"\n'
        self.refuses(TOO_MANY_HOSTS, "config", "check", self.rig.write("site.toml", head + text))

    def test_explosive_ranges(self):
        for hosts in (
            f"n[1-{self.past}]",
            "n[1-999999999999999]",
            "r[1-1000]n[1-1000]",
            "n" + "[0-9]" * 64,
            "n[" + ",".join(["1-60000"] * 1000) + "]",
            ",".join(f"r{rack}n[1-60000]" for rack in range(1000)),
        ):
            with self.subTest(hosts[:30]):
                self.refuses(TOO_MANY_HOSTS, "status", *self.nowhere, hosts)

    def test_single_names(self):
        self.refuses_file("".join(f"n{number}\n" for number in range(self.past)))

    def test_ranges_that_add_up(self):
        self.refuses_file("".join(f"r{rack}n[1-1000]\n" for rack in range(10_000)))

    def test_one_range_over_and_over(self):
        self.refuses_file("n[1-100000]\n" * 10_000)

    def test_an_ansible_inventory(self):
        self.refuses_file(json.dumps({"gpu": {"hosts": [f"n{n}" for n in range(self.past)]}}))

    def test_probes(self):
        self.refuses_config('[[probe]]\nhosts = ["r[1-1000]n[1-1000]"]\n')
        self.refuses_config("".join(f'[[probe]]\nhosts = ["r{n}n[1-999]"]\n' for n in range(9999)))


class Targets(Capped):
    def setUp(self):
        super().setUp()
        self.host = GpuHost(self.rig, "gpu1")
        self.check = ["check", "-H", "gpu1", "-F", self.rig.write("ssh", self.host.ssh_config())]
        self.check += ["--state-dir", "state", "--set", "collector:gpus:boot-grace=0"]

    def test_a_tool_that_never_stops_printing(self):
        for flood in ("exec yes", "exec yes >&2", f"exec cat {ENDLESS}"):
            with self.subTest(flood):
                self.host.behave(f"case $1 in --query-gpu=*) {flood};; esac")
                limit = "limit of " + stated("One reply")
                self.refuses(limit, *self.check, "--collector", "gpus", "--name", flood[-3:])

    def test_replies_that_add_up(self):
        padding = self.rig.write("padding", "x" * 7 * MIB + "\n")
        self.host.behave(f"case $1 in --help*) ;; *) cat {padding} >&2;; esac")
        words = [*self.check, "--collector", "default,processes,inventory", "--format", "json"]
        said = self.run_capped(*words).stdout
        failures = [one.get("reason") for one in json.loads(said)["collectors"].values()]
        self.assertIn("too-much-output", failures)
        self.assertIn(stated("All replies of one run"), re.findall(r"limit of (\d+ MiB)", said))

    def test_gpus(self):
        most = int(stated("GPUs on a host").replace(",", ""))
        self.host.set_rows(b"".join(map(row, range(most))))
        words = [*self.check, "--collector", "gpus"]
        self.assertIn(f"GPU OK - {most} GPUs", self.run_capped(*words).stdout)
        self.host.set_rows(b"".join(map(row, range(most + 1))))
        self.refuses(f"limit of {most} GPUs", *words)

    def test_a_state_file(self):
        words = [*self.check, "--collector", "gpus"]
        self.assertEqual(self.run_capped(*words).returncode, 0)
        (state,) = (self.rig.home / "state").rglob("*.json")
        os.truncate(state, 4096 * MIB)
        self.refuses("limit of " + stated("A state file, transcript or known_hosts file"), *words)


class Server(Capped):
    def setUp(self):
        super().setUp()
        self.port = free_port()
        words = ["serve", "a", *self.nowhere, "--listen", f"127.0.0.1:{self.port}"]
        server = subprocess.Popen(
            [GPUSONDE, *words, "--data-dir", "data", "--set", "server:log-file=log"],
            cwd=self.rig.home,
            env=self.rig.client_environment,
            preexec_fn=capped(4096 * MIB),  # Each connection's thread reserves a stack.
        )
        self.addCleanup(self.rig.stop, server)
        self.assertTrue(eventually(lambda: "is serving at" in self.rig.read("log")))

    def ask(self, path, body=None, headers=None, source="127.0.0.1"):
        """The status and the text; no status if the server hangs up."""
        client = http.client.HTTPConnection("127.0.0.1", self.port, 60, (source, 0))
        with closing(client):
            try:
                client.request("GET" if body is None else "POST", path, body, headers or {})
                answer = client.getresponse()
                return answer.status, answer.read().decode()
            except ConnectionError:
                return None, ""

    def connect(self, source="127.0.0.1"):
        address = ("127.0.0.1", self.port)
        return self.enterContext(socket.create_connection(address, 60, (source, 0)))

    def test_headers(self):
        self.assertEqual(self.ask("/healthz", headers={"X": "x" * 16_000})[0], 200)
        self.assertEqual(self.ask("/healthz", headers={"X": "x" * 32_769})[0], 431)

    def test_a_body(self):
        status, text = self.ask("/api/v1/silences", b"", {"Content-Length": "16385"})
        self.assertEqual(status, 413)
        self.assertRegex(text, "16 (kB|KiB)")

    def test_an_endless_body(self):
        self.assertIsNone(self.ask("/api/v1/silences", iter(lambda: b"x" * 4096, None))[0])
        self.assertEqual(self.ask("/healthz")[0], 200)

    def test_connections(self):
        held = [self.connect("127.0.0.2") for _ in range(128)]
        self.assertIsNone(self.ask("/healthz", source="127.0.0.2")[0])
        self.assertEqual(self.ask("/healthz")[0], 200)
        held += [self.connect("127.0.0.3") for _ in range(128)]
        # The request above may still have been counted when the last of these came.
        held += [self.connect("127.0.0.4") for _ in range(2)]
        self.assertIsNone(self.ask("/healthz")[0])
        for connection in held:
            connection.close()
        self.assertTrue(eventually(lambda: self.ask("/healthz")[0] == 200))

    def test_a_client_that_never_asks(self):
        self.assertEqual(self.connect().recv(1), b"")
        self.assertTrue(eventually(lambda: "A client has 10 s to ask" in self.rig.read("log")))

    def test_rows_from_the_history(self):
        event = "INSERT INTO events VALUES (?, 'a', '', 'alert', 'hot', 'warning', '', NULL)"
        with closing(sqlite3.connect(self.rig.home / "data/history.db", 60)) as history, history:
            history.executemany(event, [(int(time.time()) - 60,)] * 100_001)
        status, text = self.ask("/api/v1/events?format=csv")
        self.assertEqual(status, 400)
        self.assertRegex(text, "more than 100,?000 rows")


if __name__ == "__main__":
    unittest.main()
