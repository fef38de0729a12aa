// Text as the host and its plugins keep it.
#include <gmock/gmock.h>
#include <gpusonde/memo.hpp>

#include "base/text.hpp"
#include "support/property.hpp"

namespace gpusonde::test {
namespace {

TEST(Memos, ReadBackAlikeWhetherOrNotAnEntryWasTakenApart) {
  EXPECT_TRUE(holds([] {
    using Values = std::map<std::string, std::string>;
    const auto wanted = *rc::gen::scale(0.3, rc::gen::arbitrary<std::map<std::string, Values>>());
    plugin::Entries written;
    for (const auto& [name, values] : wanted) {
      for (const auto& [key, value] : values) written[name].set(key, value);
    }
    const std::string text = plugin::entries_text(written);
    plugin::Entries read = plugin::read_entries(text);
    RC_ASSERT(plugin::entries_text(read) == text);
    for (auto& [name, entry] : read) {
      RC_ASSERT(entry.values() == written[name].values());
      entry.set("added", "a b");
      written[name].set("added", "a b");
    }
    RC_ASSERT(plugin::entries_text(read) == plugin::entries_text(written));
  }));
}

TEST(Text, EveryByteThatIsNotPlainAsciiIsNoticedAtEveryPlace) {
  for (int byte = 0; byte < 256; ++byte) {
    for (size_t place = 0; place < 17; ++place) {
      std::string text(17, place % 2 == 0 ? '~' : ' ');
      text[place] = static_cast<char>(byte);
      EXPECT_EQ(printable(text, 100) == text, byte >= ' ' && byte <= '~') << byte << " " << place;
    }
  }
}

}  // namespace
}  // namespace gpusonde::test
