// fleet_sweeps SSH_CONFIG HOSTS_FILE [PATH=VALUE...]: sweeps on kept connections, as `top` makes
// them, with the `gpus` collector and its watches.
#include "base/limits.hpp"
#include "config/host_list.hpp"
#include "engine/poller/file_states.hpp"
#include "engine/poller/poller.hpp"
#include "meter.hpp"

namespace gpusonde::bench {
namespace {

void run(const std::vector<std::string>& arguments) {
  SettingsTree tree;
  tree.set("protocol:ssh:config", arguments.at(0), "the benchmark");
  tree.set("runs", "1", "the benchmark");
  tree.set("collectors", "gpus", "the benchmark");
  for (size_t i = 2; i < arguments.size(); ++i) tree.assign(arguments[i], "the benchmark");
  Engine engine(tree);
  print_peak_memory("empty");

  FileStates states(StateOwner::kViews);
  std::optional<Poller> fleet;
  const auto sweep = [&] {
    fleet->sweep();
    engine.loop().run_until([&] { return fleet->unfinished() == 0; });
  };
  measure("cold", 1, [&] {
    HostList list;
    list.add_file(read_file(arguments.at(1), "the hosts file", limits::kStoredBytes),
                  "the hosts file");
    std::vector<ProbeSettings> probes;
    for (const ListedHost& host : list.hosts()) {
      tree.set("host", host.name, "the benchmark");
      probes.push_back(engine.compile_own(tree));
    }
    fleet.emplace(engine, states, Poller::Options{.keeps_connections = true});
    fleet->set_hosts(std::move(probes));
    fleet->add_sink([](const Poller::Run& ended) {
      const Collection& gpus = ended.result->collections.front();
      if (gpus.records.size() != 8)
        throw UserError(gpus.failure ? gpus.failure->message() : "GPUs are missing.");
    });
    sweep();
  });
  measure("warm", kWarmSweeps, sweep);
  print_peak_memory("peak");
}

}  // namespace
}  // namespace gpusonde::bench

int main(int argc, char** argv) {
  try {
    gpusonde::bench::run({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    static_cast<void>(std::fputs(error.what(), stderr));
    return 1;
  }
}
