#include "real_smi/stage.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "engine/probe/engine.hpp"
#include "output/formats/json_read.hpp"

namespace gpusonde::test {

Stage::Stage(std::string version) : version_(std::move(version)) {
  std::filesystem::remove(workspace.path("bin/nvidia-smi"));
  std::filesystem::create_symlink(SOURCE_DIR "/tests/real_smi/nvidia-smi",
                                  workspace.path("bin/nvidia-smi"));
  workspace.write("bin/grep", R"(#!/bin/sh
case $3 in /proc/sys/kernel/random/*) PATH=/usr/bin:/bin exec grep "$@" ;; esac
case $* in *ostyp*) echo /proc/sys/kernel/ostype:Linux ;; esac
case $3 in
  /sys/bus/pci/devices/*) exec cat "${0%/*}/bus" ;;
  /proc/[0-9]*/comm) exec cat "${0%/*}/daemons" ;;
  /sys/* | /proc/self/* | /proc/driver/* | /proc/sys/*) exit 2 ;;
esac
PATH=/usr/bin:/bin exec grep "$@"
)");
  workspace.write("bin/daemons",
                  "/proc/1/comm:systemd\n/proc/2/comm:kthreadd\n/proc/9/comm:nv-fabricmanage\n");
  workspace.write("bin/ps", "#!/bin/sh\necho '4242 3600 user1 0::/user.slice'\n");
}

void Stage::play(const std::string& scene) const {
  workspace.write("bin/playing",
                  fmt::format("{} {}/tests/real_smi/scenes/{} {}/nvml {}\n", version_, SOURCE_DIR,
                              scene, BINARY_DIR, kRealSmi.string()));
  const bool is_guest = scene.starts_with("vgpu");
  const bool is_baseboard = !is_guest && !scene.starts_with("bridged") && scene != "not-supported";
  std::string bus;
  const auto add = [&](const std::string& slots, const char* pci_class, const char* driver) {
    for (const std::string& slot : split(slots, " ")) {
      bus += fmt::format(
          "/sys/bus/pci/devices/0000:{0}:00.0/class:{1}\n"
          "/sys/bus/pci/drivers/{2}/0000:{0}:00.0/vendor:0x10de\n",
          slot, pci_class, driver);
    }
  };
  add(is_guest ? "07" : "07 0a 47 4d 87 8d b7 bd", "0x030200", "nvidia");
  if (is_baseboard) add("c4 c5 c6 c7 c8 c9", "0x068000", "nvidia-nvswitch");
  workspace.write("bin/bus", bus);
}

Ended Stage::check(const Words& more) const {
  workspace.write("bin/calls", "");
  Words command = server.command() + server.login_flags();
  // The server's command names the collector `gpus`, which the defaults include.
  return workspace.run(command + kAsInViews + more);
}

size_t Stage::starts() const {
  const std::string calls = workspace.read("bin/calls");
  return static_cast<size_t>(std::count(calls.begin(), calls.end(), '\n'));
}

Result result_in(const Ended& ended) {
  static const Engine engine{SettingsTree()};
  return results_from_json("[" + split(ended.out, "\n").back() + "]", engine.plugins().manifests())
      .at(0);
}

}  // namespace gpusonde::test
