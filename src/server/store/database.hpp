// One connection to SQLite, for one thread at a time. Only database.cpp includes sqlite3.h.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "base/error.hpp"
#include "model/result.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace gpusonde::store {

class StoreError : public UserError {
 public:
  using UserError::UserError;
};

// Empty text is text; only an empty optional is NULL.
using Parameter = std::variant<std::optional<int64_t>, double, std::string_view>;

class Row {
 public:
  explicit Row(sqlite3_stmt* statement) : statement_(statement) {}

  int64_t integer(int column) const;
  std::string text(int column) const;
  Cell cell(int column) const;
  int size() const;

 private:
  sqlite3_stmt* statement_;
};

// Everything here throws StoreError.
class Database {
 public:
  struct Format {
    int id;  // SQLite's application_id.
    // One script for each version, which takes the one before to it.
    std::span<const char* const> migrations;
    // For each earlier version, what lets a reader see it as the last one.
    std::span<const char* const> readers_views = {};
    bool outlasts_power_loss = false;  // Else it may lose its last commits to one.
  };
  enum class Access { kCreate, kWrite, kRead };

  Database(const std::string& path, const Format& format, Access access);
  ~Database();

  // Returns the number of rows that it changed. The statement is kept for the next time.
  int run(const std::string& sql, std::initializer_list<Parameter> parameters = {},
          const std::function<void(const Row&)>& on_row = nullptr);
  // The first cell, or nothing for no row or NULL.
  std::optional<int64_t> number(const std::string& sql,
                                std::initializer_list<Parameter> parameters = {});

  // All of it or none.
  void transact(const std::function<void()>& work);

  // Makes every later statement fail once the time is up.
  void limit_time(Seconds limit);

 private:
  void execute(const std::string& script);
  void migrate(const Format& format, Access access);
  [[noreturn]] void fail() const;

  std::string path_;
  Deadline deadline_ = Deadline::max();
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
  std::map<std::string, std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>> statements_;
};

}  // namespace gpusonde::store
