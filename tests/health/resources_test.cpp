// `ram`, `disks` and `lustre`. The files are made up unless they are from the corpus.
#include "output/views/status.hpp"
#include "output/views/top_screen.hpp"
#include "support/mixed_site.hpp"

namespace gpusonde::test {
namespace {

using testing::Contains;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::IsEmpty;

class Disks : public testing::Test {
 protected:
  Disks() {
    machine.cards[0]["utilization.gpu"] = machine.cards[0]["memory.used"] = "0";
    machine.files["/proc/meminfo"] =
        "MemTotal: 67108864 kB\nMemFree: 1 kB\nMemAvailable: 50331648 kB\n";
    mount("/ rw,relatime shared:1 - ext4 /dev/sda2 rw,errors=remount-ro");
    mount("/home rw - nfs4 files:/home rw");
    machine.replies["linux.disks"] = printed(
        "Filesystem 1024-blocks Used Available Capacity Mounted on\n/dev/sda2 104857600 10485760 "
        "94371840 10% /\n");
  }
  void mount(const std::string& line, const std::string& folder = "/") {
    machine.files["/proc/self/mountinfo"] += "36 25 8:1 " + folder + " " + line + "\n";
  }
  void tell_space(const std::string& line) { machine.replies["linux.disks"].out += line + "\n"; }

  Machine machine{1, {"collectors=default,processes,ram,disks"}};
};

TEST_F(Disks, AFullOneWarnsWithAdviceOfItsOwnAndLeavesTheCardsFree) {
  mount("/scratch rw - xfs /dev/mapper/luks-5e4c0d3a-9f6b-4c1e-8a7d-2b3c4d5e6f70 rw");
  tell_space("/dev/dm-0 1073741824 1052266988 21474836 98% /scratch");
  EXPECT_THAT(machine.alerts(), IsEmpty());
  const Result result = machine.run();
  EXPECT_THAT(alerts_of(result), ElementsAre("disk-full /scratch warning"));
  EXPECT_THAT(result.alerts.at(0).action, Not(HasSubstr("card")));
  EXPECT_THAT(states_of(result), ElementsAre("free"));
  const std::string line = "gpu017  25% of 64G  /scratch 98% of 1.0T!, / 10% of 100G";
  EXPECT_THAT(views::status_table({&result}, {}, false, true), HasSubstr(line));
  views::TopScreen screen;
  screen.press("h");
  EXPECT_THAT(screen.lines({&result}, 1, {}, 24), Contains(line));
}

TEST_F(Disks, OnlyOneThatTheKernelHasTurnedReadOnlyRaises) {
  mount("/usr ro - ext4 /dev/mapper/usr ro");
  tell_space("/dev/mapper/usr 1000 1000 0 100% /usr");
  mount("/var/snap/firefox/common/host-hunspell ro,noexec - ext4 /dev/sda2 rw,errors=remount-ro",
        "/usr/share/hunspell");
  mount("/archive ro - xfs /dev/sdd1 ro");
  mount("/srv/bound rw - xfs /dev/sdd1 ro", "/part");
  EXPECT_THAT(machine.alerts_after(2), IsEmpty());
  mount("/data rw - ext4 /dev/sdb1 ro,errors=remount-ro");
  mount("/new rw - ext4 /dev/sdc1 rw,emergency_ro");
  EXPECT_THAT(machine.alerts(),
              ElementsAre("disk-read-only /data warning", "disk-read-only /new warning"));
}

TEST_F(Disks, DfIsNotRunWhereItsWayLeadsThroughANetworkMount) {
  mount("/home/ada/ssd rw - ext4 /dev/sdb1 rw");
  const Result result = machine.run();
  EXPECT_THAT(machine.asked, Not(Contains("linux.disks")));
  EXPECT_THAT(result.find("disks")->notes, ElementsAre(HasSubstr("inside a network mount")));
  EXPECT_THAT(states_of(result), ElementsAre("free"));
}

TEST_F(Disks, TheFullestAreKeptAmongManyAndAHungDfFailsNoHost) {
  for (int n = 0; n < 100; ++n) {
    mount(fmt::format("/tank/{0:02} rw - zfs tank/{0:02} rw", n));
    tell_space(fmt::format("tank/{0:02} 100 {1} {2} 1% /tank/{0:02}", n, n == 99 ? 99 : 1,
                           n == 99 ? 1 : 99));
  }
  EXPECT_THAT(machine.alerts_after(2), ElementsAre("disk-full /tank/99 warning"));
  machine.state = {};
  machine.replies["linux.disks"] = {Reply::Status::kHung, 0, "", "It hangs."};
  const Result result = machine.run();
  EXPECT_EQ(result.status, Level::kOk);
  EXPECT_THAT(result.find("disks")->notes, Contains(HasSubstr("df did not tell")));
}

TEST_F(Disks, AnOlderKeyLineFailsNoHost) {
  machine.replies["linux.resources"] = {Reply::Status::kRefused, 0, "", ""};
  const Result result = machine.run();
  EXPECT_EQ(result.status, Level::kOk);
  EXPECT_THAT(views::status_table({&result}, {}, false), HasSubstr("not checked gpu017 disks"));
}

TEST_F(Disks, LittleRamWarnsAndAWatchOfTheUsersKeepsItsName) {
  machine.files["/proc/meminfo"] = "MemTotal: 67108864 kB\nMemAvailable: 2097152 kB\n";
  EXPECT_THAT(machine.alerts_after(3), IsEmpty());
  machine.files["/proc/meminfo"] = "MemTotal: 67108864 kB\nMemAvailable: 300000 kB\n";
  EXPECT_THAT(machine.alerts_after(3), ElementsAre("ram-full host warning"));
  machine.configure({"collectors=ram,system", "watch:ram-full:kind=above",
                     "watch:ram-full:output=ram-used-percent", "watch:ram-full:critical=90"});
  EXPECT_THAT(machine.alerts(), ElementsAre("ram-full host critical"));
}

TEST(System, CountsDirtyPagesAndProcesses) {
  Machine machine(0, {"collectors=system"});
  machine.files["/proc/meminfo"] =
      "MemTotal: 4096 kB\nDirty: 3072 kB\nWriteback: 1024 kB\nWritebackTmp: 9999 kB\n";
  machine.files["/proc/stat"] =
      "cpu0 1 0 0 1 0 0 0\nprocesses 900\nprocs_running 3\nprocs_blocked 2\n";
  machine.files["/proc/loadavg"] = "2.05 1.98 1.90 3/812 4242\n";
  const Result result = machine.run();
  for (const auto& [output, value] : Fields{{"dirty", "3"},
                                            {"writeback", "1"},
                                            {"threads", "812"},
                                            {"cpus", "1"},
                                            {"processes-running", "3"},
                                            {"processes-blocked", "2"},
                                            {"processes-started", "900"}})
    EXPECT_EQ(text_of(result, "system", "host", output), value);
}

TEST(System, AConfigurationThatNamesOnlyThatLooksForNoCard) {
  const Workspace workspace;
  std::filesystem::remove(workspace.path("bin/nvidia-smi"));
  const Ended ended =
      workspace.gpusonde({"status", "--local", "--format", "json", "--config",
                          workspace.write("own.toml", "collectors = ['system']\n")});
  EXPECT_EQ(ended.code, 0) << ended.out;
  EXPECT_EQ(nlohmann::json::parse(ended.out).at(0)["collectors"].size(), 1);
}

class Lustre : public testing::Test {
 protected:
  Lustre() {
    machine.files["/proc/mounts"] =
        "10.0.0.1@o2ib:10.0.0.2@o2ib:/fast-1/projects /p lustre rw 0 0\n";
    connect(0, "FULL");
    connect(1, "IDLE");
    connect(2, "DISCONN\tDEACTIVATED");
  }
  static std::string folder(int target) {
    return fmt::format("/proc/fs/lustre/osc/fast-1-OST000{}-osc-ffff88105db50000/", target);
  }
  void connect(int target, const std::string& state) {
    machine.files[folder(target) + "ost_server_uuid"] =
        fmt::format("fast-1-OST000{}_UUID\t{}\n", target, state);
  }

