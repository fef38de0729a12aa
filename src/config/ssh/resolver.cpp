#include "config/ssh/resolver.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <thread>

#include "base/account.hpp"
#include "base/error.hpp"
#include "base/host_range.hpp"
#include "base/text.hpp"

namespace gpusonde::ssh_config {
namespace {

constexpr int kMostHops = 10;
constexpr size_t kSshProcessesAtOnce = 32;

// An address takes the place of the host's name, as it would on ssh's command line.
Query query_of(const SshTarget& target, const std::string& host) {
  return {target.address.empty() ? host : target.address, target.user, target.port};
}

std::string key_of(const SshTarget& target, const std::string& host) {
  return joined(
      {target.config_file, target.user, std::to_string(target.port), query_of(target, host).host},
      "\n");
}

[[noreturn]] void refuse(const Directive& directive, const std::string& why) {
  throw UserError("gpusonde cannot follow " + in_quotes(directive.keyword + " " + directive.rest) +
                  " in the ssh configuration: " + why + ".");
}

bool is_yes(const std::string& value) {
  return lower_case(value) == "yes" || lower_case(value) == "true";
}

// Fills in one target from the options for its host.
class Application {
 public:
  Application(const Options& options, SshTarget& target, const std::string& host)
      : options_(options), target_(target), host_(host) {}

  void apply() {
    apply_place();
    apply_identities();
    apply_host_keys();
    target_.may_prompt = !is_yes(options_.value("batchmode"));
    for (const Directive& directive : options_.all()) {
      if (const Unfollowed* one = unfollowed(directive)) {
        target_.unfollowed.push_back(*one);
      }
    }
    if (!target_.jump_hosts.empty()) return;
    if (const Directive* jump = options_.find("proxyjump"))
      target_.jump_hosts = with_tokens(jump->arguments.front(), *jump);
    const Directive* command = options_.find("proxycommand");
    if (command == nullptr || lower_case(command->rest) == "none") return;
    if (command->rest.find("%r") != std::string::npos &&
        (target_.user.starts_with('-') ||
         target_.user.find_first_of("'`\"$\\;&<>|(){} *?") != std::string::npos)) {
      refuse(*command, "the user name is not safe in a command");
    }
    target_.proxy_command = with_tokens(command->rest, *command);
  }

 private:
  void apply_place() {
    target_.address = host_;
    if (const Directive* name = options_.find("hostname")) {
      target_.address = with_tokens(name->arguments.front(), *name);
    }
    if (target_.address.find(':') == std::string::npos)
      target_.address = lower_case(target_.address);
    if (target_.user.empty()) target_.user = options_.value("user");
    if (target_.user.empty()) target_.user = local_user_name();
    if (const Directive* port = options_.find("port"); port != nullptr && target_.port == 0) {
      const int64_t number = parse_integer(port->arguments.front()).value_or(0);
      if (number < 1 || number > UINT16_MAX) refuse(*port, "that is no port number");
      target_.port = static_cast<uint16_t>(number);
    }
    if (target_.port == 0) target_.port = 22;
    const std::string family = lower_case(options_.value("addressfamily"));
    if (target_.family == AddressFamily::kAny && family.starts_with("inet")) {
      target_.family = family == "inet6" ? AddressFamily::kIpv6 : AddressFamily::kIpv4;
    }
    target_.host_key_alias = lower_case(options_.value("hostkeyalias"));
  }

  void apply_identities() {
    for (const Directive& directive : options_.all()) {
      if (directive.keyword == "identityfile") add_paths(directive, target_.configured_identities);
      if (directive.keyword == "certificatefile") add_paths(directive, target_.certificates);
    }
    const std::string methods = options_.value("preferredauthentications");
    const std::string keys = lower_case(options_.value("pubkeyauthentication"));
    target_.uses_keys = keys != "no" && keys != "false" &&
                        (methods.empty() || methods.find("publickey") != std::string::npos);
    for (std::string& path : target_.configured_identities) {
      constexpr std::string_view kEnding = "-cert.pub";
      if (!path.ends_with(kEnding)) continue;
      target_.certificates.push_back(path);
      path.resize(path.size() - kEnding.size());
    }
    target_.identities_only = is_yes(options_.value("identitiesonly"));
    const Directive* agent = options_.find("identityagent");
    if (agent == nullptr || !target_.agent.empty() || agent->arguments[0] == "SSH_AUTH_SOCK")
      return;
    const std::string& value = agent->arguments.front();
    const bool is_variable = value.starts_with('$') && !value.starts_with("${");
    target_.agent = is_variable ? environment_variable(value.c_str() + 1) : path_of(value, *agent);
    if (target_.agent.empty()) target_.agent = "none";
  }

  void apply_host_keys() {
    if (const Directive* revoked = options_.find("revokedhostkeys");
        revoked != nullptr && revoked->arguments.front() != "none") {
      refuse(*revoked,
             "list those keys as @revoked in known_hosts, and use -F with a file without it");
    }
    for (const auto& [keyword, usual] :
         {std::pair("userknownhostsfile", "~/.ssh/known_hosts"),
          std::pair("globalknownhostsfile", "/etc/ssh/ssh_known_hosts")}) {
      const Directive* files = options_.find(keyword);
      add_paths(
          files == nullptr ? Directive{keyword, "", {usual, usual + std::string("2")}} : *files,
          target_.usual_known_hosts);
    }
    const std::string checking = lower_case(options_.value("stricthostkeychecking"));
    const bool is_off = checking == "no" || checking == "off" || checking == "false";
    target_.trust_first = target_.trust_first || is_off || checking == "accept-new";
    target_.may_offer_trust = !is_yes(checking);
    if (is_off) target_.unfollowed.push_back({"StrictHostKeyChecking no", "host-key-changed"});
  }

