// Owners for libssh's small handles.
#pragma once

#include <libssh/libssh.h>

#include <memory>
#include <string>

namespace gpusonde::ssh {

using Key = std::shared_ptr<ssh_key_struct>;

inline Key own(ssh_key key) {
  return key == nullptr ? Key() : Key(key, ssh_key_free);
}

// Copies and frees a string that libssh allocated.
inline std::string take(char* text) {
  const std::unique_ptr<char, void (*)(char*)> owner(text, ssh_string_free_char);
  return text == nullptr ? "" : text;
}

}  // namespace gpusonde::ssh
