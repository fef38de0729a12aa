// gpusonde simulate: made-up hosts to try the other commands on.
#include <fmt/format.h>

#include <csignal>
#include <filesystem>

#include "base/descriptor_limit.hpp"
#include "base/error.hpp"
#include "base/scratch_directory.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/output.hpp"
#include "simulator/fleets.hpp"
#include "simulator/server.hpp"

namespace gpusonde::cli {
namespace {

constexpr int64_t kMostHosts = 10'000;

class Simulate final : public Command {
 public:
  std::vector<Flag> flags() override {
    return {text_flag("--hosts", "N",
                      "This many servers of 8 GPUs, up to 10000, in place of the demo's small lab",
                      count_),
            switch_flag("--mixed", "Add hosts with AMD cards, MIG and unified memory", is_mixed_),
            list_flag("--fault", "HOSTS=FAULT", "One of " + joined(simulator::fault_names(), ", "),
                      faults_),
            text_flag("--dir", "DIR",
                      "A new directory for its keys and ssh_config (a temporary one)", directory_)};
  }

  std::string examples() const override {
    return "  gpusonde simulate --dir /tmp/sim &\n"
           "  gpusonde top -F /tmp/sim/ssh_config --hosts-file /tmp/sim/hosts\n"
           "  gpusonde simulate --hosts 2000 --fault 'sim[00007-00009]=hung'\n";
  }

  int run() override {
    const int64_t count = parse_integer(count_).value_or(0);
    if (!count_.empty() && (count < 1 || count > kMostHosts)) {
      throw UserError("--hosts needs a number from 1 to 10000, and not " + in_quotes(count_) + ".");
    }
    std::vector<simulator::Host> hosts =
        count_.empty() ? simulator::small_lab() : simulator::cluster(static_cast<size_t>(count));
    if (is_mixed_) simulator::add_mixed_hosts(hosts);
    for (const std::string& fault : faults_) simulator::inject(hosts, fault);
    std::error_code ignored;
    if (!directory_.empty() && std::filesystem::exists(directory_, ignored) &&
        !std::filesystem::is_empty(directory_, ignored)) {
      throw UserError("The directory " + in_quotes(directory_) + " is not empty. Name a new one.");
    }
    raise_descriptor_limit();
    const ScratchDirectory scratch;
    const std::string directory =
        directory_.empty() ? scratch.path() : std::filesystem::absolute(directory_).string();

    EventLoop loop;
    bool is_over = false;
    const SignalWatch signals(loop, {SIGINT, SIGTERM, SIGHUP}, [&](int) { is_over = true; });
    const size_t size = hosts.size();
    const simulator::Server server(std::move(hosts), directory);
    print(
        fmt::format("Serving {0} over SSH on loopback, until Ctrl-C. Try:\n"
                    "  gpusonde top -F {1}/ssh_config --hosts-file {1}/hosts --state-dir {1}\n",
                    counted(size, "simulated host"), directory));
    loop.run_until([&] { return is_over; });
    return 0;
  }

 private:
  std::string count_;
  std::vector<std::string> faults_;
  std::string directory_;
  bool is_mixed_ = false;
};

}  // namespace

std::unique_ptr<Command> make_simulate() {
  return std::make_unique<Simulate>();
}

}  // namespace gpusonde::cli
