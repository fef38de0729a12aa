#include "system/secrets.hpp"

#include <sys/random.h>

#include <algorithm>
#include <cerrno>

#include "model/error.hpp"
#include "model/text.hpp"
#include "system/files.hpp"

namespace gpusonde {

std::string random_hex(size_t bytes) {
  std::string noise(bytes, '\0');
  if (::getrandom(noise.data(), bytes, 0) != static_cast<ssize_t>(bytes)) {
    throw UserError("The kernel gives no random numbers: " + error_text(errno) + ".");
  }
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (const char c : noise)
    text += {kDigits[static_cast<unsigned char>(c) >> 4U],
             kDigits[static_cast<unsigned char>(c) & 15U]};
  return text;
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
  size_t difference = given.size() ^ secret.size();
  for (size_t i = 0; i < given.size() && !secret.empty(); ++i)
    difference |= static_cast<unsigned char>(given[i] ^ secret[i % secret.size()]);
  return difference == 0 && !secret.empty();
}

}  // namespace gpusonde
