"""`gpusonde serve` with a [scheduler], for the tests of the life of a node."""

import json
import os
import re
import signal
import subprocess
import sys
import unittest
import urllib.request

from rig import GPUSONDE, Rig, eventually, free_port
from tested_host import TestedHost

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
SKIPPED = 77


def enter_own_network():
    """Starts this script again where no other server can be reached."""
    if "GPUSONDE_OWN_NETWORK" not in os.environ:
        if os.geteuid() != 0 or subprocess.run(["unshare", "-nu", "true"]).returncode != 0:
            print("SKIPPED: it needs root and a network namespace")
            sys.exit(SKIPPED)
        os.environ["GPUSONDE_OWN_NETWORK"] = "1"
        os.execvp("unshare", ["unshare", "-nu", sys.executable, "-B", *sys.argv])
    for command in ("ip link set lo up", "ip addr add 127.0.0.2/8 dev lo", "hostname localhost"):
        subprocess.run(command.split(), check=True, env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"})


class NodeCase(unittest.TestCase):
    """The hosts n1, n2 and so on, each behind an sshd of its own."""

    host_count = 3
    environment: dict[str, str] = {}

    def setUp(self):
        self.rig = self.enterContext(Rig())
        self.hosts = [TestedHost(self.rig, f"n{n}") for n in range(1, self.host_count + 1)]
        self.host = self.hosts[0]
        self.ssh_config = self.rig.write("ssh_config", "".join(one.ssh_config() for one in self.hosts))
        self.port = free_port()

    def configure(self, scheduler, hosts=None, probes=""):
        self.rig.write("serve.toml", f"""
            interval = 0.3
            collectors = "gpus,processes"
            diag.watch-interval = 0.3
            protocol.ssh.config = "{self.ssh_config}"
            {probes}
            [server]
            listen = "127.0.0.1:{self.port}"
            data-dir = "{self.rig.home}/data"
            [[probe]]
            hosts = ["{hosts or f'n[1-{self.host_count}]'}"]
            [scheduler]
            interval = 0.3
            tests = "dcgm"
            {scheduler}""")

    def start(self):
        # An open port proves nothing: a killed server's child holds it until its exec.
        before = self.rig.read("serve.log").count("is serving at")
        self.server = self.rig.start(
            "serve.log", [GPUSONDE, "serve", "--config", f"{self.rig.home}/serve.toml"], self.environment)
        self.holds(lambda: self.rig.read("serve.log").count("is serving at") > before)

    def serve(self, scheduler, **more):
        self.configure(scheduler, **more)
        self.start()
        self.polls()

    def crash(self):
        self.server.kill()
        self.server.wait()
        self.start()
        self.polls()

    def reload(self, scheduler, **more):
        before = self.rig.read("serve.log").count("was reloaded")
        self.configure(scheduler, **more)
        self.server.send_signal(signal.SIGHUP)
        self.holds(lambda: self.rig.read("serve.log").count("was reloaded") > before)

    def holds(self, look):
        self.assertTrue(eventually(look), self.rig.read("serve.log"))

    def get(self, path):
        with DIRECT.open(f"http://127.0.0.1:{self.port}{path}") as answer:
            return answer.read().decode()

    def api(self, path):
        return json.loads(self.get("/api/v1/" + path))

    def polls(self, runs=4):
        """Waits until each host has had that many more runs, or is down and the others have had its share."""
        def by_host(scrape, metric):
            samples = re.findall(rf'^gpusonde_{metric}{{host="([^"]+)".* (\d+)$', scrape, re.MULTILINE)
            return {host: int(value) for host, value in samples}

        def have_run():
            scrape = self.get("/metrics?detail=brief")
            ended, up = by_host(scrape, "host_runs_total"), by_host(scrape, "host_up")
            return (sum(ended.values()) >= sum(before.values()) + runs * self.host_count
                    and all(ended[host] >= count + runs or up.get(host) == 0 for host, count in before.items()))

        before = by_host(self.get("/metrics?detail=brief"), "host_runs_total")
        self.assertTrue(before)
        self.holds(have_run)

    def await_storage(self):
        """What the server has shown so far will outlive a kill: this route answers after a write."""
        self.api("reservations")

    def node(self, host="n1"):
        return self.api(f"nodes?host={host}")[0]

    def steps(self, host="n1"):
        return [step["name"] for step in self.node(host)["steps"]]

    def comes_to(self, state, waiting_for="", host="n1"):
        def has_come():
            node = self.node(host)
            return node["state"] == state and waiting_for in node.get("waiting_for", "")
        self.assertTrue(eventually(has_come), f"{self.node(host)}\n{self.rig.read('serve.log')}")

    def alerts(self):
        return {f"{one['host']} {one['watch']} {one['level']}" for one in self.api("alerts")}

    def ask(self, *words):
        token = ["--token-file", f"{self.rig.home}/data/admin-token"]
        return subprocess.run([GPUSONDE, *words, "--server", f"127.0.0.1:{self.port}", *token],
                              capture_output=True, text=True, env=self.rig.client_environment)

    def free_hosts(self):
        return [one["host"] for one in json.loads(self.ask("free", "--format=json").stdout)]

    def events(self, host="n1"):
        return [one["name"] for one in reversed(self.api(f"events?kind=node&host={host}"))]
