#include "xid/source.hpp"

#include <algorithm>

namespace nvidia::xid {
namespace {

enum Source : size_t { kDmesg, kDmesgHardware, kJournalAny, kJournalHardware, kJournalEnd };

constexpr int64_t kEverSeconds = 400'000'000;
// The journal is read from this much before the last read, in case the target's clock is set.
constexpr int64_t kOverlapSeconds = 3600;

bool has_worked(const Reply& reply) {
  return reply.done() && reply.exit_code == 0;
}

std::string seconds_back(const Step& step, const Entry& cursor) {
  const auto last = parse<int64_t>(cursor.text("journal-read"));
  const bool is_known = last && *last > 0 && *last <= step.time();
  return std::to_string(is_known ? step.time() - *last + kOverlapSeconds : kEverSeconds);
}

// Only what was denied or is not installed is a matter of permission.
void fail_unread(const Step& step, const Reply& dmesg, const Reply& journal, bool sees_journal) {
  if (!dmesg.done()) return step.fail(dmesg);
  if (!journal.done()) return step.fail(journal);
  if (sees_journal || dmesg.exit_code > 128) {
    const Reply& failed = sees_journal ? journal : dmesg;
    return step.fail(GPUSONDE_OUTCOME_FAILED, "unreadable",
                     std::string(sees_journal ? "journalctl" : "dmesg") +
                         " failed or took too long (exit code " + std::to_string(failed.exit_code) +
                         "). Run it on the host to see why. " + excerpt(failed.err));
  }
  step.fail(GPUSONDE_OUTCOME_SKIPPED, "no-permission",
            "This account cannot read the kernel log (" + excerpt(dmesg.err) +
                "). Add it to the group systemd-journal, or set kernel.dmesg_restrict=0.");
}

void warn_if_flooded(const Step& step, const Log& hardware, double read_until) {
  if (hardware.line_count < kHardwareWindowLines || hardware.first_seconds <= read_until) return;
  step.remark(GPUSONDE_REMARK_PROBLEM,
              "The kernel log is flooded with hardware Xids, so earlier ones on other cards "
              "may be missed. Read it on the host.");
}

}  // namespace

std::optional<Fetched> fetch_log(const Step& step, Entry& cursor) {
  const auto dmesg = step.ask(kSources[kDmesg].id);
  if (dmesg && dmesg->done()) cursor.set_flag("dmesg-denied", !has_worked(*dmesg));
  const bool uses_journal = cursor.has("dmesg-denied");
  const std::string since = uses_journal ? seconds_back(step, cursor) : "";
  const auto end = uses_journal ? step.ask(kSources[kJournalEnd].id) : dmesg;
  const auto recent = uses_journal ? step.ask(kSources[kJournalAny].id, since) : dmesg;
  if (!dmesg || !end || !recent) return std::nullopt;

  const bool sees_journal = uses_journal && has_worked(*end) && contains(end->out, " kernel: ");
  if (!has_worked(*recent) || (uses_journal && !sees_journal)) {
    fail_unread(step, *dmesg, end->done() ? *recent : *end, sees_journal);
    return Fetched();
  }
  Fetched fetched;
  Log log = read_log(recent->out);
  const double read_until = cursor.number("seconds").value_or(-1);
  bool is_whole = true;
  if (log.line_count >= kWindowLines && (log.first_seconds >= read_until || read_until == 0) &&
      (log.last_seconds > read_until || read_until == 0)) {
    const auto hardware =
        step.ask(kSources.at(uses_journal ? kJournalHardware : kDmesgHardware).id, since);
    if (!hardware) return std::nullopt;
    fetched.has_gap = true;
    fetched.logs.push_back(read_log(hardware->out));
    is_whole = has_worked(*hardware);
    warn_if_flooded(step, fetched.logs.back(), read_until);
  }
  if (is_whole) {
    cursor.set_number("seconds", std::max(read_until, log.last_seconds));
    // Rounded, so that the stored state seldom changes.
    if (uses_journal) cursor.set("journal-read", std::to_string(step.time() / 600 * 600));
  } else {
    step.remark(GPUSONDE_REMARK_PROBLEM,
                "The kernel log is flooded, and its earlier part could not be read.");
  }
  fetched.logs.push_back(std::move(log));
  return fetched;
}

}  // namespace nvidia::xid
