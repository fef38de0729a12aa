"""The .deb, unpacked outside the checkout and used by an unprivileged user."""

import os
import re
import socket
import subprocess
import unittest

from installation import Installation
from rig import TREE, eventually, free_port, unpacked


class Package(Installation):
    def install(self):
        command = [
            "cpack",
            "--config",
            TREE / "CPackConfig.cmake",
            "-B",
            self.rig.home / "deb",
            "-D",
            "CPACK_DEBIAN_COMPRESSION_TYPE=none",
        ]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        (self.deb,) = self.rig.home.glob("deb/*.deb")
        subprocess.run(["dpkg-deb", "-x", self.deb, self.root], check=True)

    def as_plain_user(self):
        """Hands the scratch HOME over, and gives the words that start a command."""
        if os.geteuid() != 0:
            return []
        subprocess.run(["chown", "-hR", "65534:65534", self.rig.home], check=True)
        return ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]

    # One test, since making the package takes longer than all of these.
    def test_the_package(self):
        (self.host,) = self.add_hosts("gpu1")
        for part in (
            self.names_its_release_and_what_it_needs,
            self.has_a_hardened_unit,
            self.has_a_man_page_for_each_command,
            self.completes_in_bash_and_zsh,
            self.is_found_by_cmake,
            self.checks_and_serves_as_a_plain_user,
        ):
            with self.subTest(part.__name__):
                part()

    def names_its_release_and_what_it_needs(self):
        version = self.shell(f"dpkg-deb -f {self.deb} Version").strip()
        self.assertRegex(self.shell("gpusonde --version"), rf"^gpusonde {version} \(libssh 0\.\d+")
        self.assertIn("libssh", self.shell(f"dpkg-deb -f {self.deb} Depends"))
        self.assertEqual(
            self.shell(f"dpkg-deb -I {self.deb} conffiles"), "/etc/gpusonde/gpusonde.toml\n"
        )
        self.assertNotIn(
            str(TREE), self.shell(f"readelf -d {self.root}/usr/bin/* {self.root}/usr/lib/*/*.so")
        )
        uncommented = re.sub(r"^# (?=\[|\S+ = )", "", self.config_file.read_text(), flags=re.M)
        uncommented = re.sub(r"^(jump|identity|token-file|listen) .*", "", uncommented, flags=re.M)
        self.rig.write("hosts.csv", "host,rack\ngpu201,a\n")
        self.shell(f"gpusonde config check {self.rig.write('all.toml', uncommented)}")

    def has_a_hardened_unit(self):
        unit = (self.root / "usr/lib/systemd/system/gpusonde.service").read_text()
        file = self.rig.write(
            "gpusonde.service", unit.replace("ExecStart=", f"ExecStart={self.root}/usr/bin/")
        )
        os.chmod(file, 0o644)
        self.assertEqual(self.shell(f"systemd-analyze verify --man=no {file} 2>&1"), "")
        self.shell(f"systemd-analyze security --offline=true --threshold=20 {file}")

        drop_in = (self.root / "usr/share/gpusonde/local.conf").read_text()
        os.chmod(self.rig.write("gpusonde.service.d/local.conf", drop_in), 0o644)
        self.assertEqual(self.shell(f"systemd-analyze verify --man=no {file} 2>&1"), "")
        opened = self.shell(f"systemd-analyze security --offline=true {file}")
        for words in ("has access to hardware devices", "may read from or write to the kernel log"):
            self.assertRegex(opened, words.replace("has ", "potentially has "))
        self.assertIn("no device ACL", opened)

    def has_a_man_page_for_each_command(self):
        commands = re.findall(r"^  ([a-z-]+)  ", self.shell("gpusonde --help"), re.M)
        pages = {page.name for page in self.root.glob("usr/share/man/man1/*")}
        self.assertEqual(
            pages,
            {
                f"{name}.1.gz"
                for name in ["gpusonde", "check_gpusonde"] + [f"gpusonde-{one}" for one in commands]
            },
        )
        page = self.shell(
            f"man --warnings -l {self.root}/usr/share/man/man1/check_gpusonde.1.gz 2>&1"
        )
        self.assertIn("--unreachable STATE", page)
        self.assertNotIn("warning:", page)
        self.assertRegex(page, r"SYNOPSIS\s+check_gpusonde")
        self.assertRegex(page, r"\n +check_gpusonde --local ")

    def completes_in_bash_and_zsh(self):
        share = self.root / "usr/share"
        for line, expected in {
            "gpusonde sta": "status",
            "gpusonde serve --lis": "--listen",
            "check_gpusonde --format zab": "zabbix",
        }.items():
            last = len(line.split()) - 1
            bash = f". {share}/bash-completion/completions/gpusonde; COMP_WORDS=({line}) COMP_CWORD={last}; set +e; _gpusonde; echo $COMPREPLY"
            self.assertEqual(self.shell(bash), expected + "\n")
            zsh = self.rig.write(
                "zshrc",
                "_describe() { print -l -- ${(P)2} }\ncompadd() { print -l -- $@ }\n"
                f"words=({line}) CURRENT={last + 1}; service=$words[1] PREFIX=$words[-1]\n"
                f". {share}/zsh/vendor-completions/_gpusonde\n",
            )
            self.assertRegex(self.shell(f"{unpacked('bin/zsh')} -f {zsh}"), rf"(?m)^{expected}\b")

    def is_found_by_cmake(self):
        self.shell(
            f"cmake -G Ninja -S {self.root}/usr/share/doc/gpusonde/examples -B b -DCMAKE_PREFIX_PATH={self.root}/usr && cmake --build b"
        )
        self.assertIn(str(self.root), self.shell("ldd b/host"))

    def checks_and_serves_as_a_plain_user(self):
        self.host.heat(95)
        self.configure('[[probe]]\nhosts = ["gpu1"]\n')
        systemd = self.enterContext(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        systemd.bind(str(self.rig.home / "notify"))
        systemd.settimeout(60)
        user = self.as_plain_user()
        check = [
            *user,
            self.root / "usr/lib/nagios/plugins/check_gpusonde",
            "-H",
            "gpu1",
            "--config",
            self.config_file,
        ]
        codes = [
            subprocess.run(check, env=self.rig.client_environment, capture_output=True).returncode
            for _ in range(3)
        ]
        self.assertEqual(codes, [0, 0, 2])

        unit = (self.root / "usr/lib/systemd/system/gpusonde.service").read_text()
        command = self.rooted(re.search(r"^ExecStart=(.*)", unit, re.M)[1]).split()
        as_systemd = {
            "NOTIFY_SOCKET": str(self.rig.home / "notify"),
            "STATE_DIRECTORY": str(self.rig.home / "data"),
            "WATCHDOG_USEC": "2000000",
        }
        self.rig.start(
            "log",
            [*user, *command, "--runs", "1", "--listen", f"127.0.0.1:{free_port()}"],
            as_systemd,
        )
        self.assertTrue(eventually(lambda: b"READY=1" in systemd.recv(1000)))
        self.assertTrue(eventually(lambda: b"WATCHDOG=1" in systemd.recv(1000)))
        self.assertTrue(eventually(lambda: "95 °C" in self.rig.read("log")), self.rig.read("log"))


if __name__ == "__main__":
    unittest.main()
