#include "remote/replay.hpp"

#include "base/text.hpp"
#include "remote/request.hpp"

namespace gpusonde {
namespace {

std::string line_of(const Request& request) {
  return request.arguments.empty() ? request.pattern->id
                                   : request.pattern->id + " " + request.arguments;
}

class ReplayTransport final : public Transport {
 public:
  ReplayTransport(EventLoop& loop, std::shared_ptr<const Transcript> transcript)
      : transcript_(std::move(transcript)), timer_(loop) {}

  void begin(Deadline /*deadline*/, StuckProcesses /*stuck*/,
             std::function<void(Greeting)> done) override {
    run_ = &transcript_->runs[std::min(runs_begun_++, transcript_->runs.size() - 1)];
    unused_.clear();
    for (const RecordedRequest& request : run_->requests) unused_.emplace(request.line, &request);
    timer_.soon([this, done = std::move(done)] { done(run_->greeting); });
  }

  void exchange(std::vector<Request> requests, std::function<void(Answers)> done) override {
    Answers answers;
    for (const Request& request : requests) {
      const std::string line = line_of(request);
      const auto recorded = unused_.lower_bound(line);
      if (recorded != unused_.end() && recorded->first == line) {
        answers.replies.push_back(recorded->second->reply);
        unused_.erase(recorded);
        if (answers.replies.back().status == Reply::Status::kNotRun)
          answers.failure = run_->failure;
      } else {
        // As an older key line does, so that a collector falls back to what it used to ask.
        answers.replies.push_back({Reply::Status::kRefused, 0, "",
                                   "The transcript has no reply to the request '" + line + "'."});
      }
    }
    timer_.soon([answers = std::move(answers), done = std::move(done)] { done(answers); });
  }

  void cancel() override { timer_.cancel(); }

 private:
  std::shared_ptr<const Transcript> transcript_;
  Timer timer_;
  size_t runs_begun_ = 0;
  const RecordedRun* run_ = nullptr;
  std::multimap<std::string, const RecordedRequest*> unused_;
};

class RecordingTransport final : public Transport {
 public:
  RecordingTransport(std::unique_ptr<Transport> inner, RecordedRun& run)
      : inner_(std::move(inner)), run_(run) {}

  void begin(Deadline deadline, StuckProcesses stuck, std::function<void(Greeting)> done) override {
    inner_->begin(deadline, std::move(stuck), [this, done = std::move(done)](Greeting greeting) {
      run_ = {greeting, {}, {}};
      done(std::move(greeting));
    });
  }

  void exchange(std::vector<Request> requests, std::function<void(Answers)> done) override {
    inner_->exchange(requests, [this, requests, done = std::move(done)](Answers answers) {
      for (size_t i = 0; i < requests.size(); ++i) {
        run_.requests.push_back(
            {line_of(requests[i]),
             fill_template(*requests[i].pattern, split(requests[i].arguments, " ")),
             answers.replies[i]});
      }
      if (answers.failure) run_.failure = answers.failure;
      done(std::move(answers));
    });
  }

  void cancel() override { inner_->cancel(); }
  bool is_connected() const override { return inner_->is_connected(); }
  void disconnect() override { inner_->disconnect(); }
  StuckProcesses stuck() const override { return inner_->stuck(); }
  Pace pace() const override { return inner_->pace(); }
  void expect(Seconds slowest) override { inner_->expect(slowest); }

 private:
  std::unique_ptr<Transport> inner_;
  RecordedRun& run_;
};

}  // namespace

std::unique_ptr<Transport> make_replay_transport(EventLoop& loop,
                                                 std::shared_ptr<const Transcript> transcript) {
  return std::make_unique<ReplayTransport>(loop, std::move(transcript));
}

std::unique_ptr<Transport> make_recording_transport(std::unique_ptr<Transport> inner,
                                                    RecordedRun& run) {
  return std::make_unique<RecordingTransport>(std::move(inner), run);
}

}  // namespace gpusonde
