"""The life of a node, and the scripts for nodes, with a real slurmctld and slurmd."""

import json
import shutil
import subprocess
import unittest

from node_server import NodeCase, enter_own_network
from rig import GPUSONDE, ROOT, eventually
from slurm_cluster import SlurmCluster
from tested_host import nccl_rows


class SlurmCase(NodeCase):
    def start_slurm(self, config=""):
        self.slurm = SlurmCluster(self.rig, self.host_count, config)
        self.addCleanup(self.slurm.end_jobs)
        self.environment = self.slurm.environment
        # scontrol is the real one, behind a script that counts.
        for name in ("sinfo", "squeue", "scontrol"):
            self.rig.write(f"commands/{name}", f"""#!/bin/sh
                {self.slurm.bin}/{name} "$@" || exit
                [ {name} != scontrol ] || echo "$2 $3" >>{self.rig.home}/updates
                while [ {name} = scontrol ] && [ -e {self.rig.home}/slow ]; do sleep 0.1; done""")
        self.acting = f"kind = 'slurm'\nact = true\nslurm.path = '{self.rig.home}/commands'\n"

    def updates(self):
        return [line.replace("nodename=", "").replace("state=", "") for line in self.rig.read("updates").splitlines()]

    def is_in(self, state, node="n1"):
        eventually(lambda: self.slurm.state(node).startswith(state))
        self.assertEqual(self.slurm.state(node)[:len(state)], state, self.rig.read("serve.log"))

    def start_job(self, node="n1"):
        self.rig.write("working", "")
        self.slurm.run("sbatch", "-w", node, "--gres=gpu:1", "-o", "/dev/null", "--wrap",
                       f"while [ -e {self.rig.home}/working ]; do sleep 0.1; done")


class Server(SlurmCase):
    def setUp(self):
        super().setUp()
        self.start_slurm()

    def crash_within_scontrol(self, count):
        """Slurm has done it, and gpusonde has not yet heard so."""
        self.holds(lambda: len(self.updates()) == count)
        self.server.kill()
        (self.rig.home / "slow").unlink()
        self.crash()

    def test_from_the_fault_to_the_return_with_a_crash_at_each_step(self):
        self.serve(self.acting)
        self.start_job()
        self.holds(lambda: self.slurm.run("squeue", "-h", "-o", "%T") == "RUNNING\n")
        self.rig.write("slow", "")
        self.host.sicken()
        self.crash_within_scontrol(1)
        self.is_in("draining|gpusonde: ecc-errors: GPU 1")
        self.host.heal()
        self.comes_to("quarantined", "the end of 1 job")
        self.crash()
        self.assertEqual(self.host.tests(), [])

        self.host.hold()
        (self.rig.home / "working").unlink()
        self.holds(self.host.tests)
        self.await_storage()
        self.crash()
        self.holds(lambda: len(self.host.tests()) == 2 and self.host.terminations() == 1)
        self.is_in("drained")
        self.rig.write("slow", "")
        self.host.hold(False)
        self.crash_within_scontrol(2)
        self.is_in("idle|none")
        steps = ["quarantined", "drained", "testing", "interrupted", "testing", "released", "resumed"]
        self.holds(lambda: self.events() == steps)
        self.assertEqual(self.updates(), ["n1 drain", "n1 resume"])

    def test_a_colleagues_drain_is_left_alone(self):
        self.serve(self.acting)
        self.slurm.run("scontrol", "update", "nodename=n1", "state=drain", "reason=new fans | ada")
        self.host.sicken()
        self.hosts[1].sicken()
        self.comes_to("quarantined")
        self.is_in("drained|gpusonde:", "n2")
        self.slurm.run("scontrol", "update", "nodename=n2", "state=drain", "reason=ticket 7")
        for host in self.hosts[:2]:
            host.heal()
            self.comes_to("quarantined", "someone else", host.name)
        self.ask("node", "release", "n[1-2]")
        self.polls()
        self.assertEqual([self.slurm.state(node) for node in ("n1", "n2")],
                         ["drained|new fans | ada", "drained|ticket 7"])
        self.assertEqual((self.updates(), self.host.tests()), (["n2 drain"], []))

    def test_the_breaker_holds_until_a_person_resets_it(self):
        self.serve(self.acting + "breaker.window = 20")
        for host in self.hosts:
            host.sicken()
        self.holds(lambda: "gpusonde breaker critical" in self.alerts() and len(self.updates()) == 2)
        self.reload(self.acting + "breaker.window = 0.1")
        self.crash()
        self.assertEqual(len(self.updates()), 2)
        self.assertIn("a reset of the breaker", self.ask("node", "list").stdout)
        self.ask("node", "reset-breaker")
        self.holds(lambda: len(self.updates()) == 3 and "gpusonde breaker critical" not in self.alerts())

    def test_a_dead_controller_and_an_unknown_node_are_alerts(self):
        self.serve(self.acting, probes="node-name = 'x{short}'")
        self.host.sicken()
        self.comes_to("quarantined", "Slurm has no node 'xn1'")
        self.rig.stop(self.slurm.controller)
        self.reload(self.acting)
        self.comes_to("quarantined", "sinfo' exited")
        self.assertIn("gpusonde scheduler critical", self.alerts())
        self.slurm.start_controller()
        self.is_in("drained|gpusonde:")
        self.holds(lambda: self.alerts() == {"n1 ecc-errors critical"})

    def test_srun_starts_a_pair(self):
        variables = " ".join(f"{name}={value}" for name, value in self.slurm.environment.items())
        for host in self.hosts:
            host.program("srun", f'{variables} exec {self.slurm.bin}/srun "$@"')
            host.program("all_reduce_perf", 'echo "# Rank $SLURM_PROCID a"\n'
                                            f"[ $SLURM_PROCID != 0 ] || echo '{nccl_rows(90)}'")
        self.configure(self.acting, probes="diag.launcher = 'srun'\ndiag.srun-mpi = 'none'")
        ended = subprocess.run([GPUSONDE, "diag", "--config", self.rig.home / "serve.toml", "--suite=fabric",
                                "--format=json"], capture_output=True, text=True, env=self.rig.client_environment)
        self.assertEqual([host["status"] for host in json.loads(ended.stdout)], ["ok"] * 3, ended.stdout)


