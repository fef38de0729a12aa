// Every collector on recordings of real machines, played by the stand-in nvidia-smi.
#include <algorithm>

#include "base/text.hpp"
#include "output/compat/inventory.hpp"
#include "output/formats/nagios.hpp"
#include "support/recordings.hpp"

namespace gpusonde::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::IsEmpty;

const fs::path kCaptures = "utkuozdemir_nvidia_gpu_exporter/captures";
const fs::path kReports = "leptonai_gpud/smi";
const fs::path kHardware = "NVIDIA_k8s-test-infra/hardware";

void install(Machine& machine, std::vector<Fields> cards) {
  machine.cards = std::move(cards);
  for (const Fields& card : machine.cards) {
    const std::string& at = card.at("pci.bus_id");
    machine.put_on_bus(lower_case(at.substr(at.size() - 12)), "0x030200");
  }
}

// Drivers before 590 have the remapped rows only in a query of their own.
void play_report(Machine& machine, const fs::path& path) {
  Report report = read_report(path);
  install(machine, std::move(report.cards));
  machine.answers[kReport] = path.extension() == ".xml" ? report.temperatures : recording(path);
  for (const auto& [field, value] : machine.cards.at(0)) {
    if (!field.starts_with("remapped_rows")) machine.help += "\"" + field + "\"\n";
  }
}

void expect_well(Machine& machine) {
  for (int run = 0; run < 4; ++run) {
    const Result result = machine.run();
    EXPECT_EQ(result.status, Level::kOk) << format_nagios(result);
    EXPECT_THAT(result.pending, IsEmpty());
    EXPECT_EQ(result.find("health")->records.size(), machine.cards.size());
  }
}

TEST(HealthCorpus, NoCaptureRaisesAnAlertIdleOrLoaded) {
  SKIP_WITHOUT_CORPUS();
  const std::map<std::string, Strings> margins{{"geforce-rtx-2080-super__610.57.04", {"64", "59"}},
                                               {"h100-80gb-hbm3__590.48.01", {"48", "28"}},
                                               {"h100-mig__590.48.01", {"47", "26"}},
                                               {"l40s__595.80", {"27", "36"}}};
  for (const auto& [name, margin] : margins) {
    SCOPED_TRACE(name);
    const Capture capture = read_capture(kCaptures / ("linux-x86_64__nvidia-" + name + ".txt"));
    Machine machine(0, {"collectors=default,inventory"});
    machine.help = capture.help;
    for (const size_t state : {0U, 1U, 0U}) {
      install(machine, {capture.samples.at(state)});
      machine.answers = {{kReport, capture.output_of("-q", state)},
                         {"nvlink -s", capture.output_of("nvlink -s")},
                         {"topo -m", capture.output_of("topo -m")}};
      expect_well(machine);
      const Result result = machine.run();
      const std::string& card = machine.cards[0]["uuid"];
      EXPECT_EQ(text_of(result, "health", card, "thermal-margin"), margin.at(state));
      EXPECT_EQ(text_of(result, "health", card, "clock-sm"), machine.cards[0]["clocks.current.sm"]);
      EXPECT_EQ(text_of(result, "inventory", card, "vbios"), machine.cards[0]["vbios_version"]);
      EXPECT_EQ(result.find("nvlink")->records.size(), name.starts_with("h100-80") ? 18 : 0);
      EXPECT_THAT(result.find("health")->notes, IsEmpty());
    }
  }
}

TEST(HealthCorpus, EveryFieldThatIsAskedForIsInSomeRealHelp) {
  SKIP_WITHOUT_CORPUS();
  const Capture capture =
      read_capture(kCaptures / "linux-x86_64__nvidia-h100-80gb-hbm3__590.48.01.txt");
  Machine machine(0, {"collectors=health"});
  machine.help = capture.help;
  install(machine, {capture.samples.at(1)});
  const Result result = machine.run();
  Strings absent;
  for (const Output& output : result.find("health")->manifest->outputs) {
    if (text_of(result, "health", machine.cards[0]["uuid"], output.name) == "absent")
      absent.push_back(output.name);
  }
  // The capture has N/A for these, or they come from elsewhere.
  EXPECT_THAT(absent, ElementsAre("thermal-margin", "fan", "retired-pages-single-bit",
                                  "retired-pages-double-bit", "retirement-pending", "aer-corrected",
                                  "aer-nonfatal", "aer-fatal", "fabric-health", "fabric-bandwidth",
                                  "fabric-route-unhealthy", "vgpu-licence"));
  EXPECT_LT(split(machine.workspace.read("bin/calls"), ",").size(), 80);  // Of over 200.
}

TEST(HealthCorpus, Driver465IsAskedOnlyWhatItLists) {
  SKIP_WITHOUT_CORPUS();
  const Capture capture =
      read_capture("utkuozdemir_nvidia_gpu_exporter/samples/output_ubuntu_20.04_v465.27.txt");
  Machine machine(0);
  machine.help = capture.help;
  install(machine, {capture.samples.at(0)});
  expect_well(machine);
  EXPECT_EQ(machine.starts(), 1);
  EXPECT_THAT(machine.workspace.read("bin/calls"),
              HasSubstr("clocks_throttle_reasons.hw_power_brake_slowdown"));
}

