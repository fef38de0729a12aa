"""A real Zabbix server, set up as docs/zabbix.md says, polls real sshd hosts."""

import os
import subprocess
import time
import unittest

import manual
import zabbix_server
from rig import AWKWARD_MODEL, FIELDS, ROOT, TREE, GpuHost, Rig, eventually, row, uuid

TEMPLATE = (ROOT / "integrations/zabbix/template.yaml").read_text()
SET_UP, TRY, FORGET = manual.blocks("zabbix.md", "sh")

WARNING = "GPU 5e4c0d01 has a warning"
CRITICAL = "GPU 5e4c0d01 has a critical alert"
LOST = "GPU 5e4c0d01 is lost"
HOST_WARNING = "The GPU host has a warning"
HOST_CRITICAL = "The GPU host has a critical alert"
UNCHECKED = "GPUs cannot be checked"
NO_DATA = "gpusonde gives no data"


def setUpModule():
    global rig, api, template
    rig = unittest.enterModuleContext(Rig())
    follow_the_manual()
    database = zabbix_server.Database(rig)
    api = zabbix_server.Api(rig, database)
    api.import_template(TEMPLATE)
    [template] = api("template.get", output=["templateid"], filter={"host": "GPUs by gpusonde"})
    zabbix_server.start_server(rig, database, rig.home / "etc/zabbix")


def soon(look):
    """Asks at a slow pace, since each look is a call of the front end."""
    return eventually(lambda: look() or time.sleep(0.3), 120)


def shell(commands):
    return subprocess.run(
        ["sh", "-ec", commands],
        cwd=rig.home,
        env=rig.client_environment | {"PATH": f"{TREE.resolve()}/bin:/usr/bin:/bin"},
        check=True,
        stdout=subprocess.PIPE,
        text=True,
    ).stdout


def folders():
    return {"/etc/": f"{rig.home}/etc/", "/var/": f"{rig.home}/var/"}


def follow_the_manual():
    (rig.home / "etc/zabbix/zabbix_server.conf.d").mkdir(parents=True)
    site = {
        "/etc/gpusonde/id_ed25519": rig.key,
        "/etc/gpusonde/known_hosts": rig.known_hosts,
        "[protocol.ssh]": '[protocol.ssh]\nconfig = "none"',  # Not this machine's.
    }
    packaged = manual.localized((ROOT / "packaging/gpusonde.toml").read_text(), site)
    rig.write("etc/gpusonde/gpusonde.toml", packaged + "[collector.gpus]\nboot-grace = 0\n")
    site = {
        "sudo usermod -aG gpusonde zabbix": "",
        "sudo systemctl restart zabbix-server": "",
        "sudo ": "",
        "-o zabbix": f"-o {os.geteuid()}",
        "/usr/bin/": f"{TREE.resolve()}/bin/",
    }
    shell(manual.localized(SET_UP, folders() | site))


