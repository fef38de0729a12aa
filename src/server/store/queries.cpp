#include "server/store/queries.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "config/value.hpp"
#include "output/compat/xid_events.hpp"
#include "server/store/history_schema.hpp"
#include "server/store/query_parts.hpp"

namespace gpusonde::store {
namespace {

constexpr const char* kAllOutputs = "all";

// SQL for whether the user that a parameter names held a card of the host in the hour of `time`.
std::string was_held(const char* host, int parameter) {
  return fmt::format(
      "(?{1} = '' OR EXISTS (SELECT 1 FROM usage WHERE hour = time - time % 3600 AND usage.host = "
      "{0} AND user = ?{1} AND gpu_seconds > 0))",
      host, parameter);
}

std::string word_among(const Value& value, const std::vector<std::string>& words) {
  return words.at(value.choice(words));
}

std::string card_named_by(const Value& value) {
  std::string name = value.text();
  if (name.size() < 8 && name.find_first_not_of("0123456789abcdefABCDEF") == std::string::npos)
    value.refuse("a UUID, 8 or more of its characters, or a serial number");
  return name;
}

struct StoredCard {
  int64_t id;
  std::string host;
  std::string uuid;
  std::string model;
};

std::vector<StoredCard> cards_asked_for(Database& history, const Scope& question) {
  std::vector<StoredCard> cards;
  // A job from before version 4 has no list of cards, and stands for all of its hosts'.
  constexpr const char* kIsOfJob =
      "(?3 = '' OR EXISTS (SELECT 1 FROM jobs WHERE job = ?3 AND jobs.host = cards.host AND "
      "CASE jobs.cards WHEN '' THEN 1 ELSE cards.id IN (SELECT value FROM json_each(jobs.cards)) "
      "END))";
  history.run(
      fmt::format(
          "SELECT id, host, uuid, model FROM cards WHERE {} AND {} AND {} ORDER BY uuid, id",
          question.has_host("host", 1), is_named("uuid", 2), kIsOfJob),
      {question.host, question.gpu, question.job}, [&](const Row& row) {
        cards.push_back({row.integer(0), row.text(1), row.text(2), row.text(3)});
      });
  return cards;
}

// The spans that have data in the range.
std::vector<int64_t> spans_of(Database& history, const Tier& tier, const Question& question) {
  std::vector<int64_t> spans;
  for (auto span = first_span(history, tier, seconds_of(question.from) / tier.span);
       span && *span <= seconds_of(question.to) / tier.span;
       span = first_span(history, tier, *span + 1)) {
    spans.push_back(*span);
  }
  return spans;
}

// The finest that gives a chart no more than a few thousand points, and reaches as far back as any.
// `rows` is SQL for a table and its key, and `id` is the first key that is asked for.
const Tier& tier_for(Database& history, const Question& question, const std::string& rows,
                     std::optional<int64_t> id) {
  constexpr std::array<int64_t, 2> kLongestRanges{6L * 3600, 8L * 86400};
  const auto first_time = [&](const Tier& tier) {
    const std::vector<int64_t> spans = spans_of(history, tier, question);
    if (spans.empty() || !id) return INT64_MAX;
    return history
        .number("SELECT min(time) FROM " + rows + " = ? AND step = ? AND span = ?",
                {id, tier.step, spans[0]})
        .value_or(spans[0] * tier.span);
  };
  for (size_t i = 0; i + 1 < kTiers.size(); ++i) {
    const Tier& coarser = kTiers.at(i + 1);
    const bool fits = question.step == 0 &&
                      seconds_of(question.to) - seconds_of(question.from) <= kLongestRanges.at(i) &&
                      first_time(kTiers.at(i)) - 3600 <=
                          std::max(seconds_of(question.from),
                                   std::min(first_time(coarser), first_time(kTiers.back())));
    if (fits || question.step == kTiers.at(i).step) return kTiers.at(i);
  }
  return kTiers.back();
}

void refuse_unkept_output(Database& history, const std::string& output) {
  std::vector<std::string> kept;
  history.run("SELECT DISTINCT output FROM series ORDER BY 1", {},
              [&](const Row& row) { kept.push_back(row.text(0)); });
  if (output == kAllOutputs || std::ranges::count(kept, output) > 0) return;
  throw UserError("The history has no output " + in_quotes(output) + ". " +
                  (kept.empty() ? "" : "It has " + joined(kept, ", ") + ". ") +
                  "It keeps those of server:history:outputs, once a host has given a value.");
}

int64_t ask_readings(Database& history, const Scope& question, Sheet& sheet) {
  std::vector<int64_t> ids;
  history.run("SELECT id FROM series WHERE " + question.has_host("host", 1) +
                  " AND ?2 IN (?4, output) AND " + is_named("instance", 3) +
                  " ORDER BY host, output, instance",
              {question.host, question.output, question.gpu, kAllOutputs},
              [&](const Row& row) { ids.push_back(row.integer(0)); });
  if (ids.empty()) refuse_unkept_output(history, question.output);
  const Tier& tier = tier_for(history, question, "readings WHERE series",
                              ids.empty() ? std::nullopt : std::optional(ids[0]));
  const std::vector<int64_t> spans = spans_of(history, tier, question);
  const std::string sql = fmt::format(
      "SELECT {}, host, instance, output, label, round(sum * 1.0 / n, 3), coalesce(peak, sum), "
      "unit FROM readings "
      "JOIN series ON id = series WHERE step = ?1 AND span = ?2 AND series = ?3 AND time > ?4 - ?1 "
      "AND time < ?5 AND {} AND {}",
      as_time("time"), was_held("series.host", 6), question.has_job("series.host", 7, tier.step));
  sheet.begin({"time", "host", "instance", "output", "label", "mean", "max", "unit"});
  for (const int64_t id : ids) {
    for (const int64_t span : spans)
      history.run(sql,
                  {tier.step, span, id, seconds_of(question.from), seconds_of(question.to),
                   question.user, question.job},
                  into(sheet));
  }
  return tier.step;
}

}  // namespace

Question Question::of(const std::map<std::string, std::string>& words, Seconds span) {
  const Time now = wall_time();
  Question question;
  question.to = now + std::chrono::seconds(1);
  std::optional<Time> from;
  for (const auto& [name, text] : words) {
    const Setting setting{text, ""};
    const Value value(name, setting);
    if (name == "from") from = value.moment(now);
    if (name == "to") question.to = value.moment(now);
    if (name == "host") question.host = value.text();
    if (name == "user") question.user = value.text();
    if (name == "job") question.job = value.text();
    if (name == "strict") question.is_strict = value.boolean();
    if (name == "output") question.output = value.text();
    if (name == "gpu") question.gpu = card_named_by(value);
    if (name == "step") question.step = kTiers.at(value.choice({"run", "5m", "1h"})).step;
    if (name == "kind")
      question.kind = word_among(value, {kAlertEventKind, kXidEventKind, kDeviceEventKind,
                                         kNodeEventKind, kReservationEventKind, kChangeEventKind});
    if (name == "by")
      question.by =
          word_among(value, {"user", "job", "host", "model", "day", "month", "total", "gpu"});
  }
  question.has_own_from = from.has_value();
  question.from = from.value_or(std::min(question.to, now) -
                                std::chrono::duration_cast<std::chrono::seconds>(span));
  if (question.from >= question.to)
    throw UserError("The range is empty: 'from' (" + format_time(question.from) +
                    ") must be before 'to' (" + format_time(question.to) +
                    "). A date without a zone is in UTC.");
  return question;
}

int64_t ask_samples(Database& history, const Question& asked, Sheet& sheet) {
  const Scope question(history, asked);
  if (!question.output.empty()) return ask_readings(history, question, sheet);
  std::vector<std::string> names{"time", "host", "uuid"};
  std::string sql = fmt::format("SELECT {}, ?6, ?7", as_time("time"));
  for (const Series& series : kSeries) {
    names.emplace_back(series.name);
    sql += fmt::format(", round({} * 0.1 / n, 1)", series.column);
  }
  names.emplace_back("temperature_max_celsius");
  sql +=
      ", round(coalesce(hottest, temperature / n) * 0.1, 1) FROM samples WHERE step = ?1 AND span "
      "= ?2 AND card = ?3 AND time > ?4 - ?1 AND time < ?5 AND " +
      was_held("?6", 8);

  const std::vector<StoredCard> cards = cards_asked_for(history, question);
  const Tier& tier = tier_for(history, question, "samples WHERE card",
                              cards.empty() ? std::nullopt : std::optional(cards[0].id));
  const std::vector<int64_t> spans = spans_of(history, tier, question);
  sql += " AND " + question.has_job("?6", 9, tier.step);
  sheet.begin(names);
  for (const StoredCard& card : cards) {
    for (const int64_t span : spans) {
      history.run(sql,
                  {tier.step, span, card.id, seconds_of(question.from), seconds_of(question.to),
                   card.host, card.uuid, question.user, question.job},
                  into(sheet));
    }
  }
  return tier.step;
}

void ask_events(Database& history, const Question& asked, Sheet& sheet) {
  // What ended a job is often noticed only after it.
  constexpr std::chrono::seconds kAfterJob{300};
  Scope question(history, asked);
  if (!question.job.empty()) question.to = std::min(asked.to, question.to + kAfterJob);
  sheet.begin({"time", "host", "instance", "kind", "name", "state", "message"});
  // Each is written out, so that an index is used.
  const std::string of_card = question.is_whole_uuid ? "instance = ?4" : is_named("instance", 4);
  const std::string of_job =
      question.job.empty()
          ? "?7 = ''"
          : fmt::format(
                "host IN (SELECT host FROM jobs WHERE job = ?7) AND time >= (SELECT min(first) "
                "FROM jobs "
                "WHERE job = ?7) AND time <= (SELECT max(last) + {} FROM jobs WHERE job = ?7)",
                kAfterJob.count());
  history.run(
      fmt::format("SELECT {}, host, instance, kind, name, level, message FROM events WHERE "
                  "time >= ?1 AND time < ?2 AND {} AND {} AND ?5 IN ('', kind) AND {} AND {} "
                  "ORDER BY time DESC, rowid DESC",
                  as_time("time"), question.has_host("host", 3), of_card,
                  was_held("events.host", 6), of_job),
      {seconds_of(question.from), seconds_of(question.to), question.host, question.gpu,
       question.kind, question.user, question.job},
      into(sheet));
}

void ask_jobs(Database& history, const Question& asked, Sheet& sheet) {
  const Scope question(history, asked);
  if (!question.gpu.empty())
    throw UserError("Jobs are listed by host, and not by card. Leave out the GPU.");
  sheet.begin({"job", "user", "host", "gpus", "start", "end"});
  history.run(
      fmt::format(
          "SELECT job, user, host, max(json_array_length(nullif(cards, ''))), {}, {} FROM jobs "
          "WHERE last >= ?1 AND first < ?2 AND {} AND ?4 IN ('', user) AND {} "
          "GROUP BY job, host, user ORDER BY min(first) DESC, job, host",
          as_time("min(first)"), as_time("max(last)"), question.has_host("host", 3),
          question.job.empty() ? "?5 = ''" : "job = ?5"),
      {seconds_of(question.from), seconds_of(question.to), question.host, question.user,
       question.job},
      into(sheet));
}

}  // namespace gpusonde::store
