// The settings of each [[receiver]].
#include <algorithm>

#include "base/host_range.hpp"
#include "config/server_settings.hpp"
#include "config/settings_table.hpp"

namespace gpusonde {
namespace {

using R = ReceiverSettings;

std::string address_in(const Value& value, std::string address) {
  const std::string plain = replaced(address, kUserPlaceholder, "a");
  if (!is_made_of(plain, "._+-=@") || std::ranges::count(plain, '@') != 1 ||
      plain.starts_with('@') || plain.ends_with('@'))
    value.refuse("a bare address, such as ops@example.org");
  return address;
}

void set_recipients(const Value& value, R& receiver) {
  for (const std::string& address : value.list()) receiver.to.push_back(address_in(value, address));
}

void set_sender(const Value& value, R& receiver) {
  receiver.from = address_in(value, value.text());
  if (receiver.from.find(kUserPlaceholder) != std::string::npos)
    value.refuse("one address, without {user}");
}

void set_hosts(const Value& value, R& receiver) {
  std::vector<std::string> names;
  try {
    names = expand_hosts(lower_case(joined(value.list(), ",")));
  } catch (const UserError& error) {
    throw UserError("At " + value.origin() + ": " + error.what());
  }
  if (names.empty() || joined(names, "").find('!') != std::string::npos)
    value.refuse("one host or more, without '!'");
  for (std::string& name : names) {
    if (name.find_first_of("*?") == std::string::npos) {
      receiver.hosts.insert(std::move(name));
    } else {
      receiver.host_patterns.push_back(std::move(name));
    }
  }
}

void set_watches(const Value& value, R& receiver) {
  receiver.watches = value.list();
  if (receiver.watches.empty()) value.refuse("one watch or more");
  const auto is_exception = [](const std::string& one) { return one.starts_with('!'); };
  if (std::ranges::all_of(receiver.watches, is_exception)) receiver.watches.emplace_back("*");
}

constexpr std::string_view kReceiverLabels = "receiver:labels:";

constexpr std::array<TableRow<R>, 17> kReceiver{{
    {"receiver:name", "its kind",
     "The receiver's name in the log; its queue is saved under this name across restarts",
     [](const Value& v, R& r) {
       r.name = v.text();
       if (!is_made_of(r.name, "._-")) v.refuse("letters, digits and ._-");
     }},
    {"receiver:kind", "", "alertmanager, webhook, slack, email or command",
     [](const Value& v, R& r) {
       r.kind =
           static_cast<R::Kind>(v.choice({"webhook", "slack", "alertmanager", "email", "command"}));
     }},
    {"receiver:url", "",
     "Where to send. For Alertmanager, leave out /api/v2/alerts; for email, use smtp:// or "
     "smtps://",
     [](const Value& v, R& r) { r.url = r.kind == R::Kind::kEmail ? v.text() : url_in(v); }},
    {"receiver:url-file", "", "A file that holds the URL, for a URL that is a secret",
     [](const Value& v, R& r) { r.url_file = v.file(); }},
    {"receiver:token-file", "", "A file that holds a bearer token to send with each request",
     [](const Value& v, R& r) { r.token_file = v.file(); }},
    {"receiver:level", "warning", "The lowest level of alert to send: warning or critical",
     [](const Value& v, R& r) {
       r.level = v.choice({"warning", "critical"}) == 0 ? Level::kWarning : Level::kCritical;
     }},
    {"receiver:watches", "all",
     "Send only the alerts of these watches; * matches any text, and !NAME leaves a watch out",
     set_watches},
    {"receiver:hosts", "all",
     "Send only the alerts of these hosts, given as names, ranges or patterns", set_hosts},
    {"receiver:labels:NAME", "", "Send only the alerts of hosts whose label NAME has this value",
     [](const Value&, R&) {}},
    {"receiver:group-wait", "30s, or 0 for Alertmanager",
     "How long changes are gathered into one message",
     [](const Value& v, R& r) { r.group_wait = v.duration(); }},
    {"receiver:heartbeat", "false", "Alertmanager only: keep the alert GpusondeHeartbeat firing",
     [](const Value& v, R& r) { r.has_heartbeat = v.boolean(); }},
    {"receiver:command", "",
     "For kind = command: the program to run, or a list of the program and its arguments",
     [](const Value& v, R& r) { r.command = v.files(); }},
    {"receiver:from", "", "For email: the sender's address", set_sender},
    {"receiver:to", "",
     "For email: the recipients' addresses; {user} stands for each user with a process on the "
     "alert's card",
     set_recipients},
    {"receiver:user", "", "For email: the account to log in to on the mail server",
     [](const Value& v, R& r) { r.user = v.text(); }},
    {"receiver:password-file", "", "For email: a file that holds the password of the mail account",
     [](const Value& v, R& r) { r.password_file = v.file(); }},
    {"receiver:tls", "true, or false on loopback", "For smtp://: insist on STARTTLS",
     [](const Value& v, R& r) { r.needs_tls = v.boolean(); }},
}};

void check_for_kind(const R& settings, const SettingsTree& tree, const std::string& origin) {
  const auto require = [&](bool holds, const std::string& what) {
    if (!holds) throw UserError("At " + origin + ", " + what + ".");
  };
  const bool is_email = settings.kind == R::Kind::kEmail;
  const bool is_command = settings.kind == R::Kind::kCommand;
  const auto only_if = [&](bool applies, std::initializer_list<const char*> keys) {
    for (const std::string key : keys)
      require(applies || tree.find("receiver:" + key) == nullptr,
              "a receiver of this kind has no " + key);
  };
  require(is_command || settings.url.empty() != settings.url_file.empty(),
          "the receiver needs either url or url-file");
  require(!settings.has_heartbeat || settings.kind == R::Kind::kAlertmanager,
          "heartbeat works only with the kind alertmanager. Remove it");
  require(!is_command || !settings.command.empty(), "the receiver needs a command");
  require(!is_email || (!settings.from.empty() && !settings.to.empty()),
          "an email receiver needs the settings 'from' and 'to'");
  only_if(is_command, {"command"});
  only_if(!is_command, {"url", "url-file"});
  only_if(!is_command && !is_email, {"token-file"});
  only_if(is_email, {"from", "to", "user", "password-file", "tls"});
  require(settings.user.empty() == settings.password_file.empty(),
          "the receiver needs both user and password-file, or neither");
}

}  // namespace

ReceiverSettings compile_receiver(const SettingsTree& tree, const std::string& origin) {
  SettingsTree plain;
  std::map<std::string, std::string> labels;
  for (const auto& [path, setting] : tree.entries()) {
    if (path.starts_with(kReceiverLabels)) {
      labels[path.substr(kReceiverLabels.size())] = Value(path, setting).text();
    } else {
      plain.set(path, setting.value, setting.origin);
    }
  }
  ReceiverSettings settings = compile_table(plain, kReceiver, "");
  settings.labels = std::move(labels);
  const Setting* kind = tree.find("receiver:kind");
  if (kind == nullptr)
    throw UserError("At " + origin +
                    ", the receiver needs a kind: alertmanager, webhook, slack, email or command.");
  check_for_kind(settings, tree, origin);
  if (settings.name.empty()) settings.name = lower_case(trimmed(kind->value));
  if (settings.kind == R::Kind::kAlertmanager && tree.find("receiver:group-wait") == nullptr)
    settings.group_wait = {};
  return settings;
}

std::vector<SettingHelp> describe_receiver_settings() {
  return help_of(kReceiver);
}

}  // namespace gpusonde
