#include "remote/plain_transport.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <list>
#include <utility>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "remote/run_problems.hpp"

namespace gpusonde {
namespace {

std::string_view line_of_file(std::string_view reading, const std::string& path) {
  const size_t at = reading.find(path + ":");
  if (at == std::string_view::npos) return {};
  reading.remove_prefix(at + path.size() + 1);
  return trimmed(reading.substr(0, reading.find('\n')));
}

class PlainTransport final : public Transport {
 public:
  PlainTransport(EventLoop& loop, std::string host, std::unique_ptr<Shell> shell,
                 std::vector<const Manifest*> manifests, Seconds timeout)
      : loop_(loop),
        host_(std::move(host)),
        shell_(std::move(shell)),
        manifests_(std::move(manifests)),
        patience_(timeout),
        timer_(loop) {}

  void begin(Deadline deadline, StuckProcesses /*stuck*/,
             std::function<void(Greeting)> done) override {
    deadline_ = deadline;
    greeted_ = std::move(done);
    failure_.reset();
    boot_refusal_.reset();
    run_bytes_ = 0;
    patience_.start_run();
    take(needs_boot(manifests_) ? std::vector<Request>{{&boot_template(), ""}}
                                : std::vector<Request>());
    is_unproven_ = shell_->is_connected();
    if (!is_unproven_) return connect();
    // A kept connection may have died unnoticed, so some time is saved for a new login.
    proof_due_ = deadline_in(patience_.timeout() / 3);
    const auto lingers = [](const auto& one) { return one.second.command->lingers(); };
    if (std::none_of(left_behind_.begin(), left_behind_.end(), lingers))
      return timer_.soon([this] { advance(); });
    shell_->ping();
    timer_.soon([this] { await_proof(); });
  }

  void exchange(std::vector<Request> requests, std::function<void(Answers)> done) override {
    answered_ = std::move(done);
    take(std::move(requests));
    timer_.soon([this] { advance(); });
  }

  void cancel() override {
    disconnect();
    timer_.cancel();
    greeted_ = nullptr;
    answered_ = nullptr;
  }

  void disconnect() override {
    if (running_.command) running_.command->stop();
    running_ = {};
    left_behind_.clear();
    shell_->disconnect();
  }

  bool is_connected() const override { return shell_->is_connected(); }
  Pace pace() const override { return patience_.pace(); }
  void expect(Seconds slowest) override { patience_.expect(slowest); }

 private:
  struct Started {
    std::unique_ptr<RunningCommand> command;
    Deadline at;
    Seconds limit{};
    std::optional<Deadline> pinged_at = {};

    Seconds age() const { return now() - at; }
  };

  // What may hang goes last.
  void take(std::vector<Request> requests) {
    requests_ = std::move(requests);
    replies_.assign(requests_.size(), {});
    shortage_.reset();
    turns_.clear();
    for (size_t i = 0; i < requests_.size(); ++i) turns_.push_back(i);
    std::stable_partition(turns_.begin(), turns_.end(),
                          [&](size_t i) { return !requests_[i].pattern->may_hang; });
  }

  const Request& request() const { return requests_[turns_.front()]; }
  Seconds time_left() const { return deadline_ - now(); }

  void settle(Reply reply) {
    replies_[turns_.front()] = std::move(reply);
    turns_.pop_front();
  }

  void connect() {
    timer_.at(deadline_, [this] { abort(silence()); });
    shell_->connect([this](std::optional<Problem> failure) {
      failure ? abort(std::move(*failure)) : advance();
    });
  }

  // On a dead connection, every command seems to linger.
  void await_proof() {
    is_unproven_ = !shell_->has_answered_ping();
    if (!is_unproven_) return advance();
    if (now() < proof_due_ && shell_->is_connected())
      return timer_.at(deadline_in(kTimeBetweenLooks), [this] { await_proof(); });
    is_unproven_ = false;
    disconnect();
    connect();
  }

  void advance() {
    while (!turns_.empty()) {
      if (auto reply = reply_without_start()) {
        settle(std::move(*reply));
      } else if (lingering() != nullptr) {
        return timer_.at(deadline_in(kTimeBetweenLooks), [this] { advance(); });
      } else {
        return start();
      }
    }
    timer_.cancel();
    greeted_ ? greet()
             : std::exchange(answered_, nullptr)(
                   {std::exchange(replies_, {}), failure_ ? failure_ : shortage_});
  }