  void add_paths(const Directive& directive, std::vector<std::string>& paths) const {
    for (const std::string& argument : directive.arguments) {
      if (lower_case(argument) != "none") paths.push_back(path_of(argument, directive));
    }
  }

  std::string path_of(std::string text, const Directive& directive) const {
    for (size_t start = text.find("${"); start != std::string::npos;) {
      const size_t end = text.find('}', start);
      if (end == std::string::npos) refuse(directive, "a ${ is not closed");
      const std::string value =
          environment_variable(text.substr(start + 2, end - start - 2).c_str());
      text.replace(start, end + 1 - start, value);
      start = text.find("${", start + value.size());
    }
    return with_home_expanded(with_tokens(text, directive));
  }

  std::string with_tokens(const std::string& text, const Directive& directive) const {
    std::string expanded;
    for (size_t i = 0; i < text.size(); ++i) {
      expanded += text[i] == '%' ? token(text[++i], directive) : std::string(1, text[i]);
    }
    return expanded;
  }

  std::string token(char letter, const Directive& directive) const {
    std::array<char, 256> machine{};
    switch (letter) {
      case '%': return "%";
      case 'h': return target_.address;
      case 'n': return host_;
      case 'p': return std::to_string(target_.port);
      case 'r': return target_.user;
      case 'k': return target_.host_key_alias.empty() ? host_ : target_.host_key_alias;
      case 'd': return home_directory();
      case 'u': return local_user_name();
      case 'i': return std::to_string(getuid());
      case 'l':
      case 'L': {
        gethostname(machine.data(), machine.size() - 1);
        const std::string name = machine.data();
        return letter == 'l' ? name : name.substr(0, name.find('.'));
      }
      default:
        refuse(directive, "it has a % token other than %h, %n, %p, %r, %k, %d, %u, %i, %l and %L");
    }
  }

  const Options& options_;
  SshTarget& target_;
  const std::string& host_;
};

}  // namespace

const Files& Resolver::files_of(const SshTarget& target) {
  return files_.try_emplace(target.config_file, target.config_file).first->second;
}

void Resolver::prepare(const std::vector<const Target*>& targets) {
  std::vector<std::packaged_task<Options()>> work;
  for (const Target* target : targets) {
    const Files& files = files_of(target->ssh);
    if (!files.needs_ssh()) continue;
    work.emplace_back(
        [&files, query = query_of(target->ssh, target->host)] { return files.options_for(query); });
    prepared_[key_of(target->ssh, target->host)] = work.back().get_future();
  }
  std::atomic<size_t> next = 0;
  const auto work_off = [&] {
    for (size_t i = next++; i < work.size(); i = next++) work[i]();
  };
  std::vector<std::jthread> threads;
  while (threads.size() < std::min(work.size(), kSshProcessesAtOnce))
    threads.emplace_back(work_off);
}

void Resolver::complete(SshTarget& target, const std::string& host, int depth) {
  auto prepared = prepared_.extract(key_of(target, host));
  const Options options =
      prepared ? prepared.mapped().get() : files_of(target).options_for(query_of(target, host));
  target.name = host;
  const std::string asked_for = query_of(target, host).host;
  Application(options, target, asked_for).apply();
  if (!target.jump_hosts.empty() && lower_case(target.jump_hosts) != "none") {
    target.jump = jump_to(target.jump_hosts, target, depth);
  }
}

// The last hop is the target's neighbour, and is itself reached through those before it.
std::shared_ptr<const SshTarget> Resolver::jump_to(const std::string& hops, const SshTarget& beyond,
                                                   int depth) {
  if (depth >= kMostHops) {
    throw UserError("ProxyJump " + in_quotes(hops) +
                    " leads in a circle. Give the jump host 'ProxyJump none' before the others.");
  }
  const size_t comma = hops.rfind(',');
  const HostSpec spec = parse_host_spec(hops.substr(comma + 1));

  // A pin is for the target alone. The other settings of ours are good for the way there too.
  SshTarget hop;
  hop.user = spec.user;
  hop.port = spec.port;
  hop.jump_hosts = comma == std::string::npos ? "" : hops.substr(0, comma);
  hop.config_file = beyond.config_file;
  hop.spare_identities = beyond.identities.empty() ? beyond.spare_identities : beyond.identities;
  hop.passphrase_file = beyond.passphrase_file;
  hop.known_hosts = beyond.known_hosts;
  hop.was_told_to_trust_first = hop.trust_first = beyond.was_told_to_trust_first;
  hop.first_seen_file = beyond.first_seen_file;
  hop.key_types_file = beyond.key_types_file;
  hop.key_exchange = beyond.key_exchange;
  hop.is_jump_host = true;

  const std::string key =
      joined({hops, hop.config_file, joined(hop.spare_identities, ","),
              joined(hop.known_hosts, ","), hop.first_seen_file, hop.trust_first ? "trusting" : ""},
             "\n");
  if (const auto known = jumps_.find(key); known != jumps_.end()) return known->second;
  complete(hop, spec.host, depth + 1);
  return jumps_[key] = std::make_shared<const SshTarget>(std::move(hop));
}

}  // namespace gpusonde::ssh_config
