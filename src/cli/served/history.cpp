// gpusonde history and gpusonde usage: read the server's history, whether or not it is running.
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "base/clock_time.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "base/url.hpp"
#include "cli/output.hpp"
#include "cli/served/commands.hpp"
#include "cli/served/server_answer.hpp"
#include "cli/server_flags.hpp"
#include "config/config_file.hpp"
#include "config/value.hpp"
#include "output/formats/json_value.hpp"
#include "server/daemon/data_folder.hpp"
#include "server/store/history_schema.hpp"
#include "server/store/queries.hpp"
#include "server/store/retention.hpp"

namespace gpusonde::cli {
namespace {

using Access = store::Database::Access;

constexpr size_t kMostTableRows = 100'000;
constexpr Seconds kWeek{7 * 86400};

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

class HistoryCommand : public Command {
 protected:
  Flag question(const std::string& key, std::string value, std::string help,
                const std::string& flag = "") {
    return {"--" + (flag.empty() ? key : flag), std::move(value), std::move(help),
            [this, key, flag](const auto& values) {
              if (flag == "user-name" && trimmed(values.back()).empty())
                throw UserError("--user-name needs the name of a user.");
              words_[key] = values.back();
            }};
  }

  std::vector<Flag> with_common(const std::string& from, const std::string& of_user,
                                std::vector<Flag> own) {
    own.insert(
        own.begin(),
        {question("from", "TIME",
                  "2026-12-25T03:00 (UTC, or add +01:00), a local 20:00, or an age such as 7d (" +
                      from + ")"),
         question("to", "TIME", "Likewise (now)"), question("host", "HOST", "Only this host"),
         question("gpu", "UUID", "Only this card, in any host"),
         question("user", "NAME", of_user, "user-name")});
    own.insert(own.end(),
               {text_flag("--format", "FORMAT", "table (the default), csv or json", format_),
                text_flag("--data-dir", "DIR", "The server's data folder", data_dir_),
                text_flag("--config", "FILE", "Or the server's configuration", config_file_)});
    server_.add(own, "Or ask this 'gpusonde serve'");
    return own;
  }

