// What a login is tried with.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/secrets.hpp"
#include "model/target.hpp"
#include "remote/ssh/prompter.hpp"

struct ssh_key_struct;

namespace gpusonde::ssh {

// A key file, or a key file with a certificate for it.
struct Identity {
  std::string path;
  std::string certificate_path;
  std::shared_ptr<ssh_key_struct> key;         // Empty while it is encrypted, or of no use here.
  std::shared_ptr<ssh_key_struct> public_key;  // Empty if it cannot be told.
  std::string encrypted_text;                  // Kept until its passphrase has been asked for.
  std::string obstacle;                        // Why there is no key.
};

// From the memory of a program that embeds gpusonde. Each is empty if it was not given, and is
// valid only during the call that takes it.
struct GivenSecrets {
  std::string_view key;
  std::string_view passphrase;
  std::string_view password;
};

struct Credentials {
  std::shared_ptr<Identity> given_key;  // It is also in one of the lists.
  std::vector<Identity*> before_agent;
  std::string agent_socket;
  std::vector<std::string> agent_keys_first;  // In base64.
  bool agent_keys_only = false;               // Whether the agent's other keys are left out.
  std::vector<Identity*> after_agent;
  std::shared_ptr<const Secret> password;
};

// Decrypting a key takes over 100 ms, so each is loaded once.
class Keyring {
 public:
  explicit Keyring(Prompter& prompter) : prompter_(prompter) {}

  // Throws UserError for a file that was named in gpusonde's settings and cannot be used.
  Credentials credentials_for(const SshTarget& target, const GivenSecrets& given);

  // Asks for the passphrase, once for each file.
  void unlock(Identity& identity);

 private:
  Identity& load(const std::string& path, const SshTarget& target, const GivenSecrets& given);
  std::shared_ptr<Identity> open_given_key(const SshTarget& target, const GivenSecrets& given);
  std::vector<Identity*> with_certificates(Identity& plain, const SshTarget& target);
  void certify(Identity& certified);

  Prompter& prompter_;
  std::map<std::pair<std::string, std::string>, Identity> identities_;
  std::map<std::string, std::weak_ptr<Identity>> given_keys_;  // By digest.
};

}  // namespace gpusonde::ssh
