#include "output/formats/zabbix.hpp"

#include "output/formats/json_value.hpp"
#include "output/formats/verdicts.hpp"

namespace gpusonde {
namespace {

void add_verdict(Json& object, const std::string& prefix, const Verdict& verdict) {
  const auto level = verdict.level();
  if (!level) return;
  object[prefix + "level"] = *level;
  object[prefix + "alerts"] = verdict.alerts();
}

Json zabbix_card(const CardVerdict& card) {
  Json object{{"uuid", card.uuid}, {"short", card.key}};
  if (card.present) object["present"] = *card.present ? 1 : 0;
  add_verdict(object, "", card);
  for (const Reading& reading : card.readings) {
    const std::string name = field_name(reading.output->name);
    if (object.contains(name)) continue;
    const auto number = number_in(reading.cell);
    add_cell(object, name, number ? in_bytes_if_memory(*number, *reading.output) : reading.cell);
  }
  return object;
}

Json zabbix_head(bool is_read, Level status, std::string_view error, std::string_view summary) {
  return {{"schema", kJsonSchema}, {"ok", is_read ? 1 : 0}, {"status", exit_code_of(status)},
          {"error", error},        {"summary", summary},    {"gpus", Json::array()}};
}

}  // namespace

std::string format_zabbix(const Result& result) {
  const Verdicts verdicts = verdicts_of(result);
  Json root =
      zabbix_head(result.failure() == nullptr, result.status, trouble_in(result), verdicts.summary);
  add_verdict(root, "host_", verdicts.host);
  for (const CardVerdict& card : verdicts.cards) root["gpus"].push_back(zabbix_card(card));
  return json_text(root) + "\n";
}

std::string format_zabbix_error(std::string_view message) {
  return json_text(zabbix_head(false, Level::kUnknown, message, message)) + "\n";
}

}  // namespace gpusonde
