#include "base/secrets.hpp"

#include <fmt/format.h>
#include <openssl/crypto.h>
#include <sys/random.h>

#include <algorithm>
#include <cerrno>
#include <vector>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace gpusonde {

std::string random_hex(size_t bytes) {
  std::vector<unsigned char> noise(bytes);
  if (::getrandom(noise.data(), bytes, 0) != static_cast<ssize_t>(bytes)) {
    throw UserError("The kernel gives no random numbers: " + error_text(errno) + ".");
  }
  return fmt::format("{:02x}", fmt::join(noise, ""));
}

std::string read_secret(const std::string& path, std::string_view what) {
  const std::string text = read_text_file(path, what, 8192);
  std::string secret;
  for (const std::string_view line : lines_of(text)) {
    if (!trimmed(line).empty()) secret.append(secret.empty() ? "" : " ").append(trimmed(line));
  }
  if (secret.empty() ||
      !std::all_of(secret.begin(), secret.end(), [](char c) { return c > ' ' && c <= '~'; })) {
    throw UserError("The file " + in_quotes(path) + " must hold " + std::string(what) +
                    " alone, in ASCII and without spaces.");
  }
  return secret;
}

bool is_same_secret(std::string_view given, std::string_view secret) {
  return !secret.empty() && given.size() == secret.size() &&
         CRYPTO_memcmp(given.data(), secret.data(), secret.size()) == 0;
}

}  // namespace gpusonde
