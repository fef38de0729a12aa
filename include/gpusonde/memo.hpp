// For C++ collectors: a memo as named entries, one a line:  NAME KEY=VALUE KEY=VALUE
// Bytes that would not survive as text are written as %XX.
#pragma once

#include <gpusonde/collector.hpp>
#include <gpusonde/scan.hpp>

#include <array>
#include <cmath>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace gpusonde::plugin {

namespace detail {

inline void add_escaped(std::string& text, std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  const auto is_plain = [](char c) { return c > ' ' && c <= '~' && c != '%' && c != '='; };
  while (!bytes.empty()) {
    const auto plain =
        static_cast<size_t>(std::find_if_not(bytes.begin(), bytes.end(), is_plain) - bytes.begin());
    text.append(bytes.substr(0, plain));
    if (plain == bytes.size()) break;
    const auto byte = static_cast<unsigned char>(bytes[plain]);
    text += {'%', kDigits[byte >> 4U], kDigits[byte & 15U]};
    bytes.remove_prefix(plain + 1);
  }
}

inline std::string unescaped(std::string_view text) {
  if (text.find('%') == std::string_view::npos) return std::string(text);
  std::string bytes;
  bytes.reserve(text.size());
  for (size_t at = text.find('%'); at != std::string_view::npos; at = text.find('%')) {
    const std::string_view digits = text.substr(at + 1, 2);
    unsigned byte = '?';
    std::from_chars(digits.begin(), digits.end(), byte, 16);
    bytes.append(text.substr(0, at)) += static_cast<char>(byte);
    text.remove_prefix(at + 1 + digits.size());
  }
  return bytes.append(text);
}

}  // namespace detail

// Most entries do not change in a run, so a line is searched as it is, and is taken apart only if
// it has escapes or a value changes.
class Entry {
 public:
  using Values = std::map<std::string, std::string, std::less<>>;

  std::string_view text(std::string_view key) const {
    if (!is_parsed_ && (place_count_ > 0 || find_places())) return search(key);
    const auto found = values().find(key);
    return found == values_.end() ? std::string_view() : found->second;
  }
  std::optional<double> number(std::string_view key) const { return finite_number(text(key)); }
  bool has(std::string_view key) const { return !text(key).empty(); }

  // An empty value removes the key.
  void set(std::string_view key, std::string_view value) {
    if (!is_parsed_ && text(key) == value) return;
    parse();
    const auto place = values_.lower_bound(key);
    const bool is_known = place != values_.end() && place->first == key;
    if (is_known ? place->second == value : value.empty()) return;
    is_changed_ = true;
    if (!is_known) {
      values_.emplace_hint(place, key, value);
    } else if (value.empty()) {
      values_.erase(place);
    } else {
      place->second = value;
    }
  }
  void append(const std::string& key, const std::string& value) { set(key, value); }
  void set_number(std::string_view key, std::optional<double> value) {
    set(key, value ? number_text(*value) : "");
  }
  void set_flag(std::string_view key, bool holds) { set(key, holds ? "1" : ""); }

  const Values& values() const {
    parse();
    return values_;
  }

  // As they are in a memo: "KEY=VALUE KEY=VALUE". A space is written before each.
  void add_pairs(std::string_view pairs) {
    if (std::string changed; is_changed_) {
      write_pairs(changed);
      line_ = std::move(changed);
    }
    // Never so short that it lies within the string, since views into it must survive a move.
    line_.reserve(std::max(line_.size() + 1 + pairs.size(), sizeof(std::string)));
    if (!pairs.empty()) (line_ += ' ') += pairs;
    values_.clear();
    is_parsed_ = line_.empty();
    is_changed_ = false;
    place_count_ = 0;
  }
  void write_pairs(std::string& text) const {
    if (!is_changed_) return static_cast<void>(text += line_);
    for (const auto& [key, value] : values_) {
      detail::add_escaped(text += ' ', key);
      detail::add_escaped(text += '=', value);
    }
  }
  // Whether set() has changed a value.
  bool is_changed() const { return is_changed_; }
  bool is_empty() const { return is_parsed_ && values_.empty(); }
  bool operator==(const Entry& other) const {
    return (!is_changed_ && !other.is_changed_ && line_ == other.line_) ||
           values() == other.values();
  }