  std::string data_folder() const {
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

  template <typename Ask>
  int print_answer(const char* route, Seconds span, Ask ask) {
    check_format(format_, {"table", "csv", "json"});
    const store::Question asked = store::Question::of(words_, span);
    const Sheet::Format format = format_ == "csv" ? Sheet::Format::kCsv : Sheet::Format::kJson;
    Sheet sheet(format_ == "table" ? Sheet::Format::kTable : format,
                format_ == "table" ? kMostTableRows : SIZE_MAX, print);
    if (!has_server()) {
      store::Database history = store::open_history(data_folder(), Access::kRead);
      ask(history, asked, sheet);
    } else if (format_ == "csv") {
      const std::string text = fetch(route, "csv");
      for (const std::string_view line : lines_of(text))
        print(printable(line, 4 * line.size()) + "\n");
      return 0;
    } else {
      add_served_rows(fetch(route, "json"), sheet);
    }
    sheet.end();
    has_printed_table_ = format_ == "table" && sheet.rows() > 0;
    return 0;
  }

  bool has_server() {
    if (data_dir_.empty() && config_file_.empty()) server_.take_usual();
    return server_.is_given();
  }
  bool names_server() const { return server_.is_given(); }
  bool has_printed_table() const { return has_printed_table_; }
  std::map<std::string, std::string>& words() { return words_; }
  bool has_question() const { return !words_.empty(); }
  bool asks(const std::string& key) const { return words_.contains(key); }

 private:
  std::string fetch(const char* route, const char* format) const {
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

  ServerFlags server_;
  std::map<std::string, std::string> words_;
  std::string format_ = "table";
  std::string data_dir_;
  std::string config_file_;
  bool has_printed_table_ = false;
};

class History final : public HistoryCommand {
 public:
  std::vector<Flag> flags() override {
    return with_common(
        "1h; 7d for events", "Only the hosts and hours in which this user held a GPU",
        {question("step", "STEP", "run, 5m or 1h (by the length of the range)"),
         question("output", "NAME",
                  "In place of the cards' samples: an output such as ram:used-percent, or all"),
         switch_flag("--events", "Alerts, Xids, reservations and changes, in place of samples",
                     wants_events_),
         question("kind", "KIND",
                  "Only these events: alert, xid, inventory, node, reservation or change"),
         {"--prune-before", "TIME", "Delete all that is older, for good",
          [this](const auto& values) { prune_before_ = values.back(); }}});
  }

  std::string examples() const override {
    return "  gpusonde history --host gpu07 --from 6h\n"
           "  gpusonde history --host gpu07 --output disks:used-percent --from 30d\n"
           "  gpusonde history --events --gpu 5e4c0d3a --from 365d\n"
           "  gpusonde history --from 2026-01-01 --to 2026-07-01 --format csv >old.csv\n"
           "  gpusonde history --prune-before 2026-07-01\n";
  }

  int run() override {
    if (prune_before_) return prune({*prune_before_, "--prune-before"});
    if (asks("output") && (wants_events_ || asks("kind")))
      throw UserError("Ask for either --output or events.");
    return wants_events_ || asks("kind")
               ? print_answer("events", kWeek, store::ask_events)
               : print_answer("history", Seconds(3600), store::ask_samples);
  }

 private:
  int prune(const Setting& setting) const {
    if (names_server())
      throw UserError(
          "--prune-before works on the data folder of a stopped server, and not with --server.");
    if (has_question() || wants_events_)
      throw UserError(
          "--prune-before deletes every kind of history of every host, so it takes no filter.");
    const Time before = Value("prune-before", setting).moment(wall_time());
    if (before > wall_time())
      throw UserError(format_time(before) +
                      " has not come yet, so all history would go. For that, delete history.db.");
    // Before 3.51.3, SQLite can damage a WAL database that two processes write at once.
    const daemon::DataFolder folder(data_folder());
    store::Database history = store::open_history(folder.path(), Access::kWrite);
    const int64_t bytes = store::used_bytes(history);
    store::prune_before(history, before);
    print("Deleted what was before " + format_time(before) + ", which was " +
          std::to_string(std::max<int64_t>(bytes - store::used_bytes(history), 0) >> 10U) +
          " KiB.\n");
    return 0;
  }

  bool wants_events_ = false;
  std::optional<std::string> prune_before_;
};

class Usage final : public HistoryCommand {
 public:
  std::vector<Flag> flags() override {
    return with_common(
        "7d", "Only this user",
        {question("by", "WHAT",
                  "user (the default), job, host, model, day, month, total, or gpu for its energy"),
         question("user", "NAME", "The same as --user-name")});
  }

  std::string examples() const override {
    return "  gpusonde usage --from 30d\n"
           "  gpusonde usage --by job --user-name ada --format csv\n\n"
           "idle_hours are those of the GPU-hours in which the card did nothing, and\n"
           "reserved_unused_hours those of the reserved ones in which it had no process.\n"
           "The percentages are of capacity_hours. Days and months are those of UTC.\n";
  }

  int run() override {
    const store::Question asked = store::Question::of(words(), kWeek);
    print_answer("usage", kWeek, store::ask_usage);
    if (!has_printed_table() || asked.by == "gpu") return 0;
    const auto [from, to] = store::hours_of(asked);
    print("\nAll this is from " + format_local_time(from) + " to " + format_local_time(to) +
          (asked.by == "total" ? ".\n" : ". In total:\n"));
    if (asked.by == "total") return 0;
    words()["by"] = "total";
    return print_answer("usage", kWeek, store::ask_usage);
  }
};

}  // namespace

std::unique_ptr<Command> make_history() {
  return std::make_unique<History>();
}

std::unique_ptr<Command> make_usage() {
  return std::make_unique<Usage>();
}

}  // namespace gpusonde::cli
