#include "server/daemon/configuration.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <map>

#include "base/files.hpp"
#include "base/host_range.hpp"
#include "base/limits.hpp"
#include "base/secrets.hpp"
#include "base/text.hpp"
#include "base/url.hpp"
#include "config/shard.hpp"
#include "server/notify/url.hpp"

namespace gpusonde::daemon {
namespace {

constexpr size_t kShortestToken = 16;

std::string read_token(const std::string& path, const char* what) {
  if (path.empty()) return {};
  std::string token = read_secret(path, what);
  if (token.size() < kShortestToken) {
    throw UserError("The token in " + in_quotes(path) +
                    " could be guessed. Make one of 16 characters or more: openssl rand -hex 16");
  }
  return token;
}

server::Policy policy_of(const ServerSettings& settings) {
  server::Policy policy;
  policy.read_token = read_token(settings.token_file, "the token");
  policy.admin_token = read_token(settings.admin_token_file, "the admin token");
  policy.proxy_addresses = settings.proxy_addresses;
  policy.proxy_header = settings.proxy_header;
  policy.is_on_loopback = settings.is_on_loopback();
  if (!policy.is_on_loopback && policy.read_token.empty() && !settings.is_public) {
    throw UserError("Listening on " + settings.address +
                    " shows hosts, users and programs to the network. Set server:token-file, "
                    "or server:public = true to let anyone read.");
  }
  if (settings.is_public && !policy.read_token.empty())
    throw UserError("Set either server:public or server:token-file, and not both.");
  if (!policy.read_token.empty() && policy.read_token == policy.admin_token) {
    throw UserError(
        "server:token-file and server:admin-token-file hold the same token, so every reader could "
        "make changes. Make another.");
  }
  std::array<char, 256> own{};
  gethostname(own.data(), own.size() - 1);
  const std::string name = lower_case(own.data());
  policy.names = {name, name.substr(0, name.find('.'))};
  for (const std::string& other : settings.names)
    policy.names.push_back(host_in_authority(lower_case(other)));
  if (settings.url.empty()) return policy;
  if (!notify::is_http_url(settings.url))
    throw UserError("server:url must name a host, as in https://monitor:9840.");
  policy.origin = lower_case(notify::origin_of(settings.url));
  policy.names.push_back(notify::host_of(policy.origin));
  return policy;
}

std::string days_of(Seconds time) {
  return format_number(std::round(time.count() / 864) / 100) + " d";
}

}  // namespace

Configuration::Configuration(ServerSettings settings,
                             const std::vector<ReceiverSettings>& receiver_settings,
                             const std::vector<StoreSettings>& store_settings,
                             std::optional<SchedulerSettings> scheduler_settings,
                             std::vector<ProbeSettings> all_probes)
    : server(std::move(settings)),
      policy(policy_of(server)),
      http{server.address, server.port, "", ""},
      probes(std::move(all_probes)),
      hosts_of_all_shards(probes.size()),
      scheduling(std::move(scheduler_settings)) {
  if (scheduling) scheduler = nodes::make_scheduler(*scheduling);
  if (server.data_dir.empty())
    throw UserError("There is no home to keep data in. Name a folder with --data-dir.");
  if (!server.key_file.empty()) {
    http.certificate =
        read_text_file(server.certificate_file, "the TLS certificate", limits::kMebibyte);
    http.key = read_text_file(server.key_file, "the TLS key", limits::kMebibyte);
  }
  for (const ReceiverSettings& one : receiver_settings)
    receivers.push_back(notify::Receiver::of(one, server.url));
  for (const StoreSettings& one : store_settings)
    stores.push_back(std::make_shared<exporting::StorePlugin>(one));
  std::erase_if(probes, [&](const ProbeSettings& probe) {
    return shard_of(probe.target.host, server.shards) != server.shard;
  });
}

std::vector<std::string> Configuration::summary() const {
  std::map<std::string, std::vector<std::string>> hosts_by_plan;
  for (const ProbeSettings& probe : probes) {
    std::vector<std::string> collectors;
    for (const CollectorPlan& plan : *probe.collectors) collectors.push_back(plan.manifest->name);
    hosts_by_plan[fmt::format("every {} s, {}, with {}", format_number(probe.interval.count()),
                              probe.is_aligned ? "aligned" : "spread", joined(collectors, ","))]
        .push_back(probe.target.host);
  }
  std::vector<std::string> lines;
  lines.reserve(hosts_by_plan.size() + receivers.size() + 4);
  for (const auto& [plan, hosts] : hosts_by_plan)
    lines.push_back(fmt::format("{}, {}: {}", counted(hosts.size(), "host"), plan,
                                shortened(fold_hosts(hosts), 200)));
  if (server.shards > 1)
    lines.push_back(fmt::format("Shard {}/{} has {} of {} hosts.", server.shard, server.shards,
                                probes.size(), hosts_of_all_shards));
  const HistorySettings& history = server.history;
  lines.push_back(fmt::format(
      "Data is in {}. {}", server.data_dir,
      history.is_enabled ? fmt::format("History keeps samples for {}, 5-minute means for {} and "
                                       "hours for {}, in {} MiB at most.",
                                       days_of(history.samples), days_of(history.five_minutes),
                                       days_of(history.hours), history.max_bytes >> 20U)
                         : "History is off."));
  lines.push_back(
      fmt::format("Reading needs {}. Changes need the token in {}.",
                  policy.read_token.empty() ? "no token" : "the token in " + server.token_file,
                  server.admin_token_file.empty() ? server.data_dir + "/admin-token"
                                                  : server.admin_token_file));
  if (!policy.proxy_header.empty())
    lines.push_back(fmt::format("Whoever connects from {} is the user that the header {} names.",
                                joined(policy.proxy_addresses, " or "), policy.proxy_header));
  for (const notify::Receiver& receiver : receivers)
    lines.push_back(fmt::format("{} is told of {} and above.", receiver.name(),
                                name_of(receiver.settings.level)));
  for (const auto& store : stores) {
    const StoreSettings& own = store->settings();
    lines.push_back(
        fmt::format("The store {} takes the records of {}.", own.name,
                    own.collectors.empty() ? "all collectors" : joined(own.collectors, ",")));
  }
  if (scheduling)
    lines.push_back(fmt::format(
        "The scheduler is {}, and {}.", name_of(scheduling->kind),
        scheduling->acts
            ? "sick hosts are taken out and tested with " + joined(scheduling->tests.tests, ",")
            : "scheduler:act is off: nothing is drained or tested"));
  if (receivers.empty()) lines.emplace_back("There is no receiver, so nobody is told of alerts.");
  return lines;
}

}  // namespace gpusonde::daemon
