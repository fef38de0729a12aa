// Besides the tally, the memo has the entry "log": the boot, and how far its log has been read.
#include <algorithm>
#include <map>
#include <set>

#include "collectors.hpp"
#include "smi/identity.hpp"
#include "smi/links.hpp"
#include "smi/templates.hpp"
#include "xid/source.hpp"
#include "xid/tally.hpp"

namespace nvidia::xid {
namespace {

constexpr const char* kHardwareWatch = "xid";
constexpr const char* kApplicationWatch = "xid-application";
constexpr double kRecentSeconds = 600;

constexpr std::array kTemplates{kSources[0], kSources[1],       kSources[2],   kSources[3],
                                kSources[4], smi::kInformation, smi::kLinkEnds};

constexpr auto kInfo = GPUSONDE_OUTPUT_INFO;
constexpr std::array kOutputs{
    output("gpu", "GPU", nullptr, kInfo, nullptr, "Its UUID, if that is known"),
    output("pci-address", "PCI address", nullptr, kInfo, nullptr,
           "Of the card, or for an SXid of the switch"),
    output("source", "Source", nullptr, kInfo, nullptr, "xid or sxid"),
    output("code", "Code", nullptr, kInfo, nullptr),
    output("class", "Class", nullptr, kInfo, nullptr, "hardware, application or notice"),
    output("events", "Events", nullptr, GPUSONDE_OUTPUT_COUNTER, nullptr,
           "Since the boot; lines within 2 s of each other are one"),
    output("age", "Age", "s", kInfo, "age", "Of the last"),
    output("description", "Description", nullptr, kInfo, nullptr),
    output("action", "Action", nullptr, kInfo, nullptr),
    output("program", "Program", nullptr, kInfo, nullptr, "That the driver named"),
    output("message", "Message", nullptr, kInfo, nullptr, "The driver's words"),
};

constexpr std::array kWatches{
    watch({.name = kHardwareWatch,
           .title = "Hardware Xid",
           .meaning = "Critical: the driver logged a hardware Xid or a fatal SXid. It holds until "
                      "a reboot, a reset or 'gpusonde forget'",
           .basis = "The codes for which NVIDIA's catalog asks for a reset or a reboot",
           .action = "Do what the alert says for its code.",
           .explains = "recovery,fault,ecc-errors,nvlink-down,nvlink-errors,fabric,pcie-errors,bus-"
                       "count,vanished"}),
    watch({.name = kApplicationWatch,
           .title = "Application Xid",
           .enabled = false,
           .meaning = "Warning: a job caused an Xid in the last 10 minutes",
           .basis = "The time is nvidia_gpu_exporter's",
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
  const auto reply = step.ask(smi::kLinkEnds.id);
  if (!reply) return false;
  for (const smi::LinkSection& section : smi::read_link_sections(reply->out)) {
    tally.learn_ends(section.uuid, smi::ends_of(section));
  }
  cursor.set_flag("has-ends", reply->done() && !just_booted(step));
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

// The driver still gives the UUID of a card that nvidia-smi has lost. Returns false while it waits.
bool learn_from_driver(const Step& step, Tally& tally) {
  if (!tally.has_unknown_card()) return true;
  const auto information = step.ask(smi::kInformation.id);
  if (!information) return false;
  for (const auto& [address, uuid] : smi::uuids_by_address(information->out)) {
    tally.learn_card(address, uuid, std::nullopt);
  }
  return true;
}

std::optional<double> age_of(const Step& step, const Event& event) {
  const double last = event.entry->number("last").value_or(0);
  // The log's clock drifts from the uptime, but not by a day.
  if (last <= 0 || step.uptime_seconds() < 0 || last > step.uptime_seconds() + 86400)
    return std::nullopt;
  return std::max(0.0, std::floor(step.uptime_seconds() - last));
}

void record(const Step& step, const Event& event) {
  const Entry& entry = *event.entry;
  const bool is_tied = event.instance != entry.text("address");
  const std::string source = entry.has("switch") ? "sxid" : "xid";
  std::string own =
      source + "-" + std::string(entry.text("code")) + (entry.has("non-fatal") ? "-non-fatal" : "");
  if (entry.has("switch"))
    own += "/" + std::string(entry.text("address")) + "/" + std::string(entry.text("port"));
  step.record(event.instance + "/" + own, event.name + " was logged",
              (is_tied ? smi::short_uuid(event.instance) : event.instance) + "/" + own,
              std::array{text_if_any(is_tied ? std::string_view(event.instance) : ""),
                         text(entry.text("address")), text(source),
                         number_if_any(entry.number("code")), text(name_of(event.meaning.kind)),
                         number_if_any(entry.number("count")), number_if_any(age_of(step, event)),
                         text_if_any(event.meaning.description), text(event.meaning.action),
                         text_if_any(entry.text("program")), text_if_any(entry.text("words"))});
}

bool needs_reboot(const Step& step, std::string_view uuid) {
  for (size_t n = 0; step.needed_instance("health", n) != nullptr; ++n) {
    if (step.needed_instance("health", n) == uuid)
      return contains(step.needed_text("health", n, "recovery-action"), "reboot");
  }
  return false;
}

// One finding for each card: its first event, or that it fell off the bus, with the others' names.
void report(const Step& step, const char* watch_name, gpusonde_level level,
            std::vector<const Event*> events) {
  const auto rank = [](const Event* event) {
    return std::pair(event->name != "Xid 79", event->entry->number("last"));
  };
  std::stable_sort(events.begin(), events.end(),
                   [&](const Event* a, const Event* b) { return rank(a) < rank(b); });
  const Event& first = *events.front();
  const Entry& entry = *first.entry;
  std::string message = first.subject + ": " + first.name + ", " + first.meaning.description;
  if (entry.number("count") > 1) message += " (" + std::string(entry.text("count")) + " times)";
  std::set<std::string_view> named{first.name};
  for (const Event* other : events) {
    if (named.size() < 6 && named.insert(other->name).second) message += ", and " + other->name;
  }
  if (entry.has("program")) message += ". The program was " + std::string(entry.text("program"));
  if (entry.has("words")) message += ". The driver said: " + std::string(entry.text("words"));
  step.report({watch_name, first.instance, level, message,
               needs_reboot(step, first.instance)
                   ? "Drain the host and reboot it, as the driver asks."
                   : first.meaning.action,
               entry.has("switch") ? "switch " + std::string(entry.text("address")) : ""});
}

void give_events(const Step& step, const std::vector<Event>& events) {
  std::map<std::string_view, std::vector<const Event*>> raised;
  std::map<std::string_view, std::vector<const Event*>> recent;
  std::set<std::string> recorded;
  for (const Event& event : events) {
    const Entry& entry = *event.entry;
    // Two addresses can lead to one card only if the log is wrong.
    if (entry.has("switch") ||
        recorded.insert(event.instance + event.name + (entry.has("non-fatal") ? "-" : "")).second)
      record(step, event);
    if (event.is_raised()) raised[event.instance].push_back(&event);
    if (event.meaning.kind == Class::kApplication &&
        age_of(step, event).value_or(kRecentSeconds) < kRecentSeconds) {
      recent[event.instance].push_back(&event);
    }
    if (std::string_view(event.meaning.description).empty()) {
      step.remark(GPUSONDE_REMARK_NOTE, event.subject + " logged " + event.name +
                                            ", which gpusonde does not know. " +
                                            event.meaning.action);
    }
  }
  for (const auto& [instance, own] : raised)
    report(step, kHardwareWatch, GPUSONDE_LEVEL_CRITICAL, own);
  for (const auto& [instance, own] : recent)
    report(step, kApplicationWatch, GPUSONDE_LEVEL_WARNING, own);
}

void collect(const Step& step) {
  Entries memo = read_entries(step.memo());
  Tally tally(memo);
  if (memo["log"].text("boot") != step.boot_id()) {
    // These end even if the new log cannot be read.
    for (const Event& event : tally.events()) {
      step.report({kHardwareWatch, event.instance, GPUSONDE_LEVEL_OK});
      step.report({kApplicationWatch, event.instance, GPUSONDE_LEVEL_OK});
    }
    memo.clear();
    memo["log"].set("boot", step.boot_id());
  }
  Entry& cursor = memo["log"];
  const auto fetched = fetch_log(step, cursor);
  if (!fetched) return;
  if (fetched->logs.empty()) return step.keep_memo(entries_text(memo));
  if (!learn_link_ends(step, tally, cursor, fetched->logs) || !step.wait_for("health")) return;

  // A reset ends only what was known before it was noticed.
  learn_from_health(step, tally);
  for (const Log& log : fetched->logs) tally.add(log);
  if (!learn_from_driver(step, tally)) return;
  if (fetched->has_gap) {
    step.remark(GPUSONDE_REMARK_NOTE,
                "The driver has flooded the kernel log, so events other than hardware ones may be "
                "uncounted.");
  }
  give_events(step, tally.events());
  step.keep_memo(entries_text(memo));
}

// The events stay, or the log would raise them again.
bool forget(const Step& step, std::string_view instance) {
  Entries memo = read_entries(step.memo());
  bool was_known = instance.empty();
  for (const Event& event : Tally(memo).events()) {
    if (!instance.empty() && event.instance != instance) continue;
    was_known = was_known || event.is_raised();
    event.entry->set("raised", "");
  }
  step.keep_memo(entries_text(memo));
  return was_known;
}

}  // namespace

gpusonde_collector manifest() {
  return collector({.name = "xid",
                    .title = "The driver's Xid and SXid events in the kernel log",
                    .noun = "Xid code",
                    .outputs = kOutputs,
                    .watches = kWatches,
                    .templates = kTemplates,
                    .step = step_function<collect>,
                    .forget = forget_function<forget>});
}

}  // namespace nvidia::xid
