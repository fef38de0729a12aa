// gpusonde demo: a real command against a simulated lab.
#include <map>

#include "base/error.hpp"
#include "base/scratch_directory.hpp"
#include "cli/command_line.hpp"
#include "cli/output.hpp"
#include "simulator/fleets.hpp"
#include "simulator/server.hpp"

namespace gpusonde::cli {
namespace {

class Demo final : public Command {
 public:
  std::vector<Flag> flags() override {
    return {text_flag("view", "[VIEW]", "status (the default), top, free, who or inventory", view_),
            // The second program takes this flag.
            {"--serve", "", "Show the web console, on 127.0.0.1:9840", [](const auto&) {}}};
  }

  std::string examples() const override {
    return "  gpusonde demo\n  gpusonde demo top\n  gpusonde demo --serve\n";
  }

  int run() override {
    const std::map<std::string, std::unique_ptr<Command> (*)()> views{
        {"status", make_status},
        {"top", make_top},
        {"free", make_free},
        {"who", make_who},
        {"inventory", make_inventory}};
    if (!views.contains(view_))
      throw UserError("The demo can show status, top, free, who or inventory.");
    const ScratchDirectory scratch;
    const std::string& directory = scratch.path();
    const simulator::Server server(simulator::small_lab(), directory);
    print("These hosts, GPUs and users are simulated. The logins are real SSH, on loopback.\n\n");

    const std::unique_ptr<Command> command = views.at(view_)();
    parse_arguments(*command, view_, "",
                    {"-F", directory + "/ssh_config", "--hosts-file", directory + "/hosts",
                     "--state-dir", directory});
    command->run();
    print("\nMore: gpusonde demo top, free, who, inventory or --serve.\nFor real: gpusonde " +
          view_ + " HOSTS\n");
    return 0;
  }

 private:
  std::string view_ = "status";
};

}  // namespace

std::unique_ptr<Command> make_demo() {
  return std::make_unique<Demo>();
}

}  // namespace gpusonde::cli