TEST(HealthCorpus, NoHealthyReportRaisesAnAlert) {
  SKIP_WITHOUT_CORPUS();
  const std::map<fs::path, std::string> margins{
      {kHardware / "qx-a100.xml", "56"},
      {kHardware / "qx-gb200.xml", "62"},
      {kHardware / "qx-h100.xml", "60"},
      {kHardware / "qx-t4.xml", "60"},
      {kReports / "nvidia-smi-query.535.154.05.out.0.valid.4090", ""},
      {kReports / "nvidia-smi-query.535.154.05.out.3.valid", ""},
      {kReports / "nvidia-smi-query.560.35.03.out.0.valid", "53"}};
  for (const auto& [path, margin] : margins) {
    SCOPED_TRACE(path);
    Machine machine(0);
    play_report(machine, path);
    machine.log = recording("leptonai_gpud/kernel/kmsg.1.log") +
                  recording("leptonai_gpud/kernel/kmsg.2.peermem.log") +
                  recording("leptonai_gpud/kernel/journalctl-time-format-short-iso-2.log");
    expect_well(machine);
    const std::string read =
        text_of(machine.run(), "health", machine.cards[0]["uuid"], "thermal-margin");
    EXPECT_EQ(read, margin.empty()
                        ? std::to_string(std::stoi(machine.cards[0]["temperature.gpu.tlimit"]) + 2)
                        : margin);
  }
}

TEST(HealthCorpus, TheA10AsksForAResetThoughEveryEccCountIsZero) {
  SKIP_WITHOUT_CORPUS();
  Machine machine(0);
  play_report(machine, kReports / "nvidia-smi-query.535.129.03.out.0.valid.a10");
  machine.answers["nvlink -s"] = recording("leptonai_gpud/fabric/nvidia-smi.nvlink.status.a10");
  const Result result = machine.run();
  const std::string card = "GPU-73d12ef7-f589-f867-4259-c7090ab44736";
  ASSERT_THAT(alerts_of(result), ElementsAre("row-remap " + card + " warning"));
  EXPECT_THAT(result.alerts[0].message,
              StartsWith("GPU 0 (" + card + ", PCI 0000:07:00.0, serial 1324521052681)"));
  EXPECT_THAT(result.alerts[0].action, HasSubstr("reset"));
  EXPECT_EQ(text_of(result, "health", card, "remapped-rows-uncorrectable"), "4");
  EXPECT_EQ(text_of(result, "health", card, "spare-rows"), "max");
  EXPECT_THAT(machine.asked, Not(testing::Contains("nvidia.remaps")));
  EXPECT_EQ(outcome_of(result, "nvlink"), "skipped/not-applicable");
}

TEST(HealthCorpus, EightH100sUnderPowerBrakeAreOneHeadline) {
  SKIP_WITHOUT_CORPUS();
  Machine machine(0);
  play_report(machine, kReports / "nvidia-smi-query.535.161.08.out.0.valid");
  EXPECT_EQ(machine.alerts_after(2).size(), 8);
  const Result result = machine.run();
  EXPECT_EQ(result.alerts.size(), 16);
  EXPECT_THAT(headlines_of(result),
              ElementsAre(testing::MatchesRegex("power-brake GPU-.* warning")));
  const std::string printed = format_nagios(result);
  EXPECT_THAT(printed, HasSubstr("With it: power-brake (7 more), slowdown (8)"));
  EXPECT_LT(printed.size(), 4096);
}

TEST(HealthCorpus, TheDegradedFabricIsCriticalOnItsCard) {
  SKIP_WITHOUT_CORPUS();
  Machine machine(0);
  play_report(machine,
              "NVIDIA_k8s-test-infra/real-smi-over-mock-nvml/qx-gb200-fabric-degraded.xml");
  EXPECT_THAT(machine.alerts_after(3),
              ElementsAre("fabric " + machine.cards.at(1)["uuid"] + " critical"));
}

TEST(HealthCorpus, TheLostGb200IsOneHeadline) {
  SKIP_WITHOUT_CORPUS();
  Machine machine(0);
  play_report(machine, "NVIDIA_k8s-test-infra/real-smi-over-mock-nvml/qx-gb200-lost.xml");
  const Result result = machine.run();
  // The mock also gives the other card a failed remap.
  EXPECT_THAT(headlines_of(result),
              ElementsAre("row-remap " + machine.cards[0]["uuid"] + " critical",
                          "recovery " + machine.cards[1]["uuid"] + " critical"));
  EXPECT_THAT(format_nagios(result), HasSubstr("is lost"));
}

