// Runs where there is a real GPU, and may skip nowhere else.
#include <gtest/gtest-spi.h>

#include <filesystem>
#include <fstream>

#include "real_smi/stage.hpp"

namespace gpusonde::test {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

// Asked of the kernel, so that no fault of gpusonde or nvidia-smi can make the test skip.
bool has_nvidia_gpu() {
  std::error_code none;
  for (const fs::path& device : fs::directory_iterator("/sys/bus/pci/devices", none)) {
    std::string vendor;
    std::string pci_class;
    std::ifstream(device / "vendor") >> vendor;
    std::ifstream(device / "class") >> pci_class;
    const fs::path driver = fs::read_symlink(device / "driver", none).filename();
    if (vendor == "0x10de" && pci_class.starts_with("0x03") &&
        (driver == "nvidia" || driver.empty()))
      return true;
  }
  return fs::exists("/dev/nvidiactl") || fs::exists("/usr/lib/wsl/lib/nvidia-smi");
}

void expect_between(const json& card, const char* output, double least, double most) {
  ASSERT_TRUE(card.contains(output)) << output << " is absent from " << card;
  EXPECT_GE(card[output], least) << output;
  EXPECT_LE(card[output], most) << output;
}

void expect_sound_readings(const Ended& ended) {
  const json collectors = ended.json().at("collectors");
  for (const auto& [name, collector] : collectors.items()) {
    const bool is_needed = name == "gpus" || name == "health" || name == "processes";
    EXPECT_TRUE(collector["outcome"] == "ok" || (!is_needed && collector["outcome"] == "skipped"))
        << name << ": " << collector.value("message", "");
    EXPECT_FALSE(collector.contains("problems")) << name << ": " << collector["problems"];
  }
  ASSERT_FALSE(collectors["gpus"]["instances"].empty());
  for (const auto& [uuid, card] : collectors["gpus"]["instances"].items()) {
    const json& health = collectors["health"]["instances"].at(uuid);
    EXPECT_NE(card.value("model", ""), "");
    EXPECT_TRUE(health.contains("pci-address"));
    // A guest has no sensors, MIG hides the load, and a GB10 has no memory of its own.
    if (health.contains("vgpu-licence")) continue;
    expect_between(card, "temperature", 1, 120);
    expect_between(health, "clock-sm", 1, 5000);
    if (health.contains("power-limit")) expect_between(card, "power", 0.1, 5000);
    if (health.value("mig-mode", "") == "enabled") continue;
    expect_between(card, "utilization", 0, 100);
    if (card.value("model", "").find("GB10") != std::string::npos) continue;
    expect_between(card, "memory-total", 256, 1e7);
    expect_between(card, "memory-used", 0, card.value("memory-total", 0.0));
  }
}

TEST(LiveGpu, ReadingsHaveTheRightShapeAndRange) {
  if (!has_nvidia_gpu()) GTEST_SKIP() << "This machine has no NVIDIA GPU.";
  Workspace workspace;
  const char* path = getenv("PATH");
  workspace.environment["PATH"] = path == nullptr ? "/usr/bin:/bin" : path;
  expect_sound_readings(workspace.gpusonde(
      {"check", "--local", "--collector", "default,processes", "--format", "json"}));
}

TEST(LiveGpu, ItsChecksPassOnTheRealProgramAndFailOnAnAbsentCell) {
  SKIP_WITHOUT_REAL_SMI();
  const Stage stage("535");
  stage.play("healthy");
  expect_sound_readings(stage.check());
  stage.play("permission-fields");
  testing::TestPartResultArray failures;
  {
    const testing::ScopedFakeTestPartResultReporter catching(&failures);
    expect_sound_readings(stage.check());
  }
  EXPECT_GT(failures.size(), 0);
}

}  // namespace
}  // namespace gpusonde::test
