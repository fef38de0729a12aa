// AMD's cards, alone and beside NVIDIA's. The files are made up unless they are from the corpus.
#include "output/formats/nagios.hpp"
#include "output/views/free.hpp"
#include "support/mixed_site.hpp"

namespace gpusonde::test {
namespace {

using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::IsEmpty;

const Strings kAmdViews{"collectors=default,processes,amdgpu-processes"};

std::string free_line_of(const Result& result) {
  return views::free_lines(views::find_free({&result}, {}));
}

class Amd : public testing::Test {
 protected:
  Amd() {
    add_amd_card(machine, 0);
    add_amd_card(machine, 1);
    std::filesystem::remove(machine.workspace.path("bin/nvidia-smi"));
  }
  void set(const std::string& file, const std::string& text) {
    machine.files[amd_folder(1) + file] = text + "\n";
  }
  void log(double seconds_ago, const std::string& words) {
    machine.log +=
        fmt::format("[{:.6f}] amdgpu {}: amdgpu: {}\n",
                    machine.greeting.uptime_seconds - seconds_ago, amd_address(1), words);
  }
  static Strings alert(const std::string& watch, const std::string& level) {
    return {watch + " " + amd_id(1) + " " + level};
  }

  Machine machine{0, kAmdViews};
};

TEST_F(Amd, AHostWithOnlyThoseIsWellAndOffersThemToRocm) {
  const Result result = machine.run();
  EXPECT_THAT(format_nagios(result),
              StartsWith("GPU OK - 2 GPUs, no alerts (not checked: rdma) |"));
  EXPECT_THAT(format_nagios(result), Not(HasSubstr("nvidia")));
  EXPECT_EQ(free_line_of(result),
            "gpu017  ROCR_VISIBLE_DEVICES=" + amd_id(0) + "," + amd_id(1) + "\n");
  EXPECT_EQ(text_of(result, "amdgpu", amd_id(0), "ecc-corrected"), "3");
  for (const char* nvidias : {"gpus", "mig"})
    EXPECT_EQ(result.find(nvidias)->failure->message(), "No such card.");
}

TEST_F(Amd, DoNotExcuseAnNvidiaCardWithoutItsDriver) {
  machine.put_on_bus(address(0), "0x030200", "");
  EXPECT_EQ(outcome_of(machine.run(), "gpus"), "misconfigured/nvidia-smi-missing");
  machine.put_on_bus(address(0), "0x030200", "vfio-pci");
  EXPECT_EQ(machine.run().status, Level::kOk);
}

TEST_F(Amd, AHostWithNoCardOfAnyVendorIsMisconfigured) {
  erase_files(machine, "/sys/");
  put_on_amd_bus(machine, "0000:01:00.0", "515E", false);  // A server's console.
  const Result result = machine.run();
  EXPECT_EQ(result.failure()->reason_name(), "nvidia-smi-missing");
  EXPECT_THAT(format_nagios(result), Not(HasSubstr("AMD")));
}

TEST_F(Amd, ProcessesAreThoseWithMemoryOnTheCard) {
  machine.files["/sys/class/kfd/kfd/proc/77/vram_4000"] = "0\n";
  machine.files["/sys/class/kfd/kfd/proc/77/vram_4001"] = "2147483648\n";
  machine.replies["amd.owners 77"] =
      printed("77 600 ada 0::/system.slice/slurmstepd.scope/job_812\n");
  machine.replies["amd.programs 77"] = printed("  77 python3\n");
  set("gpu_busy_percent", "97");
  const Result result = machine.run();
  EXPECT_THAT(states_of(result), ElementsAre("free", "busy"));
  EXPECT_EQ(devices_of(result)[1].holders.at(0), (Holder{"ada", "python3", "812", 2048, 600}));
  machine.files.erase(kKfdNodes + "2/gpu_id");
  set("gpu_busy_percent", "0");
  EXPECT_THAT(states_of(machine.run()), ElementsAre("free", "unknown/not-checked"));
}

TEST_F(Amd, HeatIsJudgedAtTheEdgeAndAgainstTheCardsOwnLimits) {
  set("hwmon/hwmon2/temp2_input", "93000");
  EXPECT_THAT(machine.alerts_after(3), IsEmpty());
  set("hwmon/hwmon2/temp2_input", "98000");
  EXPECT_EQ(machine.alerts_after(3), alert("thermal-margin", "warning"));
  set("hwmon/hwmon2/temp2_input", "93000");
  set("hwmon/hwmon2/temp1_input", "84000");
  EXPECT_EQ(machine.alerts_after(3), alert("hot", "warning"));
  erase_files(machine, "/temp1_");  // As on an MI300.
  EXPECT_THAT(machine.alerts(), Each(testing::EndsWith("stale")));
  EXPECT_EQ(text_of(machine.run(), "amdgpu", amd_id(1), "temperature"), "93");
}

TEST_F(Amd, AnUncorrectedErrorOfAnyBlockIsCriticalAndOutlastsAFailedQuery) {
  set("ras/gpu_vram_bad_pages", "0x00000123 : 0x00001000 : R");
  EXPECT_THAT(machine.alerts_after(2), IsEmpty());
  set("ras/gfx_err_count", "ue: 1\nce: 0");
  EXPECT_EQ(machine.alerts(), alert("ecc-errors", "critical"));
  set("ras/gfx_err_count", "Query currently inaccessible");
  EXPECT_EQ(machine.alerts(), alert("ecc-errors", "critical stale"));
  set("ras/gfx_err_count", "ue: 0\nce: 0");
  set("ras/gpu_vram_bad_pages", "0x00000123 : 0x00001000 : R\n0x00000124 : 0x00001000 : F");
  EXPECT_EQ(machine.alerts_after(2), alert("retired-pages", "warning"));
}

TEST_F(Amd, ABlockThatCannotBeAskedHidesNoOthersErrorsAndLeavesTheCardInDoubt) {
  set("ras/gfx_err_count", "Query currently inaccessible");
  EXPECT_THAT(states_of(machine.run()), ElementsAre("free", "unknown/not-checked"));
  set("ras/umc_err_count", "ue: 7\nce: 0");
  EXPECT_EQ(machine.alerts(), alert("ecc-errors", "critical"));
}

TEST_F(Amd, InstinctCardsThatNeverHadTheirDriverAreNotTakenForNone) {
  erase_files(machine, "/drivers/");
  const Result result = machine.run();
  EXPECT_EQ(result.status, Level::kCritical);
  EXPECT_THAT(format_nagios(result), Not(HasSubstr("NVIDIA")));
}

TEST_F(Amd, NoPartitionIsFreeWhileItsCardWorksForNobodyKnown) {
  machine.files[kKfdNodes + "3/gpu_id"] = "4002\n";
  machine.files[kKfdNodes + "3/properties"] =
      fmt::format("simd_count 152\nlocation_id {}\n", 0x6101);
  set("gpu_busy_percent", "80");
  EXPECT_THAT(
      states_of(machine.run()),
      ElementsAre("free", "partitioned", "unknown/holders-unknown", "unknown/holders-unknown"));
  machine.files["/sys/class/kfd/kfd/proc/77/vram_4002"] = "2147483648\n";
  EXPECT_THAT(states_of(machine.run()), ElementsAre("free", "partitioned", "free", "busy"));
}

TEST_F(Amd, NoSensorOfASleepingCardAndNoFileThatClearsItselfIsRead) {
  set("power/runtime_status", "suspended");
  machine.workspace.write(
      "bin/grep", "#!/bin/sh\necho \"$@\" | tr ' ' '\\n' >>${0%/*}/read\nexec /bin/grep \"$@\"\n");
  const Result result = machine.run();
  EXPECT_THAT(states_of(result), ElementsAre("free", "free"));
  const std::string read = machine.workspace.read("bin/read");
  EXPECT_THAT(read, HasSubstr(amd_folder(0) + "gpu_busy_percent"));
  for (const std::string& file :
       {amd_folder(1) + "gpu_busy", amd_folder(1) + "hwmon/hwmon2/temp", amd_folder(1) + "ras",
        amd_folder(0) + "xgmi_error", amd_folder(0) + "pcie_bw"})
    EXPECT_THAT(read, Not(HasSubstr(file)));
}

TEST_F(Amd, ACardInAResetKeepsItsIdAndIsAFaultOnlyIfThatLasts) {
  machine.run();
  machine.files.erase(amd_folder(1) + "unique_id");
  machine.replies["amd.sensors"] =
      printed(amd_folder(0) + "gpu_busy_percent:0\n", 2,
              "grep: " + amd_folder(1) + "gpu_busy_percent: Device or resource busy\n");
  EXPECT_THAT(machine.alerts(), IsEmpty());
  EXPECT_EQ(machine.alerts(), alert("fault", "critical"));
  machine.replies["amd.sensors"] = {Reply::Status::kHung, 0, "", "It hangs."};
  EXPECT_THAT(machine.alerts_after(2), Contains("fault host critical"));
  machine.replies.clear();
  EXPECT_THAT(machine.alerts(), IsEmpty());
}

TEST_F(Amd, ACardThatGoesIsLostOrHasVanishedUntilItIsForgotten) {
  machine.run();
  erase_files(machine, amd_folder(1));
  EXPECT_EQ(machine.alerts(), alert("fault", "critical"));
  erase_files(machine, amd_address(1));
  const Result result = machine.run();
  EXPECT_EQ(alerts_of(result), alert("vanished", "critical"));
  EXPECT_EQ(devices_of(result).at(1).model, "AMD Instinct MI210");
  EXPECT_TRUE(machine.forget(amd_id(1)));
  EXPECT_EQ(machine.run().status, Level::kOk);
  erase_files(machine, amd_address(0));
  EXPECT_EQ(machine.run().status, Level::kCritical);
  EXPECT_THAT(format_nagios(machine.run()), Not(HasSubstr("NVIDIA")));
}

TEST_F(Amd, ATwinThatNeverHadItsDriverIsAFaultOnceTheBootIsOver) {
  put_on_amd_bus(machine, amd_address(2), "740F", false);
  machine.reboot(10);
  EXPECT_THAT(machine.alerts(), IsEmpty());
  machine.reboot(1000);
  EXPECT_THAT(machine.alerts(), ElementsAre("fault " + amd_address(2) + " critical"));
}

TEST_F(Amd, ACardWithoutAnIdIsNamedByNumberAndMayChangeItsAddress) {
  erase_files(machine, "/unique_id");
  machine.files["/proc/sys/kernel/hostname"] = "ws01\n";
  const Result first = machine.run();
  EXPECT_EQ(free_line_of(first), "gpu017  ROCR_VISIBLE_DEVICES=0,1\n");
  erase_files(machine, amd_address(1));
  add_amd_card(machine, 2);
  erase_files(machine, "/unique_id");
  machine.files["/proc/sys/kernel/hostname"] = "ws02\n";
  EXPECT_EQ(devices_of(machine.run()).at(1).id(), devices_of(first).at(1).id());
  machine.state = {};
  EXPECT_NE(devices_of(machine.run()).at(0).id(), devices_of(first).at(0).id());
}

TEST_F(Amd, AHangWarnsForTenMinutesAndAFailedResetHoldsUntilAReboot) {
  log(5000, "GPU reset begin!");
  log(20, "[gfxhub] page fault (src_id:0 ring:24 vmid:3 pasid:32771)");
  log(10, "ring gfx_0.0.0 timeout, but soft recovered");
  EXPECT_THAT(machine.alerts(), IsEmpty());
  log(2, "ring gfx_0.0.0 timeout, signaled seq=5, emitted seq=7");
  log(1, "GPU reset(2) succeeded!");
  EXPECT_EQ(machine.alerts(), alert("gpu-reset", "warning"));
  EXPECT_THAT(machine.alerts_after(10), IsEmpty());
  log(1, "GPU reset(3) failed");
  EXPECT_EQ(machine.alerts(), alert("gpu-reset", "critical"));
  machine.log.clear();
  EXPECT_EQ(machine.alerts(), alert("gpu-reset", "critical"));
  machine.reboot(1000);
  EXPECT_THAT(machine.alerts(), IsEmpty());
}

TEST_F(Amd, TheLogComesFromTheJournalOrIsNotChecked) {
  log(1, "Saved bad pages 150 reaches threshold value 128");
  machine.dmesg_is_allowed = false;
  machine.replies["amd.journal"] = printed(
      "", 0, "Hint: You are currently not seeing messages from other users and the system.");
  EXPECT_EQ(outcome_of(machine.run(), "amdgpu-log"), "skipped/no-permission");
  machine.replies.clear();
  machine.journal_is_allowed = true;
  EXPECT_EQ(machine.alerts(), alert("gpu-reset", "critical"));
  EXPECT_TRUE(machine.forget(amd_id(1)));
  EXPECT_THAT(machine.alerts(), IsEmpty());
}

TEST(MixedHost, WhatIsExpectedAndTheUsersOwnWatchesHoldForBothVendors) {
  Machine machine(1, kAmdViews + Strings{"watch:missing:expect-count=2",
                                         "watch:missing:expect=" + uuid(0) + "," + amd_id(0)});
  add_amd_card(machine, 0);
  EXPECT_THAT(machine.alerts(), IsEmpty());
  machine.configure(kAmdViews + Strings{"watch:missing:expect-count=3"});
  EXPECT_THAT(machine.alerts(), ElementsAre("missing host critical"));
  machine.configure(kAmdViews + Strings{"watch:draw:kind=above", "watch:draw:output=power",
                                        "watch:draw:warning=40"});
  EXPECT_THAT(machine.alerts(), testing::UnorderedElementsAre("draw " + uuid(0) + " warning",
                                                              "draw " + amd_id(0) + " warning"));
}

TEST(MixedHost, AHostWithoutAmdCardsIsAskedOnceAnHourAndInNoRoundTripOfItsOwn) {
  Machine with(2, kAmdViews);
  Machine without(2, {"collectors=gpus,health,nvlink,xid,rdma,processes"});
  for (const bool is_asked : {true, false}) {
    EXPECT_EQ(format_nagios(with.run()), format_nagios(without.run()));
    EXPECT_EQ(with.round_trips, without.round_trips);
    EXPECT_EQ(with.asked.size(), without.asked.size() + (is_asked ? 1 : 0));
  }
  add_amd_card(with, 0);
  with.greeting.time += std::chrono::hours(1);
  EXPECT_EQ(devices_of(with.run()).size(), 3);
}

void add_recorded_card(Machine& machine, const std::string& archive) {
  std::string address = amd_address(0);
  const Fields files = files_in(archive);
  for (const auto& [path, text] : files) {
    if (!path.ends_with("/device/uevent") || text.find("PCI_SLOT_NAME=") == std::string::npos)
      continue;
    address = text.substr(text.find("PCI_SLOT_NAME=") + 14, 12);
    put_on_amd_bus(machine, address, text.substr(text.find("PCI_ID=") + 12, 4));
  }
  if (!machine.files.contains("/sys/bus/pci/devices/" + address + "/modalias"))
    put_on_amd_bus(machine, address, "687F");
  for (const auto& [path, text] : files) {
    if (const size_t at = path.find("/device/"); at != std::string::npos)
      machine.files["/sys/bus/pci/drivers/amdgpu/" + address + path.substr(at + 7)] = text;
    if (const size_t at = path.find("/kfd/"); at != std::string::npos)
      machine.files["/sys/class/kfd" + path.substr(at)] = text;
  }
}

TEST(AmdRecordings, GiveTheirOwnValuesAndNoAlert) {
  SKIP_WITHOUT_CORPUS();
  for (const auto& [name, values] :
       Fields{{"ilya-zlobintsev_LACT/rx6900xt", "3 637 16368 56 36 44"},
              {"ilya-zlobintsev_LACT/vega56", "0 15 8176 38 8 47"},
              {"ilya-zlobintsev_LACT/rx580", "11 512 4096 44 41.04 50"},
              {"ilya-zlobintsev_LACT/rx7900xtx", "3 absent absent 53 68 40"},
              {"ilya-zlobintsev_LACT/phoenix", "0 1213 4096 25 3.1 absent"},
              {"ilya-zlobintsev_LACT/vangogh", "0 absent absent 56 3.21 absent"},
              {"prometheus_procfs/drm-card0", "4 1421 8176 absent absent absent"}}) {
    Machine machine(0, kAmdViews + Strings{"runs=1"});
    add_recorded_card(machine, name + ".tar.gz");
    const Result result = machine.run();
    ASSERT_EQ(result.status, Level::kOk) << name << format_nagios(result);
    Strings cells;
    for (const char* output :
         {"utilization", "memory-used", "memory-total", "temperature", "power", "thermal-margin"})
      cells.push_back(text_of(result, "amdgpu", devices_of(result).at(0).id(), output));
    EXPECT_EQ(joined(cells, " "), values) << name;
    expect_same_with_locked_key(machine, result, "amdgpu");
  }
}

TEST(AmdRecordings, AnApuIsFreeAloneAndLeftOutBesideAnyCard) {
  SKIP_WITHOUT_CORPUS();
  Machine machine(0, kAmdViews);
  add_recorded_card(machine, "ilya-zlobintsev_LACT/phoenix.tar.gz");
  machine.files["/sys/bus/pci/drivers/amdgpu/0000:64:00.0/mem_info_vram_used"] = "4200000000\n";
  EXPECT_THAT(states_of(machine.run()), ElementsAre("free"));
  // Even a card whose driver is missing.
  machine.put_on_bus(address(0), "0x030000", "");
  machine.files["/sys/bus/pci/devices/" + address(0) + "/modalias"] =
      "pci:v000010DEd00002684sv00001043sd000088E2bc03sc00i00\n";
  const Result beside = machine.run();
  EXPECT_EQ(beside.failure()->reason_name(), "no-gpu");
  EXPECT_EQ(outcome_of(beside, "amdgpu"), "skipped/no-devices");
  machine.run();
  EXPECT_THAT(machine.asked, Each(Not(StartsWith("amd."))));
}

TEST(AmdRecordings, TheNodesOfAnMi300InCpxModeArePartitions) {
  SKIP_WITHOUT_CORPUS();
  for (const auto& [name, partitions] :
       {std::pair("topo-mi300-cpx", 63), std::pair("topo-mi210-xgmi-pcie", 0)}) {
    Machine machine(0, kAmdViews);
    for (const auto& [path, text] :
         files_in(fmt::format("ROCm_k8s-device-plugin/{}.tar.gz", name))) {
      const std::string node = split(path.substr(path.find("/nodes/") + 7), "/").at(0);
      const size_t location = text.find("location_id ");
      if (location == std::string::npos) continue;
      machine.files[kKfdNodes + node + "/properties"] = text;
      machine.files[kKfdNodes + node + "/gpu_id"] =
          "50" + node + "\n";  // Made up, as are the cards.
      const std::string at =
          fmt::format("0000:{:02x}:00.0", std::stoi(text.substr(location + 12)) / 256);
      if (at == "0000:00:00.0") continue;
      put_on_amd_bus(machine, at, "74A1");
      for (const auto& [file, value] : Fields{{"gpu_busy_percent", "0"},
                                              {"mem_info_vram_total", "206141652992"},
                                              {"mem_info_vram_used", "297000000"}})
        machine.files[fmt::format("/sys/bus/pci/drivers/amdgpu/{}/{}", at, file)] = value + "\n";
    }
    machine.files["/sys/class/kfd/kfd/proc/77/vram_503"] = "1048576\n";
    const Result result = machine.run();
    const Strings states = states_of(result);
    EXPECT_EQ(result.status, Level::kOk);
    expect_same_with_locked_key(machine, result, "amdgpu");
    EXPECT_EQ(states.size(), 8 + partitions);
    EXPECT_EQ(std::ranges::count(states, "free"), (partitions > 0 ? partitions : 8) - 1);
    EXPECT_THAT(free_line_of(result), HasSubstr("ROCR_VISIBLE_DEVICES="));
    if (partitions > 0) {
      EXPECT_THAT(free_line_of(result), HasSubstr("=0,2,3,"));
    }
  }
}

}  // namespace
}  // namespace gpusonde::test
