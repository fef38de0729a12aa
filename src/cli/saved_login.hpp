// The server and token that `gpusonde login` keeps for later commands.
#pragma once

#include <optional>
#include <string>

namespace gpusonde::cli {

struct SavedLogin {
  std::string server;
  std::string token;

  // Empty if there is no home.
  static std::string path();
  static bool exists();
  // Both throw UserError.
  static std::optional<SavedLogin> load();
  void save() const;
};

}  // namespace gpusonde::cli
