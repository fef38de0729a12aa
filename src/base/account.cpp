#include "base/account.hpp"

#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <vector>

namespace gpusonde {
namespace {

struct Account {
  std::string name;
  std::string home;
};

const Account& local_account() {
  static const Account account = [] {
    passwd entry{};
    passwd* found = nullptr;
    std::vector<char> buffer(16384);
    getpwuid_r(geteuid(), &entry, buffer.data(), buffer.size(), &found);
    if (found == nullptr) return Account{environment_variable("USER"), ""};
    return Account{entry.pw_name, entry.pw_dir};
  }();
  return account;
}

}  // namespace

std::string environment_variable(const char* name) {
  const char* value = secure_getenv(name);
  return value == nullptr ? "" : value;
}

const std::string& local_user_name() {
  return local_account().name;
}

std::string home_directory() {
  std::string home = environment_variable("HOME");
  struct stat status {};
  if (home.starts_with('/') && ::stat(home.c_str(), &status) == 0 && status.st_uid == geteuid()) {
    return home;
  }
  return local_account().home;
}

std::string with_home_expanded(const std::string& path) {
  return path.starts_with("~/") ? home_directory() + path.substr(1) : path;
}

std::string default_state_directory() {
  for (const char* name : {"MP_STATE_PATH", "NAGIOS_PLUGIN_STATE_DIRECTORY"}) {
    if (const std::string prefix = environment_variable(name); !prefix.empty()) {
      return prefix + "/" + std::to_string(geteuid()) + "/gpusonde";
    }
  }
  if (const std::string xdg = environment_variable("XDG_STATE_HOME"); xdg.starts_with('/')) {
    return xdg + "/gpusonde";
  }
  const std::string home = home_directory();
  return home.empty() ? "" : home + "/.local/state/gpusonde";
}

}  // namespace gpusonde
