// What scripts/fuzz has found, each as the smallest case of its kind.

#include "config/config_file.hpp"
#include "output/formats/influx.hpp"
#include "output/formats/json_read.hpp"
#include "output/views/top_screen.hpp"
#include "output/views/who.hpp"
#include "support/machine.hpp"
#include "support/scripted_host.hpp"

namespace gpusonde::test {
namespace {

// One host's result, as a client takes it from a server.
class AnswerOfServer {
 public:
  explicit AnswerOfServer(const std::string& collectors)
      : results_(results_from_json(R"([{"host": "gpu1", "collectors": {)" + collectors + "}}]",
                                   plugins_.manifests())) {}

  const Result& result() const { return results_.at(0); }

  std::string top() const {
    views::TopScreen screen;
    screen.remember(result());
    return testing::PrintToString(screen.lines({&result()}, 1, {}, 10));
  }

 private:
  Plugins plugins_{Strings()};
  std::vector<Result> results_;
};

std::string served_instance(const std::string& collector, const std::string& cells) {
  return fmt::format(R"("{}": {{"outcome": "ok", "instances": {{"GPU-a": {{{}}}}}}})", collector,
                     cells);
}

TEST(FuzzFindings, TopShowsAServerWhoseCollectorsAreAllUnknownHere) {
  EXPECT_THAT(AnswerOfServer(served_instance("other", "")).top(), HasSubstr("1 host, 0 GPUs"));
}

TEST(FuzzFindings, TopShowsAServedLoadThatIsNoPercentage) {
  for (const std::string load : {"120", "-50"}) {
    EXPECT_THAT(AnswerOfServer(served_instance("gpus", R"("utilization": )" + load)).top(),
                HasSubstr(load + "%"));
  }
}

TEST(FuzzFindings, WhoLeavesOutAServedAgeThatNoProcessCanHave) {
  const AnswerOfServer answer(
      served_instance("gpus", "") + "," +
      served_instance("processes", R"("gpu": "GPU-a", "user": "alice", "age": 1e25)"));
  EXPECT_THAT(views::who_table({&answer.result()}, {}), testing::ContainsRegex("0\\.0 +- +gpu1"));
}

TEST(FuzzFindings, AServedNumberBeyondAnyReadingIsUnreadable) {
  const AnswerOfServer answer(served_instance("gpus", R"("memory-used": 1e308)"));
  EXPECT_EQ(text_of(answer.result(), "gpus", "GPU-a", "memory-used"), "unreadable");
}

TEST(FuzzFindings, AReadingThatWouldBeInfiniteInBytesIsUnreadable) {
  ScriptedHost host({"collectors=system"});
  host.replies["linux.system"] =
      printed("/proc/meminfo:MemTotal: 2048 kB\n/proc/meminfo:MemAvailable: 1e308 kB\n");
  const Result result = host.run();
  EXPECT_EQ(text_of(result, "system", "host", "ram-total"), "2");
  EXPECT_EQ(text_of(result, "system", "host", "ram-available"), "unreadable");
  EXPECT_THAT(format_influx(result), testing::Not(HasSubstr("=inf")));
}

TEST(FuzzFindings, ADamagedStoredCounterGivesNoRate) {
  ScriptedHost host({"collectors=system"});
  host.replies["linux.system"] = printed("/proc/stat:cpu 100 0 0 0 0 0 0\n");
  host.run();
  host.state.collectors.at("system").counters.by_instance.at("host").at("cpu-busy") = -1e308;
  for (const char* rate : {"absent", "0"}) {
    host.greeting.uptime_seconds += 60;
    EXPECT_EQ(text_of(host.run(), "system", "host", "cpu-busy-rate"), rate);
  }
}

TEST(FuzzFindings, AStampBeyondAnyClockHidesNoLaterXid) {
  for (const std::string stamp : {"1e300", "Fri Dec 1e308 03:00:00 2026"}) {
    Machine machine(1);
    const std::string words = "79, GPU has fallen off the bus.";
    const std::string line = xid_line(10, 0, words);
    machine.log = "[" + stamp + line.substr(line.find(']'));
    machine.run();
    machine.log += xid_line(500, 0, words);
    EXPECT_THAT(machine.run().alerts.at(0).message, HasSubstr("(2 times)")) << stamp;
  }
}

TEST(FuzzFindings, OnlyAnEntryWithAUuidIsACardInTheMemoOfNvlink) {
  Machine machine(2);
  machine.set_links({{"25"}, {"25"}});
  machine.run();
  // With as many cards as it knew, it drops the entries of those that are not listed.
  machine.state.collectors.at("nvlink").memo.text = "host up=1\n";
  EXPECT_EQ(outcome_of(machine.run(), "nvlink"), "ok");
  EXPECT_THAT(machine.state.collectors.at("nvlink").memo.text, HasSubstr("host boot=boot-1"));
}

TEST(FuzzFindings, ADamagedListOfFieldsIsLearnedAgain) {
  for (const char* stored : {"1728000060 inde\xff,uuid", "-9223372036854775808 index,uuid,name"}) {
    ScriptedHost host;
    host.run(row(0));
    host.state.collectors.at("gpus").memo.text = fmt::format("fields {} boot-1\n", stored);
    EXPECT_EQ(host.run(row(0)).status, Level::kOk);
    EXPECT_THAT(host.asked, testing::Contains("nvidia.query " + kNewFields));
  }
}

TEST(FuzzFindings, ADamagedNameInAMemoFailsNoCollector) {
  for (const auto& [collector, damage] : std::map<std::string, std::string>{
           {"inventory", "%00 kind=gpu\n"},
           {"rdma", "%00 was-up=1\n"},
           {"xid",
            "event%20a address=b code=79 switch=1\nevent%20c address=b code=79 switch=1\n"}}) {
    Machine machine(1, {"collectors=gpus,inventory,rdma,xid"});
    machine.replies["linux.rdma"] = printed("/sys/class/infiniband/ib0/ports/1/state:4: ACTIVE\n");
    machine.run();
    machine.state.collectors.at(collector).memo.text += damage;
    EXPECT_EQ(outcome_of(machine.run(), collector), "ok") << collector;
  }
}

TEST(FuzzFindings, ALetterBeyondAsciiIsNoWhiteSpaceInToml) {
  for (const char* text : {"größe = 1", "name = ü", "[Ж]"})
    EXPECT_THROW(parse_config(text, "c"), UserError) << text;
  EXPECT_EQ(parse_config("name = \"\"\"a\\\n é\"\"\"", "c").defaults.find("name")->value, "aé");
}

TEST(FuzzFindings, AVersionBeyondAnyIntegerIsRefused) {
  for (const std::string version : {"1e308", "-1e308", "nan", "inf"})
    EXPECT_THROW(parse_config("version = " + version, "c"), UserError) << version;
}

TEST(FuzzFindings, AUserThatWouldBeAnOptionIsRefused) {
  EXPECT_THROW(ScriptedHost({"protocol:ssh:user=-4w2"}), UserError);
}

}  // namespace
}  // namespace gpusonde::test
