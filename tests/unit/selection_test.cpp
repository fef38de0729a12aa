// Ranges, and the choice of cards.
#include "base/files.hpp"
#include "base/text.hpp"
#include "output/formats/nagios.hpp"
#include "support/machine.hpp"
#include "support/property.hpp"

namespace gpusonde::test {
namespace {

TEST(Ranges, RaiseAsTheMonitoringPluginsDefineThem) {
  const std::vector<int> temperatures{9, 10, 20, 21};
  for (const auto& [range, raised] : std::map<std::string, std::string>{{"20", "---+"},
                                                                        {"~:20", "---+"},
                                                                        {":20", "---+"},
                                                                        {"10:", "+---"},
                                                                        {"10:20", "+--+"},
                                                                        {"@10:20", "-++-"},
                                                                        {"@10", "++--"},
                                                                        {"0", "++++"}}) {
    ScriptedHost host({"runs=1", "watch:hot:warning=" + range});
    std::string seen;
    for (const int temperature : temperatures)
      seen += host.run(row(0, temperature)).status == Level::kWarning ? '+' : '-';
    EXPECT_EQ(seen, raised) << range;
  }
}

TEST(Ranges, ShowInTheMessageAndThePerfdata) {
  ScriptedHost host({"runs=1", "watch:hot:warning=10:70", "watch:hot:critical=5:90"});
  EXPECT_THAT(format_nagios(host.run(row(0, 7))),
              testing::AllOf(HasSubstr("at 7 °C, below 10 °C"), HasSubstr("_temp=7;10:70;5:90 ")));
}

TEST(Ranges, ThatAreWrongOrCouldNeverWarnAreRefused) {
  for (const char* range :
       {"20:10", ":", "~:", "@", "1:2:3", "10:~", "80C", "1,5", "~:95", "@91:92"})
    EXPECT_THROW(ScriptedHost({std::string("watch:hot:warning=") + range}), UserError) << range;
}

TEST(Ranges, ReadBackAsTheyAreWritten) {
  EXPECT_TRUE(holds([] {
    const auto range = parse_threshold(damaged("@-1.5:20"));
    if (!range || range->low < -1e9 || range->high > 1e9) return;
    RC_ASSERT(parse_threshold(range->range()).value().range() == range->range());
    RC_ASSERT(range->covers(*range));
  }));
}

Strings cards_in(const Result& result) {
  Strings cards;
  for (const Record& record : result.find("gpus")->records) cards.emplace_back(record.id());
  return cards;
}

TEST(Selection, TakesAnIndexAUuidOrItsFirstGroup) {
  for (const std::string& name : Strings{"1", uuid(1), "5E4C0D01"}) {
    ScriptedHost only({"runs=1", "gpu=" + name});
    const Result chosen = only.run(row(0, 95) + row(1, 85));
    EXPECT_EQ(alerts_of(chosen), Strings{"hot " + uuid(1) + " warning"});
    EXPECT_EQ(cards_in(chosen), Strings{uuid(1)});

    ScriptedHost others({"runs=1", "ignore=" + name});
    const Result rest = others.run(row(0) + row(1, 95));
    EXPECT_EQ(rest.status, Level::kOk);
    EXPECT_EQ(cards_in(rest), Strings{uuid(0)});
    EXPECT_EQ(rest.notes, Strings{"Ignored: " + uuid(1)});
  }
}

TEST(Selection, APathOrALinkIsNotThoseThatStartWithIt) {
  EXPECT_TRUE(names_instance("/scratch", "/scratch"));
  EXPECT_TRUE(names_instance("/scratch*", "/scratch2"));
  EXPECT_FALSE(names_instance("/scratch", "/scratch2"));
  EXPECT_FALSE(names_instance("/scratch", "/local/scratch"));
  EXPECT_TRUE(names_instance(uuid(0), uuid(0) + "/12"));
  EXPECT_TRUE(names_instance(uuid(0).substr(20) + "/1", uuid(0) + "/1"));
  EXPECT_FALSE(names_instance(uuid(0) + "/1", uuid(0) + "/12"));
}

TEST(Selection, OfACardThatIsNotThereIsNeverOk) {
  for (const std::string& name : Strings{"1", uuid(1)}) {
    ScriptedHost host({"gpu=" + name});
    EXPECT_EQ(host.run(row(0)).status, Level::kUnknown);
    EXPECT_EQ(host.run(rows(2)).status, Level::kOk);
    EXPECT_EQ(host.run(row(0)).status, Level::kCritical);
  }
}

TEST(Selection, IgnoresALostCardAndNotTheOneThatTookItsIndex) {
  Machine machine(3, {"runs=1", "ignore=1", "collectors=gpus,health"});
  EXPECT_EQ(machine.alerts(), Strings{});
  machine.cards.erase(machine.cards.begin() + 1);
  machine.cards[1]["index"] = "1";
  machine.cards[1]["temperature.gpu"] = "95";
  EXPECT_EQ(headlines_of(machine.run()), Strings{"hot " + uuid(2) + " critical"});
}

TEST(Selection, AnIndexStaysWithItsCardThroughAnOutageAndARenumbering) {
  ScriptedHost host({"runs=1", "ignore=1", "watch:vanished:enabled=false"});
  EXPECT_EQ(host.run(row(0) + row(1, 95) + row(2)).status, Level::kOk);
  host.state = state_from_json(state_to_json(host.state));
  EXPECT_EQ(
      alerts_of(host.run(printed("Failed to initialize NVML: Insufficient Permissions\n", 4))),
      Strings{});
  EXPECT_EQ(alerts_of(host.run(row(0) + "1" + row(2, 95).substr(1))),
            Strings{"hot " + uuid(2) + " critical"});
}

TEST(Selection, TheStoredSampleStillNamesItsCard) {
  ScriptedHost host({"ignore=0"});
  host.state = state_from_json(
      read_file(SOURCE_DIR "/fixtures/state/version-1-indexed-cards.json", "the sample", 65536));
  const int ignored = 0x3a;
  EXPECT_EQ(cards_in(host.run(row(0) + row(ignored))), Strings{uuid(0)});
}

TEST(Selection, AChosenIndexPassesToTheCardThatReplacesIt) {
  ScriptedHost host({"gpu=1"});
  host.run(rows(2));
  EXPECT_EQ(cards_in(host.run(row(0) + "1" + row(7).substr(1))), Strings{uuid(7)});
}

TEST(Selection, OfNoCardAtAllIsNeverOk) {
  EXPECT_EQ(ScriptedHost({"ignore=0,1"}).run(rows(2)).status, Level::kUnknown);
}

TEST(Expect, ByAShortUuidIsOneAlertWithTheCardsOwn) {
  ScriptedHost host({"watch:missing:expect=5e4c0d01"});
  host.run(rows(2));
  EXPECT_EQ(headlines_of(host.run(row(0))), Strings{"vanished " + uuid(1) + " critical"});
}

TEST(Selection, DoesNotHideAnAlertThatWasFoldedUnderAnIgnoredCard) {
  Machine machine(2, {"runs=1", "ignore=0", "collectors=gpus,health"});
  machine.set_all("clocks_event_reasons.hw_power_brake_slowdown", "Active");
  const Result result = machine.run();
  ASSERT_EQ(headlines_of(result).size(), 1);
  EXPECT_THAT(headlines_of(result)[0], HasSubstr(uuid(1)));
}

TEST(Selection, ThatIsEmptyOrTooShortIsRefused) {
  for (const char* setting : {"gpu=", "ignore=", "ignore=5e4c", "gpu=,"})
    EXPECT_THROW(ScriptedHost({setting}), UserError) << setting;
}

}  // namespace
}  // namespace gpusonde::test
