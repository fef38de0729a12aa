#include "remote/ssh/public_key.hpp"

#include "base/text.hpp"
#include "remote/ssh/handles.hpp"

namespace gpusonde::ssh {

PublicKey PublicKey::of(ssh_key key) {
  PublicKey result;
  const char* type = ssh_key_type_to_char(ssh_key_type(key));
  result.type = type == nullptr ? "unknown" : type;
  char* base64 = nullptr;
  if (ssh_pki_export_pubkey_base64(key, &base64) == SSH_OK) result.base64 = take(base64);
  unsigned char* hash = nullptr;
  size_t length = 0;
  if (ssh_get_publickey_hash(key, SSH_PUBLICKEY_HASH_SHA256, &hash, &length) == SSH_OK) {
    result.fingerprint = take(ssh_get_fingerprint_hash(SSH_PUBLICKEY_HASH_SHA256, hash, length));
    ssh_clean_pubkey_hash(&hash);
  }
  return result;
}

std::optional<PublicKey> PublicKey::parse(std::string_view line) {
  const std::vector<std::string> words = split(line, " \t");
  if (words.size() < 2) return std::nullopt;
  const ssh_keytypes_e type = ssh_key_type_from_name(words[0].c_str());
  ssh_key key = nullptr;
  if (type == SSH_KEYTYPE_UNKNOWN ||
      ssh_pki_import_pubkey_base64(words[1].c_str(), type, &key) != SSH_OK) {
    return std::nullopt;
  }
  PublicKey parsed = of(own(key).get());
  if (parsed.type != words[0] || parsed.base64 != words[1]) return std::nullopt;
  return parsed;
}

std::string library_version() {
  const std::string version = ssh_version(0);
  return version.substr(0, version.find('/'));
}

}  // namespace gpusonde::ssh
