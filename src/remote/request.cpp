#include "remote/request.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <optional>

#include "base/text.hpp"

namespace gpusonde {
namespace {

constexpr std::array<std::string_view, 3> kTypeNames{"digits", "fields", "segment"};

std::optional<ArgumentType> type_named(std::string_view name) {
  const auto* found = std::find(kTypeNames.begin(), kTypeNames.end(), name);
  if (found == kTypeNames.end()) return std::nullopt;
  return static_cast<ArgumentType>(found - kTypeNames.begin());
}

// Calls `replacement` with the position of each placeholder's argument. Others stay as they are.
std::string substitute(const Template& pattern, std::vector<ArgumentType>& types,
                       const std::function<std::string(size_t)>& replacement) {
  const std::string words = joined(pattern.words, " ");
  std::string text;
  for (std::string_view rest = words; !rest.empty();) {
    const size_t close = rest.starts_with('{') ? rest.find('}') : std::string_view::npos;
    const std::string_view name = close == std::string_view::npos ? "" : rest.substr(1, close - 1);
    auto position = static_cast<size_t>(parse_integer(name).value_or(0));
    if (const auto type = type_named(name)) {
      types.push_back(*type);
      position = types.size();
    }
    const bool is_placeholder = position >= 1 && position <= types.size();
    text += is_placeholder ? replacement(position - 1) : std::string(1, rest.front());
    rest.remove_prefix(is_placeholder ? close + 1 : 1);
  }
  return text;
}

bool is_valid(ArgumentType type, std::string_view argument) {
  if (argument.empty() || argument.size() > kLongestArgument) return false;
  switch (type) {
    case ArgumentType::kDigits:
      return argument.find_first_not_of("0123456789") == std::string::npos;
    case ArgumentType::kFields: return is_made_of(argument, "_.,") && argument.front() != '.';
    case ArgumentType::kSegment:
      return is_made_of(argument, "_.:-") && argument.front() != '-' && argument.front() != '.';
  }
  return false;
}

}  // namespace

std::string_view name_of(ArgumentType type) {
  return kTypeNames.at(static_cast<size_t>(type));
}

std::vector<ArgumentType> argument_types(const Template& pattern) {
  std::vector<ArgumentType> types;
  for (const std::string_view word : pattern.words) {
    for (size_t open = word.find('{'); open != std::string_view::npos;
         open = word.find('{', open + 1)) {
      const std::string_view rest = word.substr(open + 1);
      const size_t close = rest.find('}');
      const auto type =
          close == std::string_view::npos ? std::nullopt : type_named(rest.substr(0, close));
      if (type) types.push_back(*type);
    }
  }
  return types;
}

bool accepts_arguments(const Template& pattern, std::string_view arguments) {
  if (arguments.ends_with(' ')) return false;
  for (const ArgumentType type : argument_types(pattern)) {
    const size_t end = std::min(arguments.find(' '), arguments.size());
    if (!is_valid(type, arguments.substr(0, end))) return false;
    arguments.remove_prefix(std::min(end + 1, arguments.size()));
  }
  return arguments.empty();
}

std::string fill_template(const Template& pattern, const std::vector<std::string>& arguments) {
  std::vector<ArgumentType> types;
  return substitute(pattern, types, [&](size_t position) {
    return position < arguments.size() ? arguments[position] : "";
  });
}

std::string template_flaw(const Template& pattern) {
  std::string flaw;
  const auto check = [&](const char* role, const std::string& text, std::string_view punctuation) {
    if (!flaw.empty() || is_made_of(text, punctuation)) return;
    flaw = fmt::format("{} {} has {}, and may have only letters, digits and {}", role,
                       in_quotes(text), wrong_character(text, punctuation), punctuation);
  };
  if (pattern.id.find('.') == std::string::npos) return "its id must look like 'module.name'";
  check("the id", pattern.id, ".-");
  std::vector<ArgumentType> types;
  const std::vector<std::string> words =
      split(substitute(pattern, types, [](size_t) { return "0"; }), " ");
  if (words.empty()) return "it has no words";
  if (types.size() > kMostArguments) return "it has more than four arguments";
  if (!pattern.reads_files) check("the program", pattern.words.front(), "_./-");
  for (const std::string& word : words) {
    if (pattern.reads_files && !word.starts_with('/'))
      return "the path " + in_quotes(word) + " must begin with '/'";
    check("the word", word, pattern.reads_files ? "_.,:/*?[]-" : "_.,:/=+%@-");
  }
  for (const std::string& expression : pattern.filter)
    check("the filter", expression, "_.,:/=^*[]-");
  for (const std::string& directory : pattern.search) {
    if (!directory.starts_with('/'))
      return "the directory " + in_quotes(directory) + " must begin with '/'";
    check("the directory", directory, kDirectoryPunctuation);
  }
  return flaw;
}

}  // namespace gpusonde
