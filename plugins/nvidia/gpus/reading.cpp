#include "gpus/reading.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "plugin.hpp"
#include "smi/identity.hpp"

namespace nvidia::gpus {
namespace {

using smi::Complaint;
using smi::Placeholder;

constexpr size_t kMostRemarks = 8;
constexpr size_t kLongestModel = 200;
constexpr int kMostCommasInModel = 4;

void remark(std::vector<std::string>& remarks, std::string text) {
  if (remarks.size() < kMostRemarks)
    remarks.push_back(std::move(text));
  else if (remarks.size() == kMostRemarks)
    remarks.emplace_back("There are more lines like these.");
}

// The columns after the name, last first.
std::vector<Column> measured_columns(std::string_view fields) {
  std::vector<Column> columns;
  columns.reserve(kColumnCount);
  while (!fields.empty()) {
    const std::string_view name = take_until(fields, ',');
    for (size_t column = kUtilization; column < kColumnCount; ++column) {
      if (name == kFields.at(column).query_name ||
          (column == kSlowdown && name == kSlowdownBefore535)) {
        columns.insert(columns.begin(), static_cast<Column>(column));
      }
    }
  }
  return columns;
}

gpusonde_cell value_of(Column column, std::string_view text) {
  if (column == kModel) return plugin::text(text.substr(0, kLongestModel));
  if (column == kSlowdown) {
    if (text == "Active") return plugin::text("active");
    return text == "Not Active" ? plugin::text("not-active") : plugin::unreadable();
  }
  const Field& field = kFields.at(column);
  const auto value = parse<double>(text);
  const bool in_range = value && *value >= field.least && *value <= field.most;  // Not so for NaN.
  return in_range ? plugin::number(*value) : plugin::unreadable();
}

class ReplyParser {
 public:
  ReplyParser(Reading& reading, std::string_view fields)
      : reading_(reading), columns_(measured_columns(fields)) {}

  void parse_stream(std::string_view text, bool is_stdout, bool was_killed) {
    while (!text.empty() && !reading_.too_many_gpus) {
      const bool is_cut = was_killed && !contains(text, "\n");
      const std::string_view line = take_until(text, '\n');
      if (line.empty() || (!is_cut && parse_row(line))) continue;
      if (auto complaint = smi::complaint_in(line)) {
        add(std::move(*complaint));
      } else if (is_stdout || contains(line, "GPU") || !smi::pci_address_in(line).empty()) {
        remark(reading_.problems, "Unreadable line from nvidia-smi: " + excerpt(line));
      } else {
        remark(reading_.notes, "On stderr: " + excerpt(line));
      }
    }
  }

  void explain_exit_code(int exit_code, bool was_killed) {
    if (exit_code == 0) return;
    auto meaning = smi::complaint_of_exit_code(exit_code);
    const bool tells_of_loss = meaning && meaning->kind == Complaint::Kind::kGpuLost;
    const bool is_explained = saw_sick_card_ || (meaning && said_.contains(meaning->kind)) ||
                              (!tells_of_loss && reading_.rows.empty() && !said_.empty());
    if (is_explained && !was_killed) return;
    if (meaning) return add(std::move(*meaning));
    remark(reading_.problems, "nvidia-smi exited with code " + std::to_string(exit_code) + ".");
  }

 private:
  void add(Complaint complaint) {
    said_.insert(complaint.kind);
    saw_sick_card_ = saw_sick_card_ || complaint.kind == Complaint::Kind::kGpuLost;
    for (const Complaint& known : reading_.complaints) {
      const bool same_card = !known.address.empty() && known.address == complaint.address;
      if (known.kind == complaint.kind && (same_card || known.words == complaint.words)) return;
    }
    if (reading_.complaints.size() < kMostGpus) reading_.complaints.push_back(std::move(complaint));
  }

