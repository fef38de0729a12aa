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

// Driver 535 repeats the end of a fabric field's name: "state  Completed", "status N/A".
std::string_view without_echo(std::string_view field, std::string_view text) {
  if (!field.starts_with("fabric.")) return text;
  std::string_view rest = text;
  return take_word(rest) == field.substr(field.rfind('.') + 1) ? trimmed(rest) : text;
}

bool is_among(std::string_view word, std::string_view words) {
  while (!words.empty()) {
    if (take_until(words, '|') == word) return true;
  }
  return false;
}

}  // namespace

// Where a table has the fields that are no output themselves.
struct CardHealth::Sources {
  explicit Sources(const smi::Table& table)
      : core_temperature(table.column_of(kCoreTemperature)),
        limit_distance(table.column_of(kLimitDistance)),
        utilization(table.column_of(kUtilization)),
        ecc_uncorrected(table.column_of(kEccUncorrected)),
        reset_required(table.column_of(kResetRequired)),
        drain_recommended(table.column_of(kDrainRecommended)) {
    std::transform(kBankCounts.begin(), kBankCounts.end(), banks.begin(),
                   [&](std::string_view field) { return table.column_of(field); });
  }

  smi::Table::Column core_temperature;
  smi::Table::Column limit_distance;
  smi::Table::Column utilization;
  smi::Table::Column ecc_uncorrected;
  smi::Table::Column reset_required;
  smi::Table::Column drain_recommended;
  std::array<smi::Table::Column, kBankCounts.size()> banks;
};

const CardHealth::Words CardHealth::kNoWords;

CardHealth::Cell CardHealth::cell_with(Words words) const {
  return {std::nullopt, &words_->emplace_front(std::move(words))};
}

CardHealth::Cell CardHealth::cell_of(const Field& field, std::string_view text) const {
  text = without_echo(field.query_name, text);
  const Placeholder placeholder = smi::placeholder_in(text);
  if (placeholder == Placeholder::kNotServed) {
    // This field's value is an NVML error, which may be one of those that mean "not served".
    const bool is_error = &field == &kFields[kFabricStatus] && !contains(text, "N/A");
    return is_error ? cell_with({"", false, std::string(text)}) : Cell();
  }
  std::optional<double> number;
  Words words;
  if (placeholder == Placeholder::kNone) {
    switch (field.form) {
      case Form::kNumber: number = number_between(text, field.least, field.most); break;
      case Form::kMicroseconds:
        if (const auto value = number_between(text, field.least, field.most)) number = *value / 1e6;
        break;
      case Form::kText: words.word = text.substr(0, 200); break;
      case Form::kWord: words.word = state_word(text); break;
      case Form::kYesOrNo: words.word = yes_or_no(text); break;
    }
  }
  if (number) return {number};
  words.is_unreadable = words.word.empty();
  if (words.is_unreadable ||
      (!field.known_words.empty() && !is_among(words.word, field.known_words)))
    words.puzzle = text.substr(0, 60);
  return cell_with(std::move(words));
}

std::vector<CardHealth> CardHealth::all_in(const smi::Table& table) {
  if (table.rows.empty()) return {};
  CardHealth blank;
  blank.words_ = std::make_shared<std::forward_list<Words>>();
  std::vector<CardHealth> cards(table.rows.size(), blank);
  for (size_t column = 0; column < kColumnCount; ++column) {
    const smi::Table::Column place = table.column_of(kFields.at(column).query_name);
    for (size_t n = 0; place && n < cards.size(); ++n) {
      const std::string_view text = table.cell(table.rows[n], place);
      // Most cells are like the one above.
      if (n > 0 && text == table.cell(table.rows[n - 1], place)) {
        cards[n].cells_.at(column) = cards[n - 1].cells_.at(column);
      } else {
        cards[n].read(static_cast<Column>(column), text);
      }
    }
  }
  const Sources sources(table);
  for (size_t n = 0; n < cards.size(); ++n) {
    const smi::Table::Row& row = table.rows[n];
    CardHealth& card = cards[n];
    card.uuid = row.uuid;
    card.index = row.index;
    for (const std::string_view text : table.cells(row)) card.notice_alarm(text);
    card.derive(table, row, sources);
  }
  return cards;
}

