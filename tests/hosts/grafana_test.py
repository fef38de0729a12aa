"""Every query of the dashboards, on a real Prometheus that scrapes two replicas. No Grafana."""

import itertools
import json
import re
import time
import unittest

from prometheus_stack import Prometheus, scrape_config, serve
from rig import GPUSONDE, ROOT, Rig, eventually

FLEET, GPU = (
    json.loads((ROOT / "integrations/grafana" / name).read_text())
    for name in ("fleet.json", "gpu.json")
)


def filled(text, values):
    """As Grafana puts variables into a query. `$1` is PromQL's own."""
    values = values | {"__range": "1h", "__rate_interval": "1m"}
    return re.sub(r"\$([a-z_]+)", lambda match: values[match[1]], text)


def variables(board):
    return {one["name"]: one for one in board["templating"]["list"]}


def panel_of(board, kind, title):
    return next(one for one in board["panels"] if (one["type"], one["title"]) == (kind, title))


class Layout(unittest.TestCase):
    def test_panels_lie_apart_and_use_the_chosen_data_source(self):
        for board in (FLEET, GPU):
            cells = [
                cell
                for at in (panel["gridPos"] for panel in board["panels"])
                for cell in itertools.product(
                    range(at["x"], at["x"] + at["w"]), range(at["y"], at["y"] + at["h"])
                )
            ]
            self.assertEqual(len(cells), len(set(cells)))
            self.assertEqual(max(x for x, _ in cells), 23)
            self.assertEqual(len({panel["id"] for panel in board["panels"]}), len(board["panels"]))
            for panel in board["panels"]:
                for user in (panel, *panel["targets"]):
                    self.assertEqual(user["datasource"]["uid"], "${datasource}")

    def test_links_lead_to_the_other_dashboard_and_set_its_variables(self):
        for board, other in ((FLEET, GPU), (GPU, FLEET)):
            urls = re.findall(r'"url": "([^"]+)"', json.dumps(board))
            self.assertTrue(urls)
            for url in urls:
                self.assertTrue(url.startswith(f"/d/{other['uid']}?"), url)
                self.assertLessEqual(set(re.findall(r"var-(\w+)=", url)), set(variables(other)))


class Queries(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        rig = cls.enterClassContext(Rig())
        lab = rig.home / "sim"
        rig.start("sim.log", [GPUSONDE, "simulate", "--dir", str(lab)])
        if not eventually(lambda: "\n" in rig.read("sim.log")):
            raise RuntimeError("The simulator did not start")
        flags = ["-F", f"{lab}/ssh_config", "--hosts-file", f"{lab}/hosts"]
        servers = [serve(rig, name, flags) for name in ("first", "second")]
        cls.prometheus = Prometheus(rig, scrape_config("scrape.yml", servers))
        ripe = (
            'count(gpusonde_alert_level{watch="hot"}) == 2 and count(gpusonde_host_up == 1) == 10 '
            "and min(count_over_time(gpusonde_nvlink_crc_errors_total[1m])) > 2"
        )

        # All queries ask about one moment, whose scrapes have ended.
        def is_ripe():
            cls.moment = time.time() - 2
            return cls.prometheus.query(ripe, cls.moment)

        if not eventually(is_ripe):
            raise RuntimeError(f"It never came to {ripe}")

    def options(self, variable, values):
        selector, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
        return self.prometheus.api(f"label/{label}/values", {"match[]": filled(selector, values)})

    def series(self, target, values):
        query = filled(target["expr"], values)
        if target.get("instant"):
            return self.prometheus.query(query, self.moment)
        span = {"start": self.moment - 5, "end": self.moment, "step": 1}
        return self.prometheus.api("query_range", {"query": query} | span)["result"]

    def check_panels(self, board, choices):
        """No card has everything, so each query must give data for one choice at least."""
        for panel in board["panels"]:
            with self.subTest(panel["title"]):
                columns = set()
                for target in panel["targets"]:
                    found = [one for values in choices for one in self.series(target, values)]
                    self.assertTrue(found, target["expr"])
                    columns.update(*(one["metric"] for one in found))
                named = re.findall(r"\{\{(\w+)\}\}|__\w+\.\w+\.(\w+)\}", json.dumps(panel))
                self.assertLessEqual({"".join(pair) for pair in named}, columns)
                # A column that differs between replicas, or between queries, would split rows.
                self.assertFalse(columns & {"instance", "job", "__name__"})

    def test_every_query_of_the_fleet_gives_data(self):
        host = variables(FLEET)["host"]
        self.assertEqual(self.options(host, {}), ["server1", "ws01", "ws02", "ws03", "ws04"])
        self.check_panels(FLEET, [{"host": host["allValue"]}])
        self.check_panels(FLEET, [{"host": "(ws02|server1)"}])

    def test_every_query_of_one_gpu_gives_data(self):
        cards = [
            {"host": host, "uuid": uuid}
            for host in self.options(variables(GPU)["host"], {})
            for uuid in self.options(variables(GPU)["uuid"], {"host": host})
        ]
        self.assertEqual(len(cards), 12)
        self.check_panels(GPU, cards)

    def test_two_replicas_count_the_lab_once(self):
        expected = {
            "GPUs": 11,
            "Critical GPUs": 2,
            "GPUs with a warning": 2,
            "Lost GPUs": 1,
            "Hosts without a login": 0,
        }
        for title, count in expected.items():
            query = filled(panel_of(FLEET, "stat", title)["targets"][0]["expr"], {"host": ".+"})
            self.assertEqual(self.prometheus.value(query, self.moment), count, title)


if __name__ == "__main__":
    unittest.main()
