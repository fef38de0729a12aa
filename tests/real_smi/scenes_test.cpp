// The right verdict on every scene: live on NVIDIA's own nvidia-smi, and on its recordings.
#include <algorithm>
#include <fstream>
#include <regex>

#include "base/files.hpp"
#include "base/text.hpp"
#include "model/devices.hpp"
#include "real_smi/stage.hpp"

namespace gpusonde::test {
namespace {

struct Scene {
  std::string name;
  std::string status;
  std::string headlines;  // "WATCH CARD LEVEL, ...", where CARD is an index or "host".
  std::string states;     // A letter for each card: free, busy, idle, sick or unknown.
  Words phrases = {};     // That the result must have.
  std::string past = {};  // The scene of an earlier run, if the verdict needs one.
  std::string only = {};  // The one version that this row is for.
};

const std::string kDrained = "buusuuuu";

// clang-format off
const std::vector<Scene> kScenes{
    {"healthy", "ok", "", "bfffffff"},
    {"bridged", "ok", "", "bfffffff"},
    {"bridged-mig", "ok", "", "buffffff", {}, "bridged"},
    {"mig", "ok", "", "bubbffffff", {"\"why\":\"partitioned\""}},
    {"mps", "ok", "", "bfffffff"},
    {"not-supported", "ok", "", "buuuuuuu", {"does not list them"}},
    {"power-capped", "ok", "", "bfffffff"},
    {"vgpu", "ok", "", "b", {"\"vgpu-licence\":\"licensed\""}},
    {"process-names", "ok", "", "biffffff", {"\"program\":\"run? fast\"", "\"program\":\"python\"", "dead process (5003)"}},
    {"processes-denied", "ok", "", "bffuffff", {"[Insufficient Permissions]"}},
    {"processes-unsupported", "ok", "", "fffuffff"},
    {"permission-fields", "ok", "", "bffuffff"},

    {"hot", "critical", "ecc-errors 5 critical, pcie-link 7 warning, power-brake 4 warning, thermal-margin 2 critical", "bfsfssfs"},
    {"hopper", "critical", "fabric 5 critical, thermal-margin 2 warning", "busuussu", {"in-progress", "Unknown Error"}, "", "535"},
    // Driver 470 is older than these cards, and stops at their thirteenth link.
    {"hopper", "warning", "thermal-margin 2 warning", "busuuuuu", {"Invalid NvLink ID"}, "", "470"},
    {"no-fabric", "critical", "fabric 0 critical", "ssssssss", {"not-started"}, "", "535"},
    {"no-fabric", "unknown", "", "buuuuuuu", {"Invalid NvLink ID"}, "", "470"},
    {"remap", "critical", "row-remap 2 warning, row-remap 5 critical, row-remap 6 critical", "bfsffssf", {"SRAM errors"}, "", "535"},
    {"remap", "critical", "row-remap 2 warning, row-remap 5 critical", "bfsffsff", {}, "", "470"},
    {"retired", "critical", "retired-pages 2 warning, retired-pages 5 critical", "bfsffsff"},
    {"reset-status", "critical", "recovery 3 critical, recovery 5 critical", "bffsfsff", {"drain-and-reset"}, "", "535"},
    {"reset-status", "ok", "", "bfffffff", {}, "", "470"},
    {"inforom", "warning", "inforom 3 warning", "bffsffff", {"corrupt infoROM"}},
    {"inforom-ecc", "warning", "inforom 3 warning", "bffsffff", {"corrupt infoROM"}},
    {"ecc-storm", "warning", "ecc-storm 0 warning", "sfffffff", {"9600000000"}},
    {"ecc-off", "warning", "ecc-mode 6 warning", "bfffffsf"},
    {"low-clock", "warning", "low-clock 0 warning", "sfffffff", {"285 of 1410 MHz"}},
    {"power-limit", "warning", "power-limit 4 warning", "bfffsfff", {"300 W"}},
    {"vgpu-unlicensed", "warning", "vgpu-licence 0 warning", "s", {"nvidia-gridd"}},
    {"memory-left", "warning", "leaked-memory 2 warning", "bfsbffff", {"9000 MiB left behind"}},

    {"link-errors", "critical", "nvlink-errors 2 warning, nvlink-errors 6 critical", "bfsfffsf", {"replay-errors by 17, crc-errors by 1200"}, "healthy"},
    {"link-inactive", "critical", "nvlink-down 3 critical", kDrained, {"down on link 5"}},
    {"links-inactive", "critical", "nvlink-down 3 critical", kDrained, {"every NVLink is down"}},
    {"links-inactive-errors", "critical", "nvlink-down 3 critical, nvlink-errors 6 critical", "buusuusu", {}, "healthy"},
    {"links-unreadable-errors", "critical", "nvlink-errors 6 critical", "bffuffsf", {"link 5"}, "healthy"},
    {"no-links", "critical", "nvlink-down 0 critical", "ssssssss", {"baseboard with NVSwitches"}},

    {"lost-handle", "critical", "fault 3 critical", kDrained, {"is lost", "Drain the host"}, "healthy"},
    {"lost-first", "critical", "fault 0 critical", "suuuuuuu", {"is lost"}},
    {"lost-two", "critical", "fault 3 critical, fault 6 critical", "buusuusu"},
    {"lost-calls", "critical", "fault 3 critical", kDrained, {"[GPU is lost]"}},
    {"lost-readings", "critical", "recovery 3 critical", kDrained, {"[GPU is lost]"}},
    {"lost-field", "critical", "recovery 3 critical", kDrained, {"[GPU is lost]"}},
    {"unknown-handle", "critical", "fault 3 critical", kDrained, {"Unknown Error"}},
    {"unknown-calls", "critical", "fault 3 critical", kDrained, {"[Unknown Error]"}, "healthy"},
    {"unknown-readings", "critical", "fault 3 critical", "bffsffff", {"errors in place of"}},
    {"unknown-field-error", "unknown", "", "bffuffff", {"temperature reads [Unknown Error]"}},
    {"reset-handle", "critical", "fault 3 critical", kDrained, {"needs a reset", "--gpu-reset"}},
    {"reset-readings", "critical", "recovery 3 critical", "bffsffff", {"needs a reset"}},
    {"reset-field", "critical", "recovery 3 critical", "bffsffff", {"needs a reset"}},
    {"power-handle", "critical", "fault 3 critical", kDrained, {"not seated properly", "power cables and their supply"}},
    {"irq-handle", "critical", "fault 3 critical", kDrained, {"resolve this issue", "MSI and IRQ"}},
    {"permission-handle", "unknown", "", "buuuuuuu", {"Insufficient Permissions", "/dev/nvidia"}, "healthy"},

    {"mismatch", "unknown", "", "", {"driver-mismatch", "Reboot the host"}},
    {"other-library", "unknown", "", "", {"driver-mismatch", "Are you sure", "one version of the driver"}},
    {"no-driver", "critical", "fault host critical", "ssssssss", {"driver-not-loaded"}, "healthy"},
    {"no-gpus", "critical", "bus-count host critical", "", {"no-gpu"}},
    {"permission-init", "unknown", "", "", {"gpu-denied", "group video"}},
    {"unknown-init", "unknown", "", "", {"Failed to initialize NVML: Unknown Error", "container"}},
};
// clang-format on

using Playing = std::pair<std::string, Scene>;

std::vector<Playing> all_playings() {
  std::vector<Playing> playings;
  for (const Scene& scene : kScenes) {
    for (const char* version : {"535", "470"}) {
      if (scene.only.empty() || scene.only == version) playings.emplace_back(version, scene);
    }
  }
  return playings;
}

std::string transcript_of(const Playing& playing) {
  return SOURCE_DIR "/fixtures/real-smi/" + playing.first + "/" + playing.second.name +
         ".transcript";
}

void expect_verdict(const Scene& scene, const Ended& ended) {
  const std::string printed = split(ended.out, "\n").back();
  const Result result = result_in(ended);
  EXPECT_EQ(name_of(result.status), scene.status);
  Words headlines;
  for (const Alert& alert : result.alerts) {
    const auto index = alert.identity.find("index");
    if (alert.caused_by) continue;
    headlines.push_back(
        fmt::format("{} {} {}", alert.watch,
                    index == alert.identity.end() ? alert.subject.id : index->second.front(),
                    name_of(alert.level)));
  }
  std::sort(headlines.begin(), headlines.end());
  EXPECT_EQ(joined(headlines, ", "), scene.headlines);
  std::vector<Device> cards = devices_of(result);
  std::ranges::stable_sort(
      cards, {}, [](const Device& one) { return one.card_index ? one.card_index : one.index; });
  std::string states;
  for (const Device& card : cards) states += name_of(card.state).front();
  EXPECT_EQ(states, scene.states);
  for (const std::string& phrase : scene.phrases)
    EXPECT_NE(printed.find(phrase), std::string::npos) << phrase;
  EXPECT_EQ(printed.find("Unreadable line"), std::string::npos);
}

// What this machine and this moment put into a recording.
std::string without_circumstances(std::string text, const std::string& version) {
  text = std::regex_replace(text, std::regex("\nrun .*\nboot-id .*\nuptime .*"),
                            "\nrun 2026-12-25T03:00:00Z\nboot-id 1\nuptime 86400");
  return "# Printed by nvidia-smi " + version + " over a stand-in library, for a made-up host.\n" +
         text;
}

// Memory counts as left behind without the usual hours of waiting.
const Words kWithoutWaiting{"--set", "collector:processes:idle-after=0"};

class Scenes : public testing::TestWithParam<Playing> {};

TEST_P(Scenes, AreJudgedRightOnTheRealProgram) {
  SKIP_WITHOUT_REAL_SMI();
  const auto& [version, scene] = GetParam();
  const Stage stage(version);
  const Words recording = kWithoutWaiting + Words{"--record", stage.workspace.path("t")};
  if (!scene.past.empty()) {
    stage.play(scene.past);
    ASSERT_EQ(stage.check(recording).code, 0);
  }
  stage.play(scene.name);
  expect_verdict(scene, stage.check(recording));
  if (getenv("GPUSONDE_UPDATE_GOLDEN") != nullptr)
    std::ofstream(transcript_of(GetParam()))
        << without_circumstances(stage.workspace.read("t"), version);

  // The verdict on a lasting fault is the same in a later run.
  if (scene.headlines.find("nvlink-errors") == std::string::npos)
    expect_verdict(scene, stage.check(kWithoutWaiting));
}

// The versions differ in what they print, and not in how that gets here.
TEST(RealSmi, PlainCommandsGiveTheSameVerdictOnEveryScene) {
  SKIP_WITHOUT_REAL_SMI();
  const Stage stage("535");
  for (const Scene& scene : kScenes) {
    if (scene.only == "470") continue;
    SCOPED_TRACE(scene.name);
    const Words plain = kPlainCommands + kWithoutWaiting + Words{"--name", scene.name};
    if (!scene.past.empty()) {
      stage.play(scene.past);
      ASSERT_EQ(stage.check(plain).code, 0);
    }
    stage.play(scene.name);
    expect_verdict(scene, stage.check(plain));
  }
}

TEST_P(Scenes, AreJudgedRightOnTheirRecordings) {
  expect_verdict(GetParam().second,
                 Workspace().gpusonde(
                     Words{"check", "--replay", transcript_of(GetParam()), "--format", "json"} +
                     kAsInViews + kWithoutWaiting));
}

INSTANTIATE_TEST_SUITE_P(RealSmi, Scenes, testing::ValuesIn(all_playings()), [](const auto& given) {
  return joined(split(given.param.second.name, "-"), "_") + "_" + given.param.first;
});

TEST(RealSmi, EverySceneHasItsVerdict) {
  for (const std::filesystem::path& path :
       std::filesystem::directory_iterator(SOURCE_DIR "/tests/real_smi/scenes")) {
    const auto is_it = [&](const Scene& scene) { return scene.name == path.filename(); };
    EXPECT_TRUE(std::any_of(kScenes.begin(), kScenes.end(), is_it)) << path;
  }
}

}  // namespace
}  // namespace gpusonde::test
