// gpusonde config check: what `serve` would make of a file, without connecting to anything.
#include "cli/output.hpp"
#include "cli/served/commands.hpp"
#include "cli/served/serving.hpp"
#include "config/value.hpp"
#include "engine/poller/file_states.hpp"
#include "server/daemon/daemon.hpp"

namespace gpusonde::cli {
namespace {

class Config final : public Command {
 public:
  std::vector<Flag> flags() override {
    return {list_flag("words", "check FILE", "The TOML file", words_)};
  }

  std::string examples() const override {
    return "  gpusonde config check /etc/gpusonde/gpusonde.toml\n\n"
           "It reads the keys and tokens too, so run it as the user that runs the server.\n"
           "Exits 0, or 3 with the file and line of a mistake.\n";
  }

  int run() override {
    if (words_.size() != 2 || words_[0] != "check")
      throw UserError("Name one file: gpusonde config check FILE");
    HostFlags hosts;
    hosts.settings.use_config(words_[1]);
    Engine engine(hosts.settings.tree());
    // A file of defaults alone is for hosts that are named on the command line.
    const bool has_hosts = !hosts.settings.config().probes.empty();
    if (const auto& faults = engine.plugins().faults(); !faults.empty())
      throw UserError("The file cannot be fully checked while a plugin is broken. " +
                      joined(faults, " "));
    engine.compile_any(hosts.settings.tree());
    const ConfigFile& file = hosts.settings.config();
    daemon::Configuration configuration =
        has_hosts ? configuration_of(hosts, {}, engine)
                  : daemon::Configuration(compile_server_settings(file.server), file.receivers,
                                          file.stores, file.scheduler, {});
    std::string text =
        has_hosts ? "" : "It has no [[probe]], so name the hosts on the command line.\n";
    for (const std::string& line : configuration.summary()) text += line + "\n";
    Poller::Options options = daemon::kPolling;
    options.pacing = Poller::Pacing::kOnRequest;  // And none is made.
    FileStates unused(StateOwner::kViews);
    try {
      Poller(engine, unused, options).set_hosts(std::move(configuration.probes));
    } catch (const FileError& error) {
      std::vector<const SettingsTree*> trees{&file.defaults};
      for (const ConfiguredProbes& probes : file.probes) trees.push_back(&probes.settings);
      throw blamed_on_line(error, trees);
    }
    print(text + "The file is good.\n");
    return 0;
  }

 private:
  std::vector<std::string> words_;
};

}  // namespace

std::unique_ptr<Command> make_config() {
  return std::make_unique<Config>();
}

}  // namespace gpusonde::cli