class ZabbixTest(unittest.TestCase):
    """Each test has a GPU host of its own."""

    def setUp(self):
        self.host = GpuHost(rig, self._testMethodName)

    def link(self, **macros):
        shipped = api("usermacro.get", hostids=template["templateid"])
        defaults = {each["macro"]: each["value"] for each in shipped}
        for name in ("CONFIG", "STATE_DIR"):
            macros.setdefault(name, str(rig.home) + defaults[f"{{$GPUSONDE.{name}}}"])
        macros |= {"PORT": self.host.port, "INTERVAL": "1s"}
        interface = {"type": 1, "main": 1, "useip": 1, "ip": self.host.address, "dns": ""}
        [self.host_id] = api(
            "host.create",
            host=self.host.name,
            groups=api("hostgroup.get", output=["groupid"], filter={"name": "Linux servers"}),
            interfaces=[interface | {"port": str(self.host.port)}],
            templates=[template],
            macros=[{"macro": f"{{$GPUSONDE.{k}}}", "value": str(v)} for k, v in macros.items()],
        )["hostids"]
        self.addCleanup(api, "host.update", hostid=self.host_id, status=1)

    def link_and_discover(self, **macros):
        self.link(**macros)
        self.expect(lambda: [self.reading("state", card) for card in (0, 1)], ["OK", "OK"])

    def run_from_the_manual(self, command):
        site = {"sudo -u zabbix ": "", "gpu1": self.host.address, "-p 22": f"-p {self.host.port}"}
        return shell(manual.localized(command, folders() | site))

    def cut_off(self):
        rig.stop(self.host.sshd)

    def reconnect(self):
        self.host.sshd = rig.start_sshd([self.host.address], self.host.port, self.host.name)

    def items(self):
        found = api("item.get", hostids=self.host_id, selectItemDiscovery=["ts_delete"])
        return {item["key_"].split('["')[0]: item for item in found}

    def value(self, key):
        item = self.items().get(key)
        return item["lastvalue"] if item and item["lastclock"] != "0" else None

    def reading(self, field, card):
        return self.value(f"gpusonde.gpu.{field}[{uuid(card)}]")

    def unsupported(self):
        return {key: item["error"] for key, item in self.items().items() if item["error"]}

    def cards_to_be_deleted(self):
        items = self.items()
        marks = [items[f"gpusonde.gpu.state[{uuid(card)}]"]["itemDiscovery"] for card in (0, 1)]
        return [card for card, mark in enumerate(marks) if mark["ts_delete"] != "0"]

    def polls(self):
        item = self.items()["check_gpusonde"]["itemid"]
        return int(api("history.get", itemids=item, history=4, countOutput=True))

    def let_it_poll(self, times=4):
        goal = self.polls() + times
        self.assertTrue(soon(lambda: self.polls() >= goal))

    def problems(self):
        """All that were ever raised, oldest first."""
        return api(
            "event.get",
            hostids=self.host_id,
            value=1,
            selectRelatedObject=["description"],
            sortfield="eventid",
        )

    def story(self):
        return [
            (each["relatedObject"]["description"], "resolved" if int(each["r_eventid"]) else "open")
            for each in self.problems()
        ]

    def expect(self, look, wanted):
        soon(lambda: look() == wanted)
        self.assertEqual(look(), wanted, self.value("check_gpusonde") or self.unsupported())

    def expect_story(self, *wanted):
        """And that further polls change nothing."""
        self.expect(self.story, list(wanted))
        self.let_it_poll()
        self.assertEqual(self.story(), list(wanted))

    def test_the_trial_in_the_manual_reads_the_cards(self):
        self.assertIn("GPU OK", self.run_from_the_manual(TRY))

    def test_healthy_cards_fill_their_items_from_one_login_a_poll(self):
        self.link_and_discover()
        self.expect_story()
        wanted = {
            "level": "0",
            "present": "1",
            "index": "1",
            "model": "NVIDIA A100-SXM4-40GB",
            "utilization": "37",
            "memory_used": str(10 << 30),
            "memory_used_percent": "25",
            "memory_total": str(40 << 30),
            "temperature": "54",
            "power": "212.41",
            "slowdown": "0",
            "ecc_errors": "0",
            "fan": None,
        }
        self.assertEqual({field: self.reading(field, 1) for field in wanted}, wanted)
        self.assertEqual(self.value("gpusonde.host.state"), "OK")
        self.assertEqual(self.unsupported(), {})
        graphs = [graph["name"] for graph in api("graph.get", hostids=self.host_id)]
        self.assertEqual(len(graphs), 8)
        self.assertIn("GPU 5e4c0d01: Temperature", graphs)
        self.assertTrue(soon(lambda: self.host.logins() == self.polls()))

    def test_the_readings_of_health_reach_their_items(self):
        cells = {
            "temperature.memory": 61,
            "pci.bus_id": "00000000:04:00.0",
            "fan.speed": 45,
            "pcie.link.gen.current": 4,
            "pcie.link.width.current": 16,
        }
        listed = [*FIELDS.split(","), *cells]
        rig.write(f"{self.host.name}/bin/help", "".join(f'"{field}"\n' for field in listed))
        cells |= {"index": 1, "uuid": uuid(1), "name": "A100", "temperature.gpu": 54}
        choices = "".join(f"{field}) echo {value};; " for field, value in cells.items())
        self.host.behave(
            "case $1 in --query-gpu=*,name) for field in $(echo ${1#*=} | tr , ' '); do\n"
            f"case $field in {choices} *) echo '[N/A]';; esac; done | paste -sd,; exit;;\n"
            "-q) printf 'GPU 00000000:04:00.0\\n    GPU Slowdown Temp : 87 C\\n'; exit;; esac\n"
        )
        self.host.set_rows(row(1))
        self.link()
        fields = "memory_temperature thermal_margin fan pcie_generation pcie_width".split()
        wanted = ["61", "33", "45", "4", "16"]
        self.expect(lambda: [self.reading(field, 1) for field in fields], wanted)

    def test_heat_is_held_through_an_outage_and_resolves_on_cooling(self):
        self.link_and_discover()
        self.host.heat(85)
        self.expect_story((WARNING, "open"))
        self.assertRegex(self.problems()[0]["name"], "^Warning: .*85.*Check the cooling")
        self.cut_off()
        self.expect_story((WARNING, "open"), (UNCHECKED, "open"))
        self.assertIn("refused", self.problems()[1]["name"])
        self.assertEqual((self.cards_to_be_deleted(), self.unsupported()), ([], {}))
        self.reconnect()
        self.expect_story((WARNING, "open"), (UNCHECKED, "resolved"))
        self.host.heal()
        self.expect_story((WARNING, "resolved"), (UNCHECKED, "resolved"))

    def test_critical_heat_pages_once(self):
        self.link_and_discover()
        self.host.heat(95)
        self.expect_story((CRITICAL, "open"))
        self.host.heat(85)
        self.expect_story((CRITICAL, "resolved"), (WARNING, "open"))
        self.host.heat(95)
        self.expect_story((CRITICAL, "resolved"), (WARNING, "open"), (CRITICAL, "open"))
        self.host.heal()
        self.expect_story((CRITICAL, "resolved"), (WARNING, "resolved"), (CRITICAL, "resolved"))

    def test_a_lost_card_pages_once_and_is_held_through_an_outage(self):
        self.link_and_discover()
        self.host.lose()
        self.expect_story((LOST, "open"))
        self.assertEqual([self.reading("present", card) for card in (0, 1)], ["1", "0"])
        self.cut_off()
        self.expect_story((LOST, "open"), (UNCHECKED, "open"))
        self.assertEqual(self.cards_to_be_deleted(), [])
        self.host.heal()
        self.reconnect()
        self.expect_story((LOST, "resolved"), (UNCHECKED, "resolved"))

    def test_an_only_card_that_is_lost_before_discovery_still_pages(self):
        self.host.set_rows(row(1))
        self.run_from_the_manual(TRY)
        self.host.behave(
            "case $1 in --query-gpu=*) echo 'Unable to determine the device handle for GPU1:"
            " 0000:04:00.0: Unknown Error'; exit 15;; esac\n"
        )
        self.link()
        self.expect_story((LOST, "open"))

    def test_a_card_whose_uuid_was_never_seen_goes_by_its_address(self):
        self.host.lose()
        self.link()
        self.expect_story(("GPU 0000:04:00.0 is lost", "open"))
        self.host.heal()
        self.expect_story(("GPU 0000:04:00.0 is lost", "resolved"))
        self.expect(lambda: self.reading("state", 1), "OK")

    def test_forget_resolves_a_removed_card(self):
        self.link_and_discover()
        self.host.set_rows(row(0))
        self.expect_story((LOST, "open"))
        self.run_from_the_manual(FORGET)
        self.expect_story((LOST, "resolved"))
        self.expect(self.cards_to_be_deleted, [1])

    def test_a_dead_driver_pages_once_for_the_host(self):
        self.link_and_discover()
        words = "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver."
        self.host.behave(f'echo "{words}"; exit 9\n')
        self.expect_story((HOST_CRITICAL, "open"))
        self.cut_off()
        self.let_it_poll()
        self.expect_story((HOST_CRITICAL, "open"))
        self.assertEqual(self.cards_to_be_deleted(), [])
        self.host.heal()
        self.reconnect()
        self.expect_story((HOST_CRITICAL, "resolved"))

    def test_a_warning_that_names_no_known_card_goes_to_the_host(self):
        self.link_and_discover()
        words = "WARNING: infoROM is corrupted at gpu 0000:04:00.0"
        self.host.behave(f"case $1 in --query-gpu=*) echo '{words}' >&2;; esac\n")
        self.expect_story((HOST_WARNING, "open"))
        self.host.heal()
        self.expect_story((HOST_WARNING, "resolved"))

    def test_a_wrong_macro_is_named_in_a_problem(self):
        self.link(CONFIG=f"{rig.home}/absent.toml")
        self.expect_story((UNCHECKED, "open"))
        self.assertIn("absent.toml", self.problems()[0]["name"])

    def test_a_slow_answer_fits_in_the_timeout_of_the_manual(self):
        self.host.behave("case $1 in --help-query-gpu) sleep 5;; esac\n")
        self.link_and_discover()

    def test_words_of_the_target_stay_text(self):
        self.host.set_rows(row(0) + row(1, model=AWKWARD_MODEL))
        self.link_and_discover()
        self.expect(lambda: self.reading("temperature", 1), "54")
        printable = AWKWARD_MODEL.split(b" \xff")[0].decode()
        self.assertTrue(soon(lambda: self.reading("model", 1)))
        self.assertIn(printable, self.reading("model", 1))
        words = '{$GPUSONDE.USER} {HOST.NAME} {#UUID} "<b>'
        self.host.behave(f"echo 'Failed to initialize NVML: {words}'; exit 9\n")
        self.assertTrue(soon(self.problems))
        self.assertIn(words, self.problems()[0]["name"])
        self.assertEqual(self.unsupported(), {})

    def test_a_check_that_cannot_run_is_no_data_and_resolves_nothing(self):
        self.link_and_discover(NODATA="30s")
        self.host.lose()
        self.expect_story((LOST, "open"))
        scripts = rig.home / "etc/zabbix/externalscripts"
        away = scripts.rename(rig.home / "away")
        try:
            self.expect(self.story, [(LOST, "open"), (NO_DATA, "open")])
        finally:
            away.rename(scripts)
        self.expect_story((LOST, "open"), (NO_DATA, "resolved"))

    def test_the_template_imports_over_itself_and_keeps_its_problems(self):
        self.link_and_discover()
        self.host.lose()
        self.expect_story((LOST, "open"))
        before = self.problems()
        api.import_template(TEMPLATE)
        self.let_it_poll()
        self.assertEqual(self.problems(), before)


if __name__ == "__main__":
    unittest.main()
