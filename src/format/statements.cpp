#include "format/statements.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/text.hpp"

namespace gpusonde {
namespace {

constexpr size_t kLongestSummary = 200;

std::string first_sentence(const std::string& text) {
  std::string sentence = text.substr(0, text.find(". "));
  if (sentence.ends_with('.') && !sentence.ends_with("...")) sentence.pop_back();
  return sentence;
}

Statement about(const Alert& alert) {
  if (!alert.stale) {
    return {alert.level, upper_case_name(alert.level), alert.name.watch, alert.message,
            alert.action};
  }
  return {Level::kUnknown, "UNKNOWN", alert.name.watch,
          fmt::format("Not checked in this run, and {} since {}: {}", name_of(alert.level),
                      format_time(alert.since), alert.message),
          alert.action};
}

void add_failure(const Collection& collection, std::vector<Statement>& statements) {
  if (!collection.failure) return;
  const Failure& failure = *collection.failure;
  if (failure.outcome == Outcome::kSkipped) {
    statements.push_back(
        {Level::kOk, "not checked", collection.manifest->name, failure.message, ""});
    return;
  }
  // A failed login is the same for every collector, and an alert may already quote the failure.
  const auto says_it = [&](const Statement& known) {
    return known.text.find(first_sentence(failure.message)) != std::string::npos;
  };
  if (std::none_of(statements.begin(), statements.end(), says_it)) {
    statements.push_back({Level::kUnknown, "UNKNOWN", failure.reason, failure.message, ""});
  }
}

}  // namespace

std::string upper_case_name(Level level) {
  std::string name(name_of(level));
  for (char& letter : name) letter = static_cast<char>(letter - 'a' + 'A');
  return name;
}

std::string Statement::line() const {
  std::string words = fmt::format("{} {}: {}", tag, topic, text);
  if (!action.empty()) words += (text.ends_with('.') ? " " : ". ") + action;
  return words;
}

std::vector<Statement> statements_of(const Result& result) {
  std::vector<Statement> statements;
  const auto add_remarks = [&](const auto& source, const std::string& topic) {
    for (const std::string& text : source.problems) {
      statements.push_back({Level::kUnknown, "UNKNOWN", topic, text, ""});
    }
    for (const std::string& text : source.notes) {
      statements.push_back({Level::kOk, "note", topic, text, ""});
    }
  };
  for (const Alert& alert : result.alerts) {
    if (!alert.caused_by && !alert.stale) statements.push_back(about(alert));
  }
  for (const Collection& collection : result.collections) add_failure(collection, statements);
  for (const Pending& pending : result.pending) {
    statements.push_back(
        {Level::kOk, "pending",
         fmt::format("{}, run {} of {}", pending.name.watch, pending.run, pending.runs),
         pending.message, ""});
  }
  for (const Collection& collection : result.collections) {
    add_remarks(collection, collection.manifest->name);
  }
  add_remarks(result, "gpusonde");
  for (const Alert& alert : result.alerts) {
    if (!alert.caused_by && alert.stale) statements.push_back(about(alert));
  }
  std::stable_sort(statements.begin(), statements.end(),
                   [](const Statement& a, const Statement& b) { return a.level > b.level; });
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

std::string summary_of(const Result& result, const std::vector<Statement>& statements) {
  const auto count = std::count_if(statements.begin(), statements.end(),
                                   [](const Statement& one) { return one.level != Level::kOk; });
  if (count > 0) {
    const Statement& first = statements.front();
    return shortened(with_short_uuids(first.topic + ": " + first_sentence(first.text)),
                     kLongestSummary) +
           (count > 1 ? fmt::format(" (+{} more)", count - 1) : "");
  }
  std::vector<std::string> parts;
  for (const Collection& collection : result.collections) {
    parts.push_back(collection.failure
                        ? collection.manifest->name + " not checked"
                        : counted(collection.records.size(), collection.manifest->noun));
  }
  std::string summary = joined(parts, ", ") + ", no alerts";
  if (result.pending.empty()) return summary;
  const Pending& pending = result.pending.front();
  return fmt::format(
      "{} (pending: {}, run {} of {}{})", summary, pending.name.watch, pending.run, pending.runs,
      result.pending.size() > 1 ? fmt::format(", +{} more", result.pending.size() - 1) : "");
}

}  // namespace gpusonde
