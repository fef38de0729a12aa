// Seeded random tests of what the server and its clients read.
#include "support/property.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "config/value.hpp"
#include "engine/poller/slots.hpp"
#include "output/formats/json.hpp"
#include "output/formats/json_read.hpp"
#include "support/scripted_host.hpp"

namespace gpusonde::test {
namespace {

TEST(ServeProperty, ATimeIsReadBackAndDamageIsRefusedOrRead) {
  EXPECT_TRUE(holds([] {
    const Time time{std::chrono::seconds(below(4'000'000'000))};
    const Setting exact{format_time(time), "the test"};
    RC_ASSERT(Value("from", exact).moment(Time()) == time);
    const Setting harmed{damaged(exact.value), "the test"};
    try {
      Value("from", harmed).moment(time);
    } catch (const UserError& error) {
      RC_ASSERT(std::string(error.what()).find("the test") != std::string::npos);
    }
  }));
}

TEST(ServeProperty, HostsAreSpreadOverTheIntervalInSmallGroups) {
  EXPECT_TRUE(holds([] {
    const Seconds interval(0.1 * static_cast<double>(1 + below(6000)));
    const size_t hosts = 100 + below(10'000);
    std::map<Seconds, size_t> groups;
    for (size_t n = 0; n < hosts; ++n)
      ++groups[phase_at(static_cast<double>(n) / static_cast<double>(hosts), interval)];
    RC_ASSERT(groups.rbegin()->first < interval);
    for (const auto& [phase, size] : groups) RC_ASSERT(size <= hosts / 20 + 2);
  }));
}

TEST(ServeProperty, AServersAnswerIsReadBackAndDamageStaysText) {
  ScriptedHost host({"runs=1"});
  const Result result = host.run(row(0) + row(1, 95));
  const std::vector<const Manifest*> manifests{result.collections[0].manifest};
  const std::string text = "[" + format_json(result) + "]";
  const Result again = results_from_json(text, manifests).at(0);
  EXPECT_EQ(alerts_of(again), alerts_of(result));
  EXPECT_EQ(cell_of(again, 1, "temperature"), Cell(95.0));
  EXPECT_TRUE(holds([&] {
    try {
      for (const Result& one : results_from_json(damaged(text), manifests))
        RC_ASSERT(printable(one.host, SIZE_MAX) == one.host);
    } catch (const UserError& error) {
      RC_ASSERT(std::string(error.what()).find('\x1b') == std::string::npos);
    }
  }));
}

TEST(ServeProperty, AnyTextGivesALabelNameThatPrometheusTakes) {
  EXPECT_TRUE(holds([] {
    const std::string name = label_name(any_bytes() + "x");
    RC_ASSERT(testing::Matches(testing::MatchesRegex("[a-zA-Z_][a-zA-Z0-9_]*"))(name));
    RC_ASSERT(!name.starts_with("__"));
  }));
}

}  // namespace
}  // namespace gpusonde::test
