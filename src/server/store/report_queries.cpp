// The questions about incidents: one card's for a ticket, and who has had the most.
#include <set>

#include "base/text.hpp"
#include "server/store/history_schema.hpp"
#include "server/store/query_parts.hpp"

namespace gpusonde::store {
namespace {

constexpr int64_t kMostEntries = 200;
constexpr size_t kMostCards = 8;

// A partition stands for its card, which is what gets replaced.
std::set<std::string> cards_named(Database& history, const std::string& typed) {
  std::set<std::string> uuids;
  history.run(
      "SELECT uuid, details FROM cards WHERE " + is_named("uuid", 1) + " OR " + has_serial(1),
      {typed}, [&](const Row& row) {
        std::string uuid = row.text(0);
        for (const std::string& line : split(row.text(1), "\n")) {
          if (line.starts_with("card=")) uuid = line.substr(line.find('=') + 1);
        }
        uuids.insert(std::move(uuid));
      });
  if (!uuids.empty()) return uuids;
  history.run("SELECT DISTINCT uuid FROM evidence WHERE " + is_named("uuid", 1), {typed},
              [&](const Row& row) { uuids.insert(row.text(0)); });
  return uuids;
}

// The place in which it is, or else the last, has the say on its names.
void add_places(Database& history, const std::string& uuid, Json& card) {
  card["places"] = Json::array();
  // A card that was lost before the server's first run has only its alerts.
  history.run(
      "SELECT DISTINCT host FROM evidence WHERE uuid = ?1 AND host NOT IN (SELECT host FROM cards "
      "WHERE uuid = ?1)",
      {uuid}, [&](const Row& row) {
        card["places"].push_back({{"host", row.text(0)}, {"present", false}});
      });
  history.run(
      "SELECT host, model, details, is_present FROM cards WHERE uuid = ? ORDER BY is_present, id",
      {uuid}, [&](const Row& row) {
        Json place{{"host", row.text(0)}, {"present", row.integer(3) != 0}};
        card["model"] = row.text(1);
        for (const std::string& line : split(row.text(2), "\n")) {
          const std::string name = replaced(line.substr(0, line.find('=')), "-", "_");
          const bool is_of_place = name == "index" || name == "pci_address";
          (is_of_place ? place : card)[name] = line.substr(line.find('=') + 1);
        }
        card["places"].push_back(std::move(place));
      });
}

// Also those of its links, whose instances are UUID/NUMBER.
Json events_of(Database& history, const std::string& uuid) {
  Json events = Json::array();
  history.run(
      "SELECT " + as_time("time") +
          ", host, kind, name, level, message FROM events WHERE instance >= ?1 AND instance < "
          "?1 || '0' AND kind != 'reservation' ORDER BY time DESC, rowid DESC LIMIT ?2",
      {uuid, kMostEntries}, [&](const Row& row) {
        events.push_back({{"time", row.text(0)},
                          {"host", row.text(1)},
                          {"kind", row.text(2)},
                          {"name", row.text(3)},
                          {"state", row.text(4)},
                          {"message", row.text(5)}});
      });
  return events;
}

Json snapshots_of(Database& history, const std::string& uuid) {
  Json snapshots = Json::array();
  history.run(
      "SELECT " + as_time("time") +
          ", host, watch, counters FROM evidence WHERE uuid = ? AND counters != '{}' ORDER BY "
          "time DESC, rowid LIMIT ?",
      {uuid, kMostEntries}, [&](const Row& row) {
        snapshots.push_back({{"time", row.text(0)},
                             {"host", row.text(1)},
                             {"watch", row.text(2)},
                             {"counters", Json::parse(row.text(3), nullptr, false)}});
      });
  return snapshots;
}

}  // namespace

Json ask_report(Database& history, const Question& question) {
  if (question.gpu.empty())
    throw UserError("A report needs a card: give 'gpu' its UUID or serial number.");
  const std::set<std::string> uuids = cards_named(history, question.gpu);
  if (uuids.empty()) throw no_such_card(question.gpu);
  if (uuids.size() > kMostCards)
    throw UserError(in_quotes(question.gpu) + " names " + counted(uuids.size(), "card") +
                    ". Give the whole UUID.");
  Json cards = Json::array();
  for (const std::string& uuid : uuids) {
    Json card{{"uuid", uuid}};
    add_places(history, uuid, card);
    card["incidents"] =
        history.number("SELECT sum(is_incident) FROM evidence WHERE uuid = ?", {uuid}).value_or(0);
    card["events"] = events_of(history, uuid);
    card["snapshots"] = snapshots_of(history, uuid);
    cards.push_back(std::move(card));
  }
  return cards;
}

void ask_offenders(Database& history, const Question& asked, Sheet& sheet) {
  const Scope question(history, asked);
  if (question.by != "host" && question.by != "gpu")
    throw UserError("Offenders are listed by gpu or by host.");
  const bool is_of_hosts = question.by == "host";
  std::vector<std::string> names{"host", "incidents", "last", "watches"};
  if (!is_of_hosts) names.insert(names.begin(), "uuid");
  sheet.begin(names);
  // What strikes a host, such as a failed fan, reaches its cards within minutes, and counts once. A
  // card that fails again within those minutes counts again. SQLite takes `host` from the latest
  // row.
  history.run(
      fmt::format(
          R"(
SELECT {key} host, {count} AS incidents, {last}, group_concat(DISTINCT watch)
FROM (SELECT time, host, uuid, watch,
        time - lag(time) OVER (PARTITION BY host ORDER BY time) AS host_pause,
        time - lag(time) OVER (PARTITION BY host, uuid, watch ORDER BY time) AS own_pause
      FROM evidence WHERE is_incident AND time >= ?1 AND time < ?2 AND {of_hosts})
{grouping} HAVING incidents > 1 ORDER BY incidents DESC, 1)",
          fmt::arg("key", is_of_hosts ? "" : "uuid,"),
          fmt::arg("count",
                   is_of_hosts
                       ? "sum(coalesce(host_pause > 300, 1) OR coalesce(own_pause <= 300, 0))"
                       : "count(*)"),
          fmt::arg("last", as_time("max(time)")),
          fmt::arg("of_hosts", question.has_host("host", 3)),
          fmt::arg("grouping", is_of_hosts ? "GROUP BY host" : "WHERE uuid != '' GROUP BY uuid")),
      {seconds_of(question.from), seconds_of(question.to), question.host}, into(sheet));
}

}  // namespace gpusonde::store
