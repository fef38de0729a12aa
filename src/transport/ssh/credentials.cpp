#include "transport/ssh/credentials.hpp"

#include <unistd.h>

#include <algorithm>

#include "model/error.hpp"
#include "model/limits.hpp"
#include "model/text.hpp"
#include "system/account.hpp"
#include "system/files.hpp"
#include "transport/ssh/handles.hpp"

namespace gpusonde::ssh {
namespace {

// The first line of the file, or else the variable.
std::optional<std::string> read_secret(const std::string& file, std::string_view what,
                                       const char* variable) {
  if (file.empty()) {
    std::string secret = environment_variable(variable);
    return secret.empty() ? std::nullopt : std::optional(std::move(secret));
  }
  const std::string text = read_text_file(file, what, limits::kMebibyte);
  const std::vector<std::string_view> lines = lines_of(text);
  if (lines.empty() || lines.front().empty()) {
    throw UserError("The first line of " + std::string(what) + " " + in_quotes(file) +
                    " is empty. Put the secret there.");
  }
  return std::string(lines.front());
}

struct PassphraseRequest {
  std::optional<std::string> passphrase;
  bool was_asked = false;
};

// Without a callback, OpenSSL would prompt on the terminal.
int give_passphrase(const char* /*prompt*/, char* buffer, size_t size, int /*echo*/, int /*verify*/,
                    void* data) {
  auto& request = *static_cast<PassphraseRequest*>(data);
  request.was_asked = true;
  if (!request.passphrase || request.passphrase->size() >= size) return -1;
  *std::copy(request.passphrase->begin(), request.passphrase->end(), buffer) = '\0';
  return 0;
}

}  // namespace

const Identity& Keyring::load(const std::string& path, const SshTarget& target, bool was_named) {
  if (const auto known = identities_.find(path); known != identities_.end()) return known->second;
  const std::string saved = read_text_file(path, "the key", limits::kMebibyte);
  std::string text;
  for (const std::string_view line : lines_of(saved)) {
    if (!text.empty() || !trimmed(line).empty()) text.append(trimmed(line)) += '\n';
  }
  PassphraseRequest request{
      read_secret(target.passphrase_file, "the passphrase file", "GPUSONDE_SSH_PASSPHRASE")};
  ssh_key key = nullptr;
  const bool loaded = ssh_pki_import_privkey_base64(text.c_str(), nullptr, give_passphrase,
                                                    &request, &key) == SSH_OK;
  if (!loaded && was_named && request.was_asked && request.passphrase) {
    throw UserError("The passphrase does not open the key " + in_quotes(path) + ".");
  }
  if (!loaded && !request.was_asked) {
    const bool is_public = text.starts_with("ssh-") || text.starts_with("ecdsa-");
    throw UserError("The key " + in_quotes(path) +
                    (is_public ? " is a public key. Name the private one, without '.pub'."
                               : " is not an ed25519, ECDSA or RSA private key in OpenSSH or PEM "
                                 "format. Make one with 'ssh-keygen -t ed25519'."));
  }
  return identities_[path] = {path, loaded ? own(key) : Key()};
}

Credentials Keyring::credentials_for(const SshTarget& target) {
  Credentials credentials;
  credentials.password =
      read_secret(target.password_file, "the password file", "GPUSONDE_SSH_PASSWORD");
  std::string agent = target.agent.empty() ? environment_variable("SSH_AUTH_SOCK") : target.agent;
  if (agent == "none") agent.clear();

  for (const std::string& path : target.identities) {
    credentials.identities.push_back(load(path, target, true));
    if (credentials.identities.back().key) continue;
    if (agent.empty()) {
      throw UserError("The key " + in_quotes(path) +
                      " is encrypted. Give its passphrase with --passphrase-file or "
                      "GPUSONDE_SSH_PASSPHRASE, or add it to an agent.");
    }
    credentials.agent_socket = agent;
  }
  if (!target.agent.empty()) credentials.agent_socket = agent;
  // Every key that is offered in vain uses up one of the server's few tries.
  if (!target.identities.empty() || credentials.password) return credentials;

  credentials.agent_socket = agent;
  for (const char* name : {"id_ed25519", "id_ecdsa", "id_rsa"}) {
    const std::string path = home_directory() + "/.ssh/" + name;
    if (::access(path.c_str(), R_OK) != 0) continue;
    try {
      credentials.identities.push_back(load(path, target, false));
    } catch (const UserError&) {
      continue;  // Nobody asked for this key, so it need not be usable.
    }
  }
  return credentials;
}

}  // namespace gpusonde::ssh
