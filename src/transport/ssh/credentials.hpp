// What a login is tried with.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/target.hpp"

struct ssh_key_struct;

namespace gpusonde::ssh {

struct Identity {
  std::string path;
  std::shared_ptr<ssh_key_struct> key;  // Empty if it is encrypted and there is no passphrase.
};

struct Credentials {
  std::string agent_socket;  // Tried first, if not empty.
  std::vector<Identity> identities;
  std::optional<std::string> password;
};

// Decrypting a key takes over 100 ms, so each is loaded once.
class Keyring {
 public:
  // Throws UserError for a file that was named and cannot be used.
  Credentials credentials_for(const SshTarget& target);

 private:
  const Identity& load(const std::string& path, const SshTarget& target, bool was_named);

  std::map<std::string, Identity> identities_;
};

}  // namespace gpusonde::ssh
