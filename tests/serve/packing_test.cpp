// Replies that the target compresses for a server, through a real sshd.
#include <csignal>

#include "base/files.hpp"
#include "base/gzip.hpp"
#include "support/property.hpp"
#include "support/served.hpp"

namespace gpusonde::test {
namespace {

class PackedReplies : public ServeTest {
 protected:
  // The log is long enough to be worth compressing in every run.
  PackedReplies() {
    workspace.write("bin/dmesg", R"(#!/bin/sh
seq 90 | sed 's/.*/[&.0] NVRM: Xid (PCI:0000:1b:00): 79, GPU has fallen off the bus./')");
  }

  void set_gzip(const std::string& code) const {
    workspace.write("bin/gzip", "#!/bin/sh\necho >>" + workspace.path("packed") + "\n" + code);
  }
  size_t packed() const { return workspace.has("packed") ? workspace.read("packed").size() : 0; }
  Words flags() const { return config() + Words{"--collector", "gpus,xid"}; }
  static void expect_the_xid(const Served& served) {
    EXPECT_TRUE(served.comes_to({"ws01 xid critical"}));
    EXPECT_TRUE(served.polls());
    EXPECT_EQ(served.metric("gpusonde_host_up"), 1);
  }
};

TEST_F(PackedReplies, ComeWholeThroughAReloadAndNeverForACheck) {
  set_gzip("exec /bin/gzip");
  EXPECT_THAT(sshd.check({"--collector", "xid"}).out, HasSubstr("Xid 79"));
  EXPECT_EQ(packed(), 0);
  const Served served(workspace, flags());
  expect_the_xid(served);
  served.process.signal(SIGHUP);
  const size_t before = packed();
  EXPECT_TRUE(eventually([&] { return packed() > before + 5; }));
  expect_the_xid(served);
  EXPECT_EQ(sshd.count_in_log("Accepted publickey"), 2);
}

TEST_F(PackedReplies, AreAskedForAgainAsTheyAreIfGzipSpoilsThem) {
  int folder = 0;
  for (const char* code : {"exit 1", "exec cat", "/bin/gzip | head -c 50", "/bin/gzip; echo Hi",
                           "cat >/dev/null; head -c 50000000 /dev/zero | /bin/gzip"}) {
    SCOPED_TRACE(code);
    set_gzip(code);
    const size_t at_start = packed();
    const Served served(workspace, flags(), "data" + std::to_string(++folder));
    expect_the_xid(served);
    const size_t tries = packed();
    EXPECT_GT(tries, at_start);
    EXPECT_TRUE(served.polls());
    EXPECT_EQ(packed(), tries);
  }
}

// A child that outlives the kill and keeps stdout stands in for a read that cannot be killed.
TEST_F(PackedReplies, LeaveTheCardsInSightBesideAReadThatNeverEnds) {
  set_gzip("exec /bin/gzip");
  workspace.write("bin/grep", R"(#!/bin/sh
case $* in *counters*) setsid sleep 12 & wait;; *) exec /bin/grep "$@";; esac)");
  const Served served(workspace, config() + Words{"--collector", "gpus,rdma", "-t", "8"});
  EXPECT_TRUE(eventually([&] { return served.metric("gpusonde_gpu_temperature_celsius") > 0; }));
}

TEST_F(PackedReplies, AreBoundedOnceUnpacked) {
  set_gzip("exec /bin/gzip");
  workspace.write("bin/dmesg",
                  "#!/bin/sh\nprintf 'NVRM: Xid '; head -c 20000000 /dev/zero | tr '\\0' x");
  const Served served(workspace, flags());
  EXPECT_TRUE(served.logs("too-much-output"));
  EXPECT_GT(packed(), 0);
}

TEST_F(PackedReplies, AreNotAskedOfAnOlderKeyLine) {
  set_gzip("exec /bin/gzip");
  std::string line =
      read_file(SOURCE_DIR "/fixtures/authorized-keys/runner-1-all-collectors", "the sample", 8192);
  line.replace(line.find("/opt/stand-in"), 13, workspace.path("bin"));
  workspace.write(".ssh/authorized_keys",
                  line.substr(0, line.rfind("\" ") + 2) + workspace.read("id.pub"));
  expect_the_xid(Served(workspace, flags()));
  EXPECT_EQ(packed(), 0);
}

TEST(ServeProperty, GzipGivesBackAllOrNothing) {
  EXPECT_TRUE(holds([] {
    std::string text;
    for (size_t n = below(40); n > 0; --n) text += any_bytes() + std::string(below(500), 'x');
    const std::string packed = Gzip(Gzip::Direction::kPack).add(text, true);
    RC_ASSERT(Gzip::unpack(packed, text.size()) == text);
    RC_ASSERT(text.empty() || !Gzip::unpack(packed, below(text.size())));
    RC_ASSERT(!Gzip::unpack(packed + packed, 1U << 30U));
    RC_ASSERT(Gzip::unpack(damaged(packed), 1U << 30U).value_or(text) == text);
    RC_ASSERT(!Gzip::unpack(packed.substr(0, below(packed.size())), 1U << 30U));
  }));
}

}  // namespace
}  // namespace gpusonde::test
