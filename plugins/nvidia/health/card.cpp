#include "health/card.hpp"

#include <algorithm>
#include <vector>

#include "smi/identity.hpp"

namespace nvidia::health {
namespace {

using smi::Placeholder;

std::optional<double> number_between(std::string_view text, double least, double most) {
  const auto value = finite_number(text);
  return value && *value >= least && *value <= most ? value : std::nullopt;
}

// Older drivers print 0 and 1.
std::string yes_or_no(std::string_view text) {
  if (text == "Yes" || text == "True" || text == "1") return "yes";
  return text == "No" || text == "False" || text == "0" ? "no" : "";
}

}  // namespace

Card::Cell Card::cell_of(const Field& field, std::string_view text) {
  const Placeholder placeholder = smi::placeholder_in(text);
  if (placeholder != Placeholder::kNone) return {{}, "", placeholder != Placeholder::kNotServed};
  Cell cell;
  switch (field.form) {
    case Form::kNumber: cell.number = number_between(text, field.least, field.most); break;
    case Form::kMicroseconds:
      if (const auto value = number_between(text, field.least, field.most))
        cell.number = *value / 1e6;
      break;
    case Form::kText: cell.word = text.substr(0, 200); break;
    case Form::kWord: cell.word = state_word(text); break;
    case Form::kYesOrNo: cell.word = yes_or_no(text); break;
  }
  cell.is_unreadable = !cell.number && cell.word.empty();
  return cell;
}

Card::Card(const smi::Table& table, const smi::Table::Row& row)
    : uuid(row.uuid),
      index(row.index),
      core_temperature(number_between(table.cell(row, kCoreTemperature), -100, 250)),
      limit_distance(number_between(table.cell(row, kLimitDistance), -100, 250)),
      utilization(number_between(table.cell(row, kUtilization), 0, 100)),
      ecc_uncorrected(finite_number(table.cell(row, kEccUncorrected))) {
  read(table, row);
  cells_[kAddress].word = smi::pci_address_in(cells_[kAddress].word);

  // A sensor that is not there reads 0.
  if (const auto memory = number(kMemoryTemperature); memory && core_temperature.value_or(0) != 0) {
    set(kThermalGradient, *memory - core_temperature.value_or(0));
  }
  for (const std::string_view field : kBankCounts) {
    if (finite_number(table.cell(row, field)).value_or(0) <= 0) continue;
    cells_[kSpareRows].word = field.substr(field.rfind('.') + 1);
    break;
  }
  if (std::string& action = cells_[kRecoveryAction].word; action.empty()) {
    const std::string reset = yes_or_no(table.cell(row, kResetRequired));
    if (!reset.empty()) action = reset == "yes" ? "reset" : "none";
    if (yes_or_no(table.cell(row, kDrainRecommended)) == "yes") action = "drain-and-reset";
  }
}

void Card::read(const smi::Table& table, const smi::Table::Row& row) {
  for (size_t column = 0; column < kColumnCount; ++column) {
    const Field& field = kFields.at(column);
    const std::string_view text = table.cell(row, field.query_name);
    if (!text.empty()) cells_.at(column) = cell_of(field, text);
  }
  for (const std::string_view text : row.cells) {
    const Placeholder placeholder = smi::placeholder_in(text);
    if (placeholder > Placeholder::kReadError) alarm = std::max(alarm, placeholder);
  }
}

bool Card::has_unreadable_cell() const {
  return std::any_of(cells_.begin(), cells_.end(),
                     [](const Cell& cell) { return cell.is_unreadable; });
}

std::string Card::name() const {
  return smi::name_of(index, uuid);
}

void Card::record(const Step& step) const {
  std::array<gpusonde_cell, kColumnCount> plain{};
  std::transform(cells_.begin(), cells_.end(), plain.begin(), [](const Cell& cell) {
    if (!cell.word.empty()) return text(cell.word);
    return cell.is_unreadable ? unreadable() : number_if_any(cell.number);
  });
  step.record(uuid, index ? "GPU " + std::to_string(*index) : uuid, smi::short_uuid(uuid), plain);
}

std::span<const std::string_view> wanted_fields() {
  static const std::vector<std::string_view> fields = [] {
    std::vector<std::string_view> names{kCoreTemperature, kLimitDistance, kUtilization,
                                        kEccUncorrected,  kResetRequired, kDrainRecommended};
    names.insert(names.end(), kBankCounts.begin(), kBankCounts.end());
    for (size_t column = kAddress; column < kColumnCount; ++column) {
      if (!kFields.at(column).query_name.empty()) names.push_back(kFields.at(column).query_name);
    }
    return names;
  }();
  return fields;
}

}  // namespace nvidia::health
