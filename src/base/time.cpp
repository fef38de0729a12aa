#include "base/time.hpp"

#include <array>
#include <ctime>

namespace gpusonde {

std::string format_time(Time time) {
  const std::time_t seconds = time.time_since_epoch().count();
  std::tm parts{};
  gmtime_r(&seconds, &parts);
  std::array<char, 40> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%SZ", &parts)};
}

std::optional<Time> parse_time(std::string_view text) {
  std::tm parts{};
  if (strptime(std::string(text).c_str(), "%Y-%m-%dT%H:%M:%SZ", &parts) == nullptr) return {};
  const Time time{std::chrono::seconds(timegm(&parts))};
  if (format_time(time) != text) return {};
  return time;
}

}  // namespace gpusonde
