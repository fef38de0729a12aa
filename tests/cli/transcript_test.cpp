#include <filesystem>
#include <fstream>

#include "base/account.hpp"
#include "base/files.hpp"
#include "support/golden.hpp"
#include "support/ssh_server.hpp"

namespace gpusonde::test {
namespace {

namespace fs = std::filesystem;

TEST(Transcripts, EachScenarioGivesItsGoldenResult) {
  const Workspace workspace;
  size_t scenarios = 0;
  for (fs::path path : fs::directory_iterator(SOURCE_DIR "/fixtures/transcripts")) {
    if (path.extension() != ".transcript") continue;
    const Ended ended = workspace.gpusonde({"check", "--replay", path, "--collector", "gpus"});
    const std::string result = fmt::format("exit {}\n{}{}", ended.code, ended.out, ended.err);
    expect_golden("transcripts/" + path.stem().string() + ".golden", result);
    ++scenarios;
  }
  EXPECT_GE(scenarios, 20);
  EXPECT_FALSE(workspace.has(".local")) << "a replay keeps no state";
}

TEST(Transcripts, ReplayGivesWhatWasRecordedEvenFromAWarmState) {
  const Workspace workspace;
  const SshServer server(workspace);
  server.check();
  const std::string file = workspace.path("t");
  std::string live;
  const auto without_duration = [](const std::string& lines) {
    std::vector<nlohmann::json> results;
    std::istringstream stream(lines);
    for (std::string line; std::getline(stream, line);) {
      results.emplace_back(nlohmann::json::parse(line)).erase("duration_seconds");
      // A transcript does not have the names of a card that was lost before it began.
      for (auto& device : results.back()["devices"]) {
        if (device["presence"] != "listed") device = device["id"];
      }
    }
    return results;
  };
  for (const std::string& output : {row(0, 85), row(0, 85) + "odd \\ \xff bytes ", row(0, 85)}) {
    workspace.set_rows(output);
    live += server.check({"--record", file}).out;
  }
  const Ended replayed = workspace.gpusonde({"check", "--replay", file, "--format", "json"});
  EXPECT_EQ(without_duration(replayed.out), without_duration(live));
  EXPECT_EQ(replayed.code, 2);
}

TEST(Transcripts, MaskingHidesNamesAndUuidsAndKeepsTheVerdict) {
  const Workspace workspace;
  const SshServer server(workspace);
  const Words record{"--record", workspace.path("t"), "--mask"};
  server.check(record);
  server.check(record + Words{"--set", "protocol:ssh:identity=" + workspace.make_key("other")});
  workspace.set_rows(row(0));
  workspace.on_query("echo 'id \"" + uuid(0).substr(4) + "\" in log." + uuid(1).substr(4) +
                     "' >&2");
  server.check(record);
  for (const char* secret : {"127.0.0.1", "monitor", "5e4c0d0", "2b3c4d5e6f70"}) {
    EXPECT_THAT(workspace.read("t"), Not(HasSubstr(secret)));
  }
  EXPECT_THAT(workspace.read("t"), HasSubstr("login-refused"));
  EXPECT_THAT(workspace.gpusonde({"check", "--replay", workspace.path("t")}).out,
              StartsWith("GPU CRITICAL - vanished: GPU 1"));
}

TEST(Transcripts, MaskingHidesWhatTheTargetCallsItself) {
  const Workspace workspace;
  workspace.write("bin/dmesg", "#!/bin/sh\nexit 1");
  workspace.write("bin/journalctl",
                  "#!/bin/sh\necho '[ 1.0] secret-node kernel: NVRM: Xid (PCI:0000:1b:00): 79, x'");

  for (const char* name : {"first", "from-memo"}) {
    workspace.check_local(
        {"--collector", "xid,inventory", "--record", workspace.path(name), "--mask"});
    EXPECT_THAT(workspace.read(name), Not(HasSubstr("secret-node")));
    EXPECT_THAT(workspace.read(name), testing::ContainsRegex("hostname[:=]masked-host"));
    EXPECT_EQ(workspace.gpusonde({"check", "--replay", workspace.path(name)}).code, 2);
  }
}

TEST(Transcripts, RecordingNeverWritesIntoAnotherFile) {
  const Workspace workspace;
  const Ended ended = workspace.check_local({"--record", workspace.write("notes", "mine\n")});
  EXPECT_THAT(ended.out, HasSubstr("does not begin with"));
  EXPECT_EQ(workspace.read("notes"), "mine\n");
}

TEST(Transcripts, ReplayKeepsStateOnlyInAGivenDirectory) {
  const Workspace workspace;
  workspace.set_rows(row(0, 85));
  workspace.check_local({"--record", workspace.path("t")});
  const Words replay{"check", "--replay", workspace.path("t")};
  for (int run = 1; run <= 3; ++run) {
    EXPECT_EQ(workspace.gpusonde(replay).code, 0);
    EXPECT_EQ(workspace.gpusonde(replay + Words{"--state-dir", workspace.path("s")}).code, run / 3);
  }
}

}  // namespace
}  // namespace gpusonde::test
