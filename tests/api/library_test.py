"""The library as other projects get it: installed alone, or built as a part of theirs."""

import json
import re
import subprocess
import unittest

import manual
from rig import ROOT, TREE, GpuHost, Rig

CONSUMER = """cmake_minimum_required(VERSION 3.22)
project(consumer C CXX)
set(CMAKE_CXX_STANDARD 14)
{}
add_executable(host {root}/examples/host/host.c)
target_link_libraries(host PRIVATE gpusonde::gpusonde)
add_library(plugin MODULE plugin.cpp)
target_link_libraries(plugin PRIVATE gpusonde::headers)
add_executable(old_host old_host.cpp)
target_link_libraries(old_host PRIVATE gpusonde::gpusonde)
"""


class Library(unittest.TestCase):
    def setUp(self):
        self.rig = self.enterContext(Rig())
        self.prefix = self.rig.home / "prefix"
        (self.rig.home / "work").mkdir()

    def shell(self, commands):
        environment = self.rig.client_environment | {
            "PKG_CONFIG_PATH": f"{self.prefix}/lib/pkgconfig"
        }
        options = {"env": environment, "cwd": self.rig.home / "work", "capture_output": True}
        ended = subprocess.run(["bash", "-ec", commands], text=True, **options)
        self.assertEqual(ended.returncode, 0, f"{commands}\n{ended.stdout}\n{ended.stderr}")
        return ended.stdout

    def statuses(self, command):
        return [json.loads(line)["status"] for line in self.shell(command).splitlines()]

    def install(self):
        self.shell(f"cmake --install {TREE} --component library --prefix {self.prefix}")

    def start_host(self):
        host = GpuHost(self.rig, "gpu1")
        host.heat()
        config = self.rig.write("config", host.ssh_config())
        settings = {"collectors": "gpus", "protocol:ssh:config": config}
        return config, json.dumps(settings), json.dumps(settings | {"host": "gpu1"})

    def build_consumer(self, way, *options):
        self.rig.write("work/consumer/CMakeLists.txt", CONSUMER.format(way, root=ROOT))
        self.rig.write("work/consumer/plugin.cpp", "#include <gpusonde/collector.hpp>\n")
        self.rig.write(
            "work/consumer/old_host.cpp",
            "#include <gpusonde/probe.h>\nstatic_assert(__cplusplus < 201700, \"\");\nint main() {}\n",
        )
        self.shell(f"cmake -G Ninja -S consumer -B b {' '.join(options)} && cmake --build b -j 2")
        self.assertEqual(self.statuses(f"b/host '{self.start_host()[2]}'"), ["ok", "ok", "warning"])

    def test_the_component_has_only_the_library_and_cmake_finds_it(self):
        self.install()
        self.assertEqual({path.name for path in self.prefix.iterdir()}, {"include", "lib"})
        self.assertEqual(
            {path.name for path in (self.prefix / "lib").iterdir() if path.is_dir()},
            {"cmake", "gpusonde", "pkgconfig"},
        )
        needed = self.shell(f"ldd {self.prefix}/lib/libgpusonde.so")
        self.assertNotRegex(needed, "sqlite|curl|microhttpd|spdlog|jemalloc")
        self.build_consumer("find_package(gpusonde REQUIRED)", f"-DCMAKE_PREFIX_PATH={self.prefix}")

    def test_each_example_builds_by_its_own_line_and_runs(self):
        self.install()
        for name in ("host", "many", "own_session"):
            source = (ROOT / f"examples/{name}/{name}.c").read_text()
            self.rig.write(f"work/{name}.c", source)
            self.shell(re.search(r"^ \*   (cc .*)", source, re.M)[1])
        config, defaults, settings = self.start_host()
        self.assertEqual(self.statuses(f"./host '{settings}'"), ["ok", "ok", "warning"])
        self.assertEqual(self.statuses(f"./own_session gpu1 3 0 {config}"), ["ok", "ok", "warning"])
        self.assertEqual(self.statuses(f"./many '{defaults}' gpu1 gpu1"), ["ok", "ok"])

    def test_the_code_in_the_manual_runs(self):
        self.install()
        self.start_host()
        self.rig.write("work/manual.c", manual.blocks("embedding.md", "c")[0])
        self.shell("cc -Wall -Werror manual.c $(pkg-config --cflags --libs gpusonde) -o manual")
        self.assertEqual(self.statuses("PATH=~/gpu1/bin:$PATH ./manual"), ["ok"])

    def test_fetch_content_builds_it_without_the_server_s_libraries(self):
        # A repository of the files as they are now, whether or not they are committed.
        self.shell(
            f"mkdir source && cd source && cp -r {ROOT}/{{CMakeLists.txt,cmake,include,plugins,src}} ."
            " && git init -q -b main && git add . && git -c user.name=a -c user.email=a commit -qm a"
        )
        way = manual.blocks("embedding.md", "cmake")[0].replace(
            "/path/to/gpusonde", f"file://{self.rig.home}/work/source"
        )
        absent = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("SQLite3", "CURL", "spdlog")]
        self.build_consumer(way, "-DGPUSONDE_UNITY=ON", *absent)
        cache = self.rig.read("work/b/CMakeCache.txt")
        self.assertNotRegex(cache, "microhttpd|dygraphs|toml|jemalloc")
        self.assertIn("CMAKE_BUILD_TYPE:STRING=\n", cache)


if __name__ == "__main__":
    unittest.main()
