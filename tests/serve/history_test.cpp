// The history: written from made-up runs at chosen times, and read as users read it.
#include <filesystem>

#include "model/devices.hpp"
#include "server/store/history_recorder.hpp"
#include "server/store/history_schema.hpp"
#include "server/store/history_writer.hpp"
#include "server/store/retention.hpp"
#include "support/scripted_host.hpp"
#include "support/served.hpp"

namespace gpusonde::test {
namespace {

using namespace std::chrono_literals;
using testing::SizeIs;

constexpr Time kStart = std::chrono::sys_days(2026y / 1 / 1);

class History : public testing::Test {
 protected:
  // A run every minute.
  void record(Time from, std::chrono::minutes length, const std::string& gpus,
              const std::string& name = "ws01") {
    Result result = host.run(gpus);
    result.host = name;
    database.transact([&] {
      for (result.time = from; result.time < from + length; result.time += 1min)
        recorder.add(result, devices_of(result), Seconds(60), Seconds(120));
    });
  }

  Ended run(const Words& words) const {
    return workspace.gpusonde(words + Words{"--data-dir", workspace.path()});
  }
  nlohmann::json ask(const Words& words) const {
    return run(words + Words{"--from", "2026-01-01", "--to", "2026-02-01", "--format", "json"})
        .json();
  }

  Workspace workspace;
  ScriptedHost host{{"collectors=gpus,processes"}};
  store::Database database =
      store::open_history(workspace.path(), store::Database::Access::kCreate);
  store::HistoryRecorder recorder{database};

  History() { host.replies["nvidia.apps"] = printed(""); }
};

TEST_F(History, RollUpsKeepTheMeanAndThePeak) {
  record(kStart, 45min, row(0, 50));
  record(kStart + 45min, 15min, row(0, 70));
  EXPECT_THAT(ask({"history", "--step", "run"}), SizeIs(60));
  EXPECT_THAT(ask({"history", "--step", "5m"}), SizeIs(12));
  const auto hourly = ask({"history", "--step", "1h"});
  ASSERT_THAT(hourly, SizeIs(1));
  EXPECT_EQ(hourly[0]["time"], "2026-01-01T00:00:00Z");
  EXPECT_EQ(hourly[0]["temperature_celsius"], 55);
  EXPECT_EQ(hourly[0]["temperature_max_celsius"], 70);
}

TEST_F(History, ABacklogOfRunsIsWrittenWhole) {
  Result result = host.run(row(0, 50));
  const Time now = wall_time();  // The writer drops what is old.
  {
    store::HistoryWriter writer(workspace.path(), {});
    for (result.time = now - 10h; result.time < now; result.time += 1min) {
      const auto kept = std::make_shared<const Result>(result);
      writer.add({kept, devices_of(*kept), Seconds(60), Seconds(120)});
    }
  }
  EXPECT_THAT(run({"history", "--from", "11h", "--step", "run", "--format", "json"}).json(),
              SizeIs(600));
}

TEST_F(History, HoursAndEnergyGoToTheHolder) {
  host.replies["nvidia.apps"] = printed(uuid(0) + ", 7, 20000, python3\n");
  host.replies["nvidia.owners"] = printed("7 100 =cmd -\n");
  record(kStart, 120min, row_with(0, "90, 20000, 40960, 60, 300, Not Active, 0"));
  record(kStart + 2h, 60min, row_with(0, "0, 20000, 40960, 40, 100, Not Active, 0"));
  EXPECT_EQ(ask({"usage"}),
            R"([{"user": "=cmd", "gpu_hours": 3, "idle_hours": 1, "energy_kwh": 0.7,
                 "reserved_hours": 0, "reserved_unused_hours": 0, "capacity_hours": 3,
                 "used_percent": 100, "reserved_percent": 0}])"_json);
  for (const char* filter : {"--user", "--user-name"}) {
    EXPECT_THAT(ask({"usage", filter, "=cmd"}), SizeIs(1));
    EXPECT_THAT(ask({"usage", filter, "ada"}), SizeIs(0));
  }
  EXPECT_EQ(ask({"history", "--user-name", "=cmd"}), ask({"history"}));
  EXPECT_THAT(ask({"history", "--user-name", "ada"}), SizeIs(0));
  EXPECT_THAT(ask({"history", "--events", "--user-name", "ada"}), SizeIs(0));
  EXPECT_EQ(ask({"usage", "--by", "host"})[0]["gpu_hours"], 3);
  EXPECT_EQ(ask({"usage", "--by", "gpu"})[0]["energy_kwh"], 0.7);
  EXPECT_THAT(run({"usage", "--from", "2026-01-01", "--format", "csv"}).out, HasSubstr("'=cmd"));
}

