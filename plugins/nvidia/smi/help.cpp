#include "smi/help.hpp"

#include <cctype>
#include <vector>

#include "plugin.hpp"

namespace nvidia::smi {
namespace {

// A field line is `"name"` or `"name" or "alias"` and nothing else: descriptions can also begin
// with a quote.
std::vector<std::string_view> names_in(std::string_view line) {
  std::vector<std::string_view> names;
  while (!line.empty()) {
    const std::string_view word = take_until(line, ' ');
    if (word.size() < 3 || !word.starts_with('"') || !word.ends_with('"')) return {};
    names.push_back(word.substr(1, word.size() - 2));
    if (!line.empty() && (take_until(line, ' ') != "or" || line.empty())) return {};
  }
  return names;
}

}  // namespace

std::set<std::string_view> listed_fields(std::string_view help) {
  std::set<std::string_view> fields;
  while (!help.empty()) {
    for (const std::string_view name : names_in(take_until(help, '\n'))) fields.insert(name);
  }
  return fields;
}

bool is_field_list(std::string_view fields) {
  static constexpr auto kAllowed =
      byte_set("_.,0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ");
  return fields.starts_with("index,") && fields.size() < 4000 && is_within(fields, kAllowed);
}

}  // namespace nvidia::smi
