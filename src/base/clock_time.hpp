// Times as people type and read them: with a zone, or by this machine's clock.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/time.hpp"

namespace gpusonde {

struct ClockReading {
  bool has_local_dates = false;    // A date without a zone is local, and else in UTC.
  std::optional<Time> after = {};  // "20:00" is the next one after that, and else the last one.
};

// "20:00", "tomorrow 9:30", "2026-12-25", "2026-12-25 03:00:15" or "2026-12-25T03:00", each with
// an optional "Z", "UTC", "+02", "+0200" or "+02:00". Empty for anything else.
std::optional<Time> parse_clock_time(std::string_view text, Time now, ClockReading reading);

// "2026-12-25 04:00 +01:00", with the seconds unless they are zero. parse_clock_time() reads it.
std::string format_local_time(Time time);
// "04:00" on the day of `now`, and else "Dec 25 04:00".
std::string format_short_time(Time time, Time now);
// With each time that format_time() has written turned into a local one.
std::string with_local_times(std::string text);

// "90m", "1h30m", "1.5 hours", "1w". Each number needs its unit.
std::optional<Seconds> parse_duration(std::string_view text);
// "2h", "1d 6h", "45s": the two largest units.
std::string format_duration(Seconds duration);

}  // namespace gpusonde
