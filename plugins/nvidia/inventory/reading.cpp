#include "inventory/reading.hpp"

#include <algorithm>

#include "inventory/matrix.hpp"
#include "smi/bus.hpp"
#include "smi/identity.hpp"
#include "smi/link_survey.hpp"
#include "smi/placeholder.hpp"
#include "smi/query.hpp"
#include "smi/roll_call.hpp"

namespace nvidia::inventory {
namespace {

using State = Progress::State;

constexpr std::array<std::string_view, 5> kWanted{"pci.bus_id", "serial", "vbios_version",
                                                  "driver_version|kmd_version",
                                                  "platform.chassis_serial_number"};

std::string choose_identity_fields(const smi::Listed& listed, bool /*was_refused*/) {
  return smi::listed_among(kWanted, listed);
}

constexpr smi::Query kIdentityQuery{choose_identity_fields};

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

void add_links(const std::vector<smi::LinkSection>& sections, const smi::Bus& bus, Entries& items) {
  std::map<std::string, std::string> switches;
  for (const auto& [address, device] : bus) {
    if (device.kind == smi::BusDevice::Kind::kSwitch) switches[address];
  }
  for (const smi::LinkSection& section : sections) {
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

// Each part takes one start of nvidia-smi, and is read only once.
class Reader {
 public:
  Reader(const Step& step, Entries& draft, unsigned flags)
      : step_(step), draft_(draft), parts_(draft["parts"]), flags_(flags) {}

  Progress run() {
    const auto bus = step_.ask(smi::kBus.id);
    const auto places = step_.ask(kPlaces.id);
    const bool has_parts = part("cards", [&] { return read_cards(); }) &&
                           part("links", [&] { return bus && read_links(*bus); }) &&
                           part("topology", [&] { return read_paths(kTopology, "topology"); }) &&
                           part("peers", [&] { return read_paths(kPeers, "peer-access"); });
    if (!has_parts || !is_done(places)) return progress_;
    add_places(places.value_or(Reply()).out, draft_);
    draft_[GPUSONDE_HOST_INSTANCE].set("kind", "host");
    draft_[GPUSONDE_HOST_INSTANCE].set("read-time", std::to_string(step_.time()));
    const std::string flaw(parts_.text("flaw"));
    if (!flaw.empty()) step_.remark(GPUSONDE_REMARK_PROBLEM, flaw);
    draft_.erase("parts");
    draft_.erase("query");
    return {flaw.empty() ? State::kWhole : State::kFlawed};
  }

 private:
  template <typename Read>
  bool part(const char* name, Read read) {
    if (!parts_.has(name)) parts_.set_flag(name, read());
    return parts_.has(name);
  }

  // Otherwise the progress says why not.
  bool is_done(const std::optional<Reply>& reply) {
    if (!reply || reply->done()) return reply.has_value();
    const bool is_late = reply->status == GPUSONDE_REPLY_NOT_RUN;
    progress_ = {is_late ? State::kOutOfTime : State::kFailed, *reply};
    if (!is_late) step_.fail(*reply);
    return false;
  }

  // One card has no paths, and exit codes 2 and 3 are a driver or a card without them.
  void check_exit_code(const Reply& reply, const char* command) {
    if (parts_.has("several") && reply.exit_code > 3 && reply.exit_code != 14) {
      parts_.set("flaw", command + (" exited with code " + std::to_string(reply.exit_code)) + ".");
    }
  }

  bool read_cards() {
    const auto information = step_.ask(smi::kInformation.id, "", 0, flags_);
    const auto table = smi::query_alone(step_, kIdentityQuery, draft_["query"], flags_);
    if (!table || !information) return false;
    if (table->unanswered && !is_done(table->unanswered)) return false;
    if (table->rows.empty()) {
      table->fail(step_);
      progress_ = {State::kFailed};
      return false;
    }
    if (!is_done(information)) return false;
    add_cards(*table, information->out, draft_);
    parts_.set_flag("several", table->rows.size() > 1);
    parts_.set_flag("lost", smi::is_card_in_the_way(step_));
    if (!table->problems.empty()) parts_.set("flaw", table->problems.front());
    return true;
  }

  bool read_links(const Reply& bus) {
    const auto survey = smi::survey_links(step_, {.ends = true, .flags = flags_});
    if (!survey || !is_done(bus)) return false;
    if (survey->unanswered) return is_done(survey->unanswered);
    if (!survey->has_older_key && !is_done(survey->first)) return false;
    if (survey->sections.empty() && !parts_.has("lost"))
      check_exit_code(survey->first, "nvidia-smi nvlink");
    if (!survey->problems.empty() && parts_.has("several"))
      parts_.set("flaw", survey->problems.front());
    add_links(survey->sections, smi::read_bus(bus.out), draft_);
    return true;
  }

  bool read_paths(const gpusonde_template& request, const char* output) {
    if (parts_.has("lost")) return true;  // topo takes no list of cards.
    const auto reply = step_.ask(request.id, "", 0, flags_);
    if (!reply || !is_done(reply)) return false;
    check_exit_code(*reply, request.words);
    add_matrix(reply->out, output, draft_);
    return true;
  }

  const Step& step_;
  Entries& draft_;
  Entry& parts_;
  unsigned flags_;
  Progress progress_{State::kWaiting};
};

}  // namespace

Progress go_on_reading(const Step& step, Entries& draft, unsigned flags) {
  return Reader(step, draft, flags).run();
}

}  // namespace nvidia::inventory
