// gpusonde demo: the real client against simulated hosts.
#include "cli/command.hpp"
#include "cli/output.hpp"
#include "format/table.hpp"
#include "probe/engine.hpp"
#include "simulator/server.hpp"
#include "system/files.hpp"
#include "system/scratch_directory.hpp"

namespace gpusonde::cli {
namespace {

std::vector<simulator::Host> demo_hosts() {
  using simulator::GpuFault;
  const simulator::Gpu idle{&simulator::kA100, 0, 4};
  const simulator::Gpu busy{&simulator::kA100, 90, 61200};
  return {{"gpu1", {busy, idle}},
          {"gpu2", {busy, {&simulator::kA100, 98, 74800, GpuFault::kHot}}},
          {"gpu3", {busy, {&simulator::kA100, 0, 0, GpuFault::kLost}}}};
}

class Demo final : public Command {
 public:
  std::vector<Flag> flags() override { return {}; }
  std::string examples() const override { return "  gpusonde demo\n"; }

  int run() override {
    const simulator::Server server(demo_hosts());
    const ScratchDirectory scratch;
    const std::string key_file = scratch.path() + "/key";
    replace_file(key_file, "the key", server.client_key());
    print("These hosts and GPUs are simulated. The logins are real SSH, on loopback.\n");

    SettingsTree tree;
    const auto set = [&](const char* path, const std::string& value) {
      tree.set(path, value, "demo");
    };
    set("protocol:ssh:address", "127.0.0.1");
    set("protocol:ssh:port", std::to_string(server.port()));
    set("protocol:ssh:identity", key_file);
    set("protocol:ssh:fingerprint", server.host_key_fingerprint());
    set("protocol:ssh:known-hosts", "/dev/null");
    set("runs", "1");
    Engine engine(tree);
    for (const simulator::Host& host : demo_hosts()) {
      set("host", host.name);
      set("protocol:ssh:user", host.name);
      const std::unique_ptr<Probe> probe = engine.open(tree);
      ProbeState state;
      print("\n" +
            format_table(probe->run_and_wait(state, deadline_in(probe->settings().timeout))));
    }
    print("\nNow try a real one: gpusonde check -H HOST --format table\n");
    return 0;
  }
};

}  // namespace

std::unique_ptr<Command> make_demo() {
  return std::make_unique<Demo>();
}

}  // namespace gpusonde::cli
