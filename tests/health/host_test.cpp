// What the default collectors make of a whole host, and what they cost it.
#include "base/files.hpp"
#include "base/text.hpp"
#include "output/formats/nagios.hpp"
#include "simulator/fleets.hpp"
#include "support/machine.hpp"

namespace gpusonde::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(Defaults, AHealthyServerTakesFiveStartsAtFirstAndThenTwo) {
  Machine machine(8);
  machine.set_links(std::vector<Strings>(8, Strings(18, "26.562")));
  const Result first = machine.run();
  EXPECT_THAT(format_nagios(first),
              StartsWith("GPU OK - 8 GPUs, 144 NVLinks, no alerts (not checked: rdma) | "));
  EXPECT_LT(format_nagios(first).size(), 4096);
  EXPECT_EQ(machine.round_trips, 5);
  EXPECT_EQ(machine.starts(), 5);
  const ProbeState learned = machine.state;
  machine.run();
  EXPECT_EQ(machine.round_trips, 2);
  EXPECT_EQ(machine.starts(), 2);
  EXPECT_EQ(machine.state, learned);
}

TEST(Defaults, AWorkstationIsNotAskedAgainForWhatItLacks) {
  Machine machine(1, {}, "NVIDIA GeForce RTX 4090");
  machine.set_links({{}});
  machine.alerts_after(2);
  EXPECT_EQ(machine.starts(), 1);
  EXPECT_EQ(machine.round_trips, 1);
}

TEST(Defaults, AKeyThatIsLockedToGpusKeepsWorkingAndSaysWhatItLacks) {
  Machine machine(1);
  for (const char* request : {"nvidia.bus", "nvidia.nvlink-ends", "nvidia.links", "nvidia.dmesg-2",
                              "nvidia.dmesg", "linux.rdma"}) {
    machine.replies[request] = {Reply::Status::kRefused, 0, "", "Install a new line."};
  }
  EXPECT_THAT(format_nagios(machine.run()),
              StartsWith("GPU OK - 1 GPU, no alerts (not checked: health, nvlink, xid, rdma)"));
  machine.configure({"collectors=health"});
  EXPECT_EQ(outcome_of(machine.run(), "health"), "misconfigured/request-refused");
}

TEST(Defaults, EachCollectorFailsAlone) {
  Machine machine(1);
  machine.workspace.write("bin/behaviour", "case $1 in *pstate*) echo garbage; exit 255;; esac");
  machine.log = xid_line(50, 0, "48, DBE");
  const Result result = machine.run();
  EXPECT_EQ(outcome_of(result, "health"), "failed/unreadable");
  EXPECT_EQ(outcome_of(result, "gpus"), "ok");
  EXPECT_THAT(alerts_of(result), ElementsAre("xid " + uuid(0) + " critical"));
}

TEST(Defaults, ADeadDriverIsSaidOnce) {
  Machine machine(2);
  machine.workspace.write("bin/behaviour",
                          "echo \"NVIDIA-SMI has failed because it couldn't communicate with the "
                          "NVIDIA driver.\"; exit 9");
  const std::string printed = format_nagios(machine.run());
  EXPECT_THAT(printed, StartsWith("GPU UNKNOWN - driver-not-loaded: "));
  EXPECT_THAT(printed, Not(HasSubstr("more)")));
}

TEST(Defaults, TheKernelLogAndSysfsAreReadThoughNvidiaSmiHangs) {
  for (const bool uses_dmesg : {true, false}) {
    Machine machine(1, {"timeout=6"});
    machine.dmesg_is_allowed = uses_dmesg;
    machine.journal_is_allowed = true;
    machine.files["/sys/class/infiniband/mlx5_0/ports/1/state"] = "4: ACTIVE\n";
    machine.run();
    machine.workspace.write("bin/behaviour", "exec sleep 20");
    machine.log = xid_line(50, 0, "119, pid=1, name=nvidia-smi, Timeout");
    const Result result = machine.run();
    EXPECT_EQ(outcome_of(result, "gpus"), "failed/hung");
    EXPECT_EQ(outcome_of(result, "rdma"), "ok");
    ASSERT_THAT(alerts_of(result), ElementsAre("xid " + uuid(0) + " critical"));
    EXPECT_THAT(result.alerts[0].message, HasSubstr("serial " + serial(0)));
    EXPECT_EQ(machine.starts(), 2) << "the shared query, and that of gpus alone";
  }
}

