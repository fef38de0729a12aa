"""What a long-running server leaves behind on a real jump host."""

import signal
import socket
import unittest

from rig import GPUSONDE, GpuHost, Rig, eventually, free_port


class JumpHost(unittest.TestCase):
    def test_tunnels_that_open_after_their_deadline_are_closed(self):
        rig = self.enterContext(Rig())
        jump_port = free_port()
        rig.start_sshd(["127.0.0.1"], jump_port)
        # With its backlog full, the target leaves connections unanswered, as a dead host does.
        target = self.enterContext(socket.create_server(("127.0.0.1", 0), backlog=0))
        plug = self.enterContext(socket.create_connection(target.getsockname()))
        config = rig.write(
            "ssh_config",
            f"Host jump\n Port {jump_port}\nHost slow\n Port {target.getsockname()[1]}\n"
            " ProxyJump jump\nHost *\n HostName 127.0.0.1\n User monitor\n"
            f" IdentityFile {rig.key}\n UserKnownHostsFile {rig.known_hosts}\n",
        )
        flags = ["-F", config, "-t", "3", "--interval", "1h", "--listen", "127.0.0.1:0"]
        server = rig.start("log", [GPUSONDE, "serve", "slow", *flags])
        self.assertTrue(eventually(lambda: "through jump" in rig.read("log")), rig.read("log"))

        plug.close()
        target.settimeout(60)
        target.accept()[0].close()
        with target.accept()[0] as late:
            late.settimeout(60)
            self.assertEqual(late.recv(1), b"")
        self.assertIsNone(server.poll())

    def test_hosts_that_a_reload_adds_share_the_login(self):
        rig = self.enterContext(Rig())
        jump, *hosts = [GpuHost(rig, name) for name in ("jump", "n1", "n2", "n3")]
        config = rig.write("ssh_config", "Host n*\n ProxyJump jump\n" + "".join(one.ssh_config() for one in [jump, *hosts]))
        flags = ["-F", config, "--hosts-file", rig.write("hosts", "n1\n"), "--listen", "127.0.0.1:0"]
        server = rig.start("log", [GPUSONDE, "serve", "--collector", "gpus", *flags])
        for count, host in enumerate(hosts, 1):
            if count > 1:
                rig.write("hosts", f"n[1-{count}]\n")
                server.send_signal(signal.SIGHUP)
            self.assertTrue(eventually(host.logins), rig.read("log"))
        self.assertEqual(jump.logins(), 1)


if __name__ == "__main__":
    unittest.main()
