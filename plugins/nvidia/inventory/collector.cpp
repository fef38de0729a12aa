// The memo is the records themselves: an entry for each instance, with its outputs by name.
#include <algorithm>
#include <set>

#include "collectors.hpp"
#include "inventory/matrix.hpp"
#include "smi/bus.hpp"
#include "smi/identity.hpp"
#include "smi/links.hpp"
#include "smi/placeholder.hpp"
#include "smi/table.hpp"
#include "smi/templates.hpp"

namespace nvidia::inventory {
namespace {

constexpr const char* kMaxAge = "max-age";
constexpr const char* kRead = "read";  // The entry that says when, and for which cards.

constexpr gpusonde_template kPlaces =
    files("nvidia.places",
          "/proc/sys/kernel/hostname /sys/class/dmi/id/chassis_serial "
          "/sys/bus/pci/drivers/nvidia/*/numa_node");
constexpr gpusonde_template kTopology =
    smi::command("nvidia.topology", "nvidia-smi topo -m", "GPU[0-9]");
constexpr gpusonde_template kPeers =
    smi::command("nvidia.peers", "nvidia-smi topo -p2p r", "GPU[0-9]");
constexpr std::array kTemplates{
    smi::kHelp,        smi::kQuery,    smi::kQueryOne, smi::kList, smi::kBus,
    smi::kInformation, smi::kLinkEnds, kPlaces,        kTopology,  kPeers};

constexpr std::array<std::string_view, 5> kWanted{"pci.bus_id", "serial", "vbios_version",
                                                  "driver_version|kmd_version",
                                                  "platform.chassis_serial_number"};

constexpr gpusonde_output info(const char* name, const char* label, const char* brief,
                               const char* note = nullptr) {
  return output(name, label, nullptr, GPUSONDE_OUTPUT_INFO, brief, note);
}

constexpr std::array kOutputs{
    info("kind", "Kind", nullptr, "host, gpu or switch"),
    info("hostname", "Host name", nullptr, "As the host has it"),
    info("chassis-serial", "Chassis serial", nullptr,
         "From a rack's GPUs, or from DMI, which mostly only root may read"),
    info("driver", "Driver", "driver"),
    info("read-time", "Time of reading", nullptr, "In seconds since 1970"),
    info("index", "Index", nullptr),
    info("model", "Model", nullptr),
    info("pci-address", "PCI address", "pci"),
    info("serial", "Serial number", "serial",
         "GeForce cards have none, and two GB200 GPUs share one"),
    info("minor-number", "Minor number", nullptr,
         "The N of /dev/nvidiaN, which can differ from the index"),
    info("vbios", "VBIOS", nullptr),
    info("numa-node", "NUMA node", nullptr),
    info("nvlinks", "NVLinks", nullptr, "LINK=ADDRESS/PORT for each, with spaces between"),
    info("topology", "Path to each GPU", nullptr, "INDEX=PATH for each, as in nvidia-smi topo -m"),
    info("peer-access", "Peer-to-peer reads", nullptr,
         "INDEX=STATUS for each, as in nvidia-smi topo -p2p r"),
    info("gpus", "GPUs on the switch", nullptr, "Their UUIDs"),
};

constexpr std::array kSettings{
    setting(kMaxAge, "seconds", "86400",
            "How long an inventory is kept while the boot and the cards stay the same"),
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

std::string_view served(std::string_view cell) {
  return smi::placeholder_in(cell) == smi::Placeholder::kNone ? cell.substr(0, 200) : "";
}

void add_cards(const smi::Table& table, std::string_view information, Entries& items) {
  auto minors = smi::information_by_address(information, "Device Minor:");
  Entry& host = items[GPUSONDE_HOST_INSTANCE];
  for (const smi::Table::Row& row : table.rows) {
    const auto cell = [&](std::string_view field) { return served(table.cell(row, field)); };
    const std::string address = smi::pci_address_in(cell("pci.bus_id"));
    Entry& card = items[std::string(row.uuid)];
    card.set("kind", "gpu");
    card.set("index", cell("index"));
    card.set("model", cell("name"));
    card.set("pci-address", address);
    card.set("serial", cell("serial"));
    card.set("vbios", cell("vbios_version"));
    card.set("minor-number", minors[address]);
    if (!host.has("driver")) host.set("driver", cell(kWanted[3]));
    if (!host.has("chassis-serial") && cell(kWanted[4]) != "0")
      host.set("chassis-serial", cell(kWanted[4]));
  }
}

void add_places(std::string_view lines, Entries& items) {
  Entry& host = items[GPUSONDE_HOST_INSTANCE];
  std::map<std::string, std::string_view, std::less<>> nodes;
  while (!lines.empty()) {
    const std::string_view line = take_until(lines, '\n');
    if (contains(line, "/hostname:")) host.set("hostname", served(after(line, "/hostname:")));
    const std::string_view serial = served(trimmed(after(line, "/chassis_serial:")));
    // Boards say "Not Specified" or "To be filled by O.E.M." for none.
    if (!host.has("chassis-serial") && !contains(serial, " ")) host.set("chassis-serial", serial);
    const std::string_view node = after(line, "/numa_node:");
    if (parse<unsigned>(node)) nodes[smi::pci_address_in(line)] = node;
  }
  for (auto& [name, item] : items) {
    const auto node = nodes.find(item.text("pci-address"));
    if (node != nodes.end() && item.has("pci-address")) item.set("numa-node", node->second);
  }
}

void add_matrix(std::string_view text, const char* name, Entries& items) {
  auto rows = read_matrix(text);
  for (auto& [uuid, item] : items) {
    if (const auto index = parse<unsigned>(item.text("index"))) item.set(name, rows[*index]);
  }
}

void add_links(std::string_view text, const smi::Bus& bus, Entries& items) {
  std::map<std::string, std::string> switches;
  for (const auto& [address, device] : bus) {
    if (device.kind == smi::BusDevice::Kind::kSwitch) switches[address];
  }
  for (const smi::LinkSection& section : smi::read_link_sections(text)) {
    const auto card = items.find(section.uuid);
    if (card == items.end()) continue;
    const std::string ends = smi::ends_of(section);
    card->second.set("nvlinks", ends);
    for (auto& [address, uuids] : switches) {
      if (contains(ends, "=" + address))
        uuids.append(uuids.empty() ? "" : " ").append(section.uuid);
    }
  }
  for (const auto& [address, uuids] : switches) {
    items[address].set("kind", "switch");
    items[address].set("pci-address", address);
    items[address].set("gpus", uuids);
  }
}

// Empty while it waits, and after a failure.
std::optional<Entries> read_anew(const Step& step) {
  Entry fields;
  const auto table = smi::query_listed(step, kWanted, fields);
  std::map<std::string_view, std::optional<Reply>> replies;
  for (const gpusonde_template& request :
       {smi::kBus, kPlaces, smi::kInformation, smi::kLinkEnds, kTopology, kPeers}) {
    replies[request.id] = step.ask(request.id);
  }
  const auto is_awaited = [](const auto& reply) { return !reply.second; };
  if (!table || std::any_of(replies.begin(), replies.end(), is_awaited)) return std::nullopt;
  if (table->rows.empty()) {
    table->fail(step);
    return std::nullopt;
  }
  for (const auto& [id, reply] : replies) {
    if (!reply || reply->done()) continue;
    step.fail(*reply);
    return std::nullopt;
  }
  const auto out = [&](const gpusonde_template& request) {
    return replies[request.id].value_or(Reply()).out;
  };
  Entries items;
  items[GPUSONDE_HOST_INSTANCE].set("kind", "host");
  items[GPUSONDE_HOST_INSTANCE].set("read-time", std::to_string(step.time()));
  add_cards(*table, out(smi::kInformation), items);
  add_places(out(kPlaces), items);
  add_matrix(out(kTopology), "topology", items);
  add_matrix(out(kPeers), "peer-access", items);
  add_links(out(smi::kLinkEnds), smi::read_bus(out(smi::kBus)), items);
  std::string flaw = table->flaw;
  for (const gpusonde_template& request : {smi::kLinkEnds, kTopology, kPeers}) {
    // One card has no paths, and exit codes 2 and 3 are a driver or a card without them.
    const int code = replies[request.id].value_or(Reply()).exit_code;
    if (table->rows.size() > 1 && code > 3 && code != 14)
      flaw = std::string(request.words) + " exited with code " + std::to_string(code) + ".";
  }
  if (!flaw.empty()) step.remark(GPUSONDE_REMARK_PROBLEM, flaw);
  // Links are trained some time after a boot, so an early reading is not kept.
  if (flaw.empty() && !just_booted(step)) stamp(items[kRead], step);
  return items;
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

void collect(const Step& step) {
  Entries items = read_entries(step.memo());
  const std::string cards = listed_cards(step);
  const double max_age = finite_number(step.setting(kMaxAge)).value_or(0);
  if (!is_fresh(items[kRead], step, max_age) || items[kRead].text("cards") != cards ||
      std::any_of(items.begin(), items.end(), is_damaged)) {
    auto fresh = read_anew(step);
    if (!fresh) return;
    items = std::move(*fresh);
    items[kRead].set("cards", cards);
    step.keep_memo(entries_text(items));
  }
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
                    .needs = "gpus",
                    .outputs = kOutputs,
                    .settings = kSettings,
                    .templates = kTemplates,
                    .step = step_function<collect>});
}

}  // namespace nvidia::inventory
