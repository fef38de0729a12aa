#include "server/store/history_schema.hpp"

namespace gpusonde::store {
namespace {

constexpr std::array<const char*, 1> kMigrations{R"(
CREATE TABLE cards (
  id INTEGER PRIMARY KEY, uuid TEXT NOT NULL, host TEXT NOT NULL, model TEXT NOT NULL,
  details TEXT NOT NULL, is_present INTEGER NOT NULL, UNIQUE (uuid, host));
CREATE INDEX cards_by_host ON cards (host);
CREATE TABLE samples (
  step INTEGER NOT NULL, span INTEGER NOT NULL, card INTEGER NOT NULL, time INTEGER NOT NULL,
  n INTEGER NOT NULL, utilization INTEGER, memory INTEGER, temperature INTEGER, power INTEGER,
  memory_temperature INTEGER, clock INTEGER, fan INTEGER, hottest INTEGER, joules INTEGER,
  PRIMARY KEY (step, span, card, time)) WITHOUT ROWID;
CREATE TABLE usage (
  hour INTEGER NOT NULL, host TEXT NOT NULL, user TEXT NOT NULL, job TEXT NOT NULL,
  gpu_seconds REAL NOT NULL, idle_seconds REAL NOT NULL, joules REAL NOT NULL,
  PRIMARY KEY (hour, host, user, job)) WITHOUT ROWID;
CREATE TABLE events (
  time INTEGER NOT NULL, host TEXT NOT NULL, instance TEXT NOT NULL, kind TEXT NOT NULL,
  name TEXT NOT NULL, level TEXT NOT NULL, message TEXT NOT NULL, once TEXT UNIQUE);
CREATE INDEX events_by_time ON events (time);
CREATE INDEX events_by_host ON events (host, time);
CREATE INDEX events_by_instance ON events (instance, time);
CREATE TABLE marks (name TEXT PRIMARY KEY, time INTEGER NOT NULL)
)"};
constexpr Database::Format kFormat{0x67707548, kMigrations};  // "gpuH"

}  // namespace

Database open_history(const std::string& data_dir, Database::Access access) {
  return {data_dir + "/history.db", kFormat, access};
}

}  // namespace gpusonde::store
