// Who may ask what.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/http/http.hpp"

namespace gpusonde::server {

struct Policy {
  std::string read_token;  // Empty if anyone may read.
  std::string admin_token;
  std::vector<std::string> names;  // That the Host header may have.
  std::string origin;              // Of server:url, if that is set.
  bool is_on_loopback = true;
};

// For every request: a foreign Host header, and one that another site's page makes.
std::optional<Response> refuse_foreign(const Request& request, const Policy& policy);

// For those that read data or change it.
std::optional<Response> refuse_without_token(const Request& request, const Policy& policy);

}  // namespace gpusonde::server
