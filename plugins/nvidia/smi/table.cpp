#include "smi/table.hpp"

#include <algorithm>
#include <set>

#include "smi/help.hpp"
#include "smi/identity.hpp"
#include "smi/templates.hpp"

namespace nvidia::smi {
namespace {

using Kind = Complaint::Kind;

std::string choose_fields(std::span<const std::string_view> wanted,
                          const std::set<std::string_view>& listed) {
  std::string fields = "index,uuid,";
  for (std::string_view names : wanted) {
    while (!names.empty()) {
      const std::string_view name = take_until(names, '|');
      if (!listed.contains(name)) continue;
      fields.append(name) += ',';
      break;
    }
  }
  return fields + "name";
}

std::optional<Table> query(const Step& step, std::span<const std::string_view> wanted, Entry& known,
                           unsigned attempt) {
  if (!is_field_list(known.text("fields"))) known = {};
  if (attempt > 0 || !is_fresh(known, step)) {
    const auto help = step.ask(kHelp.id, "", attempt);
    if (!help) return std::nullopt;
    if (!help->done()) {
      Table table("");
      table.add(*help);
      return table;
    }
    if (const auto listed = listed_fields(help->out); !listed.empty()) {
      known = {};
      known.set("fields", choose_fields(wanted, listed));
      stamp(known, step);
    }
  }
  // Without a help, the plainest query tells what is wrong.
  const std::string fields(known.has("fields") ? known.text("fields") : "index,uuid,name");
  const auto reply = step.ask(kQuery.id, fields, attempt);
  if (!reply) return std::nullopt;
  Table table(fields);
  table.add(*reply);
  if (!known.has("fields") && table.flaw.empty()) table.flaw = "nvidia-smi's help lists no fields.";
  return table;
}

// Up to driver 560 or so, one lost card fails the whole query, but the others answer alone.
bool ask_one_by_one(const Step& step, const Entry& known, Table& table) {
  const auto list = step.ask(kList.id);
  if (!list) return false;
  std::vector<unsigned> indexes = listed_indexes(list->out);
  indexes.resize(std::min(indexes.size(), kMostGpus));
  bool complete = true;
  for (const unsigned index : std::set(indexes.begin(), indexes.end())) {
    const auto reply =
        step.ask(kQueryOne.id, std::string(known.text("fields")) + " " + std::to_string(index));
    complete = complete && reply;
    if (reply) table.add(*reply);
  }
  return complete;
}

}  // namespace

Table::Table(std::string_view fields) {
  for (size_t column = 0; !fields.empty(); ++column)
    columns.emplace(take_until(fields, ','), column);
}

void Table::add(const Reply& reply) {
  if (!reply.done()) {
    unanswered = reply;
    flaw = reply.err;
    return;
  }
  for (const bool is_stdout : {true, false}) {
    for (std::string_view text = is_stdout ? reply.out : reply.err; !text.empty();) {
      const std::string_view line = take_until(text, '\n');
      if (line.empty() || add_row(line)) continue;
      if (auto complaint = complaint_in(line)) {
        if (complaints.size() < kMostGpus) complaints.push_back(std::move(*complaint));
      } else if (is_stdout && flaw.empty()) {
        flaw = "Unreadable line from nvidia-smi: " + excerpt(line);
      }
    }
  }
  if (reply.exit_code == 0 || (!complaints.empty() && !was_killed(reply))) return;
  if (auto meaning = complaint_of_exit_code(reply.exit_code)) {
    complaints.push_back(std::move(*meaning));
  } else if (flaw.empty()) {
    flaw = "nvidia-smi exited with code " + std::to_string(reply.exit_code) + ". " +
           excerpt(reply.err);
  }
}

bool Table::add_row(std::string_view line) {
  const auto uuid_column = column_of("uuid|gpu_uuid");
  const auto commas = static_cast<size_t>(std::count(line.begin(), line.end(), ','));
  if (!uuid_column || commas + 1 < columns.size() || commas > columns.size() + 3) return false;
  Row row;
  row.cells.reserve(columns.size());
  while (row.cells.size() + 1 < columns.size()) row.cells.push_back(take_until(line, ','));
  row.cells.push_back(trimmed(line));
  row.uuid = row.cells.at(*uuid_column);
  row.index = parse<unsigned>(cell(row, "index"));
  if (!is_uuid(row.uuid) || rows.size() == kMostGpus || find(row.uuid) != nullptr) return false;
  rows.push_back(std::move(row));
  return true;
}

std::optional<size_t> Table::column_of(std::string_view field) const {
  while (!field.empty()) {
    const auto found = columns.find(take_until(field, '|'));
    if (found != columns.end()) return found->second;
  }
  return std::nullopt;
}

std::string_view Table::cell(const Row& row, std::string_view field) const {
  const auto column = column_of(field);
  return column && *column < row.cells.size() ? row.cells[*column] : std::string_view();
}

const Table::Row* Table::find(std::string_view uuid) const {
  const auto row =
      std::find_if(rows.begin(), rows.end(), [&](const Row& one) { return one.uuid == uuid; });
  return row == rows.end() ? nullptr : &*row;
}

const Complaint* Table::find(Kind kind) const {
  const auto found = std::find_if(complaints.begin(), complaints.end(),
                                  [&](const Complaint& one) { return one.kind == kind; });
  return found == complaints.end() ? nullptr : &*found;
}

void Table::fail(const Step& step) const {
  if (unanswered) return step.fail(*unanswered);
  if (const Complaint* lost = find(Kind::kGpuLost)) return fail_with(step, *lost);
  if (!complaints.empty()) return fail_with(step, complaints.front());
  step.fail(GPUSONDE_OUTCOME_FAILED, "unreadable",
            flaw.empty() ? "nvidia-smi printed nothing." : flaw);
}

std::optional<Table> query_listed(const Step& step, std::span<const std::string_view> wanted,
                                  Entry& known) {
  auto table = query(step, wanted, known, 0);
  if (table && table->rows.empty() && table->find(Kind::kFieldRefused) != nullptr) {
    table = query(step, wanted, known, 1);
  }
  const bool one_failed_all = table && table->rows.empty() && known.has("fields") &&
                              table->find(Kind::kGpuLost) != nullptr &&
                              table->find(Kind::kNoDevices) == nullptr;
  if (one_failed_all && !ask_one_by_one(step, known, *table)) return std::nullopt;
  return table;
}

}  // namespace nvidia::smi
