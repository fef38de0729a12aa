#include "transport/ssh/known_hosts.hpp"

#include <openssl/evp.h>
#include <openssl/hmac.h>

#include <algorithm>
#include <array>

#include "model/text.hpp"

namespace gpusonde::ssh {
namespace {

constexpr size_t kFewHashedLines = 200;

const unsigned char* bytes_of(std::string_view text) {
  return static_cast<const unsigned char*>(static_cast<const void*>(text.data()));
}

// "|1|SALT|HASH": both in base64, and the hash is HMAC-SHA1 of the name under the salt.
bool matches_hashed(std::string_view hashed, std::string_view name) {
  constexpr size_t kBytes = 20;
  constexpr size_t kLetters = 28;
  if (hashed.size() != 2 * kLetters + 4) return false;
  std::array<unsigned char, kBytes + 1> salt{};
  std::array<unsigned char, kBytes + 1> wanted{};
  std::array<unsigned char, EVP_MAX_MD_SIZE> hash{};
  return EVP_DecodeBlock(salt.data(), bytes_of(hashed.substr(3)), kLetters) > 0 &&
         EVP_DecodeBlock(wanted.data(), bytes_of(hashed.substr(4 + kLetters)), kLetters) > 0 &&
         HMAC(EVP_sha1(), salt.data(), kBytes, bytes_of(name), name.size(), hash.data(), nullptr) !=
             nullptr &&
         std::equal(hash.begin(), hash.begin() + kBytes, wanted.begin());
}

bool matches(const std::string& hosts, const std::string& name) {
  if (hosts.starts_with("|1|")) return matches_hashed(hosts, name);
  bool matched = false;
  for (const std::string& pattern : split(lower_case(hosts), ",")) {
    if (pattern.starts_with('!') && matches_wildcard(pattern.substr(1), name)) return false;
    matched = matched || matches_wildcard(pattern, name);
  }
  return matched;
}

}  // namespace

std::string known_hosts_name(std::string_view host, unsigned port) {
  return port == 22 ? lower_case(host) : "[" + lower_case(host) + "]:" + std::to_string(port);
}

void KnownHosts::add_lines(std::string_view text) {
  for (const std::string_view line : lines_of(text)) {
    ++line_count_;
    std::vector<std::string> words = split(line, " \t");
    if (words.size() < 3 || words[0].starts_with('#')) continue;
    if (!words[0].starts_with('@')) {
      add_entry({std::move(words[0]), std::move(words[1]), std::move(words[2]), line_count_});
    } else if (lower_case(words[0]) == "@revoked") {
      // For whichever host it is listed, and even if the line lacks its host.
      revoked_.insert(words.begin() + 2, words.begin() + (words.size() > 3 ? 4 : 3));
    } else if (lower_case(words[0]) == "@cert-authority") {
      authorities_.push_back(std::move(words[1]));
    }
  }
}

void KnownHosts::add_entry(Entry entry) {
  const size_t position = entries_.size();
  const bool is_hashed = entry.hosts.starts_with('|');
  if (is_hashed || entry.hosts.find_first_of("*?!") != std::string::npos) {
    (is_hashed ? hashed_ : patterned_).push_back(position);
    others_by_key_.emplace(entry.base64, position);
  } else {
    for (std::string& name : split(lower_case(entry.hosts), ",")) {
      by_plain_name_.emplace(std::move(name), position);
    }
  }
  entries_.push_back(std::move(entry));
}

bool KnownHosts::vouches_for(const std::string& name, const std::string& base64) const {
  const auto [named, named_end] = by_plain_name_.equal_range(name);
  const auto [keyed, keyed_end] = others_by_key_.equal_range(base64);
  return std::any_of(named, named_end,
                     [&](const auto& one) { return entries_[one.second].base64 == base64; }) ||
         std::any_of(keyed, keyed_end,
                     [&](const auto& one) { return matches(entries_[one.second].hosts, name); });
}

std::vector<const KnownHosts::Entry*> KnownHosts::entries_for(const std::string& name,
                                                              bool quickly) const {
  std::vector<const Entry*> found;
  for (auto [one, end] = by_plain_name_.equal_range(name); one != end; ++one) {
    found.push_back(&entries_[one->second]);
  }
  for (const auto* positions : {&patterned_, &hashed_}) {
    if (quickly && positions->size() > kFewHashedLines) continue;
    for (const size_t position : *positions) {
      if (matches(entries_[position].hosts, name)) found.push_back(&entries_[position]);
    }
  }
  std::sort(found.begin(), found.end());
  return found;
}

bool KnownHosts::has_authority_for(const std::string& name) const {
  return std::any_of(authorities_.begin(), authorities_.end(),
                     [&](const std::string& hosts) { return matches(hosts, name); });
}

}  // namespace gpusonde::ssh
