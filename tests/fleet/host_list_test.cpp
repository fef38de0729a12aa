#include "config/host_list.hpp"

#include <gmock/gmock.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "config/config_file.hpp"
#include "support/workspace.hpp"

namespace gpusonde::test {
namespace {

// Each host with the values of its own settings, or the error.
std::string read(const std::string& text) {
  HostList list;
  try {
    list.add_file(text, "'hosts'");
  } catch (const UserError& error) {
    return error.what();
  }
  std::vector<std::string> hosts;
  for (const ListedHost& host : list.hosts()) {
    hosts.push_back(host.name);
    for (const auto& [path, setting] : host.settings.entries())
      hosts.back() += " " + path.substr(path.rfind(':') + 1) + "=" + setting.value;
  }
  return joined(hosts, "; ");
}

TEST(HostList, UsersPortsAndIpv6) {
  EXPECT_EQ(read("me@ws[1-2]:2222 ::1,[fe80::1%eth0]:23 a@b@c"),
            "ws1 port=2222 user=me; ws2 port=2222 user=me; ::1; fe80::1%eth0 port=23; c user=a@b");
}

TEST(HostList, AsPeopleSaveIt) {
  EXPECT_EQ(read("\xEF\xBB\xBF# rack a\r\n\r\n  ws[01, 02]\t# two\r\nWS01,ws03 "),
            "ws01; ws02; ws03");
  EXPECT_THAT(read(std::string("\xFF\xFEw\0s\0", 6)), HasSubstr("UTF-16"));
}

TEST(HostList, WhatIsNoHostIsNamedWithItsLine) {
  for (const char* bad : {"-oProxyCommand=x", "a;b", "a:0", "a:ssh", "@a", "$(id)", "a[1-"}) {
    EXPECT_THAT(read(std::string("ok\n") + bad), HasSubstr("At line 2 of 'hosts'")) << bad;
  }
  EXPECT_THAT(read("[gpus]\nws01 ansible_port=22\n"), HasSubstr("ansible-inventory --list"));
  EXPECT_THAT(read("a[1-60000]\nb[1-60000]"), HasSubstr("more than 100000"));
}

TEST(HostList, OfAProbeLiesBesideTheConfigurationAndGetsItsSettings) {
  const Workspace workspace;
  workspace.write("rack-a.csv", "Host;Rack\nme@ws[1:2];A\n");
  const ConfigFile config = read_config(workspace.write(
      "site.toml", "[[probe]]\nhosts = 'ws9'\nhosts-file = ['rack-a.csv']\ntimeout = 7\n"));
  ASSERT_EQ(config.probes.at(0).hosts_from_files.size(), 2);
  EXPECT_NE(config.probes[0].hosts_from_files[0].settings.find("protocol:ssh:user"), nullptr);
  for (const char* host : {"WS2", "ws9"})
    EXPECT_NE(config.settings_for(host).find("timeout"), nullptr) << host;
  EXPECT_EQ(config.settings_for("ws3").find("timeout"), nullptr);

  const Ended ended = workspace.gpusonde(
      {"config", "check", workspace.write("site.toml", "[[probe]]\nhosts-file = 'rack-b.csv'\n")});
  EXPECT_THAT(ended.err, testing::AllOf(HasSubstr("line 2 of"), HasSubstr("rack-b.csv")));
  EXPECT_EQ(ended.code, 3);
}

std::string inventory(const std::string& variables) {
  return R"({"_meta": {"hostvars": {"a": )" + variables +
         R"(}}, "all": {"children": ["gpus", "more"]}, "gpus": {"hosts": ["a", "b"]}, "more": {"hosts": ["a"]}})";
}

TEST(HostList, AnAnsibleInventory) {
  EXPECT_EQ(
      read(inventory(
          R"({"ansible_host": "10.0.0.1", "ansible_port": 23, "ansible_user": "me", "ansible_password": "x"})")),
      "a address=10.0.0.1 port=23 user=me; b");
  for (const char* arguments :
       {"-J me@gate", "-Jme@gate", "-o ProxyCommand='ssh -W %h:%p me@gate' -o A=b",
        "-o ProxyJump=me@gate", R"(-o ProxyCommand=\"ssh -W %h:%p -q me@gate\")"}) {
    EXPECT_EQ(read(inventory(std::string(R"({"ansible_ssh_common_args": ")") + arguments + "\"}")),
              "a jump=me@gate; b");
  }
  EXPECT_THAT(read(inventory(R"({"ansible_user": "{{ secret }}"})")),
              testing::AllOf(HasSubstr("ansible_user of 'a'"), testing::Not(HasSubstr("secret"))));
  EXPECT_THAT(read(inventory(R"({"ansible_ssh_common_args": "-o ProxyCommand='nc x 1'"})")),
              HasSubstr("ProxyCommand"));
  EXPECT_THAT(read(inventory("{")), HasSubstr("not valid JSON"));
}

}  // namespace
}  // namespace gpusonde::test
