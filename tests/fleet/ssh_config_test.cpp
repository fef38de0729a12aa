// The user's ssh configuration, with `ssh -G` as the oracle.
#include <random>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "config/ssh/resolver.hpp"
#include "support/workspace.hpp"

namespace gpusonde::test {
namespace {

class SshConfig : public testing::Test {
 protected:
  SshTarget resolve(const std::string& host, const std::string& user = "") const {
    SshTarget target;
    target.config_file = workspace.path("config");
    target.user = user;
    ssh_config::Resolver().complete(target, host);
    return target;
  }

  void expect_as_ssh(const std::string& host, const std::string& user = "") const {
    SCOPED_TRACE(host + " in\n" + workspace.read("config"));
    const Ended oracle = workspace.run(Words{"ssh", "-G", "-F", workspace.path("config")} +
                                       (user.empty() ? Words{host} : Words{"-l", user, host}));
    ASSERT_EQ(oracle.code, 0) << oracle.err;
    std::map<std::string, Words> said;
    for (const std::string& line : split(oracle.out, "\n")) {
      const std::string value = line.substr(line.find(' ') + 1);
      if (!value.starts_with("~/.ssh/")) said[line.substr(0, line.find(' '))].push_back(value);
    }
    const SshTarget ours = resolve(host, user);
    const auto listed = [](const std::string& value) {
      return value.empty() ? Words() : Words{value};
    };
    EXPECT_EQ(listed(ours.address), said["hostname"]);
    EXPECT_EQ(listed(ours.user), said["user"]);
    EXPECT_EQ(listed(std::to_string(ours.port)), said["port"]);
    EXPECT_EQ(listed(ours.host_key_alias), said["hostkeyalias"]);
    EXPECT_EQ(listed(ours.identities_only ? "yes" : "no"), said["identitiesonly"]);
    EXPECT_EQ(listed(ours.jump ? ours.jump_hosts : ""), said["proxyjump"]);
    EXPECT_EQ(listed(ours.proxy_command), said["proxycommand"]);
    EXPECT_EQ(ours.configured_identities, said["identityfile"]);
    EXPECT_EQ(ours.certificates, said["certificatefile"]);
    if (said["userknownhostsfile"].at(0).starts_with("/k/")) {
      EXPECT_EQ(ours.usual_known_hosts.front(), said["userknownhostsfile"].at(0));
    }
  }

  bool needs_ssh() const { return ssh_config::Files(workspace.path("config")).needs_ssh(); }

  std::string error_for(const std::string& config) const {
    workspace.write("config", config);
    try {
      resolve("ws01");
    } catch (const UserError& error) {
      return error.what();
    }
    return "no error";
  }

