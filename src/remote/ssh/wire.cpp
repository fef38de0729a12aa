#include "remote/ssh/wire.hpp"

#include <openssl/evp.h>

#include <vector>

namespace gpusonde::ssh {

std::string from_base64(std::string_view text) {
  const std::vector<unsigned char> letters(text.begin(), text.end());
  std::vector<unsigned char> bytes(text.size());
  const int length =
      EVP_DecodeBlock(bytes.data(), letters.data(), static_cast<int>(letters.size()));
  const int padding =
      static_cast<int>(text.ends_with('=')) + static_cast<int>(text.ends_with("=="));
  return length < padding ? "" : std::string(bytes.begin(), bytes.begin() + length - padding);
}

std::optional<uint32_t> take_number(std::string_view& bytes) {
  if (bytes.size() < 4) return std::nullopt;
  uint32_t number = 0;
  for (const char byte : bytes.substr(0, 4))
    number = (number << 8U) | static_cast<unsigned char>(byte);
  bytes.remove_prefix(4);
  return number;
}

std::optional<std::string_view> take_string(std::string_view& bytes) {
  std::string_view rest = bytes;
  const auto length = take_number(rest);
  if (!length || rest.size() < *length) return std::nullopt;
  bytes = rest.substr(*length);
  return rest.substr(0, *length);
}

std::string wire_number(size_t number) {
  std::string bytes;
  for (const unsigned shift : {24U, 16U, 8U, 0U})
    bytes += static_cast<char>((number >> shift) & 0xFFU);
  return bytes;
}

// A certificate has its own type and a nonce, and then the key's fields.
bool is_of_key(std::string_view blob, std::string_view key) {
  if (blob == key) return true;
  const auto type = take_string(blob);
  return type && type->find("-cert-") != std::string_view::npos && take_string(blob) &&
         take_string(key) && !key.empty() && blob.starts_with(key);
}

}  // namespace gpusonde::ssh