  Machine machine{0, {"collectors=lustre"}};
};

TEST_F(Lustre, AConnectionIsLostOnlyIfTheSameOneStaysDown) {
  connect(0, "CONNECTING");
  EXPECT_THAT(machine.alerts(), IsEmpty());
  connect(0, "FULL");
  connect(1, "CONNECTING");
  EXPECT_THAT(machine.alerts(), IsEmpty());
  EXPECT_EQ(machine.run().alerts.at(0).message,
            "Lustre fast-1 has lost 1 of its 2 connections: OST0001 is CONNECTING");
  connect(1, "FULL");
  EXPECT_THAT(machine.alerts(), IsEmpty());
}

TEST_F(Lustre, AnEvictionBetweenTwoRunsWarnsForAWhile) {
  machine.files[folder(0) + "state"] =
      fmt::format("current_state: FULL\nstate_history:\n - [ {0}, EVICTED ]\n - [ {0}, FULL ]\n",
                  machine.greeting.time.time_since_epoch().count());
  EXPECT_THAT(machine.alerts(), ElementsAre("lustre-connection fast-1 warning"));
  EXPECT_THAT(machine.alerts_after(15), IsEmpty());
}

TEST_F(Lustre, WhatOnlyRootMayReadIsNotCheckedAndNeverZero) {
  const Result result = machine.run();
  EXPECT_EQ(text_of(result, "lustre", "fast-1", "written"), "absent");
  EXPECT_THAT(result.find("lustre")->notes,
              ElementsAre(ContainsRegex("Not checked: the counters.*remount")));
  erase_files(machine, "/proc/fs/");
  EXPECT_EQ(outcome_of(machine.run()), "skipped/no-permission");
}

TEST_F(Lustre, TheRecordingsGiveTheirOwnValuesWithRatesAndNoAlert) {
  SKIP_WITHOUT_CORPUS();
  machine.files = files_in("HewlettPackard_lustre_exporter/client-2.10.tar.gz");
  const std::string newer = recording(kCorpus / "whamcloud_lustrefs-exporter/llite_client.txt");
  std::string& stats =
      machine.files["/sys/kernel/debug/lustre/llite/ai400x2-ff47bce9ca35d800/stats"];
  stats = newer.substr(newer.find("llite.ai400x2"));
  const Result result = machine.run();
  EXPECT_EQ(result.status, Level::kOk);
  for (const auto& [output, value] : Fields{{"connections", "8"},
                                            {"connections-lost", "0"},
                                            {"read", "4194304"},
                                            {"written", "93813797294080"},
                                            {"writes", "89467810"},
                                            {"opens", "136"},
                                            {"seeks", "0"}})
    EXPECT_EQ(text_of(result, "lustre", "lustrefs", output), value);
  EXPECT_EQ(text_of(result, "lustre", "ai400x2", "deletions"), "17977752");
  expect_same_with_locked_key(machine, result, "lustre");
  stats += "write_bytes 2 samples [bytes] 1 5999 6000 35988002\n";
  EXPECT_EQ(text_of(machine.run(), "lustre", "ai400x2", "written-rate"), "100");
}

}  // namespace
}  // namespace gpusonde::test
