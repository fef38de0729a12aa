#include "engine/poller/opening.hpp"

#include <algorithm>
#include <utility>

#include "base/descriptor_limit.hpp"
#include "base/text.hpp"

namespace gpusonde {
namespace {

constexpr size_t kDescriptorsPerLogin = 6;  // With a jump host and the agent.
constexpr size_t kMostLoginsAtOnce = 4096;
constexpr unsigned kQuickRetries = 2;

}  // namespace

std::map<size_t, std::string> complete_targets(Engine& engine, std::vector<ProbeSettings>& probes) {
  std::vector<const Target*> targets;
  for (const ProbeSettings& probe : probes) {
    if (probe.target.protocol == Target::Protocol::kSsh) targets.push_back(&probe.target);
  }
  engine.ssh_config().prepare(targets);
  std::map<size_t, std::string> errors;
  for (size_t i = 0; i < probes.size(); ++i) {
    Target& target = probes[i].target;
    try {
      if (target.protocol == Target::Protocol::kSsh)
        engine.ssh_config().complete(target.ssh, target.host);
    } catch (const UserError& error) {
      errors[i] = error.what();
    }
  }
  return errors;
}

std::string login_of(const Target& target) {
  return target.ssh.user + "@" + target.host + ":" + std::to_string(target.ssh.port);
}

std::vector<std::string> names_of(const std::vector<ProbeSettings>& probes) {
  std::map<std::string_view, size_t> namesakes;
  for (const ProbeSettings& probe : probes) ++namesakes[probe.target.host];
  std::vector<std::string> names;
  names.reserve(probes.size());
  for (const ProbeSettings& probe : probes) {
    const Target& target = probe.target;
    names.push_back(namesakes[target.host] == 1 ? target.host : login_of(target));
  }
  return names;
}

void name_result(Result& result, const std::string& name, const Target& target) {
  result.rename(name);
  // ssh does not take the USER@HOST:PORT that tells namesakes apart.
  result.destination =
      target.destination.empty() && name != target.host ? target.host : target.destination;
}

size_t room_for_logins(const std::vector<ProbeSettings>& probes, bool keeps_connections,
                       size_t spare) {
  size_t kept = 0;
  for (const ProbeSettings& probe : probes) {
    const SshTarget& ssh = probe.target.ssh;
    if (keeps_connections) kept += ssh.jump || !ssh.proxy_command.empty() ? 2U : 1U;
  }
  const size_t limit = raise_descriptor_limit();
  const size_t needed = kept + spare + kDescriptorsPerLogin;
  if (limit < needed) {
    throw UserError(
        counted(probes.size(), "host") + " need " + std::to_string(needed) +
        " open files, and the limit is " + std::to_string(limit) +
        ". Raise it (ulimit -Hn, or nofile in /etc/security/limits.conf), or name fewer hosts.");
  }
  return std::min((limit - kept - spare) / kDescriptorsPerLogin, kMostLoginsAtOnce);
}

// The runner on the target is made for the collectors, so those count too.
bool can_keep_connection(const ProbeSettings& one, const ProbeSettings& other) {
  const auto is_same = [](const CollectorPlan& a, const CollectorPlan& b) {
    return a.manifest == b.manifest;
  };
  return one.timeout == other.timeout && one.target.protocol == other.target.protocol &&
         one.target.transcript_file == other.target.transcript_file &&
         one.target.search_path == other.target.search_path &&
         is_same_login(one.target.ssh, other.target.ssh) &&
         std::equal(one.collectors->begin(), one.collectors->end(), other.collectors->begin(),
                    other.collectors->end(), is_same);
}

bool has_same_slots(const ProbeSettings& one, const ProbeSettings& other) {
  return one.interval == other.interval && one.is_aligned == other.is_aligned &&
         one.offset == other.offset;
}

std::optional<Seconds> pause_if_shed(const Result& result, unsigned& retries, double chance) {
  const bool was_shed = result.login && result.login->was_shed;
  retries = was_shed && retries < kQuickRetries ? retries + 1 : 0;
  return retries == 0 ? std::nullopt : std::optional(Seconds(0.2 * retries * (1 + chance)));
}

}  // namespace gpusonde
