#include "cli/setting_flags.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "config/probe_settings.hpp"
#include "engine/watch/selection.hpp"

namespace gpusonde::cli {
namespace {

using Given = std::vector<Setting>;

// The values as one list, which comes from all the places where they were given.
Setting as_list(const Given& given) {
  Setting list{"", given.front().origin};
  for (const Setting& one : given) {
    list.value += one.value + "\n";
    if (!list.origin.ends_with(one.origin)) list.origin += " and " + one.origin;
  }
  return list;
}

}  // namespace

Flag SettingFlags::single(const std::string& names, std::string value, std::string help,
                          std::string path) {
  return {names,
          std::move(value),
          std::move(help),
          {},
          [this, path = std::move(path)](const Given& given) {
            tree_.set(path, given.back().value, given.back().origin);
          }};
}

Flag SettingFlags::repeated(const std::string& names, std::string value, std::string help,
                            std::string path) {
  return {names,
          std::move(value),
          std::move(help),
          {},
          [this, path = std::move(path)](const Given& given) {
            const Setting list = as_list(given);
            tree_.set(path, list.value, list.origin);
          }};
}

Flag SettingFlags::fixed(const std::string& names, std::string help, std::string path,
                         std::string value) {
  return {names,
          "",
          std::move(help),
          {},
          [this, path = std::move(path), value = std::move(value)](const Given& given) {
            tree_.set(path, value, given.back().origin);
          }};
}

void SettingFlags::add_target(std::vector<Flag>& flags) {
  flags.insert(
      flags.end(),
      {single("-H,--hostname,--host", "HOST", "The target's name or address", "host"),
       fixed("--local", "This machine, in place of -H", "protocol:local", "true"),
       single("--replay", "FILE", "Play a transcript, in place of -H", "protocol:replay")});
}

void SettingFlags::add_login(std::vector<Flag>& flags) {
  flags.insert(flags.end(),
               {single("-p,--port", "PORT", "SSH port (22)", "protocol:ssh:port"),
                single("-l,--user", "USER", "Account to log in to (yours)", "protocol:ssh:user"),
                repeated("-i,--identity", "KEY", "Private key file (the agent, then ~/.ssh/id_*)",
                         "protocol:ssh:identity"),
                single("-F,--ssh-config", "FILE", "In place of ~/.ssh/config; or none",
                       "protocol:ssh:config"),
                single("-J,--jump", "HOST,...", "Jump hosts, as for ssh", "protocol:ssh:jump"),
                single("--passphrase-file", "FILE", "A file with the key's passphrase",
                       "protocol:ssh:passphrase-file"),
                single("--password-file", "FILE", "A file with the account's password",
                       "protocol:ssh:password-file"),
                repeated("--fingerprint", "SHA256:..", "Accept only this host key",
                         "protocol:ssh:fingerprint"),
                repeated("--known-hosts", "FILE", "In place of ~/.ssh/known_hosts",
                         "protocol:ssh:known-hosts"),
                fixed("--trust-first", "Trust and keep an unknown host's first key",
                      "protocol:ssh:trust-first", "true"),
                fixed("--plain-commands",
                      "Send each command by itself, for a restricted shell or an allow-list",
                      "protocol:ssh:plain-commands", "true"),
                fixed("-4,--ipv4", "Use IPv4 only", "protocol:ssh:family", "ipv4"),
                fixed("-6,--ipv6", "Use IPv6 only", "protocol:ssh:family", "ipv6"),
                single("-t,--timeout", "SECONDS", "Deadline for everything (30)", "timeout")});
}

void SettingFlags::add_watches(std::vector<Flag>& flags) {
  const auto enabler = [this](const char* value) {
    return [this, value](const Given& given) {
      for (const Setting& one : given) {
        for (const std::string& name : split(one.value, ","))
          tree_.set("watch:" + name + ":enabled", value, one.origin);
      }
    };
  };
  flags.insert(
      flags.end(),
      {single("-w,--warning", "RANGE", "Warn above this temperature, or outside LOW:HIGH (80)",
              "watch:hot:warning"),
       single("-c,--critical", "RANGE", "The same for critical (90)", "watch:hot:critical"),
       Flag{"--watch", "NAME", "Turn a watch on, beside the defaults", {}, enabler("true")},
       Flag{"--no-watch", "NAME", "Turn a watch off", {}, enabler("false")},
       repeated("--expect", "UUID,...", "Critical if one of these GPUs is absent",
                "watch:missing:expect"),
       single("--expect-count", "N", "Critical with fewer GPUs than this",
              "watch:missing:expect-count"),
       repeated("--ignore", "GPU,...", "Leave these cards out, by UUID or index", "ignore")});
}

Flag SettingFlags::runs_flag() {
  return single("--runs", "N", "Bad runs in a row before a watch such as hot alerts (3)", "runs");
}

void SettingFlags::add_state(std::vector<Flag>& flags) {
  flags.insert(
      flags.end(),
      {repeated("--gpu", "GPU,...", "Only these cards, with a state of their own", "gpu"),
       single("--name", "NAME", "Keeps this probe's state apart from others of the host", "name"),
       single("--state-dir", "DIR", "Where state is kept (~/.local/state/gpusonde)", "state-dir")});
}

void SettingFlags::add_collectors(std::vector<Flag>& flags) {
  flags.insert(flags.end(), {repeated("--collector", "A,B", "Only these collectors", "collectors"),
                             repeated("--plugin", "FILE", "Load this plugin too", "plugins")});
}

void SettingFlags::add_general(std::vector<Flag>& flags) {
  flags.insert(flags.end(), {Flag{"--config", "FILE", "Take settings from this TOML file",
                                  [this](const auto& values) { use_config(values.back()); }},
                             Flag{"--set",
                                  "PATH=VALUE",
                                  "Any setting; 'gpusonde describe' lists them",
                                  {},
                                  [this](const Given& given) {
                                    for (const Setting& one : given)
                                      tree_.assign(one.value, one.origin);
                                  }}});
}

void SettingFlags::use_config(const std::string& path) {
  config_ = read_config(path);
  config_path_ = path;
}

bool SettingFlags::shapes_probes() const {
  return has_config() || std::ranges::any_of(tree_.entries(), [](const auto& entry) {
           return entry.first != "host" && entry.first != "plugins";
         });
}

void SettingFlags::reread_config() {
  if (has_config()) config_ = read_config(config_path_);
}

SettingsTree SettingFlags::take_flags(std::string_view prefix) {
  SettingsTree taken;
  SettingsTree others;
  for (const auto& [path, setting] : tree_.entries())
    (path.starts_with(prefix) ? taken : others).set(path, setting.value, setting.origin);
  tree_ = std::move(others);
  return taken;
}

SettingsTree SettingFlags::tree() const {
  const Setting* host = tree_.find("host");
  return layered(host == nullptr ? "" : host->value);
}

SettingsTree SettingFlags::tree_for(const ListedHost& host) const {
  SettingsTree merged = layered(host.name);
  merged.override_with(host.settings);
  if (!host.name.empty()) merged.set("host", host.name, "the host list");
  return merged;
}

SettingsTree SettingFlags::layered(const std::string& host) const {
  SettingsTree merged = config_.settings_for(host);
  merged.override_with(tree_);
  return merged;
}

std::string SettingFlags::ignore_note(const Results& results) const {
  if (tree_.find("ignore") == nullptr) return {};
  std::vector<std::string> names = unmatched_ignores(results);
  if (names.empty()) return {};
  for (std::string& name : names) name = in_quotes(name);
  return "--ignore has " + shortened(joined(names, ", "), 300) +
         ", but no such GPU was seen. Unless its host is down, correct it or take it out.";
}

void SettingFlags::check_config(Engine& engine) const {
  check_probes(config_, [&](const SettingsTree& tree) { engine.compile_any(tree); });
}

}  // namespace gpusonde::cli