TEST(XidCorpus, TheGspTimeoutsAreFiveEventsOnTheCardThatTheLogNames) {
  SKIP_WITHOUT_CORPUS();
  Machine machine(0, {"collectors=xid"});
  machine.log = recording("leptonai_gpud/kernel/dmesg-with-xid-119.log");
  const std::string card = "GPU-509665ad-b600-ac93-3616-d754b23d636d";
  EXPECT_THAT(machine.alerts(), ElementsAre("xid " + card + " critical"));
  EXPECT_EQ(text_of(machine.run(), "xid", card + "/xid-119", "events"), "5");
}

TEST(XidCorpus, TheChainOfAMemoryErrorIsOneAlertThatAsksForAReset) {
  SKIP_WITHOUT_CORPUS();
  Machine machine(1);
  machine.cards[0]["pci.bus_id"] = "00000000:19:00.0";
  machine.log = recording("leptonai_gpud/kernel/dmesg.0.log");
  const Result result = machine.run();
  ASSERT_THAT(alerts_of(result), ElementsAre("xid " + uuid(0) + " critical"));
  EXPECT_THAT(result.alerts[0].message, HasSubstr("Xid 48"));
  EXPECT_THAT(result.alerts[0].action, HasSubstr("reset"));
  EXPECT_EQ(text_of(result, "xid", uuid(0) + "/xid-63", "class"), "notice");
  EXPECT_EQ(text_of(result, "xid", uuid(0) + "/xid-94", "events"), "1");
  EXPECT_EQ(text_of(result, "xid", uuid(0) + "/xid-94", "program"), "python3.10");
}

TEST(NvlinkCorpus, DeadLinksAreAnAlertOnlyBesideLiveOnes) {
  SKIP_WITHOUT_CORPUS();
  const std::string bad = recording("Azure_azurehpc-health-checks/bad_nvlink_status.txt");
  Machine machine(1, {"collectors=nvlink"});
  machine.answers["nvlink -s"] = bad;
  EXPECT_THAT(machine.alerts(), IsEmpty());
  machine.answers["nvlink -s"] =
      bad + recording("Azure_azurehpc-health-checks/good_nvlink_status.txt");
  EXPECT_THAT(machine.alerts(),
              ElementsAre("nvlink-down GPU-9667d95e-6d22-0c22-1f57-c481f13e7c44 critical"));

  Machine healthy(1, {"collectors=nvlink"});
  healthy.answers["nvlink -s"] = recording("leptonai_gpud/fabric/nvidia-smi.nvlink.status.a100");
  const Result result = healthy.run();
  EXPECT_EQ(result.status, Level::kOk);
  EXPECT_EQ(result.collections[0].records.size(), 96);
}

TEST(RdmaCorpus, OldErrorsOnNineLivePortsRaiseNothing) {
  SKIP_WITHOUT_CORPUS();
  Machine machine(0, {"collectors=rdma"});
  const fs::path tree = machine.workspace.path("sys-class-infiniband-h100.0");
  machine.workspace.run({"tar", "-xzf",
                         kCorpus / "leptonai_gpud/ib/sys-class-infiniband-h100.0.tar.gz", "-C",
                         machine.workspace.path()});
  for (const fs::path& path : fs::recursive_directory_iterator(tree)) {
    if (fs::is_regular_file(path))
      machine.files["/sys/class/infiniband/" + path.lexically_relative(tree).string()] =
          recording(path);
  }
  machine.run();
  const Result result = machine.run();
  EXPECT_EQ(result.status, Level::kOk);
  EXPECT_EQ(result.collections[0].records.size(), 9);
  EXPECT_EQ(text_of(result, "rdma", "mlx5_0/1", "speed"), "400");
  EXPECT_EQ(text_of(result, "rdma", "mlx5_0/1", "buffer-overruns"), "15");
  EXPECT_EQ(text_of(result, "rdma", "mlx5_1/1", "link-downed"), "255");
  EXPECT_EQ(text_of(result, "rdma", "mlx5_bond_0/1", "link-layer"), "ethernet");
}

TEST(InventoryCorpus, ThePeerMatrixAndTheAerFilesAreRead) {
  SKIP_WITHOUT_CORPUS();
  Machine machine(4, {"collectors=health,inventory"});
  machine.answers["topo -p2p r"] =
      recording("GoogleCloudPlatform_PerfKitBenchmarker/nvidia_smi_topo_output.txt");
  for (const std::string name : {"aer_dev_correctable", "aer_dev_fatal", "aer_dev_nonfatal"}) {
    machine.files["/sys/bus/pci/drivers/nvidia/" + address(0) + "/" + name] =
        recording("prometheus_procfs/" + name);
  }
  const Result result = machine.run();
  EXPECT_EQ(text_of(result, "inventory", uuid(2), "peer-access"), "0=NS 1=NS 3=OK");
  for (const char* output : {"aer-corrected", "aer-nonfatal", "aer-fatal"})
    EXPECT_EQ(text_of(result, "health", uuid(0), output), "0");
}

}  // namespace
}  // namespace gpusonde::test
