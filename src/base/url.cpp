#include "base/url.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace gpusonde {

std::string host_in_authority(std::string_view authority) {
  const size_t colon = authority.rfind(':');
  if (colon != std::string_view::npos && parse_integer(authority.substr(colon + 1)))
    authority = authority.substr(0, colon);
  const bool has_brackets = authority.starts_with('[') && authority.ends_with(']');
  return std::string(has_brackets ? authority.substr(1, authority.size() - 2) : authority);
}

bool is_loopback_name(std::string_view host) {
  const bool is_number = host.find_first_not_of("0123456789.") == std::string_view::npos;
  return (is_number && host.starts_with("127.")) || host == "::1" ||
         lower_case(host) == "localhost";
}

std::string plain_address(const std::string& text) {
  in6_addr address{};
  const std::string mapped = text.find(':') == std::string::npos ? "::ffff:" + text : text;
  std::array<char, INET6_ADDRSTRLEN> spelt{};
  if (inet_pton(AF_INET6, mapped.c_str(), &address) != 1) return {};
  const std::string_view whole = inet_ntop(AF_INET6, &address, spelt.data(), spelt.size());
  return std::string(IN6_IS_ADDR_V4MAPPED(&address) ? whole.substr(whole.rfind(':') + 1) : whole);
}

std::string url_encoded(std::string_view text) {
  constexpr std::string_view kHexDigits = "0123456789ABCDEF";
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    encoded += is_made_of({&c, 1}, "._-")
                   ? std::string{c}
                   : std::string{'%', kHexDigits[byte >> 4U], kHexDigits[byte & 15U]};
  }
  return encoded;
}

}  // namespace gpusonde
