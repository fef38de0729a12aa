// gpusonde notify-test: sends each receiver an alert that says it is a test, and its end.
#include <algorithm>

#include "base/account.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/output.hpp"
#include "cli/served/commands.hpp"
#include "config/config_file.hpp"
#include "server/notify/attempt.hpp"
#include "server/notify/routing.hpp"

namespace gpusonde::cli {
namespace {

notify::Attempt try_out(const notify::Receiver& receiver) {
  Alert alert;
  alert.host = "notify-test";
  alert.watch = "test";
  alert.subject = Subject::host();
  alert.level = receiver.settings.level;
  alert.since = wall_time();
  alert.message = "This is a test from 'gpusonde notify-test'";
  alert.action = "Nothing is wrong.";
  alert.affects[kUsersFact] = {local_user_name()};
  std::vector<notify::Notice::Status> statuses{notify::Notice::Status::kFiring};
  // Alertmanager would tell nobody of an alert that ends at once, and it ends this one by itself.
  if (receiver.settings.kind != ReceiverSettings::Kind::kAlertmanager)
    statuses.push_back(notify::Notice::Status::kResolved);
  notify::Attempt answer{
      notify::Attempt::Outcome::kFailed,
      "No test mail was sent, because your account's name is not usable as {user} in an address."};
  for (const notify::Notice::Status status : statuses) {
    for (const notify::Message& message :
         notify::messages_for(receiver.settings, {{alert, status}})) {
      answer = notify::attempt(receiver, message);
      if (answer.outcome != notify::Attempt::Outcome::kTaken) return answer;
    }
  }
  return answer;
}

class NotifyTest final : public Command {
 public:
  std::vector<Flag> flags() override {
    return {list_flag("names", "[RECEIVER...]", "Only these", names_),
            text_flag("--config", "FILE", "The file with the receivers", file_)};
  }

  std::string examples() const override {
    return "  gpusonde notify-test --config /etc/gpusonde/gpusonde.toml\n\nExits 0 if every "
           "receiver took it, and else 3.\n";
  }

  int run() override {
    if (file_.empty()) throw UserError("Name the file with the receivers: --config FILE");
    const ConfigFile config = read_config(file_);
    std::vector<ReceiverSettings> chosen = config.receivers;
    if (chosen.empty()) throw UserError(in_quotes(file_) + " has no [[receiver]].");
    for (const std::string& name : names_) {
      if (std::none_of(chosen.begin(), chosen.end(),
                       [&](const ReceiverSettings& one) { return one.name == name; })) {
        throw UserError(in_quotes(file_) + " has no receiver " + in_quotes(name) + ".");
      }
    }
    bool have_all_worked = true;
    for (const ReceiverSettings& settings : chosen) {
      if (!names_.empty() && std::find(names_.begin(), names_.end(), settings.name) == names_.end())
        continue;
      const notify::Receiver receiver =
          notify::Receiver::of(settings, compile_server_settings(config.server).url);
      const notify::Attempt answer = try_out(receiver);
      const bool is_taken = answer.outcome == notify::Attempt::Outcome::kTaken;
      print(receiver.name() +
            (is_taken ? " took it.\n" : " did not take it: " + answer.words + "\n"));
      have_all_worked = have_all_worked && is_taken;
    }
    return have_all_worked ? 0 : kExitUnknown;
  }

 private:
  std::vector<std::string> names_;
  std::string file_;
};

}  // namespace

std::unique_ptr<Command> make_notify_test() {
  return std::make_unique<NotifyTest>();
}

}  // namespace gpusonde::cli
