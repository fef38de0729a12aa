// Incidents, and what `report` tells of a card.
#include "server/store/evidence.hpp"
#include "model/devices.hpp"

#include "server/store/history_recorder.hpp"
#include "server/store/history_schema.hpp"
#include "support/machine.hpp"
#include "support/served.hpp"
#include "support/simulation.hpp"

namespace gpusonde::test {
namespace {

class Evidence : public testing::Test {
 protected:
  // As the server records runs.
  void record(int runs = 1) {
    while (runs-- > 0) {
      Result result = machine.run();
      result.time = time += std::chrono::minutes(1);
      const HostView before = view;
      view.result = std::make_shared<const Result>(result);
      view.alerts = result.alerts;
      recorder.add(result, devices_of(result), Seconds(60), Seconds(120));
      if (!before.result) continue;
      for (const store::Evidence& one : store::evidence_of(result.alerts, result, before))
        store::add_evidence(database, one);
    }
  }

  Ended report(const Words& words) const {
    return machine.workspace.gpusonde(Words{"report", "--data-dir", machine.workspace.path()} +
                                      words);
  }

  Machine machine{8, {"collectors=gpus,health"}};
  store::Database database =
      store::open_history(machine.workspace.path(), store::Database::Access::kCreate);
  store::HistoryRecorder recorder{database};
  HostView view;
  Time time = wall_time() - std::chrono::hours(2);
};

TEST_F(Evidence, ATicketHasTheLastCountersOfACardThatIsGone) {
  machine.cards[7]["ecc.errors.corrected.volatile.total"] = "4711";
  record();
  machine.cards.pop_back();
  record(3);
  const Ended ticket = report({"--gpu", serial(7)});
  for (const std::string& words : {uuid(7), "PCI " + address(7), std::string("590.48.01"),
                                   std::string("Was in"), std::string(" 4711\n")})
    EXPECT_THAT(ticket.out, HasSubstr(words));
  EXPECT_EQ(report({"--gpu", uuid(7).substr(4, 8)}).out, ticket.out);
  EXPECT_EQ(report({"--gpu", uuid(7), "--format", "json"}).json().at(0)["incidents"], 1);
  EXPECT_THAT(report({"--gpu", uuid(0)}).out, HasSubstr("No counters are saved"));
}

TEST_F(Evidence, CardsThatTurnHotTogetherAreOneIncidentOfTheirHost) {
  record();
  machine.cards[0]["temperature.gpu"] = "85";
  record();
  machine.set_all("temperature.gpu", "85");
  record(4);
  EXPECT_THAT(report({"--by", "host"}).out, HasSubstr("No host had more than one"));
}

using ServedEvidence = ServeTest;

TEST_F(ServedEvidence, HasTheCountersOfACardThatWasLostWhileItsHostCouldNotBeRead) {
  put("bin/rows", row(0) + row(1, 57));
  const Served served(workspace, config());
  ASSERT_TRUE(served.polls());
  put("bin/rows", "garbage\n");
  ASSERT_TRUE(served.polls());
  put("bin/rows", row(0));
  nlohmann::json snapshots;
  ASSERT_TRUE(eventually([&] {
    const Fetched report = served.get("/api/v1/report?gpu=" + uuid(1));
    return report.status == 200 && !(snapshots = report.json().at(0)["snapshots"]).empty();
  }));
  EXPECT_EQ(snapshots.at(0)["counters"]["temperature"], 57);
}

TEST(Report, GivesAPartitionsCardAndACardThatWasNeverListed) {
  const Workspace workspace;
  const Simulation lab(workspace, {"--mixed"});
  const Served served(workspace, {"-F", workspace.path("sim/ssh_config"), "mig1", "ws04"});
  ASSERT_TRUE(eventually([&] {
    return !served.api("events?kind=alert").empty() && !served.api("events?host=mig1").empty();
  }));
  const nlohmann::json partition = served.api("gpus?host=mig1").at(2);
  EXPECT_EQ(served.api("report?gpu=" + partition["uuid"].get<std::string>()).at(0)["uuid"],
            partition.at("parent"));
  const std::string lost = served.api("gpus?host=ws04").at(1)["uuid"];
  EXPECT_EQ(served.api("report?gpu=" + lost).at(0)["places"].at(0)["host"], "ws04");
}

TEST_F(Evidence, FoldedAlertsAndChangesOfLevelAreNoIncidentsOfTheirOwn) {
  record();
  for (int round = 0; round < 2; ++round) {
    for (const char* state : {"Active", "Not Active"}) {
      machine.set_all("clocks_event_reasons.hw_power_brake_slowdown", state);
      machine.set_all("clocks_event_reasons.hw_slowdown", state);
      record(4);
    }
    for (const char* degrees : {"85", "95", "59"}) {
      machine.cards[3]["temperature.gpu"] = degrees;
      record(3);
    }
  }
  const nlohmann::json hosts = report({"--by", "host", "--format", "json"}).json();
  EXPECT_EQ(hosts.at(0)["incidents"], 4);
  const nlohmann::json cards = report({"--format", "json"}).json();
  ASSERT_EQ(cards.size(), 2);
  EXPECT_EQ(cards[1]["uuid"], uuid(3));
  EXPECT_EQ(cards[1]["incidents"], 2);
  EXPECT_EQ(cards[1]["watches"], "hot");
  EXPECT_THAT(report({"--from", "5m"}).out, HasSubstr("No card had more than one incident"));
}

using ServedEvidence = ServeTest;

TEST_F(ServedEvidence, AnAlertThatOutlastsARestartIsOneIncident) {
  put("bin/rows", row(0, 95));
  for (int start = 0; start < 2; ++start) {
    const Served served(workspace, config());
    ASSERT_TRUE(served.comes_to({"ws01 hot critical"}) && served.polls(15));
    Ended ticket;
    ASSERT_TRUE(eventually([&] {
      ticket = workspace.gpusonde({"report", "--gpu", uuid(0), "--server", served.url()});
      return ticket.out.find("Counters at the alert 'hot'") != std::string::npos;
    }));
    EXPECT_THAT(ticket.out, testing::ContainsRegex("Incidents +1\n"));
  }
}

}  // namespace
}  // namespace gpusonde::test
