#include "base/host_range.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace gpusonde {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr size_t kLongestNumber = 15;
constexpr size_t kLongestName = 400;

[[noreturn]] void refuse(std::string_view expression, const std::string& why) {
  throw UserError("The host list " + in_quotes(expression) + " " + why +
                  ". Write ranges like 'gpu[01-12,20]'.");
}

void check_count(size_t count, std::string_view expression) {
  if (count > limits::kHosts) {
    throw UserError("The host list " + in_quotes(expression) + " names more than " +
                    std::to_string(limits::kHosts) + " hosts. Split it into several lists.");
  }
}

std::string padded(int64_t number, size_t width) {
  const std::string digits = std::to_string(number);
  return std::string(width - std::min(width, digits.size()), '0') + digits;
}

int64_t range_number(std::string_view digits, std::string_view expression) {
  if (digits.empty() || digits.size() > kLongestNumber ||
      digits.find_first_not_of(kDigits) != std::string_view::npos) {
    refuse(expression, "has " + in_quotes(digits) + " where a number belongs");
  }
  return parse_integer(digits).value_or(0);
}

// One of "7", "01-12" and "1-9/2".
void append_numbers(std::string_view range, std::string_view expression,
                    std::vector<std::string>& numbers) {
  int64_t stride = 1;
  if (const size_t slash = range.find('/'); slash != std::string_view::npos) {
    stride = range_number(trimmed(range.substr(slash + 1)), expression);
    range = range.substr(0, slash);
  }
  const size_t dash = range.find('-');
  const std::string_view low = trimmed(range.substr(0, dash));
  const std::string_view high =
      dash == std::string_view::npos ? low : trimmed(range.substr(dash + 1));
  const int64_t first = range_number(low, expression);
  const int64_t last = range_number(high, expression);
  if (first > last || stride == 0) refuse(expression, "has a range that does not count upwards");
  if (padded(last, low.size()) != high) refuse(expression, "pads the ends of a range differently");
  check_count(numbers.size() + static_cast<size_t>((last - first) / stride) + 1, expression);
  for (int64_t number = first; number <= last; number += stride) {
    numbers.push_back(padded(number, low.size()));
  }
}

// One of Ansible's "01:12", ":3", "1:9:2" and "a:f".
void append_ansible_range(std::string range, std::string_view expression,
                          std::vector<std::string>& choices) {
  const auto is_between = [&](char low, char high) {
    return range.size() == 3 && low <= range[0] && range[0] <= range[2] && range[2] <= high;
  };
  if (is_between('a', 'z') || is_between('A', 'Z')) {
    for (char letter = range[0]; letter <= range[2]; ++letter) choices.emplace_back(1, letter);
    return;
  }
  if (range.starts_with(':')) range.insert(0, "0");
  range[range.find(':')] = '-';
  std::replace(range.begin(), range.end(), ':', '/');
  append_numbers(range, expression, choices);
}

// The shortest address without "::" has six colons, and a range has two at most.
bool is_like_ipv6(std::string_view inside) {
  return inside.find("::") != std::string_view::npos ||
         (std::count(inside.begin(), inside.end(), ':') > 2 &&
          inside.find(',') == std::string_view::npos);
}

std::vector<std::string> bracket_choices(std::string_view inside, std::string_view expression) {
  if (is_like_ipv6(inside)) return {"[" + std::string(inside) + "]"};
  check_count(static_cast<size_t>(std::count(inside.begin(), inside.end(), ',')), expression);
  std::vector<std::string> numbers;
  for (const std::string& range : split(inside, ",")) {
    range.find(':') == std::string::npos ? append_numbers(range, expression, numbers)
                                         : append_ansible_range(range, expression, numbers);
  }
  if (numbers.empty()) refuse(expression, "has empty brackets");
  return numbers;
}

std::vector<std::string> expand_one(std::string_view item) {
  std::vector<std::string> names{""};
  for (std::string_view rest = item; !rest.empty();) {
    const size_t open = std::min(rest.find('['), rest.size());
    const std::string_view literal = rest.substr(0, open);
    const size_t close = rest.find(']');
    std::vector<std::string> choices{""};
    if (open < rest.size() || close != std::string_view::npos) {
      if (close == std::string_view::npos || close < open) refuse(item, "has an unpaired bracket");
      choices = bracket_choices(rest.substr(open + 1, close - open - 1), item);
    }
    rest.remove_prefix(open < rest.size() ? close + 1 : open);
    check_count(names.size() * choices.size(), item);
    if (names.back().size() + literal.size() + choices.back().size() > kLongestName) {
      refuse(item, "has a name that is too long");
    }
    std::vector<std::string> longer;
    longer.reserve(names.size() * choices.size());
    for (const std::string& name : names) {
      for (const std::string& choice : choices) {
        longer.push_back(std::string(name).append(literal).append(choice));
      }
    }
    names = std::move(longer);
  }
  return names;
}

struct Shape {
  std::string prefix;
  std::string suffix;
  size_t width;  // 0 for a name without a number.

