#include "output/compat/inventory.hpp"

#include <filesystem>

#include "base/text.hpp"
#include "support/machine.hpp"
#include "support/simulation.hpp"

namespace gpusonde::test {
namespace {

using nlohmann::json;

class Inventory : public testing::Test {
 protected:
  Inventory() {
    machine.files["/proc/sys/kernel/hostname"] = "node7.example\n";
    machine.files["/sys/bus/pci/drivers/nvidia/" + address(0) + "/numa_node"] = "1\n";
    machine.files["/sys/bus/pci/drivers/nvidia/" + address(1) + "/numa_node"] = "-1\n";
    machine.put_on_bus("0000:06:00.0", "0x068000", "nvidia-nvswitch");
    machine.set_all("platform.chassis_serial_number", "1820000000001");
    machine.answers["nvlink -R"] = "GPU 0: NVIDIA H100 (UUID: " + uuid(0) +
                                   ")\n\t Link 0: Remote Device 00000000:06:00.0: Link 46\n"
                                   "\t Link 1: Remote Device 00000000:1B:00.0: Link 2\n\t Link 2: "
                                   "Remote Device FFFFFFFF:FF:FF.0: Link 0\n";
    machine.answers["topo -m"] =
        "\t\x1b[4mGPU0\tGPU1\tNIC0\tCPU Affinity\tNUMA Affinity\tGPU NUMA ID\x1b[0m\n"
        "GPU0\t X \tNV18\tPIX\t0-19,40-59\t0\t\tN/A\nGPU1\tNV18\t X "
        "\tSYS\t0-19\t0\t\tN/A\nNIC0\tPIX\tSYS\t X \n\nLegend:\n";
  }

  Machine machine{2, {"collectors=inventory"}};
};

TEST_F(Inventory, HasCardsLinksPathsAndSwitches) {
  const json host = json::parse(views::host_inventory_json(machine.run()));
  EXPECT_EQ(host["hostname"], "node7.example");
  EXPECT_EQ(host["chassis_serial"], "1820000000001");
  EXPECT_EQ(host["driver"], "590.48.01");
  EXPECT_EQ(host["time"], format_time(machine.greeting.time));
  const json& card = host["gpus"][0];
  EXPECT_EQ(card["serial"], serial(0));
  EXPECT_EQ(card["pci_address"], address(0));
  EXPECT_EQ(card["minor_number"], 1);
  EXPECT_EQ(card["numa_node"], 1);
  EXPECT_FALSE(host["gpus"][1].contains("numa_node"));
  EXPECT_EQ(card["nvlinks"][0],
            (json{{"link", 0}, {"remote_address", "0000:06:00.0"}, {"remote_link", 46}}));
  EXPECT_EQ(card["nvlinks"][1]["remote_gpu"], uuid(1));
  EXPECT_EQ(card["peers"], (json{{uuid(1), {{"path", "NV18"}}}}));
  EXPECT_EQ(host["switches"], (json{{{"pci_address", "0000:06:00.0"}, {"gpus", {uuid(0)}}}}));
}

TEST_F(Inventory, IsReadAgainOnlyAfterABootASwapOrADay) {
  const std::string first = views::host_inventory_json(machine.run());
  const auto is_read = [&] {
    machine.run();
    return machine.workspace.read("bin/calls").find("topo") != std::string::npos;
  };
  EXPECT_EQ(views::host_inventory_json(machine.run()), first);
  EXPECT_EQ(machine.starts(), 2);
  machine.reboot(1000);
  EXPECT_TRUE(is_read());
  machine.cards[1]["uuid"] = uuid(9);
  EXPECT_TRUE(is_read());
  machine.greeting.time += std::chrono::hours(23);
  EXPECT_FALSE(is_read());
  machine.greeting.time += std::chrono::hours(1);
  EXPECT_TRUE(is_read());
}

TEST_F(Inventory, ADriverThatChangesWithoutARebootShowsInTheNextRun) {
  for (const char* collectors : {"collectors=inventory", "collectors=gpus,health,inventory"}) {
    machine.configure({collectors});
    for (const char* driver : {"570.86.15", "590.48.01"}) {
      machine.set_all("driver_version", driver);
      const Result result = machine.run();
      EXPECT_EQ(text_of(result, "inventory", "host", "driver"), driver);
      EXPECT_EQ(devices_of(result).at(0).driver, driver);
    }
  }
  machine.run();
  EXPECT_THAT(machine.asked, Not(testing::Contains("nvidia.query driver_version")));
}

TEST_F(Inventory, WhatTheTargetCallsItselfStaysText) {
  machine.files["/proc/sys/kernel/hostname"] = "=cmd|\"x\",\x1b[2J\xff\n";
  machine.run();
  const Result result = machine.run();
  EXPECT_THAT(views::inventory_csv({&result}),
              HasSubstr("gpu017,\"'=cmd|\"\"x\"\",\uFFFD[2J\uFFFD\","));
  EXPECT_THAT(views::inventory_table({&result}, {}), Not(HasSubstr("\x1b")));
}

TEST(InventoryCommand, PrintsATableAndCsvAndReplacesItsFileWhole) {
  const Workspace workspace;
  const Simulation simulation(workspace, {"--hosts", "3", "--fault", "sim00003=hangs-up"});
  const Ended table = simulation.run("inventory");
  EXPECT_EQ(table.code, 3);
  EXPECT_THAT(table.out, HasSubstr("NVSwitch 0000:05:00.0: GPU 0, 1, 2, 3, 4, 5, 6, 7"));
  EXPECT_THAT(table.out, HasSubstr("sim00003: UNKNOWN"));
  const Words rows = split(simulation.run("inventory", {"--format", "csv"}).out, "\n");
  EXPECT_EQ(rows.size(), 18);
  EXPECT_EQ(std::count(rows[0].begin(), rows[0].end(), ','),
            std::count(rows[1].begin(), rows[1].end(), ','));

  const std::string file = workspace.write("out/all.json", "old");
  std::filesystem::create_hard_link(file, workspace.path("reader"));
  EXPECT_EQ(simulation.run("inventory", {"--output", file}).out, "");
  EXPECT_EQ(workspace.read("reader"), "old");
  const json hosts = json::parse(workspace.read("out/all.json"));
  EXPECT_EQ(hosts[1]["gpus"][7]["nvlinks"].size(), 18);
  EXPECT_TRUE(hosts[2].contains("error"));
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(workspace.path("out")), {}), 1);
  EXPECT_THAT(simulation.run("inventory", {"--output", workspace.path("no/such")}).err,
              HasSubstr("No such file"));
}

TEST(Simulator, EachDeepFaultRaisesItsWatch) {
  const Workspace workspace;
  const Fields faults{
      {"remap-pending", "row-remap"}, {"power-brake", "power-brake"}, {"xid", "xid"},
      {"nvlink-down", "nvlink-down"}, {"pcie-narrow", "pcie-link"},   {"no-fabric", "fabric"},
      {"vanished", "bus-count"}};
  Words options{"--hosts", "8"};
  Words expected;
  for (const auto& [fault, watch] : faults) {
    expected.push_back(watch);
    options = options + Words{"--fault", fmt::format("sim0000{}={}", expected.size(), fault)};
  }
  Words raised;
  const json hosts = Simulation(workspace, options).run("status", {"--format", "json"}).json();
  for (const json& host : hosts) {
    for (const json& alert : host["alerts"]) {
      if (!alert.contains("caused_by")) raised.push_back(alert["watch"]);
    }
  }
  EXPECT_EQ(raised, expected);
}

}  // namespace
}  // namespace gpusonde::test
