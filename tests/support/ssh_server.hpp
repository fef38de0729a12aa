// A real SSH server on loopback, for the account "monitor", whose home is the workspace.
#pragma once

#include <optional>
#include <string>

#include "support/workspace.hpp"

namespace gpusonde::test {

inline const std::string kPassword = "correct horse";

// For SshServer::check(). The PATH that sshd gives has the stand-ins too.
inline const Words kPlainCommands{"--plain-commands", "--set", "protocol:search-path="};

inline const std::string kOpenSsh10 = SOURCE_DIR "/build/openssh-10";

// A program that scripts/test has unpacked.
std::string unpacked(const std::string& name);

// A loopback port on which nothing listens, and which no other test gets while this process lives.
std::string free_port();

struct ServerOptions {
  bool is_dropbear = false;
  std::string shell = "/bin/sh";
  std::string config = {};  // Lines for sshd_config, which win over the usual ones.
  Words host_key_types = {"ed25519"};
  std::string address = "127.0.0.1";
  bool uses_pam = false;
  std::string name = "server";   // Of its folder in the workspace.
  bool stands_for_many = false;  // So the failed logins of all must not add up to a penalty.
  bool is_openssh_10 = false;
};

// Its host keys are NAME/TYPE in the workspace. The key "id" may log in.
class SshServer {
 public:
  explicit SshServer(const Workspace& workspace, ServerOptions options = {});

  const std::string& port() const { return port_; }
  std::string fingerprint(const std::string& type = "ed25519") const;
  // "TYPE BASE64"
  std::string public_key(const std::string& type = "ed25519") const;
  std::string known_hosts_name() const { return "[" + options_.address + "]:" + port_; }
  std::string log() const { return process_->output_so_far(); }
  size_t count_in_log(const std::string& words) const;

  // `gpusonde check` as far as the target, with JSON output.
  Words command() const;
  // With the key "id" and a pinned host key.
  Ended check(const Words& more = {}) const;
  Words login_flags() const;
  // For the C API.
  std::string settings_json() const;

 private:
  Environment prepare() const;
  Words sshd_command() const;
  Words dropbear_command() const;

  const Workspace& workspace_;
  ServerOptions options_;
  std::string port_;
  std::optional<Process> process_;
};

}  // namespace gpusonde::test
