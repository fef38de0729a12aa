// Seeded random tests of the parsers behind health, nvlink, xid, inventory, rdma and system.
#include "support/property.hpp"

#include <gpusonde/memo.hpp>

#include "base/text.hpp"
#include "output/compat/inventory.hpp"
#include "output/formats/json.hpp"
#include "output/formats/nagios.hpp"
#include "simulator/fleets.hpp"
#include "support/machine.hpp"

namespace gpusonde::test {
namespace {

// Answers as a simulated server does, through `change`.
void serve(ScriptedHost& host,
           const std::function<void(const std::string&, std::string&)>& change) {
  simulator::Host server = simulator::small_lab().back();
  server.gpus.resize(2);
  server.gpus[0].fault = simulator::GpuFault::kXid;
  host.replies.clear();
  host.answer = [server, change](const Request& request) {
    Reply reply = server.answer(request.pattern->id, request.arguments, 1000);
    change(request.pattern->id, reply.out);
    return reply;
  };
}

void expect_sound(const Result& result) {
  for (const Collection& collection : result.collections) {
    const std::string message = collection.failure ? collection.failure->message() : "";
    RC_LOG() << message;
    // The host says so when a collector breaks the ABI's rules, or throws.
    RC_ASSERT(message.find("its author") == std::string::npos &&
              message.find("std::") == std::string::npos &&
              message.find("basic_string") == std::string::npos);
  }
  RC_ASSERT(nlohmann::json::accept(format_json(result)) &&
            nlohmann::json::accept(views::inventory_json({&result})));
  const std::string text = format_nagios(result);
  RC_ASSERT(std::count(text.begin(), text.end(), '|') <= 1 &&
            text.find('\x1b') == std::string::npos);
}

class DamagedReply : public testing::TestWithParam<std::pair<std::string, std::string>> {};

TEST_P(DamagedReply, BreaksNoRuleAndLeavesNoTraceAfterForget) {
  const auto& [collector, damaged_id] = GetParam();
  ScriptedHost host({"collectors=" + collector});
  serve(host, [](const std::string&, std::string&) {});
  const Strings healthy = alerts_of(host.run());
  EXPECT_TRUE(holds([&, id = damaged_id] {
    host.state = {};
    bool was_asked = false;
    serve(host, [&](const std::string& asked, std::string& out) {
      if (asked == id) out = damaged(out);
      was_asked = was_asked || asked == id;
    });
    expect_sound(host.run());
    RC_ASSERT(was_asked);
    serve(host, [](const std::string&, std::string&) {});
    host.reboot(86400);
    expect_sound(host.run());
    host.forget("");
    host.reboot(86400);
    RC_ASSERT(alerts_of(host.run()) == healthy);
  }));
}

using Pair = std::pair<std::string, std::string>;
INSTANTIATE_TEST_SUITE_P(
    Property, DamagedReply,
    testing::Values(Pair("health", "nvidia.query"), Pair("health", "nvidia.bus"),
                    Pair("health", "nvidia.report"), Pair("health", "nvidia.table"),
                    Pair("health", "nvidia.daemons"), Pair("nvlink", "nvidia.nvlink-ends"),
                    Pair("xid", "nvidia.dmesg-2"), Pair("inventory", "nvidia.nvlink-ends"),
                    Pair("default", "nvidia.query"), Pair("inventory", "nvidia.topology"),
                    Pair("inventory", "nvidia.places"), Pair("inventory", "nvidia.information"),
                    Pair("rdma", "linux.rdma"), Pair("system", "linux.system")),
    [](const auto& given) {
      return given.param.first + "_" + joined(split(given.param.second, ".-"), "_");
    });

TEST(Property, ADamagedMemoBreaksNoRule) {
  for (const std::string collector : {"gpus", "health", "nvlink", "xid", "inventory", "rdma"}) {
    ScriptedHost host({"collectors=" + collector});
    serve(host, [](const std::string&, std::string&) {});
    host.run();
    const ProbeState learned = host.state;
    EXPECT_TRUE(holds([&] {
      host.state = learned;
      std::string& memo = host.state.collectors[collector].memo.text;
      memo = damaged(memo);
      expect_sound(host.run());
    })) << collector;
  }
}

TEST(Property, AMemoKeepsAnyBytes) {
  EXPECT_TRUE(holds([] {
    const std::string name = "n" + any_bytes();
    const std::string key = any_bytes();
    const std::string value = "v" + any_bytes();
    plugin::Entries entries;
    entries[name].set(key, value);
    const std::string text = plugin::entries_text(entries);
    RC_ASSERT(printable(text, 1U << 20U) == text.substr(0, text.size() - 1) + " ");
    RC_ASSERT(plugin::read_entries(text)[name].text(key) == value);
  }));
}

TEST(Memo, AValueOutlivesTheMoveOfACopiedEntry) {
  plugin::Entry original;
  original.add_pairs("a=1");
  auto copy = std::make_unique<plugin::Entry>(original);
  const std::string_view value = copy->text("a");
  const plugin::Entry moved = std::move(*copy);
  copy.reset();
  EXPECT_EQ(value, "1");
  EXPECT_EQ(moved.text("a").data(), value.data());
}

TEST(Property, AMemoLineIsSearchedAsItIsParsed) {
  EXPECT_TRUE(holds([] {
    const Strings keys{"a", "ab", "b", "time", ""};
    std::string pairs;
    for (size_t n = below(16); n > 0; --n)
      pairs += " " + keys[below(keys.size())] + "=" + keys[below(keys.size())];
    if (below(2) == 0) pairs = damaged(pairs);
    plugin::Entry searched;
    searched.add_pairs(pairs);
    plugin::Entry parsed = searched;
    parsed.set("another", "1");
    for (const std::string& key : keys) RC_ASSERT(searched.text(key) == parsed.text(key));
  }));
}

TEST(Property, XidsAreCountedAlikeHoweverTheRunsFall) {
  ScriptedHost host({"collectors=xid"});
  EXPECT_TRUE(holds([&] {
    host.state = {};
    std::map<std::string, int> expected;
    std::string log;
    for (size_t n = 0, count = 1 + below(30); n < count; ++n) {
      const int card = static_cast<int>(below(3));
      const int code = std::array{13, 48, 79}.at(below(3));
      ++expected[fmt::format("{}/xid-{}", address(card), code)];
      for (size_t line = 0, lines = 1 + below(3); line < lines; ++line) {
        log +=
            xid_line(static_cast<double>(10 * n + line + 1), card, fmt::format("{}, words", code));
        host.replies["nvidia.dmesg-2"] = printed(log);
        if (below(4) == 0) host.run();
      }
    }
    const Result result = host.run();
    for (const auto& [instance, count] : expected)
      RC_ASSERT(text_of(result, "xid", instance, "events") == std::to_string(count));
  }));
}

}  // namespace
}  // namespace gpusonde::test
