"""Holds the source to its layers, and keeps the host from knowing one vendor's plugin."""

import json
import re
import subprocess
import unittest
from pathlib import Path

from rig import GPUSONDE

ROOT = Path(__file__).resolve().parents[2]
LAYERS = ["base", "model", "config", "remote", "engine", "output", "server", "cli"]
# Each library's header, and the folders that may include it.
LIBRARIES = {
    "ev.h": ["src/base/event_loop"],
    "libssh": ["src/remote/ssh/", "tools/simulator/"],
    "sqlite3": ["src/server/store/"],
    "curl": ["src/server/notify/"],
    "microhttpd": ["src/server/http/http"],
    "libdeflate": ["src/base/gzip"],
    "zlib": ["src/base/gzip"],
}


def sources(folder):
    return {str(path.relative_to(ROOT)): path.read_text() for path in (ROOT / folder).rglob("*.?pp")}


def included_folders(text):
    return set(re.findall(r'^#include "([^/"]+)/', text, re.M))


class Layers(unittest.TestCase):
    def test_the_source_has_only_these(self):
        folders = [path.name for path in (ROOT / "src").iterdir() if path.is_dir()]
        self.assertEqual(sorted(folders), sorted(LAYERS))

    def test_each_includes_only_those_before_it(self):
        for position, layer in enumerate(LAYERS):
            allowed = {*LAYERS[: position + 1], *(["simulator"] if layer == "cli" else [])}
            for name, text in sources(f"src/{layer}").items():
                self.assertLessEqual(included_folders(text), allowed, name)

    def test_the_simulator_knows_nothing_above_the_transport(self):
        for name, text in sources("tools").items():
            self.assertLessEqual(included_folders(text), {*LAYERS[:4], "simulator"}, name)

    def test_a_plugin_includes_no_layer(self):
        for name, text in sources("plugins").items():
            self.assertFalse(included_folders(text) & set(LAYERS), name)

    def test_each_library_has_one_home(self):
        for name, text in {**sources("src"), **sources("tools")}.items():
            for library, homes in LIBRARIES.items():
                if f"#include <{library}" in text:
                    self.assertTrue(name.startswith(tuple(homes)), f"{library} in {name}")

    def test_the_host_looks_up_no_collector_or_output_by_name(self):
        described = subprocess.check_output([GPUSONDE, "describe", "--format", "json"])
        collectors = json.loads(described)["collectors"]
        names = {*collectors, *(one["name"] for each in collectors.values() for one in each["outputs"])}
        self.assertIn("temperature", names)
        lookup = re.compile(r'\b(?:result(?:\.|->)find|cell|index_of)\("([a-z-]+)"')
        for name, text in sources("src").items():
            if not name.startswith("src/output/compat/"):
                self.assertFalse(set(lookup.findall(text)) & names, name)
                self.assertNotIn('"GPU-"', text, name)
                self.assertNotIn("collections.front()", text, name)

    def test_nor_does_the_console(self):
        for path in (ROOT / "console").glob("*.js"):
            if path.name != "compat.js":
                self.assertNotRegex(path.read_text(), r"collectors(\.\w|\[\")", path.name)


if __name__ == "__main__":
    unittest.main()
