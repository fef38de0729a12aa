#include "config/ssh/directives.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"

namespace gpusonde::ssh_config {
namespace {

constexpr std::string_view kFollowed =
    " host match include hostname user port addressfamily identityfile identitiesonly identityagent"
    " certificatefile hostkeyalias userknownhostsfile globalknownhostsfile stricthostkeychecking"
    " proxyjump proxycommand batchmode pubkeyauthentication preferredauthentications ";

// They concern terminals, forwarding or ssh's own comfort, or only narrow what gpusonde offers.
constexpr std::string_view kWithoutEffect =
    " addkeystoagent canonicaldomains canonicalizefallbacklocal canonicalizemaxdots"
    " canonicalizepermittedcnames casignaturealgorithms challengeresponseauthentication checkhostip"
    " clearallforwardings compression connectionattempts connecttimeout controlmaster "
    "controlpersist"
    " dynamicforward enableescapecommandline enablesshkeysign escapechar exitonforwardfailure"
    " fingerprinthash forkafterauthentication forwardagent forwardx11 forwardx11timeout"
    " forwardx11trusted gatewayports gssapidelegatecredentials hashknownhosts ipqos"
    " kbdinteractiveauthentication kbdinteractivedevices localcommand localforward loglevel "
    "logverbose"
    " numberofpasswordprompts passwordauthentication permitlocalcommand permitremoteopen"
    " protocol rekeylimit remotecommand remoteforward"
    " requesttty requiredrsasize sendenv serveralivecountmax serveraliveinterval sessiontype "
    "stdinnull"
    " streamlocalbindmask streamlocalbindunlink syslogfacility tcpkeepalive tunnel tunneldevice"
    " updatehostkeys visualhostkey xauthlocation ";

constexpr std::string_view kAnyRoute = "connection-refused timeout disconnected";
constexpr std::array kUnfollowed{
    Unfollowed{"BindAddress", kAnyRoute},
    Unfollowed{"BindInterface", kAnyRoute},
    Unfollowed{"ProxyUseFdpass", kAnyRoute},
    Unfollowed{"ControlPath", "login-refused"},
    Unfollowed{"GSSAPIAuthentication", "login-refused"},
    Unfollowed{"HostbasedAuthentication", "login-refused"},
    Unfollowed{"PKCS11Provider", "login-refused"},
    Unfollowed{"PubkeyAcceptedAlgorithms", "login-refused"},
    Unfollowed{"PubkeyAcceptedKeyTypes", "login-refused"},
    Unfollowed{"KnownHostsCommand", "host-key-unknown"},
    Unfollowed{"VerifyHostKeyDNS", "host-key-unknown"},
    Unfollowed{"NoHostAuthenticationForLocalhost", "host-key-unknown host-key-changed"},
    Unfollowed{"HostKeyAlgorithms", "disconnected host-key-changed"},
    Unfollowed{"KexAlgorithms", "disconnected"},
    Unfollowed{"Ciphers", "disconnected"},
    Unfollowed{"MACs", "disconnected"},
    Unfollowed{"SetEnv", "nvidia-smi-missing"},
};

const Unfollowed* find_unfollowed(std::string_view keyword) {
  const auto* found =
      std::find_if(kUnfollowed.begin(), kUnfollowed.end(), [&](const Unfollowed& one) {
        return one.directive.size() == keyword.size() && lower_case(one.directive) == keyword;
      });
  return found == kUnfollowed.end() ? nullptr : found;
}

// Removes one argument from the front, and returns it without its quotes and escapes.
std::string take_argument(std::string_view& text) {
  std::string argument;
  char quote = 0;
  for (; !text.empty() && (quote != 0 || (text[0] != ' ' && text[0] != '\t'));
       text.remove_prefix(1)) {
    const bool is_escape = text.size() > 1 && text[0] == '\\' &&
                           std::string_view("\\\"' ").find(text[1]) != std::string_view::npos;
    if (is_escape) text.remove_prefix(1);
    const bool is_quote = quote == 0 ? text[0] == '"' || text[0] == '\'' : text[0] == quote;
    if (is_escape || !is_quote) {
      argument += text[0];
    } else {
      quote = quote == 0 ? text[0] : '\0';
    }
  }
  if (quote != 0) throw UserError("a quote is not closed");
  return argument;
}

std::vector<std::string> split_arguments(std::string_view text) {
  std::vector<std::string> arguments;
  for (text = trimmed(text); !text.empty() && text.front() != '#'; text = trimmed(text)) {
    arguments.push_back(take_argument(text));
  }
  return arguments;
}

}  // namespace

bool is_known(std::string_view keyword) {
  const std::string word = " " + std::string(keyword) + " ";
  return kFollowed.find(word) != std::string_view::npos ||
         kWithoutEffect.find(word) != std::string_view::npos || keyword == "revokedhostkeys" ||
         find_unfollowed(keyword) != nullptr;
}

const Unfollowed* unfollowed(const Directive& directive) {
  const std::string value = lower_case(directive.arguments.front());
  const bool is_off =
      value == "no" || value == "false" || value == "none" || value.starts_with('-');
  return is_off ? nullptr : find_unfollowed(directive.keyword);
}

Directive parse_directive(std::string_view line) {
  line = trimmed(line);
  if (line.empty() || line.starts_with('#')) return {};
  const size_t end = std::min(line.find_first_of(" \t="), line.size());
  std::string_view rest = trimmed(line.substr(end));
  if (rest.starts_with('=')) rest = trimmed(rest.substr(1));
  Directive directive{lower_case(line.substr(0, end)), std::string(rest), split_arguments(rest)};
  if (directive.arguments.empty() || directive.keyword.empty()) {
    throw UserError(in_quotes(line) + " needs a keyword and a value");
  }
  return directive;
}

}  // namespace gpusonde::ssh_config
