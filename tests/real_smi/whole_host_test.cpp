// On NVIDIA's own nvidia-smi: what a run costs, inventories, and the key lines of the first
// release.
#include "base/files.hpp"
#include "base/text.hpp"
#include "real_smi/stage.hpp"
#include "support/machine.hpp"

namespace gpusonde::test {
namespace {

const std::string kCard3 = "GPU-5e4c0d33-9f6b-4c1e-8a7d-2b3c4d5e6f73";

class RealHost : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { SKIP_WITHOUT_REAL_SMI(); }

  // The views' runs, less the one start that lists the processes.
  size_t default_starts(const std::string& scene) const {
    stage.play(scene);
    stage.check();
    return stage.starts() - 1;
  }

  void install_first_key_line() const {
    std::string line = read_file(SOURCE_DIR "/fixtures/authorized-keys/runner-1-all-collectors",
                                 "the sample", 8192);
    line.replace(line.find("/opt/stand-in"), 13, stage.workspace.path("bin"));
    stage.workspace.write(".ssh/authorized_keys",
                          line.substr(0, line.rfind("\" ") + 2) + stage.workspace.read("id.pub"));
  }

  Stage stage{GetParam()};
};

TEST_P(RealHost, TakesFiveStartsAtFirstThenThreeAndFiveAroundALostCard) {
  EXPECT_EQ(default_starts("healthy"), 5);
  EXPECT_EQ(default_starts("healthy"), 3);
  EXPECT_EQ(default_starts("lost-handle"), 5);
  const Result result = result_in(stage.check());
  EXPECT_EQ(result.find("nvlink")->records.size(), 7 * 12);
  EXPECT_EQ(result.find("processes")->records.size(), 1);
}

TEST_P(RealHost, WithoutLinksOrRemappingTakesOneStart) {
  default_starts("not-supported");
  EXPECT_EQ(default_starts("not-supported"), 1);
}

TEST_P(RealHost, AnInventoryKeepsTheNumbersOfLinksAfterOneThatIsDown) {
  stage.play("link-inactive");
  const Result result = result_in(stage.check({"--collector", "inventory"}));
  EXPECT_THAT(text_of(result, "inventory", kCard3, "nvlinks"),
              HasSubstr("4=0000:c6:00.0/6 6=0000:c7:00.0/6 7=0000:c7:00.0/7"));
  EXPECT_THAT(text_of(result, "inventory", kCard3, "nvlinks"),
              testing::EndsWith("11=0000:c9:00.0/7"));
  EXPECT_THAT(text_of(result, "inventory", kCard3, "topology"), StartsWith("0=NV11 "));
}

TEST_P(RealHost, AnInventoryAroundALostCardIsReadOnce) {
  stage.play("lost-handle");
  const Result result = result_in(stage.check({"--collector", "inventory"}));
  EXPECT_EQ(result.find("inventory")->records.size(), 1 + 7 + 6);
  stage.check({"--collector", "inventory"});
  EXPECT_EQ(stage.starts(), 6);
}

TEST_P(RealHost, ADeadFabricManagerStopsAmpere) {
  stage.play("healthy");
  stage.workspace.write("bin/daemons", "/proc/1/comm:systemd\n/proc/2/comm:kthreadd\n");
  const Ended ended = stage.check();
  EXPECT_EQ(ended.code, 2);
  EXPECT_THAT(ended.out, HasSubstr("cannot start CUDA"));
}

TEST_P(RealHost, TheFirstReleasesKeyLineStillGivesItsVerdictsAndSaysWhatItLacks) {
  install_first_key_line();
  stage.play("healthy");
  const Ended healthy = stage.check({"--collector", "inventory"});
  EXPECT_EQ(healthy.code, 0) << healthy.out;
  EXPECT_THAT(healthy.out, HasSubstr("Not checked: the infoROM. The key's line is older"));
  EXPECT_EQ(healthy.out.find("Not checked: NVLink errors") != std::string::npos,
            GetParam() == "470");
  for (const auto& [scene, words] : Fields{{"remap", "could not remap"},
                                           {"hot", "Distance to slowdown"},
                                           {"link-inactive", "down on link 5"},
                                           {"lost-handle", "is lost"}}) {
    stage.play(scene);
    const Ended ended = stage.check();
    EXPECT_EQ(ended.code, 2) << scene;
    EXPECT_NE(ended.out.find(words), std::string::npos) << scene;
    EXPECT_GE(result_in(ended).find("health")->records.size(), 7) << scene;
  }
}

INSTANTIATE_TEST_SUITE_P(RealSmi, RealHost, testing::Values("535", "470"),
                         [](const auto& version) { return "v" + version.param; });

TEST(RealSmi, ATranscriptWhoseSharedQueryLacksTheDriversVersionReplays) {
  const std::string path = SOURCE_DIR "/fixtures/real-smi/without-versions.transcript";
  const Ended ended = Workspace().gpusonde({"check", "--format", "json", "--replay", path});
  EXPECT_EQ(ended.code, 0);
  EXPECT_EQ(text_of(result_in(ended), "health", kCard3, "ecc-mode"), "enabled");
}

TEST(RealSmi, TheFirstReleasesTranscriptsReplay) {
  for (const auto& [name, code] :
       {std::pair("healthy", 0), std::pair("from-memos", 0), std::pair("lost-card", 2)}) {
    const Ended ended = Workspace().gpusonde(
        {"check", "--format", "json", "--replay",
         SOURCE_DIR "/fixtures/real-smi/first-release/" + std::string(name) + ".transcript"});
    EXPECT_EQ(ended.code, code) << name;
    const Result result = result_in(ended);
    EXPECT_EQ(result.find("health")->records.size(), code == 0 ? 8 : 7) << name;
    if (code != 0) continue;
    EXPECT_EQ(text_of(result, "health", kCard3, "thermal-margin"), "55") << name;
    EXPECT_EQ(text_of(result, "health", kCard3, "remap-pending"), "no") << name;
    EXPECT_EQ(text_of(result, "nvlink", kCard3 + "/4", "crc-errors"), "0") << name;
    EXPECT_THAT(text_of(result, "inventory", kCard3, "nvlinks"), StartsWith("0=0000:c4")) << name;
  }
}

}  // namespace
}  // namespace gpusonde::test
