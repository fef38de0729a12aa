"""gpusonde installed under a scratch root, on which tests run the manual's commands."""

import re
import subprocess
import unittest

import manual
from rig import ROOT, TREE, GpuHost, Rig, unpacked

SYSTEM_PATHS = (
    r"(?<![\w./}$-])/(etc|var|usr/share/gpusonde|usr/lib/check_mk_agent|usr/bin/gpusonde)\b"
)

# The scratch root has no accounts and no systemd.
STAND_INS = {
    "sudo": '[ "$1" != -u ] || shift 2\nexec "$@"',
    "install": 'exec /usr/bin/install $(echo "$@" | sed "s/-o [a-z]*//")',
    "chgrp": "",
    "usermod": "",
    "systemctl": "",
}


class Installation(unittest.TestCase):
    """Follows docs/monitoring.md for the hosts that `add_hosts` is given."""

    def setUp(self):
        self.rig = self.enterContext(Rig())
        self.root = self.rig.home / "root"
        self.install()
        for name, code in STAND_INS.items():
            self.rig.write(f"admin/{name}", f"#!/bin/sh\n{code}\n")
        self.rig.environment["PATH"] = f"{self.rig.home}/admin:{self.root}/usr/bin:/usr/bin:/bin"
        for file in [*self.root.glob("usr/share/gpusonde/integrations/*/*"), self.config_file]:
            file.write_text(self.rooted(file.read_text()))
        self.configure("[collector.gpus]\nboot-grace = 0\n")

    @property
    def config_file(self):
        return self.root / "etc/gpusonde/gpusonde.toml"

    def install(self):
        command = ["cmake", "--install", TREE, "--prefix", self.root / "usr"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        self.rig.write(
            "root/etc/gpusonde/gpusonde.toml", (ROOT / "packaging/gpusonde.toml").read_text()
        )

    def rooted(self, text):
        return re.sub(SYSTEM_PATHS, lambda match: f"{self.root}{match[0]}", text)

    def configure(self, tables):
        self.config_file.write_text(self.config_file.read_text() + tables)

    def shell(self, commands, environment=None):
        ended = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", commands],
            env=self.rig.environment | (environment or {}),
            cwd=self.rig.home,
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        self.assertEqual(ended.returncode, 0, f"{commands}\n{ended.stdout}\n{ended.stderr}")
        return ended.stdout.decode()

    def follow(self, page, number, replacements=None, environment=None):
        """Runs one of the page's shell blocks, and gives its output."""
        block = manual.localized(manual.blocks(page, "sh")[number], replacements or {})
        return self.shell(self.rooted(block), environment)

    def add_hosts(self, *names):
        hosts = [GpuHost(self.rig, name) for name in names]
        admin = self.rig.write("admin/ssh_config", "".join(host.ssh_config() for host in hosts))
        routes = "".join(
            f"Host {one.name}\n HostName {one.address}\n Port {one.port}\n" for one in hosts
        )
        self.rig.write(".ssh/config", routes)
        (self.rig.home / ".ssh/authorized_keys").symlink_to(self.rig.key + ".pub")
        self.follow("monitoring.md", 0)
        for host in hosts:
            self.follow(
                "monitoring.md",
                1,
                {
                    "ssh monitor@": f"ssh -F {admin} monitor@",
                    "ssh-keyscan gpu1": f"ssh-keyscan -t ed25519 -p {host.port} {host.address}",
                    "gpu1": host.name,
                },
            )
        return hosts

    def provide(self, path):
        """Puts an unpacked program on the PATH."""
        (self.rig.home / "admin" / path.rpartition("/")[2]).symlink_to(unpacked(path))
