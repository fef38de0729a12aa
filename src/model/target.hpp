// A machine and the way to log in to it.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace gpusonde {

enum class AddressFamily { kAny, kIpv4, kIpv6 };

struct SshTarget {
  // From gpusonde's settings. What they leave empty or zero, the ssh configuration may give.
  std::string address;
  uint16_t port = 0;
  bool uses_plain_commands = false;
  AddressFamily family = AddressFamily::kAny;
  std::string user;
  std::string config_file;  // As for ssh -F.
  std::string jump_hosts;   // As for ssh -J.

  std::vector<std::string> identities;
  std::string passphrase_file;
  std::string password_file;
  std::string agent;  // The socket's path; empty for the environment's, "none" for no agent.

  std::vector<std::string> fingerprints;
  std::vector<std::string> known_hosts;  // Empty for the usual ones.
  bool trust_first = false;
  bool was_told_to_trust_first = false;  // By a setting, which holds for jump hosts too.
  std::string first_seen_file;
  std::string key_types_file;

  // In order of preference; empty for the defaults.
  std::vector<std::string> key_exchange;
  std::vector<std::string> ciphers;
  std::vector<std::string> host_key_types;

  // From the ssh configuration alone. The files among these need not exist.
  std::string name;
  std::vector<std::string> configured_identities;
  std::vector<std::string> certificates;
  bool identities_only = false;
  bool uses_keys = true;
  std::vector<std::string> usual_known_hosts;
  std::string host_key_alias;
  bool may_prompt = true;
  bool may_offer_trust = true;
  std::string proxy_command;
  std::shared_ptr<const SshTarget> jump;
  struct Unfollowed {
    std::string_view directive;
    std::string_view explains;  // The reasons of the failures that it may be the cause of.

    bool operator==(const Unfollowed&) const = default;
  };
  std::vector<Unfollowed> unfollowed;

  bool is_jump_host = false;
  std::vector<std::string> spare_identities;  // For a jump host: those named for its targets.

  bool operator==(const SshTarget&) const = default;

  // "gpu1", "gpu1 port 2222"
  std::string place() const {
    return port == 22 ? address : address + " port " + std::to_string(port);
  }
};

// Unlike ==, it compares jump hosts by their settings, which outlast a reload.
inline bool is_same_login(SshTarget one, SshTarget other) {
  const auto first = std::exchange(one.jump, nullptr);
  const auto second = std::exchange(other.jump, nullptr);
  return one == other && (first && second ? is_same_login(*first, *second) : first == second);
}

struct Target {
  enum class Protocol { kSsh, kLocal, kReplay, kCallback };  // The last is the C API's.

  std::string host;         // Its name in results.
  std::string destination;  // As ssh_destination() gives it.
  Protocol protocol = Protocol::kSsh;
  SshTarget ssh;
  std::string transcript_file;
  std::vector<std::string> search_path;
};

// What `ssh` needs to reach a target whose ssh configuration has not been applied yet. Empty if
// its name will do.
inline std::string ssh_destination(const Target& target, const std::string& user) {
  const SshTarget& ssh = target.ssh;
  const std::string& host = ssh.address.empty() ? target.host : ssh.address;
  const std::string login = user.empty() ? "" : user + "@";
  if (target.protocol != Target::Protocol::kSsh) return {};
  if (ssh.port == 0 || ssh.port == 22) return user.empty() ? "" : login + host;
  const bool is_ipv6 = host.find(':') != std::string::npos;
  return "ssh://" + login + (is_ipv6 ? "[" + host + "]" : host) + ":" + std::to_string(ssh.port);
}

}  // namespace gpusonde
