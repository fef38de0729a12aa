#include "transport/runner_transport.hpp"

#include <fmt/format.h>

#include <cmath>
#include <deque>
#include <random>
#include <utility>

#include "model/limits.hpp"
#include "model/text.hpp"
#include "transport/runner_frames.hpp"
#include "transport/runner_script.hpp"
#include "transport/stuck_process.hpp"

namespace gpusonde {
namespace {

// All replies of one run are held at once, so their sum needs a bound too.
constexpr size_t kRunBytes = 4 * limits::kReplyBytes;

std::string new_marker() {
  thread_local std::mt19937_64 generator{(uint64_t{std::random_device()()} << 32U) ^
                                         std::random_device()()};
  return fmt::format("{:016x}", generator());
}

std::string subject_of(const Request& request) {
  const Template& pattern = *request.pattern;
  return pattern.reads_files ? "Reading " + pattern.words.front() : pattern.words.front();
}

Reply unfinished(Reply::Status status, std::string why) {
  return {status, 0, "", std::move(why)};
}

class RunnerTransport final : public Transport, LinkListener {
 public:
  RunnerTransport(EventLoop& loop, LinkFactory links, std::shared_ptr<const std::string> script,
                  Seconds timeout)
      : loop_(loop),
        links_(std::move(links)),
        script_(std::move(script)),
        timeout_(timeout),
        timer_(loop) {}

  void begin(Deadline deadline, std::optional<StuckProcess> stuck,
             std::function<void(Greeting)> done) override {
    link_is_unproven_ = hello_.has_value();
    deadline_ = deadline;
    greeted_ = std::move(done);
    stuck_ = std::move(stuck);
    stuck_is_confirmed_ = false;
    failure_.reset();
    run_bytes_ = 0;
    if (hello_) return timer_.soon([this] { check_stuck_process(); });
    timer_.at(deadline_, [this] { on_deadline(); });
    link_ = links_(*script_, *this);
  }

  void exchange(std::vector<Request> requests, std::function<void(Answers)> done) override {
    answered_ = std::move(done);
    replies_.assign(requests.size(), {});
    if (!link_ && !failure_) failure_ = lost_connection();
    if (!failure_ && now() >= deadline_) failure_ = timed_out("before all was asked");

    std::string lines;
    for (const bool may_hang : {false, true}) {
      for (size_t i = 0; i < requests.size(); ++i) {
        if (requests[i].pattern->may_hang != may_hang) continue;
        if (may_hang && stuck_is_confirmed_) {
          replies_[i] = still_stuck(requests[i]);
        } else if (failure_) {
          replies_[i] = unfinished(Reply::Status::kNotRun, failure_->message);
        } else {
          lines += enqueue(std::move(requests[i]), i);
        }
      }
    }
    if (lines.empty()) return timer_.soon([this] { finish_exchange(); });
    asked_at_ = now();
    // A kept connection may have died unnoticed, so some time is saved for a new login.
    timer_.at(link_is_unproven_ ? std::min(deadline_, deadline_in(timeout_ / 3)) : deadline_,
              [this] { on_deadline(); });
    link_->send(lines);
  }

  std::optional<StuckProcess> stuck() const override { return stuck_; }
  bool is_connected() const override { return hello_.has_value(); }

  void disconnect() override {
    link_.reset();
    hello_.reset();
    frames_ = {};
  }

 private:
  struct Awaited {
    Request request;
    size_t position;
    std::string marker;
  };

  std::string enqueue(Request request, size_t position) {
    // The client's deadline decides; the target's only clears away what was left running.
    // What is sent first, such as a slow journal, is cut off in time for the rest to be asked.
    const Seconds left = deadline_ - now();
    const Seconds given = request.pattern->may_hang ? left : std::min(left, timeout_ / 4);
    const auto seconds = std::lround(std::ceil(given.count())) + 1;
    std::string marker = new_marker();
    std::string line =
        fmt::format("{} {} {} {}\n", marker, seconds, request.pattern->id, request.arguments);
    if (loop_.is_traced()) loop_.trace("request " + request.pattern->id + " " + request.arguments);
    awaited_.push_back({std::move(request), position, std::move(marker)});
    return line;
  }

