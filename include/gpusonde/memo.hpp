// For C++ collectors: a memo as named entries, one a line:  NAME KEY=VALUE KEY=VALUE
// Bytes that would not survive as text are written as %XX.
#pragma once

#include <gpusonde/collector.hpp>
#include <gpusonde/scan.hpp>

#include <cmath>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace gpusonde::plugin {

class Entry {
 public:
  std::string_view text(std::string_view key) const {
    const auto found = values_.find(key);
    return found == values_.end() ? std::string_view() : found->second;
  }
  std::optional<double> number(std::string_view key) const { return finite_number(text(key)); }
  bool has(std::string_view key) const { return values_.contains(key); }

  // An empty value removes the key.
  void set(std::string_view key, std::string_view value) {
    if (!value.empty()) {
      values_[std::string(key)] = value;
    } else if (const auto found = values_.find(key); found != values_.end()) {
      values_.erase(found);
    }
  }
  // As set(), and quickest when the keys come in order.
  void append(std::string key, std::string value) {
    if (value.empty()) return set(key, "");
    values_.insert_or_assign(values_.end(), std::move(key), std::move(value));
  }
  void set_number(std::string_view key, std::optional<double> value) {
    set(key, value ? number_text(*value) : "");
  }
  void set_flag(std::string_view key, bool holds) { set(key, holds ? "1" : ""); }

  const std::map<std::string, std::string, std::less<>>& values() const { return values_; }

 private:
  std::map<std::string, std::string, std::less<>> values_;
};

using Entries = std::map<std::string, Entry, std::less<>>;

namespace detail {

inline void add_escaped(std::string& text, std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  for (const char c : bytes) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte > ' ' && byte <= '~' && c != '%' && c != '=') {
      text += c;
    } else {
      text += {'%', kDigits[byte >> 4U], kDigits[byte & 15U]};
    }
  }
}

inline std::string unescaped(std::string_view text) {
  if (!contains(text, "%")) return std::string(text);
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

inline void add_values(std::string_view pairs, Entry& entry) {
  while (!pairs.empty()) {
    std::string_view pair = take_until(pairs, ' ');
    std::string key = unescaped(take_until(pair, '='));
    entry.append(std::move(key), unescaped(pair));
  }
}

}  // namespace detail

// One entry, without the cost of reading the others. Its name must need no escaping.
inline Entry read_entry(std::string_view memo, std::string_view name) {
  Entry entry;
  while (!memo.empty()) {
    std::string_view line = take_until(memo, '\n');
    if (take_until(line, ' ') == name) detail::add_values(line, entry);
  }
  return entry;
}

inline Entries read_entries(std::string_view memo) {
  Entries entries;
  while (!memo.empty()) {
    std::string_view line = take_until(memo, '\n');
    if (line.empty()) continue;
    Entry& entry = entries[detail::unescaped(take_until(line, ' '))];
    detail::add_values(line, entry);
  }
  return entries;
}

// An entry without values is left out.
inline std::string entries_text(const Entries& entries) {
  std::string text;
  for (const auto& [name, entry] : entries) {
    if (name.empty() || entry.values().empty()) continue;
    detail::add_escaped(text, name);
    for (const auto& [key, value] : entry.values()) {
      detail::add_escaped(text += ' ', key);
      detail::add_escaped(text += '=', value);
    }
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
