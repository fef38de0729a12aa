#include "support/scripted_host.hpp"

#include "base/text.hpp"
#include "engine/probe/forget.hpp"

namespace gpusonde::test {
namespace {

class ScriptedTransport final : public Transport {
 public:
  ScriptedTransport(EventLoop& loop, ScriptedHost& host, std::unique_ptr<Transport> behind)
      : host_(host), timer_(loop), behind_(std::move(behind)) {}

  void begin(Deadline deadline, StuckProcesses stuck, std::function<void(Greeting)> done) override {
    if (behind_)
      return behind_->begin(deadline, std::move(stuck),
                            [this, done](const Greeting&) { done(host_.greeting); });
    timer_.soon([this, done] { done(host_.greeting); });
  }

  void cancel() override { timer_.cancel(); }

  void exchange(std::vector<Request> requests, std::function<void(Answers)> done) override {
    ++host_.round_trips;
    if (std::exchange(host_.has_dead_connection, false))
      return timer_.soon([done] { done({{}, {}, true}); });
    const auto finish = [this, requests, done](Answers answers) {
      answers.replies.resize(requests.size());
      for (size_t i = 0; i < requests.size(); ++i) answer(requests[i], answers.replies[i]);
      done(std::move(answers));
    };
    if (behind_) return behind_->exchange(requests, finish);
    timer_.soon([finish] { finish({}); });
  }

  StuckProcesses stuck() const override { return behind_ ? behind_->stuck() : StuckProcesses(); }
  Pace pace() const override { return behind_ ? behind_->pace() : Pace(); }
  void expect(Seconds slowest) override {
    if (behind_) behind_->expect(slowest);
  }

 private:
  void answer(const Request& request, Reply& reply) {
    host_.asked.emplace_back(trimmed(request.pattern->id + " " + request.arguments));
    auto scripted = host_.replies.find(host_.asked.back());
    if (scripted == host_.replies.end()) scripted = host_.replies.find(request.pattern->id);
    if (scripted != host_.replies.end()) {
      reply = scripted->second;
    } else if (!behind_) {
      reply = host_.answer(request);
    }
    host_.bytes += reply.out.size() + reply.err.size();
  }

  ScriptedHost& host_;
  Timer timer_;
  std::unique_ptr<Transport> behind_;
};

}  // namespace

ScriptedHost::ScriptedHost(const Strings& settings, MakeTransport behind)
    : behind_(std::move(behind)) {
  configure(settings);
}

void ScriptedHost::configure(const Strings& settings) {
  SettingsTree tree;
  tree.assign("host=gpu017", "the test");
  tree.assign("collectors=gpus", "the test");
  for (const std::string& setting : settings) tree.assign(setting, "the test");
  ProbeSettings compiled = engine_.compile_own(tree);
  auto transport = std::make_unique<ScriptedTransport>(
      engine_.loop(), *this, behind_ ? behind_(engine_.loop(), compiled) : nullptr);
  probes_.push_back(std::make_unique<Probe>(engine_.loop(), engine_.plugins(), std::move(compiled),
                                            std::move(transport), nullptr));
}

Result ScriptedHost::run() {
  asked.clear();
  round_trips = bytes = 0;
  greeting.time += std::chrono::minutes(1);
  Result result =
      probes_.back()->run_and_wait(state, deadline_in(probes_.back()->settings().timeout), last);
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
    alerts.push_back(fmt::format("{} {} {}{}{}", alert.watch, alert.subject.id,
                                 name_of(alert.level), alert.stale ? " stale" : "",
                                 alert.caused_by ? " folded" : ""));
  }
  return alerts;
}

std::string outcome_of(const Result& result) {
  const auto& failure = result.collections.at(0).failure;
  return failure ? fmt::format("{}/{}", name_of(failure->outcome), failure->reason_name()) : "ok";
}

Cell cell_of(const Result& result, size_t record, const std::string& output) {
  return copy_of(result.collections.at(0).records.at(record).cell(output));
}

std::vector<Cell> cells_of(const Record& record) {
  std::vector<Cell> cells;
  for (size_t i = 0; i < record.manifest().outputs.size(); ++i)
    cells.push_back(copy_of(record.column(i)));
  return cells;
}

Strings problems_of(const Collection& collection) {
  Strings messages;
  for (const Problem& problem : collection.problems) messages.push_back(problem.message());
  return messages;
}

}  // namespace gpusonde::test
