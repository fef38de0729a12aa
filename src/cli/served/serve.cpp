// gpusonde serve: schedule, metrics, history, alerts and the web console.

#include <csignal>

#include "cli/served/commands.hpp"
#include "cli/served/serving.hpp"
#include "server/daemon/daemon.hpp"

namespace gpusonde::cli {
namespace {

constexpr int kExitDataFolder = 4;
constexpr int kExitListen = 5;

class Serve final : public Command {
 public:
  std::vector<Flag> flags() override {
    SettingFlags& settings = hosts_.settings;
    return hosts_.around(
        {settings.single("--listen", "ADDR:PORT", "Where to serve (127.0.0.1:9840)",
                         "server:listen"),
         settings.single("--data-dir", "DIR",
                         "Where state and history are kept (~/.local/state/gpusonde/server)",
                         "server:data-dir"),
         settings.single("--interval", "SECONDS", "Between runs (60)", "interval"),
         settings.runs_flag(),
         settings.single("--shard", "I/N", "Split the hosts in N parts, and watch part I",
                         "server:shard")});
  }

  std::string examples() const override {
    return "  gpusonde serve 'gpu[01-12]'\n"
           "  gpusonde serve --config /etc/gpusonde/gpusonde.toml --shard 1/2\n\n"
           "SIGHUP reloads, and SIGTERM stops it. Exits 0 then; 3 for a wrong setting,\n"
           "4 if the data folder is in use or unusable, and 5 if it cannot listen.\n";
  }

  int run() override {
    // A file that has reached its limit, or a reader that has gone, is an error to report.
    static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
    static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
    // If it is inherited as ignored, no child's exit code can be read.
    static_cast<void>(std::signal(SIGCHLD, SIG_DFL));
    // A reload that is asked for during the start must not end it.
    static_cast<void>(std::signal(SIGHUP, SIG_IGN));
    log::open({});
    const SettingsTree server_flags = hosts_.settings.take_flags(kServerPrefix);
    Engine engine(hosts_.settings.tree());
    const std::vector<std::string> plugins = plugin_files(hosts_.settings.tree());
    try {
      daemon::Daemon daemon(engine, configuration_of(hosts_, server_flags, engine));
      daemon.run([&] {
        hosts_.settings.reread_config();
        if (plugin_files(hosts_.settings.tree()) != plugins)
          throw UserError("A change of the plugins needs a restart.");
        engine.ssh_config() = {};
        return configuration_of(hosts_, server_flags, engine);
      });
      return 0;
    } catch (const store::StoreError& error) {
      report_error(error.what(), {});
      return kExitDataFolder;
    } catch (const server::ListenError& error) {
      report_error(error.what(), {});
      return kExitListen;
    }
  }

 private:
  HostFlags hosts_;
};

}  // namespace

std::unique_ptr<Command> make_serve() {
  return std::make_unique<Serve>();
}

}  // namespace gpusonde::cli
