"""What the scripts do on a system that is too old, whose package tools are made up here."""

import subprocess
import unittest

from rig import ROOT, Rig


class OldSystem(unittest.TestCase):
    def test_nothing_is_installed_and_the_releases_that_work_are_named(self):
        rig = self.enterContext(Rig())
        for name, code in {
            "dpkg-query": "exit 1",
            "sudo": 'exec "$@"',
            "apt-get": 'echo "$1" >>~/calls',
            # The libssh of Ubuntu 22.04.
            "apt-cache": "case $2 in libssh-dev) v=0.9.6-2ubuntu0.22.04.3;; libev-dev) v='(none)';;"
            ' *) v=9:99;; esac; echo "  Candidate: $v"',
        }.items():
            rig.write(f"bin/{name}", f"#!/bin/sh\n{code}\n")
        environment = rig.client_environment | {"PATH": f"{rig.home}/bin:/usr/bin:/bin"}
        ended = subprocess.run(
            [ROOT / "scripts/run"], env=environment, capture_output=True, text=True
        )
        self.assertEqual(ended.returncode, 3)
        for words in ("libssh-dev 0.9.6", "0.10 is needed", "no package libev-dev", "Ubuntu 24.04"):
            self.assertIn(words, ended.stderr)
        self.assertEqual(rig.read("calls"), "update\n")


if __name__ == "__main__":
    unittest.main()
