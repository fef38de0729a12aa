#include "model/record.hpp"

#include <gtest/gtest.h>

#include <array>

#include "model/fact.hpp"
#include "support/property.hpp"

namespace gpusonde::test {
namespace {

TEST(Property, ACompactTableHasTheSameCells) {
  EXPECT_TRUE(holds([] {
    const std::string longer(below(4000), 'x');  // Some tables pass 64 kB of text.
    const std::array<CellView, 7> choices{"yes", longer, "no", Absent(), Unreadable(), 0.0, 1.5};
    Manifest manifest;
    manifest.outputs.resize(1 + below(30));
    std::vector<size_t> variety(manifest.outputs.size());
    for (size_t& count : variety) count = 1 + below(2) * below(choices.size());
    RecordTable table(manifest, false);
    const size_t rows = 1 + below(40);
    for (size_t row = 0; row < rows; ++row) {
      std::vector<CellView> cells(variety.size());
      for (size_t i = 0; i < cells.size(); ++i)
        cells[i] = choices.at((i % 2 * 3 + below(variety[i])) % choices.size());
      table.add("id" + std::to_string(row), "label", "", cells);
    }
    const RecordTable before = table;
    table.compact();
    for (size_t row = 0; row < rows; ++row) {
      for (size_t place = 0; place <= RecordTable::kNameCount + variety.size(); ++place)
        RC_ASSERT(bool{table.at(row, place) == before.at(row, place)});
    }
  }));
}

TEST(Facts, AreBoundedAndPrintableWhenTheyAreRead) {
  Facts facts;
  facts.add("card", true, "job", "", "a\x1b[2Jb");
  facts.add("", false, "serial", "serial", std::string(100'000, 'x'));
  const std::vector<Fact> all = facts.all();
  ASSERT_EQ(all.size(), 2);
  EXPECT_TRUE(all[0].is_use);
  EXPECT_EQ(all[0].value, "a\uFFFD[2Jb");
  EXPECT_EQ(all[1].name, "serial");
  EXPECT_LE(all[1].value.size(), 64);
}

}  // namespace
}  // namespace gpusonde::test
