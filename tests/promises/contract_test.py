"""What programs may rely on, against the lists in fixtures/contract, which only ever grow."""

import json
import os
import re
import subprocess
import unittest
import urllib.request

from json_receiver import start_receiver
from rig import GPUSONDE, ROOT, TREE, Rig, eventually, free_port, is_listening

LISTS = ROOT / "fixtures/contract"
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
FAULTS = ["hot", "lost", "xid", "nvlink-down", "port-down", "driver-down", "remap-pending"]
# Collectors and their outputs have a list of their own.
KEYED_BY_DATA = (".collectors", ".instances", ".instances.*", ".labels")
TYPES = {bool: "boolean", int: "number", float: "number", str: "string"}


def fields_of(value, path):
    """Each leaf as "PATH TYPE"."""
    if isinstance(value, list):
        return {field for item in value for field in fields_of(item, path + "[]")}
    if not isinstance(value, dict):
        return set() if value is None else {f"{path} {TYPES[type(value)]}"}
    seen = set()
    for key, item in value.items():
        is_data = path.endswith(KEYED_BY_DATA) or key.startswith("GPU-")
        seen |= fields_of(item, f"{path}.{'*' if is_data else key}")
    return seen


class Contract(unittest.TestCase):
    def setUp(self):
        self.rig = self.enterContext(Rig())

    def printed(self, *command):
        options = {"env": self.rig.client_environment, "stdin": subprocess.DEVNULL}
        return subprocess.run(command, capture_output=True, text=True, **options).stdout

    def listed(self, name, seen=frozenset()):
        file = LISTS / f"{name}.txt"
        lines = set(file.read_text().splitlines()) if file.exists() else set()
        if "GPUSONDE_UPDATE_GOLDEN" in os.environ:
            lines |= seen
            file.write_text("".join(line + "\n" for line in sorted(lines)))
        self.assertTrue(lines, f"{file} is empty")
        return lines

    def keeps(self, name, seen):
        self.assertEqual(self.listed(name, seen) - seen, set(), "a release has promised these")

    def is_exactly(self, name, seen):
        self.keeps(name, seen)
        self.assertEqual(seen - self.listed(name), set(), "add these with GPUSONDE_UPDATE_GOLDEN=1")

    def test_exported_symbols(self):
        seen = set()
        for name in ("libgpusonde.so.0", "gpusonde/nvidia.so", "gpusonde/linux.so", "gpusonde/amd.so", "gpusonde/stores/csv.so"):
            symbols = self.printed("nm", "-D", "--defined-only", "-j", TREE / "lib" / name).split()
            seen |= {f"{name} {symbol}" for symbol in symbols if symbol.startswith("gpusonde_")}
        self.is_exactly("symbols", seen)

    def test_a_plugin_and_a_host_built_with_the_first_headers_run(self):
        old, plugin, host = LISTS / "abi-1", self.rig.home / "loadavg.so", self.rig.home / "host"
        subprocess.run(
            ["cc", f"-I{old}", "-shared", "-fPIC", old / "loadavg.c", "-o", plugin], check=True
        )
        link = [f"-L{TREE}/lib", f"-Wl,-rpath,{TREE}/lib", "-lgpusonde"]
        subprocess.run(["cc", f"-I{old}", old / "host.c", "-o", host, *link], check=True)
        settings = {"protocol:local": True, "plugins": str(plugin), "collectors": "loadavg"}
        result = json.loads(self.printed(host, json.dumps(settings)).splitlines()[-1])
        self.assertGreaterEqual(result["collectors"]["loadavg"]["instances"]["host"]["load"], 0)

    def test_commands_and_flags(self):
        seen = set()
        for command in re.findall(r"^  ([a-z-]+)  ", self.printed(GPUSONDE, "--help"), re.M):
            lines = re.findall(
                r"^  (?:(-\w), )?(--[\w-]+)", self.printed(GPUSONDE, command, "-h"), re.M
            )
            seen |= {f"{command} {flag}" for line in lines for flag in line if flag}
        self.is_exactly("flags", seen)

    def test_settings_outputs_watches_and_requests(self):
        described = json.loads(self.printed(GPUSONDE, "describe", "--format", "json"))
        tables = self.printed(GPUSONDE, "describe", "--format", "markdown")
        seen = {f"setting {one['path']}" for one in described["settings"]}
        seen |= {
            f"setting {path}" for path in re.findall(r"`((?:server|receiver|scheduler|store):[\w:-]+)`", tables)
        }
        for name, collector in described["collectors"].items():
            seen |= {f"setting {one['path']}" for one in collector["settings"]}
            seen |= {f"watch {one['name']} {one['kind']}" for one in collector["watches"]}
            seen |= {f"request {one['id']}" for one in collector["requests"]}
            for one in collector["outputs"]:
                seen.add(f"output {name} {one['name']} {one['kind']} {one['unit']}".rstrip())
        self.is_exactly("names", seen)

    def test_routes(self):
        paths = json.loads((ROOT / "docs/openapi.json").read_text())["paths"]
        self.is_exactly("routes", {f"{method} {path}" for path in paths for method in paths[path]})

    def start_fleet(self):
        faults = [f"--fault=sim{number:05}={fault}" for number, fault in enumerate(FAULTS, 1)]
        folder = self.rig.home / "sim"
        self.rig.start("sim.log", [GPUSONDE, "simulate", "--hosts=9", f"--dir={folder}", *faults])
        self.assertTrue(eventually(lambda: "\n" in self.rig.read("sim.log")))
        return ["-F", f"{folder}/ssh_config"], ["--hosts-file", f"{folder}/hosts"]

    def test_what_commands_print(self):
        login, hosts = self.start_fleet()
        seen = fields_of(
            json.loads(self.printed(GPUSONDE, "describe", "--format=json")), "describe"
        )
        everything = ["--collector", "default,processes,inventory,system", "--set", "labels:a=b"]
        for command in ("collect", "status", "free", "who", "inventory"):
            more = everything if command == "collect" else []
            text = self.printed(GPUSONDE, command, *login, *hosts, *more, "--format=json")
            for value in text.splitlines() if command == "collect" else [text]:
                seen |= fields_of(json.loads(value), command)
        for command in ("status", "inventory"):
            head = self.printed(GPUSONDE, command, *login, *hosts, "--format=csv").splitlines()[0]
            seen |= {f"{command}.csv {at:02} {name}" for at, name in enumerate(head.split(","))}
        text = self.printed(GPUSONDE, "check", *login, "-H", "sim00002", "--format=zabbix")
        self.keeps("printed-fields", seen | fields_of(json.loads(text), "zabbix"))

    def test_what_the_server_gives(self):
        login, hosts = self.start_fleet()
        port, messages = free_port(), []
        config = self.rig.write(
            "serve.toml",
            "interval = 1\nruns = 1\ncollectors = 'default,processes,inventory,system'\n"
            f"[server]\nlisten = '127.0.0.1:{port}'\n"
            "metric-names = ['dcgm-exporter', 'nvidia_gpu_exporter']\n"
            f"[[receiver]]\nkind = 'webhook'\ngroup-wait = 0\n"
            f"url = 'http://127.0.0.1:{start_receiver(self, messages)}'\n",
        )
        self.rig.start("log", [GPUSONDE, "serve", "--config", config, *login, *hosts])
        self.assertTrue(eventually(lambda: is_listening(port)), self.rig.read("log"))

        def get(path):
            with DIRECT.open(f"http://127.0.0.1:{port}{path}") as answer:
                return answer.read().decode()

        def metrics():
            text = get("/metrics") + get("/probe?target=sim00009")
            seen = {" ".join(found) for found in re.findall(r"^# TYPE (\S+) (\w+)", text, re.M)}
            for name, labels in re.findall(r"^(\w+)\{(.*)\}", text, re.M):
                seen |= {
                    f"{name} label {label}" for label in re.findall(r'(?:^|",)(\w+)="', labels)
                }
            return seen

        def fields():
            seen = fields_of(messages, "webhook") | fields_of(
                json.loads(get("/healthz")), "healthz"
            )
            for route in ("hosts", "gpus", "inventory", "alerts", "history", "events", "usage"):
                seen |= fields_of(json.loads(get(f"/api/v1/{route}")), route)
            card = json.loads(get("/api/v1/gpus"))[0]["uuid"]
            seen |= fields_of(json.loads(get(f"/api/v1/gpus/{card}")), "gpus/UUID")
            return seen | fields_of(json.loads(get("/api/v1/hosts/sim00002")), "hosts/HOST")

        self.assertTrue(eventually(lambda: len(json.loads(get("/api/v1/usage"))) > 0))
        for name, look in {"metrics": metrics, "served-fields": fields}.items():
            promised = self.listed(name, look())
            eventually(lambda: promised <= look(), 30)
            self.keeps(name, look())


if __name__ == "__main__":
    unittest.main()
