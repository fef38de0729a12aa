#pragma once

#include <string>
#include <string_view>

namespace gpusonde {

// "monitor" for "monitor:9840", and "::1" for "[::1]:9840".
std::string host_in_authority(std::string_view authority);
bool is_loopback_name(std::string_view host);
// One spelling for each IP address, and an IPv4 one for "::ffff:192.0.2.7". Empty for anything
// else.
std::string plain_address(const std::string& text);

std::string url_encoded(std::string_view text);

}  // namespace gpusonde
