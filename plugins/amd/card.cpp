#include "card.hpp"

#include <algorithm>
#include <cmath>

namespace amd {
namespace {

using Cells = std::array<gpusonde_cell, kColumnCount>;

constexpr double kMebibyte = 1024 * 1024;

// From the PCI ID Repository. Only server boards tell their own names.
constexpr std::array<std::pair<std::string_view, std::string_view>, 14> kModels{{
    {"15BF", "Radeon 780M"},
    {"1586", "Radeon 8060S"},
    {"163F", "Van Gogh"},
    {"67DF", "Radeon RX 470-590"},
    {"687F", "Radeon RX Vega"},
    {"73BF", "Radeon RX 6800/6900"},
    {"744C", "Radeon RX 7900"},
    {"7550", "Radeon RX 9070"},
    {"738C", "Instinct MI100"},
    {"740C", "Instinct MI250"},
    {"740F", "Instinct MI210"},
    {"74A0", "Instinct MI300A"},
    {"74A1", "Instinct MI300X"},
    {"74A5", "Instinct MI325X"},
}};

// A file that is missing gives no cell, and one with anything but a number in range a bad one.
gpusonde_cell reading(const CardFiles& files, std::string_view file, double unit, double most) {
  if (files.text(file).empty()) return absent();
  const auto value = files.number(file, unit);
  return value && *value <= most ? number(std::floor(*value * 100) / 100) : unreadable();
}

gpusonde_cell first_of(const gpusonde_cell& one, const gpusonde_cell& other) {
  return one.kind == GPUSONDE_CELL_ABSENT ? other : one;
}

void add_memory(const Card& card, Cells& cells) {
  const gpusonde_cell& used = cells[kMemoryUsed] =
      reading(card.files, "mem_info_vram_used", kMebibyte, 1e8);
  const gpusonde_cell& total = cells[kMemoryTotal] =
      reading(card.files, "mem_info_vram_total", kMebibyte, 1e8);
  cells[kMemoryUsed].number = std::floor(used.number);
  cells[kMemoryTotal].number = std::floor(total.number);
  // An APU's part of the RAM can be nearly full while it is idle.
  if (card.is_apu()) {
    cells[kMemorySharing] = text("host");
  } else if (used.kind == GPUSONDE_CELL_NUMBER && total.number > 0) {
    cells[kMemoryUsedPercent] = number(std::round(used.number / total.number * 10000) / 100);
  }
}

void add_temperatures(const CardFiles& files, Cells& cells) {
  std::optional<double> margin;
  for (const Column column : {kEdgeTemperature, kJunctionTemperature, kMemoryTemperature}) {
    const std::string sensor = "temp" + std::to_string(column - kEdgeTemperature + 1);
    const gpusonde_cell& cell = cells.at(column) = reading(files, sensor + "_input", 1000, 250);
    // A card that knows no limit gives 0.
    const double limit = files.number(sensor + "_crit", 1000).value_or(0);
    if (cell.kind == GPUSONDE_CELL_NUMBER && limit > 0 && limit < 250)
      margin = std::min(margin.value_or(HUGE_VAL), limit - cell.number);
  }
  cells[kTemperature] = first_of(cells[kEdgeTemperature], cells[kJunctionTemperature]);
  cells[kThermalMargin] = number_if_any(margin);
}

// Each block has lines such as "ue: 0". Without one block, a sum of zero proves nothing.
void add_error_counts(const Card& card, Cells& cells) {
  std::map<std::string_view, double> sums;
  for (auto [file, line] : card.files.lines) {
    if (!file.ends_with("_err_count") || contains(line, "inaccessible")) continue;
    const std::string_view kind = take_until(line, ':');
    const auto count = parse<uint64_t>(trimmed(line));
    if (!count) return static_cast<void>(cells[kEccErrors] = unreadable());
    sums[kind] += static_cast<double>(*count);
  }
  if (card.has_unread_block() && sums["ue"] == 0) return;
  for (const auto& [kind, column] : {std::pair("ue", kEccErrors), std::pair("ce", kEccCorrected),
                                     std::pair("de", kEccDeferred)}) {
    if (sums.contains(kind)) cells.at(column) = number(sums[kind]);
  }
}

void add_sensors(const Card& card, Cells& cells) {
  const CardFiles& files = card.files;
  cells[kAsleep] = text(card.is_asleep ? "yes" : "no");
  cells[kUtilization] = card.is_asleep ? number(0) : reading(files, "gpu_busy_percent", 1, 100);
  cells[kMemoryUtilization] = reading(files, "mem_busy_percent", 1, 100);
  cells[kPower] = first_of(reading(files, "power1_average", 1e6, 20000),
                           reading(files, "power1_input", 1e6, 20000));
  cells[kPowerLimit] = reading(files, "power1_cap", 1e6, 20000);
  cells[kCoreClock] = reading(files, "freq1_input", 1e6, 1e5);
  cells[kMemoryClock] = reading(files, "freq2_input", 1e6, 1e5);
  add_temperatures(files, cells);
  add_error_counts(card, cells);
  if (cells[kEccErrors].kind == GPUSONDE_CELL_ABSENT) return;
  cells[kPagesRetired] = number(card.count_pages("R"));
  cells[kPagesUnretired] = number(card.count_pages("PF"));
}

void add_node(const Node& node, bool needs_number, Cells& cells) {
  if (node.gpu_id) cells[kComputeId] = number(*node.gpu_id);
  if (needs_number) cells[kSelectedAs] = number(node.ordinal);
}

void record_partitions(const Step& step, const Card& card, const Cells& whole) {
  const auto count = static_cast<double>(card.nodes.size());
  const std::string model = card.model + " 1/" + number_text(count);
  for (size_t n = 0; n < card.nodes.size(); ++n) {
    Cells cells;
    cells.fill(absent());
    cells[kParent] = text(card.id);
    cells[kIndex] = number(static_cast<double>(n));
    cells[kModel] = text(model);
    cells[kMemorySharing] = text("partitions");
    cells[kShare] = number(std::round(1e4 / count) / 100);
    for (const Column column : {kMemoryUsed, kMemoryTotal}) {
      cells.at(column) = whole.at(column);
      cells.at(column).number = std::floor(whole.at(column).number / count);
    }
    add_node(card.nodes[n], true, cells);
    const std::string suffix = "." + std::to_string(n);
    step.record(card.id + suffix, "AMD GPU " + std::to_string(card.index) + suffix,
                card.id.substr(4) + suffix, cells);
  }
}

}  // namespace

bool Card::has_readings() const {
  return std::ranges::any_of(files.lines, [](const auto& line) {
    return line.first.ends_with("_input") || line.first.ends_with("_busy_percent");
  });
}

bool Card::has_unread_block() const {
  return std::ranges::any_of(files.lines, [](const auto& line) {
    return line.first.ends_with("_err_count") && contains(line.second, "inaccessible");
  });
}

// "0x00000123 : 0x00001000 : R"
double Card::count_pages(std::string_view marks) const {
  const auto [first, last] = files.lines.equal_range("gpu_vram_bad_pages");
  return static_cast<double>(std::count_if(first, last, [&](const auto& line) {
    return !line.second.empty() && marks.find(line.second.back()) != std::string_view::npos;
  }));
}

std::string Card::name() const {
  return "AMD GPU " + std::to_string(index) + " (" + id + ")";
}

std::string model_of(std::string_view product_name, std::string_view device_id) {
  const auto* known =
      std::ranges::find_if(kModels, [&](const auto& one) { return one.first == device_id; });
  // A board's own name may be such as "AMD Instinct MI300X OAM", or only its part number.
  if (product_name.starts_with("AMD ") || (known == kModels.end() && !product_name.empty()))
    return std::string(product_name.substr(0, 100));
  return "AMD " +
         (known == kModels.end() ? "device " + std::string(device_id) : std::string(known->second));
}

void record(const Step& step, const Card& card) {
  Cells cells;
  cells.fill(absent());
  cells[kIndex] = number(card.index);
  cells[kModel] = text(card.model);
  cells[kAddress] = text(card.address);
  cells[kSerial] = text_if_any(card.files.text("serial_number").substr(0, 100));
  cells[kVbios] = text_if_any(card.files.text("vbios_version").substr(0, 100));
  add_memory(card, cells);
  add_sensors(card, cells);
  if (card.nodes.empty()) cells[kAccess] = text("prohibited");
  if (card.nodes.size() == 1) add_node(card.nodes.front(), !card.id.starts_with("GPU-"), cells);
  step.record(card.id, "AMD GPU " + std::to_string(card.index), card.id.substr(4), cells);
  if (card.nodes.size() > 1) record_partitions(step, card, cells);
}

}  // namespace amd
