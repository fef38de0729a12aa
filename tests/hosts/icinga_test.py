"""A real Icinga 2 and a real Nagios poll real sshd servers through the shipped files."""

import grp
import os
import pwd
import re
import subprocess
import unittest

import manual
from installation import Installation
from rig import AWKWARD_MODEL, SERVERS, eventually, row, unpacked

USER, GROUP = pwd.getpwuid(os.geteuid()).pw_name, grp.getgrgid(os.getegid()).gr_name


class Polling:
    """The host writes a record of each check: host, state, state type, output and perfdata."""

    def checks(self, host):
        return [
            list(found)
            for found in re.findall(
                rf"^{host}" + r"\t([^\t]*)" * 3 + r"\t(.*)\n", self.results(), re.M
            )
        ]

    def reaches(self, host, state):
        last = eventually(
            lambda: [one for one in self.checks(host)[-1:] if one[:2] == [state, "HARD"]]
        )
        self.assertTrue(last, f"{host} is not {state}: {self.checks(host)}\n{self.rig.read('log')}")
        return last[0]

    def test_a_healthy_a_hot_and_a_lost_gpu_reach_their_states(self):
        healthy, hot, lost = self.add_hosts("healthy", "hot", "lost")
        healthy.set_rows(row(0) + row(1, model=AWKWARD_MODEL))
        hot.heat()
        self.start(["healthy", "hot", "lost"])
        self.reaches("lost", "OK")
        lost.lose()

        self.assertIn("is lost", self.reaches("lost", "CRITICAL")[2])
        self.assertIn("85 °C", self.reaches("hot", "WARNING")[2])
        states = [one[:2] for one in self.checks("hot")[:3]]
        self.assertEqual(states, [["OK", "HARD"], ["OK", "HARD"], ["WARNING", "HARD"]])
        perfdata = self.reaches("healthy", "OK")[3].split()
        self.assertIn("5e4c0d01_temp=54;80;90", perfdata)
        self.assertEqual([item for item in perfdata if not item.startswith("5e4c0d0")], [])

        lost.heal()
        self.reaches("lost", "OK")
        self.rig.stop(hot.sshd)
        self.reaches("hot", "UNKNOWN")