  void on_bytes(std::string_view bytes, bool is_stderr) override {
    link_is_unproven_ = link_is_unproven_ && bytes.empty();
    if (frames_.size() <= limits::kReplyBytes + kFrameBytes) frames_.add(bytes, is_stderr);
    take_replies();
  }

  void take_replies() {
    while (!awaited_.empty()) {
      auto reply = frames_.take_reply(awaited_.front().marker);
      if (!reply) return;
      if (reply->status == Reply::Status::kRefused) {
        reply->err = fmt::format(
            "The forced command of this key does not allow the request '{}'. Install a new line "
            "from 'gpusonde authorized-key'.",
            awaited_.front().request.pattern->id);
      }
      run_bytes_ += reply->out.size() + reply->err.size();
      replies_[awaited_.front().position] = std::move(*reply);
      awaited_.pop_front();
    }
  }

  void on_pause() override {
    if (frames_.size() > limits::kReplyBytes + kFrameBytes || run_bytes_ > kRunBytes) {
      return on_flood();
    }
    if (!hello_) return look_for_hello();
    if (answered_ && awaited_.empty()) finish_exchange();
  }

  void look_for_hello() {
    hello_ = frames_.take_hello();
    if (!hello_) return;
    hello_at_ = std::chrono::steady_clock::now();
    loop_.trace("the runner has started");
    if (hello_->version == kRunnerVersion) return check_stuck_process();
    abort(
        {Outcome::kMisconfigured, "request-refused",
         fmt::format("The forced command of this key is a runner of version {}, and this gpusonde "
                     "speaks version {}. Install a new line from 'gpusonde authorized-key'.",
                     hello_->version, kRunnerVersion)});
  }

  void on_end(std::optional<Failure> failure) override {
    if (!failure && !hello_) {
      const std::string words = frames_.leftover();
      failure = {Outcome::kMisconfigured, "request-refused",
                 fmt::format("The login worked, but the account did not start gpusonde's runner{} "
                             "Give it a working shell, and no forced command other than the one "
                             "from 'gpusonde authorized-key'.",
                             words.empty() ? "." : ". It said: " + in_quotes(words) + ".")};
    }
    abort(failure ? std::move(*failure) : lost_connection());
  }

  void on_flood() {
    Failure failure{
        Outcome::kFailed, "too-much-output",
        fmt::format("{} printed more than the limit of {} MiB. Run it on the host to see "
                    "why.",
                    awaited_.empty() ? "The login shell" : subject_of(awaited_[0].request),
                    limits::kReplyBytes / limits::kMebibyte)};
    if (run_bytes_ > kRunBytes) {
      failure.message = fmt::format(
          "The replies of this run passed the limit of {} MiB. Use -v to see which were asked for.",
          kRunBytes / limits::kMebibyte);
    }
    if (!awaited_.empty()) end_first_awaited(Reply::Status::kTooLong, failure.message);
    abort(std::move(failure));
  }

  void on_deadline() {
    if (!hello_) {
      Failure failure = timed_out(link_->activity());
      link_->explain(failure);
      return abort(std::move(failure));
    }
    if (!link_is_unproven_ && now() < deadline_)
      return timer_.at(deadline_, [this] { on_deadline(); });
    const Request request = awaited_.front().request;
    // Without the runner's word that it has started, the silence is the network's or the host's.
    const auto process = frames_.running_process(awaited_.front().marker);
    if (!process) return abort(timed_out("waiting for the host, which has stopped answering"));
    if (request.pattern->may_hang && *process > 0) {
      stuck_ = {*process, hello_->boot_id, uptime_seconds()};
    }
    // One that began late, after a wait for the state's lock or a slow login, may only be slow.
    const Seconds given = now() - asked_at_;
    if (given < timeout_ / 2) {
      return abort(timed_out(
          fmt::format("with only {:.1f} s of it left for {}", given.count(), subject_of(request))));
    }
    stuck_is_confirmed_ = request.pattern->may_hang && *process > 0;
    const std::string words =
        fmt::format("{} did not finish within the {} s of the run (process {}).",
                    subject_of(request), format_number(timeout_.count()), *process);
    end_first_awaited(Reply::Status::kHung, words);
    abort({Outcome::kFailed, "hung", words});
  }

