#include "server/store/database.hpp"

#include <fmt/format.h>
#include <sqlite3.h>

#include <filesystem>

#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace gpusonde::store {
namespace {

constexpr int kBusyMilliseconds = 20'000;

struct Binder {
  sqlite3_stmt* statement;
  int position;

  void operator()(const std::optional<int64_t>& value) const {
    value ? sqlite3_bind_int64(statement, position, *value)
          : sqlite3_bind_null(statement, position);
  }
  void operator()(double value) const { sqlite3_bind_double(statement, position, value); }
  void operator()(std::string_view value) const {
    sqlite3_bind_text64(statement, position, value.empty() ? "" : value.data(), value.size(),
                        nullptr, SQLITE_UTF8);
  }
};

}  // namespace

int64_t Row::integer(int column) const {
  return sqlite3_column_int64(statement_, column);
}

std::string Row::text(int column) const {
  const void* bytes = sqlite3_column_text(statement_, column);
  if (bytes == nullptr) return {};
  return {static_cast<const char*>(bytes),
          static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
}

Cell Row::cell(int column) const {
  const int type = sqlite3_column_type(statement_, column);
  if (type == SQLITE_NULL) return Absent();
  if (type == SQLITE_INTEGER || type == SQLITE_FLOAT)
    return sqlite3_column_double(statement_, column);
  return printable(text(column), limits::kCellBytes);
}

int Row::size() const {
  return sqlite3_column_count(statement_);
}

Database::Database(const std::string& path, const Format& format, Access access)
    : path_(path), handle_(nullptr, sqlite3_close_v2) {
  // SQLite would take it for a new one, and delete the log that may still hold its data.
  std::error_code unknown_size;
  if (std::filesystem::file_size(path, unknown_size) == 0) {
    throw StoreError(
        in_quotes(path) +
        " is empty, so what it held is lost. Restore it from a copy, or remove it to start anew.");
  }
  // Its count of allocations takes a lock for each.
  [[maybe_unused]] static const int configured = sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  sqlite3* opened = nullptr;
  const int flags =
      access == Access::kRead
          ? SQLITE_OPEN_READONLY
          : SQLITE_OPEN_READWRITE | (access == Access::kCreate ? SQLITE_OPEN_CREATE : 0);
  const int status = sqlite3_open_v2(path.c_str(), &opened, flags | SQLITE_OPEN_NOMUTEX, nullptr);
  handle_.reset(opened);
  if (status != SQLITE_OK) fail();
  sqlite3_busy_timeout(opened, kBusyMilliseconds);
  // A reader who may not write in the folder cannot make those two files again.
  int keeps_wal_files = 1;
  sqlite3_file_control(opened, "main", SQLITE_FCNTL_PERSIST_WAL, &keeps_wal_files);
  migrate(format, access);
}

Database::~Database() = default;

void Database::migrate(const Format& format, Access access) {
  const auto version = static_cast<size_t>(number("PRAGMA user_version").value_or(0));
  const bool is_empty = number("SELECT count(*) FROM sqlite_master") == 0;
  if ((!is_empty || access != Access::kCreate) && number("PRAGMA application_id") != format.id) {
    throw StoreError(in_quotes(path_) +
                     " is not gpusonde's. Move it away, or name another data folder.");
  }
  if (version > format.migrations.size()) {
    throw StoreError("A newer gpusonde wrote " + in_quotes(path_) +
                     ", which is left as it is. Upgrade, or name another data folder.");
  }
  if (access == Access::kRead) {
    if (version == format.migrations.size()) return;
    if (version > 0 && version <= format.readers_views.size())
      return execute(std::string("PRAGMA temp_store = MEMORY; ") +
                     format.readers_views[version - 1]);
    throw StoreError(in_quotes(path_) +
                     " is from an earlier release. Start 'gpusonde serve' once to upgrade it.");
  }
  // In WAL mode NORMAL loses nothing to a kill, and at most the last commits to a loss of power.
  execute(
      "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
      "PRAGMA journal_size_limit = 16777216");
  if (format.outlasts_power_loss) execute("PRAGMA synchronous = FULL");
  for (size_t done = version; done < format.migrations.size(); ++done) {
    transact([&] {
      execute(fmt::format("{}; PRAGMA application_id = {}; PRAGMA user_version = {}",
                          format.migrations[done], format.id, done + 1));
    });
  }
}

void Database::execute(const std::string& script) {
  if (sqlite3_exec(handle_.get(), script.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) fail();
}

int Database::run(const std::string& sql, std::initializer_list<Parameter> parameters,
                  const std::function<void(const Row&)>& on_row) {
  auto known = statements_.find(sql);
  if (known == statements_.end()) {
    sqlite3_stmt* prepared = nullptr;
    if (sqlite3_prepare_v2(handle_.get(), sql.c_str(), -1, &prepared, nullptr) != SQLITE_OK) fail();
    known = statements_.emplace(sql, decltype(statements_)::mapped_type(prepared, sqlite3_finalize))
                .first;
  }
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement(known->second.get(),
                                                                        sqlite3_reset);
  int position = 0;
  for (const Parameter& parameter : parameters)
    std::visit(Binder{statement.get(), ++position}, parameter);
  for (int status = sqlite3_step(statement.get()); status != SQLITE_DONE;
       status = sqlite3_step(statement.get())) {
    if (status != SQLITE_ROW) fail();
    if (on_row) on_row(Row(statement.get()));
  }
  return sqlite3_changes(handle_.get());
}

std::optional<int64_t> Database::number(const std::string& sql,
                                        std::initializer_list<Parameter> parameters) {
  std::optional<int64_t> value;
  run(sql, parameters, [&](const Row& row) {
    if (!value && has_value(row.cell(0))) value = row.integer(0);
  });
  return value;
}

void Database::transact(const std::function<void()>& work) {
  run("BEGIN IMMEDIATE");
  try {
    work();
    run("COMMIT");
  } catch (...) {
    sqlite3_exec(handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

void Database::limit_time(Seconds limit) {
  deadline_ =
      std::chrono::steady_clock::now() + std::chrono::duration_cast<Deadline::duration>(limit);
  const auto is_late = [](void* deadline) {
    return std::chrono::steady_clock::now() > *static_cast<Deadline*>(deadline) ? 1 : 0;
  };
  sqlite3_progress_handler(handle_.get(), 100'000, is_late, &deadline_);
}

void Database::fail() const {
  const int code = sqlite3_errcode(handle_.get());
  std::string advice;
  if (code == SQLITE_FULL || code == SQLITE_IOERR)
    advice = " Check the disk, and free some space on it.";
  if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
    advice = " Restore it from a copy, or move it away to start anew.";
  if (code == SQLITE_INTERRUPT) advice = " It took too long: ask for less.";
  if (code == SQLITE_CANTOPEN || code == SQLITE_READONLY)
    advice = " Check the data folder, and run this as the user that runs 'gpusonde serve'.";
  throw StoreError("Cannot use " + in_quotes(path_) + ": " + sqlite3_errmsg(handle_.get()) + "." +
                   advice);
}

}  // namespace gpusonde::store
