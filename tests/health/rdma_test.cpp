// The rules of `rdma` that compare a port with its past and its like, and those for adapters.
#include "base/text.hpp"
#include "support/machine.hpp"

namespace gpusonde::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr const char* kFullRate = "400 Gb/sec (4X NDR)";
constexpr const char* kOneLane = "100 Gb/sec (1X NDR)";

// Device N is mlx5_N, and at first the only function of card N.
class RdmaHost : public testing::Test {
 protected:
  struct Card {
    std::string board = "MT_0000000838";
    std::string layer = "InfiniBand";
    std::string rate = kFullRate;
  };

  static std::string slot(int card, int function = 0) {
    return fmt::format("0000:{:02x}:00.{}", 0x40 + card, function);
  }
  static std::string folder(int device) {
    return fmt::format("/sys/class/infiniband/mlx5_{}/", device);
  }
  static Strings warning(const std::string& watch, int device) {
    return {fmt::format("{} mlx5_{}/1 warning", watch, device)};
  }

  void plug(const std::string& at, const std::string& driver = "mlx5_core",
            const std::string& pci_class = "0x020700") {
    machine.files["/sys/bus/pci/devices/" + at + "/vendor"] = "0x15b3\n";
    machine.files["/sys/bus/pci/devices/" + at + "/class"] = pci_class + "\n";
    remove("/sys/bus/pci/drivers/mlx5_core/" + at);
    if (!driver.empty())
      machine.files["/sys/bus/pci/drivers/" + driver + "/" + at + "/vendor"] = "0x15b3\n";
  }
  void add(int device, const std::string& at, const Card& card) {
    plug(at);
    machine.files["/sys/bus/pci/devices/" + at + "/infiniband/x"] = "";
    machine.files[folder(device) + "board_id"] = card.board + "\n";
    machine.files[folder(device) + "device/uevent"] =
        "DRIVER=mlx5_core\nPCI_SLOT_NAME=" + at + "\n";
    set(device, "link_layer", card.layer);
    bring_up(device, card.rate);
  }
  void add_cards(int count, const Card& card) {
    for (int n = 0; n < count; ++n) add(n, slot(n), card);
  }
  void add_cards(int count) { add_cards(count, Card()); }
  void set(int device, const std::string& file, const std::string& text) {
    machine.files[folder(device) + "ports/1/" + file] = text + "\n";
  }
  void bring_up(int device, const std::string& rate = kFullRate) {
    set(device, "state", "4: ACTIVE");
    set(device, "phys_state", "5: LinkUp");
    set(device, "rate", rate);
  }
  void take_down(int device, const std::string& physical_state = "2: Polling") {
    set(device, "state", "1: DOWN");
    set(device, "phys_state", physical_state);
    set(device, "rate", "10 Gb/sec (4X SDR)");
  }
  void remove(const std::string& path) {
    std::erase_if(machine.files, [&](const auto& file) { return file.first.starts_with(path); });
  }
  void expect_quiet() {
    for (int run = 0; run < 2; ++run) {
      const Result result = machine.run();
      EXPECT_THAT(alerts_of(result), IsEmpty());
      EXPECT_EQ(result.status, Level::kOk);
    }
  }
  void expect_accepted_for_good(const std::string& instance) {
    EXPECT_TRUE(machine.forget(instance));
    expect_quiet();
    machine.reboot(1000);
    expect_quiet();
    machine.forget("");
    expect_quiet();
  }

  Machine machine{0, {"collectors=rdma"}};
};

TEST_F(RdmaHost, APortBelowItsOwnPastIsAWarningAcrossRebootsUntilForget) {
  add_cards(1);
  expect_quiet();
  bring_up(0, "200 Gb/sec (4X HDR)");
  const Result result = machine.run();
  ASSERT_EQ(alerts_of(result), warning("rdma-speed", 0));
  EXPECT_THAT(result.alerts[0].message, HasSubstr("(4X HDR), and was at 400 Gb/sec (4X NDR)"));
  machine.reboot(1000);
  EXPECT_EQ(machine.alerts(), warning("rdma-speed", 0));
  expect_accepted_for_good("mlx5_0/1");
  bring_up(0, kOneLane);
  EXPECT_EQ(machine.alerts(), warning("rdma-speed", 0));
  bring_up(0);
  expect_quiet();
}

TEST_F(RdmaHost, TheRateOfAPortThatIsDownOrOfAnotherCardIsNoSlowdown) {
  add_cards(1);
  machine.run();
  take_down(0);
  EXPECT_EQ(machine.alerts(), warning("rdma-down", 0));
  add(0, slot(5), {.rate = "100 Gb/sec (4X EDR)"});
  expect_quiet();
}

