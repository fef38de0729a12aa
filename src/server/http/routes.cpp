#include "server/http/routes.hpp"

#include <algorithm>
#include <array>

#include "base/log/log.hpp"
#include "base/text.hpp"
#include "output/formats/json_value.hpp"
#include "server/http/answers.hpp"
#include "server/http/assets.hpp"

namespace gpusonde::server {
namespace {

constexpr Seconds kLongestSilenceOfLoop{15};

Response get_health(const Call& call) {
  const auto vitals = call.backend.vitals.get();
  const bool is_polling = std::chrono::steady_clock::now() - vitals->taken < kLongestSilenceOfLoop;
  const char* status = vitals->problems.empty() ? "ok" : "degraded";
  return json_answer(
      json_text({{"status", is_polling ? status : "stalled"}, {"problems", vitals->problems}}) +
          "\n",
      is_polling ? 200 : 503);
}

Response get_asset(const Call& call) {
  std::string name = call.name.empty() ? "index.html" : call.name;
  if (call.request.path.starts_with("/api/")) name = "openapi.json";
  const std::map<std::string, std::string> types{{"html", "text/html"},
                                                 {"js", "text/javascript"},
                                                 {"css", "text/css"},
                                                 {"svg", "image/svg+xml"},
                                                 {"json", "application/json"}};
  for (const Asset& asset : assets()) {
    if (asset.name == name)
      return {200, types.at(name.substr(name.rfind('.') + 1)) + "; charset=utf-8",
              std::string(asset.bytes)};
  }
  return error_answer(404, "There is no " + in_quotes(call.request.path) +
                               ". /api/v1/openapi.json lists what there is.");
}

struct Route {
  std::string_view method;
  std::string_view path;
  std::string_view parameters;
  Response (*answer)(const Call&);
  UserRole needs = UserRole::kReader;
  bool needs_known_host = false;  // If the parameter "host" is given.
};

using enum UserRole;

// Those that need nobody tell nothing of the fleet.
constexpr std::array kRoutes{
    Route{"GET", "/healthz", "", get_health, kNobody},
    Route{"GET", "/metrics", "detail", get_metrics},
    Route{"GET", "/metrics/server", "", get_own_metrics},
    Route{"GET", "/probe", "target detail", get_probe},
    Route{"GET", "/sd", "", get_targets},
    Route{"GET", "/api/v1/hosts", "since", get_hosts},
    Route{"GET", "/api/v1/hosts/*", "", get_host},
    Route{"POST", "/api/v1/hosts/*/forget", "", post_forget, kAdmin},
    Route{"GET", "/api/v1/gpus", "host state format", get_gpus, kReader, true},
    Route{"GET", "/api/v1/gpus/*", "", get_gpu},
    Route{"GET", "/api/v1/results", "records", get_results},
    Route{"GET", "/api/v1/inventory", "host format", get_inventory, kReader, true},
    Route{"GET", "/api/v1/alerts", "host format", get_alerts, kReader, true},
    Route{"GET", "/api/v1/silences", "host", get_silences, kReader, true},
    Route{"POST", "/api/v1/silences", "strict", post_silence, kAdmin},
    Route{"DELETE", "/api/v1/silences/*", "", delete_silence, kAdmin},
    Route{"GET", "/api/v1/nodes", "host only", get_nodes, kReader, true},
    Route{"POST", "/api/v1/nodes", "", post_nodes, kAdmin},
    Route{"GET", "/api/v1/scheduler", "", get_scheduler},
    Route{"POST", "/api/v1/scheduler/reset-breaker", "", post_reset_breaker, kAdmin},
    Route{"POST", "/api/v1/tests", "", post_tests, kAdmin},
    Route{"GET", "/api/v1/me", "", get_me},
    Route{"GET", "/api/v1/users", "", get_users, kUser},
    Route{"POST", "/api/v1/users", "", post_user, kAdmin},
    Route{"DELETE", "/api/v1/users/*", "", delete_user, kAdmin},
    Route{"POST", "/api/v1/users/*/tokens", "", post_token, kUser},
    Route{"DELETE", "/api/v1/tokens/*", "", delete_token, kUser},
    Route{"GET", "/api/v1/reservations", "host user", get_reservations},
    Route{"POST", "/api/v1/reservations", "", post_reservation, kUser},
    Route{"GET", "/api/v1/reservations/*", "", get_reservation},
    Route{"DELETE", "/api/v1/reservations/*", "", delete_reservation, kUser},
    Route{"POST", "/api/v1/reservations/*/extend", "", post_extension, kUser},
    Route{"POST", "/api/v1/reservations/*/renew", "", post_renewal, kUser},
    Route{"GET", "/api/v1/counts", "from to format", get_counts},
    Route{"GET", "/api/v1/history", "from to host gpu user job strict step output format",
          get_history},
    Route{"GET", "/api/v1/events", "from to host gpu user job strict kind format", get_events},
    Route{"GET", "/api/v1/usage", "from to host gpu user strict by format", get_usage},
    Route{"GET", "/api/v1/jobs", "from to host user job strict format", get_jobs},
    Route{"GET", "/api/v1/offenders", "from to host strict by format", get_offenders},
    Route{"GET", "/api/v1/report", "gpu format", get_report},
    Route{"GET", "/api/v1/openapi.json", "", get_asset, kNobody},
    Route{"GET", "/*", "", get_asset, kNobody},
};

// What stands for the "*", if the path fits.
std::optional<std::string> match(std::string_view pattern, std::string_view path) {
  const size_t star = pattern.find('*');
  if (star == std::string_view::npos)
    return pattern == path ? std::optional<std::string>("") : std::nullopt;
  if (path.size() + 1 < pattern.size() || !path.starts_with(pattern.substr(0, star)) ||
      !path.ends_with(pattern.substr(star + 1)))
    return std::nullopt;
  const std::string_view name = path.substr(star, path.size() + 1 - pattern.size());
  return name.find('/') == std::string_view::npos ? std::optional<std::string>(name) : std::nullopt;
}

// A misspelt filter would give a wrong answer that looks right.
void check_parameters(const Route& route, const Request& request) {
  const std::vector<std::string> known = split(route.parameters, " ");
  for (const auto& [key, value] : request.query) {
    if (route.needs == kNobody || std::find(known.begin(), known.end(), key) != known.end())
      continue;
    throw UserError("There is no parameter " + in_quotes(key) + " here." +
                    (known.empty() ? "" : " There are: " + joined(known, ", ") + "."));
  }
}

Response route(Backend& backend, const Request& request) {
  const auto policy = backend.policy.get();
  if (auto refusal = refuse_foreign(request, *policy)) return std::move(*refusal);
  std::vector<std::string> allowed;
  for (const Route& one : kRoutes) {
    const auto name = match(one.path, request.path);
    if (!name) continue;
    allowed.emplace_back(one.method);
    if (one.method != (request.method == "HEAD" ? "GET" : request.method)) continue;
    Caller caller = caller_of(request, *policy, backend.users);
    if (auto refusal = refuse_below(one.needs, caller)) return std::move(*refusal);
    check_parameters(one, request);
    const Call call{backend, request, *name, std::move(caller)};
    const std::string host = one.needs_known_host ? call.parameter("host") : "";
    return host.empty() || backend.hosts.posted(host) ? one.answer(call) : unknown_host(host);
  }
  if (allowed.empty())
    return error_answer(404, "There is no " + in_quotes(request.path) +
                                 ". /api/v1/openapi.json lists what there is.");
  Response refusal = error_answer(405, "The method here is " + allowed.front() + ".");
  refusal.headers["Allow"] = joined(allowed, ", ");
  return refusal;
}

}  // namespace

std::string Call::parameter(const std::string& key) const {
  const auto found = request.query.find(key);
  return found == request.query.end() ? "" : found->second;
}

bool Call::wants_csv() const {
  const std::string format = parameter("format");
  if (!format.empty() && format != "json" && format != "csv")
    throw UserError("The format is json or csv, and not " + in_quotes(format) + ".");
  return format == "csv";
}

Response unknown_host(const std::string& host) {
  return error_answer(404, "This server does not watch " + in_quotes(host) + ".");
}

Response not_stored(const std::string& outcome) {
  return error_answer(503,
                      "The server cannot write to its disk, so " + outcome + ". Its log says why.");
}

Response answer(Backend& backend, const Request& request) {
  Response response;
  try {
    response = route(backend, request);
    compress(request, response);
  } catch (const store::StoreError& error) {
    log::warning(error.what());
    response = error_answer(503,
                            "The history cannot be read now, or the question took too long. The "
                            "server's log says which.");
  } catch (const reservations::Unmet& refusal) {
    Json body{{"error", printable(refusal.what(), 1000)}};
    if (refusal.earliest) body["earliest"] = format_time(*refusal.earliest);
    if (refusal.can_wait) body["can_wait"] = true;
    response = json_answer(json_text(body) + "\n", 409);
  } catch (const UserError& error) {
    response = error_answer(400, error.what());
  } catch (const std::exception& error) {
    log::error("Answering " + in_quotes(request.path) + " failed: " + error.what());
    response = error_answer(500, "The server failed. Its log says why.");
  }
  response.headers.insert(
      {{"Content-Security-Policy",
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
       {"X-Content-Type-Options", "nosniff"},
       {"Referrer-Policy", "no-referrer"},
       {"Cache-Control", "no-store"}});
  return response;
}

}  // namespace gpusonde::server
