// A thin C++20 helper over collector.h, which has the rules.
#pragma once

#include <gpusonde/collector.h>
#include <gpusonde/scan.hpp>

#include <array>
#include <exception>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace gpusonde::plugin {

struct Reply {
  gpusonde_reply_status status;
  int exit_code;
  std::string_view out;
  std::string_view err;

  bool done() const { return status == GPUSONDE_REPLY_DONE; }
};

struct Finding {
  const char* watch;
  std::string instance;  // Empty, with level UNKNOWN, for all of them.
  gpusonde_level level;
  std::string message = {};
  const char* action = nullptr;
  std::string cause = {};
  unsigned runs = 0;
  bool drains_host = false;
  unsigned flags = 0;  // GPUSONDE_IS_GONE and GPUSONDE_IS_UNIDENTIFIED
};

constexpr gpusonde_cell absent() {
  return {sizeof(gpusonde_cell), GPUSONDE_CELL_ABSENT, 0, {}};
}
constexpr gpusonde_cell unreadable() {
  return {sizeof(gpusonde_cell), GPUSONDE_CELL_UNREADABLE, 0, {}};
}
constexpr gpusonde_cell number(double value) {
  return {sizeof(gpusonde_cell), GPUSONDE_CELL_NUMBER, value, {}};
}
// The text must live until the record is given.
constexpr gpusonde_cell text(std::string_view value) {
  return {sizeof(gpusonde_cell), GPUSONDE_CELL_TEXT, 0, {value.data(), value.size()}};
}

constexpr gpusonde_cell number_if_any(std::optional<double> value) {
  return value ? number(*value) : absent();
}
constexpr gpusonde_cell text_if_any(std::string_view value) {
  return value.empty() ? absent() : text(value);
}

class Step {
 public:
  explicit Step(const gpusonde_step* step) : step_(step) {}

  int64_t time() const { return step_->time; }
  std::string_view boot_id() const { return step_->boot_id; }
  double uptime_seconds() const { return step_->uptime_seconds; }
  std::string_view memo() const { return step_->memo; }
  unsigned memo_version() const { return step_->memo_version; }
  std::string_view setting(const char* name) const { return step_->setting(step_, name); }
  bool watch_enabled(const char* watch) const { return step_->watch_enabled(step_, watch) != 0; }

  // Whether the target booted less long ago than a setting of seconds says.
  bool booted_within(const char* name) const {
    return uptime_seconds() >= 0 && uptime_seconds() < finite_number(setting(name)).value_or(0);
  }

  // False if the step should return, to be called again.
  bool wait_for(const char* collector) const {
    return !knows_facts() || step_->wait_for(step_, collector) != 0;
  }

  bool takes_part(const char* collector) const {
    return knows_doubts() && step_->takes_part(step_, collector) != 0;
  }

  // Empty if the request was queued: return, and the step is called again. `flags` are the
  // GPUSONDE_ASK_ ones.
  std::optional<Reply> ask(const char* template_id, const std::string& arguments = {},
                           unsigned attempt = 0, unsigned flags = 0) const {
    if (!knows_doubts() && (flags & GPUSONDE_ASK_PEEK) != 0) return std::nullopt;
    const gpusonde_reply* reply =
        knows_doubts() ? step_->ask_with(step_, template_id, arguments.c_str(), attempt, flags)
                       : step_->ask(step_, template_id, arguments.c_str(), attempt);
    if (reply == nullptr) return std::nullopt;
    return Reply{reply->status,
                 reply->exit_code,
                 {reply->out.data, reply->out.length},
                 {reply->err.data, reply->err.length}};
  }

  const char* needed_instance(const char* collector, size_t n) const {
    return step_->needed_instance(step_, collector, n);
  }
  gpusonde_cell needed_cell(const char* collector, size_t n, const char* output) const {
    return *step_->needed_cell(step_, collector, n, output);
  }

  std::optional<double> needed_number(const char* collector, size_t n, const char* output) const {
    const gpusonde_cell cell = needed_cell(collector, n, output);
    return cell.kind == GPUSONDE_CELL_NUMBER ? std::optional(cell.number) : std::nullopt;
  }
  std::string_view needed_text(const char* collector, size_t n, const char* output) const {
    const gpusonde_cell cell = needed_cell(collector, n, output);
    return {cell.text.data, cell.text.length};
  }

