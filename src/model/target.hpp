// A machine and the way to log in to it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace gpusonde {

enum class AddressFamily { kAny, kIpv4, kIpv6 };

struct SshTarget {
  std::string address;
  uint16_t port = 22;
  AddressFamily family = AddressFamily::kAny;
  std::string user;

  std::vector<std::string> identities;
  std::string passphrase_file;
  std::string password_file;
  std::string agent;  // The socket's path; empty for the environment's, "none" for no agent.

  std::vector<std::string> fingerprints;
  std::vector<std::string> known_hosts;  // Empty for the user's and the system's.
  bool trust_first = false;
  std::string first_seen_file;

  // In order of preference; empty for the defaults.
  std::vector<std::string> key_exchange;
  std::vector<std::string> ciphers;
  std::vector<std::string> host_key_types;

  // "gpu1", "gpu1 port 2222"
  std::string place() const {
    return port == 22 ? address : address + " port " + std::to_string(port);
  }
};

struct Target {
  enum class Protocol { kSsh, kLocal, kReplay };

  std::string host;  // Its name in results.
  Protocol protocol = Protocol::kSsh;
  SshTarget ssh;
  std::string transcript_file;
  std::vector<std::string> search_path;
};

}  // namespace gpusonde
