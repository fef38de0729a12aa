#include "base/clock_time.hpp"

#include <gmock/gmock.h>

#include "support/property.hpp"

namespace gpusonde::test {
namespace {

// Berlin's, where the clocks go from 02:00 to 03:00 on 2027-03-28.
class ClockTime : public testing::Test {
 protected:
  ClockTime() {
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    tzset();
  }
  ~ClockTime() override {
    unsetenv("TZ");
    tzset();
  }

  std::string read(const std::string& text, std::optional<ClockReading> reading = {}) const {
    const auto time =
        parse_clock_time(text, evening, reading.value_or(ClockReading{true, evening}));
    return time ? format_time(*time) : "refused";
  }

  const Time evening = parse_time("2027-03-27T18:00:30Z").value_or(Time());
};

TEST_F(ClockTime, ReadsLocalFormsAndZones) {
  const std::map<std::string, std::string> meanings{
      {"20:00", "2027-03-27T19:00:00Z"},
      {"19:00", "2027-03-27T18:00:00Z"},
      {"9:30", "2027-03-28T07:30:00Z"},
      {" Tomorrow 20:00 ", "2027-03-28T18:00:00Z"},
      {"20:00 utc", "2027-03-27T20:00:00Z"},
      {"20:00-05:00", "2027-03-28T01:00:00Z"},
      {"20:00 UTC+05:30", "2027-03-28T14:30:00Z"},
      {"2027-07-01 12:00", "2027-07-01T10:00:00Z"},
      {"2027-07-01T12:00:05+0900", "2027-07-01T03:00:05Z"},
      {"2027-07-01", "2027-06-30T22:00:00Z"},
      {"2027-07-01t12:00z", "2027-07-01T12:00:00Z"}};
  for (const auto& [text, meaning] : meanings) EXPECT_EQ(read(text), meaning) << text;
  EXPECT_EQ(read("20:00", ClockReading()), "2027-03-26T19:00:00Z");
  EXPECT_EQ(read("2027-07-01T12:00", ClockReading()), "2027-07-01T12:00:00Z");
  for (const char* text : {"", "20", "24:00", "8pm", "8:00 pm", "20:00 CET", "2027-02-30",
                           "27-03-28", "+01:00", "2027-07-01T"})
    EXPECT_EQ(read(text), "refused") << text;
}

TEST_F(ClockTime, AnEndFollowsItsStartButTomorrowStaysTomorrow) {
  const ClockReading reading{true, parse_time("2027-03-28T07:00:00Z")};
  EXPECT_EQ(read("tomorrow 17:00", reading), "2027-03-28T15:00:00Z");
  EXPECT_EQ(read("8:00", reading), "2027-03-29T06:00:00Z");
}

TEST_F(ClockTime, ReadsDurationsAsPeopleTypeThem) {
  for (const char* text : {"90m", "1h30m", "1.5 Hours", "1 hr 30 min", "5400s"})
    EXPECT_EQ(parse_duration(text), Seconds(5400)) << text;
  for (const char* text : {"", "2", "h", "1h30", "1,5h", "-1h", "1 month", "1 m min"})
    EXPECT_EQ(parse_duration(text), std::nullopt) << text;
}

TEST_F(ClockTime, ReadsWhatItWritesAndNothingBreaksIt) {
  EXPECT_EQ(with_local_times("From 2027-03-27T18:00:00Z to 2027-03-28T18:00:30Z."),
            "From 2027-03-27 19:00 +01:00 to 2027-03-28 20:00:30 +02:00.");
  EXPECT_TRUE(holds([&] {
    const Time time = evening + std::chrono::seconds(below(100'000'000));
    RC_ASSERT(read(format_local_time(time)) == format_time(time));
    read(damaged(format_local_time(time)));
    parse_duration(damaged("1h 30min"));
    with_local_times(damaged(format_time(time) + format_time(time)));
  }));
}

}  // namespace
}  // namespace gpusonde::test