TEST(Defaults, ASlowJournalDoesNotKeepTheCardsFromBeingRead) {
  Machine machine(1, {"timeout=8"});
  machine.workspace.run({"mkfifo", machine.workspace.path("log.blocks")});
  const Result result = machine.run();
  EXPECT_EQ(outcome_of(result, "xid"), "failed/unreadable");
  EXPECT_EQ(outcome_of(result, "health"), "ok");
}

void expect_state_opens_whole(const std::string& sample, double seconds_later) {
  simulator::Host server = simulator::cluster(1).front();
  server.gpus[0].fault = simulator::GpuFault::kNvlinkDown;
  server.gpus[1].fault = simulator::GpuFault::kPcieNarrow;
  server.fault = simulator::HostFault::kPortDown;
  server.port_reads = 1;
  ScriptedHost host({"collectors=default,system,inventory"});
  host.replies.clear();
  host.answer = [&](const Request& request) {
    return server.answer(request.pattern->id, request.arguments, 1e9);
  };
  host.greeting = {parse_time("2026-12-25T12:00:00Z").value_or(Time()),
                   server.boot_id(),
                   simulator::kUptimeSeconds + seconds_later,
                   {}};
  host.state =
      state_from_json(read_file(SOURCE_DIR "/fixtures/state/" + sample, "the sample", 1U << 20U));
  const Result result = host.run();
  std::string printed;
  for (const Alert& alert : result.alerts) printed += alert.message;
  for (const char* remembered :
       {"Xid 119", "and was up before", "where it had 16", "mlx5_7/1 was up"})
    EXPECT_THAT(printed, HasSubstr(remembered));
  EXPECT_THAT(host.asked, Not(testing::Contains("nvidia.topology")));
  EXPECT_NE(text_of(result, "system", "host", "cpu-busy-rate"), "absent");
}

TEST(Defaults, TheSampleOfTheirStateOpensWhole) {
  expect_state_opens_whole("version-1-all-collectors.json", 9000);
}

TEST(Defaults, TheSampleWithMemosOfVersion2OpensWhole) {
  expect_state_opens_whole("version-1-memos-2.json", 9060);
}

TEST(Defaults, APackedStateIsStoredAndUsedAsAPlainOne) {
  const simulator::Host server = simulator::cluster(1).front();
  ScriptedHost host({"collectors=default,inventory"});
  host.replies.clear();
  host.answer = [&](const Request& request) {
    return server.answer(request.pattern->id, request.arguments, 1e9);
  };
  host.greeting.uptime_seconds = simulator::kUptimeSeconds;
  const Result first = host.run();
  const std::string card(first.find("gpus")->records.at(0).id());
  const std::string links = text_of(first, "inventory", card, "nvlinks");
  ASSERT_THAT(links, StartsWith("0=0000:"));
  const std::string stored = state_to_json(host.state);
  pack_long_memos(host.state);
  ASSERT_TRUE(host.state.collectors.at("inventory").memo.is_packed);
  EXPECT_EQ(state_to_json(host.state), stored);

  EXPECT_EQ(text_of(host.run(), "inventory", card, "nvlinks"), links);
  EXPECT_THAT(host.asked, Not(testing::Contains("nvidia.topology")));
  pack_long_memos(host.state);
  host.greeting.boot_id = "another";
  host.run();
  EXPECT_THAT(host.state.collectors.at("inventory").memo.text, HasSubstr("boot=another"));
}

TEST(BusCount, AFourthCardOnTheBusIsNamedWithNoEarlierRun) {
  Machine machine(4, {"watch:missing:expect-count=4"});
  machine.cards.pop_back();
  const Result result = machine.run();
  ASSERT_THAT(headlines_of(result), ElementsAre("bus-count " + uuid(3) + " critical"));
  EXPECT_THAT(result.alerts[0].message, HasSubstr(address(3)));
}

TEST(BusCount, NoDevicesIsAFaultOnlyWithAGpuOnTheBus) {
  Machine machine(2);
  machine.cards.clear();
  const Result result = machine.run();
  EXPECT_THAT(alerts_of(result), ElementsAre("bus-count host critical"));
  EXPECT_THAT(format_nagios(result), Not(HasSubstr("UNKNOWN")));
  machine.files.clear();
  const Result empty = machine.run();
  EXPECT_THAT(empty.alerts, IsEmpty());
  EXPECT_EQ(outcome_of(empty), "misconfigured/no-gpu");
}

