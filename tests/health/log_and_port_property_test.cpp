// Seeded random tests of the kernel log's odd lines, and of the adapters behind the ports.
#include "support/property.hpp"

#include "output/formats/json.hpp"
#include "support/machine.hpp"

namespace gpusonde::test {
namespace {

const std::string kOddLog =
    "[1.0] NVRM: Xid (PCI:0000:1a:00): 154, GPU recovery action changed from 0x0 (None) to 0x2 "
    "(Node Reboot Required)\n"
    "[2.0] NVRM: Xid (PCI:0000:1b:00): 109, pid=7, name=game, CTX SWITCH TIMEOUT\n"
    "[3.0] NVRM: Check failed: Reset required [NV_ERR_RESET_REQUIRED] (0x00000062)\n"
    "[4.0] nvidia-nvswitch0: SXid (PCI:0000:05:00.0): 10004, Thermal Slowdown Engaged\n"
    "[5.0] nvidia-nvswitch0: SXid (PCI:0000:05:00.0): 12028, Non-fatal, Link 32 egress\n"
    "[6.0] nvidia-nvswitch0: SXid (PCI:0000:05:00.0): 10005, Thermal slowdown Disengaged\n"
    "[7.0] NVRM: Xid (PCI:0000:1c:00): 999, New\n[8.0] NVRM: Xid (here): 79, Gone\n";

// Four cards, of which the last is down and the third narrow, and a dead adapter.
void serve_ports(ScriptedHost& host) {
  std::string ports;
  std::string out = "/sys/bus/pci/drivers/mlx5_core/0000:50:00.0/vendor:0x15b3\n";
  std::string err = "grep: /sys/bus: Is a directory\n";
  for (int n = 0; n < 4; ++n) {
    const std::string device = fmt::format("/sys/class/infiniband/mlx5_{}/", n);
    ports += fmt::format("{0}ports/1/state:{1}\n{0}ports/1/rate:{2}\n", device,
                         n == 3 ? "1: DOWN" : "4: ACTIVE",
                         n == 2 ? "100 Gb/sec (1X NDR)" : "400 Gb/sec (4X NDR)");
    out += fmt::format(
        "{0}board_id:MT_1\n{0}device/uevent:PCI_SLOT_NAME=0000:4{1}:00.0\n"
        "/sys/bus/pci/drivers/mlx5_core/0000:4{1}:00.0/vendor:0x15b3\n",
        device, n);
    err += fmt::format("grep: /sys/bus/pci/devices/0000:4{}:00.0/infiniband: Is a directory\n", n);
  }
  host.replies = {{"linux.rdma", printed(ports)}, {"linux.adapters", printed(out, 2, err)}};
}

// The host fails a collector that throws, or that breaks the ABI's rules.
void require_unbroken(const Result& result) {
  RC_LOG() << format_json(result);
  const Outcome outcome = result.collections.at(0).outcome();
  RC_ASSERT(outcome == Outcome::kOk || outcome == Outcome::kSkipped);
  RC_ASSERT(nlohmann::json::accept(format_json(result)));
}

TEST(Property, ForgetAcceptsWhateverADamagedLogRaised) {
  ScriptedHost host({"collectors=xid"});
  EXPECT_TRUE(holds([&] {
    host.state = {};
    host.replies["nvidia.dmesg-2"] = printed(damaged(kOddLog));
    const Result first = host.run();
    require_unbroken(first);
    RC_ASSERT(alerts_of(host.run()) == alerts_of(first));
    host.forget("");
    RC_ASSERT(host.run().status == Level::kOk);
    std::string& memo = host.state.collectors["xid"].memo.text;
    memo = damaged(memo);
    require_unbroken(host.run());
  }));
}

TEST(Property, NoDamageAfterItsStartMakesAGraveXidPassInSilence) {
  ScriptedHost host({"collectors=xid"});
  EXPECT_TRUE(holds([&] {
    host.state = {};
    host.replies["nvidia.dmesg-2"] =
        printed("[1.0] NVRM: Xid" + damaged(" (PCI:0000:1a:00): 79, GPU has fallen off the bus."));
    const Result result = host.run();
    // Damage can turn the code into that of a notice.
    RC_ASSERT(!result.collections[0].records.empty());
  }));
}

TEST(Property, DamagedPortsAndAdaptersBreakNoRuleAndForgetAcceptsThem) {
  ScriptedHost host({"collectors=rdma"});
  serve_ports(host);
  EXPECT_EQ(host.run().alerts.size(), 3);
  EXPECT_TRUE(holds([&] {
    host.state = {};
    serve_ports(host);
    if (below(2) == 0) host.run();
    const std::array texts{&host.replies["linux.rdma"].out, &host.replies["linux.adapters"].out,
                           &host.replies["linux.adapters"].err,
                           &host.state.collectors["rdma"].memo.text};
    std::string& text = *texts.at(below(texts.size()));
    text = damaged(text);
    require_unbroken(host.run());
    host.forget("");
    RC_ASSERT(host.run().alerts.empty());
  }));
}

}  // namespace
}  // namespace gpusonde::test