  // An empty value is no fact.
  void fact(const std::string& instance, gpusonde_fact_role role, const char* name,
            const char* label, std::string_view value) const {
    if (value.empty() || !knows_facts()) return;
    step_->fact(step_, instance.c_str(), role, name, label, std::string(value).c_str());
  }

  void record(const std::string& instance, const std::string& label, const std::string& key,
              std::span<const gpusonde_cell> cells) const {
    step_->record(step_, instance.c_str(), label.c_str(), key.c_str(), cells.data(), cells.size());
  }

  void report(const Finding& finding) const {
    const gpusonde_finding plain{
        sizeof(gpusonde_finding),
        finding.watch,
        finding.instance.empty() ? nullptr : finding.instance.c_str(),
        finding.level,
        finding.message.c_str(),
        finding.action,
        finding.cause.c_str(),
        finding.runs,
        0,
        finding.flags | (finding.drains_host ? uint64_t{GPUSONDE_DRAINS_HOST} : 0)};
    step_->finding(step_, &plain);
  }

  void remark(gpusonde_remark kind, const std::string& words) const {
    step_->remark(step_, kind, words.c_str());
  }
  void doubt(gpusonde_remark kind, const std::string& instance, const std::string& words) const {
    if (!knows_doubts()) return remark(kind, words);
    step_->doubt(step_, kind, instance.c_str(), words.c_str());
  }
  void keep_memo(const std::string& memo) const { step_->keep_memo(step_, memo.c_str()); }
  void refresh_memo(const std::string& memo) const {
    (knows_repeats() ? step_->refresh_memo : step_->keep_memo)(step_, memo.c_str());
  }
  template <typename... Text>
  bool repeats(const Text&... inputs) const {
    const std::array<gpusonde_bytes, sizeof...(inputs)> plain{{{inputs.data(), inputs.size()}...}};
    return knows_repeats() && step_->repeats(step_, plain.data(), plain.size()) != 0;
  }
  void fail(gpusonde_outcome outcome, const char* reason, const std::string& message) const {
    step_->fail(step_, outcome, reason, message.c_str());
  }

  // Ends the run with the usual outcome for a reply that is not done.
  void fail(const Reply& reply) const {
    const std::string message(reply.err);
    switch (reply.status) {
      case GPUSONDE_REPLY_HUNG: return fail(GPUSONDE_OUTCOME_FAILED, "hung", message);
      case GPUSONDE_REPLY_REFUSED:
        return fail(GPUSONDE_OUTCOME_MISCONFIGURED, "request-refused", message);
      case GPUSONDE_REPLY_TOO_LONG:
        return fail(GPUSONDE_OUTCOME_FAILED, "too-much-output", message);
      case GPUSONDE_REPLY_NOT_RUN: return fail(GPUSONDE_OUTCOME_UNREACHABLE, "timeout", message);
      case GPUSONDE_REPLY_DONE: return fail(GPUSONDE_OUTCOME_FAILED, "unreadable", message);
    }
  }

 private:
  bool knows_facts() const { return step_->size > offsetof(gpusonde_step, fact); }
  bool knows_doubts() const { return step_->size > offsetof(gpusonde_step, doubt); }
  bool knows_repeats() const { return step_->size > offsetof(gpusonde_step, refresh_memo); }

  const gpusonde_step* step_;
};

// These two wrap a C++ function for a manifest, and keep its exceptions from crossing the ABI.
template <void (*Function)(const Step&)>
void step_function(const gpusonde_step* step) noexcept {
  try {
    Function(Step(step));
  } catch (const std::exception& error) {
    step->fail(step, GPUSONDE_OUTCOME_FAILED, "unreadable", error.what());
  } catch (...) {
    step->fail(step, GPUSONDE_OUTCOME_FAILED, "unreadable", "the collector failed");
  }
}

template <bool (*Function)(const Step&, std::string_view)>
int forget_function(const gpusonde_step* step, const char* instance) noexcept {
  try {
    return Function(Step(step), instance) ? 1 : 0;
  } catch (...) {
    return 0;
  }
}

}  // namespace gpusonde::plugin
