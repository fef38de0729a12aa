#pragma once

#include <optional>
#include <string>
#include <string_view>

struct ssh_key_struct;

namespace gpusonde::ssh {

struct PublicKey {
  std::string type;  // "ssh-ed25519"
  std::string base64;
  std::string fingerprint;  // "SHA256:..."

  static PublicKey of(ssh_key_struct* key);
  // From "TYPE BASE64 [COMMENT]". Empty if that is not a valid key.
  static std::optional<PublicKey> parse(std::string_view line);
};

std::string library_version();

}  // namespace gpusonde::ssh