  Workspace workspace;
};

TEST_F(SshConfig, AnOrdinaryFileIsReadAsSshReadsIt) {
  workspace.write("more/a.conf", "Port 2201\nHost gpu*\n  User included\n  Port 2202\n");
  workspace.write("config", fmt::format(R"(
Host ws01 lab
  HostName=%h.Lab.example   # a comment
  IdentityFile "/keys/with space"
  Include {}/more/*.conf
  HostKeyAlias Shared
Host gpu* !gpu9
  ProxyJump me@bastion:2222
  ProxyCommand never
  CertificateFile /keys/a-cert.pub
Match host *.lab.example user admin
  IdentitiesOnly yes
Host *
  user   fallback
  IdentityFile /keys/all
  UserKnownHostsFile /k/%h_%p_%r_%n_%k_%u_%i_%L_%%
)",
                                        workspace.path()));
  EXPECT_FALSE(needs_ssh());
  for (const char* host : {"ws01", "lab", "WS01", "gpu1", "gpu9", "other", "::1"}) {
    expect_as_ssh(host);
    expect_as_ssh(host, "admin");
  }
}

TEST_F(SshConfig, SeededRandomFilesAreReadAsSshReadsThem) {
  const Words lines{"Host a",
                    "Host a b",
                    "Host *",
                    "Host ? !b",
                    "Host b*",
                    "Match all",
                    "Match host x*",
                    "Match originalhost a,b",
                    "Match !user one",
                    "Match user two host b",
                    "HostName x%h",
                    "HostName y",
                    "User one",
                    "USER=two",
                    "Port 1",
                    "port = 2",
                    "IdentityFile /k1",
                    "IdentitiesOnly yes",
                    "IdentitiesOnly no",
                    "HostKeyAlias z",
                    "ProxyCommand nc a 1",
                    "ProxyCommand none",
                    "# x",
                    "",
                    "Include " + workspace.path("part")};
  std::mt19937 random(20261225);
  const auto file = [&](size_t choices) {
    std::string text;
    bool has_key = false;
    for (int n = 0; n < 10; ++n) {
      const std::string& line = lines[random() % choices];
      if (line.starts_with("IdentityFile") &&
          (std::exchange(has_key, true) || choices < lines.size()))
        continue;
      text += line + "\n";
    }
    return text;
  };
  for (int round = 0; round < 60 && !HasFailure(); ++round) {
    SCOPED_TRACE(workspace.read(
        workspace.write("part", file(lines.size() - 1)).substr(workspace.path().size() + 1)));
    workspace.write("config", file(lines.size()));
    ASSERT_FALSE(needs_ssh());
    for (const char* host : {"a", "b", "bb"}) expect_as_ssh(host);
  }
}

TEST_F(SshConfig, MatchExecIsLeftToSsh) {
  workspace.write(
      "config",
      "Match exec \"test %h = ws01\"\n  Port 2222\n  IdentityFile \"/a b\"\nHost *\n  User me\n");
  EXPECT_TRUE(needs_ssh());
  EXPECT_EQ(resolve("ws01").port, 2222);
  EXPECT_EQ(resolve("ws01").configured_identities, Words{"/a b"});
  EXPECT_EQ(resolve("ws02").port, 22);
}

TEST_F(SshConfig, WhatSshHasExpandedIsNotExpandedAgain) {
  workspace.write("config", "Match final all\nHost *\nHostName fe80::1%%lo\n");
  EXPECT_EQ(resolve("ws01").address, "fe80::1%lo");
}

TEST_F(SshConfig, TokensThatOnlyNewerReleasesTakeAreLeftToSsh) {
  for (const char* line : {"Include /nonexistent/%h\n", "User ${USER}\n"}) {
    workspace.write("config", line);
    EXPECT_TRUE(needs_ssh()) << line;
  }
}

TEST_F(SshConfig, AsPeopleSaveIt) {
  workspace.write(
      "config", "\xEF\xBB\xBFhOsT ws01 \r\n\r\n\t# note\r\n\tPORT\t2222  \r\n  hostname = 'real' ");
  EXPECT_EQ(resolve("ws01").place(), "real port 2222");
}

TEST_F(SshConfig, ChainsOfJumpsAndTheirOwnSettings) {
  workspace.write("config",
                  "Host ws01\n ProxyJump one,me@two:23\nHost one\n User first\n ProxyJump zero\n");
  const SshTarget target = resolve("ws01");
  EXPECT_EQ(target.jump->user + "@" + target.jump->place(), "me@two port 23");
  EXPECT_EQ(target.jump->jump->user, "first");
  EXPECT_EQ(target.jump->jump->jump->address, "zero");
}

TEST_F(SshConfig, WhatCannotBeFollowedIsNamed) {
  EXPECT_THAT(error_for("Host *\n Hostnmae x\n"), HasSubstr("'Hostnmae x' at line 2"));
  EXPECT_THAT(error_for("Port http2\n"), HasSubstr("'port http2'"));
  EXPECT_THAT(error_for("User\n"), HasSubstr("line 1"));
  EXPECT_THAT(error_for("User \"me\n"), HasSubstr("quote"));
  EXPECT_THAT(error_for("IdentityFile /k/%C\n"), HasSubstr("% token"));
  EXPECT_THAT(error_for("IdentityFile /k/%\n"), HasSubstr("% token"));
  EXPECT_THAT(error_for("RevokedHostKeys /r\n"), HasSubstr("revokedhostkeys"));
  EXPECT_THAT(error_for("ProxyJump bastion\n"), HasSubstr("circle"));
  EXPECT_THAT(error_for("Include " + workspace.path("config") + "\n"),
              HasSubstr("includes itself"));
}

}  // namespace
}  // namespace gpusonde::test
