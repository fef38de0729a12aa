// The memo is the records themselves: an entry for each instance, with its outputs by name. A
// reading that has not ended yet is kept beside them, with kDraft before each name.
#include <algorithm>
#include <set>
#include <utility>

#include "collectors.hpp"
#include "inventory/reading.hpp"
#include "smi/identity.hpp"
#include "smi/link_survey.hpp"
#include "smi/templates.hpp"

namespace nvidia::inventory {
namespace {

constexpr const char* kMaxAge = "max-age";
constexpr const char* kRead = "read";  // The entry that says when, and for which cards.
constexpr std::string_view kDraft = "draft/";

constexpr std::array kTemplates{
    smi::kHelp,     smi::kQuery,       smi::kQuerySome,     smi::kQueryOne,  smi::kList,
    smi::kBus,      smi::kInformation, smi::kLinksWithEnds, smi::kSomeLinks, smi::kLinkStates,
    smi::kLinkEnds, kPlaces,           kTopology,           kPeers};

constexpr gpusonde_output info(const char* name, const char* label, const char* brief,
                               const char* note = nullptr) {
  return output(name, label, nullptr, GPUSONDE_OUTPUT_INFO, brief, note);
}

constexpr std::array kOutputs{
    info("kind", "Kind", nullptr, "host, gpu or switch"),
    info("hostname", "Host name", nullptr, "The name that the host gives itself"),
    info("chassis-serial", "Chassis serial", nullptr,
         "From the GPUs of a rack system, or else from DMI, which usually only root may read"),
    with_role(GPUSONDE_ROLE_DRIVER, info("driver", "Driver", "driver")),
    info("read-time", "Time of reading", nullptr, "In seconds since 1970"),
    info("index", "Index", nullptr),
    with_role(GPUSONDE_ROLE_MODEL, info("model", "Model", nullptr)),
    info("pci-address", "PCI address", "pci"),
    info("serial", "Serial number", "serial",
         "GeForce cards have none, and two GB200 GPUs share one"),
    info("minor-number", "Minor number", nullptr,
         "The N of /dev/nvidiaN, which can differ from the index"),
    with_role(GPUSONDE_ROLE_FIRMWARE, info("vbios", "VBIOS", nullptr)),
    info("numa-node", "NUMA node", nullptr),
    info("nvlinks", "NVLinks", nullptr,
         "LINK=ADDRESS/PORT for each link and its far end, separated by spaces"),
    info("topology", "Path to each GPU", nullptr,
         "INDEX=PATH for each GPU, as in nvidia-smi topo -m"),
    info("peer-access", "Peer-to-peer reads", nullptr,
         "INDEX=STATUS for each GPU, as in nvidia-smi topo -p2p r"),
    info("gpus", "GPUs on the switch", nullptr, "Their UUIDs"),
};

constexpr std::array kSettings{
    setting(kMaxAge, "seconds", "86400",
            "Read the inventory again after this long, even if the host has not rebooted or "
            "changed cards"),
};

bool is_numeric(std::string_view name) {
  return name == "index" || name == "minor-number" || name == "numa-node" || name == "read-time";
}

std::string listed_cards(const Step& step) {
  std::set<std::string> cards;
  for (size_t n = 0; step.needed_instance("gpus", n) != nullptr; ++n)
    cards.insert(step.needed_instance("gpus", n));
  std::string names;
  for (const std::string& uuid : cards) names += uuid + ",";
  return names;
}

void record(const Step& step, const std::string& instance, const Entry& item) {
  std::array<gpusonde_cell, kOutputs.size()> cells{};
  std::transform(kOutputs.begin(), kOutputs.end(), cells.begin(), [&](const gpusonde_output& one) {
    return is_numeric(one.name) ? number_if_any(item.number(one.name))
                                : text_if_any(item.text(one.name));
  });
  const bool is_card = item.text("kind") == "gpu";
  const std::string label =
      is_card ? "GPU " + std::string(item.text("index")) : std::string(item.text("kind"));
  step.record(instance, label, is_card ? smi::short_uuid(instance) : instance, cells);
}

bool is_damaged(const Entries::value_type& item) {
  const std::string& name = item.first;
  return item.second.has("kind") && name != GPUSONDE_HOST_INSTANCE && !smi::is_uuid(name) &&
         (name.empty() || smi::pci_address_in(name) != name);
}

bool is_of_these_cards(Entries& items, const std::string& cards, const Step& step) {
  return is_of_this_boot(items[kRead], step) && items[kRead].text("cards") == cards &&
         std::none_of(items.begin(), items.end(), is_damaged);
}

Entries take_draft(Entries& items) {
  Entries draft;
  for (const auto& [name, entry] : items) {
    if (name.starts_with(kDraft)) draft[name.substr(kDraft.size())] = entry;
  }
  std::erase_if(items, [](const auto& entry) { return entry.first.starts_with(kDraft); });
  return draft;
}

// Returns whether `items` can be recorded.
bool refresh(const Step& step, Entries& items, Entries draft, const std::string& cards,
             double max_age) {
  if (!is_of_these_cards(draft, cards, step) || !is_fresh(draft[kRead], step)) {
    draft = {};
    stamp(draft[kRead], step);
    draft[kRead].set("cards", cards);
  }
  // On a slow host, the last reading stands in while the next one is spread over runs.
  const bool has_stand_in =
      is_of_these_cards(items, cards, step) && is_fresh(items[kRead], step, 2 * max_age);
  const bool is_overdue = draft[kRead].has("put-off") && !has_stand_in;
  const size_t parts_before = draft["parts"].values().size();
  const Progress progress = go_on_reading(
      step, draft, is_overdue ? GPUSONDE_ASK_OVERDUE | GPUSONDE_ASK_BRIEFLY : GPUSONDE_ASK_LAST);
  switch (progress.state) {
    case Progress::State::kWaiting: return false;
    // A part that went ahead in vain steps back, lest it shut out the routine work in every run.
    case Progress::State::kFailed: draft[kRead].set_flag("put-off", false); break;
    case Progress::State::kOutOfTime:
      draft[kRead].set_flag("put-off",
                            !is_overdue || draft["parts"].values().size() > parts_before);
      break;
    case Progress::State::kWhole:
    case Progress::State::kFlawed:
      items = std::exchange(draft, {});
      items[kRead] = {};
      items[kRead].set("cards", cards);
      // Links are trained some time after a boot, so an early reading is not kept.
      if (progress.state == Progress::State::kWhole && !just_booted(step))
        stamp(items[kRead], step);
  }
  Entries memo = items;
  for (auto& [name, entry] : draft) memo[std::string(kDraft) + name] = std::move(entry);
  step.keep_memo(entries_text(memo));
  if (progress.state == Progress::State::kFailed) return false;
  if (progress.state != Progress::State::kOutOfTime || has_stand_in) return true;
  step.fail(progress.late);
  return false;
}

// Empty while it is awaited, and an empty text if the host has not told it.
std::optional<std::string_view> present_driver(const Step& step) {
  if (step.takes_part("health")) {
    if (!step.wait_for("health")) return std::nullopt;
    return step.needed_instance("health", 0) == nullptr
               ? ""
               : step.needed_text("health", 0, "driver-version");
  }
  const auto reply =
      step.ask(smi::kQuery.id, "driver_version", 0, GPUSONDE_ASK_LAST | GPUSONDE_ASK_IF_QUICK);
  if (!reply) return std::nullopt;
  std::string_view out = reply->out;
  const std::string_view version = trimmed(take_until(out, '\n'));
  return version.find_first_not_of("0123456789.") == std::string_view::npos ? version : "";
}

// A driver can be replaced without a reboot. Empty while that is not known.
std::optional<bool> has_other_driver(const Step& step) {
  const Entry host = read_entry(step.memo(), GPUSONDE_HOST_INSTANCE);
  if (!host.has("driver")) return false;
  const auto driver = present_driver(step);
  if (!driver) return std::nullopt;
  return !driver->empty() && *driver != host.text("driver");
}

void collect(const Step& step) {
  const std::string cards = listed_cards(step);
  const double max_age = finite_number(step.setting(kMaxAge)).value_or(0);
  const bool is_recent = is_fresh(read_entry(step.memo(), kRead), step, max_age);
  const std::optional<bool> is_outdated = is_recent ? has_other_driver(step) : false;
  if (!is_outdated || (is_recent && !*is_outdated && step.repeats(cards))) return;
  Entries items = read_entries(step.memo());
  Entries draft = take_draft(items);
  if (*is_outdated) items.clear();
  const bool is_kept =
      is_of_these_cards(items, cards, step) && is_fresh(items[kRead], step, max_age);
  if (!is_kept && !refresh(step, items, std::move(draft), cards, max_age)) return;
  std::vector<const Entries::value_type*> ordered;
  for (const auto& item : items) {
    if (item.second.has("kind")) ordered.push_back(&item);
  }
  std::stable_sort(ordered.begin(), ordered.end(), [](const auto* a, const auto* b) {
    return std::pair(a->second.text("kind"), a->second.number("index")) <
           std::pair(b->second.text("kind"), b->second.number("index"));
  });
  for (const auto* item : ordered) record(step, item->first, item->second);
}

}  // namespace

gpusonde_collector manifest() {
  return collector({.name = "inventory",
                    .title = "Cards, slots, links and switches",
                    .noun = "inventory item",
                    .memo_version = 2,
                    .needs = "gpus",
                    .outputs = kOutputs,
                    .settings = kSettings,
                    .templates = kTemplates,
                    .step = step_function<collect>,
                    .subject = GPUSONDE_SUBJECT_OTHER,
                    .flags = GPUSONDE_IS_DEFAULT_IN_SERVER,
                    .vendor = kVendor});
}

}  // namespace nvidia::inventory
