// Who may ask what.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/http/http.hpp"
#include "server/http/users.hpp"

namespace gpusonde::server {

inline constexpr const char* kWrongToken = "This server does not know that token.";

struct Policy {
  std::string read_token;  // Empty if anyone may read.
  std::string admin_token;
  std::vector<std::string> names;  // That the Host header may have.
  std::string origin;              // Of server:url, if that is set.
  bool is_on_loopback = true;
  std::vector<std::string> proxy_addresses;
  std::string proxy_header;
};

// Who asks.
struct Caller {
  UserRole role = UserRole::kNobody;
  std::string name;  // Empty for a shared token, or none.
  bool has_token = false;
  bool has_wrong_token = false;

  bool is_admin() const { return role == UserRole::kAdmin; }
  // For the history. A shared token is nobody's, so `claimed_name` is only what the client says.
  std::string author(const std::string& claimed_name = "") const;
};

// For every request: a foreign Host header, and one that another site's page makes.
std::optional<Response> refuse_foreign(const Request& request, const Policy& policy);

Caller caller_of(const Request& request, const Policy& policy, const Users& users);

std::optional<Response> refuse_below(UserRole needed, const Caller& caller);
Response unauthorized(std::string_view message);

}  // namespace gpusonde::server
