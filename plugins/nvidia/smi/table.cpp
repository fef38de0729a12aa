#include "smi/table.hpp"

#include <algorithm>
#include <cstring>

#include "smi/identity.hpp"
#include "smi/placeholder.hpp"

namespace nvidia::smi {
namespace {

constexpr size_t kMostRemarks = 8;
constexpr int kMostCommasInModel = 4;

void remark(std::vector<std::string>& remarks, std::string text) {
  if (remarks.size() < kMostRemarks)
    remarks.push_back(std::move(text));
  else if (remarks.size() == kMostRemarks)
    remarks.emplace_back("There are more lines like these.");
}

bool is_alarm(std::string_view cell) {
  return placeholder_in(cell) > Placeholder::kReadError;
}

}  // namespace

Table::Table(std::string fields) : fields_(std::move(fields)) {
  names_.reserve(fields_.size() / 12);
  for (size_t start = 0; start <= fields_.size();) {
    const size_t end = std::min(fields_.find(',', start), fields_.size());
    names_.emplace_back(start, end - start);
    start = end + 1;
  }
  width_ = names_.size();
  index_column_ = column_of("index");
  uuid_column_ = column_of("uuid|gpu_uuid");
  name_column_ = column_of("name");
}

void Table::add(const Reply& reply) {
  if (!reply.done()) {
    unanswered = reply;
    return remark(problems, std::string(reply.err));
  }
  rows.reserve(8);
  cells_.reserve(8 * width_);
  add_stream(reply.out, true, was_killed(reply));
  add_stream(reply.err, false, was_killed(reply));
  explain_exit_code(reply);
}

void Table::add(Complaint complaint) {
  for (Complaint& known : complaints) {
    const bool have_addresses = !known.address.empty() && !complaint.address.empty();
    const bool have_indexes = known.index && complaint.index;
    const bool is_same = have_addresses ? known.address == complaint.address
                         : have_indexes ? known.index == complaint.index
                                        : known.words == complaint.words;
    if (known.kind != complaint.kind || !is_same) continue;
    if (known.address.empty()) known.address = complaint.address;
    if (!known.index) known.index = complaint.index;
    return;
  }
  if (complaints.size() < kMostGpus) complaints.push_back(std::move(complaint));
}

void Table::add_stream(std::string_view text, bool is_stdout, bool was_killed) {
  while (!text.empty() && !has_too_many_gpus) {
    const bool is_cut = was_killed && !contains(text, "\n");
    const std::string_view line = take_until(text, '\n');
    if (line.empty() || (!is_cut && add_row(line))) continue;
    if (auto complaint = take_complaint(line, text)) {
      add(std::move(*complaint));
    } else if (is_stdout || contains(line, "GPU") || !pci_address_in(line).empty()) {
      remark(problems, "Unreadable line from nvidia-smi: " + excerpt(line));
    } else {
      remark(notes, "On stderr: " + excerpt(line));
    }
  }
}

// Into the last cells. A model's name may hold commas, so the others are counted from both ends.
bool Table::split(std::string_view line) {
  const auto cells = std::span(cells_).last(width_);
  const size_t middle = name_column_.value_or(width_ - 1);
  for (size_t column = width_ - 1; column > middle; --column) {
    const auto* comma = static_cast<const char*>(memrchr(line.data(), ',', line.size()));
    if (comma == nullptr) return false;
    cells[column] = trimmed({comma + 1, line.end()});
    line = {line.begin(), comma};
  }
  for (size_t column = 0; column < middle; ++column) {
    const size_t comma = line.find(',');
    if (comma == std::string_view::npos) return false;
    cells[column] = trimmed(line.substr(0, comma));
    line.remove_prefix(comma + 1);
  }
  cells[middle] = trimmed(line);
  // Otherwise two rows have run together.
  return line.find(',') == std::string_view::npos ||
         (std::count(line.begin(), line.end(), ',') <= kMostCommasInModel &&
          !contains(line, "GPU-"));
}

bool Table::add_row(std::string_view line) {
  Row row{{}, {}, rows.size() * width_};
  cells_.resize(row.first_cell + width_);
  if (!uuid_column_ || !split(line)) return false;
  row.uuid = cell(row, uuid_column_);
  row.index = parse<unsigned>(cell(row, index_column_));
  if (index_column_ && !row.index &&
      placeholder_in(cell(row, index_column_)) < Placeholder::kReadError)
    return false;
  // Rows come in the order of their indexes, so one that has none follows the one before.
  const unsigned index = row.index.value_or(next_index_);
  next_index_ = index + 1;

  if (!is_uuid(row.uuid)) {
    const auto all = cells(row);
    if (placeholder_in(row.uuid) < Placeholder::kReadError &&
        std::none_of(all.begin(), all.end(), is_alarm))
      return false;
    Complaint complaint = complaint_of_row(line);
    complaint.index = index;
    add(std::move(complaint));
    has_nameless_row = true;
  } else if (find(row.uuid) != nullptr) {
    remark(problems, "nvidia-smi lists one UUID twice: " + excerpt(line));
  } else if (rows.size() == kMostGpus) {
    has_too_many_gpus = true;
  } else {
    rows.push_back(row);
  }
  return true;
}

void Table::explain_exit_code(const Reply& reply) {
  if (reply.exit_code == 0) return;
  auto meaning = complaint_of_exit_code(reply.exit_code);
  const bool tells_of_loss = meaning && meaning->kind == Complaint::Kind::kGpuLost;
  const bool is_explained = find(Complaint::Kind::kGpuLost) != nullptr ||
                            std::any_of(cells_.begin(), cells_.end(), is_alarm) ||
                            (meaning && find(meaning->kind) != nullptr) ||
                            (!tells_of_loss && rows.empty() && !complaints.empty());
  if (is_explained && !was_killed(reply)) return;
  if (meaning) return add(std::move(*meaning));
  remark(problems, "nvidia-smi exited with code " + std::to_string(reply.exit_code) + ".");
}

Table::Column Table::column_of(std::string_view field) const {
  const std::string_view all = fields_;
  while (!field.empty()) {
    const std::string_view name = take_until(field, '|');
    for (size_t column = 0; column < names_.size(); ++column) {
      const auto [start, length] = names_[column];
      if (length == name.size() && all.substr(start, length) == name) return column;
    }
  }
  return std::nullopt;
}

const Table::Row* Table::find(std::string_view uuid) const {
  const auto row = std::find_if(rows.begin(), rows.end(),
                                [&](const Row& one) { return is_same_uuid(one.uuid, uuid); });
  return row == rows.end() ? nullptr : &*row;
}

const Complaint* Table::find(Complaint::Kind kind) const {
  const auto found = std::find_if(complaints.begin(), complaints.end(),
                                  [&](const Complaint& one) { return one.kind == kind; });
  return found == complaints.end() ? nullptr : &*found;
}

std::string Table::words() const {
  std::string said;
  const auto add_sentence = [&](const std::string& part) {
    if (said.size() >= 300) return;
    said += (said.empty() ? "" : " ") + part;
    if (!said.ends_with('.') && !said.ends_with('?')) said += '.';
  };
  for (const Complaint& complaint : complaints) add_sentence(complaint.words);
  for (const std::string& line : problems) add_sentence(line);
  for (const std::string& line : notes) add_sentence(line);
  return said.empty() ? "nvidia-smi printed nothing." : said;
}

const Complaint* Table::cause() const {
  const auto rank = [](const Complaint& one) {
    return std::pair(one.kind == Complaint::Kind::kInforomCorrupt, one.kind);
  };
  const auto first =
      std::min_element(complaints.begin(), complaints.end(),
                       [&](const Complaint& a, const Complaint& b) { return rank(a) < rank(b); });
  return first == complaints.end() ? nullptr : &*first;
}

void Table::fail(const Step& step) const {
  if (unanswered && complaints.empty()) return step.fail(*unanswered);
  if (const Complaint* complaint = cause()) return fail_with(step, *complaint, words());
  step.fail(GPUSONDE_OUTCOME_FAILED, "unreadable",
            words() + " Run nvidia-smi on the host as this user to see why.");
}

}  // namespace nvidia::smi
