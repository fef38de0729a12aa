// --user-name, --job and --ignore, on many hosts.
#include "model/device.hpp"
#include "support/simulation.hpp"

namespace gpusonde::test {
namespace {

class FleetFilters : public testing::Test {
 protected:
  Workspace workspace;
  Simulation lab{workspace, {"--hosts", "4", "--fault", "sim00004=driver-down"}};
};

TEST_F(FleetFilters, AUserNameLeavesThatUsersCardsAndTheHostsThatFailed) {
  const nlohmann::json users = lab.run("who", {"--format", "json"}).json();
  ASSERT_GT(users.size(), 1);
  const std::string user = users[0]["user"];
  const Words flags{"--user-name", user, "--format", "json"};
  const nlohmann::json holdings = lab.run("who", flags).json();
  ASSERT_EQ(holdings.size(), 1);
  EXPECT_EQ(holdings[0]["user"], user);

  const nlohmann::json hosts = lab.run("status", flags).json();
  size_t cards = 0;
  for (const nlohmann::json& host : hosts) cards += host["devices"].size();
  EXPECT_EQ(cards, users[0]["gpus"]);
  EXPECT_EQ(hosts.size(), users[0]["hosts"].size() + 1);
  EXPECT_EQ(hosts.back()["host"], "sim00004");

  EXPECT_THAT(lab.run("inventory", {"--user-name", user}).out,
              HasSubstr(users[0]["hosts"][0].get<std::string>()));
  EXPECT_THAT(lab.run("inventory", {"--user-name", "nobody"}).out, Not(HasSubstr("sim00001")));
  EXPECT_THAT(lab.run("who", {"--user-name", "nobody"}).out, HasSubstr("No process of 'nobody'"));
  EXPECT_THAT(lab.run("who", {"--user-name", ""}).err, HasSubstr("needs the name"));
}

TEST_F(FleetFilters, AJobLeavesItsCardsAndTheHostsThatFailed) {
  EXPECT_THAT(lab.run("status", {"--job", "1000"}).out, HasSubstr("4 hosts, 24 GPUs"));
  EXPECT_THAT(lab.run("status", {"--job", "1000", "--user-name", "user2"}).out,
              HasSubstr("2 hosts, 8 GPUs"));
  EXPECT_EQ(lab.run("status", {"--job", "100", "--format", "hosts"}).out, "sim00004\n");
  EXPECT_THAT(lab.run("status", {"--job", " "}).err, HasSubstr("needs the id of a job"));
}

TEST(JobName, IsAnIdAPodsNameOrAContainersShortId) {
  EXPECT_TRUE(names_job("812", "812"));
  EXPECT_FALSE(names_job("81", "812"));
  EXPECT_FALSE(names_job("", ""));
  for (const char* typed : {"pod:ml/train-0", "ml/train-0", "train-0"})
    EXPECT_TRUE(names_job(typed, "pod:ml/train-0")) << typed;
  EXPECT_FALSE(names_job("train", "pod:ml/train-0"));
  EXPECT_TRUE(names_job("0123456789ab", "container:0123456789abcdef"));
  EXPECT_FALSE(names_job("0123", "container:0123456789abcdef"));
}

TEST(UserName, DoesNotHideASickCardWhoseHoldersAreUnknown) {
  const Workspace workspace;
  const Simulation lab(workspace, {"--hosts", "1", "--fault", "sim00001=xid"});
  const Words flags{"--user-name", "user1", "--collector", "gpus,xid,health"};
  EXPECT_EQ(lab.run("status", flags).code, 2);
  EXPECT_EQ(lab.run("who", flags + Words{"--format", "json"}).json().at(0)["user"], "?");
}

TEST_F(FleetFilters, TheLoginFlagHintsAtTheFilterOnStderr) {
  const Ended hinted = lab.run("who", {"--user", "bob", "--format", "json"});
  EXPECT_THAT(hinted.err, HasSubstr("--user-name"));
  EXPECT_TRUE(hinted.json().is_array());
  EXPECT_EQ(lab.run("who", {"-l", "bob"}).err, "");
  EXPECT_EQ(lab.run("who", {"--user", "bob", "--user-name", "ada"}).err, "");
}

TEST_F(FleetFilters, AnIgnoredCardIsNotedOnceAndOnlyIfNoHostHasIt) {
  const Ended plain = lab.run("status", {"--format", "json"});
  const std::string card = plain.json()[1]["devices"][0]["id"];
  EXPECT_EQ(lab.run("status", {"--ignore", card}).err, "");
  for (const char* command : {"status", "collect"}) {
    const Ended ended = lab.run(command, {"--ignore", card + ",deadbeef"});
    EXPECT_EQ(ended.err,
              "gpusonde: --ignore has 'deadbeef', but no such GPU was seen. Unless its host is "
              "down, correct it or take it out.\n");
    EXPECT_THAT(ended.out, Not(HasSubstr("deadbeef")));
  }
  EXPECT_EQ(lab.run("status", {"--ignore", "deadbeef"}).code, plain.code);
}

}  // namespace
}  // namespace gpusonde::test
