// A server's runs, in which a collector may take over what it gave in the last one.
#include "output/formats/json.hpp"
#include "support/machine.hpp"

namespace gpusonde::test {
namespace {

const Strings kRepeating{"collectors=gpus,nvlink,inventory"};

Result run_as_server(Machine& machine) {
  Result result = machine.run();
  result.duration = {};
  machine.last = std::make_shared<const Result>(result);
  return result;
}

using Changes = std::vector<std::function<void(Machine&)>>;

// Makes each change on a host that a server polls, and on one that is checked with a state file.
// Returns in how many runs that collector took over its last result.
size_t expect_like_whole_runs(const Strings& settings, const Changes& changes,
                              const std::string& collector) {
  Machine served(2, settings);
  Machine checked(2, settings);
  size_t repeats = 0;
  for (const auto& change : changes) {
    SCOPED_TRACE(&change - changes.data());
    change(served);
    change(checked);
    for (int run = 0; run < 3; ++run) {
      const size_t inputs = served.last ? served.last->find(collector)->input_hash : 0;
      const Result result = run_as_server(served);
      repeats += inputs != 0 && inputs == result.find(collector)->input_hash ? 1U : 0U;
      checked.state = state_from_json(state_to_json(checked.state));
      Result whole = checked.run();
      whole.duration = {};
      EXPECT_EQ(format_json(result), format_json(whole));
      EXPECT_EQ(state_to_json(served.state), state_to_json(checked.state));
    }
  }
  return repeats;
}

TEST(Repeats, GiveWhatAWholeRunGivesThroughFaultsRebootsAndForget) {
  const std::vector<Strings> up(2, Strings{"26.562", "26.562"});
  const Changes changes{[&](Machine& one) { one.set_links(up); },
                        [](Machine& one) {
                          one.set_links({{"26.562", "down"}, {"26.562", "26.562"}});
                        },
                        [](Machine& one) { one.forget(""); },
                        [&](Machine& one) { one.set_links(up); },
                        [](Machine& one) { one.reboot(10); },
                        [](Machine& one) { one.greeting.uptime_seconds = 1000; },
                        [](Machine& one) { one.greeting.time += std::chrono::days(2); },
                        [](Machine& one) { one.cards.pop_back(); }};
  EXPECT_GE(expect_like_whole_runs(kRepeating, changes, "nvlink"), 3);
}

TEST(Repeats, OfAQuietLogEndWithAnXidARebootOrAnotherCard) {
  const Changes changes{
      [](Machine& one) {
        one.set_links({{"26.562"}, {"26.562"}});
      },
      [](Machine& one) { std::swap(one.cards[0]["pci.bus_id"], one.cards[1]["pci.bus_id"]); },
      [](Machine& one) { one.log = xid_line(50, 1, "79, GPU has fallen off the bus."); },
      [](Machine& one) {
        one.log.clear();
        one.reboot(1000);
      },
      [](Machine& one) { one.dmesg_is_allowed = false; }};
  EXPECT_GE(expect_like_whole_runs({}, changes, "xid"), 2);
}

TEST(Repeats, RememberTheNamesAndHoldersThatACardHadWhenItWasLost) {
  const auto start_job = [](Machine& one, const std::string& user) {
    one.workspace.write("bin/apps", uuid(1) + ", 70, 100, python3\n");
    one.replies["nvidia.owners"] = printed("70 5 " + user + " 0::/\n");
  };
  const Changes changes{
      [&](Machine& one) { start_job(one, "ada"); }, [&](Machine& one) { start_job(one, "bob"); },
      [](Machine& one) { one.cards[1]["name"] = "NVIDIA H200"; },
      [](Machine& one) { one.cards.pop_back(); }, [](Machine& one) { one.forget(uuid(1)); }};
  expect_like_whole_runs({"collectors=gpus,processes"}, changes, "gpus");
}

TEST(Repeats, LeaveThePortsDowntimeAsAWholeRunCountsIt) {
  Machine served(0, {"collectors=rdma"});
  Machine checked(0, {"collectors=rdma"});
  const std::string port = "/sys/class/infiniband/mlx5_0/ports/1/";
  size_t repeats = 0;
  Strings seen;
  for (const char state : std::string_view("uuuuuuduuuuudddddddduuuuHuuuuduu")) {
    for (Machine* one : {&served, &checked}) {
      one->files[port + "state"] = state == 'd' ? "1: DOWN" : "4: ACTIVE";
      one->files[port + "rate"] = "400 Gb/sec (4X NDR)";
      if (state == 'H') one->greeting.time += std::chrono::hours(2);
    }
    const auto table = served.last ? served.last->find("rdma")->table : nullptr;
    const Result result = run_as_server(served);
    repeats += table == result.find("rdma")->table ? 1U : 0U;
    Result whole = checked.run();
    whole.duration = {};
    ASSERT_EQ(format_json(result), format_json(whole));
    ASSERT_EQ(served.state, checked.state);
    for (const std::string& alert : alerts_of(result)) seen.push_back(alert);
  }
  EXPECT_GE(repeats, 4);
  EXPECT_THAT(seen, testing::Contains(HasSubstr("critical")));
}

TEST(Repeats, OnlyTheTimeOfARunIsNotWorthStoringAtOnce) {
  Machine machine(1, {"collectors=rdma"});
  const std::string port = "/sys/class/infiniband/mlx5_0/ports/1/";
  machine.files[port + "state"] = "4: ACTIVE";
  machine.files[port + "rate"] = "400 Gb/sec (4X NDR)";
  const auto is_worth_storing = [&] {
    const ProbeState before = machine.state;
    const Result result = machine.run();
    EXPECT_NE(before, machine.state);
    return has_major_change(before, machine.state, result);
  };
  EXPECT_TRUE(is_worth_storing());
  EXPECT_FALSE(is_worth_storing());
  machine.files[port + "rate"] = "800 Gb/sec (4X XDR)";
  EXPECT_TRUE(is_worth_storing());
}

}  // namespace
}  // namespace gpusonde::test
