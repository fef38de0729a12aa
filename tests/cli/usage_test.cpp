#include <filesystem>

#include "base/files.hpp"
#include "base/text.hpp"
#include "output/formats/grid.hpp"
#include "support/workspace.hpp"

namespace gpusonde::test {
namespace {

TEST(Usage, EveryCommandHasHelpWithExamplesInEightyColumns) {
  const Workspace workspace;
  const std::string overview = workspace.gpusonde({"--help"}).out;
  size_t commands = 0;
  for (const std::string_view entry : lines_of(overview)) {
    if (!entry.starts_with("  ") || entry.starts_with("  gpusonde")) continue;
    const std::string name = split(entry, " ").front();
    const Ended help = workspace.gpusonde({name, "--help"});
    EXPECT_EQ(help.code, 0);
    EXPECT_THAT(help.out, HasSubstr("Examples:\n  gpusonde " + name));
    for (const std::string_view line : lines_of(help.out))
      EXPECT_LE(display_width(line), 80) << line;
    ++commands;
  }
  EXPECT_GE(commands, 6);
}

TEST(Usage, ErrorsOfCheckAreUnknownInTheFormatThatWasAskedFor) {
  const Workspace workspace;
  for (const auto& [arguments, words] : std::map<Words, std::string>{
           {{}, "Name a host"},
           {{"--local", "--fingerprnt", "x"}, "Did you mean '--fingerprint'?"},
           {{"gpu1"}, "Unexpected argument 'gpu1'"},
           {{"--local", "-w", "95"}, "above its critical one"},
           {{"--local", "--watch", "hott"}, "Did you mean 'hot'?"},
           {{"--local", "--config", "typo.toml"}, "No such file"},
           {{"--local", "--config", workspace.write("a", "[server]\nruns = 1")}, "move it above"},
           {{"--local", "--config", workspace.write("b", "[[probe]]\nhosts = 'x'\nrnus = 1")},
            "mean 'runs'"},
           {{"--local", "-t"}, "--timeout"}}) {
    const Ended nagios = workspace.gpusonde(Words{"check"} + arguments);
    EXPECT_THAT(nagios.out, testing::AllOf(StartsWith("GPU UNKNOWN - "), HasSubstr(words)));
    const Ended json = workspace.gpusonde(Words{"check", "--format=json"} + arguments);
    EXPECT_THAT(json.json()["error"].get<std::string>(), HasSubstr(words));
    EXPECT_EQ(nagios.err + json.err, "");
    EXPECT_EQ(nagios.code, 3);
    EXPECT_EQ(json.code, 3);
  }
}

TEST(Usage, FlagsReachTheirWatchesAndWinOverTheConfiguration) {
  const Workspace workspace;
  const Words config{"--config",
                     workspace.write("c.toml", "runs = 1\n[watch.hot]\nwarning = 40\n")};
  for (const auto& [arguments, code] :
       std::map<Words, int>{{{}, 1},
                            {{"-w", "60"}, 0},
                            {{"-c", "50"}, 2},
                            {{"--no-watch", "hot"}, 0},
                            {{"--expect-count", "3"}, 2},
                            {{"--expect", uuid(0) + "," + uuid(1)}, 1},
                            {{"--expect", uuid(4)}, 2}}) {
    for (const char* format : {"nagios", "json", "table"}) {
      EXPECT_EQ(workspace.check_local(config + arguments + Words{"--format", format}).code, code);
    }
  }
}

TEST(Usage, CheckGpusondeFollowsTheMonitoringPlugins) {
  const Workspace workspace;
  const std::string plugin = BINARY_DIR "/bin/check_gpusonde";
  EXPECT_THAT(workspace.run({plugin, "--local"}).out, StartsWith("GPU OK - 2 GPUs"));
  EXPECT_EQ(workspace.run({plugin, "-h"}).code, 3);
  EXPECT_EQ(workspace.run({plugin, "-V"}).code, 3);
}

TEST(Usage, OutputThatCannotBeWrittenIsNoSuccess) {
  const Workspace workspace;
  EXPECT_EQ(workspace.run({"sh", "-c", kProgram + " check --local >/dev/full"}).code, 3);
}

TEST(Usage, AuthorizedKeyRefusesWhatIsNoPublicKey) {
  const Workspace workspace;
  const Ended ended = workspace.gpusonde({"authorized-key", workspace.make_key("id")});
  EXPECT_THAT(ended.err, HasSubstr("is a private key"));
  EXPECT_EQ(ended.out, "");
  EXPECT_EQ(workspace.gpusonde({"authorized-key", workspace.write("bad", "ssh-ed25519 AAAA")}).code,
            3);
}

TEST(Usage, TheDemoSaysThatItIsSimulatedAndLeavesNothingBehind) {
  Workspace workspace;
  std::filesystem::create_directory(workspace.path("tmp"));
  workspace.environment["TMPDIR"] = workspace.path("tmp");
  const Ended ended = workspace.gpusonde({"demo"});
  EXPECT_EQ(ended.code, 0) << ended.err;
  for (const char* words : {"simulated", "Temperature at", "is lost"})
    EXPECT_THAT(ended.out, HasSubstr(words));
  EXPECT_TRUE(std::filesystem::is_empty(workspace.path("tmp")));
  EXPECT_FALSE(workspace.has(".local"));
}

TEST(Docs, HoldEveryTableThatDescribePrints) {
  std::string docs;
  for (const auto& page : std::filesystem::directory_iterator(SOURCE_DIR "/docs")) {
    docs += read_file(page.path(), "the page", 1U << 20U) + "\n";
  }
  const std::string described =
      Workspace().gpusonde({"describe", "--format", "markdown"}).out + "\n";
  size_t tables = 0;
  for (size_t start = described.find("\n\n|"); start != std::string::npos;
       start = described.find("\n\n|", start + 1)) {
    const std::string table =
        described.substr(start, described.find("\n\n", start + 1) + 2 - start);
    EXPECT_NE(docs.find(table), std::string::npos) << "docs/ lacks this table:" << table;
    ++tables;
  }
  EXPECT_GE(tables, 5);
}

}  // namespace
}  // namespace gpusonde::test
