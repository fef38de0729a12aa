#include "output/formats/checkmk.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "output/formats/verdicts.hpp"

namespace gpusonde {
namespace {

constexpr std::string_view kSection = "<<<local:sep(0)>>>\n";
constexpr size_t kMostDetails = 20;

// Angle brackets would mark a section or a tag, a backslash a new line, and "(!)" a state.
std::string checkmk_text(std::string text) {
  constexpr std::string_view kMarks = "<>\\|!";
  constexpr std::string_view kStandIns = "[]//.";
  for (char& c : text) {
    if (const size_t at = kMarks.find(c); at != std::string_view::npos) c = kStandIns[at];
  }
  return text;
}

// Without thresholds, since the state has counted its runs and Checkmk would compare at once.
std::string checkmk_metrics(const CardVerdict& card) {
  std::vector<std::string> metrics;
  for (const Reading& reading : card.readings) {
    const auto number = number_in(reading.cell);
    if (!number || reading.output->kind == OutputKind::kInfo) continue;
    metrics.push_back(fmt::format("gpu_{}={}", field_name(reading.output->name),
                                  format_number(in_bytes_if_memory(*number, *reading.output))));
  }
  return metrics.empty() ? "-" : joined(metrics, "|");
}

std::string checkmk_readings(const CardVerdict& card) {
  std::vector<std::string> parts;
  if (card.index) parts.push_back("GPU " + format_number(*card.index));
  for (const Reading& reading : card.readings) {
    if (reading.collection == card.readings.front().collection && is_shown(*reading.output))
      parts.push_back(brief_reading(*reading.output, reading.cell));
  }
  return parts.empty() ? card.uuid : joined(parts, ", ");
}

std::string checkmk_service(const std::string& name, const std::string& metrics,
                            const Verdict& verdict, const std::string& if_well) {
  const std::string summary =
      verdict.status == Level::kOk ? if_well : summary_of_problems(verdict.statements);
  std::string line =
      fmt::format("{} \"{}\" {} {}", exit_code_of(verdict.status),
                  with_plain_characters(name, " -.:"), metrics, checkmk_text(summary));
  for (size_t i = 0; i < std::min(verdict.statements.size(), kMostDetails); ++i)
    line += "\\n" + checkmk_text(verdict.statements[i].line());
  return line + "\n";
}

}  // namespace

std::string format_checkmk(const Result& result) {
  Verdicts verdicts = verdicts_of(result);
  // As --unreachable has chosen.
  if (result.is_unreachable()) verdicts.host.status = result.status;
  std::string text = std::string(kSection) +
                     checkmk_service("GPU host", "-", verdicts.host,
                                     counted(verdicts.cards.size(), "GPU") +
                                         ", no alerts on the host itself" + unchecked_in(result));
  for (const CardVerdict& card : verdicts.cards)
    text += checkmk_service("GPU " + card.key, checkmk_metrics(card), card, checkmk_readings(card));
  return text;
}

std::string format_checkmk_piggyback(const std::vector<const Result*>& results) {
  const auto reached = std::count_if(results.begin(), results.end(),
                                     [](const Result* result) { return result->was_reached(); });
  std::string text =
      fmt::format("{0}0 \"GPU fleet\" hosts={1}|hosts_reached={2} Reached {2} of {3}\n", kSection,
                  results.size(), reached, counted(results.size(), "host"));
  for (const Result* result : results)
    text += "<<<<" + with_plain_characters(result->host, "-.:") + ">>>>\n" +
            format_checkmk(*result) + "<<<<>>>>\n";
  return text;
}

}  // namespace gpusonde
