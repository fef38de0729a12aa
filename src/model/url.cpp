#include "model/url.hpp"

#include <algorithm>

#include "model/text.hpp"

namespace gpusonde {

bool is_http_url(std::string_view text) {
  const size_t start = text.find("://");
  return (text.starts_with("http://") || text.starts_with("https://")) && text.size() > start + 3 &&
         text[start + 3] != '/' && text.find(' ') == std::string_view::npos;
}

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

std::string origin_of(const std::string& url) {
  const size_t start = url.find("://") + 3;
  const std::string authority = url.substr(start, url.find_first_of("/?#", start) - start);
  return url.substr(0, start) + authority.substr(authority.rfind('@') + 1);
}

std::string host_of(const std::string& url) {
  const std::string origin = origin_of(url);
  return host_in_authority(origin.substr(origin.find("://") + 3));
}

}  // namespace gpusonde
