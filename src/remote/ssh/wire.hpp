// The few pieces of SSH's binary encoding (RFC 4251) that libssh does not offer.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gpusonde::ssh {

// Empty if the text is not base64.
std::string from_base64(std::string_view text);

// Each removes what it returns from the front.
std::optional<uint32_t> take_number(std::string_view& bytes);
std::optional<std::string_view> take_string(std::string_view& bytes);

std::string wire_number(size_t number);

// Whether `blob` is the public key `key`, or a certificate for it.
bool is_of_key(std::string_view blob, std::string_view key);

}  // namespace gpusonde::ssh
