// An index of a file in OpenSSH's known_hosts format. libssh's own reader ignores @revoked, and
// scans the whole file again for every connection.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace gpusonde::ssh {

// "gpu1", or "[gpu1]:2222" for any port but 22.
std::string known_hosts_name(std::string_view host, unsigned port);

class KnownHosts {
 public:
  struct HashedName;
  struct Entry {
    std::string hosts;  // Patterns, or a hashed name.
    std::string type;
    std::string base64;
    size_t line = 0;
    mutable std::shared_ptr<const HashedName> hashed;  // Made when it is first needed.

    bool is_for(const std::string& name) const;
  };

  // Lines that make no sense are passed over, as OpenSSH does.
  void add_lines(std::string_view text);

  bool revokes(const std::string& base64) const { return revoked_.contains(base64); }

  // Costs the same however long the file is, as it starts from the key.
  bool vouches_for(const std::string& name, const std::string& base64) const;

  // Has to try every hashed line, so `quickly` leaves them out when there are many.
  std::vector<const Entry*> entries_for(const std::string& name, bool quickly = false) const;

  bool has_authority_for(const std::string& name) const;

 private:
  void add_entry(Entry entry);

  size_t line_count_ = 0;
  std::vector<Entry> entries_;
  std::unordered_multimap<std::string, size_t> by_plain_name_;
  std::unordered_multimap<std::string, size_t> others_by_key_;
  std::vector<size_t> patterned_;
  std::vector<size_t> hashed_;
  std::vector<Entry> authorities_;
  std::unordered_set<std::string> revoked_;
};

}  // namespace gpusonde::ssh
