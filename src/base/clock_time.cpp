#include "base/clock_time.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>

#include "base/text.hpp"

namespace gpusonde {
namespace {

using Offset = std::optional<std::chrono::seconds>;  // Empty for the local zone.

std::tm parts_of(Time time, Offset offset = {}) {
  const std::time_t seconds =
      (time + offset.value_or(std::chrono::seconds())).time_since_epoch().count();
  std::tm parts{};
  offset ? gmtime_r(&seconds, &parts) : localtime_r(&seconds, &parts);
  return parts;
}

Time time_of(std::tm parts, Offset offset) {
  parts.tm_isdst = -1;
  return Time(offset ? std::chrono::seconds(timegm(&parts)) - *offset
                     : std::chrono::seconds(std::mktime(&parts)));
}

std::string printed(const std::tm& parts, const char* format) {
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), format, &parts)};
}

// Takes the first of the formats that the text begins with, and the spaces after it.
bool take(const char*& text, std::initializer_list<const char*> formats, std::tm& parts) {
  for (const char* format : formats) {
    std::tm read = parts;
    if (const char* rest = strptime(text, format, &read)) {
      text = rest;
      parts = read;
      return true;
    }
  }
  return false;
}

}  // namespace

std::optional<Time> parse_clock_time(std::string_view text, Time now, ClockReading reading) {
  const std::string words = upper_case(trimmed(text));
  const char* rest = words.c_str();
  std::tm typed{};
  std::optional<int> days_ahead;
  if (take(rest, {"YESTERDAY "}, typed)) {
    days_ahead = -1;
  } else if (take(rest, {"TODAY "}, typed)) {
    days_ahead = 0;
  } else if (take(rest, {"TOMORROW "}, typed)) {
    days_ahead = 1;
  }
  const bool has_date = !days_ahead && take(rest, {"%Y-%m-%d "}, typed);
  const bool has_clock = take(rest, {"T%H:%M:%S ", "T%H:%M ", "%H:%M:%S ", "%H:%M "}, typed);
  Offset offset;
  std::tm zone{};
  const bool is_utc = take(rest, {"UTC"}, zone);
  if (take(rest, {"%z"}, zone) || is_utc || (has_date && !reading.has_local_dates))
    offset = std::chrono::seconds(zone.tm_gmtoff);
  if (rest != words.c_str() + words.size() || (!has_date && !has_clock)) return {};

  if (has_date) {
    const std::chrono::year_month_day date{
        std::chrono::year(typed.tm_year + 1900),
        std::chrono::month(static_cast<unsigned>(typed.tm_mon + 1)),
        std::chrono::day(static_cast<unsigned>(typed.tm_mday))};
    // A year of two digits would pass for one of the first century.
    return date.ok() && typed.tm_year >= -900 ? std::optional(time_of(typed, offset))
                                              : std::nullopt;
  }
  const std::tm today = parts_of(days_ahead ? now : reading.after.value_or(now), offset);
  typed.tm_year = today.tm_year;
  typed.tm_mon = today.tm_mon;
  typed.tm_mday = today.tm_mday + days_ahead.value_or(0);
  // The minute that is running still counts as today's.
  if (!days_ahead && reading.after &&
      time_of(typed, offset) + std::chrono::minutes(1) <= *reading.after)
    ++typed.tm_mday;
  if (!days_ahead && !reading.after && time_of(typed, offset) > now) --typed.tm_mday;
  return time_of(typed, offset);
}

std::string format_local_time(Time time) {
  const std::tm parts = parts_of(time);
  return printed(parts, parts.tm_sec == 0 ? "%F %H:%M " : "%F %T ") +
         (parts.tm_gmtoff == 0 ? "UTC" : printed(parts, "%z").insert(3, ":"));
}

std::string format_short_time(Time time, Time now) {
  const std::tm parts = parts_of(time);
  return printed(parts,
                 printed(parts, "%F") == printed(parts_of(now), "%F") ? "%H:%M" : "%b %d %H:%M");
}

std::string with_local_times(std::string text) {
  constexpr size_t kLength = 20;
  for (size_t end = text.find('Z', kLength - 1); end != std::string::npos;
       end = text.find('Z', end + 1)) {
    const size_t start = end + 1 - kLength;
    if (const auto time = parse_time(text.substr(start, kLength)))
      text.replace(start, kLength, format_local_time(*time));
  }
  return text;
}

std::optional<Seconds> parse_duration(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, double>, 5> kSpellings{
      {{"s sec secs second seconds", 1},
       {"m min mins minute minutes", 60},
       {"h hr hrs hour hours", 3600},
       {"d day days", 86400},
       {"w week weeks", 7 * 86400}}};
  constexpr std::string_view kOfNumber = "0123456789.";
  const std::string words = lower_case(trimmed(text));
  std::optional<Seconds> sum;
  for (std::string_view rest = words; !rest.empty();) {
    const size_t unit_start = std::min(rest.find_first_not_of(kOfNumber), rest.size());
    const size_t end = std::min(rest.find_first_of(kOfNumber, unit_start), rest.size());
    const std::string unit(trimmed(rest.substr(unit_start, end - unit_start)));
    const auto* known = std::ranges::find_if(kSpellings, [&](const auto& one) {
      return std::ranges::count(split(one.first, " "), unit) > 0;
    });
    const auto number = parse_number(rest.substr(0, unit_start));
    if (!number || known == kSpellings.end()) return std::nullopt;
    sum = sum.value_or(Seconds()) + Seconds(*number * known->second);
    rest.remove_prefix(end);
  }
  return sum;
}

std::string format_duration(Seconds duration) {
  constexpr std::array<std::pair<char, int64_t>, 4> kUnits{
      {{'d', 86400}, {'h', 3600}, {'m', 60}, {'s', 1}}};
  int64_t left = std::llround(duration.count());
  std::vector<std::string> parts;
  for (const auto& [unit, seconds] : kUnits) {
    if (left >= seconds && parts.size() < 2) parts.push_back(std::to_string(left / seconds) + unit);
    left %= seconds;
  }
  return parts.empty() ? "0s" : joined(parts, " ");
}

}  // namespace gpusonde