  // An earlier command of the request's hang domain, which the target has not been able to kill.
  const Started* lingering() const {
    const Template& pattern = *request().pattern;
    const auto earlier = left_behind_.find(pattern.hang_domain);
    const bool lingers =
        pattern.may_hang && earlier != left_behind_.end() && earlier->second.command->lingers();
    return lingers ? &earlier->second : nullptr;
  }

  bool lists_devices(const Request& asked) const {
    return std::any_of(manifests_.begin(), manifests_.end(), [&](const Manifest* one) {
      const std::vector<Template>& own = one->templates;
      return one->lists_devices && std::find(own.begin(), own.end(), *asked.pattern) != own.end();
    });
  }

  std::optional<Reply> reply_without_start() {
    if (failure_) return unfinished(Reply::Status::kNotRun, failure_->message());
    // After an unnoticed reboot, the kernel log would be taken as read.
    if (boot_refusal_ && !lists_devices(request())) return boot_refusal_;
    const Started* earlier = lingering();
    if (earlier != nullptr && earlier->age() > patience_.time_until_stuck(earlier->limit)) {
      return unfinished(Reply::Status::kHung,
                        subject_of(request()) +
                            " is not started, since an earlier one is still stuck on the host.");
    }
    const Seconds wait = earlier == nullptr ? Seconds() : kTimeBetweenLooks;
    if (patience_.is_worth_starting(request(), time_left() - wait)) return std::nullopt;
    shortage_ = too_slow(patience_, request());
    return unfinished(Reply::Status::kNotRun, shortage_->message());
  }

  void start() {
    PlainCommand command(request());
    loop_.trace(host_, "request " + command.line());
    const Seconds limit = std::min(patience_.limit_for(request(), time_left()), time_left());
    running_ = {nullptr, now(), limit};
    running_.command = shell_->start(std::move(command), limit, deadline_,
                                     [this](CommandEnd end) { on_end(std::move(end)); });
    const Deadline ping_at = deadline_in(limit - time_for_ping());
    look_at(is_unproven_ ? std::min(proof_due_, ping_at) : ping_at);
  }

  Seconds time_for_ping() const { return Patience::time_for_ping(patience_.timeout()); }

  void look_at(Deadline moment) {
    timer_.at(moment, [this] { look_at_running(); });
  }

  // A late command has hung only if its host has answered a ping meanwhile.
  void look_at_running() {
    if (!running_.command->has_begun()) {
      const Deadline due = is_unproven_ ? std::min(proof_due_, deadline_) : deadline_;
      if (now() >= due) return on_end(silence());
      return look_at(std::min(due, deadline_in(kTimeBetweenLooks)));
    }
    is_unproven_ = false;
    const Seconds left = running_.limit - running_.age();
    if (left > time_for_ping()) return look_at(deadline_in(left - time_for_ping()));
    if (!running_.pinged_at) {
      running_.pinged_at = now();
      shell_->ping();
    }
    if (left > Seconds()) return look_at(deadline_in(left));
    const bool is_silent =
        !shell_->has_answered_ping() && now() - *running_.pinged_at > time_for_ping() / 2;
    on_end(is_silent ? CommandEnd(silence()) : unfinished(Reply::Status::kHung, ""));
  }

  void on_end(CommandEnd end) {
    const bool was_unproven = std::exchange(is_unproven_, false) && !running_.command->has_begun();
    if (auto* failure = std::get_if<Problem>(&end)) {
      if (!was_unproven || time_left() <= Seconds()) return abort(std::move(*failure));
      disconnect();
      return connect();
    }
    auto& reply = std::get<Reply>(end);
    Started ended = std::exchange(running_, {});
    run_bytes_ += reply.out.size() + reply.err.size();
    if (reply.status == Reply::Status::kDone) patience_.note_done(request(), ended.age());
    settle(reply.status == Reply::Status::kHung ? give_up_on(std::move(ended)) : std::move(reply));
    if (run_bytes_ > limits::kRunBytes) return abort(flooded_run());
    advance();
  }

