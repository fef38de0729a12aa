// `free` offers only what is known to be well, once, under a name that ssh takes.
#include "output/views/free.hpp"

#include "base/text.hpp"
#include "support/machine.hpp"
#include "support/served.hpp"

namespace gpusonde::test {
namespace {

class Offers : public testing::Test {
 protected:
  Offers() {
    machine.set_all("utilization.gpu", "0");
    machine.set_all("memory.used", "0");
    machine.set_links({{"25"}, {"25"}, {"25"}});
  }

  size_t offered() {
    const Result result = machine.run();
    const views::Offers offers = views::find_free({&result}, {});
    caveats = views::caveats_of(offers);
    return offers.empty() ? 0 : offers.front().size();
  }

  Machine machine{3, {"collectors=default,processes"}};
  std::string caveats;
};

TEST_F(Offers, NoneWhileADefaultCollectorFails) {
  EXPECT_EQ(offered(), 3);
  for (const char* request :
       {"nvidia.dmesg-2", "nvidia.nvlink", "nvidia.bus", "linux.rdma", "nvidia.apps"}) {
    machine.replies = {{request, {Reply::Status::kHung, 0, "", "It hung."}}};
    EXPECT_EQ(offered(), 0) << request;
  }
}

TEST_F(Offers, AllWithACaveatWhereTheAccountMayNotReadTheLog) {
  machine.dmesg_is_allowed = false;
  EXPECT_EQ(offered(), 3);
  EXPECT_THAT(caveats, HasSubstr("xid on gpu017"));
}

TEST_F(Offers, NoneOnAHostThatIsToBeDrainedButTheOthersBesideACardToReset) {
  machine.cards[0]["gpu_recovery_action"] = "Reset";
  EXPECT_EQ(offered(), 2);
  machine.cards[0]["gpu_recovery_action"] = "Reboot";
  EXPECT_EQ(offered(), 0);
  machine.cards[0]["gpu_recovery_action"] = "[N/A]";
  EXPECT_EQ(offered(), 0) << "the alert is stale";
  machine.cards[0]["gpu_recovery_action"] = "None";
  machine.log = xid_line(50, 1, "119, Timeout");
  EXPECT_EQ(offered(), 2);
  machine.log += xid_line(60, 1, "79, GPU has fallen off the bus.");
  EXPECT_EQ(offered(), 0);
}

TEST_F(Offers, NoneOfAHostToBeDrainedUnderANameThatMayNotReadTheLog) {
  machine.log = xid_line(60, 1, "79, GPU has fallen off the bus.");
  const Result knowing = machine.run();
  machine.state = {};
  machine.dmesg_is_allowed = false;
  const Result blind = machine.run();
  EXPECT_THAT(views::find_free({&blind}, {}), testing::SizeIs(1));
  EXPECT_THAT(views::find_free({&knowing, &blind}, {}), testing::IsEmpty());
}

TEST_F(Offers, NotACardWithABreachThatIsPending) {
  machine.cards[0]["temperature.gpu"] = "85";
  EXPECT_EQ(offered(), 2);
}

TEST(Free, OneCardUnderTwoNamesIsOfferedOnceAndItsHostWorksWithSsh) {
  const Workspace workspace;
  const SshServer server(workspace);
  workspace.set_rows(unused_row(0));
  const std::string config = workspace.write(
      "config",
      fmt::format("IdentityFile {}\nUserKnownHostsFile {}\nBatchMode yes\n", workspace.path("id"),
                  workspace.write("known", "* " + server.public_key())));
  const Words hosts{"monitor@127.0.0.1:" + server.port(),
                    "monitor@localhost:" + server.port(),
                    "-F",
                    config,
                    "--set",
                    "protocol:search-path=" + workspace.path("bin")};
  const Words words = split(workspace.gpusonde(Words{"free"} + hosts).out, " \n");
  ASSERT_THAT(words, testing::ElementsAre("ssh://" + hosts[0], "CUDA_VISIBLE_DEVICES=" + uuid(0)));
  EXPECT_EQ(
      workspace
          .run({"ssh", "-F", config, words[0], "env", words[1], "printenv", "CUDA_VISIBLE_DEVICES"})
          .out,
      uuid(0) + "\n");

  const Served served(workspace, hosts + Words{"--collector", "default,processes"});
  EXPECT_TRUE(eventually([&] {
    return workspace.gpusonde({"free", "--server", served.url()}).out ==
           "ssh://127.0.0.1:" + server.port() + "  " + words[1] + "\n";
  }));
}

}  // namespace
}  // namespace gpusonde::test
