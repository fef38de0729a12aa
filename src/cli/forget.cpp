// gpusonde forget: accepts that a card is gone.
#include <unistd.h>

#include <list>

#include "cli/command.hpp"
#include "cli/output.hpp"
#include "cli/server_flags.hpp"
#include "cli/setting_flags.hpp"

#include "base/text.hpp"
#include "base/url.hpp"
#include "engine/probe/engine.hpp"
#include "engine/probe/forget.hpp"
#include "engine/probe/state_file.hpp"
#include "output/formats/json_value.hpp"

namespace gpusonde::cli {
namespace {

class Forget final : public Command {
 public:
  std::vector<Flag> flags() override {
    std::vector<Flag> flags{
        list_flag("instances", "[UUID...]", "Only these cards or ports", instances_)};
    server_.add(flags);
    settings_.add_target(flags);
    settings_.add_login(flags);
    settings_.add_state(flags);
    settings_.add_general(flags);
    return flags;
  }

  std::string examples() const override {
    return "  gpusonde forget -H gpu1 -l monitor\n"
           "  gpusonde forget -H gpu1 -l monitor GPU-5e4c0d3a-9f6b-4c1e-8a7d-2b3c4d5e6f70\n\n"
           "Run it as the user that runs the check, with the same -H, -l, -p, --gpu, --name\n"
           "and --state-dir. It does not connect, and it leaves host keys alone.\n"
           "For 'gpusonde serve', give --server and the admin token.\n";
  }

  int run() override {
    const SettingsTree tree = settings_.tree();
    if (!settings_.shapes_probes()) server_.take_usual();
    if (server_.is_given()) return forget_in_server(tree);
    Engine engine(tree);
    const ProbeSettings settings = engine.compile(tree);
    std::vector<std::string> paths{state_path(settings, StateOwner::kCheck),
                                   state_path(settings, StateOwner::kViews),
                                   state_path(settings, StateOwner::kCollect)};
    const std::string expected = paths.front();
    std::erase_if(paths, [](const std::string& path) { return ::access(path.c_str(), F_OK) != 0; });
    if (paths.empty()) {
      throw UserError("There is no state for this probe at " + in_quotes(expected) +
                      ". Run this as the user that runs the check, with the same --config, -H, -l, "
                      "-p, --gpu, --name and --state-dir.");
    }
    std::list<std::pair<StateFile, ProbeState>> files;
    std::vector<std::string> problems;
    std::set<std::string> dropped;
    for (const std::string& path : paths) {
      auto& [file, state] =
          files.emplace_back(StateFile(path, deadline_in(settings.timeout)), ProbeState());
      state = file.load(problems);
      for (std::string& instance : instances_) instance = instance_named(state, instance);
      for (const std::string& instance :
           instances_.empty() ? std::vector<std::string>{""} : instances_)
        dropped.merge(raised_watches(state, instance));
      if (instances_.empty()) forget(engine.plugins(), state, "");
    }
    for (const std::string& problem : problems) print(problem + "\n");
    for (const std::string& instance : instances_) {
      bool was_known = false;
      for (auto& [file, state] : files) {
        was_known = (!instance.empty() && forget(engine.plugins(), state, instance)) || was_known;
      }
      if (was_known) continue;
      throw UserError("Nothing is known of " + in_quotes(instance) + " on " + settings.target.host +
                      ", so nothing was changed. Give the whole UUID, or none to forget all.");
    }
    for (auto& [file, state] : files) file.save(state);
    print_forgotten(settings.target.host);
    print("A running 'gpusonde serve' keeps its own state: for that, use --server.\n");
    if (!dropped.empty())
      print("These alerts end with the next check, unless it finds their fault again: " +
            joined({dropped.begin(), dropped.end()}, ", ") + ".\n");
    return 0;
  }

 private:
  int forget_in_server(const SettingsTree& tree) const {
    const Setting* host = tree.find("host");
    if (host == nullptr) throw UserError("Name the host with -H.");
    const std::string path = "/api/v1/hosts/" + url_encoded(host->value) + "/forget";
    std::vector<std::string> answers;
    if (instances_.empty()) answers.push_back(server_.ask(path, "{}"));
    for (const std::string& instance : instances_)
      answers.push_back(server_.ask(path, json_text({{"instance", instance}})));
    print_forgotten(host->value);
    print_watches(answers, "ended", "These alerts have ended");
    print_watches(answers, "standing", "These stand, since their fault was found again");
    print_watches(answers, "undecided",
                  "These end with the next run, unless it finds their fault again");
    return 0;
  }

  static void print_watches(const std::vector<std::string>& answers, const char* field,
                            const std::string& words) {
    std::set<std::string> watches;
    for (const std::string& text : answers) {
      const Json answer = Json::parse(text.substr(0, 10'000), nullptr, false);
      if (!answer.is_object()) continue;
      for (const Json& one : answer.value(field, Json::array())) {
        if (one.is_string()) watches.insert(printable(one.get<std::string>(), 100));
      }
    }
    if (!watches.empty())
      print(words + ": " + joined({watches.begin(), watches.end()}, ", ") + ".\n");
  }

  void print_forgotten(const std::string& host) const {
    print("Forgot " + (instances_.empty() ? "the cards and alerts" : joined(instances_, ", ")) +
          " of " + host + ". The next check learns what is there.\n");
  }

  ServerFlags server_;
  SettingFlags settings_;
  std::vector<std::string> instances_;
};

}  // namespace

std::unique_ptr<Command> make_forget() {
  return std::make_unique<Forget>();
}

}  // namespace gpusonde::cli
