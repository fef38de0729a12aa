"""What a long-running server leaves behind on a real jump host."""

import socket
import unittest

from rig import GPUSONDE, Rig, eventually, free_port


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


if __name__ == "__main__":
    unittest.main()
