"""The stores, with a real InfluxDB, and the history of any output."""

import csv
import json
import subprocess
import unittest

from influxdb_server import InfluxDb
from node_server import NodeCase
from rig import AWKWARD_MODEL, GPUSONDE, TREE, row, uuid


class Stores(NodeCase):
    host_count = 1

    def configure(self, tables, collectors="gpus,ram,disks"):
        self.rig.write("serve.toml", f"""
            interval = 0.1
            collectors = "{collectors}"
            protocol.ssh.config = "{self.ssh_config}"
            server.listen = "127.0.0.1:{self.port}"
            server.data-dir = "{self.rig.home}/data"
            {tables}
            [[probe]]
            hosts = ["n1"]
            labels.rack = 'a b,c=\\'
            """)

    def metric(self, name, store):
        return float(self.get("/metrics/server").split(f'\ngpusonde_store_{name}{{store="{store}"}} ')[1].split()[0])

    def rows(self, pattern):
        return [list(csv.DictReader(file.read_text().splitlines())) for file in sorted(self.rig.home.glob(pattern))]

    def test_influxdb_gets_the_samples_of_the_time_in_which_it_was_down(self):
        influx = InfluxDb(self.rig)
        self.host.set_rows(row(0, 41, AWKWARD_MODEL))
        tables = f"[[store]]\nkind = 'influx'\nurl = 'http://127.0.0.1:{influx.port}/write?db=t'\ncollectors = ['gpus']\n"
        self.serve(tables)
        self.holds(lambda: "does not take samples" in self.rig.read("serve.log"))
        self.polls(10)
        self.reload(tables + "queue = 5000")
        self.host.set_rows(row(0, 63, AWKWARD_MODEL))
        influx.start()
        question = f"SELECT min(temperature), max(temperature), last(model) FROM gpusonde_raw_gpus WHERE id = '{uuid(0)}' GROUP BY rack"
        model = AWKWARD_MODEL.decode(errors="replace").replace("\x1b", "\ufffd")
        self.holds(lambda: influx.query(question) == {("a b,c=/",): [41, 63, model]})
        self.assertEqual(influx.query("SELECT count(used) FROM gpusonde_raw_ram"), {})
        self.assertEqual(self.metric("dropped_runs_total", "influx"), 0)

    def test_a_store_that_hangs_holds_up_neither_runs_nor_others_nor_a_reload_or_the_stop(self):
        subprocess.run(["mkfifo", self.rig.home / "pipe"], check=True)
        tables = (f"[[store]]\nname = 'stuck'\nkind = '{TREE}/tests/modules/lines.so'\nfile = '{self.rig.home}/pipe'\nqueue = 64\n"
                  f"[[store]]\nkind = '{TREE}/tests/modules/lines.so'\nfile = '{self.rig.home}/lines'\n")
        self.serve(tables)
        self.holds(lambda: f" n1 gpus {uuid(0)} temperature " in self.rig.read("lines"))
        self.holds(lambda: self.metric("dropped_runs_total", "stuck") > 5)
        self.assertLessEqual(self.metric("waiting_runs", "stuck"), 64 + 32)
        self.assertIn("'stuck' does not keep up", self.rig.read("serve.log"))
        self.reload("")
        self.polls()
        self.server.terminate()
        self.assertEqual(self.server.wait(30), 0)
        self.assertRegex(self.rig.read("serve.log"), r"'stuck' ends with \d+ runs not written")

    def test_csv_has_a_file_for_each_schema_and_goes_on_after_a_crash(self):
        self.host.set_rows(row(0, model=b'=cmd|"x";1'))
        tables = f"[[store]]\nkind = 'csv'\nfolder = '{self.rig.home}/csv'\n"
        self.serve(tables)
        self.holds(lambda: self.rows("csv/gpus-*") and self.rows("csv/ram-*"))
        first = self.rows("csv/gpus-*")[0][0]
        self.assertEqual([first[name] for name in ("host", "instance", "model", "power")], ["n1", uuid(0), '\'=cmd|"x",1', "212.41"])
        self.server.kill()
        self.server.wait()
        with next(self.rig.home.glob("csv/ram-*")).open("a") as torn:
            torn.write("2026-")
        self.serve("rates = 'gpus'\n" + tables)
        self.holds(lambda: len(self.rows("csv/gpus-*")) == 2 and len(self.rows("csv/ram-*")) == 2)
        self.assertEqual(sorted("ecc-errors-rate" in rows[0] for rows in self.rows("csv/gpus-*")), [False, True])

    def test_a_mistake_names_its_line_and_the_fix(self):
        for tables, words in {
            "[[store]]\nkind = 'cvs'": "the kind is csv, influx or the path",
            "[[store]]\nkind = 'csv'": "needs the setting 'folder'",
            "[[store]]\nkind = 'csv'\nfolders = 'x'": "store:folder",
            "[[store]]\nkind = 'csv'\nfolder = 'x'\ncollectors = ['gpu']": "'gpus'",
            "[[store]]\nkind = 'influx'\nurl = 'http://127.0.0.1:1'": "/write?db=NAME",
            f"[[store]]\nkind = '{TREE}/tests/modules/loadavg.so'": "it is no store plugin",
            "[[store]]\nkind = 'influx'\nurl = 'http://127.0.0.1:1/write?bucket=t'": "/write?db=NAME",
            "[[store]]\nkind = 'csv'\nfolder = ''": "a path",
            "[store]\nkind = 'csv'": "two pairs of brackets",
            "server.history.outputs = ['gpus:powr']": "'power'",
            "server.history.outputs = ['gpus:ecc-errors-rate']": "the setting 'rates'",
            "server.history.outputs = ['lustre:read']": "runs on no host",
        }.items():
            self.configure(tables)
            ended = subprocess.run([GPUSONDE, "serve", "--config", self.rig.home / "serve.toml"], timeout=60,
                                   capture_output=True, text=True, env=self.rig.client_environment)
            self.assertRegex(ended.stderr, r"line \d+ of")
            self.assertIn(words, ended.stderr)

    def test_the_history_keeps_the_outputs_that_a_setting_names(self):
        self.host.set_rows(row(0))
        self.serve("")
        self.holds(lambda: self.api("history?output=all&host=n1"))
        self.assertEqual({one["output"] for one in self.api("history?output=all")} - {"disks:used-percent"}, {"ram:used-percent"})
        self.reload("server.history.outputs = ['gpus:memory-used-percent']")
        self.holds(lambda: self.api(f"history?output=all&gpu={uuid(0)}"))
        self.host.set_rows(row(0).replace(b"10240", b"30720"))
        self.holds(lambda: self.api("history?output=gpus:memory-used-percent&step=1h")[-1]["max"] == 75)
        self.crash()
        asked = json.loads(self.ask("history", "--output", "gpus:memory-used-percent", "--format", "json").stdout)
        self.assertEqual([asked[0][name] for name in ("instance", "mean", "unit")], [uuid(0), 25, "%"])
        self.assertIn("server:history:outputs", self.ask("history", "--output", "gpus:power").stderr)


if __name__ == "__main__":
    unittest.main()
