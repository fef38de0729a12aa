#include "remote/runner_transport.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <cmath>
#include <list>
#include <random>
#include <set>
#include <utility>

#include "base/gzip.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "remote/packing.hpp"
#include "remote/patience.hpp"
#include "remote/run_problems.hpp"
#include "remote/runner_frames.hpp"
#include "remote/runner_script.hpp"
#include "remote/stuck_process.hpp"

namespace gpusonde {
namespace {

std::string new_marker() {
  thread_local std::mt19937_64 generator{(uint64_t{std::random_device()()} << 32U) ^
                                         std::random_device()()};
  return fmt::format(FMT_COMPILE("{:x}"), generator() | uint64_t{1} << 63U);  // 16 digits.
}

Deadline earlier(Deadline moment, Seconds by) {
  return moment - std::chrono::duration_cast<Deadline::duration>(by);
}

class RunnerTransport final : public Transport, LinkListener {
 public:
  RunnerTransport(EventLoop& loop, std::string host, LinkFactory links,
                  std::shared_ptr<const std::string> script, Seconds timeout)
      : loop_(loop),
        host_(std::move(host)),
        links_(std::move(links)),
        script_(std::move(script)),
        patience_(timeout),
        timer_(loop) {}

  void begin(Deadline deadline, StuckProcesses stuck, std::function<void(Greeting)> done) override {
    link_is_unproven_ = hello_.has_value();
    deadline_ = deadline;
    ping_at_ = earlier(deadline, Patience::time_for_ping(deadline - now()));
    pinged_at_.reset();
    greeted_ = std::move(done);
    stuck_ = std::move(stuck);
    confirmed_stuck_.clear();
    failure_.reset();
    run_bytes_ = 0;
    patience_.start_run();
    if (hello_) return timer_.soon([this] { hello_ ? greet() : connect(); });
    connect();
  }

  void exchange(std::vector<Request> requests, std::function<void(Answers)> done) override {
    answered_ = std::move(done);
    replies_.assign(requests.size(), {});
    shortage_.reset();
    if (!link_ && !failure_) failure_ = lost_connection();
    // A kept connection may have died unnoticed, so some time is saved for a new login.
    proof_due_ = deadline_in(patience_.timeout() / 3);
    for (size_t i = 0; i < requests.size(); ++i) {
      if (requests[i].pattern->may_hang) {
        held_ = {std::move(requests[i]), i};
      } else {
        enqueue_if_in_time({std::move(requests[i]), i});
      }
    }
    release_held();
  }

  StuckProcesses stuck() const override { return stuck_; }
  Pace pace() const override { return patience_.pace(); }
  void expect(Seconds slowest) override { patience_.expect(slowest); }
  void expect_many_runs() override { packing_.turn_on(); }
  bool is_connected() const override { return hello_.has_value(); }

  void cancel() override {
    disconnect();
    timer_.cancel();
    greeted_ = nullptr;
    answered_ = nullptr;
    awaited_.clear();
    held_.reset();
  }

  void disconnect() override {
    link_.reset();
    hello_.reset();
    frames_ = {};
    unsent_.clear();
  }

 private:
  static constexpr size_t kOwnRequest = SIZE_MAX;

  struct Awaited {
    Request request;
    size_t position;  // Among the replies, or kOwnRequest.
    std::string marker = {};
    Seconds limit{};  // After which the target kills it.
    bool is_packed = false;
  };

  Seconds time_left() const { return deadline_ - now(); }

  void connect() {
    link_is_unproven_ = false;
    link_ = links_(*script_, *this);
    watch_clock();
  }

  void enqueue_if_in_time(Awaited next) {
    if (failure_) {
      replies_[next.position] = unfinished(Reply::Status::kNotRun, failure_->message());
    } else if (const Deadline moment = now();
               patience_.is_worth_starting(next.request, deadline_ - moment)) {
      enqueue(std::move(next), moment);
    } else {
      put_off(next);
    }
  }

  void put_off(const Awaited& late) {
    shortage_ = too_slow(patience_, late.request);
    replies_[late.position] = unfinished(Reply::Status::kNotRun, shortage_->message());
  }

