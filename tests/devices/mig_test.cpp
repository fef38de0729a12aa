// MIG devices, and cards that have the host's memory.
#include "output/views/free.hpp"
#include "output/views/status.hpp"
#include "real_smi/stage.hpp"
#include "support/mixed_site.hpp"

namespace gpusonde::test {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;

const Strings kWithHolders{"collectors=default,processes"};

std::string mig_id(int n) {
  return fmt::format("MIG-{:08x}-0970-51d9-b761-0686be6b8af3", 0x4d0efb00 + n);
}

// Made up, in the layout of the recording. Card 0 is whole.
class Mig : public testing::Test {
 protected:
  struct Part {
    std::string profile;
    int gpu_instance;
    int compute_instance;
    int used_mib = 26;
  };

  Mig() {
    machine.cards[0]["utilization.gpu"] = machine.cards[0]["memory.used"] = "0";
    machine.cards[1]["utilization.gpu"] = "[N/A]";
    machine.cards[1]["mig.mode.current"] = "Enabled";
  }

  Result run() {
    std::string list = "GPU 1: NVIDIA H100 80GB HBM3 (UUID: " + uuid(1) + ")\n";
    std::string report = "GPU 00000000:1B:00.0\n";
    for (size_t n = 0; n < parts.size(); ++n) {
      const auto& [profile, gpu_instance, compute_instance, used] = parts[n];
      list += fmt::format("  MIG {} Device  {}: (UUID: {})\n", profile, n,
                          mig_id(10 * gpu_instance + compute_instance));
      report += fmt::format(
          "    MIG Device\n        Index : {}\n        GPU Instance ID : {}\n        Compute "
          "Instance ID : {}\n"
          "        FB Memory Usage\n            Total : 40448 MiB\n            Used : {} MiB\n"
          "        BAR1 Memory\n            Total : 65535 MiB\n",
          n, gpu_instance, compute_instance, used);
    }
    machine.answers["-L"] = list;
    machine.answers["-q -i 1"] =
        report + "    GPU UUID : " + uuid(1) + "\n    Processes\n" + processes;
    return machine.run();
  }

  void start_process(int gpu_instance, int compute_instance) {
    processes += fmt::format(
        "        GPU instance ID : {}\n        Compute instance ID : {}\n        Process ID : 77\n",
        gpu_instance, compute_instance);
    machine.workspace.write("bin/apps", uuid(1) + ", 77, 9000, python3\n");
    machine.replies["nvidia.owners"] = printed("77 600 ada 0::/\n");
  }

