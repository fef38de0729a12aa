// Hangs and resets from the kernel log. The memo has an entry for each card, with:
//   boot, time     when the entry was begun
//   read           the stamp of the last line that has been read
//   dead, worn     the words of an event that holds until a reboot; a good reset ends the first
//   hang, hang-at  the words of the last hang or reset, and its time
#include <algorithm>

#include "sysfs.hpp"

namespace amd {
namespace {

constexpr const char* kEvents =
    "amdgpu.*timeout.*signaled amdgpu.*qcm.fence amdgpu.*GPU.reset amdgpu.*Recovery.Failed "
    "amdgpu.*lost.from amdgpu.*reaches.thr";
constexpr unsigned kLogLines = 500;
constexpr gpusonde_template kDmesg = program("amd.dmesg", "dmesg", kEvents, 0, kLogLines);
constexpr gpusonde_template kJournal =
    program("amd.journal", "journalctl -k -o short-monotonic", kEvents, 0, kLogLines);
constexpr std::array kLogTemplates{kDmesg, kJournal};

constexpr std::array kLogOutputs{
    output("hangs", "Hangs", nullptr, GPUSONDE_OUTPUT_COUNTER, nullptr,
           "Counted since the boot, as is driver-resets"),
    output("driver-resets", "Resets by the driver", nullptr, GPUSONDE_OUTPUT_COUNTER, nullptr),
};

constexpr const char* kResetWatch = "gpu-reset";
constexpr double kWarningSeconds = 600;
constexpr std::array kLogWatches{
    watch({.name = kResetWatch,
           .title = "GPU hang or reset",
           .meaning = "Warning: the card has hung or been reset in the last 10 minutes. Critical: "
                      "a reset has failed, the card has left the bus, or the card has too many bad "
                      "pages. A critical alert stays until a reboot; in the first two cases a "
                      "successful reset also ends it",
           .basis = "The driver; the 10 minutes are our own",
           .action = "Its jobs have been lost. If this returns with other programs, check the "
                     "card's power and cooling, or replace it.",
           .explains = "fault",
           .rests_on_past = true}),
};

void count(Entry& known, const char* key) {
  known.set_number(key, known.number(key).value_or(0) + 1);
}

void add_event(std::string_view words, double time, Entry& known) {
  const bool is_hang = contains(words, "timeout, signaled") || contains(words, "qcm fence");
  const bool is_reset = contains(words, "GPU reset begin");
  const bool has_ended = contains(words, "GPU reset(");
  if (is_hang || is_reset) {
    count(known, is_hang ? "hangs" : "resets");
    known.set("hang", words);
    known.set_number("hang-at", std::floor(time));
  }
  if (has_ended && contains(words, "succeeded")) known.set("dead", "");
  if ((has_ended && contains(words, "failed")) || contains(words, "Recovery Failed") ||
      contains(words, "lost from bus"))
    known.set("dead", words);
  if (contains(words, "reaches threshold")) known.set("worn", words);
}

// "[ 5021.337105] amdgpu 0000:03:00.0: amdgpu: GPU reset begin!"
void read_log(const Step& step, std::string_view lines, const std::string& address, Entry& known) {
  const double read_until = known.number("read").value_or(-1);
  // The log's clock stands still while the host sleeps, so it dates only what the first run finds.
  const bool is_first_look = !is_of_this_boot(known, step);
  if (is_first_look) stamp(known, step);
  while (!lines.empty()) {
    std::string_view line = after(take_until(lines, '\n'), "[");
    const double seconds = finite_number(take_until(line, ']')).value_or(-1);
    if (seconds <= read_until || address_in(line) != address) continue;
    std::string_view words = after(line, address + ": ");
    if (words.starts_with("amdgpu: ")) words = after(words, " ");
    const double age = is_first_look ? std::max(0.0, step.uptime_seconds() - seconds) : 0;
    add_event(words.substr(0, 200), static_cast<double>(step.time()) - age, known);
    known.set_number("read", seconds);
  }
}

void judge_events(const Step& step, const std::string& id, const std::string& name,
                  const Entry& known) {
  const auto report = [&](gpusonde_level level, const char* what, const char* key,
                          const char* action) {
    step.report({kResetWatch, id, level, name + what + std::string(known.text(key)), action, id});
  };
  if (known.has("dead")) {
    report(GPUSONDE_LEVEL_CRITICAL, " is down: ", "dead",
           "Reboot the host. If this returns, replace the card.");
  } else if (known.has("worn")) {
    report(GPUSONDE_LEVEL_CRITICAL, " has too many bad pages: ", "worn", "Replace the card.");
  } else if (known.has("hang") &&
             static_cast<double>(step.time()) - known.number("hang-at").value_or(0) <
                 kWarningSeconds) {
    report(GPUSONDE_LEVEL_WARNING, " has hung: ", "hang", nullptr);
  }
}

// Empty while it waits, and if it has failed the run.
std::optional<std::string_view> fetch_log(const Step& step) {
  auto reply = step.ask(kDmesg.id);
  if (reply && reply->done() && reply->exit_code != 0) reply = step.ask(kJournal.id);
  if (!reply) return std::nullopt;
  if (!reply->done() || reply->exit_code > 128) {
    step.fail(*reply);
    return std::nullopt;
  }
  if (reply->exit_code != 0 || contains(reply->err, "not seeing messages") ||
      contains(reply->err, "No journal files")) {
    step.fail(GPUSONDE_OUTCOME_SKIPPED, "no-permission",
              "This account cannot read the kernel log. Add it to the group systemd-journal, or "
              "set kernel.dmesg_restrict=0.");
    return std::nullopt;
  }
  return reply->out;
}

void collect_log(const Step& step) {
  if (skip_without_cards(step)) return;
  const auto lines = fetch_log(step);
  if (!lines) return;
  Entries before = read_entries(step.memo());
  Entries memo;
  for (size_t n = 0; step.needed_instance(kCardCollector, n) != nullptr; ++n) {
    const std::string id = step.needed_instance(kCardCollector, n);
    const std::string address(step.needed_text(kCardCollector, n, "pci-address"));
    if (address.empty()) continue;  // A partition.
    Entry& known = memo[id];
    if (is_of_this_boot(before[id], step)) known = before[id];
    read_log(step, *lines, address, known);
    const std::string label =
        "AMD GPU " + number_text(step.needed_number(kCardCollector, n, "index").value_or(0));
    judge_events(step, id, std::string(label).append(" (").append(id).append(")"), known);
    step.record(id, label, id.substr(4),
                std::array{number(known.number("hangs").value_or(0)),
                           number(known.number("resets").value_or(0))});
  }
  step.keep_memo(entries_text(memo));
}

// The lines stay read, or they would raise the alert again.
bool forget_events(const Step& step, std::string_view id) {
  Entries memo = read_entries(step.memo());
  for (auto& [name, known] : memo) {
    if (!id.empty() && name != id) continue;
    for (const char* key : {"dead", "worn", "hang"}) known.set(key, "");
  }
  step.keep_memo(entries_text(memo));
  return id.empty() || memo.contains(id);
}

}  // namespace

gpusonde_collector log_manifest() {
  return collector({.name = "amdgpu-log",
                    .title = "Hangs and resets of each AMD GPU, from the kernel log",
                    .noun = "GPU",
                    .needs = kCardCollector,
                    .outputs = kLogOutputs,
                    .watches = kLogWatches,
                    .templates = kLogTemplates,
                    .step = step_function<collect_log>,
                    .forget = forget_function<forget_events>,
                    .subject = GPUSONDE_SUBJECT_GPU,
                    .flags = GPUSONDE_IS_DEFAULT | GPUSONDE_GIVES_WAY,
                    .vendor = kVendor});
}

}  // namespace amd
