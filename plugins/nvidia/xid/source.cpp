// The cursor's keys:
//   seconds        the stamp of the last line that has been read
//   old-key        the key's line refuses today's requests
//   dmesg-denied   the journal stands in for dmesg
//   journal-seen   when the journal last showed a line of the kernel's
//   journal-read   the time until which the journal has surely been read
#include "xid/source.hpp"

#include <algorithm>

#include "xid/templates.hpp"

namespace nvidia::xid {
namespace {

constexpr int64_t kEverSeconds = 400'000'000;
// The journal is read from this much before the last read, in case the target's clock is set.
constexpr int64_t kOverlapSeconds = 3600;
// journalctl can take seconds to start, so it does not have to prove itself in every run.
constexpr int64_t kTrustSeconds = 3600;

bool has_worked(const Reply& reply) {
  return reply.done() && reply.exit_code == 0;
}

std::optional<int64_t> seconds_since(const Step& step, const Entry& cursor, std::string_view key) {
  const auto time = parse<int64_t>(cursor.text(key));
  if (!time || *time <= 0 || *time > step.time()) return std::nullopt;
  return step.time() - *time;
}

bool shows_kernel(const Reply& journal) {
  return has_worked(journal) && contains(journal.out, " kernel: ");
}

bool admits_blindness(const Reply& journal) {
  return contains(journal.err, "not seeing messages") || contains(journal.err, "No journal files");
}

// The recent window, and the means to ask the same source for more.
struct Opened {
  std::optional<Reply> recent = {};  // Empty if the collector has been failed.
  const Windows* windows = nullptr;
  const Windows* old_windows = nullptr;
  std::string arguments = {};
};

// Each function that returns an optional returns none while replies are awaited.
class Fetcher {
 public:
  Fetcher(const Step& step, Entry& cursor) : step_(step), cursor_(cursor) {}

  std::optional<Fetched> fetch() {
    const auto opened = open();
    if (!opened) return std::nullopt;
    if (!opened->recent) return Fetched();
    if (cursor_.has("old-key")) {
      step_.remark(
          GPUSONDE_REMARK_NOTE,
          "This key's line is too old to check for 'Reset required' messages, and for some "
          "Xids in a flooded log. Install a new line from 'gpusonde authorized-key'.");
    }
    return read(*opened, read_log(opened->recent->out));
  }

 private:
  // Asks at once for all that the last run needed, so that it goes out before nvidia-smi can hang.
  std::optional<Opened> open() {
    auto dmesg = step_.ask(kDmesg.recent.id);
    if (dmesg && dmesg->done() && cursor_.has("old-key")) rewind_log(cursor_);
    if (dmesg && dmesg->done()) cursor_.set("old-key", "");
    if (dmesg && dmesg->status == GPUSONDE_REPLY_REFUSED) cursor_.set_flag("old-key", true);
    if (cursor_.has("old-key")) dmesg = step_.ask(kOldDmesg.recent.id);

    const bool was_denied = cursor_.has("dmesg-denied");
    if (dmesg && dmesg->done()) cursor_.set_flag("dmesg-denied", !has_worked(*dmesg));
    if (cursor_.has("dmesg-denied")) {
      if (!was_denied && !step_.wait_for("gpus")) return std::nullopt;
      return open_journal(dmesg);
    }
    if (!dmesg) return std::nullopt;
    if (!dmesg->done()) return failed(*dmesg);
    return Opened{dmesg, cursor_.has("old-key") ? &kOldDmesg : &kDmesg, &kOldDmesg};
  }

  std::optional<Opened> open_journal(const std::optional<Reply>& dmesg) {
    if (seconds_since(step_, cursor_, "journal-seen").value_or(kTrustSeconds) >= kTrustSeconds) {
      const auto end = step_.ask(kJournalEnd.id);
      if (!end || !dmesg) return std::nullopt;
      if (!shows_kernel(*end)) return unseen(*dmesg, *end);
      mark_journal_seen();
      // One slow start is enough before the cards are read.
      if (!step_.wait_for("gpus")) return std::nullopt;
    }
    const Windows& journal = cursor_.has("old-key") ? kOldJournal : kJournal;
    const auto back = seconds_since(step_, cursor_, "journal-read");
    const std::string since = std::to_string(back ? *back + kOverlapSeconds : kEverSeconds);
    const auto recent = step_.ask(journal.recent.id, since);
    if (!recent || !dmesg) return std::nullopt;
    if (!recent->done()) return failed(*recent);
    if (shows_kernel(*recent)) {
      mark_journal_seen();
    } else if (recent->exit_code != 0 || admits_blindness(*recent)) {
      // The permission may have been withdrawn.
      cursor_.set("journal-seen", "");
      const auto end = step_.ask(kJournalEnd.id);
      if (!end) return std::nullopt;
      if (!shows_kernel(*end)) return unseen(*dmesg, *end);
      mark_journal_seen();
      if (recent->exit_code != 0) return broken("journalctl", *recent);
    }
    return Opened{recent, &journal, &kOldJournal, since};
  }

