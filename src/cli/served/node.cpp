// gpusonde node: the states of nodes in a server, and orders about them.
#include "base/account.hpp"
#include "base/error.hpp"
#include "base/host_range.hpp"
#include "base/text.hpp"
#include "cli/output.hpp"
#include "cli/served/commands.hpp"
#include "cli/served/server_answer.hpp"
#include "cli/server_flags.hpp"
#include "cli/terminal.hpp"
#include "output/formats/grid.hpp"
#include "output/formats/json_value.hpp"

namespace gpusonde::cli {
namespace {

// Nodes in service that wait for nothing share a line.
std::string nodes_text(const Json& nodes, const views::Style& style) {
  std::string text;
  std::vector<std::string> well;
  for (const Json& node : nodes) {
    const std::string state = shown_field(node, "state");
    if (state == "in-service" && !node.contains("waiting_for")) {
      well.push_back(shown_field(node, "host"));
      continue;
    }
    // The node's own time and author are those of its quarantine.
    const bool is_testing = state == "testing" && !node.at("steps").empty();
    const std::string since =
        is_testing ? shown_field(node["steps"].back(), "time") : shown_field(node, "since");
    const std::string by = is_testing ? "" : shown_field(node, "by");
    text += style.bold(shown_field(node, "host")) + ": " +
            style.paint(state == "needs-repair" ? Level::kCritical : Level::kWarning, state) +
            " since " + since + (by.empty() ? "" : ", by " + by) + "\n";
    for (const std::string& line :
         {state == "in-service" ? "" : shown_field(node, "reason"),
          node.contains("waiting_for") ? "It waits for " + shown_field(node, "waiting_for") : ""}) {
      if (!line.empty()) text += "  " + wrapped(line, style.width - 2, 2) + "\n";
    }
  }
  if (!well.empty()) text += wrapped("In service: " + fold_hosts(well), style.width, 2) + "\n";
  return text;
}

std::string scheduler_text(const Json& scheduler) {
  std::string text;
  if (!scheduler.value("act", false))
    text += "scheduler:act is off, so nothing is drained or tested.\n";
  if (scheduler.at("breaker").value("tripped", false))
    text +=
        "The breaker has tripped, so no more hosts are quarantined. Reset it with 'gpusonde node "
        "reset-breaker'.\n";
  return scheduler.contains("problem") ? text + shown_field(scheduler, "problem") + "\n" : text;
}

class NodeCommand final : public AskingCommand {
 public:
  std::vector<Flag> flags() override {
    std::vector<Flag> flags{list_flag("words", "ACTION [HOSTS...]",
                                      "list, quarantine, retest, release or reset-breaker", words_),
                            text_flag("--reason", "TEXT", "Why; a quarantine needs one", reason_),
                            text_flag("--format", "FORMAT", "text (the default) or json", format_)};
    server_.add_required(flags);
    return flags;
  }

  std::string examples() const override {
    return "  gpusonde node list --server monitor:9840\n"
           "  gpusonde node quarantine 'gpu[07-08]' --reason 'new cables' --server ...\n"
           "  gpusonde node retest gpu07 --server monitor:9840 --token-file admin-token\n\n"
           "A host that you quarantine stays out until you retest or release it. All but\n"
           "list need an admin.\n";
  }

 private:
  int ask_and_print() override {
    check_format(format_, {"text", "json"});
    server_.require();
    const Json nodes = ask();
    const Json scheduler = Json::parse(server_.ask("/api/v1/scheduler"));
    if (!scheduler.value("configured", false))
      throw UserError("This server does not manage nodes. Add a [scheduler] to its configuration.");
    print(format_ == "json"
              ? json_text(nodes) + "\n"
              : nodes_text(nodes, style_for_stdout("auto")) + scheduler_text(scheduler));
    return 0;
  }

  Json ask() const {
    const std::string action = words_.empty() ? "list" : words_.front();
    const std::vector<std::string> hosts(words_.begin() + (words_.empty() ? 0 : 1), words_.end());
    if (action == "list" || action == "reset-breaker") {
      if (!hosts.empty()) throw UserError("'" + action + "' takes no hosts.");
      if (action != "list")
        server_.ask("/api/v1/scheduler/reset-breaker", json_text({{"by", local_user_name()}}));
      return Json::parse(server_.ask("/api/v1/nodes"));
    }
    if (action != "quarantine" && action != "retest" && action != "release")
      throw UserError("There is no action " + in_quotes(action) +
                      ". There are: list, quarantine, retest, release, reset-breaker.");
    if (hosts.empty()) throw UserError("Name the hosts, as in: gpusonde node " + action + " gpu07");
    if (action == "quarantine" && trimmed(reason_).empty())
      throw UserError("Say why, with --reason TEXT.");
    return Json::parse(server_.ask("/api/v1/nodes", json_text({{"action", action},
                                                               {"hosts", hosts},
                                                               {"reason", reason_},
                                                               {"by", local_user_name()}})));
  }

  ServerFlags server_;
  std::vector<std::string> words_;
  std::string reason_;
  std::string format_ = "text";
};

}  // namespace

std::unique_ptr<Command> make_node() {
  return std::make_unique<NodeCommand>();
}

}  // namespace gpusonde::cli
