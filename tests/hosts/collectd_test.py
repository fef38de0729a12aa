"""A real collectd loads the module, and polls real sshd servers through the shipped file."""

import re
import shutil
import subprocess
import unittest

from installation import Installation
from manual import localized
from rig import AWKWARD_MODEL, TREE, GpuHost, eventually, row, unpacked, uuid


class Collectd(Installation):
    def setUp(self):
        super().setUp()
        self.provide("usr/sbin/collectd")
        modules = self.root / "usr/lib/collectd"
        for name in ("csv", "logfile"):
            shutil.copy(unpacked(f"usr/lib/collectd/{name}.so"), modules)
        self.shipped = self.root / "etc/collectd/collectd.conf.d/gpusonde.conf"
        self.shipped.parent.mkdir(parents=True)
        self.main = self.rig.write(
            "root/etc/collectd/collectd.conf",
            f'Hostname "poller"\nBaseDir "{self.rig.home}"\nPluginDir "{modules}"\n'
            f'TypesDB "{unpacked("usr/share/collectd/types.db")}"\nLoadPlugin logfile\n'
            "<Plugin logfile>\n File stderr\n</Plugin>\nLoadPlugin csv\n"
            f'<Plugin csv>\n DataDir "{self.rig.home}/csv"\n</Plugin>\nInclude "{self.shipped}"\n',
        )
        # A module that was built with the sanitizers needs their library to be loaded first.
        needed = re.findall(r"/\S*libasan\S*", self.shell(f"ldd {modules}/gpusonde.so"))
        self.sanitizer = (
            {"LD_PRELOAD": " ".join([*needed, "libstdc++.so.6"]), "ASAN_OPTIONS": "detect_leaks=0"}
            if needed
            else {}
        )

    def start(self):
        return self.rig.start(
            "log", [unpacked("usr/sbin/collectd"), "-f", "-C", self.main], self.sanitizer
        )

    def values(self, host, card, name):
        device = uuid(card) if isinstance(card, int) else card
        folder = self.rig.home / "csv" / host / (f"gpusonde-{device}" if device else "gpusonde")
        files = sorted(folder.glob(f"{name}-2*"))
        return [
            float(line.split(",")[1])
            for file in files
            for line in file.read_text().splitlines()[1:]
        ]

    def reaches(self, host, card, name, value):
        seen = eventually(lambda: self.values(host, card, name)[-1:] == [value])
        self.assertTrue(seen, f"{self.values(host, card, name)}\n{self.rig.read('log')}")

    def notices(self, host):
        pattern = rf"severity = (\w+), host = {host}, .*type_instance = ([\w-]+), message"
        return [" ".join(found) for found in re.findall(pattern, self.rig.read("log"))]

    def tells(self, host, expected):
        eventually(lambda: self.notices(host) == expected)
        self.assertEqual(self.notices(host), expected, self.rig.read("log"))

    def test_a_healthy_a_hot_and_a_lost_gpu_give_values_and_notifications(self):
        healthy, hot, lost = self.add_hosts("ws01", "ws02", "ws03")
        self.follow(
            "collectd.md",
            0,
            {
                "sudo collectd": "sudo env "
                + " ".join(f"'{k}={v}'" for k, v in self.sanitizer.items())
                + " collectd"
            },
        )
        faster = {
            "Interval 60": "Interval 0.5",
            '# Set "watch:hot:warning" 78': 'Set "collector:gpus:boot-grace" 0',
        }
        self.shipped.write_text(localized(self.shipped.read_text(), faster))
        shutil.rmtree(self.rig.home / "csv", ignore_errors=True)
        healthy.set_rows(row(0) + row(1, model=AWKWARD_MODEL))
        hot.heat()
        logins = healthy.logins()
        collectd = self.start()
        self.reaches("ws03", 1, "bool-present", 1)
        lost.set_rows(row(0))

        self.reaches("ws01", 1, "memory-memory-used", 10240 * 2**20)
        self.reaches("ws02", 1, "gauge-level", 1)
        self.assertEqual(self.values("ws02", 1, "gauge-level")[:3], [0, 0, 1])
        self.reaches("ws03", 1, "bool-present", 0)
        self.tells("ws02", ["WARNING hot"])
        self.tells("ws03", ["FAILURE vanished"])

        (state,) = self.root.glob("var/lib/collectd/gpusonde/*ws02*.json")
        state.write_text("damaged")
        told = ["WARNING hot", "WARNING unchecked", "OKAY unchecked"]
        self.tells("ws02", told)
        self.reaches("ws02", 1, "gauge-level", 1)
        hot.behave("echo 'Failed to initialize NVML: Insufficient Permissions'; exit 4\n")
        self.tells("ws02", told + ["WARNING unchecked"])
        hot.heal()
        self.tells("ws02", told + ["WARNING unchecked", "OKAY hot", "OKAY unchecked"])
        self.assertEqual(healthy.logins(), logins + 1)

        self.rig.stop(collectd)
        self.assertEqual(collectd.returncode, 0, self.rig.read("log"))
        self.start()
        self.tells("ws03", ["FAILURE vanished"] * 2)
        self.shell(
            f"gpusonde forget -H ws03 -l monitor --state-dir {self.root}/var/lib/collectd/gpusonde"
        )
        self.tells("ws03", ["FAILURE vanished"] * 2 + ["OKAY vanished"])
        self.assertEqual(set(self.values("ws01", None, "gauge-status")), {0})
        self.assertEqual(self.notices("ws01"), [])
        healthy.lose()
        self.tells("ws01", ["FAILURE fault"])

    def test_another_vendors_cards_and_partitions_have_values_and_levels(self):
        self.rig.write("acme/acme-smi", "#!/bin/sh\nexec cat ${0%/*}/devices\n")
        well = "device acme0 - Rocket 0 10 16384 40\n"
        hot = "device acme1 - Rocket 0 10 16384 95\ndevice acme1.a acme1 Half 0 5 8192 42\n"
        self.rig.write("acme/devices", well + hot)
        self.shipped.write_text(
            "<LoadPlugin gpusonde>\nInterval 0.5\n</LoadPlugin>\n<Plugin gpusonde>\n"
            f'Host "127.0.0.1"\nUser "monitor"\nPort {GpuHost(self.rig, "acme-host").port}\n'
            f'Identity "{self.rig.key}"\nKnownHosts "{self.rig.known_hosts}"\n'
            f'Set "protocol:search-path" "{self.rig.home}/acme"\nCollectors "acme"\n'
            f'Set "plugins" "{TREE}/tests/modules/other_vendor.so"\n</Plugin>\n'
        )
        self.start()
        self.reaches("127.0.0.1", "acme1", "temperature-temperature", 95)
        self.reaches("127.0.0.1", "acme1.a", "gauge-level", 2)
        self.reaches("127.0.0.1", "acme0", "gauge-level", 0)
        self.rig.write("acme/devices", "lost acme0\n" + hot)
        self.reaches("127.0.0.1", "acme0", "bool-present", 0)

    def test_a_mistake_in_the_configuration_is_named(self):
        for lines, words in {
            'Usr "a"': "There is no option Usr",
            'Host "a"\nSet "timeuot" 3': "Did you mean 'timeout'",
            '<Host "a">\nPort 0\n</Host>': "from 1 to 65535",
            'User "a"': "There are no hosts",
        }.items():
            self.shipped.write_text(f"LoadPlugin gpusonde\n<Plugin gpusonde>\n{lines}\n</Plugin>\n")
            command = ["collectd", "-T", "-C", self.main]
            ended = subprocess.run(
                command, env=self.rig.environment | self.sanitizer, capture_output=True, text=True
            )
            self.assertIn(words, ended.stderr)
            self.assertNotEqual(ended.returncode, 0)


if __name__ == "__main__":
    unittest.main()
