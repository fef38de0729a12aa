#include "server/http/guard.hpp"

#include <arpa/inet.h>

#include <algorithm>

#include "base/secrets.hpp"
#include "base/text.hpp"
#include "base/url.hpp"
#include "server/http/answers.hpp"

namespace gpusonde::server {
namespace {

bool is_read(const Request& request) {
  return request.method == "GET" || request.method == "HEAD";
}

// A page from elsewhere can point its own name at this address, but cannot change that name.
bool is_own_name(const std::string& name, const Policy& policy) {
  in6_addr parsed{};
  const bool is_address = inet_pton(AF_INET, name.c_str(), &parsed) == 1 ||
                          inet_pton(AF_INET6, name.c_str(), &parsed) == 1;
  if (is_address && (!policy.is_on_loopback || is_loopback_name(name))) return true;
  return name == "localhost" ||
         std::find(policy.names.begin(), policy.names.end(), name) != policy.names.end();
}

}  // namespace

std::optional<Response> refuse_foreign(const Request& request, const Policy& policy) {
  const std::string host = lower_case(request.header("host"));
  if (!is_own_name(host_in_authority(host), policy)) {
    return error_answer(421, "This server does not go by the name " + in_quotes(host) +
                                 ". If it should, add that to server:names.");
  }
  const std::string origin = lower_case(request.header("origin"));
  const std::string site = request.header("sec-fetch-site");
  // A link to the console may be followed from anywhere.
  const bool is_link =
      is_read(request) && request.path == "/" && request.header("sec-fetch-mode") == "navigate";
  // Behind a proxy the Host header may be the proxy's choice, so the browser's own word counts
  // first.
  const bool is_foreign = site.empty() ? !origin.empty() && origin != "http://" + host &&
                                             origin != "https://" + host && origin != policy.origin
                                       : site != "same-origin" && site != "none";
  if (is_foreign && !is_link) return error_answer(403, "Requests from other sites are refused.");
  return std::nullopt;
}

std::string Caller::author(const std::string& claimed_name) const {
  if (!name.empty()) return name;
  return claimed_name.empty() ? "the admin token" : claimed_name + " (with the admin token)";
}

Caller caller_of(const Request& request, const Policy& policy, const Users& users) {
  const std::string given = request.header("authorization");
  const std::string_view token =
      lower_case(given).starts_with("bearer ") ? trimmed(std::string_view(given).substr(7)) : "";
  if (is_same_secret(token, policy.admin_token)) return {UserRole::kAdmin, "", true};
  if (const auto user = token.empty() ? std::nullopt : users.with_token(token))
    return {user->role, user->name, true};
  const std::string signed_in = request.header(policy.proxy_header);
  if (is_user_name(signed_in) &&
      std::ranges::count(policy.proxy_addresses, plain_address(request.address)) > 0) {
    const auto user = users.named(signed_in);
    return {user ? user->role : UserRole::kUser, signed_in};
  }
  if (!token.empty() && is_same_secret(token, policy.read_token))
    return {UserRole::kReader, "", true};
  return {policy.read_token.empty() ? UserRole::kReader : UserRole::kNobody, "", false,
          !token.empty()};
}

std::optional<Response> refuse_below(UserRole needed, const Caller& caller) {
  if (caller.role >= needed) return std::nullopt;
  if (!caller.name.empty()) {
    return error_answer(403, needed == UserRole::kAdmin
                                 ? "Only an admin may do that, and " + caller.name + " is none."
                                 : caller.name + " may only read.");
  }
  if (caller.has_wrong_token) return unauthorized(kWrongToken);
  const char* what =
      needed == UserRole::kUser ? "That needs a user's own token" : "That needs the admin token";
  return unauthorized(
      std::string(needed == UserRole::kReader ? "This server needs its token" : what) +
      ", as 'Authorization: Bearer TOKEN'.");
}

Response unauthorized(std::string_view message) {
  Response refusal = error_answer(401, message);
  refusal.headers["WWW-Authenticate"] = "Bearer";
  return refusal;
}

}  // namespace gpusonde::server
