// gpusonde demo --serve: the real server on a simulated fleet.
#include "base/files.hpp"
#include "base/scratch_directory.hpp"
#include "cli/command_line.hpp"
#include "cli/output.hpp"
#include "cli/served/commands.hpp"
#include "simulator/fleets.hpp"
#include "simulator/server.hpp"

namespace gpusonde::cli {
namespace {

class ServedDemo final : public Command {
 public:
  std::vector<Flag> flags() override {
    return {switch_flag("--serve", "Show the web console, until Ctrl-C", serves_),
            text_flag("--listen", "ADDR:PORT", "Where (127.0.0.1:9840)", listen_)};
  }

  std::string examples() const override { return "  gpusonde demo --serve\n"; }

  int run() override {
    const ScratchDirectory scratch;
    const std::string& directory = scratch.path();
    const simulator::Server server(simulator::department(), directory);
    print(
        "These hosts, GPUs and users are simulated. The logins are real SSH, on loopback.\n"
        "On the page Nodes, gpu10 soon fails, is drained and retested, and returns.\n"
        "Open the address that it is serving at. Ctrl-C ends it, and nothing is kept.\n"
        "To reserve, sign in with the token in " +
        directory + "/data/admin-token.\n\n");
    replace_file(
        directory + "/demo.toml", "the file",
        "[scheduler]\nkind = 'command'\ncommand = 'true'\nact = true\nbreaker.share = '50%'\n",
        false);
    const std::unique_ptr<Command> serve = make_serve();
    parse_arguments(
        *serve, "serve", "",
        {"--config", directory + "/demo.toml", "-F", directory + "/ssh_config", "--hosts-file",
         directory + "/hosts", "--data-dir", directory + "/data", "--listen", listen_, "--interval",
         "2", "--set", "watch:unreachable:after=5s"});
    return serve->run();
  }

 private:
  bool serves_ = false;
  std::string listen_ = "127.0.0.1:9840";
};

}  // namespace

std::unique_ptr<Command> make_served_demo() {
  return std::make_unique<ServedDemo>();
}

}  // namespace gpusonde::cli