  void enqueue(Awaited next, Deadline moment) {
    const Request& request = next.request;
    next.limit = patience_.limit_for(request, deadline_ - moment);
    next.marker = new_marker();
    next.is_packed = hello_ && hello_->has_gzip && next.position != kOwnRequest &&
                     packing_.is_wanted_for(*request.pattern);
    unsent_.reserve(unsent_.size() + request.arguments.size() + kFrameBytes);
    unsent_.append(next.marker).append(" ").append(std::to_string(std::lround(next.limit.count())));
    unsent_.append(" ").append(next.is_packed ? kPackedMark : "").append(request.pattern->id);
    unsent_.append(" ").append(request.arguments).append("\n");
    if (loop_.is_traced())
      loop_.trace(host_, "request " + request.pattern->id + " " + request.arguments);
    if (awaited_.empty()) turn_began_ = moment;
    awaited_.push_back(std::move(next));
  }

  // The request that may hang waits until a process that an earlier one of its domain left behind
  // has ended.
  void release_held() {
    if (!held_) return send();
    const std::string& domain = held_->request.pattern->hang_domain;
    if (confirmed_stuck_.contains(domain)) {
      replies_[held_->position] = still_stuck(held_->request);
    } else if (!stuck_.contains(domain) || failure_) {
      enqueue_if_in_time(std::move(*held_));
    } else if (time_left() > 2 * kTimeBetweenLooks) {
      enqueue({{&process_check_template(), std::to_string(stuck_.at(domain).id)}, kOwnRequest},
              now());
      return send();
    } else {
      put_off(*held_);
    }
    held_.reset();
    send();
  }

  void send() {
    if (unsent_.empty()) return timer_.soon([this] { finish_exchange(); });
    watch_clock();
    link_->send(std::exchange(unsent_, {}));
  }

  void on_bytes(std::string_view bytes, bool is_stderr) override {
    link_is_unproven_ = link_is_unproven_ && bytes.empty();
    if (frames_.size() <= limits::kReplyBytes + kFrameBytes) frames_.add(bytes, is_stderr);
    take_replies();
  }

  void take_replies() {
    while (!awaited_.empty() && !has_flooded()) {
      const Awaited& first = awaited_.front();
      const int64_t process =
          first.request.is_brief ? frames_.running_process(first.marker).value_or(0) : 0;
      auto reply = frames_.take_reply(first.marker);
      if (!reply) return;
      if (reply->status == Reply::Status::kDone && !unpack(first, *reply)) continue;
      if (reply->status == Reply::Status::kRefused) {
        reply->err = fmt::format(
            "The forced command of this key does not allow the request '{}'. Install a new line "
            "from 'gpusonde authorized-key'.",
            first.request.pattern->id);
      }
      run_bytes_ += reply->out.size() + reply->err.size();
      const Deadline ended = now();
      const Seconds took = ended - turn_began_;
      if (first.position == kOwnRequest) {
        judge_stuck_process(reply->out);
      } else if (process != 0 && reply->exit_code == kKilled && took > first.limit / 2) {
        leave_behind(first, process);
        patience_.note_killed(took);
        replies_[first.position] = unfinished(Reply::Status::kHung, hung_words(first, process));
      } else {
        if (reply->status == Reply::Status::kDone) patience_.note_done(first.request, took);
        replies_[first.position] = std::move(*reply);
      }
      awaited_.pop_front();
      turn_began_ = ended;
    }
  }

  // Returns false if the reply is spoiled or too long. It is then asked for again, without gzip.
  bool unpack(const Awaited& first, Reply& reply) {
    if (first.is_packed) {
      auto bytes = Gzip::unpack(reply.out, limits::kReplyBytes);
      if (!bytes) {
        packing_.turn_off();
        Awaited again = first;
        awaited_.pop_front();
        turn_began_ = now();
        enqueue_if_in_time(std::move(again));
        return false;
      }
      reply.out = std::move(*bytes);
    }
    packing_.note_reply(*first.request.pattern, reply.out.size());
    return true;
  }

  bool has_flooded() const { return run_bytes_ > limits::kRunBytes; }

  void judge_stuck_process(std::string_view stat_lines) {
    const auto stuck = held_ ? stuck_.find(held_->request.pattern->hang_domain) : stuck_.end();
    if (stuck == stuck_.end()) return;
    if (!is_still_stuck(stuck->second, stat_lines)) {
      stuck_.erase(stuck);
    } else if (uptime_seconds() < 0 || uptime_seconds() >= stuck->second.due_at_uptime) {
      confirmed_stuck_.insert(stuck->first);
    }
  }