TEST_F(RdmaHost, APortNarrowerThanItsLikeIsAWarningFromTheFirstRun) {
  add_cards(8);
  for (const char* rate :
       {kOneLane, "200 Gb/sec (2X NDR)", "2.5 Gb/sec (1X SDR)", "10 Gb/sec (4X SDR)"}) {
    machine.state = {};
    bring_up(3, rate);
    EXPECT_EQ(machine.alerts(), warning("rdma-speed", 3)) << rate;
  }
  expect_accepted_for_good("mlx5_3/1");
}

TEST_F(RdmaHost, OneForgetAcceptsAPortThatIsBothBelowItsPastAndUnlikeTheOthers) {
  add_cards(8);
  machine.run();
  bring_up(3, kOneLane);
  take_down(4);
  EXPECT_EQ(machine.alerts().size(), 2);
  expect_accepted_for_good("");
}

TEST_F(RdmaHost, StorageAndManagementAdaptersMayBeSlowerOrDown) {
  add_cards(8);
  add(8, slot(8), {.board = "MT_0000000884", .rate = "200 Gb/sec (2X NDR)"});
  add(9, slot(9), {.rate = "100 Gb/sec (2X HDR)"});
  add(10, slot(10), {.layer = "Ethernet", .rate = "25 Gb/sec (1X EDR)"});
  add(11, slot(11), {.board = "MT_0000000884"});
  take_down(11);
  // A B300 manages its NVSwitches through the four functions of one card.
  for (int function = 0; function < 4; ++function)
    add(12 + function, slot(12, function), {.board = "NVD1", .rate = "100 Gb/sec (2X HDR)"});
  take_down(15, "3: Disabled");
  expect_quiet();
}

TEST_F(RdmaHost, APortDownBesideSevenIsAWarningFromTheFirstRunThatNeverTurnsCritical) {
  add_cards(8);
  take_down(5);
  const Result result = machine.run();
  ASSERT_EQ(alerts_of(result), warning("rdma-down", 5));
  EXPECT_THAT(result.alerts[0].message, HasSubstr("7 ports like it are up"));
  EXPECT_EQ(machine.alerts_after(6), warning("rdma-down", 5));
  expect_accepted_for_good("mlx5_5/1");
  bring_up(5);
  machine.run();
  take_down(5);
  EXPECT_EQ(machine.alerts(), warning("rdma-down", 5));
}

TEST_F(RdmaHost, ForgetDoesNotAcceptWhatBreaksAfterIt) {
  add_cards(8);
  machine.run();
  machine.forget("");
  take_down(5);
  bring_up(6, kOneLane);
  EXPECT_EQ(machine.alerts(), warning("rdma-down", 5) + warning("rdma-speed", 6));
}

TEST_F(RdmaHost, AHalfCabledHostOrOneWithASpareCardIsWell) {
  for (const auto& [cards, down] : {std::pair(2, 1), std::pair(3, 1), std::pair(8, 4)}) {
    machine.state = {};
    add_cards(cards);
    for (int device = 0; device < down; ++device) take_down(device);
    expect_quiet();
  }
}

TEST_F(RdmaHost, DualPortCardsMayHaveOneCableEachInEitherPort) {
  add_cards(4);
  for (int card = 0; card < 4; ++card) {
    add(4 + card, slot(card, 1), {});
    take_down(card == 0 ? 0 : 4 + card);
  }
  expect_quiet();
  machine.state = {};
  take_down(4);
  EXPECT_EQ(machine.alerts(), warning("rdma-down", 0));
}

TEST_F(RdmaHost, AnEthernetPortMayBeDisabledOrSlowButNotWaitingForALink) {
  add_cards(8, {.layer = "Ethernet"});
  bring_up(6, "200 Gb/sec (2X NDR)");
  take_down(7, "3: Disabled");
  expect_quiet();
  take_down(7);
  EXPECT_EQ(machine.alerts(), warning("rdma-down", 7));
}

TEST_F(RdmaHost, AnAdapterWithNeitherPortNorInterfaceIsAWarningUntilForget) {
  plug(slot(7));
  EXPECT_THAT(machine.alerts(), ElementsAre("rdma-adapter " + slot(7) + " warning"));
  expect_accepted_for_good(slot(7));
  machine.files["/sys/bus/pci/devices/" + slot(7) + "/net/eth0/type"] = "1\n";
  expect_quiet();
  remove("/sys/bus/pci/devices/" + slot(7) + "/net");
  EXPECT_THAT(machine.alerts(), ElementsAre("rdma-adapter " + slot(7) + " warning"));
  machine.files["/sys/bus/pci/devices/" + slot(7) + "/net/eth0/type"] = "1\n";
  expect_quiet();
}

