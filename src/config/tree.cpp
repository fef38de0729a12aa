#include "config/tree.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace gpusonde {

void SettingsTree::set(std::string_view path, std::string value, std::string origin) {
  entries_[std::string(path)] = {std::move(value), std::move(origin)};
}

void SettingsTree::assign(std::string_view assignment, const std::string& origin) {
  const size_t equals = assignment.find('=');
  if (equals == std::string_view::npos) {
    throw UserError(origin + " needs PATH=VALUE, such as watch:hot:warning=78, and not " +
                    in_quotes(assignment) + ".");
  }
  set(trimmed(assignment.substr(0, equals)), std::string(trimmed(assignment.substr(equals + 1))),
      origin);
}

void SettingsTree::override_with(const SettingsTree& other) {
  for (const auto& [path, setting] : other.entries_) entries_[path] = setting;
}

const Setting* SettingsTree::find(std::string_view path) const {
  const auto entry = entries_.find(path);
  return entry == entries_.end() ? nullptr : &entry->second;
}

}  // namespace gpusonde