class Icinga(Polling, Installation):
    def results(self):
        files = sorted(self.rig.home.glob("icinga/Spool/perfdata/service-*"))
        return "".join(file.read_text(errors="replace") for file in files)

    def start(self, names, more=""):
        (self.root / "etc/icinga2/conf.d").mkdir(parents=True)
        self.follow("icinga.md", 0)
        shipped = self.root / "etc/icinga2/conf.d/gpusonde.conf"
        shipped.write_text(shipped.read_text().replace("_interval = 1m", "_interval = 1s"))
        folder = self.rig.home / "icinga"
        fields = (
            "host.name",
            "service.state",
            "service.state_type",
            "service.output",
            "service.perfdata",
        )
        template = r"\t".join(f"${field}$" for field in fields)
        config = self.rig.write(
            "icinga/icinga2.conf",
            f'const PluginDir = "{self.root}/usr/lib/nagios/plugins"\ninclude "{shipped}"\n'
            'object CheckerComponent "checker" {}\n'
            'object CheckCommand "up" { command = ["/bin/true"] }\n'
            'template Host "generic-host" { check_command = "up" }\n'
            f'object PerfdataWriter "checks" {{\n service_temp_path = "{folder}/checks"\n'
            f' host_temp_path = "{folder}/host-checks"\n rotation_interval = 1.1s\n'
            f' service_format_template = "{template}"\n}}\n'
            + "".join(
                manual.blocks("icinga.md", "icinga")[0].replace("gpu1", name) for name in names
            )
            + more,
        )
        defines = [f"-DRunAsUser={USER}", f"-DRunAsGroup={GROUP}", "-DNodeName=test"]
        for name in ("Data", "Cache", "Log", "InitRun", "Spool", "Zones", "Config"):
            (folder / name).mkdir()
            defines.append(f"-D{name}Dir={folder / name}")
        (folder / "Spool/perfdata").mkdir()
        program = str(next(SERVERS.glob("usr/lib/*/icinga2/sbin/icinga2")))
        self.rig.start("log", [program, "daemon", "-c", config, *defines])

    def test_with_the_ha_template_icinga_alone_counts(self):
        (hot,) = self.add_hosts("hot")
        ini = self.rig.write("plugins.ini", manual.blocks("icinga.md", "ini")[0])
        self.start(
            [],
            'object Host "hot" { import "generic-host" }\n'
            'object Service "gpus" {\n import "gpusonde-service-ha"\n host_name = "hot"\n'
            f' vars.gpusonde_extra_opts = "@{ini}"\n vars.gpusonde_gpu = [1]\n'
            ' vars.gpusonde_unreachable = "critical"\n'
            ' vars.gpusonde_set = ["watch:hot:warning=55", "labels:a=b"]\n}\n',
        )
        self.reaches("hot", "OK")
        hot.heat(60)
        self.assertIn("above 55", self.reaches("hot", "WARNING")[2])
        kinds = [one[1] for one in self.checks("hot") if one[0] == "WARNING"]
        self.assertEqual(kinds[:3], ["SOFT", "SOFT", "HARD"])
        self.rig.stop(hot.sshd)
        self.reaches("hot", "CRITICAL")

    def test_the_command_has_only_options_that_the_plugin_has(self):
        shipped = (self.root / "usr/share/gpusonde/integrations/icinga2/gpusonde.conf").read_text()
        options = set(re.findall(r'"(--[a-z-]+)" =', shipped))
        printed = subprocess.run(
            [self.root / "usr/bin/check_gpusonde", "-h"], capture_output=True, text=True
        )
        self.assertGreater(len(options), 20)
        self.assertEqual(options - set(re.findall(r"--[a-z-]+", printed.stdout)), set())


class Nagios(Polling, Installation):
    def results(self):
        return self.rig.read("nagios/checks")

    def start(self, names):
        (self.root / "etc/nagios4/conf.d").mkdir(parents=True)
        self.follow("icinga.md", 1)
        folder = self.rig.home / "nagios"
        hosts = "".join(
            f"define host {{\n host_name {name}\n address {name}\n max_check_attempts 1\n}}\n"
            + manual.blocks("icinga.md", "nagios")[0].replace("gpu1", name)
            for name in names
        )
        generic = "define service {\n name generic-service\n max_check_attempts 3\n register 0\n}\n"
        contact = (
            "define contact {\n contact_name nobody\n host_notification_commands check_gpusonde\n"
            " service_notification_commands check_gpusonde\n}\n"
        )
        fields = (
            "HOSTNAME",
            "SERVICESTATE",
            "SERVICESTATETYPE",
            "SERVICEOUTPUT",
            "SERVICEPERFDATA",
        )
        settings = {
            "cfg_dir": self.root / "etc/nagios4/conf.d",
            "cfg_file": self.rig.write("nagios/objects.cfg", generic + contact + hosts),
            "resource_file": self.rig.write(
                "nagios/resource.cfg", f"$USER1$={self.root}/usr/lib/nagios/plugins\n"
            ),
            "nagios_user": USER,
            "nagios_group": GROUP,
            "check_for_updates": 0,
            "check_external_commands": 0,
            "use_syslog": 0,
            "interval_length": 1,
            "process_performance_data": 1,
            "service_perfdata_file": folder / "checks",
            "service_perfdata_file_template": r"\t".join(f"${field}$" for field in fields),
            "check_result_path": folder,
            "temp_path": folder,
        }
        for name in (
            "log_file",
            "lock_file",
            "status_file",
            "temp_file",
            "object_cache_file",
            "query_socket",
        ):
            settings[name] = folder / name
        config = self.rig.write(
            "nagios/nagios.cfg", "".join(f"{k}={v}\n" for k, v in settings.items())
        )
        self.rig.start("log", [unpacked("usr/sbin/nagios4"), config])


if __name__ == "__main__":
    unittest.main()