 private:
  // Where a pair lies in the line.
  struct Place {
    uint16_t start;
    uint16_t key_length;
    uint16_t value_length;
  };

  // Returns false if the line has to be taken apart.
  bool find_places() const {
    const std::string_view line = line_;
    if (line.size() > UINT16_MAX || contains(line, "%")) return false;
    // A copy of a short line lies within its string, where a view would not survive a move.
    if (line_.capacity() < sizeof(std::string)) return false;
    for (std::string_view pairs = trimmed(line); !pairs.empty();) {
      const std::string_view pair = take_until(pairs, ' ');
      const size_t equals = pair.find('=');
      if (equals == std::string_view::npos || place_count_ == places_.size()) return false;
      places_[place_count_++] = {static_cast<uint16_t>(pair.data() - line.data()),
                                 static_cast<uint16_t>(equals),
                                 static_cast<uint16_t>(pair.size() - equals - 1)};
    }
    return true;
  }

  // The last pair of a key counts.
  std::string_view search(std::string_view key) const {
    for (size_t n = place_count_; n-- > 0;) {
      const auto [start, key_length, value_length] = places_[n];
      if (key == std::string_view(&line_[start], key_length))
        return {&line_[start] + key_length + 1, value_length};
    }
    return {};
  }

  void parse() const {
    if (std::exchange(is_parsed_, true)) return;
    for (std::string_view pairs = trimmed(line_); !pairs.empty();) {
      std::string_view pair = take_until(pairs, ' ');
      std::string key = detail::unescaped(take_until(pair, '='));
      if (pair.empty()) {
        values_.erase(key);
      } else {
        values_.insert_or_assign(values_.end(), std::move(key), detail::unescaped(pair));
      }
    }
  }

  std::string line_;  // Out of date once a value has changed, but views may point into it.
  bool is_changed_ = false;
  mutable std::array<Place, 12> places_{};
  mutable size_t place_count_ = 0;
  mutable Values values_;
  mutable bool is_parsed_ = true;
};

using Entries = std::map<std::string, Entry, std::less<>>;

// One entry, without the cost of reading the others. Its name must need no escaping.
inline Entry read_entry(std::string_view memo, std::string_view name) {
  Entry entry;
  while (!memo.empty()) {
    std::string_view line = take_until(memo, '\n');
    if (line.starts_with(name) && take_until(line, ' ') == name) entry.add_pairs(line);
  }
  return entry;
}

inline Entries read_entries(std::string_view memo) {
  Entries entries;
  while (!memo.empty()) {
    std::string_view line = take_until(memo, '\n');
    if (line.empty()) continue;
    std::string name = detail::unescaped(take_until(line, ' '));
    entries.try_emplace(entries.end(), std::move(name))->second.add_pairs(line);
  }
  return entries;
}

// An entry without values is left out.
inline std::string entries_text(const Entries& entries) {
  std::string text;
  text.reserve(entries.size() * 128);
  for (const auto& [name, entry] : entries) {
    if (name.empty() || entry.is_empty()) continue;
    detail::add_escaped(text, name);
    entry.write_pairs(text);
    text += '\n';
  }
  return text;
}

// Marks the entry as learned now.
inline void stamp(Entry& entry, const Step& step) {
  entry.set("boot", step.boot_id());
  entry.set_number("time", static_cast<double>(step.time()));
}

inline bool is_of_this_boot(const Entry& entry, const Step& step) {
  return entry.has("time") && entry.text("boot") == step.boot_id();
}

inline bool is_fresh(const Entry& entry, const Step& step, double life_seconds = 86400) {
  const double age = static_cast<double>(step.time()) - entry.number("time").value_or(0);
  return is_of_this_boot(entry, step) && age >= 0 && age < life_seconds;
}

// A `forget` for a collector that keeps one entry for each instance.
inline bool forget_entry(const Step& step, std::string_view instance) {
  Entries entries = read_entries(step.memo());
  if (entries.erase(std::string(instance)) == 0) return false;
  step.keep_memo(entries_text(entries));
  return true;
}

}  // namespace gpusonde::plugin