  Machine machine{2, kWithHolders};
  std::vector<Part> parts{{"3g.40gb", 1, 0}, {"1c.3g.40gb", 2, 0}, {"2c.3g.40gb", 2, 1}};
  std::string processes;
};

TEST_F(Mig, EachPartitionIsOfferedAloneAndByItsUuid) {
  const Result result = run();
  EXPECT_THAT(states_of(result), ElementsAre("free", "partitioned", "free", "free", "free"));
  EXPECT_EQ(split(views::free_lines(views::find_free({&result}, {})), "\n").size(), 4);
  EXPECT_THAT(views::free_lines(views::find_free({&result}, {})),
              HasSubstr("CUDA_VISIBLE_DEVICES=" + mig_id(21) + "\n"));
  views::Wish two;
  two.count = 2;
  EXPECT_THAT(views::find_free({&result}, two), testing::IsEmpty());
  EXPECT_THAT(views::status_table({&result}, {}, false),
              ContainsRegex(R"(1\.2 +MIG 2c\.3g\.40gb H100 +- +0\.0/20 +- +free)"));
}

TEST_F(Mig, SharedMemoryCountsOnceAndMakesNoNeighbourBusy) {
  parts[1].used_mib = parts[2].used_mib = 9026;
  EXPECT_THAT(states_of(run()), ElementsAre("free", "partitioned", "free", "busy", "busy"));
  start_process(2, 1);
  const Result result = run();
  EXPECT_THAT(states_of(result), ElementsAre("free", "partitioned", "free", "free", "busy"));
  const std::vector<Device> devices = devices_of(result);
  EXPECT_EQ(devices[4].users(), "ada");
  EXPECT_EQ(*devices[3].memory_total_mib + *devices[4].memory_total_mib, 40448);
  EXPECT_NEAR(devices[4].share(), 2.0 / 7, 0.001);
}

TEST_F(Mig, OneIsNotFreeIfItsMemoryIsTakenOrAJobHasJustBegunOnIt) {
  parts[1].used_mib = parts[2].used_mib = 39000;
  start_process(2, 1);
  processes +=
      "        GPU instance ID : 1\n        Compute instance ID : 0\n        Process ID : 78\n";
  EXPECT_THAT(states_of(run()), ElementsAre("free", "partitioned", "unknown/not-checked",
                                            "unknown/no-memory", "busy"));
}

TEST_F(Mig, NoneIsFreeWhileAProcessCannotBePlaced) {
  start_process(9, 9);
  EXPECT_THAT(states_of(run()), ElementsAre("free", "busy", "unknown/holders-unknown",
                                            "unknown/holders-unknown", "unknown/holders-unknown"));
}

TEST_F(Mig, ASickCardMakesAllItsPartitionsSick) {
  machine.cards[1]["ecc.errors.uncorrected.volatile.total"] = "1";
  EXPECT_THAT(states_of(run()),
              ElementsAre("free", "ecc-errors", "ecc-errors", "ecc-errors", "ecc-errors"));
}

TEST_F(Mig, RepartitioningIsNoLoss) {
  run();
  parts = {{"7g.80gb", 0, 0}};
  EXPECT_THAT(states_of(run()), ElementsAre("free", "partitioned", "free"));
  parts.clear();
  const Result empty = run();
  EXPECT_EQ(empty.status, Level::kOk);
  EXPECT_THAT(views::status_table({&empty}, {}, false), HasSubstr("is in MIG mode"));
  machine.cards[1] = healthy_card(1);
  EXPECT_THAT(states_of(run()), ElementsAre("free", "busy"));
}

TEST_F(Mig, AnOlderKeyLineFailsNoHost) {
  machine.replies["nvidia.mig"] = {Reply::Status::kRefused, 0, "", ""};
  const Result result = run();
  EXPECT_EQ(result.status, Level::kOk);
  EXPECT_THAT(states_of(result), ElementsAre("free", "unknown/no-readings"));
}

TEST(MigRecording, GivesItsOwnValuesIdleAndUnderLoad) {
  SKIP_WITHOUT_CORPUS();
  const Capture capture = read_capture(
      kCorpus /
      "utkuozdemir_nvidia_gpu_exporter/captures/linux-x86_64__nvidia-h100-mig__590.48.01.txt");
  Machine machine(1, kWithHolders);
  machine.help = capture.help;
  machine.files.clear();
  machine.answers["-L"] = capture.output_of("-L");
  for (const size_t state : {0U, 1U}) {
    machine.cards = {capture.samples.at(state)};
    machine.answers["-q -i 0"] = capture.output_of("-q", state);
    machine.workspace.write(
        "bin/apps", state == 0 ? "" : machine.cards[0]["uuid"] + ", 21198, 7484, ./gpu_burn\n");
    const Result result = machine.run();
    EXPECT_EQ(result.status, Level::kOk);
    EXPECT_THAT(states_of(result),
                ElementsAre("partitioned", state == 0 ? "free" : "busy", "free", "free", "free"));
    EXPECT_EQ(devices_of(result).at(1).memory_total_mib, 40448);
    EXPECT_EQ(devices_of(result).at(2).memory_used_mib, 17);
    EXPECT_EQ(devices_of(result).at(2).model, "MIG 2g.20gb H100");
    if (state == 1) expect_same_with_locked_key(machine, result, "mig");
  }
}

TEST(RealSmi, ListsMigDevicesWithTheirProcesses) {
  SKIP_WITHOUT_REAL_SMI();
  for (const char* version : {"535", "470"}) {
    const Stage stage(version);
    stage.play("mig");
    const Ended ended = stage.check();
    EXPECT_EQ(ended.code, 0) << ended.out;
    const std::vector<Device> devices = *result_in(ended).served_devices;
    ASSERT_EQ(devices.size(), 10) << ended.out;
    EXPECT_EQ(devices[1].state_word(), "partitioned") << ended.out;
    for (const size_t n : {2U, 3U}) {
      EXPECT_THAT(devices[n].id(), StartsWith("MIG-"));
      EXPECT_EQ(devices[n].holders.size(), 1);
      EXPECT_TRUE(devices[n].memory_total_mib);
    }
  }
}

TEST(UnifiedMemory, ASparkIsJudgedByProcessesAndLoadAndShowsTheHostsRam) {
  Machine machine(1, kWithHolders, "NVIDIA GB10");
  machine.cards[0]["memory.used"] = machine.cards[0]["memory.total"] = "[N/A]";
  machine.files["/proc/meminfo"] =
      "MemTotal: 125489508 kB\nMemFree: 7789944 kB\nMemAvailable: 104857600 kB\n";
  EXPECT_THAT(states_of(machine.run()), ElementsAre("busy"));
  machine.cards[0]["utilization.gpu"] = "0";
  for (int hour = 0; hour < 3; ++hour) {
    machine.greeting.uptime_seconds += 3600;
    EXPECT_THAT(states_of(machine.run()), ElementsAre("free"));
  }
  EXPECT_EQ(devices_of(machine.run()).at(0).memory_used_mib, 122548 - 102400);
  machine.cards[0]["name"] = "NVIDIA H100 80GB HBM3";
  const Result other = machine.run();
  EXPECT_THAT(views::status_table({&other}, {false, 120}, false),
              HasSubstr("unknown  (no readings)"));
  EXPECT_THAT(views::status_csv({&other}, false), HasSubstr(",no readings,"));
}

}  // namespace
}  // namespace gpusonde::test