TEST_F(History, AKeptReadingCountsForEnergy) {
  Result result = host.run(row_with(0, "90, 20000, 40960, 60, 300, Not Active, 0"));
  result.time = kStart;
  result.collections[0].is_kept = true;
  recorder.add(result, devices_of(result), Seconds(3600), Seconds(120));
  EXPECT_EQ(ask({"usage", "--by", "gpu"})[0]["energy_kwh"], 0.3);
}

TEST_F(History, ACardIsFollowedAcrossHosts) {
  record(kStart, 2min, rows(2));
  record(kStart + 1h, 2min, row(0));
  record(kStart + 2h, 2min, row(1), "ws02");
  record(kStart + 3h, 2min, row(2), "ws02");
  record(kStart + 4h, 2min, row(1), "ws02");
  Words moves;
  for (const auto& event : ask({"history", "--events", "--gpu", "5e4c0d01"}))
    moves.push_back(event["host"].get<std::string>() + " " + event["name"].get<std::string>());
  EXPECT_EQ(moves, (Words{"ws02 returned", "ws02 gone", "ws02 moved", "ws01 gone", "ws01 added"}));
  EXPECT_THAT(ask({"history", "--gpu", uuid(1), "--step", "run"}), SizeIs(6));
}

TEST_F(History, TakesHostRangesAndRefusesWhatItNeverSaw) {
  for (const char* name : {"ws01", "ws02", "ws03"}) record(kStart, 1min, row(0), name);
  EXPECT_THAT(ask({"history", "--host", "ws[01-02]"}), SizeIs(2));
  EXPECT_THAT(ask({"usage", "--by", "host", "--host", "WS*"}), SizeIs(3));
  for (const Words& words : {Words{"history", "--host", "ws[02-04]"},
                             {"usage", "--host", "ws4"},
                             {"history", "--events", "--gpu", "deadbeef"},
                             {"history", "--job", "7"},
                             {"report", "--gpu", "1650124014299"}}) {
    const Ended ended = run(words);
    EXPECT_THAT(ended.err, HasSubstr("The history has no "));
    EXPECT_EQ(ended.code, 3);
  }
}

TEST_F(History, AJobHasItsOwnCardsTimesAndEvents) {
  record(kStart, 10min, rows(2));
  host.replies["nvidia.apps"] = printed(uuid(1) + ", 7, 20000, python3\n");
  host.replies["nvidia.owners"] =
      printed("7 100 ada 0::/system.slice/slurmstepd.scope/job_812/step_0\n");
  record(kStart + 10min, 5min, rows(2));
  host.replies["nvidia.apps"] = printed("");
  record(kStart + 15min, 10min, row(0));
  EXPECT_EQ(ask({"history", "--jobs"}), R"([{"job": "812", "user": "ada", "host": "ws01", "gpus": 1,
      "start": "2026-01-01T00:10:00Z", "end": "2026-01-01T00:14:00Z"}])"_json);
  const nlohmann::json samples = run({"history", "--job", "812", "--format", "json"}).json();
  ASSERT_THAT(samples, SizeIs(5));
  EXPECT_EQ(samples[0]["uuid"], uuid(1));
  EXPECT_EQ(ask({"history", "--job", "812", "--step", "run"}), samples);
  const nlohmann::json events =
      run({"history", "--job", "812", "--events", "--format", "json"}).json();
  ASSERT_THAT(events, SizeIs(1));
  EXPECT_EQ(events[0]["name"], "gone");
}