TEST(BusCount, NoDevicesWhereThereWereSomeIsOneHeadline) {
  Machine machine(2);
  machine.run();
  machine.cards.clear();
  EXPECT_THAT(headlines_of(machine.run()), ElementsAre(testing::EndsWith("host critical")));
}

TEST(BusCount, WhatIsNotTheDriversIsNotMissing) {
  Machine machine(1);
  machine.put_on_bus("0000:41:00.0", "0x030000", "nouveau");
  machine.put_on_bus("0000:42:00.0", "0x030200", "vfio-pci");
  machine.put_on_bus("0000:43:00.0", "0x030000", "");
  machine.put_on_bus("0000:44:00.0", "0x060400", "pcieport");
  machine.put_on_bus("0000:45:00.0", "0x068000", "nvidia-nvswitch");
  machine.set_links({{"25"}});
  machine.put_on_bus("0000:1a:00.1", "0x040300", "snd_hda_intel");
  machine.put_on_bus("0000:1a:00.4", "0x030200");
  machine.files["/sys/bus/pci/devices/0000:1a:00.4/physfn/vendor"] = "0x10de\n";
  machine.files["/sys/bus/pci/devices/0000:02:00.0/vendor"] = "0x1a03\n";
  machine.files["/sys/bus/pci/devices/0000:02:00.0/class"] = "0x030000\n";
  machine.put_on_bus("0000:46:00.0", "0x030200");
  machine.files["/proc/driver/nvidia/gpus/0000:46:00.0/information"] = "GPU Excluded:\t Yes\n";
  EXPECT_EQ(machine.run().status, Level::kOk);
  machine.put_on_bus("0000:47:00.0", "0x030200", "");
  EXPECT_THAT(machine.alerts(), ElementsAre("bus-count 0000:47:00.0 critical"));
}

TEST(BusCount, AJobOrAContainerHidesCardsAndSoDoesABoot) {
  for (const auto& [path, text] :
       Fields{{"/proc/self/cgroup", "0::/system.slice/slurmstepd.scope/job_812/step_extern\n"},
              {"/proc/self/mountinfo",
               "9 8 8:1 /usr/bin/nvidia-smi /usr/bin/nvidia-smi ro - ext4\n"}}) {
    Machine machine(4);
    machine.cards.resize(1);
    machine.files[path] = text;
    EXPECT_EQ(machine.run().status, Level::kOk) << path;
  }
  Machine machine(4);
  machine.cards.resize(1);
  machine.reboot(20);
  EXPECT_EQ(machine.run().status, Level::kOk);
}

TEST(BusCount, CardsWithOddAddressesOrOneSerialAreAllThere) {
  Machine machine(2);
  machine.files.clear();
  machine.set_all("serial", serial(0));
  machine.cards[0]["pci.bus_id"] = "0000000F:01:00.0";
  machine.cards[1]["pci.bus_id"] = "[N/A]";
  machine.put_on_bus("000f:01:00.0", "0x030000");
  machine.put_on_bus("0000:01:00.0", "0x030000");
  const Result result = machine.run();
  EXPECT_EQ(result.status, Level::kOk);
  EXPECT_EQ(result.find("health")->records.size(), 2);
}

TEST(Defaults, ALostCardIsOneHeadlineThatKeepsItsSerial) {
  // One lost card fails the whole query of an older driver.
  for (const std::string ending : {"", "[ -n \"$4\" ] || exit 255"}) {
    Machine machine(3);
    machine.set_links({{"25"}, {"25"}, {"25"}});
    machine.run();
    machine.cards.erase(machine.cards.begin() + 1);
    machine.set_links({{"25"}, {"25"}});
    machine.log =
        xid_line(50, 1, "79, pid='<unknown>', name=<unknown>, GPU has fallen off the bus.");
    machine.workspace.write(
        "bin/behaviour",
        "case $1 in --query-gpu=*) echo 'Unable to determine the device handle for GPU " +
            address(1) + ": Unknown Error'\n" + ending + "\n;; esac");
    const Result result = machine.run();
    ASSERT_THAT(headlines_of(result), ElementsAre("xid " + uuid(1) + " critical"));
    EXPECT_THAT(result.alerts[0].message,
                StartsWith(fmt::format("GPU 1 ({}, PCI {}, serial {}): Xid 79", uuid(1), address(1),
                                       serial(1))));
    EXPECT_EQ(result.find("health")->records.size(), 2);
    EXPECT_THAT(format_nagios(result), Not(HasSubstr("more)")));
  }
}

}  // namespace
}  // namespace gpusonde::test
