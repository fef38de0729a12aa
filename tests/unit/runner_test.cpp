// The runner's text, under each sh that a target may have.
#include <filesystem>

#include "base/gzip.hpp"
#include "base/text.hpp"
#include "remote/request.hpp"
#include "remote/runner_script.hpp"
#include "remote/stuck_process.hpp"
#include "support/ssh_server.hpp"

namespace gpusonde::test {
namespace {

Template template_of(const std::string& id, const std::string& words, bool reads_files = false) {
  Template pattern;
  pattern.id = id;
  pattern.words = split(words, " ");
  pattern.reads_files = reads_files;
  return pattern;
}

class Runner : public testing::TestWithParam<std::string> {
 protected:
  // What it prints on stdout for one request, or "refused".
  std::string ask(const std::string& request) const {
    const Words shell =
        GetParam() == "busybox" ? Words{unpacked("busybox"), "sh"} : Words{GetParam()};
    const Ended ended = workspace.run(shell + Words{"-c", runner_script({&echo, &file}, {})},
                                      "abc123 5 " + request + "\n");
    if (ended.err.find("abc123 refused") != std::string::npos) return "refused";
    const size_t start = ended.out.find('\n') + 1;
    return ended.out.substr(start, ended.out.rfind("abc123\n") - start);
  }

  Workspace workspace;
  Template echo = template_of("t.echo", "echo {digits} --f={fields} {segment} {1}");
  Template file = template_of("t.file", workspace.path("open/{segment}/*.txt"), true);
};

TEST_P(Runner, FillsInValidArguments) {
  EXPECT_EQ(ask("t.echo 12 a.b,C_d 0000:1e:00.0"), "12 --f=a.b,C_d 0000:1e:00.0 12\n");
  const std::string path = workspace.write("open/a/x.txt", "one\ntwo");
  EXPECT_EQ(ask("t.file a"), path + ":one\n" + path + ":two\n");
}

TEST_P(Runner, CompressesAReplyWhenAsked) {
  EXPECT_EQ(Gzip::unpack(ask("+t.echo 1 a b"), 100), "1 --f=a b 1\n");
  for (const char* request : {"+t.echo 1 a ..", "++t.echo 1 a b", "+", "+*"})
    EXPECT_EQ(ask(request), "refused") << request;
}

TEST_P(Runner, RefusesWhatTheClientWouldRefuse) {
  for (const std::string& arguments : Words{"",
                                            "1",
                                            "1 a",
                                            "1 a b c",
                                            "1 a b c d e",
                                            "x a b",
                                            "-1 a b",
                                            "1 -f b",
                                            "1 a -f",
                                            "1 a ..",
                                            "1 a .",
                                            "1 .. b",
                                            "1 a a/b",
                                            "1 a /etc",
                                            "1 a *",
                                            "1 * b",
                                            "1 a;id b",
                                            "1 $(id) b",
                                            "1 `id` b",
                                            "1 a\\ b",
                                            "1 a>x b",
                                            "1 a=b c",
                                            "1 \xc3\xa4 b",
                                            "1 a [a-z]",
                                            "1 a ~",
                                            "1 " + std::string(4001, 'a') + " b"}) {
    EXPECT_EQ(ask("t.echo " + arguments), "refused") << arguments;
    EXPECT_FALSE(accepts_arguments(echo, arguments)) << arguments;
  }
  for (const char* request : {"t.file ..", "t.file a/../..", "t.*", "*", "t.echo/xxx", "id"}) {
    EXPECT_EQ(ask(request), "refused") << request;
  }
}

INSTANTIATE_TEST_SUITE_P(Shells, Runner, testing::Values("dash", "bash", "busybox"),
                         [](const auto& shell) { return shell.param; });

TEST(RunnerText, TemplatesThatWouldNeedQuotingAreRefused) {
  EXPECT_EQ(template_flaw(template_of("a.b", "prog --x={fields} -i {digits}")), "");
  for (const char* words :
       {"prog; id", "prog $HOME", "{segment}", "prog 'x'", "prog {text}", "prog *"}) {
    EXPECT_NE(template_flaw(template_of("a.b", words)), "") << words;
  }
  EXPECT_NE(template_flaw(template_of("a.b", "{segment}/x", true)), "");
  EXPECT_NE(template_flaw(template_of("a)b", "prog")), "");
  EXPECT_THAT(template_flaw(template_of("a.b_c", "prog")), HasSubstr("'a.b_c' has '_'"));
  EXPECT_THAT(template_flaw(template_of("a.b", "prog \u2013x")), HasSubstr("has U+2013"));
}

TEST(StuckProcess, IsFoundByIdOrGroupButNotAsAZombieOrALaterProcess) {
  const StuckProcess stuck{700, "boot", 50};
  const auto stat = [](int id, const char* state, int group, int start_ticks) {
    return fmt::format("{} (a) b) {} 1 {} 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 {} 0\n", id, state, group,
                       start_ticks);
  };
  EXPECT_TRUE(is_still_stuck(stuck, stat(700, "D", 3, 2000)));
  EXPECT_TRUE(is_still_stuck(stuck, stat(701, "D", 700, 2000)));
  EXPECT_FALSE(is_still_stuck(stuck, stat(700, "Z", 700, 2000)));
  EXPECT_FALSE(is_still_stuck(stuck, stat(700, "S", 700, 9000)));
  EXPECT_FALSE(is_still_stuck(stuck, stat(5, "S", 5, 700)));
}

}  // namespace
}  // namespace gpusonde::test