  Reply give_up_on(Started late) {
    late.command->stop();
    const Template& pattern = *request().pattern;
    const Seconds took = late.age();
    const bool had_its_limit = late.at + late.limit + kTimeBetweenLooks < deadline_;
    if (pattern.may_hang) left_behind_[pattern.hang_domain] = std::move(late);
    // As the runner's `timeout` leaves it.
    if (had_its_limit && !pattern.may_hang) return {Reply::Status::kDone, kKilled, "", ""};
    if (!had_its_limit && !patience_.is_hung_after(took)) {
      failure_ = too_slow(patience_, request());
      return unfinished(Reply::Status::kNotRun, failure_->message());
    }
    patience_.note_killed(took);
    const std::string words =
        fmt::format("{} did not finish in {:.0f} s.", subject_of(request()), took.count());
    if (!had_its_limit) failure_ = {Outcome::kFailed, Reason::kHung, words};
    return unfinished(Reply::Status::kHung, words);
  }

  Problem silence() const {
    Problem failure = timed_out(patience_, shell_->activity());
    shell_->explain(failure);
    return failure;
  }

  void abort(Problem failure) {
    disconnect();
    failure_ = std::move(failure);
    advance();
  }

  void greet() {
    Greeting greeting{wall_time(), kUnknownBoot, -1, failure_};
    if (needs_boot(manifests_) && !failure_) read_boot(replies_.front(), greeting);
    if (greeting.failure) greeting.boot_id.clear();
    std::exchange(greeted_, nullptr)(std::move(greeting));
  }

  void read_boot(const Reply& reply, Greeting& greeting) {
    const std::vector<std::string>& paths = boot_template().words;
    if (reply.status == Reply::Status::kRefused || reply.exit_code == PlainCommand::kUnread) {
      boot_refusal_ = unfinished(Reply::Status::kRefused, reply.err);
    } else if (reply.status != Reply::Status::kDone || reply.exit_code > 128) {
      greeting.failure = too_slow(patience_, requests_.front());
    } else if (const std::string_view id = line_of_file(reply.out, paths[0]); !id.empty()) {
      greeting.boot_id = printable(id, 64);
      const std::string_view uptime = line_of_file(reply.out, paths[1]);
      greeting.uptime_seconds = parse_number(uptime.substr(0, uptime.find(' '))).value_or(-1);
    }
  }

  EventLoop& loop_;
  std::string host_;
  std::unique_ptr<Shell> shell_;
  std::vector<const Manifest*> manifests_;
  Patience patience_;
  Timer timer_;
  std::map<std::string, Started> left_behind_;  // By hang domain.

  // Of the run.
  Deadline deadline_;
  bool is_unproven_ = false;  // The connection is from an earlier run, and has not answered yet.
  Deadline proof_due_;
  std::function<void(Greeting)> greeted_;
  std::optional<Problem> failure_;
  std::optional<Reply> boot_refusal_;
  size_t run_bytes_ = 0;

  // Of the exchange.
  std::function<void(Answers)> answered_;
  std::vector<Request> requests_;
  std::vector<Reply> replies_;
  std::list<size_t> turns_;  // The positions of the requests that have no reply yet.
  Started running_;
  std::optional<Problem> shortage_;  // Why a request was put off, which ends nothing else.
};

}  // namespace

const Template& boot_template() {
  static const Template boot{
      "runner.boot", {"/proc/sys/kernel/random/boot_id", "/proc/uptime"}, {}, {}, true};
  return boot;
}

bool needs_boot(const std::vector<const Manifest*>& manifests) {
  return !std::all_of(manifests.begin(), manifests.end(),
                      [](const Manifest* one) { return one->lists_devices; });
}

std::unique_ptr<Transport> make_plain_transport(EventLoop& loop, std::string host,
                                                std::unique_ptr<Shell> shell,
                                                std::vector<const Manifest*> manifests,
                                                Seconds timeout) {
  return std::make_unique<PlainTransport>(loop, std::move(host), std::move(shell),
                                          std::move(manifests), timeout);
}

}  // namespace gpusonde
