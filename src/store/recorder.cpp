#include "store/recorder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "model/cards.hpp"
#include "model/text.hpp"
#include "store/history_schema.hpp"

namespace gpusonde::store {
namespace {

// A cell that is absent from some runs of a step counts as the mean of the others.
const std::string& sample_statement() {
  static const std::string sql = [] {
    std::string text =
        "INSERT INTO samples VALUES (?, ?, ?, ?, 1, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO "
        "UPDATE SET n = n + 1";
    for (const Series& series : kSeries) {
      text += fmt::format(
          ", {0} = coalesce({0} + excluded.{0}, {0} * (n + 1) / n, excluded.{0} * (n + 1))",
          series.column);
    }
    return text +
           ", hottest = coalesce(max(hottest, excluded.hottest), hottest, excluded.hottest)"
           ", joules = coalesce(joules + excluded.joules, joules, excluded.joules)";
  }();
  return sql;
}

void add_sample(Database& history, const Result& result, const std::string& uuid, int64_t card,
                Seconds weight) {
  std::array<std::optional<int64_t>, kSeries.size()> tenths;
  for (size_t i = 0; i < kSeries.size(); ++i) {
    const Series& series = kSeries.at(i);
    const auto* value = std::get_if<double>(&result.cell(series.collector, uuid, series.output));
    if (value != nullptr && !result.find(series.collector)->is_kept)
      tenths.at(i) = std::llround(*value * 10);
  }
  // A kept reading is no sample, but the card still draws that much.
  const auto* watts = std::get_if<double>(&result.cell("gpus", uuid, "power"));
  const int64_t time = seconds_of(result.time);
  for (const Tier& tier : kTiers) {
    // Only the hours are asked for energy, and a single sample is its own peak.
    std::optional<int64_t> joules;
    if (tier.step == kTiers.back().step && watts != nullptr)
      joules = std::llround(*watts * weight.count());
    history.run(sample_statement(),
                {tier.step, time / tier.span, card, time / tier.step * tier.step, tenths[0],
                 tenths[1], tenths[2], tenths[3], tenths[4], tenths[5], tenths[6],
                 tier.step == 1 ? std::nullopt : tenths[2], joules});
  }
}

// Those who share a card share its time and energy equally.
void add_usage(Database& history, const Result& result, Seconds weight) {
  struct Amount {
    double gpu_seconds = 0;
    double idle_seconds = 0;
    double joules = 0;
  };
  std::map<std::pair<std::string, std::string>, Amount> amounts;
  for (const Card& card : cards_of(result)) {
    std::set<std::pair<std::string, std::string>> holders;
    for (const Holder& holder : card.holders) holders.emplace(holder.user, holder.job);
    for (const auto& holder : holders) {
      const double seconds = weight.count() / static_cast<double>(holders.size());
      Amount& amount = amounts[holder];
      amount.gpu_seconds += seconds;
      amount.idle_seconds += card.is_idle() ? seconds : 0;
      amount.joules += card.power.value_or(0) * seconds;
    }
  }
  for (const auto& [holder, amount] : amounts) {
    history.run(
        "INSERT INTO usage VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET gpu_seconds = "
        "gpu_seconds + excluded.gpu_seconds, "
        "idle_seconds = idle_seconds + excluded.idle_seconds, joules = joules + excluded.joules",
        {seconds_of(result.time) / 3600 * 3600, result.host, holder.first, holder.second,
         amount.gpu_seconds, amount.idle_seconds, amount.joules});
  }
}

void add_xids(Database& history, const Result& result) {
  const Collection* xids = result.find("xid");
  if (xids == nullptr || xids->is_kept) return;
  for (const Record& record : xids->records) {
    const auto text = [&](std::string_view output) {
      return format_cell(xids->cell(record, output));
    };
    const std::chrono::seconds age(parse_integer(text("age")).value_or(0));
    add_event(
        history,
        {result.time - age, result.host, text("gpu").empty() ? text("pci-address") : text("gpu"),
         "xid", text("source") + " " + text("code"), text("class"),
         fmt::format("{} ({} since the boot). {}", text("description"), text("events"),
                     text("message")),
         joined({result.host, result.boot_id, record.instance, text("events")}, " ")});
  }
}

// "index=3\npci-address=...", with the earlier value where this run has none.
std::string details_of(const Result& result, const std::string& uuid, const std::string& before) {
  std::map<std::string, std::string> details;
  for (const std::string& line : split(before, "\n"))
    details[line.substr(0, line.find('='))] = line;
  const auto add = [&](const char* collector, const std::string& instance, const char* output) {
    const std::string value = format_cell(result.cell(collector, instance, output));
    if (!value.empty()) details[output] = output + ("=" + value);
  };
  add("gpus", uuid, "index");
  add("health", uuid, "pci-address");
  add("health", uuid, "serial");
  add("inventory", uuid, "vbios");
  add("inventory", std::string(kHostInstance), "driver");
  std::string text;
  for (const auto& [name, line] : details) text += line + "\n";
  return text;
}

// A detail that is only now known is no change.
std::string changes_between(const std::string& before, const std::string& after) {
  std::vector<std::string> changes;
  for (const std::string& old : split(before, "\n")) {
    const std::string name = old.substr(0, old.find('=') + 1);
    for (const std::string& line : split(after, "\n")) {
      if (line.starts_with(name) && line != old)
        changes.push_back(old + " is now " + line.substr(name.size()));
    }
  }
  return joined(changes, ", ");
}

}  // namespace

void add_event(Database& history, const Event& event) {
  history.run("INSERT OR IGNORE INTO events VALUES (?, ?, ?, ?, ?, ?, ?, nullif(?, ''))",
              {seconds_of(event.time), event.host, event.instance, event.kind, event.name,
               event.level, event.message, event.once});
}

Recorder::KnownCards& Recorder::cards_of_host(const std::string& host) {
  const auto [entry, is_new] = cards_.try_emplace(host);
  KnownCards& known = entry->second;
  if (is_new) {
    history_.run("SELECT uuid, id, details, is_present FROM cards WHERE host = ?", {host},
                 [&](const Row& row) {
                   known[row.text(0)] = {row.integer(1), row.text(2), row.integer(3) != 0};
                 });
  }
  return known;
}

int64_t Recorder::note_card(const Result& result, const Record& record) {
  const std::string& uuid = record.instance;
  KnownCard& known = cards_of_host(result.host)[uuid];
  const std::string details = details_of(result, uuid, known.details);
  if (known.is_present && details == known.details) return known.id;

  const std::string model = format_cell(result.cell("gpus", uuid, "model"));
  const auto tell = [&](const char* name, const std::string& message) {
    add_event(history_, {result.time, result.host, uuid, "inventory", name, "", message, ""});
  };
  if (!known.is_present) {
    std::string elsewhere;
    history_.run(
        "SELECT host FROM events WHERE instance = ? AND kind = 'inventory' AND name != 'gone' "
        "ORDER BY time DESC, rowid DESC LIMIT 1",
        {uuid}, [&](const Row& row) { elsewhere = row.text(0) == result.host ? "" : row.text(0); });
    const std::string card = model + " (" + joined(split(details, "\n"), ", ") + ")";
    if (elsewhere.empty()) tell(known.id == 0 ? "added" : "returned", card);
    if (!elsewhere.empty()) tell("moved", card + ", earlier in " + elsewhere);
  } else if (const std::string changes = changes_between(known.details, details);
             !changes.empty()) {
    tell("changed", changes);
  }
  const auto id = history_.number(
      "INSERT INTO cards VALUES (NULL, ?, ?, ?, ?, 1) ON CONFLICT (uuid, host) DO UPDATE SET "
      "details = excluded.details, is_present = 1 RETURNING id",
      {uuid, result.host, model, details});
  known = {id.value_or(0), details, true};
  return known.id;
}

void Recorder::note_absences(const Result& result) {
  const std::vector<Record>& records = result.find("gpus")->records;
  for (auto& [uuid, known] : cards_of_host(result.host)) {
    const auto is_it = [&uuid = uuid](const Record& record) { return record.instance == uuid; };
    if (!known.is_present || std::any_of(records.begin(), records.end(), is_it)) continue;
    known.is_present = false;
    history_.run("UPDATE cards SET is_present = 0 WHERE id = ?", {known.id});
    add_event(history_, {result.time, result.host, uuid, "inventory", "gone", "",
                         "nvidia-smi no longer lists it", ""});
  }
}

void Recorder::add(const Result& result, Seconds weight) {
  add_xids(history_, result);
  const Collection* gpus = result.find("gpus");
  if (gpus == nullptr || gpus->failure) return;
  if (!gpus->partial) note_absences(result);
  for (const Record& record : gpus->records)
    add_sample(history_, result, record.instance, note_card(result, record), weight);
  if (weight > Seconds(0)) add_usage(history_, result, weight);
}

}  // namespace gpusonde::store
