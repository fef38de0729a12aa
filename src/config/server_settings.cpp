#include "config/server_settings.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <array>

#include "base/account.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "base/url.hpp"
#include "config/settings_table.hpp"

namespace gpusonde {
namespace {

void set_listen(const Value& value, ServerSettings& settings) {
  const std::string text = value.text();
  const size_t colon = text.rfind(':');
  std::string address = text.substr(0, colon);
  if (address.starts_with('[') && address.ends_with(']'))
    address = address.substr(1, address.size() - 2);
  if (address == "localhost") address = "127.0.0.1";
  if (address.empty()) address = "0.0.0.0";
  const int64_t port =
      colon == std::string::npos ? -1 : parse_integer(text.substr(colon + 1)).value_or(-1);
  in6_addr parsed{};
  const bool is_address =
      inet_pton(text.starts_with('[') ? AF_INET6 : AF_INET, address.c_str(), &parsed) == 1;
  if (!is_address || port < 0 || port > UINT16_MAX) {
    value.refuse("an address and a port, such as 127.0.0.1:9840, 0.0.0.0:9840 or [::]:9840");
  }
  settings.address = address;
  settings.port = static_cast<uint16_t>(port);
}

void set_shard(const Value& value, ServerSettings& settings) {
  const std::vector<std::string> parts = split(value.text(), "/");
  const int64_t shard = parts.size() == 2 ? parse_integer(parts[0]).value_or(0) : 0;
  const int64_t shards = parts.size() == 2 ? parse_integer(parts[1]).value_or(0) : 0;
  if (shard < 1 || shard > shards || shards > 1000)
    value.refuse("I/N with I from 1 to N, such as 2/3");
  settings.shard = static_cast<unsigned>(shard);
  settings.shards = static_cast<unsigned>(shards);
}

void set_metric_names(const Value& value, ServerSettings& settings) {
  for (const std::string& name : value.list()) {
    if (name != "dcgm-exporter" && name != "nvidia_gpu_exporter")
      value.refuse("dcgm-exporter, nvidia_gpu_exporter or both");
    (name == "dcgm-exporter" ? settings.has_dcgm_names : settings.has_smi_exporter_names) = true;
  }
}

int64_t size_in(const Value& value) {
  const auto mebibytes = parse_mebibytes(value.text());
  if (!mebibytes || *mebibytes < 1 || *mebibytes > 1e9) value.refuse("a size such as 500M or 8G");
  return static_cast<int64_t>(*mebibytes * 1024 * 1024);
}

Seconds retention_in(const Value& value) {
  if (parse_number(value.text()) || value.duration() < Seconds(3600))
    value.refuse("an hour or more with its unit, such as 2d");
  return value.duration();
}

size_t quota_in(const Value& value) {
  return static_cast<size_t>(value.integer(0, 1'000'000));
}

Seconds span_or_never(const Value& value) {
  return value.text() == "never" ? Seconds() : value.span();
}

void set_proxy_addresses(const Value& value, ServerSettings& settings) {
  for (const std::string& typed : value.list()) {
    settings.proxy_addresses.push_back(plain_address(typed));
    if (settings.proxy_addresses.back().empty()) value.refuse("IP addresses such as 192.0.2.7");
  }
}

void set_proxy_header(const Value& value, ServerSettings& settings) {
  settings.proxy_header = lower_case(value.text());
  if (!is_made_of(settings.proxy_header, "-_"))
    value.refuse("a header's name, such as Remote-User");
}

void set_history_outputs(const Value& value, ServerSettings& settings) {
  settings.history.outputs.clear();
  std::set<std::string> seen;
  for (const std::string& name : value.list()) {
    const std::vector<std::string> parts = split(name, ":");
    if (parts.size() != 2) value.refuse("a list of COLLECTOR:OUTPUT, such as health:ecc-corrected");
    if (seen.insert(name).second) settings.history.outputs.push_back({parts[0], parts[1]});
  }
}

constexpr std::array<TableRow<ServerSettings>, 30> kServer{{
    {"server:listen", "127.0.0.1:9840", "The address and port to listen on", set_listen},
    {"server:data-dir", "$STATE_DIRECTORY, or ~/.local/state/gpusonde/server",
     "Where state and history are kept",
     [](const Value& v, ServerSettings& s) { s.data_dir = v.file(); }},
    {"server:url", "", "Where people reach the console, for the links in notifications",
     [](const Value& v, ServerSettings& s) { s.url = url_in(v); }},
    {"server:names", "",
     "Host names that clients may use for the server, besides the machine's own and the one in "
     "server:url",
     [](const Value& v, ServerSettings& s) { s.names = v.list(); }},
    {"server:token-file", "", "A file with a token that clients must give in order to read",
     [](const Value& v, ServerSettings& s) { s.token_file = v.file(); }},
    {"server:public", "false", "Let anyone read without a token, on an address other than loopback",
     [](const Value& v, ServerSettings& s) { s.is_public = v.boolean(); }},
    {"server:admin-token-file", "admin-token in the data folder, made at first start",
     "A file with the admin token, which allows changes such as silences",
     [](const Value& v, ServerSettings& s) { s.admin_token_file = v.file(); }},
    {"server:tls:certificate", "",
     "A PEM file with the server's certificate chain; setting it turns TLS on",
     [](const Value& v, ServerSettings& s) { s.certificate_file = v.file(); }},
    {"server:tls:key", "", "A file with the private key of the TLS certificate",
     [](const Value& v, ServerSettings& s) { s.key_file = v.file(); }},
    {"server:shard", "1/1", "I/N: split the hosts among N servers, and watch only part I",
     set_shard},
    {"server:metric-names", "",
     "Also serve metrics under the names that dcgm-exporter or nvidia_gpu_exporter uses",
     set_metric_names},
    {"server:log-file", "stderr", "The file to log to; the server reopens it on SIGHUP",
     [](const Value& v, ServerSettings& s) { s.log_file = v.file(); }},
    {"server:log-format", "text", "text or json",
     [](const Value& v, ServerSettings& s) {
       s.logs_json = v.choice({"text", "json"}) == 1;
     }},
    {"server:log-level", "info", "info, or debug to log each HTTP request too",
     [](const Value& v, ServerSettings& s) {
       s.logs_debug = v.choice({"info", "debug"}) == 1;
     }},
    {"server:history:enabled", "true",
     "Keep a history; alerts and the watches' counts of runs are saved even without one",
     [](const Value& v, ServerSettings& s) { s.history.is_enabled = v.boolean(); }},
    {"server:history:keep-samples", "2d", "How long every sample is kept",
     [](const Value& v, ServerSettings& s) { s.history.samples = retention_in(v); }},
    {"server:history:keep-five-minute-means", "14d", "How long means over 5 minutes are kept",
     [](const Value& v, ServerSettings& s) { s.history.five_minutes = retention_in(v); }},
    {"server:history:keep-hourly-means", "365d", "How long hourly means, events and usage are kept",
     [](const Value& v, ServerSettings& s) { s.history.hours = retention_in(v); }},
    {"server:history:max-size", "8G",
     "The size limit of the history; above it, the most detailed data is deleted first, oldest "
     "first",
     [](const Value& v, ServerSettings& s) { s.history.max_bytes = size_in(v); }},
    {"server:history:outputs", "ram:used-percent, disks:used-percent",
     "Outputs to keep in the history besides each card's standard readings, each as "
     "COLLECTOR:OUTPUT",
     set_history_outputs},
    {"server:proxy:addresses", "",
     "The IP addresses of a trusted reverse proxy that signs users in", set_proxy_addresses},
    {"server:proxy:header", "", "The HTTP header in which the trusted proxy names the user",
     set_proxy_header},
    {"server:reservations:max-gpus-per-user", "0",
     "The most GPUs that one user may have reserved at a time; 0 is no limit",
     [](const Value& v, ServerSettings& s) { s.reservations.most_per_user = quota_in(v); }},
    {"server:reservations:max-gpus-per-user-per-host", "0",
     "The most GPUs that one user may have reserved on one host at a time; 0 is no limit",
     [](const Value& v, ServerSettings& s) {
       s.reservations.most_per_user_and_host = quota_in(v);
     }},
    {"server:reservations:max-users-per-gpu", "2", "How many users may share one card",
     [](const Value& v, ServerSettings& s) {
       s.reservations.most_sharers = static_cast<size_t>(v.integer(1, 1000));
     }},
    {"server:reservations:max-duration", "7d",
     "The longest that a reservation may last, including its extensions",
     [](const Value& v, ServerSettings& s) { s.reservations.longest = v.span(); }},
    {"server:reservations:placement", "pack",
     "pack fills partly used hosts first, to keep whole hosts free; spread picks the emptiest host",
     [](const Value& v, ServerSettings& s) {
       s.reservations.packs = v.choice({"pack", "spread"}) == 0;
     }},
    {"server:reservations:unused-after", "1h",
     "Warn when a reservation has been unused for this long; set it to 'never' for no warning",
     [](const Value& v, ServerSettings& s) { s.reservations.unused_after = span_or_never(v); }},
    {"server:reservations:unused-grace", "30m",
     "Release an unused reservation this long after the warning; set it to 'never' for no release",
     [](const Value& v, ServerSettings& s) { s.reservations.unused_grace = span_or_never(v); }},
    {"server:reservations:neutral-users", "root",
     "Accounts whose processes count as those of the reservation's owner, such as root for Docker "
     "containers",
     [](const Value& v, ServerSettings& s) { s.reservations.neutral_users = v.list(); }},
}};

}  // namespace

bool ServerSettings::is_on_loopback() const {
  return is_loopback_name(address);
}

ServerSettings compile_server_settings(const SettingsTree& tree) {
  ServerSettings settings =
      compile_table(tree, kServer, " If it is meant for the probes, move it above [server].");
  if (settings.data_dir.empty()) settings.data_dir = environment_variable("STATE_DIRECTORY");
  if (settings.data_dir.empty() && !default_state_directory().empty())
    settings.data_dir = default_state_directory() + "/server";
  while (settings.url.ends_with('/')) settings.url.pop_back();
  if (settings.certificate_file.empty() != settings.key_file.empty()) {
    const Setting* given =
        tree.find(settings.key_file.empty() ? "server:tls:certificate" : "server:tls:key");
    throw UserError("TLS (from " + given->origin +
                    ") needs both server:tls:certificate and server:tls:key.");
  }
  if (settings.proxy_addresses.empty() != settings.proxy_header.empty()) {
    const Setting* given =
        tree.find(settings.proxy_header.empty() ? "server:proxy:addresses" : "server:proxy:header");
    throw UserError("A proxy (from " + given->origin +
                    ") needs both server:proxy:addresses and server:proxy:header.");
  }
  return settings;
}

std::vector<SettingHelp> describe_server_settings() {
  return help_of(kServer);
}

}  // namespace gpusonde
