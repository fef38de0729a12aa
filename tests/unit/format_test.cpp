#include <algorithm>

#include "output/formats/json.hpp"
#include "output/formats/nagios.hpp"
#include "output/formats/table.hpp"
#include "support/scripted_host.hpp"

namespace gpusonde::test {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST(NagiosFormat, PerfdataHasOnlyClassicUnitsAndLeavesOutWhatIsNotServed) {
  ScriptedHost host;
  const std::string text =
      format_nagios(host.run(row_with(0, "37, 10240, 40960, 54, [N/A], Not Active, 0")));
  EXPECT_EQ(text.substr(0, text.find('\n')),
            "GPU OK - 1 GPU, no alerts | 5e4c0d00_util=37% 5e4c0d00_mem=10737418240B "
            "5e4c0d00_mem_pct=25% 5e4c0d00_temp=54;80;90 5e4c0d00_ecc=0c;;0");
}

TEST(NagiosFormat, LabelsStayDistinctWhenUuidsBeginAlike) {
  ScriptedHost host;
  const std::string text =
      format_nagios(host.run("0, GPU-00000000-a, X, 1, 1, 2, 50, 9, Active, 0\n"
                             "1, GPU-00000000-b, X, 1, 1, 2, 60, 9, Active, 0\n"));
  EXPECT_THAT(text, HasSubstr(" GPU-00000000-a_temp=50"));
  EXPECT_THAT(text, HasSubstr(" GPU-00000000-b_temp=60"));
}

TEST(NagiosFormat, StaysUnderFourKilobytesForEightSickGpus) {
  ScriptedHost host({"runs=1", "watch:memory-full:enabled=true"});
  std::string sick;
  for (int card = 0; card < 8; ++card)
    sick += row_with(card, "100, 81000, 81559, 99, 700.25, Active, 12");
  const std::string text = format_nagios(host.run(sick));
  EXPECT_LT(text.size(), 4096);
  EXPECT_THAT(text, HasSubstr("5e4c0d07_ecc=12c"));
  EXPECT_THAT(text, HasSubstr("lines left out"));
}

TEST(Formats, HostileTextStaysText) {
  ScriptedHost host;
  const Result result =
      host.run("0, " + uuid(0) +
               ", a|b=1;\x1b[2J\xff\"\xe2\x80\xae, 1, 1, 2, 50, 9, Not Active, 0\nx|y=2;\x07\n");
  const std::string nagios = format_nagios(result);
  EXPECT_EQ(std::count(nagios.begin(), nagios.end(), '|'), 1);
  EXPECT_THAT(nagios.substr(0, nagios.find('|')), Not(HasSubstr(";")));
  for (const std::string& text : {nagios, format_table(result), format_json(result)}) {
    for (const char* danger : {"\x1b", "\x07", "\xff", "\xe2\x80\xae", "\\u001b"}) {
      EXPECT_THAT(text, Not(HasSubstr(danger)));
    }
    EXPECT_THAT(text, HasSubstr("\uFFFD[2J\uFFFD"));
  }
}

TEST(JsonFormat, HasTheFieldsOfTheContract) {
  ScriptedHost host({"runs=1", "labels:rack=a"});
  Result result =
      host.run(row_with(0, "[N/A], [N/A], [N/A], 85, [Unknown Error], Not Active, [N/A]"));
  result.duration = Seconds(0.05);
  EXPECT_EQ(
      format_json(result),
      R"({"schema":1,"host":"gpu017","time":"2024-10-04T00:01:00Z","duration_seconds":0.05,)"
      R"("status":"warning","collectors":{"gpus":{"outcome":"ok","instances":{")" +
          uuid(0) +
          R"(":{"index":0,"model":"NVIDIA A100-SXM4-40GB","temperature":85,"slowdown":"not-active"}},)"
          R"("unreadable":{")" +
          uuid(0) +
          R"(":["power"]},"notes":["GPU 0: power reads [Unknown Error]"]}},)"
          R"("alerts":[{"collector":"gpus","watch":"hot","instance":")" +
          uuid(0) +
          R"(","kind":"gpu","level":"warning","value":85,"since":"2024-10-04T00:01:00Z","stale":false,"message":"GPU 0 ()" +
          uuid(0) +
          R"x(): Temperature at 85 °C, above 80 °C","action":"Check the cooling: fans, )x"
          R"(airflow, dust and the room."}],"pending":[],"devices":[{"id":")" +
          uuid(0) +
          R"(","kind":"gpu","vendor":"nvidia","selector":"CUDA_VISIBLE_DEVICES","presence":"listed",)"
          R"("state":"sick","why":"alert","level":"warning","watch":"hot",)"
          R"("model":"NVIDIA A100-SXM4-40GB","index":0,"temperature_celsius":85}],"labels":{"rack":"a"}})");
}

}  // namespace
}  // namespace gpusonde::test
