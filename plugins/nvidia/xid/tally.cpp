#include "xid/tally.hpp"

#include <algorithm>
#include <limits>

#include "smi/identity.hpp"

namespace nvidia::xid {
namespace {

// One fault prints a line for each of its channels and units.
constexpr double kBurstSeconds = 2;
// Room for every code on every card; the rest is kept for hardware events.
constexpr size_t kMostRoutineEntries = 1000;
constexpr size_t kMostEntries = 2000;
constexpr unsigned kRecoveryChanged = 154;

const std::string kCard = "card ";
const std::string kEnds = "ends ";
const std::string kEvent = "event ";

Meaning meaning_of(bool is_switch, unsigned code, bool is_fatal) {
  return is_switch ? meaning_of_sxid(is_fatal) : meaning_of_xid(code, is_fatal);
}

std::string event_name(std::string_view address, std::optional<unsigned> port, unsigned code,
                       bool is_fatal) {
  return kEvent + std::string(address) + "/" + (port ? std::to_string(*port) : "") + " " +
         std::to_string(code) + (is_fatal ? "" : " non-fatal");
}

bool is_damaged(const Entries::value_type& named) {
  const auto& [name, entry] = named;
  if (name.starts_with(kCard)) return !smi::is_uuid(entry.text("uuid"));
  if (name.starts_with(kEnds)) return !smi::is_uuid(name.substr(kEnds.size()));
  if (!name.starts_with(kEvent)) return false;
  const std::string_view address = entry.text("address");
  const auto port = parse<unsigned>(entry.text("port"));
  const unsigned code = parse<unsigned>(entry.text("code")).value_or(0);
  return address.empty() || smi::pci_address_in(address) != address ||
         entry.text("port") != (port ? std::to_string(*port) : "") ||
         entry.text("code") != std::to_string(code) ||
         name != event_name(address, port, code, !entry.has("non-fatal"));
}

}  // namespace

Tally::Tally(Entries& memo) : memo_(memo) {
  std::erase_if(memo_, is_damaged);
}

void Tally::add(const Log& log) {
  for (const auto& [address, uuid] : log.uuids_by_address) {
    if (!memo_.contains(kCard + address)) learn_card(address, uuid, std::nullopt);
  }
  for (const Line& line : log.lines) add(line);
}

void Tally::add(const Line& line) {
  const bool is_hardware =
      meaning_of(line.is_switch, line.code, line.is_fatal).kind == Class::kHardware;
  const std::string port = line.port ? std::to_string(*line.port) : "";
  const std::string name = event_name(line.address, line.port, line.code, line.is_fatal);
  if (!memo_.contains(name) && memo_.size() >= (is_hardware ? kMostEntries : kMostRoutineEntries))
    return;
  Entry& event = memo_[name];
  const auto last = event.number("last");
  if (last && line.seconds <= *last) return;
  if (!last || line.seconds > *last + kBurstSeconds) {
    event.set_number("count", event.number("count").value_or(0) + 1);
    event.set("words",
              line.words.substr(0, std::min<size_t>(line.words.find_last_not_of(".!") + 1, 160)));
    event.set("program", "");
  }
  if (!line.program.empty()) event.set("program", line.program);
  event.set_number("last", line.seconds);
  event.set_number("code", line.code);
  event.set("address", line.address);
  event.set("port", port);
  event.set_flag("switch", line.is_switch);
  event.set_flag("non-fatal", !line.is_fatal);
  event.set_flag("raised", is_hardware);
  if (!line.is_switch && line.code == kRecoveryChanged && line.words.ends_with("to 0x0 (None)") &&
      contains(line.words, "Reset")) {
    lower(line.address, line.seconds);
  }
}

void Tally::lower(std::string_view address, double until_seconds) {
  for (auto& [name, event] : memo_) {
    if (event.text("address") == address && event.number("last") <= until_seconds)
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
  if (!ends.empty()) memo_[kEnds + std::string(uuid)].set("ends", std::string(ends) + " ");
}

void Tally::learn_resets(const std::string& address, double resets) {
  const auto card = memo_.find(kCard + address);
  if (card == memo_.end()) return;
  if (resets > card->second.number("resets").value_or(resets)) {
    lower(address, std::numeric_limits<double>::infinity());
  }
  card->second.set_number("resets", resets);
}

std::string Tally::uuid_of(const Entry& event) const {
  const std::string address(event.text("address"));
  if (!event.has("switch")) {
    const auto card = memo_.find(kCard + address);
    return card == memo_.end() ? "" : std::string(card->second.text("uuid"));
  }
  const std::string end = "=" + address + "/" + std::string(event.text("port")) + " ";
  for (auto at = memo_.lower_bound(kEnds); at != memo_.end() && at->first.starts_with(kEnds);
       ++at) {
    if (contains(at->second.text("ends"), end)) return at->first.substr(kEnds.size());
  }
  return {};
}

bool Tally::has_unknown_card() const {
  return std::any_of(memo_.begin(), memo_.end(), [&](const auto& entry) {
    return entry.first.starts_with(kEvent) && !entry.second.has("switch") &&
           uuid_of(entry.second).empty();
  });
}

std::vector<Event> Tally::events() {
  std::map<std::string_view, std::optional<unsigned>> indexes;
  std::vector<Event> events;
  // Cards sort before events.
  for (auto& [name, entry] : memo_) {
    if (name.starts_with(kCard)) indexes[entry.text("uuid")] = parse<unsigned>(entry.text("index"));
    if (!name.starts_with(kEvent) || !entry.has("address")) continue;
    const bool is_switch = entry.has("switch");
    const unsigned code = parse<unsigned>(entry.text("code")).value_or(0);
    const std::string uuid = uuid_of(entry);
    const std::string address(entry.text("address"));
    const auto index = indexes.find(uuid);
    const std::string card = smi::name_of(index == indexes.end() ? std::nullopt : index->second,
                                          uuid, is_switch ? "" : address);
    std::string subject = card;
    if (is_switch) {
      const std::string at_switch =
          "NVSwitch " + address +
          (entry.has("port") ? ", port " + std::string(entry.text("port")) : "");
      subject = uuid.empty() ? at_switch : card + " at " + at_switch;
    }
    events.push_back({&entry, meaning_of(is_switch, code, !entry.has("non-fatal")),
                      (is_switch ? "SXid " : "Xid ") + std::to_string(code),
                      uuid.empty() ? address : uuid, subject});
  }
  return events;
}

}  // namespace nvidia::xid
