"""The shipped cron line, behind a real node_exporter and Prometheus with the shipped rules."""

import os
import shlex
import stat
import time
import unittest

from manual import blocks, localized
from prometheus_stack import SHIPPED, Prometheus, comes_to, node_exporter, run_shell
from rig import AWKWARD_MODEL, GpuHost, Rig, eventually, row, uuid

HOSTS = "'gpu[01-12]' --config /etc/gpusonde/gpusonde.toml"
FOLDER = "/var/lib/prometheus/node-exporter"


class Textfile(unittest.TestCase):
    def setUp(self):
        self.rig = self.enterContext(Rig())
        self.folder = self.rig.home / "textfiles"
        self.folder.mkdir()

    def start(self, names):
        hosts = {name: GpuHost(self.rig, name) for name in names}
        config = self.rig.write("ssh_config", "".join(one.ssh_config() for one in hosts.values()))
        self.flags = shlex.join(["-F", config, "--set", "collector:gpus:boot-grace=0"])
        self.exporter = node_exporter(self.rig, str(self.folder))
        scrape = localized(
            blocks("prometheus.md", "yaml")[0],
            {"job_name: gpusonde": "job_name: node", "127.0.0.1:9840": self.exporter.address},
        )
        self.prometheus = Prometheus(self.rig, scrape)
        return hosts

    def collect(self, names):
        (line,) = blocks("prometheus.md", "crontab")
        self.assertIn(line, (SHIPPED / "textfile.cron").read_text())
        command = line.split(maxsplit=6)[6]
        hosts = " ".join([*names, self.flags])
        ended = run_shell(
            self.rig, localized(command, {HOSTS: hosts, FOLDER: self.folder})
        )
        # cron mails whatever a job prints.
        self.assertEqual((ended.returncode, ended.stdout, ended.stderr), (0, "", ""))

    def alerts_come_to(self, expected, collected=()):
        def look():
            if collected:
                self.collect(collected)
                time.sleep(0.5)
            return self.prometheus.alerts()

        comes_to(look, sorted(expected))

    def test_each_fault_reaches_its_alert_and_stays_until_a_run_has_seen_it_end(self):
        hosts = self.start(["awkward", "dead", "hot", "lost", "well"])
        hosts["awkward"].set_rows(row(0, model=AWKWARD_MODEL) + row(1))
        self.collect(hosts)
        self.assertTrue(os.stat(self.folder / "gpusonde.prom").st_mode & stat.S_IROTH)
        self.assertTrue(eventually(lambda: self.prometheus.query("gpusonde:witness_run:timestamp")))
        self.assertEqual(self.prometheus.alerts(), [])
        comes_to(lambda: self.prometheus.value("node_textfile_scrape_error"), 0)
        comes_to(lambda: self.prometheus.value("sum(gpusonde_gpu_present)"), 10)
        (card,) = self.prometheus.query(
            'last_over_time(gpusonde_gpu_info{host="awkward",index="0"}[1h])'
        )
        model = card["metric"]["model"]
        self.assertTrue(model.startswith(AWKWARD_MODEL.partition(b"\xff")[0].decode()), model)
        self.assertTrue(model.endswith("[2J \\n \\") and model.isprintable(), model)

        hosts["hot"].heat()
        hosts["lost"].lose()
        self.rig.stop(hosts["dead"].sshd)
        faults = [
            ("dead", "unreachable", "host", "critical"),
            ("hot", "hot", uuid(1), "warning"),
            ("lost", "fault", uuid(1), "critical"),
        ]
        self.alerts_come_to(faults, hosts)
        began = self.prometheus.starts()

        self.exporter.stop()
        self.alerts_come_to([*faults, ("GpusondeDown", self.exporter.address)])
        self.exporter.start()
        for name in ("hot", "lost"):
            self.rig.stop(hosts[name].sshd)
            faults.append((name, "unreachable", "host", "critical"))
        self.alerts_come_to(faults, hosts)
        self.assertLessEqual(began.items(), self.prometheus.starts().items())

        for host in hosts.values():
            host.heal()
            if host.sshd.poll() is not None:
                self.rig.start_sshd([host.address], host.port, host.name)
        self.alerts_come_to([], hosts)
        self.assertEqual(self.prometheus.failed_rules(), [])

    def test_a_host_whose_gpus_cannot_be_read_is_unchecked(self):
        hosts = self.start(["denied"])
        hosts["denied"].behave("echo 'Failed to initialize NVML: Insufficient Permissions'; exit 4")
        self.alerts_come_to([("denied", "unchecked", "host", "warning")], hosts)

    def test_check_prints_what_promtool_takes(self):
        host = GpuHost(self.rig, "awkward")
        host.set_rows(row(0, model=AWKWARD_MODEL))
        config = self.rig.write("ssh_config", host.ssh_config())
        script = f"gpusonde check -H awkward -F {config} --format prometheus >scrape\n"
        ended = run_shell(self.rig, script + "promtool check metrics <scrape")
        self.assertEqual((ended.returncode, ended.stdout, ended.stderr), (0, "", ""))
        self.assertIn('gpusonde_host_up{host="awkward"} 1\n', self.rig.read("scrape"))


if __name__ == "__main__":
    unittest.main()