  void end_first_awaited(Reply::Status status, const std::string& why) {
    replies_[awaited_.front().position] = unfinished(status, why);
    awaited_.pop_front();
  }

  // A runner that failed or is blocked is of no more use, so the next run starts another.
  void abort(Failure failure) {
    disconnect();
    while (!awaited_.empty()) end_first_awaited(Reply::Status::kNotRun, failure.message);
    failure_ = std::move(failure);
    if (answered_) return finish_exchange();
    if (greeted_) greet();
  }

  void check_stuck_process() {
    if (!hello_) return begin(deadline_, stuck_, std::move(greeted_));
    if (stuck_ && stuck_->boot_id != hello_->boot_id) stuck_.reset();
    if (!stuck_) return greet();
    exchange({{&process_check_template(), std::to_string(stuck_->id)}}, [this](Answers answers) {
      if (answers.may_retry) return begin(deadline_, stuck_, std::move(greeted_));
      if (answers.failure) return greet();
      if (!is_still_stuck(*stuck_, answers.replies.front().out)) stuck_.reset();
      // It is not stuck until it has outlived the target's own timeout.
      if (stuck_ && uptime_seconds() >= 0 &&
          uptime_seconds() < stuck_->found_at_uptime + kSecondsUntilKilled) {
        return timer_.at(deadline_in(Seconds(0.25)), [this] { check_stuck_process(); });
      }
      stuck_is_confirmed_ = stuck_.has_value();
      greet();
    });
  }

  void greet() {
    timer_.cancel();
    Greeting greeting;
    greeting.time = wall_time();
    greeting.failure = failure_;
    if (hello_) {
      greeting.boot_id = hello_->boot_id;
      greeting.uptime_seconds = uptime_seconds();
    }
    std::exchange(greeted_, nullptr)(std::move(greeting));
  }

  void finish_exchange() {
    timer_.cancel();
    const bool may_retry = link_is_unproven_ && !link_ && now() < deadline_;
    std::exchange(answered_, nullptr)({std::exchange(replies_, {}), failure_, may_retry});
  }

  double uptime_seconds() const {
    if (hello_->uptime_seconds < 0) return -1;
    return hello_->uptime_seconds + Seconds(std::chrono::steady_clock::now() - hello_at_).count();
  }

  Failure timed_out(const std::string& activity) const {
    return {Outcome::kUnreachable, "timeout",
            fmt::format("Timed out after {} s {}. Check the host and the network, or raise -t.",
                        format_number(timeout_.count()), activity)};
  }

  static Failure lost_connection() {
    return {Outcome::kUnreachable, "disconnected",
            "The session ended before the reply was complete. Check whether the host went down."};
  }

  Reply still_stuck(const Request& request) const {
    return unfinished(Reply::Status::kHung,
                      fmt::format("{} is not started, since process {} of an earlier run is still "
                                  "stuck on the host.",
                                  subject_of(request), stuck_->id));
  }

  static constexpr size_t kFrameBytes = 128;
  static constexpr double kSecondsUntilKilled = 3;

  EventLoop& loop_;
  LinkFactory links_;
  std::shared_ptr<const std::string> script_;
  Seconds timeout_;
  Timer timer_;

  // Of the runner.
  RunnerFrames frames_;
  std::optional<Hello> hello_;
  Deadline hello_at_;
  std::unique_ptr<Link> link_;

  // Of the run.
  bool link_is_unproven_ = false;  // It is from an earlier run, and has not answered in this one.
  Deadline deadline_;
  std::function<void(Greeting)> greeted_;
  std::optional<Failure> failure_;
  std::optional<StuckProcess> stuck_;
  bool stuck_is_confirmed_ = false;
  size_t run_bytes_ = 0;

  // Of the exchange.
  std::function<void(Answers)> answered_;
  std::deque<Awaited> awaited_;
  std::vector<Reply> replies_;
  Deadline asked_at_;
};

}  // namespace

std::unique_ptr<Transport> make_runner_transport(EventLoop& loop, LinkFactory links,
                                                 std::shared_ptr<const std::string> script,
                                                 Seconds timeout) {
  return std::make_unique<RunnerTransport>(loop, std::move(links), std::move(script), timeout);
}

}  // namespace gpusonde