class Scripts(SlurmCase):
    host_count = 2

    def start_with(self, key, script, more=""):
        folder = self.rig.home / "scripts"
        shutil.copytree(ROOT / "integrations/slurm", folder)
        self.start_slurm(f"{key}={folder}/{script}\n{more}")
        exports = "".join(f"export {name}={value}\n" for name, value in self.slurm.environment.items())
        self.rig.write("scripts/settings", f"""{exports}GPUSONDE={GPUSONDE} SLURM_BIN={self.slurm.bin}
            STATE_DIR={self.rig.home}/$SLURMD_NODENAME/state
            OPTIONS="--collector gpus --runs 1 --set protocol:search-path={self.rig.home}/$SLURMD_NODENAME/bin" """)
        self.host.sicken()
        self.hosts[1].heat()

    def test_the_prolog_keeps_a_job_off_a_sick_node_and_not_off_a_warm_one(self):
        self.start_with("Prolog", "prolog", "SchedulerParameters=nohold_on_prolog_fail")
        self.start_job("n1")
        self.start_job("n2")
        self.is_in("drained|gpusonde check: ")
        self.holds(lambda: sorted(self.slurm.run("squeue", "-h", "-o", "%T").split()) == ["PENDING", "RUNNING"])
        self.assertNotIn("held", self.slurm.run("squeue", "-h", "-o", "%r").lower())
        self.assertRegex(self.slurm.state("n1"), r"gpusonde check: .*GPU 1")
        self.assertRegex(self.slurm.state("n2"), r"\|none$")

    def test_the_epilog_drains_after_a_job(self):
        self.start_with("Epilog", "epilog")
        self.assertEqual(self.slurm.run("srun", "-N2", "echo", "ran"), "ran\nran\n")
        self.is_in("drained|gpusonde check: ")
        self.is_in("idle|none", "n2")

    def test_the_health_check_keeps_a_colleagues_reason(self):
        self.start_with("HealthCheckProgram", "health-check", "HealthCheckInterval=1")
        self.is_in("drained|gpusonde check: ")
        self.slurm.run("scontrol", "update", "nodename=n1", "state=drain", "reason=ada")
        calls = self.rig.read("n1/bin/calls").count("\n")
        self.holds(lambda: self.rig.read("n1/bin/calls").count("\n") > calls + 2)
        self.assertEqual((self.slurm.state("n1"), self.slurm.state("n2")), ("drained|ada", "idle|none"))


if __name__ == "__main__":
    enter_own_network()
    unittest.main()
