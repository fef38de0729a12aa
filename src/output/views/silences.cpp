#include "output/views/silences.hpp"

#include <algorithm>

#include "base/clock_time.hpp"
#include "base/error.hpp"
#include "base/host_range.hpp"
#include "base/text.hpp"
#include "output/formats/grid.hpp"
#include "output/formats/json_value.hpp"

namespace gpusonde::views {
namespace {

bool concerns_any(const std::string& pattern, const std::vector<std::string>& hosts) {
  try {
    const HostMatcher matcher(pattern);
    return pattern.empty() ||
           std::ranges::any_of(hosts, [&](const std::string& one) { return matcher.matches(one); });
  } catch (const UserError&) {
    return false;  // The first release took any text, and such a silence matches nothing.
  }
}

std::string silence_words(const Json& silence) {
  const auto field = [&](const char* name) { return printable(silence.value(name, ""), 500); };
  const auto part = [&](const char* lead, const char* name) {
    return field(name).empty() ? "" : lead + field(name);
  };
  const auto until = parse_time(field("until"));
  return "Silenced until " + (until ? format_short_time(*until, wall_time()) : "?") + ": " +
         (field("host").empty() ? "every host" : field("host")) + part(", watch ", "watch") +
         part(", instance ", "instance") + " (id " + field("id") + ")" + part(": ", "comment");
}

}  // namespace

std::string silences_text(const std::string& answer, const Style& style,
                          const std::vector<std::string>* hosts) {
  std::string text;
  try {
    for (const Json& silence : Json::parse(answer)) {
      if (hosts == nullptr || concerns_any(silence.value("host", ""), *hosts))
        text += wrapped(silence_words(silence), style.width, 2) + "\n";
    }
  } catch (const Json::exception&) {
    throw UserError("The server's list of silences cannot be used. Check the URL.");
  }
  return text;
}

}  // namespace gpusonde::views
