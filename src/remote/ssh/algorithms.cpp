#include "remote/ssh/algorithms.hpp"

#include <algorithm>
#include <memory>

#include "base/error.hpp"
#include "base/text.hpp"
#include "remote/ssh/host_trust.hpp"

namespace gpusonde::ssh {
namespace {

// The post-quantum exchanges, which newer libssh would put first, cost some twenty times the CPU.
// libssh drops the names that it does not know.
constexpr const char* kKeyExchange =
    "curve25519-sha256,curve25519-sha256@libssh.org,ecdh-sha2-nistp256,ecdh-sha2-nistp384,"
    "ecdh-sha2-nistp521,mlkem768x25519-sha256,sntrup761x25519-sha512,"
    "sntrup761x25519-sha512@openssh.com,diffie-hellman-group14-sha256,"
    "diffie-hellman-group16-sha512,diffie-hellman-group18-sha512,"
    "diffie-hellman-group-exchange-sha256";

// dropbear has no AES-GCM.
constexpr const char* kCiphers =
    "aes128-gcm@openssh.com,aes256-gcm@openssh.com,chacha20-poly1305@openssh.com,aes128-ctr,"
    "aes192-ctr,aes256-ctr";

bool set_list(ssh_session session, ssh_options_e option, const std::vector<std::string>& chosen,
              const char* fallback) {
  return ssh_options_set(session, option,
                         chosen.empty() ? fallback : joined(chosen, ",").c_str()) == SSH_OK;
}

}  // namespace

void check_algorithms(const SshTarget& target) {
  const std::vector<std::string>& types = all_host_key_types();
  for (const std::string& type : target.host_key_types) {
    if (std::find(types.begin(), types.end(), type) != types.end()) continue;
    throw UserError("protocol:ssh:host-key-types has " + in_quotes(type) + ". Choose from " +
                    joined(types, ", ") + ".");
  }
  if (target.key_exchange.empty() && target.ciphers.empty()) return;
  const std::unique_ptr<ssh_session_struct, void (*)(ssh_session)> session(ssh_new(), ssh_free);
  const auto check = [&](const char* setting, ssh_options_e option,
                         const std::vector<std::string>& chosen, const char* fallback) {
    if (set_list(session.get(), option, chosen, fallback)) return;
    throw UserError("libssh " + library_version() + " has none of the algorithms in protocol:ssh:" +
                    setting + ". The default is " + fallback + ".");
  };
  check("key-exchange", SSH_OPTIONS_KEY_EXCHANGE, target.key_exchange, kKeyExchange);
  check("ciphers", SSH_OPTIONS_CIPHERS_C_S, target.ciphers, kCiphers);
}

void configure(ssh_session session, const SshTarget& target,
               const std::vector<std::string>& host_key_types) {
  // libssh would let ~/.ssh/config override the settings, and block on its Match exec lines.
  const bool no = false;
  ssh_options_set(session, SSH_OPTIONS_PROCESS_CONFIG, &no);
  ssh_options_set(session, SSH_OPTIONS_SSH_DIR, "/nonexistent");
  ssh_options_set(session, SSH_OPTIONS_KNOWNHOSTS, "/dev/null");
  ssh_options_set(session, SSH_OPTIONS_GLOBAL_KNOWNHOSTS, "/dev/null");
  // The socket is connected and the key is checked by us, so libssh has no use for the real name.
  ssh_options_set(session, SSH_OPTIONS_HOST, "target");
  ssh_options_set(session, SSH_OPTIONS_USER, target.user.c_str());

  set_list(session, SSH_OPTIONS_KEY_EXCHANGE, target.key_exchange, kKeyExchange);
  set_list(session, SSH_OPTIONS_CIPHERS_C_S, target.ciphers, kCiphers);
  set_list(session, SSH_OPTIONS_CIPHERS_S_C, target.ciphers, kCiphers);
  std::vector<std::string> signatures = host_key_types;
  std::replace(signatures.begin(), signatures.end(), std::string("ssh-rsa"),
               std::string("rsa-sha2-512,rsa-sha2-256"));
  set_list(session, SSH_OPTIONS_HOSTKEYS, signatures, "ssh-ed25519");
}

}  // namespace gpusonde::ssh
