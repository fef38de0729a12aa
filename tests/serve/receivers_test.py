"""Mail to a real SMTP server on loopback, a command with the real Apprise, and routing."""

import email
import email.policy
import json
import logging
import ssl
import subprocess
import unittest

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from json_receiver import start_receiver
from node_server import NodeCase
from rig import GPUSONDE, ROOT, free_port, uuid
from tested_host import idle_row

logging.disable()


class Mailboxes:
    def __init__(self):
        self.mails = []

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("gone@"):
            return "550 No such user"
        if address.startswith("full@"):
            return "452 Mailbox full"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.mails.append((envelope.rcpt_tos, email.message_from_bytes(envelope.content, policy=email.policy.default)))
        return "250 OK"

    def seen(self):
        return sorted(f"{','.join(to)} {mail['Subject']}" for to, mail in self.mails)


class Receivers(NodeCase):
    host_count = 2

    def setUp(self):
        super().setUp()
        self.boxes, self.smtp_port = Mailboxes(), free_port()
        self.certificate = f"{self.rig.home}/mail.crt"
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=mail", "-addext",
                        "subjectAltName=IP:127.0.0.1", "-keyout", f"{self.rig.home}/mail.key", "-out", self.certificate],
                       check=True, capture_output=True)
        self.environment = {"SSL_CERT_FILE": self.certificate}
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(self.certificate, f"{self.rig.home}/mail.key")

    def start_smtp(self, **options):
        server = Controller(self.boxes, "127.0.0.1", self.smtp_port, server_hostname="mail", ready_timeout=30, **options)
        server.start()
        self.addCleanup(server.stop)

    def mail(self, to, more="", scheme="smtp"):
        return (f"\n[[receiver]]\nkind = 'email'\nurl = '{scheme}://127.0.0.1:{self.smtp_port}'\ngroup-wait = 0\n"
                f"from = 'gpusonde@example.org'\nto = {to}\n{more}\n")

    def try_out(self, receiver, trusts=True):
        ended = subprocess.run([GPUSONDE, "notify-test", "--config", self.rig.write("try.toml", receiver)], text=True,
                               capture_output=True, env=self.rig.client_environment | (self.environment if trusts else {}))
        return ended.stdout + ended.stderr

    def hold_cards(self, *users):
        """Each user has a process on the card of that position."""
        self.rig.write("n1/bin/apps", "".join(f"{uuid(n)}, {n + 7}, 9000, a\n" for n in range(len(users))))
        self.rig.write("n1/bin/owners", "".join(f"{n + 7} 50 {user} -\n" for n, user in enumerate(users)))
        self.host.program("ps", 'cat "$here/owners"')

    def test_an_idle_notice_goes_to_its_owner_alone_over_a_crash_and_an_outage(self):
        self.hold_cards("ada", "gone")
        self.serve("kind = 'none'" + self.mail("['{user}@example.org']", "name = 'owners'\nwatches = ['idle']")
                   + self.mail("['ops@example.org']", "watches = ['!idle']"),
                   probes="watch.idle.enabled = true\ncollector.processes.idle-after = 0")
        self.holds(lambda: "kept and tried again" in self.rig.read("serve.log"))
        self.crash()
        self.start_smtp()
        self.holds(lambda: self.boxes.seen() == ["ada@example.org gpusonde: WARNING n1 idle"])
        self.assertNotIn("gone", self.boxes.mails[0][1].get_body().get_content())
        # A crash before the server has stored the end of the message would make it send that again.
        self.holds(lambda: "which is dropped" in self.rig.read("serve.log"))
        self.polls()
        self.crash()
        self.hold_cards()
        self.hosts[1].sicken()
        self.holds(lambda: self.boxes.seen() == ["ada@example.org gpusonde: RESOLVED n1 idle",
                                                 "ada@example.org gpusonde: WARNING n1 idle",
                                                 "ops@example.org gpusonde: CRITICAL n2 ecc-errors"])

    def test_a_hostile_name_stays_text(self):
        self.start_smtp()
        self.hold_cards("ada", "x@evil.example>,\x1b\u00e9Bcc:<y")
        self.serve("kind = 'none'" + self.mail("['{user}@example.org', 'ops@example.org']"))
        self.host.sicken()
        self.holds(self.boxes.seen)
        self.polls()
        (to, mail), = self.boxes.mails
        self.assertEqual(to, ["ops@example.org"])
        self.assertNotIn("evil", str(mail.items()))
        self.assertEqual(mail["Date"].defects, ())
        self.assertIn("x@\u200bevil.example>,\ufffd\u00e9Bcc:<y", mail.get_body().get_content())

    def test_a_lost_cards_owner_is_told_though_another_mailbox_is_full(self):
        self.start_smtp()
        self.hold_cards("ada", "zoe")
        self.serve("kind = 'none'" + self.mail("['full@example.org', '{user}@example.org']").replace("wait = 0", "wait = 3"))
        self.host.set_rows(idle_row(0))
        self.holds(self.alerts)
        self.hold_cards("ada")
        self.holds(lambda: self.boxes.seen() == ["zoe@example.org gpusonde: CRITICAL n1 vanished"])

    def test_a_command_that_lingers_holds_up_nothing(self):
        hold = self.rig.write("hold", "")
        waits = f"while [ -e {hold} ]; do sleep 0.2; done"
        program = self.rig.write("take", f"#!/bin/sh\ncat >>{self.rig.home}/got\n{waits} &\n[ $1 = forks ] || wait")
        self.assertIn("took it", self.try_out(f"[[receiver]]\nkind = 'command'\ncommand = ['{program}', 'forks']"))
        self.serve(f"kind = 'none'\n[[receiver]]\nkind = 'command'\ngroup-wait = 0\ncommand = ['{program}', 'waits']")
        self.host.sicken()
        self.holds(lambda: "ecc-errors" in self.rig.read("got"))
        self.server.terminate()
        self.assertEqual(self.server.wait(20), 0)

    def test_starttls_and_a_password(self):
        self.start_smtp(tls_context=self.tls, require_starttls=True, auth_required=True,
                        authenticator=lambda *given: AuthResult(success=given[-1].password == b"a b", handled=False))

        def receiver(password):
            file = self.rig.write("password", password)
            return self.mail("['ops@example.org']", f"tls = true\nuser = 'me'\npassword-file = '{file}'")

        self.assertIn("Login denied", self.try_out(receiver("wrong")))
        self.assertIn("certificate", self.try_out(receiver("a b"), trusts=False))
        self.assertEqual(self.boxes.mails, [])
        self.assertIn("took it", self.try_out(receiver("\ufeffa b\r\n")))
        self.assertEqual(len(self.boxes.mails), 2)

    def test_tls_from_the_start(self):
        self.start_smtp(ssl_context=self.tls)
        self.assertIn("took it", self.try_out(self.mail("['{user}@example.org']", scheme="smtps")))

    def test_nothing_goes_in_the_clear_where_tls_is_asked_for(self):
        self.start_smtp()
        self.assertIn("STARTTLS", self.try_out(self.mail("['ops@example.org']", "tls = true")))
        self.assertEqual(self.boxes.mails, [])

    def test_a_command_gets_what_is_routed_to_it_and_is_tried_again(self):
        program = self.rig.write("take", f'#!/bin/sh\n[ -e {self.rig.home}/ready ] && cat >>"{self.rig.home}/$1"')
        routes = {"by host": "hosts = ['N[2-9]']", "by pattern": "hosts = ['*1']\nwatches = ['ecc-*']",
                  "by label": "labels.rack = 'b'"}
        self.serve("kind = 'none'\n[[probe]]\nhosts = ['n2']\nlabels.rack = 'b'\n" + "".join(
            f"[[receiver]]\nname = 'r{n}'\nkind = 'command'\ngroup-wait = 0\ncommand = ['{program}', '{name}']\n{route}\n"
            for n, (name, route) in enumerate(routes.items())), probes="runs = 1")
        self.host.set_rows(idle_row(0, 85) + idle_row(1, ecc_errors=1))
        self.hosts[1].set_rows(idle_row(0, 85) + idle_row(1))
        self.holds(lambda: "exited with 1" in self.rig.read("serve.log"))
        self.rig.write("ready", "")
        self.holds(lambda: all(self.rig.read(name).endswith("\n") for name in routes))
        self.polls()
        told = [[f"{one['host']} {one['watch']}" for line in self.rig.read(name).splitlines()
                 for one in json.loads(line)["alerts"]] for name in routes]
        self.assertEqual(told, [["n2 hot"], ["n1 ecc-errors"], ["n2 hot"]])

    def test_the_recipe_for_apprise(self):
        bodies = []
        for port, words in ((start_receiver(self, bodies), "took it"), (free_port(), "did not take it")):
            command = [str(ROOT / "integrations/apprise/gpusonde-apprise"), self.rig.write("apprise.txt", f"json://127.0.0.1:{port}\n")]
            self.assertIn(words, self.try_out(f"[[receiver]]\nkind = 'command'\ncommand = {command}"))
        self.assertEqual([body["message"].split(":")[0] for body in bodies],
                         ["WARNING notify-test test", "RESOLVED notify-test test"])

    def test_a_mistake_is_named(self):
        for receiver, words in {self.mail("['Ops <ops@example.org>']"): "a bare address", self.mail("[]"): "'from' and 'to'",
                                self.mail("['a@b']", scheme="https"): "smtp://", self.mail("['a@b']", "user = 'a'"): "both user and password-file",
                                "[[receiver]]\nkind = 'command'": "needs a command", self.mail("['a@b']", "hosts = '!n1'"): "without '!'",
                                "[[receiver]]\nkind = 'slack'\nurl = 'http://127.0.0.1:1'\nto = 'a@b'": "has no to"}.items():
            self.assertIn(words, self.try_out(receiver))
        self.configure("kind = 'none'" + self.mail("['a@b']", "watches = ['idel']"))
        ended = subprocess.run([GPUSONDE, "config", "check", self.rig.home / "serve.toml"],
                               capture_output=True, text=True, env=self.rig.client_environment)
        self.assertIn("Did you mean 'idle'", ended.stderr)


if __name__ == "__main__":
    unittest.main()