  void leave_behind(const Awaited& running, int64_t process) {
    if (!running.request.pattern->may_hang || process <= 0) return;
    const Seconds grace = patience_.time_until_stuck(running.limit) - (now() - turn_began_);
    stuck_[running.request.pattern->hang_domain] = {process, hello_->boot_id, uptime_seconds(),
                                                    uptime_seconds() + grace.count()};
  }

  void on_pause() override {
    if (frames_.size() > limits::kReplyBytes + kFrameBytes || has_flooded()) return on_flood();
    if (!hello_) return look_for_hello();
    if (!unsent_.empty()) return send();
    if (!answered_ || !awaited_.empty()) return;
    // Not at once: reading many hosts' replies and then judging them keeps each code in the cache.
    if (!held_) return timer_.soon([this] { finish_exchange(); });
    const std::string& domain = held_->request.pattern->hang_domain;
    timer_.at(deadline_in(stuck_.contains(domain) && !confirmed_stuck_.contains(domain)
                              ? kTimeBetweenLooks
                              : Seconds()),
              [this] { release_held(); });
  }

  void look_for_hello() {
    hello_ = frames_.take_hello();
    if (!hello_) return;
    hello_at_ = std::chrono::steady_clock::now();
    loop_.trace(host_, "the runner has started");
    if (hello_->version == kRunnerVersion) return greet();
    abort(
        {Outcome::kMisconfigured, Reason::kRequestRefused,
         fmt::format("The forced command of this key is a runner of version {}, and this gpusonde "
                     "speaks version {}.",
                     hello_->version, kRunnerVersion),
         "Install a new line from 'gpusonde authorized-key'."});
  }

  void on_end(std::optional<Problem> failure) override {
    if (!failure && !hello_) {
      const std::string words = frames_.leftover();
      failure = {Outcome::kMisconfigured, Reason::kRequestRefused,
                 fmt::format("The login worked, but the account did not start gpusonde's runner{}",
                             words.empty() ? "." : ". It said: " + in_quotes(words) + "."),
                 "Give it a working shell and no forced command other than the one from 'gpusonde "
                 "authorized-key', or use --plain-commands. A key from 'authorized-key --active' "
                 "runs only tests, and goes with --active-key."};
    }
    abort(failure ? std::move(*failure) : lost_connection());
  }

  void on_flood() {
    Problem failure{
        Outcome::kFailed, Reason::kTooMuchOutput,
        fmt::format("{} printed more than the limit of {} MiB.",
                    awaited_.empty() ? "The login shell" : subject_of(awaited_.front().request),
                    limits::kReplyBytes / limits::kMebibyte),
        "Run it on the host to see why."};
    if (has_flooded()) failure = flooded_run();
    if (!awaited_.empty()) end_first_awaited(Reply::Status::kTooLong, failure.message());
    abort(std::move(failure));
  }

  // The next of three moments: to give up on a kept connection, to ping, and the deadline.
  void watch_clock() {
    Deadline next = pinged_at_ ? deadline_ : ping_at_;
    if (link_is_unproven_) next = std::min(next, proof_due_);
    timer_.at(next, [this] {
      if (now() >= deadline_ || (link_is_unproven_ && now() >= proof_due_)) return on_deadline();
      if (!pinged_at_ && now() >= ping_at_) {
        pinged_at_ = now();
        link_->ping();
      }
      watch_clock();
    });
  }

  // A ping that had only a moment proves nothing.
  bool has_gone_silent() const {
    return link_is_unproven_ || (pinged_at_ && !link_->has_answered_ping() &&
                                 deadline_ - *pinged_at_ > (deadline_ - ping_at_) / 2);
  }

  void on_deadline() {
    if (!hello_) {
      Problem failure = timed_out(patience_, link_->activity());
      link_->explain(failure);
      const bool is_up = pinged_at_ && link_->has_answered_ping();
      return abort(is_up ? Problem{Outcome::kFailed, Reason::kSlow, failure.cause, failure.advice}
                         : failure);
    }
    if (awaited_.empty()) return abort(lost_connection());
    const Awaited running = awaited_.front();
    const int64_t process = frames_.running_process(running.marker).value_or(0);
    leave_behind(running, process);
    if (has_gone_silent())
      return abort(timed_out(patience_, "waiting for the host, which has stopped answering"));
    if (process == 0 || !patience_.is_hung_after(now() - turn_began_))
      return abort(too_slow(patience_, held_ ? held_->request : running.request));
    if (running.request.pattern->may_hang)
      confirmed_stuck_.insert(running.request.pattern->hang_domain);
    const std::string words = hung_words(running, process);
    end_first_awaited(Reply::Status::kHung, words);
    abort({Outcome::kFailed, Reason::kHung, words});
  }

