// What an alert is about, and which devices a result has.
#include "base/files.hpp"
#include "model/devices.hpp"
#include "output/formats/json.hpp"
#include "output/formats/json_read.hpp"
#include "output/formats/verdicts.hpp"
#include "output/metrics/textfile.hpp"
#include "support/machine.hpp"
#include "support/property.hpp"

namespace gpusonde::test {
namespace {

// Each as "STATE WHY PRESENCE".
Strings devices_in(const Result& result) {
  Strings all;
  for (const Device& one : devices_of(result))
    all.push_back(
        fmt::format("{} {} {}", name_of(one.state), name_of(one.why), name_of(one.presence)));
  return all;
}

class TwoCards : public ScriptedHost {
 public:
  explicit TwoCards(Strings settings = {}) : ScriptedHost(with_basics(std::move(settings))) {
    replies["nvidia.query"] = printed(row(0) + unused_row(1));
    replies["nvidia.apps"] = printed(uuid(0) + ", 7, 9000, python\n");
    replies["nvidia.owners"] = printed("7 3600 alice 0::/user.slice\n");
  }

  static Strings with_basics(Strings settings) {
    settings.insert(settings.begin(), {"collectors=gpus,processes", "runs=1"});
    return settings;
  }
};

const Strings kWatchOnProcesses{"watch:big:kind=above", "watch:big:collector=processes",
                                "watch:big:output=memory-used", "watch:big:warning=100"};

TEST(Subjects, AnAlertOnAProcessGoesWithItsCardAndMakesNoCardSick) {
  for (const auto& [choice, status] : std::map<std::string, Level>{{"gpu=0", Level::kWarning},
                                                                   {"gpu=1", Level::kOk},
                                                                   {"ignore=0", Level::kOk},
                                                                   {"ignore=1", Level::kWarning}}) {
    Strings settings = kWatchOnProcesses;
    settings.push_back(choice);
    EXPECT_EQ(TwoCards(settings).run().status, status) << choice;
  }
  TwoCards host(kWatchOnProcesses);
  const Result result = host.run();
  EXPECT_EQ(result.alerts.at(0).subject, (Subject{SubjectKind::kProcess, uuid(0) + "/7", uuid(0)}));
  EXPECT_EQ(devices_in(result), (Strings{"busy process listed", "free checked listed"}));
  EXPECT_EQ(verdicts_of(result).cards.size(), 2);
  EXPECT_EQ(verdicts_of(result).cards[0].status, Level::kWarning);
}

TEST(Subjects, AnAlertOnALinkGoesWithItsCardAlsoWhenItIsStale) {
  Machine machine(
      2, {"collectors=gpus,nvlink", "gpu=1", "watch:slow:kind=below", "watch:slow:collector=nvlink",
          "watch:slow:output=speed", "watch:slow:warning=20"});
  machine.set_links({{"26.562", "10"}, {"26.562", "10"}});
  EXPECT_EQ(machine.alerts(), Strings{"slow " + uuid(1) + "/1 warning"});
  machine.greeting.failure = {Outcome::kUnreachable, Reason::kTimeout, "."};
  EXPECT_EQ(machine.alerts(), Strings{"slow " + uuid(1) + "/1 warning stale"});
}

TEST(Subjects, WhatIsExpectedOfAnotherCollectorIsNoCard) {
  for (const std::string collector : {"rdma", "inventory"}) {
    Machine machine(
        2, {"collectors=gpus," + collector, "watch:there:kind=expected",
            "watch:there:collector=" + collector, "watch:there:expect=mlx5_9/1",
            std::string("watch:there:output=") + (collector == "rdma" ? "state" : "kind")});
    machine.files["/sys/class/infiniband/mlx5_0/ports/1/state"] = "4: ACTIVE";
    machine.files["/sys/class/infiniband/mlx5_0/ports/1/phys_state"] = "5: LinkUp";
    machine.files["/sys/class/infiniband/mlx5_0/ports/1/rate"] = "400 Gb/sec (4X NDR)";
    machine.answer = [](const Request&) { return printed(""); };
    const Result result = machine.run();
    EXPECT_EQ(alerts_of(result), Strings{"there mlx5_9/1 warning"}) << format_json(result);
    EXPECT_EQ(devices_of(result).size(), 2);
    EXPECT_EQ(verdicts_of(result).cards.size(), 2);
    EXPECT_THAT(format_json(result), Not(HasSubstr("\"gone\"")));
  }
}

TEST(Subjects, AThirdPartysAlertLeavesTheCardsFree) {
  const Workspace workspace;
  workspace.set_rows(unused_row(0));
  const Ended status =
      workspace.gpusonde({"status", "--local", "--plugin", module_path("loadavg"), "--collector",
                          "gpus,processes,loadavg", "--set", "watch:overloaded:warning=@0:100000",
                          "--set", "watch:overloaded:critical=none"});
  EXPECT_EQ(status.code, 1) << status.out << status.err;
  EXPECT_THAT(status.out, HasSubstr("1 GPU: 1 free"));
}

TEST(Devices, StillCountWhileTheDriverIsDownOrTheHostIsAway) {
  TwoCards host;
  host.run();
  const Reply down = printed(
      "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver. Make sure "
      "that the latest NVIDIA driver is installed and running.\n",
      9);
  host.replies["nvidia.apps"] = down;
  EXPECT_EQ(devices_in(host.run(down)), Strings(2, "sick alert unseen"));
  host.greeting.failure = {Outcome::kUnreachable, Reason::kTimeout, "."};
  const Result away = host.run();
  EXPECT_EQ(devices_in(away), Strings(2, "unknown unseen unseen"));
  EXPECT_EQ(devices_of(away).at(0).users(), "alice");
  EXPECT_THAT(shown_devices_of(away), testing::IsEmpty());
}

TEST(Devices, KeepTheirModelAndHoldersWhenGoneUntilTheyAreForgottenOrReplaced) {
  for (const bool is_replaced : {false, true}) {
    TwoCards host;
    host.run();
    host.replies["nvidia.apps"] = printed("");
    host.run(unused_row(1));
    const Result result = host.run();
    const Device gone = devices_of(result).at(1);
    EXPECT_EQ(gone.presence, Presence::kGone);
    EXPECT_EQ(gone.model, "NVIDIA A100-SXM4-40GB");
    EXPECT_EQ(gone.users(), "alice");
    if (!is_replaced) host.forget(uuid(0));
    EXPECT_EQ(
        devices_in(host.run(unused_row(1) + (is_replaced ? "0" + unused_row(5).substr(1) : ""))),
        Strings(is_replaced ? 2 : 1, "free checked listed"));
  }
}

TEST(Devices, ThatNoWatchMissesAreNotKept) {
  TwoCards host({"watch:vanished:enabled=false"});
  host.run();
  EXPECT_EQ(devices_of(host.run(row(0))).size(), 1);
}

TEST(Devices, AreTrustedFromAServerAndWorkedOutForOneOfTheFirstRelease) {
  const Engine engine{SettingsTree()};
  TwoCards host;
  host.run();
  auto answer = nlohmann::json::parse(format_json(host.run(row(0, 95))));
  const auto read = [&] {
    return devices_in(
        results_from_json("[" + answer.dump() + "]", engine.plugins().manifests()).at(0));
  };
  EXPECT_EQ(read(), (Strings{"sick alert listed", "sick alert gone"}));
  answer["devices"][0]["state"] = "a-later-word";
  EXPECT_EQ(read().at(0), "unknown alert listed");
  answer.erase("devices");
  for (auto& alert : answer["alerts"]) alert.erase("kind");
  EXPECT_EQ(read(), (Strings{"sick alert listed", "sick alert gone"}));
}

TEST(Devices, TheStoredSampleStillHasThem) {
  ScriptedHost host;
  host.state = state_from_json(
      read_file(SOURCE_DIR "/fixtures/state/version-1-devices.json", "the sample", 65536));
  host.greeting.failure = {Outcome::kUnreachable, Reason::kTimeout, "."};
  const Result result = host.run();
  ASSERT_EQ(devices_of(result).size(), 2);
  EXPECT_EQ(devices_of(result)[1].users(), "alice");
  EXPECT_TRUE(result.alerts.at(0).is_of_gone_device());
}

TEST(Records, GiveBackEveryCellAsItWasAddedOrMadePrintable) {
  Manifest manifest;
  manifest.outputs.resize(2);
  EXPECT_TRUE(holds([&] {
    const auto rows = *rc::gen::arbitrary<std::vector<std::tuple<std::string, double, bool>>>();
    Collection collection;
    collection.manifest = &manifest;
    for (const auto& [text, number, is_twice] : rows) {
      for (int i = 0; i <= static_cast<int>(is_twice); ++i)
        collection.add_record("id", "", text, std::array<CellView, 2>{text, number});
    }
    auto record = collection.records.begin();
    for (const auto& [text, number, is_twice] : rows) {
      for (int i = 0; i <= static_cast<int>(is_twice); ++i, ++record) {
        RC_ASSERT(record->label() == "id");
        RC_ASSERT(std::string(text_in(record->column(0))) == printable(text, 4096));
        RC_ASSERT(number_in(record->column(1)) == number || std::abs(number) > 1e30);
      }
    }
  }));
}

TEST(Records, TakeNoNumberForText) {
  Manifest manifest;
  manifest.outputs.resize(1);
  Collection collection;
  collection.manifest = &manifest;
  for (const uint64_t bits :
       {0xFFF3'FFFF'0000'0000U, 0xFFF0'0000'0000'0000U, 0x7FF8'0000'0000'0000U}) {
    collection.add_record("id", "", "", std::array<CellView, 1>{std::bit_cast<double>(bits)});
    EXPECT_TRUE(is_unreadable(collection.records.back().column(0)));
  }
}

TEST(Metrics, OfAPluginThatRepeatsANameLeaveTheVendorsAlone) {
  const Engine engine{SettingsTree()};
  Manifest copy = *engine.plugins().find("gpus");
  copy.name = "ipmi";
  copy.vendor.clear();
  Manifests manifests = engine.plugins().manifests();
  manifests.insert(manifests.begin(), &copy);
  ScriptedHost host;
  Result result = host.run(row(0));
  const Manifest* own = result.collections[0].manifest;
  std::replace(manifests.begin(), manifests.end(), engine.plugins().find("gpus"), own);
  result.collections.push_back(result.collections[0]);
  result.collections[1].manifest = &copy;
  const std::string text = metrics::textfile_of({&result}, manifests);
  EXPECT_THAT(text, HasSubstr("\ngpusonde_gpu_temperature_celsius{"));
  EXPECT_THAT(text, HasSubstr("\ngpusonde_ipmi_temperature_celsius{"));
}

}  // namespace
}  // namespace gpusonde::test
