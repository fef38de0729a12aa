// What each collector costs a healthy simulated server of 8 GPUs, in its first run and in later
// ones.
#include <fmt/format.h>

#include "engine/probe/engine.hpp"
#include "simulator/fleets.hpp"

namespace gpusonde::bench {
namespace {

struct Cost {
  size_t starts = 0;
  size_t bytes = 0;
  size_t round_trips = 0;
};

class CountingTransport final : public Transport {
 public:
  CountingTransport(EventLoop& loop, Cost& cost) : timer_(loop), cost_(cost) {}

  void begin(Deadline /*deadline*/, StuckProcesses /*stuck*/,
             std::function<void(Greeting)> done) override {
    cost_ = {};
    timer_.soon([this, done] {
      done({Time(std::chrono::days(20000)), host_.boot_id(), simulator::kUptimeSeconds, {}});
    });
  }

  void cancel() override { timer_.cancel(); }

  void exchange(std::vector<Request> requests, std::function<void(Answers)> done) override {
    ++cost_.round_trips;
    Answers answers;
    for (const Request& request : requests) {
      answers.replies.push_back(host_.answer(request.pattern->id, request.arguments, 1000));
      cost_.bytes += request.arguments.size() + answers.replies.back().out.size();
      if (request.pattern->words.front() == "nvidia-smi") ++cost_.starts;
    }
    timer_.soon([answers, done] { done(answers); });
  }

 private:
  simulator::Host host_ = simulator::cluster(1).front();
  Timer timer_;
  Cost& cost_;
};

void report(Engine& engine, const std::string& collectors) {
  SettingsTree tree;
  tree.set("host", "server", "the benchmark");
  tree.set("collectors", collectors, "the benchmark");
  Cost cost;
  Probe probe(engine.loop(), engine.plugins(), engine.compile_own(tree),
              std::make_unique<CountingTransport>(engine.loop(), cost), nullptr);
  ProbeState state;
  fmt::print("  {:18}", collectors);
  for (int run = 0; run < 2; ++run) {
    if (probe.run_and_wait(state, Deadline::max()).status != Level::kOk)
      throw UserError("The server is not well.");
    fmt::print("{:10}{:8}{:7}", cost.starts, cost.bytes, cost.round_trips);
  }
  fmt::print("\n");
}

}  // namespace
}  // namespace gpusonde::bench

int main() {
  try {
    gpusonde::Engine engine({});
    fmt::print(
        "nvidia-smi starts, bytes and round trips for 8 simulated H100s: the first run, then a "
        "later one\n");
    for (const gpusonde::Manifest* manifest : engine.plugins().manifests()) {
      // The server has no AMD card, so their collectors cannot judge it.
      if (!manifest->name.starts_with("amdgpu")) gpusonde::bench::report(engine, manifest->name);
    }
    gpusonde::bench::report(engine, "default");
    gpusonde::bench::report(engine, "default,processes");
    return 0;
  } catch (const std::exception& error) {
    static_cast<void>(std::fputs(error.what(), stderr));
    return 1;
  }
}
