#include "cli/saved_login.hpp"

#include <unistd.h>

#include "base/account.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "output/formats/json_value.hpp"

namespace gpusonde::cli {
namespace {

constexpr int kLoginVersion = 1;
constexpr const char* kSavedLogin = "the saved login";

}  // namespace

std::string SavedLogin::path() {
  std::string folder = environment_variable("XDG_CONFIG_HOME");
  if (!folder.starts_with('/'))
    folder = home_directory().empty() ? "" : home_directory() + "/.config";
  return folder.empty() ? "" : folder + "/gpusonde/login.json";
}

bool SavedLogin::exists() {
  return ::access(path().c_str(), F_OK) == 0;
}

std::optional<SavedLogin> SavedLogin::load() {
  if (!exists()) return std::nullopt;
  const Json stored = Json::parse(read_text_file(path(), kSavedLogin, 8192), nullptr, false);
  const auto is_text = [&](const char* key) { return stored.value(key, Json()).is_string(); };
  if (!stored.is_object() || stored.value("version", Json()) != kLoginVersion ||
      !is_text("server") || !is_text("token")) {
    throw UserError(in_quotes(path()) +
                    " is damaged, or from a newer gpusonde. Run 'gpusonde login URL' again, or "
                    "'gpusonde logout'.");
  }
  return SavedLogin{stored["server"], stored["token"]};
}

void SavedLogin::save() const {
  const std::string file = path();
  if (file.empty()) throw UserError("There is no home to keep the login in. Set XDG_CONFIG_HOME.");
  make_directories(file.substr(0, file.rfind('/')));
  replace_file(
      file, kSavedLogin,
      json_text({{"version", kLoginVersion}, {"server", server}, {"token", token}}, 2) + "\n");
}

}  // namespace gpusonde::cli