TEST_F(RdmaHost, AnAdapterThatTheDriverLetGoIsOneHeadlineWithItsPort) {
  add_cards(2);
  machine.run();
  remove(folder(1));
  remove("/sys/bus/pci/devices/" + slot(1));
  plug(slot(1), "");
  EXPECT_THAT(machine.alerts(), ElementsAre("rdma-adapter " + slot(1) + " warning",
                                            "rdma-down mlx5_1/1 warning folded"));
}

TEST_F(RdmaHost, FunctionsThatNeedNoPortAreNotDead) {
  add_cards(1);
  plug(slot(1), "vfio-pci");
  plug(slot(2), "pcieport", "0x060400");
  plug(slot(3, 2), "", "0x080100");  // A BlueField's management interface.
  plug(slot(0, 2));
  machine.files["/sys/bus/pci/devices/" + slot(0, 2) + "/physfn/vendor"] = "0x15b3\n";
  // The second member of a bond, or an interface in a container, leaves only this folder.
  plug(slot(4));
  machine.files["/sys/bus/pci/devices/" + slot(4) + "/net/.hidden"] = "";
  machine.files["/sys/bus/pci/devices/" + slot(5) + "/vendor"] = "0x8086\n";
  machine.files["/sys/bus/pci/devices/" + slot(5) + "/class"] = "0x020000\n";
  expect_quiet();
}

TEST_F(RdmaHost, AGrepThatDoesNotNameFoldersProvesNoAdapterDead) {
  add_cards(1);
  machine.replies["linux.adapters"] =
      printed("/sys/bus/pci/drivers/mlx5_core/0000:50:00.0/vendor:0x15b3\n", 2);
  expect_quiet();
}

TEST_F(RdmaHost, APortThatAContainerOrAGuestTakesIsNotDown) {
  add_cards(3);
  machine.run();
  remove(folder(1));
  remove(folder(2));
  remove("/sys/bus/pci/devices/" + slot(2));
  plug(slot(2), "vfio-pci");
  expect_quiet();
  EXPECT_EQ(machine.run().collections[0].notes.size(), 2);
}

TEST_F(RdmaHost, NothingIsRaisedJustAfterABoot) {
  add_cards(8);
  take_down(1);
  bring_up(2, kOneLane);
  plug(slot(9));
  machine.reboot(10);
  expect_quiet();
  machine.greeting.uptime_seconds = 1000;
  EXPECT_EQ(machine.alerts().size(), 3);
}

TEST_F(RdmaHost, AStateOrARateThatNoRuleKnowsIsQuotedAsNotChecked) {
  add_cards(2);
  set(0, "state", "9: UNKNOWN");
  Result result = machine.run();
  EXPECT_EQ(result.status, Level::kUnknown);
  EXPECT_THAT(problems_of(result.collections[0]), ElementsAre(HasSubstr("'9: UNKNOWN'")));
  bring_up(0, "fast");
  set(1, "state", "6: DORMANT");
  EXPECT_THAT(problems_of(machine.run().collections[0]), ElementsAre(HasSubstr("'6: DORMANT'")));
  bring_up(1, "fast");
  result = machine.run();
  EXPECT_THAT(problems_of(result.collections[0]), ElementsAre(HasSubstr("'fast'")));
  EXPECT_THAT(result.alerts, IsEmpty());
}

TEST_F(RdmaHost, AnOldKeyLineKeepsThePortsOwnPastAndSaysWhatItLacks) {
  machine.replies["linux.adapters"] = {Reply::Status::kRefused, 0, "", "Install a new line."};
  add_cards(8);
  take_down(1);
  plug(slot(9));
  expect_quiet();
  bring_up(2, kOneLane);
  const Result result = machine.run();
  EXPECT_EQ(alerts_of(result), warning("rdma-speed", 2));
  EXPECT_THAT(result.collections[0].notes, ElementsAre(HasSubstr("gpusonde authorized-key")));
}

TEST_F(RdmaHost, ARunThatCannotReadTheAdaptersClearsNothing) {
  add_cards(8);
  take_down(1);
  bring_up(2, kOneLane);
  plug(slot(9));
  machine.run();
  machine.replies["linux.adapters"] = printed("", 137);
  EXPECT_THAT(machine.alerts(),
              testing::AllOf(testing::SizeIs(3), Each(testing::EndsWith("stale"))));
}

}  // namespace
}  // namespace gpusonde::test
