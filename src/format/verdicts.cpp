#include "format/verdicts.hpp"

#include <algorithm>
#include <map>

#include "model/limits.hpp"
#include "model/text.hpp"

namespace gpusonde {
namespace {

constexpr size_t kLongestAlerts = 2000;

class Divider {
 public:
  explicit Divider(const Result& result) : result_(result) {}

  Verdicts divide() {
    for (const Collection& collection : result_.collections) {
      if (collection.manifest->is_of_cards()) add_readings(collection);
    }
    add_cards_of_alerts();
    name_cards();
    for (Statement& statement : statements_of(result_)) add(std::move(statement));
    for (const Alert& alert : result_.alerts) add_level(alert);
    doubt_unjudged_cards();
    for (CardVerdict& card : verdicts_.cards) sort_by_gravity(card.statements);
    return std::move(verdicts_);
  }

 private:
  CardVerdict& card(const std::string& uuid) {
    const auto [position, is_new] = positions_.try_emplace(uuid, verdicts_.cards.size());
    if (is_new) verdicts_.cards.emplace_back().uuid = uuid;
    return verdicts_.cards[position->second];
  }

  Verdict& owner_of(const std::string& instance) {
    return positions_.contains(instance) ? card(instance) : verdicts_.host;
  }

  void add_readings(const Collection& collection) {
    for (const Record& record : collection.records) {
      CardVerdict& own = card(record.instance);
      const bool is_first = !own.present;
      own.present = true;
      for (size_t i = 0; i < collection.manifest->column_count(); ++i) {
        const Output& output = collection.manifest->column(i);
        if (has_value(record.column(i)) && (is_first || !output.brief.empty()) &&
            own.text(output.name).empty())
          own.readings.push_back({&collection, &record, &output, &record.column(i)});
      }
    }
  }

  void add_cards_of_alerts() {
    for (const Alert& alert : result_.alerts) {
      if (!alert.is_of_card()) continue;
      CardVerdict& own = card(alert.name.instance);
      if (!own.present && !alert.stale && alert.is_of_gone_card()) own.present = false;
    }
  }

  // From the UUID alone, so that a card keeps its service when it is lost.
  void name_cards() {
    std::map<std::string, size_t> uses;
    for (CardVerdict& own : verdicts_.cards) {
      own.key = own.uuid.starts_with("GPU-") ? own.uuid.substr(4, 8) : own.uuid;
      ++uses[own.key];
    }
    for (CardVerdict& own : verdicts_.cards) {
      if (uses[own.key] > 1) own.key = own.uuid;
    }
  }

  void add(Statement statement) {
    if (statement.instance.empty() && statement.level == Level::kUnknown) spread(statement);
    Verdict& owner = owner_of(statement.instance);
    owner.status = std::max(owner.status, statement.level);
    owner.statements.push_back(std::move(statement));
  }

  // What could not be judged leaves in doubt the cards that it names, or else all of them.
  void spread(const Statement& trouble) {
    const auto is_named = [&](const CardVerdict& own) {
      return trouble.text.find(own.uuid) != std::string::npos;
    };
    const bool names_any = std::any_of(verdicts_.cards.begin(), verdicts_.cards.end(), is_named);
    for (CardVerdict& own : verdicts_.cards) {
      if (names_any && !is_named(own)) continue;
      own.status = std::max(own.status, Level::kUnknown);
      own.statements.push_back(trouble);
    }
  }

  // A collector's failure has no statement of its own if an alert quotes it.
  void doubt_unjudged_cards() {
    for (const Collection& collection : result_.collections) {
      if (!collection.failure || collection.outcome() == Outcome::kSkipped) continue;
      for (CardVerdict& own : verdicts_.cards) {
        if (own.status != Level::kOk) continue;
        own.status = Level::kUnknown;
        own.statements.push_back({Level::kUnknown, "UNKNOWN", collection.failure->reason,
                                  collection.failure->message, ""});
      }
    }
  }

  // A card is sick even if its alert is folded under another card's.
  void add_level(const Alert& alert) {
    Verdict& owner = owner_of(alert.name.instance);
    const bool is_told_elsewhere =
        alert.caused_by && &owner_of(alert.caused_by->instance) != &owner;
    if (is_told_elsewhere && &owner == &verdicts_.host) return;
    owner.held = std::max(owner.held, alert.level);
    if (is_told_elsewhere) add(statement_about(alert));
  }

  const Result& result_;
  Verdicts verdicts_;
  std::map<std::string, size_t> positions_;
};

}  // namespace

std::optional<int> Verdict::level() const {
  if (held == Level::kOk && status != Level::kOk) return std::nullopt;
  return exit_code_of(held);
}

std::string Verdict::alerts() const {
  std::vector<std::string> lines;
  for (const Statement& statement : statements) {
    if (statement.level != Level::kOk && !statement.instance.empty())
      lines.push_back(statement.line());
  }
  return shortened(with_short_uuids(joined(lines, " ")), kLongestAlerts);
}

std::string CardVerdict::text(std::string_view output) const {
  for (const Reading& reading : readings) {
    if (reading.output->name == output) return format_cell(*reading.cell);
  }
  return {};
}

Verdicts verdicts_of(const Result& result) {
  return Divider(result).divide();
}

std::string field_name(std::string_view output) {
  std::string name(output);
  std::replace(name.begin(), name.end(), '-', '_');
  return name;
}

double in_bytes_if_memory(double value, const Output& output) {
  return output.unit == "MiB" ? value * limits::kMebibyte : value;
}

}  // namespace gpusonde
