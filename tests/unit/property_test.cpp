// Seeded random tests of the parsers and the hysteresis machine.

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

#include "base/host_range.hpp"
#include "base/text.hpp"
#include "config/config_file.hpp"
#include "config/host_list.hpp"
#include "model/devices.hpp"
#include "output/formats/json.hpp"
#include "output/formats/nagios.hpp"
#include "remote/runner_frames.hpp"
#include "remote/ssh/known_hosts.hpp"
#include "support/property.hpp"
#include "support/scripted_host.hpp"

namespace gpusonde::test {
namespace {

// Whether a level is raised, from the whole history of runs that could look.
bool naive_is_raised(const std::vector<Level>& seen, Level level, size_t runs, size_t clear_runs) {
  for (size_t end = seen.size(); end > 0; --end) {
    const auto last_all = [&](size_t count, bool breach) {
      return end >= count && std::all_of(seen.data() + end - count, seen.data() + end,
                                         [&](Level one) { return (one >= level) == breach; });
    };
    if (last_all(runs, true)) return true;
    if (last_all(clear_runs, false)) return false;
  }
  return false;
}

TEST(Property, HysteresisAgreesWithANaiveModel) {
  EXPECT_TRUE(holds([] {
    const size_t runs = 1 + below(4);
    const size_t clear_runs = 1 + below(3);
    ScriptedHost host({fmt::format("watch:hot:runs={}", runs),
                       fmt::format("watch:hot:clear-runs={}", clear_runs)});
    std::vector<Level> seen;
    for (size_t left = below(25); left > 0; --left) {
      const size_t draw = below(7);
      const bool looks = draw < 6;
      const std::array kLevels{Level::kOk,       Level::kWarning,  Level::kWarning,
                               Level::kCritical, Level::kCritical, Level::kCritical};
      const std::array kTemperatures{80, 81, 90, 91, 95, 99};
      if (looks) seen.push_back(kLevels.at(draw));
      const Result result = host.run(looks ? row(0, kTemperatures.at(draw)) : "");
      Strings expected;
      for (const Level level : {Level::kWarning, Level::kCritical}) {
        if (!naive_is_raised(seen, level, runs, clear_runs)) continue;
        expected = {fmt::format("hot {} {}{}", uuid(0), name_of(level), looks ? "" : " stale")};
      }
      RC_ASSERT(alerts_of(result) == expected);
    }
  }));
}

TEST(Property, DamagedRowsAreNeverDroppedInSilenceNorBreakAFormat) {
  EXPECT_TRUE(holds([] {
    ScriptedHost host;
    host.replies["nvidia.help"] = printed(damaged(kNewHelp));
    const Result result = host.run(damaged(rows(3)));
    RC_ASSERT(result.collections[0].records.size() == 3 || result.status != Level::kOk);
    RC_ASSERT(nlohmann::json::accept(format_json(result)));
    const std::string text = format_nagios(result);
    RC_ASSERT(std::count(text.begin(), text.end(), '|') <= 1);
    for (const std::string_view line : lines_of(text)) RC_ASSERT(printable(line, 100000) == line);
  }));
}

TEST(Property, ADamagedListOfProcessesNeverMakesTheCardFree) {
  EXPECT_TRUE(holds([] {
    ScriptedHost host({"collectors=gpus,processes"});
    host.replies["nvidia.apps"] = printed(damaged(uuid(0) + ", 7, 370, /usr/bin/python3\n"));
    host.replies["nvidia.owners"] =
        printed(damaged(" 7 36 alice 0::/slurm/job_1/pod1a2b3c4d-0000\n"));
    const Result result = host.run(unused_row(0));
    RC_ASSERT(devices_of(result).at(0).state != DeviceState::kFree);
    RC_ASSERT(nlohmann::json::accept(format_json(result)));
  }));
}

TEST(Property, PrintableTextIsBoundedValidAndSettled) {
  EXPECT_TRUE(holds([] {
    const size_t limit = below(60);
    const std::string text = printable(any_bytes(), limit);
    RC_ASSERT(text.size() <= limit);
    RC_ASSERT(nlohmann::json::parse(nlohmann::json(text).dump()) == text);
    RC_ASSERT(printable(text, limit) == text);
  }));
}

TEST(Property, FramesGiveTheSameRepliesHoweverTheBytesArrive) {
  EXPECT_TRUE(holds([] {
    std::array<std::string, 2> streams{any_bytes() + "gpusonde-runner 1 boot 12.5\n",
                                       any_bytes() + "gpusonde-runner 1\n"};
    std::vector<Reply> sent;
    const auto marker = [](size_t n) { return fmt::format("{:016x}", 0xABCDEF0123456700 + n); };
    for (size_t left = below(4); left > 0; --left) {
      const std::string mark = marker(sent.size());
      sent.push_back(printed(any_bytes(), static_cast<int>(below(256)), any_bytes()));
      streams[0] += sent.back().out + mark + "\n";
      streams[1] +=
          fmt::format("{0} pid 7\n{1}{0} exit {2}\n", mark, sent.back().err, sent.back().exit_code);
    }
    RunnerFrames frames;
    std::optional<Hello> hello;
    std::vector<Reply> received;
    while (!streams[0].empty() || !streams[1].empty()) {
      const size_t stream = streams[0].empty() || (!streams[1].empty() && below(2) == 1) ? 1 : 0;
      const size_t length = 1 + below(30);
      frames.add(streams.at(stream).substr(0, length), stream == 1);
      streams.at(stream).erase(0, length);
      if (!hello) hello = frames.take_hello();
      while (auto reply = hello ? frames.take_reply(marker(received.size())) : std::nullopt) {
        received.push_back(*reply);
      }
    }
    RC_ASSERT(hello && hello->boot_id == "boot" && hello->uptime_seconds == 12.5);
    RC_ASSERT(received == sent);
  }));
}

TEST(Property, ATranscriptKeepsAnyBytes) {
  EXPECT_TRUE(holds([] {
    const RecordedRun run{
        {Time(), "boot", 5, {}}, {{"a.b 1", "b 1", printed(any_bytes(), 3, any_bytes())}}, {}};
    const Transcript written{"gpu1", {"gpus"}, {{"gpus", {1, "x" + any_bytes()}}}, {}};
    const Transcript read = parse_transcript(transcript_head(written) + transcript_run(run), "t");
    RC_ASSERT(read.memos == written.memos);
    RC_ASSERT(read.runs.at(0).requests.at(0).reply == run.requests[0].reply);
  }));
}

TEST(Property, FoldedHostsExpandToTheSameHosts) {
  EXPECT_TRUE(holds([] {
    std::set<std::string> names;
    for (size_t left = 1 + below(30); left > 0; --left) {
      names.insert(fmt::format("{}{:0{}}{}", Strings{"gpu", "r1n", ""}[below(3)], below(120),
                               1 + below(3), Strings{"", "-ib"}[below(2)]));
    }
    const Strings expanded = expand_hosts(fold_hosts({names.begin(), names.end()}));
    RC_ASSERT(expanded.size() == names.size());
    RC_ASSERT(std::set(expanded.begin(), expanded.end()) == names);
  }));
}

TEST(Property, DamagedFilesAreReadOrRefusedWithAMessage) {
  ScriptedHost host;
  host.run(row(0, 85));
  const std::vector<std::pair<std::string, std::function<void(const std::string&)>>> parsers{
      {state_to_json(host.state), [](const std::string& text) { state_from_json(text); }},
      {"gpusonde-transcript 1\ncollectors gpus\nrun 2026-12-25T03:00:00Z\nuptime 5\nrequest a.b\n"
       "out| x\\x20\\c\nexit 0\nfailure failed hung x\n",
       [](const std::string& text) { parse_transcript(text, "t"); }},
      {"timeout = 5\n[[probe]]\nhosts = [\"gpu[01-12/2]\"]\nwatch.hot.warning = 78\n",
       [](const std::string& text) { parse_config(text, "c"); }},
      {R"({"host": "a", "watch": {"hot": {"model": {"x": {"warning": 7}}, "runs": [1]}}})",
       [&](const std::string& text) {
         Engine(SettingsTree()).compile_own(settings_from_json(text));
       }},
      {"# a\nme@ws[1-2]:22, [::1]:23\n",
       [](const std::string& text) { HostList().add_file(text, "h"); }},
      {R"({"_meta": {"hostvars": {"a": {"ansible_port": 2, "ansible_ssh_common_args": "-J b"}}}, "g": {"hosts": ["a"]}})",
       [](const std::string& text) { HostList().add_file(text, "h"); }},
      {R"(IdentityFile = "a b\" c" 'd' # e)",
       [](const std::string& text) { ssh_config::parse_directive(text); }},
      {"r[1-2]n[01-04,7]-ib,[::1]:22", [](const std::string& text) { expand_hosts(text); }}};
  EXPECT_TRUE(holds([&] {
    for (const auto& [sample, parse] : parsers) {
      try {
        parse(damaged(sample));
      } catch (const UserError& error) {
        RC_ASSERT(printable(error.what(), 5000) == error.what());
      }
    }
  }));
}

TEST(Property, DamagedKnownHostsNeverVouchForAnotherKey) {
  EXPECT_TRUE(holds([] {
    ssh::KnownHosts index;
    index.add_lines(
        damaged("gpu*,!gpu9 ssh-ed25519 AAAA\n@revoked * ssh-rsa BBBB\n"
                "|1|AAAAAAAAAAAAAAAAAAAAAAAAAAA=|AAAAAAAAAAAAAAAAAAAAAAAAAAA= ssh-rsa CCCC\n"));
    RC_ASSERT(!index.vouches_for("gpu1", "DDDD"));
    RC_ASSERT(index.vouches_for("gpu1", "AAAA") <= !index.entries_for("gpu1").empty());
  }));
}

}  // namespace
}  // namespace gpusonde::test