  // A model name may hold commas, so the other columns are counted from both ends.
  bool parse_row(std::string_view line) {
    std::string_view rest = line;
    const std::string_view index = take_until(rest, ',');
    const auto number = parse<unsigned>(index);
    if (!number) return false;
    Row row;
    row.cells.fill(plugin::absent());
    row.uuid = take_until(rest, ',');
    std::array<std::string_view, kColumnCount> texts{index};
    for (const Column column : columns_) {
      const size_t comma = rest.rfind(',');
      if (comma == std::string_view::npos) return false;
      texts.at(column) = trimmed(rest.substr(comma + 1));
      rest = rest.substr(0, comma);
    }
    // In either case, two rows have run together.
    if (std::count(rest.begin(), rest.end(), ',') > kMostCommasInModel) return false;
    if (contains(rest, "GPU-") && contains(rest, ",")) return false;
    texts[kModel] = trimmed(rest);

    if (!smi::is_uuid(row.uuid)) {
      const auto is_alarm = [](std::string_view text) {
        return smi::placeholder_in(text) > Placeholder::kReadError;
      };
      if (smi::placeholder_in(row.uuid) <= Placeholder::kNotServed &&
          std::none_of(texts.begin(), texts.end(), is_alarm))
        return false;
      add({Complaint::Kind::kGpuLost, "its row reads " + excerpt(line), "", number});
    } else if (reading_.has_row(row.uuid)) {
      remark(reading_.problems, "nvidia-smi lists one UUID twice: " + excerpt(line));
    } else if (reading_.rows.size() == kMostGpus) {
      reading_.too_many_gpus = true;
    } else {
      fill_cells(row, texts);
      reading_.rows.push_back(row);
    }
    return true;
  }

  void fill_cells(Row& row, const std::array<std::string_view, kColumnCount>& texts) {
    for (size_t column = 0; column < kColumnCount; ++column) {
      const std::string_view text = texts.at(column);
      const Placeholder placeholder = smi::placeholder_in(text);
      if (placeholder == Placeholder::kNotServed) continue;
      gpusonde_cell& cell = row.cells.at(column);
      cell = placeholder == Placeholder::kNone ? value_of(static_cast<Column>(column), text)
                                               : plugin::unreadable();
      if (placeholder > Placeholder::kReadError) {
        row.alarm = std::max(row.alarm, placeholder);
        saw_sick_card_ = true;
      } else if (cell.kind == GPUSONDE_CELL_UNREADABLE) {
        if (placeholder == Placeholder::kReadError) ++row.read_errors;
        remark(reading_.notes, row.label() + ": " + kFields.at(column).output.name + " reads " +
                                   excerpt(text.substr(0, 60)));
      }
    }
    derive_memory_percent(row);
  }

  static void derive_memory_percent(Row& row) {
    const gpusonde_cell& used = row.cells[kMemoryUsed];
    const gpusonde_cell& total = row.cells[kMemoryTotal];
    if (used.kind == GPUSONDE_CELL_UNREADABLE || total.kind == GPUSONDE_CELL_UNREADABLE) {
      row.cells[kMemoryUsedPercent] = plugin::unreadable();
    } else if (row.serves(kMemoryUsed) && row.serves(kMemoryTotal) && total.number > 0) {
      row.cells[kMemoryUsedPercent] =
          plugin::number(std::round(used.number / total.number * 10000) / 100);
    }
  }

  Reading& reading_;
  std::vector<Column> columns_;
  std::set<Complaint::Kind> said_;
  bool saw_sick_card_ = false;
};

}  // namespace

std::optional<unsigned> Row::index() const {
  if (!serves(kIndex)) return std::nullopt;
  return static_cast<unsigned>(cells[kIndex].number);
}

bool Row::serves(Column column) const {
  return cells.at(column).kind >= GPUSONDE_CELL_NUMBER;
}

std::string Row::label() const {
  const auto number = index();
  return number ? "GPU " + std::to_string(*number) : std::string(uuid);
}

void Reading::add(const plugin::Reply& reply, std::string_view fields) {
  ReplyParser parser(*this, fields);
  rows.reserve(8);
  const bool was_killed = smi::was_killed(reply);
  parser.parse_stream(reply.out, true, was_killed);
  parser.parse_stream(reply.err, false, was_killed);
  parser.explain_exit_code(reply.exit_code, was_killed);
}

const Complaint* Reading::find(Complaint::Kind kind) const {
  for (const Complaint& complaint : complaints) {
    if (complaint.kind == kind) return &complaint;
  }
  return nullptr;
}

bool Reading::has_row(std::string_view uuid) const {
  return std::any_of(rows.begin(), rows.end(), [&](const Row& row) { return row.uuid == uuid; });
}

}  // namespace nvidia::gpus
