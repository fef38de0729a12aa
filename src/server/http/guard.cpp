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

std::optional<Response> refuse_without_token(const Request& request, const Policy& policy) {
  const std::string given = request.header("authorization");
  const std::string_view token =
      lower_case(given).starts_with("bearer ") ? trimmed(std::string_view(given).substr(7)) : "";
  const bool may_read = policy.read_token.empty() || is_same_secret(token, policy.read_token);
  if (is_same_secret(token, policy.admin_token) || (is_read(request) && may_read))
    return std::nullopt;
  Response refusal = error_answer(
      401, is_read(request) ? "This server needs its token, as 'Authorization: Bearer TOKEN'."
                            : "A change needs the admin token, as 'Authorization: Bearer TOKEN'.");
  refusal.headers["WWW-Authenticate"] = "Bearer";
  return refusal;
}

}  // namespace gpusonde::server
