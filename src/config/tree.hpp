// Settings as the user gave them, from any source: paths and text, not yet checked.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace gpusonde {

struct Setting {
  std::string value;   // A list has its items on separate lines, or separated by commas.
  std::string origin;  // Where it was given, for errors: "-p", "line 4 of 'site.toml'".
};

class SettingsTree {
 public:
  // Replaces what the path had before.
  void set(std::string_view path, std::string value, std::string origin);
  // From "PATH=VALUE". Throws UserError.
  void assign(std::string_view assignment, const std::string& origin);
  void override_with(const SettingsTree& other);

  const Setting* find(std::string_view path) const;
  const std::map<std::string, Setting, std::less<>>& entries() const { return entries_; }

 private:
  std::map<std::string, Setting, std::less<>> entries_;
};

// Nested objects, or keys that are whole paths. Throws UserError.
SettingsTree settings_from_json(std::string_view text);

}  // namespace gpusonde
