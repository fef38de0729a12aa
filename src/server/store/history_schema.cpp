#include "server/store/history_schema.hpp"

namespace gpusonde::store {
namespace {

// Version 1 kept neither models nor capacity. A host with one model gives its usage that, and a
// card counts for each hour in which it has a sample. Macros, since they are parts of string
// literals.
#define USAGE_OF_VERSION_1                                                                    \
  "SELECT usage.*, coalesce(model, '') AS model, 0 AS reserved_seconds, 0 AS unused_seconds " \
  "FROM main.usage LEFT JOIN (SELECT host, min(model) AS model FROM cards GROUP BY host "     \
  "HAVING min(model) = max(model)) USING (host)"
#define CAPACITY_OF_VERSION_1                                                           \
  "SELECT time AS hour, host, model, sum(min(3600, max(strftime('%s') - time, 0))) AS " \
  "gpu_seconds "                                                                        \
  "FROM samples JOIN cards ON card = id WHERE step = 3600 GROUP BY time, host, model"

#define SERIES_TABLE                                                                          \
  "series (id INTEGER PRIMARY KEY, host TEXT NOT NULL, output TEXT NOT NULL, "                \
  "instance TEXT NOT NULL, label TEXT NOT NULL, unit TEXT NOT NULL, until INTEGER NOT NULL, " \
  "UNIQUE (host, output, instance))"
#define READINGS_TABLE                                                                \
  "readings (step INTEGER NOT NULL, span INTEGER NOT NULL, series INTEGER NOT NULL, " \
  "time INTEGER NOT NULL, n INTEGER NOT NULL, sum NUMERIC NOT NULL, peak NUMERIC, "   \
  "PRIMARY KEY (step, span, series, time)) WITHOUT ROWID"
#define EVIDENCE_TABLE                                                                             \
  "evidence (time INTEGER NOT NULL, host TEXT NOT NULL, uuid TEXT NOT NULL, watch TEXT NOT NULL, " \
  "is_incident INTEGER NOT NULL, counters TEXT NOT NULL)"
// Before version 4, only the hours and the hosts of a job were kept.
#define JOBS_OF_VERSION_3                                                              \
  "SELECT job, host, user, '' AS cards, min(hour) AS first, max(hour) + 3599 AS last " \
  "FROM usage WHERE job != '' GROUP BY job, host, user"
// Without the mark of what is summed, the totals of version 4 are not read.
#define VERSION_4_AS_5 "CREATE TEMP VIEW marks AS SELECT * FROM main.marks WHERE name != 'summed'"
#define VERSION_3_AS_5 \
  "CREATE TEMP TABLE " EVIDENCE_TABLE "; CREATE TEMP VIEW jobs AS " JOBS_OF_VERSION_3
#define VERSION_2_AS_5 \
  "CREATE TEMP TABLE " SERIES_TABLE "; CREATE TEMP TABLE " READINGS_TABLE "; " VERSION_3_AS_5

constexpr std::array<const char*, 5> kMigrations{
    R"(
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
)",
    R"(
CREATE TABLE usage_2 (
  hour INTEGER NOT NULL, host TEXT NOT NULL, user TEXT NOT NULL, job TEXT NOT NULL,
  gpu_seconds REAL NOT NULL, idle_seconds REAL NOT NULL, joules REAL NOT NULL,
  model TEXT NOT NULL, reserved_seconds REAL NOT NULL, unused_seconds REAL NOT NULL,
  PRIMARY KEY (hour, host, user, job, model)) WITHOUT ROWID;
INSERT INTO usage_2 )" USAGE_OF_VERSION_1 R"(;
DROP TABLE usage;
ALTER TABLE usage_2 RENAME TO usage;
CREATE TABLE capacity (
  hour INTEGER NOT NULL, host TEXT NOT NULL, model TEXT NOT NULL, gpu_seconds REAL NOT NULL,
  PRIMARY KEY (hour, host, model)) WITHOUT ROWID;
INSERT INTO capacity )" CAPACITY_OF_VERSION_1 R"(;
CREATE TABLE counts (
  time INTEGER PRIMARY KEY, free INTEGER NOT NULL, busy INTEGER NOT NULL,
  reserved INTEGER NOT NULL, sick INTEGER NOT NULL, quarantined INTEGER NOT NULL,
  unknown INTEGER NOT NULL)
)",
    ("CREATE TABLE " SERIES_TABLE "; CREATE TABLE " READINGS_TABLE),
    "CREATE TABLE " EVIDENCE_TABLE R"(;
CREATE INDEX evidence_by_time ON evidence (time);
CREATE INDEX evidence_by_uuid ON evidence (uuid, time);
CREATE TABLE totals (
  step INTEGER NOT NULL, facet TEXT NOT NULL, start INTEGER NOT NULL, name TEXT NOT NULL,
  user TEXT NOT NULL, used REAL NOT NULL, idle REAL NOT NULL, energy REAL NOT NULL,
  reserved REAL NOT NULL, unused REAL NOT NULL, room REAL NOT NULL,
  PRIMARY KEY (step, facet, start, name, user)) WITHOUT ROWID;
CREATE TABLE jobs (
  job TEXT NOT NULL, host TEXT NOT NULL, user TEXT NOT NULL, cards TEXT NOT NULL,
  first INTEGER NOT NULL, last INTEGER NOT NULL, PRIMARY KEY (job, host, user, cards)) WITHOUT ROWID;
INSERT INTO jobs )" JOBS_OF_VERSION_3,
    R"(
DROP TABLE totals;
DELETE FROM marks WHERE name = 'summed';
CREATE TABLE totals (
  step INTEGER NOT NULL, start INTEGER NOT NULL, facet TEXT NOT NULL, host TEXT NOT NULL,
  user TEXT NOT NULL, model TEXT NOT NULL, job TEXT NOT NULL, used REAL NOT NULL, idle REAL NOT NULL,
  energy REAL NOT NULL, reserved REAL NOT NULL, unused REAL NOT NULL, room REAL NOT NULL,
  PRIMARY KEY (step, start, facet, host, user, model, job)) WITHOUT ROWID;
CREATE INDEX totals_by_user ON totals (step, start, facet, user) WHERE facet = 'holder';
CREATE TABLE card_totals (
  step INTEGER NOT NULL, start INTEGER NOT NULL, card INTEGER NOT NULL, joules INTEGER,
  utilization REAL NOT NULL, hours INTEGER NOT NULL, PRIMARY KEY (step, start, card)) WITHOUT ROWID
)"};
constexpr std::array<const char*, 4> kReadersViews{
    ("CREATE TEMP VIEW usage AS " USAGE_OF_VERSION_1
     "; CREATE TEMP VIEW capacity AS " CAPACITY_OF_VERSION_1 "; " VERSION_2_AS_5),
    (VERSION_2_AS_5), (VERSION_3_AS_5), VERSION_4_AS_5};
constexpr Database::Format kFormat{0x67707548, kMigrations, kReadersViews};  // "gpuH"

}  // namespace

std::optional<int64_t> first_span(Database& history, const Tier& tier, int64_t from) {
  return history.number(
      "SELECT min(span) FROM (SELECT min(span) AS span FROM samples WHERE step = ?1 AND span >= ?2 "
      "UNION ALL SELECT min(span) FROM readings WHERE step = ?1 AND span >= ?2)",
      {tier.step, from});
}

Database open_history(const std::string& data_dir, Database::Access access) {
  return {data_dir + "/history.db", kFormat, access};
}

}  // namespace gpusonde::store
