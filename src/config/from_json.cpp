#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "config/tree.hpp"

namespace gpusonde {
namespace {

constexpr int kDeepest = 10;

std::string text_of(const nlohmann::json& value, const std::string& path) {
  if (value.is_string()) return value.get<std::string>();
  if (value.is_number() || value.is_boolean()) return value.dump();
  throw UserError("The setting " + in_quotes(path) +
                  " must be a string, number, boolean or a list of these.");
}

void flatten(const nlohmann::json& object, const std::string& prefix, SettingsTree& tree) {
  for (const auto& [key, value] : object.items()) {
    const std::string path = prefix + key;
    if (value.is_object()) {
      flatten(value, path + ":", tree);
    } else if (value.is_array()) {
      std::string lines;
      for (const nlohmann::json& item : value) lines += text_of(item, path) + "\n";
      tree.set(path, lines, "the JSON settings");
    } else if (!value.is_null()) {
      tree.set(path, text_of(value, path), "the JSON settings");
    }
  }
}

}  // namespace

SettingsTree settings_from_json(std::string_view text) {
  if (text.size() > limits::kConfigBytes) throw UserError("The settings pass the limit of 16 MiB.");
  const auto limit_depth = [](int depth, nlohmann::json::parse_event_t, nlohmann::json&) {
    if (depth > kDeepest)
      throw UserError(
          "The settings are nested deeper than any setting's path. Remove the extra levels.");
    return true;
  };
  try {
    const auto root = nlohmann::json::parse(text, limit_depth);
    if (!root.is_object()) throw UserError(R"(The settings must be an object: {"host": "gpu1"}.)");
    SettingsTree tree;
    flatten(root, "", tree);
    return tree;
  } catch (const nlohmann::json::parse_error& error) {
    throw UserError("The settings are not valid JSON, at byte " + std::to_string(error.byte) + ".");
  } catch (const nlohmann::json::exception&) {
    throw UserError("The settings hold a number that is out of range.");
  }
}

}  // namespace gpusonde
