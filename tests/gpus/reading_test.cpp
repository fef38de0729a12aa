// What `gpus` asks, and how it reads the rows.
#include <algorithm>

#include "support/scripted_host.hpp"

namespace gpusonde::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const std::vector<Record>& records_of(const Result& result) {
  return result.collections.at(0).records;
}

TEST(GpusQuery, ReadsEveryOutput) {
  ScriptedHost host;
  const Result result = host.run(row(0));
  EXPECT_EQ(result.status, Level::kOk);
  EXPECT_EQ(records_of(result).at(0).id(), uuid(0));
  EXPECT_EQ(cells_of(records_of(result).at(0)),
            (std::vector<Cell>{0.0, "NVIDIA A100-SXM4-40GB", 37.0, 10240.0, 25.0, 40960.0, 54.0,
                               212.41, "not-active", 0.0, Absent()}));
}

TEST(GpusQuery, TakesTheSlowdownFieldFromTheHelp) {
  ScriptedHost host;
  host.run(row(0));
  EXPECT_THAT(host.asked, ElementsAre("nvidia.help", "nvidia.query " + kNewFields));
  ScriptedHost old;
  old.replies["nvidia.help"] = printed(kOldHelp);
  old.run(row(0));
  EXPECT_THAT(old.asked, ElementsAre("nvidia.help", "nvidia.query " + kOldFields));
}

TEST(GpusQuery, AsksTheHelpAgainOnlyAfterARebootOrADay) {
  ScriptedHost host;
  host.run(row(0));
  host.run();
  EXPECT_EQ(host.asked.size(), 1);
  host.reboot(1000);
  host.run();
  EXPECT_EQ(host.asked.size(), 2);
  host.greeting.time += std::chrono::hours(23);
  host.run();
  EXPECT_EQ(host.asked.size(), 1);
  host.greeting.time += std::chrono::hours(1);
  host.run();
  EXPECT_EQ(host.asked.size(), 2);
}

const Reply kRefusedField = printed("Field \"x\" is not a valid field to query.\n\n", 2);

TEST(GpusQuery, ARefusedQueryAsksTheHelpAgain) {
  ScriptedHost host;
  host.run(row(0));
  host.replies["nvidia.help"] = printed(kOldHelp);
  host.replies["nvidia.query " + kNewFields] = kRefusedField;
  EXPECT_EQ(host.run().status, Level::kOk);
  EXPECT_THAT(host.asked, ElementsAre("nvidia.query " + kNewFields, "nvidia.help",
                                      "nvidia.query " + kOldFields));
}

TEST(GpusQuery, ARefusedQueryIsRetriedOnlyOnce) {
  ScriptedHost host;
  const Result result = host.run(kRefusedField);
  EXPECT_EQ(outcome_of(result), "misconfigured/query-refused");
  EXPECT_THAT(result.collections[0].failure->message(), HasSubstr("is not a valid field"));
  EXPECT_EQ(host.asked.size(), 4);
}

TEST(GpusQuery, LeavesOutAFieldThatTheDriverHasRemoved) {
  ScriptedHost host;
  std::string help = kNewHelp;
  help.erase(help.find("\"power.draw\""), 12);
  host.replies["nvidia.help"] = printed(help);
  host.replies["nvidia.query " + kNewFields] = kRefusedField;
  const Result result = host.run(row_with(0, "37, 1, 2, 54, Not Active, 0"));
  EXPECT_EQ(cell_of(result, 0, "power"), Cell(Absent()));
  EXPECT_THAT(result.collections[0].notes, ElementsAre(HasSubstr("no field for power")));
  EXPECT_EQ(cell_of(result, 0, "temperature"), Cell(54.0));
}

TEST(GpusRows, KeepsCommasInAModelAndTakesCrlf) {
  ScriptedHost host;
  const Result result =
      host.run("0, " + uuid(0) + ", Card, 80GB,rev 2, 1, 2, 4, 50, 9, Active, 0\r\n\r\n");
  EXPECT_EQ(cell_of(result, 0, "model"), Cell("Card, 80GB,rev 2"));
  EXPECT_EQ(cell_of(result, 0, "slowdown"), Cell("active"));
  EXPECT_EQ(cell_of(result, 0, "ecc-errors"), Cell(0.0));
  EXPECT_THAT(result.collections[0].problems, IsEmpty());
}

TEST(GpusRows, PlaceholdersAreAbsentAndRaiseNothing) {
  for (const std::string cell :
       {"[N/A]", "N/A", "[Not Supported]", "", "[Function Not Found]",
        "[Requested functionality has been deprecated]", "[Insufficient Permissions]"}) {
    ScriptedHost host;
    const Result result =
        host.run(row_with(0, fmt::format("{0}, {0}, {0}, {0}, {0}, {0}, {0}", cell)));
    EXPECT_EQ(result.status, Level::kOk) << cell;
    const std::vector<Cell>& cells = cells_of(records_of(result).at(0));
    EXPECT_EQ(std::count(cells.begin(), cells.end(), Cell(Absent())), 9) << cell;
  }
}