TEST_F(History, OldSamplesGoBeforeTheirMeansAndAJumpOfTheClockTakesNothing) {
  record(kStart, 60min, row(0));
  record(kStart + 120h, 60min, row(0));
  store::drop_expired(database, {}, kStart + 121h, Seconds(3600));
  store::drop_expired(database, {}, kStart + 100'000h, Seconds(3600));
  EXPECT_THAT(ask({"history", "--step", "run"}), SizeIs(60));
  EXPECT_THAT(ask({"history", "--step", "5m"}), SizeIs(24));
}

TEST_F(History, TheSizeCapTakesTheOldestAndFinest) {
  record(kStart, 48h, rows(8));
  const int64_t cap = store::used_bytes(database) / 2;
  EXPECT_TRUE(store::shrink_to_fit(database, cap));
  EXPECT_LE(store::used_bytes(database), cap);
  EXPECT_THAT(ask({"history", "--step", "1h"}), SizeIs(48 * 8));
  EXPECT_EQ(ask({"history", "--step", "run"}).back()["time"], "2026-01-02T23:59:00Z");
}

TEST_F(History, IsPrunedByDate) {
  record(kStart, 48h, row(0));
  EXPECT_EQ(run({"history", "--prune-before", "2026-01-02", "--host", "ws01"}).code, 3);
  EXPECT_EQ(run({"history", "--prune-before", "2126-01-02"}).code, 3);
  EXPECT_THAT(ask({"history", "--step", "1h"}), SizeIs(48));
  EXPECT_EQ(run({"history", "--prune-before", "2026-01-02"}).code, 0);
  EXPECT_THAT(ask({"history", "--step", "1h"}), SizeIs(24));
}

TEST_F(History, KeepsTheFilesThatAReaderWithoutWriteAccessNeeds) {
  const Workspace other;
  store::open_history(other.path(), store::Database::Access::kCreate);
  EXPECT_TRUE(other.has("history.db-wal") && other.has("history.db-shm"));
}

TEST_F(History, ALaterVersionIsRefusedAndLeftAlone) {
  database.run("PRAGMA user_version = 99");
  const Ended ended = run({"usage"});
  EXPECT_THAT(ended.err, HasSubstr("history.db"));
  EXPECT_EQ(ended.code, 3);
  EXPECT_EQ(database.number("PRAGMA user_version"), 99);
}

using Samples = ServeTest;

TEST_F(Samples, TheDataFolderOfVersion1OpensWhole) {
  std::filesystem::copy(SOURCE_DIR "/fixtures/data-folder/version-1", workspace.path("data"));
  const auto ask = [&](const Words& words) {
    return workspace
        .gpusonde(words + Words{"--from", "2026-12-25", "--to", "2026-12-26", "--format", "json",
                                "--data-dir", workspace.path("data")})
        .json();
  };
  EXPECT_EQ(ask({"usage"}).at(0)["user"], "user2");
  EXPECT_THAT(ask({"history", "--step", "1h"}), SizeIs(2));
  EXPECT_EQ(ask({"history", "--kind", "alert"}).at(0)["name"], "hot");

  const auto everything = [&] {
    return nlohmann::json{ask({"usage", "--by", "job"}), ask({"usage", "--by", "model"}),
                          ask({"usage", "--by", "gpu"}), ask({"history", "--step", "1h"}),
                          ask({"history", "--events"})};
  };
  const nlohmann::json before = everything();
  EXPECT_GT(before[1].at(0)["capacity_hours"], 0);

  const Inbox inbox;
  const Served served(workspace, config(webhook(inbox.url()), "ws02") +
                                     Words{"--set", "server:history:keep-hourly-means=7000d"});
  EXPECT_EQ(everything(), before);
  EXPECT_EQ(served.get("/api/v1/counts").status, 200);
  EXPECT_EQ(served.api("silences").at(0)["comment"], "made up");
  EXPECT_TRUE(eventually([&] { return inbox.notices().size() >= 2; }));
  EXPECT_EQ(inbox.notices().at(0), "firing ws02 hot");
  EXPECT_THAT(inbox.notices(), testing::Contains("resolved ws02 hot"));
}

TEST_F(Samples, TheHistoryOfVersion2OpensWhole) {
  std::filesystem::copy(SOURCE_DIR "/fixtures/data-folder/version-2", workspace.path("data"));
  const Served served(workspace,
                      config() + Words{"--set", "server:history:keep-hourly-means=7000d"});
  const std::string range = "from=2026-12-29&to=2026-12-30";
  const nlohmann::json hourly = served.api("usage?by=model&" + range).at(0);
  EXPECT_EQ(hourly["reserved_percent"], 50);
  EXPECT_EQ(hourly["reserved_unused_hours"], 0.5);
  EXPECT_EQ(served.api("counts?" + range).at(0)["reserved"], 1);
}

TEST_F(Samples, TheHistoryOfVersion3OpensWhole) {
  std::filesystem::copy(SOURCE_DIR "/fixtures/data-folder/version-3", workspace.path("data"));
  const Served served(workspace,
                      config() + Words{"--set", "server:history:keep-hourly-means=7000d"});
  const nlohmann::json rows = served.api(
      "history?output=disks:used-percent&step=1h&host=mig1&from=2026-12-30&to=2027-01-01");
  EXPECT_EQ(rows.at(1)["instance"], "/scratch");
  EXPECT_EQ(rows.at(1)["mean"], 98);
}

TEST_F(Samples, TheJobsOfVersion3KeepTheirHostsAndHours) {
  std::filesystem::copy(SOURCE_DIR "/fixtures/data-folder/version-4", workspace.path("data"));
  const auto jobs = [&] {
    return workspace
        .gpusonde({"history", "--jobs", "--from", "2026-12-30", "--to", "2027-01-01", "--format",
                   "json", "--data-dir", workspace.path("data")})
        .json();
  };
  {
    store::Database history =
        store::open_history(workspace.path("data"), store::Database::Access::kWrite);
    for (const char* sql : {"DROP TABLE jobs", "DROP TABLE totals", "DROP TABLE card_totals",
                            "DROP TABLE evidence", "PRAGMA user_version = 3"})
      history.run(sql);
  }
  const nlohmann::json before = jobs();
  EXPECT_EQ(before.at(0)["job"], "4812");
  EXPECT_THAT(before.at(0)["start"].get<std::string>(), testing::EndsWith(":00:00Z"));
  store::open_history(workspace.path("data"), store::Database::Access::kWrite);
  EXPECT_EQ(jobs(), before);
}

TEST_F(Samples, TheHistoryOfVersion4OpensWhole) {
  std::filesystem::copy(SOURCE_DIR "/fixtures/data-folder/version-4", workspace.path("data"));
  const Served served(workspace,
                      config() + Words{"--set", "server:history:keep-hourly-means=7000d"});
  EXPECT_EQ(served.api("jobs?job=4812").at(0)["gpus"], 2);
  const std::string uuid =
      served.api("events?kind=alert&from=2026-12-30&to=2027-01-01").at(0)["instance"];
  const nlohmann::json report = served.api("report?gpu=" + uuid.substr(0, 12)).at(0);
  EXPECT_EQ(report["incidents"], 1);
  EXPECT_EQ(report["snapshots"].at(0)["counters"]["ecc-errors"], 0);
}

TEST_F(Samples, TheHistoryOfVersion5OpensWhole) {
  std::filesystem::copy(SOURCE_DIR "/fixtures/data-folder/version-5", workspace.path("data"));
  const Served served(workspace,
                      config() + Words{"--set", "server:history:keep-hourly-means=7000d"});
  const std::string day = "&from=2026-12-30&to=2026-12-31";
  EXPECT_EQ(served.api("usage?by=total" + day).at(0)["gpu_hours"], 0.0197);
  EXPECT_EQ(served.api("usage?by=gpu" + day).size(), 16);
}

TEST_F(Samples, TheServersConfigurationOfVersion1IsGood) {
  const Ended ended =
      workspace.gpusonde({"config", "check", SOURCE_DIR "/fixtures/config/version-1-server.toml"});
  EXPECT_THAT(ended.out, HasSubstr("'pager'"));
  EXPECT_EQ(ended.code, 0) << ended.err;
}

}  // namespace
}  // namespace gpusonde::test
