// Another vendor's cards in every view, alone and beside NVIDIA's.
#include "support/other_vendor.hpp"

#include "support/served.hpp"

namespace gpusonde::test {
namespace {

using testing::ContainsRegex;

class OtherVendor : public ServeTest, public testing::WithParamInterface<bool> {
 protected:
  OtherVendor() {
    install_acme(workspace);
    workspace.set_rows(unused_row(0));
    if (is_alone()) std::filesystem::remove(workspace.path("bin/nvidia-smi"));
  }

  static bool is_alone() { return GetParam(); }
  static std::string collectors() { return is_alone() ? "acme" : "gpus,acme"; }

  Words flags() const {
    return {
        "--config",
        workspace.write(
            "own.toml",
            fmt::format(
                "version = 1\ninterval = 0.2\ntimeout = 20\nplugins = ['{}']\ncollectors = '{}'\n"
                "[[probe]]\nhosts = ['ws01']\n",
                kAcmePlugin, collectors()))};
  }
  Ended view(const Words& arguments) const { return workspace.gpusonde(arguments + flags()); }
  Ended check(const Words& arguments) const {
    return view(Words{"check", "-H", "ws01"} + arguments);
  }
};

INSTANTIATE_TEST_SUITE_P(Devices, OtherVendor, testing::Bool(),
                         [](const auto& one) { return one.param ? "alone" : "beside_nvidia"; });

TEST_P(OtherVendor, IsInStatusFreeAndWho) {
  const Ended status = view({"status"});
  EXPECT_EQ(status.code, 0) << status.out << status.err;
  EXPECT_THAT(status.out, ContainsRegex("Rocket +90% .* busy +wile"));
  EXPECT_THAT(status.out, ContainsRegex("Rocket-Half .* free"));
  EXPECT_THAT(status.out,
              HasSubstr(is_alone() ? "3 GPUs: 2 free, 1 busy" : "4 GPUs: 3 free, 1 busy"));
  const std::string offers = view({"free"}).out;
  EXPECT_THAT(offers, HasSubstr("ACME_DEVICES=acme0,acme2.a\n"));
  EXPECT_EQ(offers.find("CUDA_VISIBLE_DEVICES=" + uuid(0) + "\n") == std::string::npos, is_alone());
  EXPECT_EQ(view({"free", "--count", "3"}).code, 1);
  EXPECT_THAT(view({"who"}).out, ContainsRegex("wile +1 "));
}

TEST_P(OtherVendor, IsInEveryFormatOfCheck) {
  EXPECT_THAT(check({}).out, HasSubstr(is_alone() ? "OK - 3 GPUs," : "OK - 4 GPUs,"));
  for (const auto& [format, words] : std::map<std::string, std::string>{
           {"nagios", "acme1_temp=61;80;90"},
           {"table", "Rocket-Half"},
           {"json", R"({"id":"acme2.a","kind":"partition","parent":"acme2","vendor":"acme")"},
           {"zabbix", R"({"uuid":"acme1","short":"acme1","present":1,"level":0)"},
           {"checkmk", R"(0 "GPU acme2.a" gpu_busy=0)"},
           {"influx", "gpusonde_gpu,host=ws01,uuid=acme1 "},
           {"prometheus", R"(gpusonde_gpu_temperature_celsius{host="ws01",uuid="acme1"} 61)"}})
    EXPECT_THAT(check({"--format", format}).out, HasSubstr(words)) << format;
  const std::string own = R"(gpusonde_gpu_temperature_celsius{host="ws01",uuid=")" + uuid(0);
  EXPECT_EQ(check({"--format", "prometheus"}).out.find(own) == std::string::npos, is_alone());
}

TEST_P(OtherVendor, TakesTheSameThresholdsAndAPartitionGoesWithItsCard) {
  const Ended warm = check({"-w", "41", "-c", "99", "--gpu", "*me2", "--format", "json"});
  EXPECT_EQ(warm.code, 1);
  const auto devices = nlohmann::json::parse(warm.out)["devices"];
  ASSERT_EQ(devices.size(), 2);
  EXPECT_EQ(devices[1]["state"], "sick");

  put("bin/acme", "device acme2 - Rocket 0 10 16384 95\ndevice acme2.a acme2 Half 0 5 8192 42\n");
  EXPECT_THAT(view({"status"}).out, ContainsRegex("Half .* hot"));
  EXPECT_THAT(view({"free"}).out, Not(HasSubstr("ACME")));
  EXPECT_THAT(check({"--format", "checkmk", "--runs", "1"}).out, HasSubstr(R"(2 "GPU acme2.a")"));
}

TEST_P(OtherVendor, IsNotOfferedWholeWhenItsOnlyPartitionIsIgnored) {
  EXPECT_THAT(view({"free", "--ignore", "*me2.a"}).out, HasSubstr("ACME_DEVICES=acme0\n"));
}

TEST_P(OtherVendor, HasNoFreePartitionOnACardThatAProcessHolds) {
  put("bin/acme", kAcmeDevices + "process acme2/78 acme2 wile 900\n");
  EXPECT_THAT(view({"free"}).out, HasSubstr("ACME_DEVICES=acme0\n"));
}

TEST_P(OtherVendor, WhoseProgramFailsLeavesTheOtherCardsFree) {
  ASSERT_EQ(view({"status"}).code, 0);
  std::filesystem::remove(workspace.path("bin/acme"));
  const Ended status = view({"status"});
  EXPECT_EQ(status.code, 3);
  EXPECT_THAT(status.out, HasSubstr(is_alone() ? "3 GPUs: 0 free, 0 busy, 3 unknown"
                                               : "4 GPUs: 1 free, 0 busy, 3 unknown"));
}

TEST_P(OtherVendor, IsInTheServersAnswersAndKeepsItsModelAndHoldersWhenLost) {
  const Served served(workspace, flags() + Words{"--collector", collectors() + ",acme-jobs"});
  ASSERT_TRUE(eventually([&] { return !served.api("usage?user=wile").empty(); }));
  EXPECT_EQ(served.api("history?gpu=acme1").at(0)["temperature_celsius"], 61);
  EXPECT_EQ(served.api("gpus/acme2.a")["parent"], "acme2");
  EXPECT_EQ(served.metric(R"(gpusonde_gpu_present{host="ws01",uuid="acme0"})"), 1);
  // This client has not loaded the plugin.
  EXPECT_THAT(workspace.gpusonde({"free", "--server", served.url()}).out,
              HasSubstr("ACME_DEVICES=acme0,acme2.a"));

  put("bin/acme", "device acme0 - Rocket 0 10 16384 40\nlost acme1\n");
  ASSERT_TRUE(served.comes_to({"ws01 fault critical"}));
  const auto lost = served.api("gpus/acme1");
  EXPECT_EQ(lost["presence"], "gone");
  EXPECT_EQ(lost["model"], "Rocket");
  EXPECT_EQ(lost["users"], nlohmann::json({"wile"}));
  EXPECT_THAT(workspace.gpusonde({"status", "--server", served.url()}).out,
              ContainsRegex("Rocket .* fault +was wile"));
}

TEST(Templates, ThatAreActiveAreNeitherRunNorInAKeyLine) {
  const Workspace workspace;
  const Words plugin{"--plugin", kAcmePlugin, "--collector", "acme-burner"};
  EXPECT_THAT(workspace.gpusonde(Words{"check", "--local"} + plugin).out,
              HasSubstr("which its manifest does not allow"));
  const std::string line =
      workspace.gpusonde(Words{"authorized-key", workspace.make_key("id") + ".pub"} + plugin).out;
  EXPECT_THAT(line, HasSubstr("acme-smi"));
  EXPECT_THAT(line, Not(HasSubstr("acme-burn")));
}

TEST(Templates, ThatAreStuckHoldUpOnlyThoseOfTheirHangDomain) {
  const Workspace workspace;
  install_acme(workspace);
  // With a timeout that kills nothing, the program is as stuck as a process in a driver.
  for (const auto& [name, code] : std::map<std::string, std::string>{
           {"timeout", "shift 3; exec \"$@\""},
           {"acme-smi", "echo >>${0%/*}/starts; exec setsid sleep 12"}})
    std::filesystem::permissions(workspace.write("bin/" + name, "#!/bin/sh\n" + code + "\n"),
                                 std::filesystem::perms::owner_all);
  const auto check = [&](const std::string& collector) {
    return workspace.gpusonde(
        {"check", "--local", "--plugin", kAcmePlugin, "--collector", collector, "-t", "2"});
  };
  EXPECT_EQ(check("acme").code, 3);
  EXPECT_EQ(check("gpus").code, 0);
  EXPECT_EQ(check("acme").code, 3);
  EXPECT_EQ(workspace.read("bin/starts"), "\n");
}

}  // namespace
}  // namespace gpusonde::test