TEST(GpusRows, KeepsMigGb10AndJetsonCards) {
  ScriptedHost host({"watch:memory-full:enabled=true"});
  const Result result = host.run(
      row_with(
          0,
          "[N/A], [Insufficient Permissions], [Insufficient Permissions], 40, 70, Not Active, 0") +
      row_with(1, "3, [N/A], [N/A], 41, 11.2, Not Active, [N/A]") +
      row_with(2, "3, 0, 0, 41, 11.2, Not Active, [N/A]") +
      "3, 6b2c1e0a-77aa-5c3d-9f10-0123456789ab, Orin (nvgpu), [N/A], [N/A], [N/A], [N/A], [N/A], "
      "[N/A], [N/A]\n");
  EXPECT_EQ(result.status, Level::kOk);
  ASSERT_EQ(records_of(result).size(), 4);
  EXPECT_EQ(cell_of(result, 0, "utilization"), Cell(Absent()));
  for (size_t i = 0; i < 4; ++i)
    EXPECT_EQ(cell_of(result, i, "memory-used-percent"), Cell(Absent()));
  EXPECT_EQ(cell_of(result, 3, "model"), Cell("Orin (nvgpu)"));
}

TEST(GpusRows, AnErrorInOneMinorCellRaisesNothing) {
  ScriptedHost host;
  const Result result = host.run(row_with(0, "37, 1, 2, 54, [Unknown Error], Not Active, 0"));
  EXPECT_EQ(result.status, Level::kOk);
  EXPECT_EQ(cell_of(result, 0, "power"), Cell(Unreadable()));
  EXPECT_THAT(result.collections[0].notes, ElementsAre(HasSubstr("power reads [Unknown Error]")));
}

TEST(GpusRows, ATemperatureThatIsNoReadingIsNeitherOkNorHot) {
  for (const std::string cell :
       {"nan", "inf", "1e999", "65535", "-400", "54 C", "0x20", "[Unknown Error]"}) {
    ScriptedHost host({"runs=1"});
    const Result result = host.run(row_with(0, "37, 1, 2, " + cell + ", 9, Not Active, 0"));
    EXPECT_EQ(cell_of(result, 0, "temperature"), Cell(Unreadable())) << cell;
    EXPECT_EQ(result.status, Level::kUnknown) << cell;
    EXPECT_THAT(result.alerts, IsEmpty()) << cell;
    EXPECT_THAT(result.collections[0].notes, ElementsAre(HasSubstr(cell)));
  }
}

TEST(GpusRows, AnUnreadableLineIsReportedAndSuspendsMissingAndVanished) {
  for (const std::string& line :
       {std::string("1, GPU-5e4c0d01-9f\n"), std::string("garbage \xff\n"), row(0, 99),
        row(1).substr(0, 70) + row(2)}) {
    ScriptedHost host({"watch:missing:expect-count=2"});
    host.run(rows(2));
    const Result result = host.run(row(0) + line);
    EXPECT_EQ(outcome_of(result), "ok");
    EXPECT_EQ(result.status, Level::kUnknown) << line;
    EXPECT_THAT(result.alerts, IsEmpty());
    EXPECT_EQ(result.collections[0].problems.size(), 1);
    EXPECT_EQ(cell_of(result, 0, "temperature"), Cell(54.0));
  }
}

TEST(GpusRows, TheLastLineOfAKilledProgramIsNotTrusted) {
  ScriptedHost host;
  const std::string cut = row_with(1, "37, 1, 2, 54, 9, Not Active, 1");
  const Result result = host.run(printed(row(0) + cut.substr(0, cut.size() - 1), 137));
  EXPECT_EQ(records_of(result).size(), 1);
  EXPECT_EQ(result.status, Level::kUnknown);
}

TEST(GpusRows, AWarningOfTheLoaderOnStderrIsOnlyNoted) {
  ScriptedHost host;
  const Result result = host.run(printed(row(0), 0, "ERROR: ld.so: object cannot be preloaded\n"));
  EXPECT_EQ(result.status, Level::kOk);
  EXPECT_THAT(result.collections[0].notes, ElementsAre(HasSubstr("ld.so")));
}

TEST(GpusRows, RefusesMoreGpusThanTheLimit) {
  ScriptedHost host;
  EXPECT_EQ(records_of(host.run(rows(1024))).size(), 1024);
  EXPECT_EQ(outcome_of(host.run(rows(1025))), "failed/too-much-output");
}

}  // namespace
}  // namespace gpusonde::test
