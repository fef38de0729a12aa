#include "output/formats/verdicts.hpp"

#include <algorithm>
#include <map>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "model/devices.hpp"

namespace gpusonde {
namespace {

constexpr size_t kLongestAlerts = 2000;

class Divider {
 public:
  explicit Divider(const Result& result) : result_(result) {}

  Verdicts divide() {
    add_devices();
    for (const Collection& collection : result_.collections) {
      if (collection.manifest->is_of_devices()) add_readings(collection);
    }
    const std::vector<Statement> statements = statements_of(result_);
    verdicts_.summary = summary_of(result_, statements);
    for (const Statement& statement : statements) add(statement);
    for (const Alert& alert : result_.alerts) add_level(alert);
    doubt_unjudged_cards();
    for (CardVerdict& own : verdicts_.cards) inherit_from_card(own);
    for (CardVerdict& card : verdicts_.cards) sort_by_gravity(card.statements);
    return std::move(verdicts_);
  }

 private:
  // A device that could not be looked at, and has no alert, has nothing to report.
  void add_devices() {
    std::map<std::string, size_t> uses;
    for (const Device& device : devices_of(result_)) {
      const auto is_on_it = [&](const Alert& alert) { return alert.subject.id == device.id(); };
      if (device.presence == Presence::kUnseen &&
          std::none_of(result_.alerts.begin(), result_.alerts.end(), is_on_it))
        continue;
      positions_[device.id()] = verdicts_.cards.size();
      CardVerdict& own = verdicts_.cards.emplace_back();
      own.uuid = device.id();
      own.parent = device.subject.parent;
      own.vendor = device.vendor;
      if (device.presence != Presence::kUnseen) own.present = device.presence == Presence::kListed;
      if (device.presence == Presence::kListed) own.index = device.index;
      // From the id alone, so that a card keeps its service when it is lost.
      own.key = short_id(own.uuid);
      ++uses[own.key];
    }
    for (CardVerdict& own : verdicts_.cards) {
      if (uses[own.key] > 1) own.key = own.uuid;
    }
  }

  CardVerdict* card(std::string_view id) {
    const auto position = positions_.find(id);
    return position == positions_.end() ? nullptr : &verdicts_.cards[position->second];
  }

  Verdict& owner_of(const Subject& subject) {
    CardVerdict* own = card(subject.device());
    return own == nullptr ? verdicts_.host : *own;
  }

  void add_readings(const Collection& collection) {
    for (const Record& record : collection.records) {
      CardVerdict* own = card(record.id());
      const bool is_first = own != nullptr && own->readings.empty();
      for (size_t i = 0; own != nullptr && i < collection.manifest->column_count(); ++i) {
        const Output& output = collection.manifest->column(i);
        const auto has_name = [&](const Reading& one) { return one.output->name == output.name; };
        if (has_value(record.column(i)) && (is_first || !output.brief.empty()) &&
            std::none_of(own->readings.begin(), own->readings.end(), has_name))
          own->readings.push_back({&collection, &output, record.column(i)});
      }
    }
  }

  static void tell(Verdict& verdict, const Statement& statement) {
    verdict.status = std::max(verdict.status, statement.level);
    verdict.statements.push_back(statement);
  }

  static bool may_concern(const Collection* source, const CardVerdict& own) {
    return source == nullptr || source->manifest->vendor.empty() || own.vendor.empty() ||
           source->manifest->vendor == own.vendor;
  }

  // What could not be judged leaves in doubt the card that it is about, or else all of them.
  void add(const Statement& statement) {
    if (statement.subject) return tell(owner_of(*statement.subject), statement);
    tell(verdicts_.host, statement);
    if (statement.level != Level::kUnknown) return;
    const Problem* problem = statement.problem;
    if (CardVerdict* own = problem == nullptr ? nullptr : card(problem->subject.device()))
      return tell(*own, statement);
    for (CardVerdict& own : verdicts_.cards) {
      if (may_concern(statement.source, own)) tell(own, statement);
    }
  }

  // A collector's failure has no statement of its own if an alert or another failure tells of it.
  void doubt_unjudged_cards() {
    for (const Collection& collection : result_.collections) {
      if (!collection.has_failed()) continue;
      for (CardVerdict& own : verdicts_.cards) {
        if (own.status == Level::kOk && may_concern(&collection, own))
          tell(own, statement_of_failure(collection));
      }
    }
  }

  // A partition is as sick as its card.
  void inherit_from_card(CardVerdict& partition) {
    const CardVerdict* whole = card(partition.parent);
    if (whole == nullptr || whole == &partition) return;
    partition.held = std::max(partition.held, whole->held);
    for (const Statement& statement : whole->statements) {
      if (statement.subject || partition.status == Level::kOk) tell(partition, statement);
    }
  }

  // A card is sick even if its alert is folded under another card's.
  void add_level(const Alert& alert) {
    Verdict& owner = owner_of(alert.subject);
    const auto headline = std::find_if(
        result_.alerts.begin(), result_.alerts.end(),
        [&](const Alert& one) { return !alert.caused_by || one.name() == alert.caused_by; });
    const bool is_told_elsewhere = alert.caused_by && headline != result_.alerts.end() &&
                                   &owner_of(headline->subject) != &owner;
    if (is_told_elsewhere && &owner == &verdicts_.host) return;
    owner.held = std::max(owner.held, alert.level);
    if (is_told_elsewhere) add(statement_about(alert));
  }

  const Result& result_;
  Verdicts verdicts_;
  std::map<std::string, size_t, std::less<>> positions_;
};

}  // namespace

std::optional<int> Verdict::level() const {
  if (held == Level::kOk && status != Level::kOk) return std::nullopt;
  return exit_code_of(held);
}

std::string Verdict::alerts() const {
  std::vector<std::string> lines;
  for (const Statement& statement : statements) {
    if (statement.level != Level::kOk && statement.subject) lines.push_back(statement.line());
  }
  return shortened(with_short_uuids(joined(lines, " ")), kLongestAlerts);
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
