#include "base/secrets.hpp"

#include <fmt/format.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <sys/random.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <memory>
#include <vector>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace gpusonde {

Secret::~Secret() {
  text_.resize(text_.capacity());
  OPENSSL_cleanse(text_.data(), text_.size());
}

void Secret::trim_lines() {
  size_t length = 0;
  for (const std::string_view line : lines_of(text_)) {
    const std::string_view words = trimmed(line);
    if (words.empty() && length == 0) continue;
    std::memmove(&text_[length], words.data(), words.size());
    length += words.size();
    if (length < text_.size()) text_[length++] = '\n';
  }
  text_.resize(length);
}

std::string digest_of(std::initializer_list<std::string_view> parts) {
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context(EVP_MD_CTX_new(),
                                                                   EVP_MD_CTX_free);
  std::array<unsigned char, 32> digest{};
  bool works = context && EVP_DigestInit(context.get(), EVP_sha256()) == 1;
  for (const std::string_view part : parts) {
    works = works && EVP_DigestUpdate(context.get(), part.data(), part.size()) == 1 &&
            EVP_DigestUpdate(context.get(), "", 1) == 1;
  }
  if (!works || EVP_DigestFinal(context.get(), digest.data(), nullptr) != 1) throw std::bad_alloc();
  return {digest.begin(), digest.end()};
}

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
