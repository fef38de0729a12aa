"""The output for Checkmk, read by the rules that its parsers have. Checkmk itself is not run."""

import re
import unittest

from installation import Installation
from rig import AWKWARD_MODEL, row

METRIC = r"[a-z_]+=-?\d+(?:\.\d+)?"
# Checkmk drops a line that has another shape, and the state of one without a summary.
SERVICE = re.compile(rf'([0-3]) "([\w .:-]+)" (-|{METRIC}(?:\|{METRIC})*) ([^\\ ].*)')


class Checkmk(Installation):
    def services(self, output):
        """By host and name: the state, the metrics, and the lines of the text."""
        found, host, section = {}, None, None
        for line in output.removesuffix("\n").split("\n"):
            if piggyback := re.fullmatch(r"<<<<([\w.-]*)>>>>", line):
                self.assertTrue(host is None or not piggyback[1], "a block was not closed")
                host, section = piggyback[1] or None, None
            elif line.startswith("<<<"):
                section = line
            else:
                self.assertEqual(section, "<<<local:sep(0)>>>")
                self.assertRegex(line, SERVICE)
                state, name, metrics, text = SERVICE.fullmatch(line).groups()
                self.assertNotIn((host, name), found)
                found[host, name] = int(state), metrics.split("|"), text.split("\\n")
        self.assertIsNone(host)
        return found

    def test_each_card_of_each_host_is_a_service(self):
        healthy, hot, lost, down = self.add_hosts("healthy", "hot", "lost", "down")
        self.configure('[[probe]]\nhosts = ["healthy", "hot", "lost", "down"]\n')
        healthy.set_rows(row(0) + row(1, model=AWKWARD_MODEL))
        hot.heat()
        self.rig.stop(down.sshd)
        polls = [self.services(self.follow("checkmk.md", 0))]
        lost.lose()
        polls += [self.services(self.follow("checkmk.md", 0)) for _ in range(2)]

        self.assertEqual([poll["hot", "GPU 5e4c0d01"][0] for poll in polls], [0, 0, 1])
        states = {name: service[0] for name, service in polls[-1].items()}
        self.assertEqual(len(states), 11)
        self.assertEqual(
            {name: state for name, state in states.items() if state},
            {("hot", "GPU 5e4c0d01"): 1, ("lost", "GPU 5e4c0d01"): 2, ("down", "GPU host"): 3},
        )
        _, metrics, text = polls[-1]["healthy", "GPU 5e4c0d01"]
        self.assertIn("gpu_temperature=54", metrics)
        self.assertEqual(len(text), 1)
        self.assertIn("b=1;\"c' [[[local]]]", text[0])

    def test_one_host_as_a_data_source_program(self):
        (host,) = self.add_hosts("gpu1")
        host.behave(r"printf 'No\\n<<<x>>>\n<<<<y>>>>\n0 \"z\" - \377\n'; exit 1" + "\n")
        services = self.services(self.follow("checkmk.md", 1, {"$HOSTNAME$": "gpu1"}))
        self.assertEqual({name: one[0] for name, one in services.items()}, {(None, "GPU host"): 3})


if __name__ == "__main__":
    unittest.main()
