#include "remote/request.hpp"

#include <algorithm>
#include <functional>
#include <optional>

#include "base/text.hpp"

namespace gpusonde {
namespace {

std::optional<ArgumentType> type_named(std::string_view name) {
  if (name == "digits") return ArgumentType::kDigits;
  if (name == "fields") return ArgumentType::kFields;
  if (name == "segment") return ArgumentType::kSegment;
  return std::nullopt;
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
  if (!is_made_of(pattern.id, ".-") || pattern.id.find('.') == std::string::npos) {
    return "its id must look like 'module.name'";
  }
  std::vector<ArgumentType> types;
  const std::vector<std::string> words =
      split(substitute(pattern, types, [](size_t) { return "0"; }), " ");
  if (words.empty()) return "it has no words";
  if (types.size() > kMostArguments) return "it has more than four arguments";
  if (!pattern.reads_files && !is_made_of(pattern.words.front(), "_./-")) {
    return "its program must be a fixed name";
  }
  for (const std::string& word : words) {
    if (!is_made_of(word, pattern.reads_files ? "_.,:/*?[]-" : "_.,:/=+%@-") ||
        (pattern.reads_files && !word.starts_with('/'))) {
      return "the word " + in_quotes(word) + " is not a plain option or absolute path";
    }
  }
  for (const std::string& expression : pattern.filter) {
    if (!is_made_of(expression, "_.,:/=^*[]-")) {
      return "the filter " + in_quotes(expression) + " would need quoting";
    }
  }
  if (!std::all_of(pattern.search.begin(), pattern.search.end(), is_plain_directory)) {
    return "a directory to search is not a plain absolute path";
  }
  return {};
}

}  // namespace gpusonde
