#pragma once

#include <string>
#include <string_view>

namespace gpusonde {

bool is_http_url(std::string_view text);

// "https://monitor:9840", without what may be a secret.
std::string origin_of(const std::string& url);
std::string host_of(const std::string& url);

// "monitor" for "monitor:9840", and "::1" for "[::1]:9840".
std::string host_in_authority(std::string_view authority);
bool is_loopback_name(std::string_view host);

std::string url_encoded(std::string_view text);

}  // namespace gpusonde
