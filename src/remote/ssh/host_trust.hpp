// Decides whether a server's key is the right one.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/result.hpp"
#include "model/target.hpp"
#include "remote/ssh/known_hosts.hpp"
#include "remote/ssh/prompter.hpp"
#include "remote/ssh/public_key.hpp"

namespace gpusonde::ssh {

struct Refusal {
  Problem failure;
  // A server has several keys and shows one. The refusal stands unless one of these types passes.
  std::vector<std::string> types_to_try;
};

// The key types that gpusonde can verify, in its order of preference.
const std::vector<std::string>& all_host_key_types();

// Each file is read once, and again when it has changed.
class HostTrust {
 public:
  explicit HostTrust(Prompter& prompter) : prompter_(prompter) {}

  // The types on record for the target first, so that the server shows a key that can be checked.
  std::vector<std::string> key_types_for(const SshTarget& target);

  // For a trusted key that was not the first one shown. A connection that ends without a login
  // counts against this machine at OpenSSH 9.8 and later, so that type then comes first.
  void remember_type(const SshTarget& target, const std::string& type);

  // Empty if the key is trusted. With trust-first this may add it to the file of first-seen keys.
  std::optional<Refusal> judge(const SshTarget& target, const PublicKey& key);

  // Throws UserError for a known_hosts file that was named and cannot be read.
  void check_files(const SshTarget& target);

 private:
  struct File {
    std::string path;
    std::string stamp = "unread";
    KnownHosts index;

    // `head` begins a new file. Throws UserError.
    void append(std::string_view head, std::string lines);
  };

  std::string matched_type(const SshTarget& target);
  std::vector<std::string> types_on_record(const SshTarget& target);
  File& load(const std::string& path, bool must_exist);
  std::vector<const File*> known_hosts_of(const SshTarget& target);
  std::optional<Refusal> judge_unpinned(const SshTarget& target, const PublicKey& key,
                                        const std::vector<const File*>& files);
  std::optional<Refusal> judge_first_seen(const SshTarget& target, const PublicKey& key,
                                          bool has_authority);

  Prompter& prompter_;
  std::map<std::string, File> files_;
  std::map<std::string, std::string> matched_types_;  // Also if their file cannot be written.
};

}  // namespace gpusonde::ssh
