#include "cli/served/history_command.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "base/clock_time.hpp"
#include "base/limits.hpp"
#include "base/url.hpp"
#include "cli/output.hpp"
#include "config/config_file.hpp"
#include "server/store/history_schema.hpp"

namespace gpusonde::cli {
namespace {

constexpr size_t kMostTableRows = 100'000;

// A row lacks the fields that have no value, so a new one goes after its neighbour in that row.
std::vector<std::string> field_names(const Json& rows) {
  std::vector<std::string> names;
  for (const Json& row : rows) {
    auto after = names.begin();
    for (const auto& field : row.items()) {
      const auto known = std::ranges::find(names, field.key());
      after = 1 + (known == names.end() ? names.insert(after, field.key()) : known);
    }
  }
  return names;
}

void add_served_rows(const std::string& text, Sheet& sheet) {
  const Json rows = Json::parse(
      text, [](int depth, Json::parse_event_t, Json&) { return depth <= 2; }, false);
  const auto is_row = [](const Json& row) {
    const auto is_plain = [](const auto& field) { return is_made_of(field.first, "_"); };
    return row.is_object() && std::ranges::all_of(row.get_ref<const Json::object_t&>(), is_plain);
  };
  if (!rows.is_array() || !std::all_of(rows.begin(), rows.end(), is_row))
    throw UserError(kUnusableAnswer);
  const std::vector<std::string> names = field_names(rows);
  sheet.begin(names);
  for (const Json& row : rows) {
    std::vector<Cell> cells;
    for (const std::string& name : names) {
      const Json cell = row.value(name, Json());
      Cell& added = cells.emplace_back();
      if (cell.is_number()) added = cell.get<double>();
      if (cell.is_string()) added = printable(cell.get<std::string>(), limits::kCellBytes);
    }
    sheet.add(cells);
  }
}

}  // namespace

Flag HistoryCommand::question(const std::string& key, std::string value, std::string help,
                              const std::string& flag) {
  return {"--" + (flag.empty() ? key : flag), std::move(value), std::move(help),
          [this, key, flag](const auto& values) {
            if (flag == "user-name" && trimmed(values.back()).empty())
              throw UserError("--user-name needs the name of a user.");
            words_[key] = key == "host" ? joined(values, ",") : values.back();
          }};
}

std::vector<Flag> HistoryCommand::range_flags(const std::string& from) {
  return {question("from", "TIME",
                   "2026-12-25T03:00 (UTC, or add +01:00), a local 20:00, or an age such as 7d (" +
                       from + ")"),
          question("to", "TIME", "Likewise (now)"),
          question("host", "HOSTS", "Only these hosts, such as gpu[01-08]")};
}

void HistoryCommand::add_sources(std::vector<Flag>& flags) {
  flags.insert(flags.end(),
               {text_flag("--format", "FORMAT", "table (the default), csv or json", format_),
                text_flag("--data-dir", "DIR", "The server's data folder", data_dir_),
                text_flag("--config", "FILE", "Or the server's configuration", config_file_)});
  server_.add(flags, "Or ask this 'gpusonde serve'");
}

std::string HistoryCommand::data_folder() const {
  std::string folder = data_dir_;
  if (folder.empty())
    folder = compile_server_settings(config_file_.empty() ? SettingsTree()
                                                          : read_config(config_file_).server)
                 .data_dir;
  if (::access((folder + "/history.db").c_str(), F_OK) != 0) {
    throw UserError(
        "There is no history in " + in_quotes(folder) +
        " that this user can see. Name the server's folder with --data-dir or --config.");
  }
  return folder;
}

store::Database HistoryCommand::open_history() const {
  return store::open_history(data_folder(), store::Database::Access::kRead);
}

void HistoryCommand::print_answer(const char* route, Seconds span, const Ask& ask) {
  check_format(format_, {"table", "csv", "json"});
  if (asks("host") || asks("gpu") || asks("job")) words_["strict"] = "true";
  const store::Question asked = store::Question::of(words_, span);
  const Sheet::Format format = format_ == "csv" ? Sheet::Format::kCsv : Sheet::Format::kJson;
  Sheet sheet(format_ == "table" ? Sheet::Format::kTable : format,
              format_ == "table" ? kMostTableRows : SIZE_MAX, print);
  if (!has_server()) {
    store::Database history = open_history();
    ask(history, asked, sheet);
  } else if (format_ == "csv") {
    const std::string text = fetch(route, "csv");
    for (const std::string_view line : lines_of(text))
      print(printable(line, 4 * line.size()) + "\n");
    return;
  } else {
    add_served_rows(fetch(route, "json"), sheet);
  }
  has_printed_table_ = format_ == "table" && sheet.rows() > 0;
  if (format_ == "table" && sheet.rows() == 0 && !words_for_no_rows.empty())
    return print(words_for_no_rows);
  if (format_ == "table" && sheet.rows() == 0 && !asked.user.empty())
    return print("There is nothing of the user " + in_quotes(asked.user) +
                 " for that time. 'gpusonde usage' lists the users.\n");
  sheet.end();
}

bool HistoryCommand::has_server() {
  if (data_dir_.empty() && config_file_.empty()) server_.take_usual();
  return server_.is_given();
}

std::string HistoryCommand::fetch(const char* route, const char* format) const {
  if (!data_dir_.empty() || !config_file_.empty())
    throw UserError("With --server, leave out --data-dir and --config.");
  std::string path = fmt::format("/api/v1/{}?format={}", route, format);
  for (const auto& [key, typed] : words_) {
    // "20:00" is by this machine's clock, and not by the server's.
    const auto time =
        key == "from" || key == "to" ? parse_clock_time(typed, wall_time(), {}) : std::nullopt;
    path += "&" + key + "=" + url_encoded(time ? format_time(*time) : typed);
  }
  return server_.ask(path);
}

}  // namespace gpusonde::cli
