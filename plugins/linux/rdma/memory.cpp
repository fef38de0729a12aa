#include "rdma/memory.hpp"

#include <algorithm>
#include <set>

namespace linux_host::rdma {
namespace {

// As many new ports as have gone are the same ones under other names.
void drop_renamed(const Ports& ports, Entries& memo) {
  std::set<std::string_view> listed;
  for (std::string_view names = memo[kRunEntry].text("ports"); !names.empty();)
    listed.insert(take_until(names, ','));
  const auto is_new = [&](const auto& port) {
    return port.second.is_up() && !memo.contains(port.first) && !listed.contains(port.first);
  };
  const auto is_gone = [&](const auto& entry) {
    return entry.second.has("was-up") && !ports.contains(entry.first);
  };
  if (std::count_if(memo.begin(), memo.end(), is_gone) <=
      std::count_if(ports.begin(), ports.end(), is_new))
    std::erase_if(memo, is_gone);
}

// The kernel numbers devices as it finds them, so a name can pass to another card.
void learn_identity(const Port& port, const Device& device, Entry& known) {
  const std::string layer = port.word(kLinkLayer);
  for (const auto& [key, value] :
       {std::pair("address", device.address), std::pair("board", device.board),
        std::pair("layer", std::string_view(layer))}) {
    if (value.empty()) continue;
    if (known.has(key) && known.text(key) != value) {
      for (const char* learned : {"best", "accepted", "accepted-lanes"}) known.set(learned, "");
    }
    known.set(key, value);
  }
}

void learn_state(const Port& port, Entry& known) {
  known.set_flag("idle", !port.is_up());
  if (!port.is_up()) return;
  known.set_flag("was-up", true);
  known.set("accepted", "");
  const auto rate = port.rate();
  if (!rate) return;
  known.set_number("lanes", rate->lanes);
  if (known.number("lanes") > known.number("accepted-lanes")) known.set("accepted-lanes", "");
  const auto best = rate_in(known.text("best"));
  if (!best || rate->gigabits > best->gigabits) known.set("best", port.files[kRate].substr(0, 40));
}

Entry accepted(const Entry& known) {
  Entry entry;
  for (const char* key : {"address", "board", "layer"}) entry.set(key, known.text(key));
  entry.set_flag("accepted", known.has("idle") || known.has("down") || known.has("dead") ||
                                 known.has("accepted"));
  entry.set("accepted-lanes", known.text(known.has("lanes") ? "lanes" : "accepted-lanes"));
  return entry;
}

}  // namespace

void learn_ports(const Ports& ports, const Hardware& hardware, Entries& memo) {
  drop_renamed(ports, memo);
  std::erase_if(memo, [&](const auto& named) {
    const auto& [name, entry] = named;
    if (name == kRunEntry || is_pci_address(name) || ports.contains(name)) return false;
    return !is_port_name(name) ||
           !(entry.has("was-up") || entry.has("accepted") || entry.has("accepted-lanes"));
  });
  for (const auto& [name, port] : ports) {
    learn_identity(port, hardware.device(device_of(name)), memo[name]);
    learn_state(port, memo[name]);
  }
  // Every port has an entry now, which tells a new name from an old one.
  memo[kRunEntry].set("ports", "");
}

bool forget(const Step& step, std::string_view instance) {
  Entries memo = read_entries(step.memo());
  bool was_known = instance.empty();
  for (auto& [name, entry] : memo) {
    if (name == kRunEntry || (!instance.empty() && name != instance)) continue;
    entry = accepted(entry);
    was_known = true;
  }
  if (was_known) step.keep_memo(entries_text(memo));
  return was_known;
}

}  // namespace linux_host::rdma