  auto tied() const { return std::tie(prefix, suffix, width); }
  bool operator<(const Shape& other) const { return tied() < other.tied(); }
};

std::string folded_numbers(const std::set<int64_t>& numbers, size_t width) {
  std::vector<std::string> ranges;
  for (auto first = numbers.begin(); first != numbers.end();) {
    int64_t last = *first;
    auto next = std::next(first);
    for (; next != numbers.end() && *next == last + 1; ++next) ++last;
    ranges.push_back(padded(*first, width) + (last == *first ? "" : "-" + padded(last, width)));
    first = next;
  }
  return numbers.size() == 1 ? ranges.front() : "[" + joined(ranges, ",") + "]";
}

}  // namespace

std::vector<std::string_view> host_items(std::string_view expression) {
  std::vector<std::string_view> items;
  size_t start = 0;
  bool in_brackets = false;
  for (size_t i = 0; i <= expression.size(); ++i) {
    const char c = i < expression.size() ? expression[i] : '\0';
    if (c == '[' || c == ']') in_brackets = c == '[';
    const bool separates = !in_brackets && (c == ',' || c == ' ' || c == '\t');
    if (i < expression.size() && !separates) continue;
    if (i > start) items.push_back(expression.substr(start, i - start));
    check_count(items.size(), expression);
    start = i + 1;
  }
  return items;
}

std::vector<std::string> expand_hosts(std::string_view expression) {
  std::vector<std::string> names;
  for (const std::string_view item : host_items(expression)) {
    std::vector<std::string> more = expand_one(item);
    check_count(names.size() + more.size(), expression);
    std::move(more.begin(), more.end(), std::back_inserter(names));
  }
  return names;
}

bool is_host_name(std::string_view text) {
  const bool has_port = std::count(text.begin(), text.end(), ':') == 1;
  return is_made_of(text, "._:%+-") && text.size() <= 255 && text.front() != '-' && !has_port;
}

HostMatcher::HostMatcher(std::string_view expression) {
  for (std::string& name : expand_hosts(lower_case(expression))) {
    if (name.find_first_of("*?") == std::string::npos) {
      names_.insert(std::move(name));
    } else {
      patterns_.push_back(std::move(name));
    }
  }
}

bool HostMatcher::matches(std::string_view host) const {
  const std::string name = lower_case(host);
  const auto fits = [&](const std::string& pattern) { return matches_wildcard(pattern, name); };
  return names_.contains(name) || std::ranges::any_of(patterns_, fits);
}

HostSpec parse_host_spec(std::string_view text) {
  HostSpec spec;
  std::string_view rest = text.substr(text.starts_with("ssh://") ? 6 : 0);
  const size_t at = rest.rfind('@');
  if (at != std::string_view::npos) spec.user = rest.substr(0, at);
  rest.remove_prefix(at + 1);
  const size_t colon = rest.rfind(':');
  const bool has_port = colon != std::string_view::npos &&
                        (rest.find(':') == colon || rest.substr(0, colon).ends_with(']'));
  const int64_t port = has_port ? parse_integer(rest.substr(colon + 1)).value_or(0) : 0;
  if (has_port) rest = rest.substr(0, colon);
  if (rest.starts_with('[') && rest.ends_with(']')) rest = rest.substr(1, rest.size() - 2);
  if (!is_host_name(rest) || at == 0 || (has_port && (port < 1 || port > UINT16_MAX))) {
    throw UserError(in_quotes(text) +
                    " is not a host. Write it as HOST, USER@HOST, HOST:PORT or [IPV6]:PORT.");
  }
  spec.host = rest;
  spec.port = static_cast<uint16_t>(port);
  return spec;
}

std::string fold_hosts(const std::vector<std::string>& names) {
  std::map<Shape, std::set<int64_t>> groups;
  for (const std::string& name : names) {
    const size_t end = name.find_last_of(kDigits) + 1;
    const size_t start = end == 0 ? 0 : name.find_last_not_of(kDigits, end - 1) + 1;
    if (end == 0 || end - start > kLongestNumber || name.find('[') != std::string::npos) {
      groups[{name, "", 0}];
      continue;
    }
    const std::string digits = name.substr(start, end - start);
    groups[{name.substr(0, start), name.substr(end), digits.size()}].insert(
        parse_integer(digits).value_or(0));
  }
  std::vector<std::string> parts;
  for (auto group = groups.begin(); group != groups.end(); ++group) {
    auto& [shape, numbers] = *group;
    // Longer numbers without padding continue the same series: n8, n9, n10.
    for (auto wider = std::next(group); shape.width > 0 && wider != groups.end();) {
      if (wider->first.prefix != shape.prefix || wider->first.suffix != shape.suffix ||
          std::to_string(*wider->second.begin()).size() != wider->first.width) {
        break;
      }
      numbers.merge(wider->second);
      wider = groups.erase(wider);
    }
    parts.push_back(shape.width == 0
                        ? shape.prefix
                        : shape.prefix + folded_numbers(numbers, shape.width) + shape.suffix);
  }
  return joined(parts, ",");
}

}  // namespace gpusonde
