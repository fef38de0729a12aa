#include "support/scripted_host.hpp"

#include "model/text.hpp"
#include "probe/forget.hpp"

namespace gpusonde::test {
namespace {

class ScriptedTransport final : public Transport {
 public:
  ScriptedTransport(EventLoop& loop, ScriptedHost& host) : host_(host), timer_(loop) {}

  void begin(Deadline, std::optional<StuckProcess>, std::function<void(Greeting)> done) override {
    timer_.soon([this, done] { done(host_.greeting); });
  }

  void exchange(std::vector<Request> requests, std::function<void(Answers)> done) override {
    Answers answers;
    for (const Request& request : requests) {
      host_.asked.emplace_back(trimmed(request.pattern->id + " " + request.arguments));
      auto reply = host_.replies.find(host_.asked.back());
      if (reply == host_.replies.end()) reply = host_.replies.find(request.pattern->id);
      answers.replies.push_back(reply == host_.replies.end() ? printed("", 1) : reply->second);
    }
    timer_.soon([answers, done] { done(answers); });
  }

 private:
  ScriptedHost& host_;
  Timer timer_;
};

}  // namespace

ScriptedHost::ScriptedHost(const Strings& settings) {
  configure(settings);
}

void ScriptedHost::configure(const Strings& settings) {
  SettingsTree tree;
  tree.assign("host=gpu017", "the test");
  for (const std::string& setting : settings) tree.assign(setting, "the test");
  probes_.push_back(
      std::make_unique<Probe>(engine_.loop(), engine_.plugins(), engine_.compile_own(tree),
                              std::make_unique<ScriptedTransport>(engine_.loop(), *this), nullptr));
}

Result ScriptedHost::run() {
  asked.clear();
  greeting.time += std::chrono::minutes(1);
  Result result = probes_.back()->run_and_wait(state, Deadline::max());
  state = state_from_json(state_to_json(state));  // As between two checks.
  return result;
}

Result ScriptedHost::run(const Reply& query_reply) {
  replies["nvidia.query"] = query_reply;
  return run();
}

void ScriptedHost::reboot(double uptime_seconds) {
  greeting.boot_id += "+";
  greeting.uptime_seconds = uptime_seconds;
}

bool ScriptedHost::forget(const std::string& instance) {
  return gpusonde::forget(engine_.plugins(), state, instance);
}

Strings alerts_of(const Result& result) {
  Strings alerts;
  for (const Alert& alert : result.alerts) {
    alerts.push_back(fmt::format("{} {} {}{}{}", alert.name.watch, alert.name.instance,
                                 name_of(alert.level), alert.stale ? " stale" : "",
                                 alert.caused_by ? " folded" : ""));
  }
  return alerts;
}

std::string outcome_of(const Result& result) {
  const auto& failure = result.collections.at(0).failure;
  return failure ? fmt::format("{}/{}", name_of(failure->outcome), failure->reason) : "ok";
}

const Cell& cell_of(const Result& result, size_t record, const std::string& output) {
  const Collection& collection = result.collections.at(0);
  return collection.cell(collection.records.at(record), output);
}

}  // namespace gpusonde::test
