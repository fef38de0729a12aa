#include "output/formats/statements.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"

namespace gpusonde {
namespace {

constexpr size_t kLongestSummary = 200;

std::string first_sentence(const std::string& text) {
  std::string sentence = text.substr(0, text.find(". "));
  if (sentence.ends_with('.') && !sentence.ends_with("...")) sentence.pop_back();
  return sentence;
}

// "With it: power-brake (7 more), slowdown (8)", by the headline that those are folded under.
std::map<AlertName, std::string> companions_of(const Result& result) {
  std::map<AlertName, std::map<std::string_view, size_t>> counts;
  for (const Alert& alert : result.alerts) {
    if (alert.caused_by && !alert.stale) ++counts[*alert.caused_by][alert.watch];
  }
  std::map<AlertName, std::string> sentences;
  for (const auto& [headline, watches] : counts) {
    std::vector<std::string> parts;
    for (const auto& [watch, count] : watches) {
      const bool is_same = watch == headline.watch;
      parts.push_back(count == 1 && !is_same
                          ? std::string(watch)
                          : fmt::format("{} ({}{})", watch, count, is_same ? " more" : ""));
    }
    sentences[headline] = "With it: " + joined(parts, ", ");
  }
  return sentences;
}

void add_headlines(const Result& result, std::vector<Statement>& statements) {
  const auto companions = companions_of(result);
  for (const Alert& alert : result.alerts) {
    if (alert.caused_by || alert.stale) continue;
    std::string& text = statements.emplace_back(statement_about(alert)).text;
    if (const auto found = companions.find(alert.name()); found != companions.end()) {
      text += (text.ends_with('.') ? " " : ". ") + found->second;
    }
  }
}

// A collector that fails and yet raises a critical alert has put its failure into that alert.
bool is_told_by_alert(const Result& result, const Collection& failed) {
  return std::any_of(result.alerts.begin(), result.alerts.end(), [&](const Alert& alert) {
    return alert.collector == failed.manifest->name && !alert.stale && !alert.is_folded() &&
           alert.level == Level::kCritical;
  });
}

// A failed login or driver is the same for every collector.
void add_failures(const Result& result, std::vector<Statement>& statements) {
  std::set<std::string> reasons;
  std::set<std::string_view> causes;
  for (const Collection& collection : result.collections) {
    if (collection.has_failed() && is_told_by_alert(result, collection)) {
      reasons.insert(collection.failure->reason_name());
      causes.insert(collection.failure->cause);
    }
  }
  for (const Collection& collection : result.collections) {
    if (!collection.failure || collection.is_moot()) continue;
    const Problem& failure = *collection.failure;
    if (failure.outcome == Outcome::kSkipped) {
      statements.push_back({Level::kOk, "not checked", collection.manifest->name, failure.message(),
                            "", failure.reason == Reason::kNotApplicable});
      continue;
    }
    const bool has_new_reason = reasons.insert(failure.reason_name()).second;
    if (causes.insert(failure.cause).second && has_new_reason)
      statements.push_back(statement_of_failure(collection));
  }
}

// Of every vendor.
size_t count_listed(const Result& result, const std::string& noun) {
  size_t count = 0;
  for (const Collection& one : result.collections) {
    if (!one.manifest->lists_devices || one.manifest->noun != noun) continue;
    for (const Record& record : one.records)
      count += record.kind() == one.manifest->subject ? 1U : 0U;
  }
  return count;
}

// "8 GPUs, 144 NVLinks, no alerts (not checked: xid)"
std::string all_is_well(const Result& result) {
  std::vector<std::string> parts;

  std::set<std::string_view> nouns;
  for (const Collection& collection : result.collections) {
    const Manifest& manifest = *collection.manifest;
    if (collection.failure || (!parts.empty() && collection.records.empty()) ||
        !nouns.insert(manifest.noun).second)
      continue;
    parts.push_back(counted(
        manifest.lists_devices ? count_listed(result, manifest.noun) : collection.records.size(),
        manifest.noun));
  }
  parts.emplace_back("no alerts");
  return joined(parts, ", ") + unchecked_in(result);
}

}  // namespace

Statement statement_about(const Alert& alert) {
  Statement statement{
      alert.level,  upper_case_name(alert.level), alert.watch, alert.message, alert.action, false,
      alert.subject};
  if (!alert.stale) return statement;
  statement.level = Level::kUnknown;
  statement.tag = "UNKNOWN";
  statement.text = fmt::format("Not checked in this run, and {} since {}: {}", name_of(alert.level),
                               format_time(alert.since), alert.message);
  return statement;
}

Statement statement_of_failure(const Collection& failed) {
  const Problem& failure = *failed.failure;
  return {Level::kUnknown, "UNKNOWN", failure.reason_name(), failure.message(), "", false, {},
          &failed,         &failure};
}

void sort_by_gravity(std::vector<Statement>& statements) {
  std::stable_sort(statements.begin(), statements.end(),
                   [](const Statement& a, const Statement& b) { return a.level > b.level; });
}

std::string unchecked_in(const Result& result) {
  std::vector<std::string> names;
  for (const Collection& collection : result.collections) {
    if (collection.failure && !collection.is_moot()) names.push_back(collection.manifest->name);
  }
  return names.empty() ? "" : " (not checked: " + joined(names, ", ") + ")";
}

std::string brief_reading(const Output& output, const CellView& cell) {
  return (output.brief.empty() ? "" : output.brief + " ") +
         shortened(format_cell(cell, output.unit), 40);
}

std::string as_reason(const std::string& text) {
  constexpr size_t kReasonBytes = 120;
  return printable(replaced(with_short_uuids(text), "|", "/"), kReasonBytes);
}

std::string upper_case_name(Level level) {
  return upper_case(name_of(level));
}

std::string Statement::line() const {
  std::string words = fmt::format("{} {}: {}", tag, topic, text);
  if (!action.empty()) words += (text.ends_with('.') ? " " : ". ") + action;
  return words;
}

std::vector<Statement> statements_of(const Result& result) {
  std::vector<Statement> statements;
  const auto add_problem = [&](Statement statement) {
    const auto same = std::find_if(statements.begin(), statements.end(), [&](const Statement& one) {
      return one.text == statement.text;
    });
    if (same == statements.end()) statements.push_back(std::move(statement));
  };
  const auto add_notes = [&](const std::vector<std::string>& notes, const std::string& topic) {
    for (const std::string& text : notes)
      statements.push_back({Level::kOk, "note", topic, text, ""});
  };
  add_headlines(result, statements);
  add_failures(result, statements);
  for (const Pending& pending : result.pending) {
    statements.push_back({Level::kOk, "pending",
                          fmt::format("{}, run {} of {}", pending.watch, pending.run, pending.runs),
                          pending.message, "", false, pending.subject});
  }
  for (const Collection& collection : result.collections) {
    const std::string& name = collection.manifest->name;
    for (const Problem& problem : collection.problems)
      add_problem({Level::kUnknown,
                   "UNKNOWN",
                   name,
                   problem.message(),
                   "",
                   false,
                   {},
                   &collection,
                   &problem});
    add_notes(collection.notes, name);
  }
  for (const std::string& text : result.problems)
    add_problem({Level::kUnknown, "UNKNOWN", "gpusonde", text, ""});
  add_notes(result.notes, "gpusonde");
  if (!result.out_of_service.empty()) add_notes({"The host is " + result.out_of_service}, "node");
  for (const Alert& alert : result.alerts) {
    if (!alert.caused_by && alert.stale) statements.push_back(statement_about(alert));
  }
  sort_by_gravity(statements);
  return statements;
}

std::string with_short_uuids(std::string text) {
  constexpr std::string_view kShape = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
  constexpr size_t kKept = 8;
  const auto fits = [](char shape, char c) {
    return shape == '-' ? c == '-' : (c >= '0' && c <= '9') || (c >= 'a' && c <= 'f');
  };
  for (size_t at = 0; at + kShape.size() <= text.size(); ++at) {
    if (std::equal(kShape.begin(), kShape.end(), text.data() + at, fits)) {
      text.erase(at + kKept, kShape.size() - kKept);
    }
  }
  return text;
}

std::string summary_of_problems(const std::vector<Statement>& statements) {
  const auto count = std::count_if(statements.begin(), statements.end(),
                                   [](const Statement& one) { return one.level != Level::kOk; });
  if (count == 0) return {};
  const Statement& first = statements.front();
  return shortened(with_short_uuids(first.topic + ": " + first_sentence(first.text)),
                   kLongestSummary) +
         (count > 1 ? fmt::format(" (+{} more)", count - 1) : "");
}

std::string summary_of(const Result& result, const std::vector<Statement>& statements) {
  if (std::string problems = summary_of_problems(statements); !problems.empty()) return problems;
  std::string summary = all_is_well(result);
  if (result.pending.empty()) return summary;
  const Pending& pending = result.pending.front();
  return fmt::format(
      "{} (pending: {}, run {} of {}{})", summary, pending.watch, pending.run, pending.runs,
      result.pending.size() > 1 ? fmt::format(", +{} more", result.pending.size() - 1) : "");
}

}  // namespace gpusonde
