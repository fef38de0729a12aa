// The C API, the plugin ABI and the installed tree, as other people's programs use them.
#include <filesystem>

#include "base/text.hpp"
#include "support/ssh_server.hpp"

namespace gpusonde::test {
namespace {

Words statuses_in(const Ended& ended) {
  Words statuses;
  for (const std::string& line : split(ended.out, "\n")) {
    statuses.push_back(line.starts_with('{') ? nlohmann::json::parse(line).value("status", "")
                                             : line);
  }
  return statuses;
}

TEST(CApi, AHostInPlainCCountsRunsAcrossExportAndImport) {
  const Workspace workspace;
  const SshServer server(workspace);
  workspace.set_rows(row(0, 85));
  const Ended ended = workspace.run({BINARY_DIR "/bin/example_host", server.settings_json()});
  EXPECT_EQ(statuses_in(ended), (Words{"ok", "ok", "warning"}));
  EXPECT_EQ(ended.err, "");
  EXPECT_EQ(server.count_in_log("Accepted publickey"), 2);
  EXPECT_FALSE(workspace.has(".local"));
}

TEST(CApi, ProbesRunOnSeveralThreadsAndLeaveTheHostAlone) {
  const Workspace workspace;
  const SshServer server(workspace);
  for (const std::string& settings :
       {server.settings_json(), std::string(R"({"protocol:local": true})")}) {
    const Ended ended = workspace.run({BINARY_DIR "/bin/threaded_host", settings});
    EXPECT_EQ(statuses_in(ended), Words(4, "ok"));
    EXPECT_EQ(ended.err, "");
    EXPECT_EQ(ended.code, 0);
  }
}

TEST(CApi, BadSettingsComeBackAsAMessage) {
  const Workspace workspace;
  for (const auto& [settings, words] : Environment{{"{", "not valid JSON"},
                                                   {"[]", "must be an object"},
                                                   {std::string(100000, '['), "nested deeper"},
                                                   {R"({"hots": "a"})", "Did you mean 'host'?"}}) {
    const Ended ended = workspace.run({BINARY_DIR "/bin/example_host", settings});
    EXPECT_THAT(ended.out, HasSubstr(words));
    EXPECT_EQ(ended.code, 1);
  }
}

TEST(CApi, TheLibraryExportsNothingElse) {
  const Ended symbols = Workspace().run({"nm", "-D", "--defined-only", "-j", LIBRARY_FILE});
  ASSERT_THAT(symbols.out, HasSubstr("gpusonde_probe_run"));
  for (const std::string& name : split(symbols.out, "\n"))
    EXPECT_THAT(lower_case(name), StartsWith("gpusonde_"));
}

nlohmann::json run_odd(const std::string& collectors) {
  return Workspace()
      .check_local({"--plugin", module_path("odd_collectors"), "--collector", collectors,
                    "--format", "json"})
      .json();
}

TEST(PluginAbi, AThirdPartyCollectorRunsOverSshWithItsOwnWatch) {
  const Workspace workspace;
  const SshServer server(workspace);
  const nlohmann::json result =
      server
          .check({"--plugin", module_path("loadavg"), "--collector", "loadavg", "--set",
                  "watch:overloaded:warning=-1", "--runs", "1"})
          .json();
  EXPECT_GE(result["collectors"]["loadavg"]["instances"]["host"]["load"], 0);
  EXPECT_EQ(result["alerts"][0]["action"], "Look for runaway jobs.");
}

TEST(PluginAbi, ACollectorGetsTheRecordsThatItNeeds) {
  EXPECT_EQ(run_odd("follower")["collectors"]["follower"]["instances"][uuid(1)]["heat"], 54);
}

TEST(PluginAbi, ACollectorThatBreaksTheRulesFailsAlone) {
  const nlohmann::json collectors = run_odd("climber,endless,gpus")["collectors"];
  EXPECT_THAT(collectors["climber"].value("message", ""), HasSubstr("does not allow"));
  EXPECT_THAT(collectors["endless"].value("message", ""), HasSubstr("keeps asking"));
  EXPECT_EQ(collectors["gpus"]["outcome"], "ok");
}

TEST(PluginAbi, ASkippedCollectorChangesNothingUnlessItWasNamedAndLacksPermission) {
  EXPECT_EQ(run_odd("gpus,needless")["status"], "ok");
  EXPECT_EQ(run_odd("gpus,forbidden")["status"], "unknown");
}

TEST(PluginAbi, AModuleThatCannotBeUsedIsNamed) {
  const Workspace workspace;
  for (const auto& [file, words] :
       Environment{{module_path("future_abi"), "built for ABI version 2"},
                   {module_path("fake_resolver"), "it is no plugin"},
                   {workspace.path("typo.so"), "No such file"}}) {
    const Ended ended = workspace.check_local({"--plugin", file});
    EXPECT_THAT(ended.out, testing::AllOf(HasSubstr(file), HasSubstr(words)));
    EXPECT_EQ(ended.code, 3);
  }
}

// A copy of the build tree's program and plugins, to which a test can add its own.
std::string copy_program(const Workspace& workspace) {
  for (const std::string part : {"bin/gpusonde", "lib/gpusonde"}) {
    const std::filesystem::path copy = workspace.path("tree/" + part);
    std::filesystem::create_directories(copy.parent_path());
    std::filesystem::copy(BINARY_DIR "/" + part, copy);
  }
  return workspace.path("tree/bin/gpusonde");
}

TEST(PluginAbi, AnInvalidPluginInTheFolderFailsAloneAndWhole) {
  const Workspace workspace;
  const Words check{copy_program(workspace), "check", "--local"};
  const std::string folder = workspace.path("tree/lib/gpusonde/");
  std::filesystem::copy(module_path("misnamed"), folder + "odd.so");
  std::filesystem::copy(folder + "nvidia.so", folder + "a-copy.so");
  workspace.write("tree/lib/gpusonde/linux.so", "text");

  const Ended ended = workspace.run(check + kOnlyGpus);
  EXPECT_EQ(ended.code, 0);
  for (const char* words : {"odd.so': the collector 'need_less' has '_' in its name",
                            "a-copy.so': another plugin already has", "linux.so': "})
    EXPECT_THAT(ended.out, HasSubstr(words));
  EXPECT_THAT(workspace.run(check + Words{"--collector", "follower"}).out,
              testing::AllOf(StartsWith("GPU UNKNOWN"), HasSubstr("need_less")));
  EXPECT_THAT(workspace.run({check[0], "describe"}).err, HasSubstr("need_less"));
}

TEST(PluginAbi, ASitesPluginKeepsTheNamesThatLaterCollectorsHave) {
  const Workspace workspace;
  const Words flags = kOnlyGpus + Words{"--plugin", module_path("namesakes")};
  const nlohmann::json result =
      workspace
          .check_local(flags + Words{"--collector",
                                     "default,processes,ram,amdgpu,mig,storage,disks", "--format",
                                     "json"})
          .json();
  EXPECT_EQ(result["collectors"]["ram"]["instances"]["one"]["own"], 7);
  EXPECT_EQ(result["collectors"]["amdgpu"]["instances"]["one"]["own"], 7);
  EXPECT_FALSE(result["collectors"].contains("amdgpu-log"));
  EXPECT_EQ(result["collectors"]["mig"]["outcome"], "ok");
  EXPECT_TRUE(result["collectors"].contains("disks"));
  EXPECT_EQ(result["alerts"].at(0)["collector"], "storage");
  EXPECT_THAT(workspace.gpusonde({"describe", "--plugin", module_path("namesakes")}).err,
              HasSubstr("takes the place of 'disks' for the watch 'disk-full'"));
  EXPECT_THAT(workspace.check_local(flags + Words{"--collector", "amdgpu-log"}).out,
              HasSubstr("takes the place of gpusonde's own 'amdgpu-log'"));
}

TEST(PluginAbi, AUsersWatchKeepsTheNameThatALaterWatchHas) {
  const Workspace workspace;
  for (const std::string name : {"disk-full", "lustre-connection"}) {
    const std::string path = "watch:" + name;
    const Ended ended = workspace.check_local(
        kOnlyGpus + Words{"--set", path + ":kind=above", "--set", path + ":output=temperature",
                          "--set", path + ":warning=1"});
    EXPECT_THAT(ended.out, StartsWith("GPU WARNING - " + name));
  }
}

TEST(PluginAbi, SettingsForABrokenPluginStopNothingElse) {
  const Workspace workspace;
  const std::string program = copy_program(workspace);
  std::filesystem::copy(module_path("misnamed"), workspace.path("tree/lib/gpusonde/odd.so"));
  const std::string config = workspace.write(
      "site.toml",
      "collectors = 'gpus'\ncollector.follower.interval = '5m'\nwatch.odd.runs = 2\n"
      "watch.mine = {kind = 'above', output = 'heat', warning = 1}\n"
      "watch.warm = {kind = 'above', output = 'temperature', warning = 1}\n"
      "[[probe]]\nhosts = ['a']\ncollectors = ['gpus', 'need_less']\n[[probe]]\nhosts = ['b']\n");
  const Words check{program, "check", "--local", "--config", config, "--format", "json", "-H"};

  const nlohmann::json other = workspace.run(check + Words{"b"}).json();
  EXPECT_EQ(other["alerts"][0]["watch"], "warm");
  EXPECT_THAT(other.dump(), testing::AllOf(HasSubstr("odd.so"), HasSubstr("'watch:odd:runs'")));
  const nlohmann::json own = workspace.run(check + Words{"a", "--no-watch", "warm"}).json();
  EXPECT_EQ(own["status"], "unknown");
  EXPECT_EQ(own["collectors"]["gpus"]["outcome"], "ok");
  EXPECT_THAT(own["collectors"]["need_less"].value("message", ""),
              HasSubstr("collector 'need_less'"));

  const Words plain = Words{program, "check", "--local"} + kOnlyGpus;
  EXPECT_EQ(workspace.run(plain + Words{"--no-watch", "odd", "--set", "watch:odd:runs=2"}).code, 0);
  EXPECT_EQ(workspace.run(plain + Words{"--watch", "odd"}).code, 3);
  EXPECT_EQ(workspace.run(plain + Words{"--set", "watch:hott:critical=20"}).code, 3);
}

TEST(PluginAbi, WithoutThePluginThatFindsCardsNoHostIsWell) {
  const Workspace workspace;
  const std::string program = copy_program(workspace);
  workspace.write("tree/lib/gpusonde/nvidia.so", "text");
  const Ended ended = workspace.run({program, "check", "--local"});
  EXPECT_EQ(ended.code, 3);
  EXPECT_THAT(ended.out, HasSubstr("nvidia.so"));
}

TEST(Install, TheTreeWorksAfterItIsMoved) {
  if (IS_SANITIZED) GTEST_SKIP() << "Other programs cannot link a sanitized library.";
  Workspace workspace;
  const auto succeeds = [&](const Words& command) {
    const Ended ended = workspace.run(command);
    EXPECT_EQ(ended.code, 0) << ended.out << ended.err;
    return ended.out;
  };
  succeeds({CMAKE_PROGRAM, "--install", BINARY_DIR, "--prefix", workspace.path("first")});
  const std::string prefix = workspace.path("moved");
  std::filesystem::rename(workspace.path("first"), prefix);
  succeeds({prefix + "/bin/check_gpusonde", "--local"});

  const std::string examples = prefix + "/share/doc/gpusonde/examples";
  succeeds({CMAKE_PROGRAM, "-G", "Ninja", "-S", examples, "-B", workspace.path("b"),
            "-DCMAKE_PREFIX_PATH=" + prefix});
  succeeds({CMAKE_PROGRAM, "--build", workspace.path("b")});
  EXPECT_THAT(succeeds({workspace.path("b/host")}), HasSubstr(uuid(1)));

  workspace.environment["PKG_CONFIG_PATH"] = prefix + "/lib/pkgconfig";
  succeeds({"sh", "-c",
            "cc -shared -fPIC $(pkg-config --cflags gpusonde) " + examples +
                "/collector/loadavg.c -o $(pkg-config --variable=plugindir gpusonde)/loadavg.so"});
  succeeds({prefix + "/bin/gpusonde", "check", "--local", "--collector", "loadavg"});

  std::filesystem::remove_all(prefix + "/lib/gpusonde");
  EXPECT_THAT(workspace.run({prefix + "/bin/check_gpusonde", "--local"}).out,
              HasSubstr("There is no plugin in"));
}

}  // namespace
}  // namespace gpusonde::test
