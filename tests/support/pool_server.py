"""`gpusonde serve` with users, for the tests of reservations."""

import json
import subprocess
import urllib.error
import urllib.request

from json_receiver import start_receiver
from node_server import DIRECT, NodeCase
from rig import GPUSONDE, uuid


class PoolCase(NodeCase):
    """The hosts n1 and n2 have two idle cards each. Each user has a home with a saved login."""

    host_count = 2

    def setUp(self):
        super().setUp()
        self.tokens, self.messages = {}, []
        self.receiver_port = start_receiver(self, self.messages)

    def tables(self, reservations="", more=""):
        return (f"kind = 'none'\nwatches = ['ecc-errors']\n[server.reservations]\n{reservations}\n[[receiver]]\nkind = 'webhook'\n"
                f"group-wait = 0\nurl = 'http://127.0.0.1:{self.receiver_port}'\n{more}")

    def open_pool(self, reservations="", more="", **options):
        self.serve(self.tables(reservations, more), **options)
        self.tokens["admin token"] = self.rig.read("data/admin-token").strip()
        for name in ("ada", "bob", "eve"):
            self.add_user(name)
            login = {"version": 1, "server": f"http://127.0.0.1:{self.port}", "token": self.tokens[name]}
            self.rig.write(f"{name}/gpusonde/login.json", json.dumps(login))

    def add_user(self, name, **more):
        self.tokens[name] = self.call("admin token", "POST", "users", {"name": name, **more})[1]["token"]

    def call(self, who, method, path, body=None, headers=None):
        """The status and the JSON. `who` is a user, or else stands for the token itself."""
        headers = {"Content-Type": "application/json", **(headers or {})}
        if who:
            headers["Authorization"] = f"Bearer {self.tokens.get(who, who)}"
        url = f"http://127.0.0.1:{self.port}" + (path if path.startswith("/") else f"/api/v1/{path}")
        data = None if body is None else json.dumps(body).encode()
        try:
            answer = DIRECT.open(urllib.request.Request(url, data, headers, method=method), timeout=60)
        except urllib.error.HTTPError as refusal:
            answer = refusal
        with answer:
            text = answer.read()
            return answer.status, json.loads(text) if answer.headers["Content-Type"] == "application/json" else text

    def reserve(self, who, expected=201, **wish):
        status, answer = self.call(who, "POST", "reservations", {"duration": "2h", **wish})
        self.assertEqual(status, expected, answer)
        return answer

    def now(self, reservation):
        """Empty once it has ended."""
        status, answer = self.call("admin token", "GET", f"reservations/{reservation['id']}")
        return answer if status == 200 else {}

    def start_as(self, who, *words, **variables):
        environment = self.rig.client_environment | {"XDG_CONFIG_HOME": f"{self.rig.home}/{who}"} | variables
        process = self.enterContext(subprocess.Popen([GPUSONDE, *words], env=environment, text=True, cwd=self.rig.home / "n1",
                                                     stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE))
        self.addCleanup(process.kill)
        return process

    def run_as(self, who, *words, code=0, typed="", **variables):
        """What it prints, stdout first."""
        process = self.start_as(who, *words, **variables)
        printed = "".join(process.communicate(typed, 60))
        self.assertEqual(process.returncode, code, printed)
        return printed

    def occupy(self, *users):
        """Each has a process on n1's card of that position."""
        self.rig.write("n1/bin/owners", "".join(f"{n + 7} 50 {user} -\n" for n, user in enumerate(users)))
        self.host.program("ps", 'cat "$here/owners"')
        self.rig.write("n1/bin/apps", "".join(f"{uuid(n)}, {n + 7}, 9000, a\n" for n in range(len(users))))

    def notices(self):
        """Those on reservations, each as "STATUS NAME USERS". After a kill, a message may come twice."""
        messages = {message["id"]: message for message in self.messages}.values()
        return [f"{one['status']} {one['watch'].removeprefix('reservation-')} {','.join(one['users'])}"
                for message in messages for one in message["alerts"] if one["watch"].startswith("reservation-")]

    def tells(self, *notices):
        """These, and after some more runs still no others."""
        self.holds(lambda: len(self.notices()) >= len(notices))
        self.polls()
        self.assertEqual(self.notices(), list(notices))
