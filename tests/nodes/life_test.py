"""The life of a node in a real server, with a command in place of a scheduler."""

import json
import os
import sqlite3
import subprocess
import unittest

from node_server import NodeCase
from rig import GPUSONDE, ROOT
from tested_host import idle_row, nccl_rows


class Life(NodeCase):
    host_count = 4

    def setUp(self):
        super().setUp()
        home = self.rig.home
        program = self.rig.write("site", f"""#!/bin/sh
            [ ! -e {home}/down ] || {{ echo 'no controller' >&2; exit 1; }}
            case $1 in jobs) cat {home}/jobs-$2 2>/dev/null || true;; *) echo "$1 $2" >>{home}/calls;; esac""")
        self.dry = f"kind = 'command'\ncommand = '{program}'\n"
        self.acting = self.dry + "act = true\n"

    def calls(self):
        return self.rig.read("calls").splitlines()

    def fail_and_heal(self, host):
        host.sicken()
        self.holds(lambda: self.node(host.name)["drained"])
        host.heal()

    def test_without_act_it_only_says_what_it_would_do(self):
        self.serve(self.dry + "test-every = 1")
        self.host.sicken()
        self.comes_to("quarantined", "its alert")
        self.assertIn("act = true", self.ask("node", "retest", "n1").stderr)
        self.host.heal()
        self.comes_to("in-service")
        self.assertEqual(self.steps(), ["quarantined", "would-drain", "released"])
        self.assertEqual((self.calls(), self.host.tests()), ([], []))

    def test_a_failed_retest_or_a_third_fault_needs_repair(self):
        self.serve(self.acting)
        self.host.set_dcgm(severity=2)
        self.fail_and_heal(self.host)
        self.comes_to("needs-repair")
        self.await_storage()
        self.crash()
        self.assertEqual(self.alerts(), {"n1 needs-repair warning"})
        self.assertEqual(self.free_hosts(), ["n2", "n3", "n4"])
        self.assertIn('gpusonde_node_state{host="n1",state="needs-repair"} 1', self.get("/metrics"))
        self.host.set_dcgm()
        for _ in range(2):
            self.ask("node", "retest", "n1")
            self.holds(lambda: not self.node()["drained"] and self.node()["state"] == "in-service")
            self.fail_and_heal(self.host)
        self.comes_to("needs-repair")
        self.assertIn("third time", self.node()["reason"])
        self.assertEqual(self.calls(), ["drain n1", "resume n1"] * 2 + ["drain n1"])

    def test_one_host_that_comes_and_goes_trips_no_breaker(self):
        self.serve("kind = 'none'")
        for _ in range(3):
            self.host.sicken()
            self.comes_to("quarantined")
            self.host.heal()
            self.comes_to("in-service")
            self.assertEqual(self.ask("node", "release", "n1").returncode, 0)
        self.crash()
        self.hosts[1].sicken()
        self.comes_to("quarantined", host="n2")
        self.hosts[2].sicken()
        self.comes_to("in-service", "the breaker", host="n3")

    def test_a_retest_without_the_failed_test_releases_nothing(self):
        self.serve(self.acting)
        self.host.set_dcgm(severity=2)
        self.fail_and_heal(self.host)
        self.comes_to("needs-repair")
        self.host.program("all_reduce_perf", f"echo '# Rank 0 a\n# Rank 1 a\n{nccl_rows(230)}'")
        self.rig.write("serve.toml", self.rig.read("serve.toml").replace('tests = "dcgm"', 'tests = "nccl"'))
        self.await_storage()
        self.crash()
        self.ask("node", "retest", "n1")
        self.holds(lambda: "It passed nccl. But the tests that it had failed were not run again: dcgm" in self.node()["reason"])
        self.assertEqual((self.node()["state"], self.calls()), ("needs-repair", ["drain n1"]))

    def test_a_test_that_proves_nothing_is_told_of_and_tried_again(self):
        self.serve(self.acting + "retry-after = 1")
        self.host.set_dcgm(severity=5)
        self.fail_and_heal(self.host)
        self.holds(lambda: len(self.host.tests()) > 1 and self.alerts() == {"n1 unproved warning"})
        self.host.set_dcgm()
        self.holds(lambda: self.calls() == ["drain n1", "resume n1"] and not self.alerts())

    def test_a_person_holds_a_host_and_cannot_release_a_sick_one(self):
        self.serve("kind = 'none'\nact = true")
        self.assertIn("--reason", self.ask("node", "quarantine", "n1").stderr)
        self.assertIn("does not watch 'n9'", self.ask("node", "quarantine", "n1,n9", "--reason=x").stderr)
        self.assertIn("n2: quarantined", self.ask("node", "quarantine", "n[1-3]", "--reason", "cables").stdout)
        self.assertEqual(self.free_hosts(), ["n4"])
        self.crash()
        self.assertEqual((self.free_hosts(), self.host.tests()), (["n4"], []))
        self.assertRegex(self.ask("status").stdout, r"(?s)withheld.*Out of service: n\[1-3\]")
        self.host.sicken()
        self.holds(self.alerts)
        self.assertIn("still stands", self.ask("node", "release", "n[1-2]").stderr)
        self.ask("node", "release", "n2")
        self.ask("node", "retest", "n3")
        self.holds(lambda: self.free_hosts() == ["n2", "n3", "n4"])
        self.holds(lambda: self.events("n3") == ["quarantined", "retest", "testing", "released"])
        self.assertIn("admin token", self.node("n2")["by"])
        direct = subprocess.run([GPUSONDE, "free", "--config", self.rig.home / "serve.toml"],
                                capture_output=True, text=True, env=self.rig.client_environment)
        self.assertIn("--server", direct.stderr)

    def test_what_is_unreachable_unknown_or_only_a_warning_is_not_drained(self):
        self.serve(self.acting, probes="watch.unreachable.after = 0\nruns = 1")
        self.hosts[1].behave("echo garbage; exit 0")
        self.hosts[2].set_rows(idle_row(0, 85) + idle_row(1))
        self.rig.stop(self.host.sshd)
        self.crash()
        self.holds(lambda: self.alerts() >= {"n1 unreachable critical", "n3 hot warning"})
        self.assertEqual(self.calls(), [])
        self.reload(self.acting + "watches = ['hot']", probes="runs = 1")
        self.hosts[3].sicken()
        self.polls()
        self.holds(lambda: self.calls() == ["drain n3"])

    def test_new_hosts_pass_first_and_a_reload_disturbs_no_test(self):
        self.serve(self.acting + "test-new = true", hosts="n4")
        self.host.hold()
        self.reload(self.acting + "test-new = true")
        self.holds(self.host.tests)
        self.reload(self.acting + "test-new = true")
        self.host.hold(False)
        self.holds(lambda: sorted(self.calls()) == [f"{verb} n{n}" for verb in ("drain", "resume") for n in (1, 2, 3)])
        self.assertEqual([len(host.tests()) for host in self.hosts], [1, 1, 1, 0])

    def test_a_routine_test_raises_no_page_and_yields_to_a_job(self):
        self.host.hold()
        self.hosts[1].set_dcgm(severity=6)
        self.rig.write("jobs-n3", "812\n")
        self.serve(self.acting + "test-every = '1d'", probes="runs = 1")
        self.holds(self.host.tests)
        self.host.set_rows(idle_row(0, 88) + idle_row(1))
        self.comes_to("needs-repair", host="n2")
        self.polls()
        self.assertEqual(self.alerts(), {"n2 needs-repair warning"})
        self.assertNotIn("n1", self.free_hosts())
        self.rig.write("jobs-n1", "813\n")
        self.comes_to("in-service")
        self.assertEqual((self.host.terminations(), self.hosts[2].tests()), (1, []))
        self.assertEqual(self.calls(), ["drain n2"])

    def test_diag_tells_the_server_of_its_load(self):
        self.serve("kind = 'none'", probes="runs = 1")
        self.assertEqual(self.ask("diag", "n1", "--test=dcgm", "--config", f"{self.rig.home}/serve.toml").returncode, 0)
        for host in self.hosts[:2]:
            host.set_rows(idle_row(0, 88) + idle_row(1))
        self.polls()
        self.assertEqual(self.alerts(), {"n2 hot warning"})
        self.assertNotIn("n1", self.free_hosts())
        self.host.sicken()
        self.comes_to("quarantined")

    def test_scheduled_pairs_take_out_the_bad_host(self):
        for host in self.hosts:
            host.program("all_reduce_perf", "exit 1")
            host.program("mpirun", "for n in 0 1 2 3; do echo \"# Rank $n a\"; done\n"
                                   f"case $4 in *n3*) echo '{nccl_rows(20)}';; *) echo '{nccl_rows(90)}';; esac")
        self.serve(self.acting + "test-pairs-every = '1d'")
        self.comes_to("needs-repair", host="n3")
        self.holds(lambda: self.calls() == ["drain n3"] and self.free_hosts() == ["n1", "n2", "n4"])

    def test_a_scheduler_that_is_down_is_an_alert_and_is_tried_again(self):
        self.serve(self.acting)
        self.rig.write("down", "")
        self.host.sicken()
        self.holds(lambda: "gpusonde scheduler critical" in self.alerts())
        self.assertIn("no controller", self.ask("node", "list").stdout)
        os.remove(self.rig.home / "down")
        self.holds(lambda: self.calls() == ["drain n1"] and self.alerts() == {"n1 ecc-errors critical"})

    def test_a_stale_alert_keeps_a_host_from_being_released(self):
        self.serve(self.acting)
        self.host.sicken()
        self.holds(self.calls)
        self.host.behave("exit 1")
        self.crash()
        self.assertIn("still stands", self.ask("node", "release", "n1").stderr)

    def test_a_call_that_works_and_then_fails_is_not_trusted(self):
        self.serve(self.acting)
        script = self.rig.read("site")
        self.rig.write("site", script + "\n[ $1 != drain ]")
        self.ask("node", "quarantine", "n1", "--reason=x")
        self.holds(self.calls)
        self.rig.write("site", script + "\n[ $1 = jobs ]")
        self.ask("node", "release", "n1")
        self.holds(lambda: "resume n1" in self.calls())
        self.rig.write("site", script)
        self.ask("node", "quarantine", "n1", "--reason=x")
        self.holds(lambda: self.calls()[-1] == "drain n1" and self.node()["drained"])

    def test_a_reload_can_change_the_kind_stop_the_acting_or_take_the_scheduler_away(self):
        self.serve("kind = 'none'\nact = true")
        self.host.set_dcgm(severity=2)
        self.fail_and_heal(self.host)
        self.comes_to("needs-repair")
        self.reload(self.acting)
        self.holds(lambda: self.calls() == ["drain n1"] and self.node()["drained"])

        script = self.rig.read("site")
        self.rig.write("site", f"#!/bin/sh\nwhile [ -e {self.rig.write('slow', '')} ]; do sleep 0.1; done\n{script}")
        self.ask("node", "quarantine", "n[2-4]", "--reason=x")
        self.reload(self.dry)
        os.remove(self.rig.home / "slow")
        self.polls()
        self.assertLessEqual(len(self.calls()), 2, "only the errand that was under way may end")
        self.reload("kind = 'none'")
        self.holds(lambda: self.steps()[-1] == "left-behind")

        self.rig.write("serve.toml", self.rig.read("serve.toml").split("[scheduler]")[0])
        self.crash()
        self.assertEqual((self.alerts(), self.api("nodes")), (set(), []))

    def test_a_new_node_name_is_drained_though_the_old_one_is_under_way(self):
        self.serve(self.acting)
        self.rig.write("site", self.rig.read("site") + f"\nwhile [ $1 = drain -a -e {self.rig.write('slow', '')} ]; do sleep 0.1; done")
        self.host.sicken()
        self.holds(self.calls)
        self.reload(self.acting, probes="node-name = 'x{short}'")
        os.remove(self.rig.home / "slow")
        self.holds(lambda: self.calls() == ["drain n1", "drain xn1"] and "left-behind" in self.steps())

    def test_a_retest_of_a_busy_host_says_what_it_waits_for(self):
        self.host.use((0, "train", "-"))
        self.serve(self.acting)
        self.assertIn("without jobs", self.ask("node", "retest", "n1").stdout)
        self.host.use()
        self.holds(lambda: self.steps() == ["retest", "testing", "passed"])

    def test_a_routine_test_that_cannot_run_is_told_of(self):
        self.host.set_dcgm(severity=5)
        self.serve(self.acting + "test-every = '1d'")
        self.holds(lambda: self.alerts() == {"n1 unproved warning"} and len(self.free_hosts()) == 4)

    def test_a_server_that_stops_ends_its_tests(self):
        self.host.hold()
        self.serve(self.acting)
        self.ask("node", "retest", "n1")
        self.holds(self.host.tests)
        self.server.terminate()
        self.assertEqual(self.server.wait(), 0)
        self.holds(self.host.terminations)

    def test_the_first_stored_version_opens(self):
        self.serve(self.acting)
        self.rig.stop(self.server)
        with sqlite3.connect(self.rig.home / "data/state.db") as state:
            for kind, key, value in json.loads((ROOT / "fixtures/nodes/version-1.json").read_text())["rows"]:
                state.execute("INSERT OR REPLACE INTO state VALUES (?, ?, ?)", (kind, key, json.dumps(value)))
        state.close()
        self.start()
        self.polls()
        node = self.node()
        self.assertEqual((node["state"], node["last_test"]["status"]), ("needs-repair", "critical"))
        self.assertTrue(self.api("scheduler")["breaker"]["tripped"])
        self.assertIn("In service: n[2-4]", self.ask("node", "list").stdout)
        self.ask("node", "release", "n1")
        self.holds(lambda: self.calls() == ["resume n1"])

    def test_a_wrong_scheduler_is_named_with_its_line(self):
        for lines, words in {"": "needs a kind", "kind = 'pbs'": "one of slurm", "kind = 'command'": "a command",
                             "kind = 'none'\nbreaker.share = 0.1": '"10%"', "kind = 'none'\nakt = 1": "scheduler:act",
                             "kind = 'slurm'\nkubernetes.evict = true": "for the kind kubernetes",
                             "kind = 'kubernetes'": "outside a pod"}.items():
            self.configure(lines)
            ended = subprocess.run([GPUSONDE, "config", "check", self.rig.home / "serve.toml"],
                                   capture_output=True, text=True, env=self.rig.client_environment)
            self.assertRegex(ended.stderr, r"line \d+ of", lines)
            self.assertIn(words, ended.stderr)


class Demo(NodeCase):
    host_count = 1

    def test_a_node_fails_is_drained_and_tested_and_returns(self):
        self.rig.start("serve.log", [GPUSONDE, "demo", "--serve", "--listen", f"127.0.0.1:{self.port}"])
        self.holds(lambda: "NODE gpu10 resumed" in self.rig.read("serve.log"))
        self.holds(lambda: self.steps("gpu10") == ["quarantined", "drained", "testing", "released", "resumed"])


if __name__ == "__main__":
    unittest.main()