  void end_first_awaited(Reply::Status status, const std::string& why) {
    if (const size_t position = awaited_.front().position; position != kOwnRequest)
      replies_[position] = unfinished(status, why);
    awaited_.pop_front();
  }

  // A runner that failed or is blocked is of no more use, so the next run starts another.
  void abort(Problem failure) {
    disconnect();
    if (held_) awaited_.push_back(*std::exchange(held_, std::nullopt));
    while (!awaited_.empty()) end_first_awaited(Reply::Status::kNotRun, failure.message());
    failure_ = std::move(failure);
    if (answered_) return finish_exchange();
    if (greeted_) greet();
  }

  void greet() {
    timer_.cancel();
    Greeting greeting;
    greeting.time = wall_time();
    greeting.failure = failure_;
    if (hello_) {
      std::erase_if(stuck_, [&](const auto& one) { return one.second.boot_id != hello_->boot_id; });
      greeting.boot_id = hello_->boot_id;
      greeting.uptime_seconds = uptime_seconds();
    }
    std::exchange(greeted_, nullptr)(std::move(greeting));
  }

  void finish_exchange() {
    timer_.cancel();
    const bool may_retry = link_is_unproven_ && !link_ && now() < deadline_;
    std::exchange(answered_, nullptr)(
        {std::exchange(replies_, {}), failure_ ? failure_ : shortage_, may_retry});
  }

  double uptime_seconds() const {
    if (hello_->uptime_seconds < 0) return -1;
    return hello_->uptime_seconds + Seconds(std::chrono::steady_clock::now() - hello_at_).count();
  }

  std::string hung_words(const Awaited& running, int64_t process) const {
    return fmt::format("{} did not finish in {:.0f} s (process {}).", subject_of(running.request),
                       Seconds(now() - turn_began_).count(), process);
  }

  static Problem lost_connection() {
    return {Outcome::kUnreachable, Reason::kDisconnected,
            "The session ended before the reply was complete.",
            "Check whether the host went down."};
  }

  Reply still_stuck(const Request& request) const {
    return unfinished(Reply::Status::kHung,
                      fmt::format("{} is not started, since process {} is still stuck on the host.",
                                  subject_of(request), stuck_.at(request.pattern->hang_domain).id));
  }

  static constexpr size_t kFrameBytes = 128;

  EventLoop& loop_;
  std::string host_;
  LinkFactory links_;
  std::shared_ptr<const std::string> script_;
  Patience patience_;
  Packing packing_;
  Timer timer_;

  // Of the runner.
  RunnerFrames frames_;
  std::optional<Hello> hello_;
  Deadline hello_at_;
  std::unique_ptr<Link> link_;

  // Of the run.
  bool link_is_unproven_ = false;  // It is from an earlier run, and has not answered in this one.
  Deadline deadline_;
  Deadline ping_at_;
  std::optional<Deadline> pinged_at_;
  std::function<void(Greeting)> greeted_;
  std::optional<Problem> failure_;
  StuckProcesses stuck_;
  std::set<std::string> confirmed_stuck_;  // Hang domains.
  size_t run_bytes_ = 0;

  // Of the exchange.
  std::function<void(Answers)> answered_;
  std::list<Awaited> awaited_;  // Unlike a deque, it holds no memory between runs.
  std::optional<Awaited> held_;
  std::string unsent_;
  std::vector<Reply> replies_;
  std::optional<Problem> shortage_;  // Why a request was put off, which ends nothing else.
  Deadline proof_due_;
  Deadline turn_began_;  // Of the first that is awaited.
};

}  // namespace

std::unique_ptr<Transport> make_runner_transport(EventLoop& loop, std::string host,
                                                 LinkFactory links,
                                                 std::shared_ptr<const std::string> script,
                                                 Seconds timeout) {
  return std::make_unique<RunnerTransport>(loop, std::move(host), std::move(links),
                                           std::move(script), timeout);
}

}  // namespace gpusonde
