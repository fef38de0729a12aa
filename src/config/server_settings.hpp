// The settings of `gpusonde serve`: [server], and each [[receiver]] and [[store]]. No secret is
// read here.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "config/probe_settings.hpp"
#include "config/tree.hpp"
#include "model/level.hpp"

namespace gpusonde {

inline constexpr std::string_view kServerPrefix = "server:";

struct OutputName {
  std::string collector;
  std::string output;

  std::string text() const { return collector + ":" + output; }
};

struct HistorySettings {
  bool is_enabled = true;
  Seconds samples{2 * 86400};
  Seconds five_minutes{14 * 86400};
  Seconds hours{365 * 86400};
  int64_t max_bytes = int64_t{8} << 30U;
  std::vector<OutputName> outputs{{"ram", "used-percent"}, {"disks", "used-percent"}};
};

struct ReservationSettings {
  size_t most_per_user = 0;  // Both are 0 for no limit.
  size_t most_per_user_and_host = 0;
  size_t most_sharers = 2;
  Seconds longest{7 * 86400};
  bool packs = true;
  Seconds unused_after{3600};  // 0 for never.
  Seconds unused_grace{1800};
  std::vector<std::string> neutral_users{"root"};  // Patterns.
};

struct ServerSettings {
  std::string address = "127.0.0.1";
  uint16_t port = 9840;  // 0 takes any.
  std::string data_dir;
  std::string url;
  std::vector<std::string> names;
  bool is_public = false;
  std::string token_file;
  std::string admin_token_file;
  std::string certificate_file;
  std::string key_file;
  unsigned shard = 1;
  unsigned shards = 1;
  bool has_dcgm_names = false;
  bool has_smi_exporter_names = false;
  std::string log_file;
  bool logs_json = false;
  bool logs_debug = false;
  HistorySettings history;
  ReservationSettings reservations;
  std::vector<std::string> proxy_addresses;
  std::string proxy_header;

  bool is_on_loopback() const;
};

// In an address, it stands for each user whom an alert affects.
inline constexpr std::string_view kUserPlaceholder = "{user}";

struct ReceiverSettings {
  enum class Kind { kWebhook, kSlack, kAlertmanager, kEmail, kCommand };

  std::string name;
  Kind kind = Kind::kWebhook;
  std::string url;
  std::string url_file;
  std::string token_file;
  Level level = Level::kWarning;
  Seconds group_wait{30};
  bool has_heartbeat = false;

  // Each is empty for any alert.
  std::vector<std::string> watches;  // Patterns.
  std::set<std::string> hosts;       // In lower case, with their ranges expanded.
  std::vector<std::string> host_patterns;
  std::map<std::string, std::string> labels;

  std::vector<std::string> command;
  std::string from;
  std::vector<std::string> to;
  std::string user;
  std::string password_file;
  std::optional<bool> needs_tls;
};

struct StoreSettings {
  std::string name;
  std::string kind;                     // A shipped store's name, or a plugin's file.
  std::vector<std::string> collectors;  // Empty for all.
  size_t most_waiting_runs = 10'000;
  SettingsTree own;  // The rest, which are its plugin's.
  std::string origin;
};

// All throw UserError. The paths are as "server:listen" and "receiver:url".
ServerSettings compile_server_settings(const SettingsTree& tree);
ReceiverSettings compile_receiver(const SettingsTree& tree, const std::string& origin);

StoreSettings compile_store(const SettingsTree& tree, const std::string& origin);

std::vector<SettingHelp> describe_server_settings();
std::vector<SettingHelp> describe_receiver_settings();
std::vector<SettingHelp> describe_store_settings();

}  // namespace gpusonde