  // Rounded, so that the stored state seldom changes.
  void mark_journal_seen() {
    cursor_.set("journal-seen", std::to_string(step_.time() / 600 * 600));
  }

  Opened failed(const Reply& reply) const {
    step_.fail(reply);
    return {};
  }

  Opened broken(const std::string& program, const Reply& reply) const {
    step_.fail(GPUSONDE_OUTCOME_FAILED, "unreadable",
               program + " failed or took too long (exit code " + std::to_string(reply.exit_code) +
                   "). Run it on the host to see why. " + excerpt(reply.err));
    return {};
  }

  // Only what was denied or is not installed is a matter of permission.
  Opened unseen(const Reply& dmesg, const Reply& end) const {
    if (!dmesg.done()) return failed(dmesg);
    if (!end.done()) return failed(end);
    if (dmesg.exit_code > 128) return broken("dmesg", dmesg);
    if (end.exit_code > 128) return broken("journalctl", end);
    step_.fail(GPUSONDE_OUTCOME_SKIPPED, "no-permission",
               "This account cannot read the kernel log (" + excerpt(dmesg.err) +
                   "). Add it to the group systemd-journal, or set kernel.dmesg_restrict=0.");
    return {};
  }

  // Puts the flood windows into `logs`, and returns whether they could be read.
  std::optional<bool> read_flood(const Opened& opened, double read_until, std::vector<Log>& logs) {
    const auto flood = step_.ask(opened.windows->flood.id, opened.arguments);
    if (!flood) return std::nullopt;
    logs.push_back(read_log(flood->out));
    if (logs.back().line_count < kFloodWindowLines || logs.back().first_seconds <= read_until)
      return has_worked(*flood);
    // The old filter passes fewer codes, so it reaches further back for the gravest.
    if (opened.windows != opened.old_windows) {
      const auto gravest = step_.ask(opened.old_windows->flood.id, opened.arguments);
      if (!gravest) return std::nullopt;
      logs.insert(logs.begin(), read_log(gravest->out));
    }
    step_.remark(GPUSONDE_REMARK_PROBLEM,
                 "The kernel log is flooded with the driver's errors, so earlier ones on other "
                 "cards may be missed. Read it on the host.");
    return has_worked(*flood);
  }

  std::optional<Fetched> read(const Opened& opened, Log recent) {
    Fetched fetched;
    const double read_until = cursor_.number("seconds").value_or(-1);
    fetched.has_gap = recent.line_count >= kWindowLines &&
                      (recent.first_seconds >= read_until || read_until == 0) &&
                      (recent.last_seconds > read_until || read_until == 0);
    const auto is_whole = fetched.has_gap ? read_flood(opened, read_until, fetched.logs) : true;
    if (!is_whole) return std::nullopt;
    if (*is_whole) {
      cursor_.set_number("seconds", std::max(read_until, recent.last_seconds));
      // Silence since then may be a lack of permission, so that time is read again.
      if (cursor_.has("dmesg-denied")) cursor_.set("journal-read", cursor_.text("journal-seen"));
    } else {
      step_.remark(GPUSONDE_REMARK_PROBLEM,
                   "The kernel log is flooded, and its earlier part could not be read.");
    }
    fetched.logs.push_back(std::move(recent));
    return fetched;
  }

  const Step& step_;
  Entry& cursor_;
};

}  // namespace

std::optional<Fetched> fetch_log(const Step& step, Entry& cursor) {
  return Fetcher(step, cursor).fetch();
}

void rewind_log(Entry& cursor) {
  cursor.set("seconds", "");
  cursor.set("journal-read", "");
}

}  // namespace nvidia::xid