void CardHealth::derive(const smi::Table& table, const smi::Table::Row& row,
                        const Sources& sources) {
  core_temperature = number_between(table.cell(row, sources.core_temperature), -100, 250);
  limit_distance = number_between(table.cell(row, sources.limit_distance), -100, 250);
  utilization = number_between(table.cell(row, sources.utilization), 0, 100);
  ecc_uncorrected = finite_number(table.cell(row, sources.ecc_uncorrected));
  cells_[kAddress] =
      cell_with({smi::pci_address_in(word(kAddress)), is_unreadable(kAddress), puzzle(kAddress)});

  // A sensor that is not there reads 0.
  if (const auto memory = number(kMemoryTemperature); memory && core_temperature.value_or(0) != 0) {
    set(kThermalGradient, *memory - core_temperature.value_or(0));
  }
  std::array<std::string_view, kBankCounts.size()> banks;
  std::transform(sources.banks.begin(), sources.banks.end(), banks.begin(),
                 [&](smi::Table::Column column) { return table.cell(row, column); });
  read_spare_rows(banks);
  if (!word(kRecoveryAction).empty() || is_unreadable(kRecoveryAction)) return;
  const Field as_flag = flag("", "", "");
  const Words& reset = *cell_of(as_flag, table.cell(row, sources.reset_required)).words;
  const Words& drain = *cell_of(as_flag, table.cell(row, sources.drain_recommended)).words;
  if (drain.word == "yes" || reset.word == "yes") {
    cells_[kRecoveryAction] = cell_with({drain.word == "yes" ? "drain-and-reset" : "reset"});
  } else if (reset.is_unreadable || drain.is_unreadable) {
    cells_[kRecoveryAction] = {std::nullopt, reset.is_unreadable ? &reset : &drain};
  } else if (reset.word == "no") {
    cells_[kRecoveryAction] = cell_with({"none"});
  }
}

void CardHealth::read(Column column, std::string_view text) {
  if (text.empty()) return;
  const Field& field = kFields.at(column);
  Cell& cell = cells_.at(column);
  // The usual cell is a plain number.
  if (field.form == Form::kNumber && cell.words->puzzle.empty()) {
    cell.number = number_between(text, field.least, field.most);
    if (cell.number) return;
  }
  cell = cell_of(field, text);
  if (is_unreadable(column)) notice_alarm(text);
}

void CardHealth::read_spare_rows(const std::array<std::string_view, kBankCounts.size()>& banks) {
  for (size_t n = 0; n < banks.size(); ++n) {
    std::string_view count = banks.at(n);
    if (finite_number(take_word(count)).value_or(0) <= 0) continue;
    const std::string_view field = kBankCounts.at(n);
    cells_[kSpareRows] = cell_with({std::string(field.substr(field.rfind('.') + 1))});
    return;
  }
}

void CardHealth::notice_alarm(std::string_view text) {
  constexpr size_t kShortestAlarm = std::string_view("GPU is lost").size();
  if (text.size() < kShortestAlarm) return;
  const Placeholder placeholder = smi::placeholder_in(text);
  if (placeholder > Placeholder::kReadError) alarm = std::max(alarm, placeholder);
  has_corrupt_cell = has_corrupt_cell || smi::tells_of_corrupt_inforom(text);
}

bool CardHealth::has_unreadable_cell() const {
  return std::any_of(cells_.begin(), cells_.end(),
                     [](const Cell& cell) { return cell.words->is_unreadable; });
}

std::string CardHealth::name() const {
  return smi::name_of(index, uuid);
}

void CardHealth::record(const Step& step) const {
  std::array<gpusonde_cell, kColumnCount> plain{};
  std::transform(cells_.begin(), cells_.end(), plain.begin(), [](const Cell& cell) {
    if (!cell.words->word.empty()) return text(cell.words->word);
    return cell.words->is_unreadable ? unreadable() : number_if_any(cell.number);
  });
  step.record(uuid, index ? "GPU " + std::to_string(*index) : uuid, smi::short_uuid(uuid), plain);
}

}  // namespace nvidia::health
