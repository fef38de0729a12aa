#include "base/host_range.hpp"
#include "config/config_file.hpp"
#include "support/scripted_host.hpp"

namespace gpusonde::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const UserError& error) {
    return error.what();
  }
  return "no error";
}

TEST(Settings, ErrorsNameTheCauseAndTheFix) {
  const std::vector<std::pair<Strings, std::string>> cases{
      {{"watch:hot:warnign=70"}, "Did you mean 'watch:hot:warning'?"},
      {{"watch:hott:warning=70"}, "Did you mean 'hot'?"},
      {{"protocol:ssh:fingerprnt=x"}, "Did you mean 'protocol:ssh:fingerprint'?"},
      {{"port=22"}, "Did you mean 'protocol:ssh:port'?"},
      {{"watch:hot:uuid:GPU-1:warning=70"}, "Did you mean 'watch:hot:instance:GPU-1:warning'?"},
      {{"watch:fault:warning=1"}, "There is no setting 'watch:fault:warning'"},
      {{"watch:hot:warning=95"}, "(95) is above its critical one (90)"},
      {{"watch:hot:model:T4:critical=70"}, "for 'T4' (80) is above"},
      {{"watch:hot:warning=nan"}, "must be a number"},
      {{"watch:hot:host:other:runs=0"}, "from 1 to"},
      {{"protocol:ssh:port=70000"}, "from 1 to 65535"},
      {{"protocol:ssh:fingerprint="}, "ssh-keygen -lf"},
      {{"protocol:ssh:fingerprint=MD5:aa:bb"}, "ssh-keygen -lf"},
      {{"protocol:search-path=/opt/$(id)"}, "absolute directories"},
      {{"watch:missing:expect=0,1"}, "must be UUIDs"},
      {{"watch:missing:expect="}, "must be UUIDs"},
      {{"timeout=0"}, "more than zero"},
      {{"timeout=soon"}, "such as 30"},
      {{"host=monitor@gpu1"}, "give the user with -l"},
      {{"collectors=gpu"}, "Did you mean 'gpus'?"},
      {{"collector:gpus:boot-grace=-1"}, "such as 30"},
      {{"watch:x:kind=above", "watch:x:output=model"}, "must be one of"},
      {{"watch:x:kind=above", "watch:x:output=power"}, "could never raise"},
      {{"nonsense"}, "needs PATH=VALUE"}};
  for (const auto& entry : cases) {
    EXPECT_THAT(error_of([&] { const ScriptedHost host(entry.first); }), HasSubstr(entry.second));
  }
}

TEST(Settings, ASecretGivenByMistakeIsNotRepeated) {
  const std::string error =
      error_of([] { const ScriptedHost host({"protocol:ssh:password=hunter2"}); });
  EXPECT_THAT(error, HasSubstr("protocol:ssh:password-file"));
  EXPECT_THAT(error, testing::Not(HasSubstr("hunter2")));
}

TEST(Settings, JsonAndTomlFillTheSameTree) {
  const SettingsTree from_json = settings_from_json(
      R"({"watch": {"hot": {"warning": 78}}, "protocol:ssh:trust-first": true, "collectors": ["gpus"]})");
  const SettingsTree toml =
      parse_config(
          "\xEF\xBB\xBF"
          "collectors = ['gpus']\r\nwatch.hot.warning = 78\r\n[protocol.ssh]\r\ntrust-first = true",
          "c")
          .defaults;
  ASSERT_EQ(from_json.entries().size(), 3);
  for (const auto& [path, setting] : from_json.entries())
    EXPECT_EQ(toml.entries().at(path).value, setting.value);
}

TEST(Settings, TheSampleConfigurationGivesEachHostItsProbe) {
  const ConfigFile config = read_config(SOURCE_DIR "/fixtures/config/version-1.toml");
  Engine engine{SettingsTree()};
  const auto warning_for = [&](const std::string& host) {
    SettingsTree tree = config.settings_for(host);
    tree.set("host", host, "-H");
    const ProbeSettings settings = engine.compile_own(tree);
    EXPECT_EQ(settings.target.ssh.user, "monitor");
    return settings.collectors->at(0).watches.at(0).rule.warning;
  };
  EXPECT_EQ(warning_for("gpu017"), Threshold::above(78));
  EXPECT_EQ(warning_for("gpu201"), Threshold::above(80));
}

TEST(Settings, ConfigurationErrorsNameTheLine) {
  EXPECT_THAT(error_of([] { parse_config("a = 1\nb = ", "site.toml"); }),
              HasSubstr("line 2 of 'site.toml'"));
  EXPECT_THAT(error_of([] { parse_config("[probe]\nhosts = 'a'", "c"); }), HasSubstr("[[probe]]"));
  EXPECT_THAT(error_of([] { parse_config("version = 2", "c"); }), HasSubstr("Upgrade"));
}

TEST(HostRanges, ExpandAsAnsibleDoes) {
  EXPECT_THAT(expand_hosts("gpu[09:10].lab"), ElementsAre("gpu09.lab", "gpu10.lab"));
  EXPECT_THAT(expand_hosts("a[1:6:2] b[:1]"), ElementsAre("a1", "a3", "a5", "b0", "b1"));
  EXPECT_THAT(expand_hosts("db-[a:b][1:1]:22"), ElementsAre("db-a1:22", "db-b1:22"));
  EXPECT_THAT(expand_hosts("[1::2],[1:2:3:4:5:6:7:8]"), ElementsAre("[1::2]", "[1:2:3:4:5:6:7:8]"));
  for (const char* bad : {"a[3:1]", "a[1:]", "a[01:100:0]", "a[b:a]", "a[a:9]", "a[1:100001]"})
    EXPECT_THAT(error_of([&] { expand_hosts(bad); }), HasSubstr("The host list")) << bad;
}

TEST(HostRanges, ExpandAsSlurmAndClusterShellDo) {
  EXPECT_THAT(expand_hosts("gpu[001-002,010],a[8-10]"),
              ElementsAre("gpu001", "gpu002", "gpu010", "a8", "a9", "a10"));
  EXPECT_THAT(expand_hosts("r[1-2]n[01-02]-ib"),
              ElementsAre("r1n01-ib", "r1n02-ib", "r2n01-ib", "r2n02-ib"));
  EXPECT_THAT(expand_hosts("a[1-6/2] me@[::1]:22"), ElementsAre("a1", "a3", "a5", "me@[::1]:22"));
  EXPECT_EQ(expand_hosts("a[1-100000]").size(), 100000);
  for (const char* bad : {"a[3-1]", "a[1-2", "a1]", "a[]", "a[1-010]", "a[x]", "a[1-100001]",
                          "a[1-999]b[1-999]", "a[1-99999999999999]"}) {
    EXPECT_THAT(error_of([&] { expand_hosts(bad); }), HasSubstr("The host list")) << bad;
  }
}

TEST(HostRanges, Fold) {
  EXPECT_EQ(fold_hosts({"gpu02", "login", "gpu01", "gpu04", "n9", "n10"}),
            "gpu[01-02,04],login,n[9-10]");
}

}  // namespace
}  // namespace gpusonde::test
