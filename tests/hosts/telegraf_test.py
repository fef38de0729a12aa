"""The shipped command, driven as Telegraf's execd does it, with a real InfluxDB as the parser."""

import json
import re
import subprocess
import tomllib
import unittest

from influxdb_server import InfluxDb
from installation import Installation
from rig import AWKWARD_MODEL, eventually, row, uuid


class Telegraf(Installation):
    def start_execd(self, *names):
        self.configure(f"[[probe]]\nhosts = {list(names)}\nlabels.rack = 'a b,c=\\'\n")
        (self.root / "etc/telegraf/telegraf.d").mkdir(parents=True)
        self.follow("telegraf.md", 0)
        shipped = (self.root / "etc/telegraf/telegraf.d/gpusonde.conf").read_text()
        (execd,) = tomllib.loads(shipped)["inputs"]["execd"]
        self.assertEqual((execd["signal"], execd["data_format"]), ("STDIN", "influx"))
        with open(self.rig.home / "out", "wb") as out, open(self.rig.home / "err", "wb") as err:
            process = subprocess.Popen(
                execd["command"],
                env=self.rig.client_environment,
                stdin=subprocess.PIPE,
                stdout=out,
                stderr=err,
                bufsize=0,
            )
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def runs(self, host):
        return len(re.findall(rf"^gpusonde_host,host={host}\b", self.rig.read("out"), re.M))

    def ask(self, process, *hosts):
        expected = [self.runs(host) + 1 for host in hosts]
        process.stdin.write(b"\n")
        self.assertTrue(
            eventually(lambda: [self.runs(host) for host in hosts] == expected),
            self.rig.read("err"),
        )

    def test_execd_keeps_its_logins_and_influxdb_takes_all_that_it_prints(self):
        healthy, hot, lost = self.add_hosts("healthy", "hot", "lost")
        healthy.set_rows(row(0) + row(1, model=AWKWARD_MODEL))
        hot.heat()
        logins = healthy.logins()
        process = self.start_execd("healthy", "hot", "lost")
        for _ in range(3):
            self.ask(process, "healthy", "hot", "lost")
            lost.lose()
        process.stdin.close()
        self.assertEqual((process.wait(), self.rig.read("err")), (0, ""))
        self.assertEqual(healthy.logins(), logins + 1)

        influx = InfluxDb(self.rig)
        influx.start()
        influx.post("write", (self.rig.home / "out").read_text())
        cards = influx.query(
            f"SELECT last(level), present FROM gpusonde_gpu WHERE uuid = '{uuid(1)}' GROUP BY host"
        )
        self.assertEqual(cards, {("healthy",): [0, 1], ("hot",): [1, 1], ("lost",): [2, 0]})
        models = influx.query(
            f"SELECT last(model) FROM gpusonde_gpu WHERE uuid = '{uuid(1)}' AND host = 'healthy' GROUP BY rack"
        )
        self.assertEqual(
            models,
            {("a b,c=/",): [AWKWARD_MODEL.decode(errors="replace").replace("\x1b", "\ufffd")]},
        )
        influx.post("write", self.follow("telegraf.md", 1, {"gpu1": "healthy"}))

    def test_a_slow_host_holds_up_no_other_and_a_refusing_one_is_left_alone(self):
        _, slow, refusing = self.add_hosts("quick", "slow", "refusing")
        slow.behave(f"while [ -e {self.rig.write('stuck', '')} ]; do sleep 0.1; done\n")
        self.configure('[[probe]]\nhosts = ["refusing"]\nprotocol.ssh.user = "stranger"\n')
        process = self.start_execd("quick", "slow")
        for _ in range(3):
            self.ask(process, "quick", "refusing")
        self.assertEqual(self.runs("slow"), 0)
        self.assertEqual(self.rig.read("refusing/sshd.log").count("Invalid user"), 1)
        (self.rig.home / "stuck").unlink()
        process.stdin.close()
        self.assertEqual((process.wait(), self.runs("slow")), (0, 1))

    def test_lines_that_come_together_are_a_collection_each(self):
        self.add_hosts("gpu1")
        printed = self.shell(
            f"printf '\\n\\n\\n' | gpusonde collect gpu1 --execd --config {self.config_file}"
        )
        self.assertEqual([json.loads(line)["status"] for line in printed.splitlines()], ["ok"] * 3)


if __name__ == "__main__":
    unittest.main()
