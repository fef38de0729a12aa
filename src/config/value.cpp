#include "config/value.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/account.hpp"
#include "base/clock_time.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace gpusonde {

std::string Value::text() const {
  std::string value(trimmed(setting_.value));
  if (printable(value, value.size() + 8) != value) refuse("one line of printable UTF-8 text");
  return value;
}

std::string Value::file() const {
  return with_home_expanded(text());
}

std::vector<std::string> Value::list() const {
  // A list that came as a list keeps the commas in its items.
  const bool has_lines = setting_.value.find('\n') != std::string::npos;
  std::vector<std::string> items = split(setting_.value, has_lines ? "\n" : ",");
  for (const std::string& item : items) {
    if (printable(item, item.size() + 8) != item) refuse("a list of printable UTF-8 text");
  }
  return items;
}

std::vector<std::string> Value::files() const {
  std::vector<std::string> paths = list();
  for (std::string& path : paths) path = with_home_expanded(path);
  return paths;
}

bool Value::boolean() const {
  const std::string word = lower_case(trimmed(setting_.value));
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  refuse("true or false");
}

double Value::number() const {
  const auto value = parse_number(trimmed(setting_.value));
  if (!value) refuse("a number");
  return *value;
}

int64_t Value::integer(int64_t least, int64_t most) const {
  const auto value = parse_integer(trimmed(setting_.value));
  if (!value || *value < least || *value > most) {
    refuse(fmt::format("a whole number from {} to {}", least, most));
  }
  return *value;
}

Seconds Value::duration() const {
  constexpr std::array<std::pair<std::string_view, double>, 6> kUnits{
      {{"ms", 0.001}, {"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86400}, {"", 1}}};
  constexpr double kLongest = 20 * 366 * 86400.0;
  const std::string words = lower_case(trimmed(setting_.value));
  for (const auto& [unit, seconds] : kUnits) {
    if (!words.ends_with(unit)) continue;
    const auto value = parse_number(trimmed(words.substr(0, words.size() - unit.size())));
    if (value && *value >= 0 && *value * seconds <= kLongest)
      return Seconds(std::round(*value * seconds * 1e6) / 1e6);
  }
  refuse("a time such as 30, 30s or 5m, of 20 years at most");
}

Time Value::moment(Time now) const {
  if (const auto time = parse_clock_time(setting_.value, now, {})) return *time;
  const std::string words = upper_case(trimmed(setting_.value));
  if (words == "NOW") return now;
  // A bare number could be a year, a day or seconds since 1970.
  if (words.empty() || std::string_view("SMHD").find(words.back()) == std::string_view::npos) {
    refuse(
        "a time in UTC such as 2026-12-25 or 2026-12-25T03:00:00Z, one with a zone such as "
        "2026-12-25T03:00+01:00, a local one such as 20:00, or an age such as 7d");
  }
  return now - std::chrono::duration_cast<std::chrono::seconds>(duration());
}

Time Value::coming_moment(Time now, std::optional<Time> start, bool has_local_dates) const {
  const Time after = start.value_or(now);
  if (const auto time = parse_clock_time(setting_.value, now, {has_local_dates, after}))
    return *time;
  const std::string words = upper_case(trimmed(setting_.value));
  if (words == "NOW") return now;
  if (!words.starts_with('+') || !parse_duration(words.substr(1))) {
    refuse(
        "a time such as 20:00, 'tomorrow 9:00', '2026-12-25 20:00', '20:00 UTC' or 20:00+01:00, "
        "or one from now such as +2h");
  }
  return now + Value(path_, {words.substr(1), setting_.origin}).span();
}

std::chrono::seconds Value::span() const {
  const Seconds time = parse_duration(setting_.value).value_or(Seconds());
  if (time < Seconds(1) || time > std::chrono::years(20))
    refuse("a time with its unit, such as 90m, 1h30m or 2d");
  return std::chrono::ceil<std::chrono::seconds>(time);
}

size_t Value::choice(const std::vector<std::string>& choices) const {
  const std::string word = lower_case(trimmed(setting_.value));
  for (size_t i = 0; i < choices.size(); ++i) {
    if (choices[i] == word) return i;
  }
  refuse("one of " + joined(choices, ", "));
}

void Value::refuse(const std::string& expectation) const {
  const std::string subject =
      origin().empty() ? in_quotes(path_)
                       : fmt::format("The setting {} (from {})", in_quotes(path_), origin());
  throw UserError(fmt::format("{} is {}, but must be {}.", subject,
                              in_quotes(trimmed(setting_.value)), expectation));
}

void Value::refuse_path(const std::vector<std::string>& known_paths) const {
  // The value is not repeated: it may be a secret under a name that was guessed.
  const bool is_secret = path_.ends_with("password") || path_.ends_with("passphrase");
  const std::string hint = is_secret ? " Secrets are read from a file or the environment." +
                                           suggestion(std::string(path_) + "-file", known_paths)
                                     : suggestion(path_, known_paths);
  throw UserError(fmt::format("There is no setting {} (from {}).{} 'gpusonde describe' lists them.",
                              in_quotes(path_), setting_.origin, hint));
}

UserError blamed_on(const Setting& setting, const UserError& error) {
  return UserError{(setting.origin.starts_with("line ") ? "At " + setting.origin + ": " : "") +
                   error.what()};
}

UserError blamed_on_line(const FileError& error, const std::vector<const SettingsTree*>& trees) {
  for (const SettingsTree* tree : trees) {
    for (const auto& [path, setting] : tree->entries()) {
      const auto is_it = [&](const std::string& item) {
        return with_home_expanded(item) == error.path;
      };
      if (std::ranges::any_of(split(setting.value, ",\n"), is_it)) return blamed_on(setting, error);
    }
  }
  return UserError{error.what()};
}

}  // namespace gpusonde
