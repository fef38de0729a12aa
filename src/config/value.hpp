#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "base/time.hpp"
#include "config/tree.hpp"

namespace gpusonde {

// Reads one setting as a type. Every error names the path, the origin and what would be right.
// Without an origin, it reads a flag or a field of a request, and `path` is its name.
class Value {
 public:
  Value(std::string_view path, const Setting& setting) : path_(path), setting_(setting) {}

  const std::string& origin() const { return setting_.origin; }

  std::string text() const;
  std::string file() const;
  std::vector<std::string> list() const;
  std::vector<std::string> files() const;
  bool boolean() const;
  double number() const;
  int64_t integer(int64_t least, int64_t most) const;
  // "30", "30s", "500ms", "5m", "1h"
  Seconds duration() const;
  // Whole seconds, and with a unit, since people who type "2" mean hours.
  std::chrono::seconds span() const;
  // As parse_clock_time() takes it, or a duration before `now`.
  Time moment(Time now) const;
  // Likewise, or "+" and a duration after `now`. "8:00" is the next one after the start, if there
  // is one.
  Time coming_moment(Time now, std::optional<Time> start = {}, bool has_local_dates = false) const;
  // The position of the value among the choices.
  size_t choice(const std::vector<std::string>& choices) const;

  [[noreturn]] void refuse(const std::string& expectation) const;
  [[noreturn]] void refuse_path(const std::vector<std::string>& known_paths) const;

 private:
  std::string_view path_;
  const Setting& setting_;
};

// The error, with the line of the setting, if that is from a file.
UserError blamed_on(const Setting& setting, const UserError& error);
// The error, with the line of a file at which its file is named, if there is one.
UserError blamed_on_line(const FileError& error, const std::vector<const SettingsTree*>& trees);

}  // namespace gpusonde
