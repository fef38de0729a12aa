#include "xid/tally.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "smi/identity.hpp"

namespace nvidia::xid {
namespace {

// One fault prints a line for each of its channels and units.
constexpr double kBurstSeconds = 2;
constexpr size_t kMostEntries = 2000;

const std::string kCard = "card ";
const std::string kEnds = "ends ";
const std::string kEvent = "event ";

// There is room for every code on every card, and the rest is kept for graver events.
size_t most_entries_for(const Meaning& meaning) {
  if (meaning.kind == Class::kHardware) return kMostEntries;
  return meaning.raises() ? 1500 : 1000;
}

bool has_code(Source source) {
  return source == Source::kXid || source == Source::kSxid;
}

// An event without a code has the name of its source in that place.
std::string code_text(Source source, unsigned code) {
  return has_code(source) ? std::to_string(code) : std::string(name_of(source));
}

Source source_of(const Entry& event) {
  for (const Source source : {Source::kResetRequired, Source::kUnreadable}) {
    if (event.text("code") == name_of(source)) return source;
  }
  return event.has("switch") ? Source::kSxid : Source::kXid;
}

unsigned code_of(const Entry& event) {
  return parse<unsigned>(event.text("code")).value_or(0);
}

std::string_view address_of(const Entry& event) {
  return event.text(event.has("address") ? "address" : "tied-to");
}

Meaning meaning_of(Source source, unsigned code, bool is_fatal, std::string_view words,
                   std::string_view address) {
  switch (source) {
    case Source::kXid: return meaning_of_xid(code, is_fatal, words);
    case Source::kSxid: return meaning_of_sxid(code, is_fatal);
    case Source::kResetRequired: return meaning_of_reset_required(!address.empty());
    case Source::kUnreadable: break;
  }
  return meaning_of_unreadable_line();
}

std::string title_of(Source source, unsigned code) {
  switch (source) {
    case Source::kXid: return "Xid " + std::to_string(code);
    case Source::kSxid: return "SXid " + std::to_string(code);
    case Source::kResetRequired: return "'Reset required'";
    case Source::kUnreadable: break;
  }
  return "An unreadable Xid";
}

std::string event_name(std::string_view address, std::optional<unsigned> port,
                       const std::string& code, bool is_fatal) {
  return kEvent + std::string(address) + "/" + (port ? std::to_string(*port) : "") + " " + code +
         (is_fatal ? "" : " non-fatal");
}

const std::string kLooseReset = event_name("", {}, code_text(Source::kResetRequired, 0), true);

bool is_damaged(const Entries::value_type& named) {
  const auto& [name, entry] = named;
  if (name.starts_with(kCard)) return !smi::is_uuid(entry.text("uuid"));
  if (name.starts_with(kEnds)) return !smi::is_uuid(name.substr(kEnds.size()));
  if (!name.starts_with(kEvent)) return false;
  const Source source = source_of(entry);
  const std::string_view address = address_of(entry);
  const auto port = parse<unsigned>(entry.text("port"));
  const std::string code = code_text(source, code_of(entry));
  return (has_code(source) && !entry.has("address")) || smi::pci_address_in(address) != address ||
         entry.text("port") != (port ? std::to_string(*port) : "") || entry.text("code") != code ||
         name != event_name(entry.text("address"), port, code, !entry.has("non-fatal"));
}

bool raised_in_version_1(const Event& event) {
  constexpr std::array kXids{46U,  48U,  54U,  62U,  64U,  74U,  79U,  95U,  109U,
                             110U, 119U, 120U, 136U, 140U, 143U, 144U, 145U, 146U,
                             147U, 148U, 149U, 150U, 155U, 156U, 158U};
  if (event.source == Source::kSxid) return !event.entry->has("non-fatal");
  return std::find(kXids.begin(), kXids.end(), event.code) != kXids.end();
}

}  // namespace

// Games have names of every kind, so it is the usual compute jobs that are listed.
bool is_compute_job(std::string_view program) {
  constexpr std::array<std::string_view, 4> kStarts{"python", "pt_", "ray::", "VLLM::"};
  return std::any_of(kStarts.begin(), kStarts.end(),
                     [&](std::string_view start) { return program.starts_with(start); });
}

std::string_view name_of(Source source) {
  switch (source) {
    case Source::kXid: return "xid";
    case Source::kSxid: return "sxid";
    case Source::kResetRequired: return "reset-required";
    case Source::kUnreadable: break;
  }
  return "unreadable";
}

bool has_events(std::string_view memo) {
  return contains(memo, "event%20");
}

Tally::Tally(Entries& memo) : memo_(memo) {
  std::erase_if(memo_, is_damaged);
}

void Tally::upgrade() {
  // Version 1 has the ends as one text. They cannot be asked for again once a link has failed.
  for (auto& [name, entry] : memo_) {
    if (name.starts_with(kEnds))
      learn_ends(name.substr(kEnds.size()), std::string(entry.text("ends")));
  }
  for (const Event& event : events()) {
    // Version 1 did not note whether a reset came after the event, so any reset counts.
    const auto card = memo_.find(kCard + event.address);
    const bool was_reset = card != memo_.end() && card->second.number("resets") > 0;
    if (event.meaning.raises() && !raised_in_version_1(event) && !was_reset)
      event.entry->set_flag("raised", true);
  }
}

void Tally::add(const Log& log) {
  for (const auto& [address, uuid] : log.uuids_by_address) {
    if (!memo_.contains(kCard + address)) learn_card(address, uuid, std::nullopt);
  }
  for (const Line& line : log.lines) add(line);
}

void Tally::add(const Line& line) {
  const bool is_fatal =
      line.is_fatal ? *line.is_fatal : meaning_of_sxid(line.code, false).kind == Class::kHardware;
  const Meaning meaning = meaning_of(line.source, line.code, is_fatal, line.words, line.address);
  const std::string code = code_text(line.source, line.code);
  const std::string name = event_name(line.address, line.port, code, is_fatal);
  if (!memo_.contains(name) && memo_.size() >= most_entries_for(meaning)) return;
  Entry& event = memo_[name];
  const auto last = event.number("last");
  if (last && line.seconds <= *last) return;
  end_earlier(line);
  const bool is_new = !last || line.seconds > *last + kBurstSeconds;
  if (is_new) {
    event.set_number("count", event.number("count").value_or(0) + 1);
    event.set("program", "");
  }
  // Of the recovery actions in a burst, the last one holds.
  if (is_new || (line.source == Source::kXid && line.code == kRecoveryXid)) {
    event.set("words",
              line.words.substr(0, std::min<size_t>(line.words.find_last_not_of(".!") + 1, 160)));
  }
  if (!line.program.empty()) event.set("program", line.program);
  event.set_number("last", line.seconds);
  event.set("code", code);
  event.set("address", line.address);
  event.set("port", line.port ? std::to_string(*line.port) : "");
  event.set_flag("switch", line.source == Source::kSxid);
  event.set_flag("non-fatal", !is_fatal);
  // Each use of a dead card logs 'Reset required', even the last run's nvidia-smi. So the lines
  // that are new when its reset is noticed came before that reset.
  const bool raises = meaning.raises() && !ended_by_reset_.contains(&event);
  if (raises && !event.has("raised")) {
    event.set_number("first", line.seconds);
    event.set("tied-to", "");
    event.set("earlier-job", "");
    event.set("on-desktop", "");
  }
  // A later game's timeout does not excuse a job's.
  if (line.source == Source::kXid && line.code == kTaskSwitchXid && is_compute_job(line.program))
    event.set_flag("earlier-job", true);
  event.set_flag("raised", raises);
}

void Tally::end_earlier(const Line& line) {
  if (line.source == Source::kXid && line.code == kRecoveryXid &&
      recovery_in(line.words) == Recovery::kNone && contains(line.words, "Reset")) {
    lower(line.address, line.seconds);
  }
  if (line.source != Source::kSxid || sxid_ended_by(line.code) == 0) return;
  const auto ended =
      memo_.find(event_name(line.address, {}, std::to_string(sxid_ended_by(line.code)), false));
  if (ended != memo_.end() && ended->second.number("last") <= line.seconds)
    ended->second.set("raised", "");
}

void Tally::lower(std::string_view address, double until_seconds) {
  for (auto& [name, event] : memo_) {
    // No reset repairs a row that could not be remapped.
    const bool is_lasting = source_of(event) == Source::kXid && code_of(event) == kRemapFailedXid;
    if (address_of(event) == address && !is_lasting && event.number("last") <= until_seconds)
      event.set("raised", "");
  }
}

void Tally::learn_card(const std::string& address, std::string_view uuid,
                       std::optional<double> index) {
  if (address.empty() || memo_.size() >= kMostEntries + kMostGpus) return;
  Entry& card = memo_[kCard + address];
  card.set("uuid", uuid);
  if (index) card.set_number("index", index);
}

void Tally::learn_ends(std::string_view uuid, std::string_view ends) {
  if (ends.empty()) return;
  // For each address at a far end, its ports as ",4,5,".
  Entry& ports = memo_[kEnds + std::string(uuid)] = {};
  while (!ends.empty()) {
    std::string_view end = take_until(ends, ' ');
    take_until(end, '=');
    const std::string_view address = take_until(end, '/');
    const std::string before(ports.has(address) ? ports.text(address) : ",");
    if (!end.empty()) ports.set(address, before + std::string(end) + ",");
  }
}

void Tally::learn_resets(const std::string& address, double resets) {
  const auto card = memo_.find(kCard + address);
  if (card == memo_.end()) return;
  if (resets > card->second.number("resets").value_or(resets)) {
    for (const auto& [name, event] : memo_) {
      if (event.has("raised") && source_of(event) == Source::kResetRequired &&
          address_of(event) == address)
        ended_by_reset_.insert(&event);
    }
    lower(address, std::numeric_limits<double>::infinity());
  }
  card->second.set_number("resets", resets);
}

std::string Tally::uuid_of(const Entry& event) const {
  const std::string address(address_of(event));
  if (source_of(event) != Source::kSxid) {
    const auto card = memo_.find(kCard + address);
    return card == memo_.end() ? "" : std::string(card->second.text("uuid"));
  }
  const std::string port = "," + std::string(event.text("port")) + ",";
  for (auto at = memo_.lower_bound(kEnds); at != memo_.end() && at->first.starts_with(kEnds);
       ++at) {
    if (contains(at->second.text(address), port)) return at->first.substr(kEnds.size());
  }
  return {};
}

bool Tally::has_unknown_card() const {
  return std::any_of(memo_.begin(), memo_.end(), [&](const auto& entry) {
    return entry.first.starts_with(kEvent) && !entry.second.has("switch") &&
           !address_of(entry.second).empty() && uuid_of(entry.second).empty();
  });
}

bool Tally::has_loose_reset() const {
  const auto reset = memo_.find(kLooseReset);
  return reset != memo_.end() && reset->second.has("raised") && !reset->second.has("tied-to");
}

void Tally::tie_loose_reset(std::string_view address) {
  if (has_loose_reset()) memo_[kLooseReset].set("tied-to", address);
}

std::vector<Event> Tally::events() {
  std::map<std::string_view, std::optional<unsigned>> indexes;
  std::vector<Event> events;
  // Cards sort before events.
  for (auto& [name, entry] : memo_) {
    if (name.starts_with(kCard)) indexes[entry.text("uuid")] = parse<unsigned>(entry.text("index"));
    if (!name.starts_with(kEvent) || !entry.has("code")) continue;
    const Source source = source_of(entry);
    const unsigned code = code_of(entry);
    const std::string uuid = uuid_of(entry);
    const std::string address(address_of(entry));
    const auto index = indexes.find(uuid);
    std::string subject = smi::name_of(index == indexes.end() ? std::nullopt : index->second, uuid,
                                       source == Source::kSxid ? "" : address);
    if (source == Source::kSxid) {
      subject = (uuid.empty() ? "" : subject + " at ") + "NVSwitch " + address +
                (entry.has("port") ? ", port " + std::string(entry.text("port")) : "");
    }
    const std::string device = address.empty() ? GPUSONDE_HOST_INSTANCE : address;
    events.push_back(
        {&entry, source, code,
         meaning_of(source, code, !entry.has("non-fatal"), entry.text("words"), address),
         title_of(source, code), address, uuid.empty() ? device : uuid, subject});
  }
  return events;
}

}  // namespace nvidia::xid
