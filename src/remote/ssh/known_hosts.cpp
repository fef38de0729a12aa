#include "remote/ssh/known_hosts.hpp"

// Only OpenSSL's older interface lets a half-done hash be copied without allocating.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/text.hpp"
#include "remote/ssh/wire.hpp"

namespace gpusonde::ssh {
namespace {

constexpr size_t kFewHashedLines = 200;

}  // namespace

// "|1|SALT|HASH": both in base64, and the hash is HMAC-SHA1 of the name under the salt. A name
// that is in no line has to be tried against all, so the salt's half of the work is done once.
struct KnownHosts::HashedName {
  explicit HashedName(const std::string& text) {
    const std::vector<std::string> parts = split(text, "|");
    if (parts.size() != 3 || parts[0] != "1") return;
    std::string salt = from_base64(parts[1]);
    if (salt.size() != SHA_DIGEST_LENGTH) return;
    hash = from_base64(parts[2]);
    salt.resize(SHA_CBLOCK);
    for (const auto& [context, pad] : {std::pair(&inner, 0x36), std::pair(&outer, 0x5C)}) {
      std::string block = salt;
      for (char& byte : block) byte = static_cast<char>(byte ^ pad);
      SHA1_Init(context);
      SHA1_Update(context, block.data(), block.size());
    }
  }

  bool is(const std::string& name) const {
    std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
    if (hash.size() != digest.size()) return false;
    SHA_CTX context = inner;
    SHA1_Update(&context, name.data(), name.size());
    SHA1_Final(digest.data(), &context);
    context = outer;
    SHA1_Update(&context, digest.data(), digest.size());
    SHA1_Final(digest.data(), &context);
    return std::memcmp(digest.data(), hash.data(), digest.size()) == 0;
  }

  SHA_CTX inner{};
  SHA_CTX outer{};
  std::string hash;
};

bool KnownHosts::Entry::is_for(const std::string& name) const {
  if (!hosts.starts_with('|')) return matches_patterns(split(lower_case(hosts), ","), name);
  if (!hashed) hashed = std::make_shared<const HashedName>(hosts);
  return hashed->is(name);
}

std::string known_hosts_name(std::string_view host, unsigned port) {
  return port == 22 ? lower_case(host) : "[" + lower_case(host) + "]:" + std::to_string(port);
}

void KnownHosts::add_lines(std::string_view text) {
  for (const std::string_view line : lines_of(text)) {
    ++line_count_;
    std::vector<std::string> words = split(line, " \t");
    if (words.size() < 3 || words[0].starts_with('#')) continue;
    if (!words[0].starts_with('@')) {
      add_entry(
          {std::move(words[0]), std::move(words[1]), std::move(words[2]), line_count_, nullptr});
    } else if (lower_case(words[0]) == "@revoked") {
      // For whichever host it is listed, and even if the line lacks its host.
      revoked_.insert(words.begin() + 2, words.begin() + (words.size() > 3 ? 4 : 3));
    } else if (lower_case(words[0]) == "@cert-authority") {
      authorities_.push_back({std::move(words[1]), "", "", line_count_, nullptr});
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
                     [&](const auto& one) { return entries_[one.second].is_for(name); });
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
      if (entries_[position].is_for(name)) found.push_back(&entries_[position]);
    }
  }
  std::sort(found.begin(), found.end());
  return found;
}

bool KnownHosts::has_authority_for(const std::string& name) const {
  return std::any_of(authorities_.begin(), authorities_.end(),
                     [&](const Entry& authority) { return authority.is_for(name); });
}

}  // namespace gpusonde::ssh
