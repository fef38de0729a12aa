"""What the dashboards of other exporters rely on, on a real Prometheus that scrapes two shards."""

import math
import time
import unittest
from collections.abc import Mapping

from manual import localized
from prometheus_stack import Prometheus, Service, comes_to, scrape_config, serve
from rig import GPUSONDE, GpuHost, Rig, eventually, row

SHIPPED_FILE = "scrape-other-dashboards.yml"
FAULTS = {"sim00001": "xid", "sim00002": "lost", "sim00003": "remap-pending"}
CARDS = {"sim00001": 8, "sim00002": 7, "sim00003": 8, "sim00004": 8, "denied": 1, "vague": 1}
OTHERS = '{__name__=~"nvidia_smi_.+|DCGM_FI_.+"}'


def start_shards(rig: Rig) -> list[Service]:
    lab = rig.home / "sim"
    faults = [f"--fault={host}={fault}" for host, fault in FAULTS.items()]
    rig.start("sim.log", [GPUSONDE, "simulate", "--hosts=4", f"--dir={lab}", *faults])
    denied, vague = GpuHost(rig, "denied"), GpuHost(rig, "vague")
    denied.set_rows(row(0))
    for program in ("dmesg", "journalctl"):
        rig.write(f"denied/bin/{program}", "#!/bin/sh\necho Operation not permitted >&2\nexit 1\n")
    # The stand-in gives no PCI address, so this line cannot be tied to the card.
    vague.set_rows(row(1))
    rig.write("vague/bin/dmesg", "#!/bin/sh\necho '[1.0] NVRM: Xid (PCI:0000:3b:00): 48, ECC'\n")
    if not eventually(lambda: "\n" in rig.read("sim.log")):
        raise RuntimeError("The simulator did not start")
    logins = denied.ssh_config() + vague.ssh_config() + rig.read("sim/ssh_config")
    settings = "version = 1\nlabels.rack = 'a'\n"
    settings += "server.metric-names = ['dcgm-exporter', 'nvidia_gpu_exporter']\n"
    flags = ["-F", rig.write("ssh_config", logins), "--config", rig.write("serve.toml", settings)]
    return [serve(rig, f"shard{n}", [*flags, f"--shard={n}/2", *CARDS]) for n in (1, 2)]


def with_discovery(shards: list[Service]) -> str:
    """Put together as the comments of the shipped file say."""
    lines = scrape_config(SHIPPED_FILE, shards).splitlines(keepends=True)
    block = "".join(lines[lines.index("  metric_relabel_configs:\n") :])
    block += localized(lines[-1], {"host": "rack"})
    before = "  honor_labels: true\n"
    return localized(scrape_config("scrape-discovery.yml", shards), {before: before + block})


def by_label(prometheus: Prometheus, query: str, label: str) -> dict[str, float]:
    return {one["metric"][label]: float(one["value"][1]) for one in prometheus.query(query)}


class OtherDashboards(unittest.TestCase):
    shards: list[Service]
    ways: dict[str, Prometheus]

    @classmethod
    def setUpClass(cls) -> None:
        cls.shards = start_shards(cls.enterClassContext(Rig()))
        configs = {
            "static": scrape_config(SHIPPED_FILE, cls.shards),
            "discovery": with_discovery(cls.shards),
        }
        cls.ways = {
            way: Prometheus(cls.enterClassContext(Rig()), config) for way, config in configs.items()
        }
        for prometheus in cls.ways.values():
            comes_to(lambda: prometheus.value("count(gpusonde_host_runs_total > 1)"), len(CARDS))

    def check(self, query: str, label: str, expected: Mapping[str, float]) -> None:
        for way, prometheus in self.ways.items():
            with self.subTest(way):
                comes_to(lambda: by_label(prometheus, query, label), expected)

    def test_each_host_is_an_instance(self) -> None:
        for name in ("nvidia_smi_index", "DCGM_FI_DEV_GPU_TEMP"):
            self.check(f"count by (instance) ({name})", "instance", CARDS)
        self.check(f"group by (instance) ({OTHERS})", "instance", dict.fromkeys(CARDS, 1))

    def test_a_reading_with_a_fallback_is_one_row_for_each_card(self) -> None:
        rows = "nvidia_smi_temperature_gpu or group by (job, instance, uuid) (nvidia_smi_index)"
        self.check(f"count by (instance) ({rows})", "instance", CARDS)

    def test_xids_are_counted_by_code_on_listed_and_lost_cards(self) -> None:
        counted = "nvidia_smi_xid_errors_total > 0"
        self.check(counted, "xid", {"119": 1, "79": 1, "63": 1})
        self.check(counted, "instance", dict.fromkeys(FAULTS, 1))
        self.check(f"{counted} unless on (uuid) nvidia_smi_gpu_info", "xid", {"79": 1})

    def test_the_last_xid_has_the_time_of_its_line(self) -> None:
        # The simulator's lines are a quarter of an hour old.
        times = by_label(self.ways["static"], "nvidia_smi_xid_last_timestamp_seconds > 0", "xid")
        self.assertEqual(set(times), {"119", "79", "63"})
        for logged in times.values():
            self.assertAlmostEqual(time.time() - logged, 900, delta=120)

    def test_a_card_that_is_not_checked_has_no_number(self) -> None:
        for name in ("nvidia_smi_xid_errors_total", "nvidia_smi_xid_last_timestamp_seconds"):
            self.check(
                f'count by (instance) ({name}{{xid="unchecked"}})',
                "instance",
                {"denied": 1, "vague": 1},
            )
            sums = by_label(self.ways["static"], f"sum by (instance) ({name})", "instance")
            self.assertEqual({host for host in sums if math.isnan(sums[host])}, {"denied", "vague"})
            self.assertNotIn("sim00004", sums)

    def test_the_own_metrics_and_rules_still_know_hosts_and_servers(self) -> None:
        servers = {shard.address: 1.0 for shard in self.shards}
        self.check('group by (instance) ({__name__=~"gpusonde_.+"})', "instance", servers)
        self.check("count by (host) (gpusonde_gpu_info)", "host", CARDS)
        self.check(
            'count by (host) (ALERTS{watch="xid", severity="critical", host=~"sim.+"})',
            "host",
            {"sim00001": 1, "sim00002": 1},
        )
        for prometheus in self.ways.values():
            self.assertEqual(prometheus.failed_rules(), [])


if __name__ == "__main__":
    unittest.main()
