"""The shipped scrape configurations, rules and inhibitions, with real servers on real sshd."""

import signal
import unittest

from manual import blocks, localized
from prometheus_stack import (
    INSTALLED,
    SHIPPED,
    Prometheus,
    alertmanager,
    ask,
    comes_to,
    run_shell,
    scrape_config,
    serve,
)
from rig import ROOT, GpuHost, Rig, eventually, uuid

HOT = ("hot", "hot", uuid(1), "warning")


class WithRig(unittest.TestCase):
    def setUp(self):
        self.rig = self.enterContext(Rig())


class Files(WithRig):
    def test_the_manuals_checks_pass(self):
        script = next(one for one in blocks("prometheus.md", "sh") if "promtool" in one)
        ended = run_shell(self.rig, localized(script, {INSTALLED: ROOT / "integrations"}))
        self.assertEqual(ended.returncode, 0, ended.stdout + ended.stderr)
        self.assertEqual(ended.stdout.count("SUCCESS"), 2)

    def test_the_scrape_configurations_pass_promtool_as_shipped(self):
        for name in ("scrape.yml", "scrape-discovery.yml", "scrape-other-dashboards.yml"):
            text = localized((SHIPPED / name).read_text(), {INSTALLED: ROOT / "integrations"})
            file = self.rig.write(name, text)
            ended = run_shell(self.rig, f"promtool check config --lint-fatal {file}")
            self.assertEqual(ended.returncode, 0, ended.stdout + ended.stderr)


class Servers(WithRig):
    def flags(self, hosts):
        ssh_config = self.rig.write("ssh_config", "".join(host.ssh_config() for host in hosts))
        return ["-F", ssh_config, *(host.name for host in hosts)]

    def test_an_alert_outlasts_a_restart_and_a_silent_host_and_ends_with_its_cause(self):
        well, hot = GpuHost(self.rig, "well"), GpuHost(self.rig, "hot")
        hot.heat()
        file = self.rig.write("gpusonde.toml", "version = 1\nwatch.unreachable.after = 1\n")
        server = serve(self.rig, "data", [*self.flags([well, hot]), "--config", file])
        config = localized(blocks("prometheus.md", "yaml")[0], {"127.0.0.1:9840": server.address})
        prometheus = Prometheus(self.rig, config)
        comes_to(prometheus.alerts, [HOT])
        began = prometheus.starts()

        server.stop()
        comes_to(prometheus.alerts, [("GpusondeDown", server.address), HOT])
        self.rig.stop(hot.sshd)
        server.start()
        comes_to(prometheus.alerts, [HOT, ("hot", "unreachable", "host", "critical")])
        self.assertLessEqual(began.items(), prometheus.starts().items())

        hot.heal()
        self.rig.start_sshd([hot.address], hot.port, hot.name)
        self.rig.write("gpusonde.toml", "no such thing\n")
        server.process.send_signal(signal.SIGHUP)
        comes_to(prometheus.alerts, [("GpusondeReloadRefused", server.address)])
        self.assertEqual(prometheus.failed_rules(), [])

    def test_two_discovered_replicas_give_one_alert_which_outlasts_both(self):
        hosts = [GpuHost(self.rig, "well"), GpuHost(self.rig, "hot")]
        hosts[1].heat()
        servers = [serve(self.rig, name, self.flags(hosts)) for name in ("first", "second")]
        prometheus = Prometheus(self.rig, scrape_config("scrape-discovery.yml", servers))
        comes_to(lambda: prometheus.value("count(gpusonde_alert_level)"), 2)
        comes_to(lambda: prometheus.value("count(gpusonde_reload_success)"), 2)
        comes_to(lambda: prometheus.value("count(gpusonde_gpu_present)"), 8)
        comes_to(prometheus.alerts, [HOT])
        began = prometheus.starts()

        down = []
        for server in servers:
            server.stop()
            down.append(("GpusondeDown", server.address))
            comes_to(prometheus.alerts, sorted([*down, HOT]))
        self.assertEqual(prometheus.starts(), began)
        self.assertEqual(prometheus.failed_rules(), [])


class Inhibitions(WithRig):
    def test_alertmanager_mutes_what_follows_from_another_alert_and_nothing_else(self):
        def watch(host, name, subject, severity, alertname="GpusondeWatch"):
            return dict(
                alertname=alertname, host=host, watch=name, subject=subject, severity=severity
            )

        def source(alertname, instance):
            return dict(alertname=alertname, job="node", instance=instance, severity="critical")

        heard = [
            watch("a", "hot", uuid(0), "critical"),
            watch("a", "hot", uuid(1), "warning"),
            watch("a", "row-remap", uuid(0), "warning"),
            watch("b", "unreachable", "host", "critical"),
            watch("b", "xid", uuid(2), "critical"),
            watch("c", "unreachable", "host", "critical", "GpusondeUnreachable"),
            dict(alertname="DiskFull", host="b", job="node", instance="x", severity="warning"),
            source("GpusondeDown", "x"),
            source("GpusondeTextfileStale", "y"),
            source("GpusondeReloadRefused", "y") | {"severity": "warning"},
        ]
        muted = [
            watch("a", "hot", uuid(0), "warning"),
            watch("b", "hot", uuid(3), "warning"),
            watch("c", "unchecked", "host", "warning", "GpusondeUnchecked"),
            source("GpusondeHostsUnreported", "x"),
        ]
        address = alertmanager(self.rig).address
        ask(address, "/api/v2/alerts", [{"labels": labels} for labels in heard + muted])

        def in_state(state):
            alerts = ask(address, "/api/v2/alerts")
            return [one["labels"] for one in alerts if one["status"]["state"] == state]

        eventually(lambda: len(in_state("suppressed")) >= len(muted))
        self.assertCountEqual(in_state("suppressed"), muted)
        self.assertCountEqual(in_state("active"), heard)


if __name__ == "__main__":
    unittest.main()
