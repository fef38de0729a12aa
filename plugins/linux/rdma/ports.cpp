#include "rdma/ports.hpp"

#include <algorithm>
#include <set>

namespace linux_host::rdma {
namespace {

bool is_device_name(std::string_view name) {
  return name.size() <= 64 &&
         std::all_of(name.begin(), name.end(), [](char c) { return c > ' ' && c <= '~'; });
}

}  // namespace

std::optional<Rate> rate_in(std::string_view text) {
  const auto gigabits = finite_number(take_word(text));
  if (!gigabits || *gigabits <= 0 || take_word(text) != "Gb/sec") return std::nullopt;
  std::string_view rest = after(text, "(");
  const auto lanes = parse<unsigned>(take_until(rest, 'X'));
  return Rate{*gigabits, lanes, take_until(rest, ')')};
}

std::string Port::word(Column column) const {
  const std::string_view text = files.at(column);
  return state_word(contains(text, ": ") ? after(text, ": ") : text);
}

// The kernel's names for a state, without its "UNKNOWN".
bool Port::has_known_state() const {
  constexpr std::array<std::string_view, 6> kStates{"active", "down",         "init",
                                                    "armed",  "active-defer", "nop"};
  return std::find(kStates.begin(), kStates.end(), word(kState)) != kStates.end();
}

Ports read_ports(std::string_view lines) {
  Ports ports;
  std::set<std::string_view> virtual_devices;
  while (!lines.empty() && ports.size() < kMostPorts) {
    std::string_view line = after(take_until(lines, '\n'), "/class/infiniband/");
    const std::string_view device = take_until(line, '/');
    const std::string_view folder = take_until(line, '/');
    if (folder == "device" && virtual_devices.size() < kMostPorts) virtual_devices.insert(device);
    const auto port = parse<unsigned>(take_until(line, '/'));
    const std::string_view file = take_until(line, ':');
    const auto* field = std::find_if(kFields.begin(), kFields.end(),
                                     [&](const Field& one) { return one.file == file; });
    if (folder != "ports" || !port || file.empty() || field == kFields.end() ||
        !is_device_name(device))
      continue;
    ports[std::string(device) + "/" + std::to_string(*port)].files.at(
        static_cast<size_t>(field - kFields.begin())) = trimmed(line);
  }
  std::erase_if(ports,
                [&](const auto& port) { return virtual_devices.contains(device_of(port.first)); });
  return ports;
}

bool is_port_name(std::string_view name) {
  const size_t slash = name.find('/');
  return slash != std::string_view::npos && is_device_name(name.substr(0, slash)) &&
         parse<unsigned>(name.substr(slash + 1));
}

std::string_view device_of(std::string_view port_name) {
  return port_name.substr(0, port_name.find('/'));
}

void record(const Step& step, const std::string& name, const Port& port,
            std::optional<double> downtime) {
  std::array<std::string, kRate> words;
  std::array<gpusonde_cell, kFields.size()> cells{};
  for (size_t column = 0; column < kFields.size(); ++column) {
    std::string_view value = port.files.at(column);
    // A counter that the card does not keep reads "N/A (no PMA)".
    cells.at(column) = column < kRate
                           ? text_if_any(words.at(column) = port.word(static_cast<Column>(column)))
                           : number_if_any(finite_number(take_word(value)));
  }
  cells[kDowntime] = number_if_any(downtime);
  step.record(name, name, name, cells);
}

}  // namespace linux_host::rdma
