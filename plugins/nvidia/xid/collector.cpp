// Besides the tally, the memo has the entry "log": the boot, and how far its log has been read.
#include <algorithm>
#include <set>

#include "collectors.hpp"
#include "smi/identity.hpp"
#include "smi/link_survey.hpp"
#include "smi/templates.hpp"
#include "xid/context.hpp"
#include "xid/findings.hpp"
#include "xid/source.hpp"
#include "xid/tally.hpp"
#include "xid/templates.hpp"

namespace nvidia::xid {
namespace {

constexpr unsigned kMemoVersion = 2;

constexpr std::array kTemplates{
    kDmesg.recent,       kDmesg.flood,    kJournal.recent,    kJournal.flood,    kJournalEnd,
    kOldDmesg.recent,    kOldDmesg.flood, kOldJournal.recent, kOldJournal.flood, smi::kInformation,
    smi::kLinksWithEnds, smi::kSomeLinks, smi::kLinkStates,   smi::kLinkEnds,    smi::kList};

constexpr auto kInfo = GPUSONDE_OUTPUT_INFO;
constexpr std::array kOutputs{
    with_role(GPUSONDE_ROLE_PARENT,
              output("gpu", "GPU", nullptr, kInfo, nullptr, "The card's UUID, if it is known")),
    output("pci-address", "PCI address", nullptr, kInfo, nullptr,
           "The card's address, or the NVSwitch's for an SXid"),
    output("source", "Source", nullptr, kInfo, nullptr,
           "xid or sxid; reset-required or unreadable for a log line without a code"),
    output("code", "Code", nullptr, kInfo, nullptr),
    output("class", "Class", nullptr, kInfo, nullptr,
           "hardware, suspect, unknown, application or notice"),
    essential(with_role(
        GPUSONDE_ROLE_FAULT_COUNT,
        output("events", "Events", nullptr, GPUSONDE_OUTPUT_COUNTER, nullptr,
               "Counted since the boot; log lines within 2 s of each other are one event"))),
    output("age", "Age", "s", kInfo, "age", "The time since the last event"),
    output("description", "Description", nullptr, kInfo, nullptr),
    output("action", "Action", nullptr, kInfo, nullptr),
    output("program", "Program", nullptr, kInfo, nullptr,
           "The program that the driver named in the log"),
    output("message", "Message", nullptr, kInfo, nullptr, "The driver's words"),
};

constexpr std::array kWatches{
    watch({.name = kHardwareWatch,
           .title = "Hardware Xid",
           .meaning =
               "Critical: the driver logged an error code (Xid or SXid) that means a hardware "
               "fault, or asked for a recovery. Warning: the driver logged a code of the "
               "class suspect. The alert stays until a reboot, a reset or 'gpusonde forget'",
           .basis = "The driver. A code is critical if NVIDIA's catalog asks for a reset or a "
                    "reboot. The codes that warn are our own choice",
           .action = "Do what the alert says for its code.",
           .explains = "xid-sibling,recovery,fault,ecc-errors,nvlink-down,nvlink-errors,fabric,"
                       "pcie-errors,bus-count,vanished",
           .rests_on_past = true}),
    watch({.name = kSiblingWatch,
           .title = "Recovery for another's fault",
           .meaning =
               "Critical: the driver asks for this card's recovery (Xid 154) within a minute "
               "of another device's hardware Xid",
           .basis = "The driver. The limit of one minute is our own",
           .action = "Do what the driver asks. The fault is the other device's.",
           .explains = "recovery,fault,nvlink-down,nvlink-errors,fabric",
           .rests_on_past = true}),
    watch({.name = kApplicationWatch,
           .title = "Application Xid",
           .enabled = false,
           .meaning = "Warning: a job caused an Xid in the last 10 minutes",
           .basis = "The 10 minutes come from nvidia_gpu_exporter",
           .action = "Restart the application. If it happens again, debug that first."}),
};

// A link that has failed no longer tells where it led, so the ends are learned once in each boot.
// Returns false while it waits.
bool learn_link_ends(const Step& step, Tally& tally, Entry& cursor, const std::vector<Log>& logs) {
  if (cursor.has("has-ends")) return true;
  if (!step.wait_for("gpus")) return false;
  bool may_have_switches = false;
  for (size_t n = 0; step.needed_instance("gpus", n) != nullptr; ++n) {
    may_have_switches = may_have_switches || smi::is_sxm(step.needed_text("gpus", n, "model"));
  }
  const auto has_port = [](const Line& line) { return line.port.has_value(); };
  for (const Log& log : logs) {
    may_have_switches =
        may_have_switches || std::any_of(log.lines.begin(), log.lines.end(), has_port);
  }
  if (!may_have_switches) return true;
  const auto survey = smi::survey_links(step, {.ends = true, .flags = GPUSONDE_ASK_LAST});
  if (!survey) return false;
  for (const smi::LinkSection& section : survey->sections)
    tally.learn_ends(section.uuid, smi::ends_of(section));
  const bool has_answered = (survey->first.done() || survey->has_older_key) && !survey->unanswered;
  cursor.set_flag("has-ends", has_answered && !just_booted(step));
  return true;
}

void learn_from_health(const Step& step, Tally& tally) {
  for (size_t n = 0; step.needed_instance("health", n) != nullptr; ++n) {
    const char* uuid = step.needed_instance("health", n);
    const std::string address(step.needed_text("health", n, "pci-address"));
    tally.learn_card(address, uuid, step.needed_number("health", n, "index"));
    tally.learn_resets(address, step.needed_number("health", n, "resets").value_or(0));
  }
}

// The driver still gives the UUID of a card that nvidia-smi has lost, and lists the cards that it
// could not start. Returns false while it waits.
bool learn_from_driver(const Step& step, Tally& tally) {
  if (!tally.has_unknown_card() && !tally.has_loose_reset()) return true;
  const auto information = step.ask(smi::kInformation.id);
  if (!information) return false;
  for (const auto& [address, uuid] : smi::uuids_by_address(information->out)) {
    tally.learn_card(address, uuid, std::nullopt);
  }
  const auto cards = smi::information_by_address(information->out, "/information:");
  if (information->done() && information->exit_code == 0 && cards.size() == 1)
    tally.tie_loose_reset(cards.begin()->first);
  return true;
}

// "xid-79", "sxid-12028-non-fatal/0000:06:00.0/4" or "reset-required"
std::string record_name(const Event& event) {
  const Entry& entry = *event.entry;
  std::string name(name_of(event.source));
  if (entry.number("code")) name += "-" + std::to_string(event.code);
  if (entry.has("non-fatal")) name += "-non-fatal";
  if (event.source == Source::kSxid)
    name += "/" + event.address + "/" + std::string(entry.text("port"));
  return name;
}

void give_records(const Step& step, const std::vector<Event>& events) {
  std::set<std::string> recorded;
  for (const Event& event : events) {
    const Entry& entry = *event.entry;
    const std::string own = "/" + record_name(event);
    // Two entries can lead to one card if the log is wrong, or names it in only some lines.
    if (!recorded.insert(event.instance + own).second) continue;
    const bool is_tied = !event.address.empty() && event.instance != event.address;
    step.record(event.instance + own, event.name + " was logged",
                (is_tied ? smi::short_uuid(event.instance) : event.instance) + own,
                std::array{text_if_any(is_tied ? std::string_view(event.instance) : ""),
                           text_if_any(event.address), text(name_of(event.source)),
                           number_if_any(entry.number("code")), text(name_of(event.meaning.kind)),
                           number_if_any(entry.number("count")), number_if_any(age_of(step, event)),
                           text_if_any(event.meaning.description), text(event.meaning.advice.words),
                           text_if_any(entry.text("program")), text_if_any(entry.text("words"))});
  }
}

Entries open_memo(const Step& step) {
  Entries memo = read_entries(step.memo());
  if (step.memo_version() < kMemoVersion) {
    Tally(memo).upgrade();
    rewind_log(memo["log"]);
  }
  return memo;
}

// All that learn_from_health() takes.
std::string cards_of_health(const Step& step) {
  std::string cards;
  for (size_t n = 0; step.needed_instance("health", n) != nullptr; ++n) {
    cards.append(step.needed_instance("health", n))
        .append(step.needed_text("health", n, "pci-address"));
    for (const char* output : {"index", "resets"})
      (cards += ' ') += number_text(step.needed_number("health", n, output).value_or(-1));
  }
  return cards;
}

// A host that has logged no event, and has nothing to learn, gives the same in every run.
bool is_quiet(const Step& step, const Entry& cursor, const Fetched& fetched) {
  return fetched.logs.size() == 1 && fetched.logs.front().line_count == 0 &&
         cursor.has("has-ends") && step.memo_version() == kMemoVersion && !has_events(step.memo());
}

void collect(const Step& step) {
  const Entry cursor_before = read_entry(step.memo(), "log");
  const bool has_rebooted = cursor_before.text("boot") != step.boot_id();
  Entry cursor = has_rebooted ? Entry() : cursor_before;
  cursor.set("boot", step.boot_id());
  if (step.memo_version() < kMemoVersion) rewind_log(cursor);
  const auto fetched = fetch_log(step, cursor);
  if (!fetched) return;
  if (cursor == cursor_before && is_quiet(step, cursor, *fetched) &&
      (!step.wait_for("health") || step.repeats(cards_of_health(step))))
    return;

  Entries memo = open_memo(step);
  Tally tally(memo);
  if (has_rebooted) {
    // These end even if the new log cannot be read.
    for (const Event& event : tally.events()) {
      for (const gpusonde_watch& watch : kWatches)
        step.report({watch.name, event.instance, GPUSONDE_LEVEL_OK});
    }
    memo.clear();
  }
  memo["log"] = std::move(cursor);
  if (fetched->logs.empty()) return step.keep_memo(entries_text(memo));
  if (!learn_link_ends(step, tally, memo["log"], fetched->logs) || !step.wait_for("gpus") ||
      !step.wait_for("health"))
    return;

  // A reset ends only what was known before it was noticed.
  learn_from_health(step, tally);
  for (const Log& log : fetched->logs) tally.add(log);
  if (tally.has_loose_reset()) tally.tie_loose_reset(sick_card_address(step, tally.events()));
  if (!learn_from_driver(step, tally)) return;
  if (fetched->has_gap) {
    step.remark(GPUSONDE_REMARK_NOTE,
                "The driver has flooded the kernel log, so events that raise nothing may be "
                "uncounted.");
  }
  std::vector<Event> events = tally.events();
  excuse_recovered(step, events);
  give_records(step, events);
  give_findings(step, events);
  step.keep_memo(entries_text(memo));
}

// The events stay, or the log would raise them again.
bool forget(const Step& step, std::string_view instance) {
  Entries memo = open_memo(step);
  bool was_known = instance.empty();
  for (const Event& event : Tally(memo).events()) {
    if (!instance.empty() && event.instance != instance) continue;
    was_known = was_known || event.is_raised();
    event.lower();
  }
  step.keep_memo(entries_text(memo));
  return was_known;
}

}  // namespace

gpusonde_collector manifest() {
  return collector({.name = "xid",
                    .title = "The driver's Xid and SXid events in the kernel log",
                    .noun = "Xid code",
                    .memo_version = kMemoVersion,
                    .outputs = kOutputs,
                    .watches = kWatches,
                    .templates = kTemplates,
                    .step = step_function<collect>,
                    .forget = forget_function<forget>,
                    .subject = GPUSONDE_SUBJECT_OTHER,
                    .flags = GPUSONDE_IS_DEFAULT,
                    .vendor = kVendor});
}

}  // namespace nvidia::xid
