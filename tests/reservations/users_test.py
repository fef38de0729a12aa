"""Users, tokens, a proxy, the saved login, and who may call each route."""

import json
import os
import re
import shutil
import sqlite3
import unittest
from contextlib import closing

from pool_server import PoolCase
from rig import ROOT

NOBODY, READER, USER, ADMIN = range(4)
# Every other route needs a reader for GET, and an admin for anything else.
EXCEPTIONS = {
    "GET /healthz": NOBODY, "GET /api/v1/openapi.json": NOBODY, "GET /*": NOBODY, "GET /api/v1/users": USER,
    "POST /api/v1/users/*/tokens": USER, "DELETE /api/v1/tokens/*": USER, "POST /api/v1/reservations": USER,
    "DELETE /api/v1/reservations/*": USER, "POST /api/v1/reservations/*/extend": USER, "POST /api/v1/reservations/*/renew": USER,
}


class Users(PoolCase):
    def test_who_may_call_each_route(self):
        self.open_pool()
        self.add_user("root", role="admin")
        self.add_user("wall", role="reader")
        shared = "a-shared-token-for-readers"
        self.rig.write("serve.toml", self.rig.read("serve.toml").replace(
            "[server]", f"[server]\ntoken-file = '{self.rig.write('token', shared)}'"))
        self.server.kill()
        self.server.wait()
        self.start()
        routes = re.findall(r'Route\{"(\w+)", "([^"]+)"', (ROOT / "src/server/http/routes.cpp").read_text())
        self.assertGreater(len(routes), 35)
        callers = {"": NOBODY, "wrong": NOBODY, shared: READER, "wall": READER, "ada": USER, "root": ADMIN, "admin token": ADMIN}
        for method, pattern in routes:
            needed = EXCEPTIONS.get(f"{method} {pattern}", READER if method == "GET" else ADMIN)
            path = pattern.replace("*", "ada" if pattern.endswith("/tokens") else "x")
            for who, role in callers.items():
                status, _ = self.call(who, method, path, {} if method == "POST" else None)
                refusal = 403 if who in ("wall", "ada") else 401
                self.assertEqual(status if status in (401, 403) else None, refusal if role < needed else None, (who, method, path))

    def test_only_its_owner_or_an_admin_changes_a_reservation_or_a_token(self):
        self.open_pool()
        path = "reservations/" + self.reserve("ada")["id"]
        token = "tokens/" + self.call("ada", "GET", "users")[1][0]["tokens"][0]["id"]
        for call in [("POST", path + "/extend", {"duration": "1h"}), ("POST", path + "/renew", {}), ("DELETE", path),
                     ("POST", "users/ada/tokens", {}), ("DELETE", token), ("POST", "reservations", {"user": "ada", "duration": "1h"})]:
            self.assertEqual(self.call("bob", *call)[0], 403, call)
            self.assertLess(self.call("admin token", *call)[0], 300, call)
        self.assertEqual([one["name"] for one in self.call("bob", "GET", "users")[1]], ["bob"])
        self.tells("news dropped ada")

    def test_tokens_are_kept_as_hashes_and_revoked_for_good(self):
        self.open_pool()
        second = self.run_as("ada", "user", "token", "ada").split()[0]
        first_id = re.search(r"ada +user +(\w+)", self.run_as("ada", "user", "list"))[1]
        self.run_as("ada", "user", "revoke", first_id)
        self.reserve("bob")
        self.assertEqual(self.ask("user", "remove", "bob").returncode, 0)
        self.crash()
        self.assertEqual([self.call(who, "GET", "me")[0] for who in ("ada", "bob", second)], [401, 401, 200])
        self.assertEqual(self.api("reservations"), [])
        stored = b"".join(file.read_bytes() for file in (self.rig.home / "data").iterdir()) + self.rig.read("serve.log").encode()
        for token in (second, self.tokens["eve"]):
            self.assertNotIn(token.encode(), stored)
        self.assertIn("'gpusonde user token eve'", self.ask("user", "add", "eve").stderr)
        for name in ("", "-x", "a b", "a/b", "<b>", "x" * 65):
            self.assertEqual(self.call("admin token", "POST", "users", {"name": name})[0], 400, name)

    def test_a_proxy_is_believed_only_from_its_address(self):
        proxy = "[server.proxy]\nheader = 'Remote-User'\naddresses = ['%s']"
        self.open_pool(more=proxy % "192.0.2.7")
        self.add_user("root", role="admin")

        def me(name):
            return self.call("", "GET", "me", headers={"Remote-User": name})[1]

        self.assertEqual(me("root"), {"role": "reader", "has_token": False})
        self.reload(self.tables(more=proxy % "::ffff:127.0.0.1"))
        self.assertEqual([me(name)["role"] for name in ("root", "zoe", "zoe, root")], ["admin", "user", "reader"])
        token = self.call("", "POST", "users/zoe/tokens", {}, {"Remote-User": "zoe"})[1]["token"]
        self.assertEqual(self.reserve(token)["user"], "zoe")

    def test_a_login_serves_later_commands_and_its_token_goes_nowhere_else(self):
        self.open_pool()
        url, file = f"127.0.0.1:{self.port}", self.rig.home / "new/gpusonde/login.json"
        self.assertIn("does not know that token", self.run_as("new", "login", url, typed="wrong", code=3))
        self.assertFalse(file.exists())
        self.assertIn("as ada (user)", self.run_as("new", "login", url + "/#/usage", typed=self.tokens["ada"] + "\r\n"))
        self.assertEqual(file.stat().st_mode & 0o777, 0o600)
        for command in ("status", "who", "free", "usage", "history", "reservations", "node"):
            self.run_as("new", command)
        self.assertIn("own token", self.run_as("new", "reserve", "--for=1h", f"--server=localhost:{self.port}", code=3))
        self.assertIn("--no-server", self.run_as("new", "status", "n9", code=3))
        self.assertIn("no hosts", self.run_as("new", "status", "--no-server", code=3))
        logins = self.host.logins()
        self.run_as("new", "status", "n1", "-F", self.ssh_config, "--collector=gpus")
        self.assertEqual(self.host.logins(), logins + 1)
        self.run_as("new", "logout")
        self.assertIn("gpusonde login", self.run_as("new", "reservations", code=3))
        self.assertIn("n2", self.run_as("new", "free", GPUSONDE_SERVER=url))

    def test_every_change_is_in_the_history_with_its_author(self):
        self.open_pool()
        self.add_user("root", role="admin")
        silence = self.call("root", "POST", "silences", {"host": "n1", "duration": "1h"})[1]
        self.call("root", "DELETE", "silences/" + silence["id"])
        self.call("root", "POST", "hosts/n1/forget", {})
        self.call("root", "POST", "nodes", {"action": "quarantine", "hosts": ["n2"], "reason": "cables", "by": "mallory"})
        self.call("root", "DELETE", "users/eve")
        self.polls()
        mine = self.reserve("ada")
        self.run_as("ada", "extend", mine["id"], "--for", "1h")
        self.call("root", "DELETE", "reservations/" + mine["id"])
        wanted = {"By root " + name for name in "silence-added silence-ended forget quarantined user-removed dropped".split()}
        wanted |= {"By the admin token user-added", "By ada granted", "By ada extended"}
        self.holds(lambda: wanted <= {f"{one['message'].split(':')[0]} {one['name']}" for one in self.api("events")})

    def test_what_version_1_stored_opens_whole(self):
        samples = ROOT / "fixtures/reservations"
        self.open_pool()
        self.rig.stop(self.server)
        with closing(sqlite3.connect(self.rig.home / "data/state.db")) as state, state:
            for kind, key in {"user": "name", "reservation": "id"}.items():
                text = (samples / f"{kind}-version-1.json").read_text()
                state.execute("INSERT INTO state VALUES (?, ?, ?)", (kind, json.loads(text)[key], text))
            news = (samples / "news-version-1.json").read_text()
            state.execute("INSERT INTO state VALUES ('news webhook', '0000000000000000', ?)", [news])
        self.start()
        self.tells("news dropped zoe")
        told = self.messages[0]["alerts"][0]
        self.assertEqual({key: told[key] for key in ("since", "message")}, {key: json.loads(news)[key] for key in ("since", "message")})
        os.makedirs(self.rig.home / "zoe/gpusonde")
        saved = shutil.copy(samples / "login-version-1.json", self.rig.home / "zoe/gpusonde/login.json")
        self.rig.write(saved, self.rig.read(saved).replace("9840", str(self.port)))
        self.assertIn("as zoe (admin)", self.run_as("zoe", "login"))
        stored = json.loads((samples / "reservation-version-1.json").read_text())
        shown = self.now(stored)
        self.assertGreater(len(shown), 14)
        self.assertEqual(shown, {key: stored[key] for key in shown})


if __name__ == "__main__":
    unittest.main()
