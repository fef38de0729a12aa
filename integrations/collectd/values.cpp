#include "values.hpp"

#include <map>

#include "notifications.hpp"

namespace collectd {
namespace {

struct Type {
  const char* name;  // In types.db.
  double factor = 1;
};

Type type_of(const Json& output) {
  static const std::map<std::string, Type> by_unit{
      {"°C", {"temperature"}},      {"W", {"power"}}, {"%", {"percent"}},
      {"MiB", {"memory", 1048576}}, {"B", {"bytes"}}, {"s", {"duration"}},
      {"MHz", {"frequency", 1e6}}};
  const auto found = by_unit.find(output.at("unit"));
  if (found != by_unit.end()) return found->second;
  // An ECC count matters as a total, which a DERIVE would turn into a rate.
  return {output.at("kind") == "counter" ? "count" : "gauge"};
}

void dispatch_value(const Json& result, const std::string& instance, Type type,
                    const std::string& name, double number) {
  value_t value{};
  value.gauge = number * type.factor;
  value_list_t list{};
  list.values = &value;
  list.values_len = 1;
  copy_name(list.host, result.at("host"));
  copy_text(list.plugin, kPlugin);
  copy_name(list.plugin_instance, instance);
  copy_text(list.type, type.name);
  copy_name(list.type_instance, name);
  plugin_dispatch_values(&list);
}

void dispatch_readings(const Json& result, const std::string& collector, const Json& outputs) {
  for (const auto& [instance, cells] :
       result.at("collectors").at(collector).at("instances").items()) {
    const bool is_card = collector == "gpus" || collector == "health";
    for (const Json& output : outputs) {
      const std::string name = output.at("name");
      const auto cell = cells.find(name);
      if (cell != cells.end() && cell->is_number() && output.at("kind") != "info")
        dispatch_value(result, is_card ? instance : collector + "-" + instance, type_of(output),
                       name, *cell);
    }
  }
}

void dispatch_levels(const Json& result) {
  const Json listed = result.value("/collectors/gpus/instances"_json_pointer, Json::object());
  const bool is_judged = trouble_in(result).empty();
  std::map<std::string, int> levels;
  for (const auto& card : listed.items()) {
    dispatch_value(result, card.key(), {"bool"}, "present", 1);
    // Zero would call well what has not been judged.
    if (is_judged) levels[card.key()] = 0;
  }
  std::map<std::string, bool> gone;
  for (const Json& alert : result.at("alerts")) {
    const std::string instance = alert.at("instance");
    if (alert.contains("gone") && !listed.contains(instance))
      gone[instance] = alert.at("stale") == false;
    if (gone.contains(instance) || instance.starts_with("GPU-"))
      levels[instance] = std::max(levels[instance], number_of(alert.at("level")));
  }
  for (const auto& [uuid, is_certain] : gone) {
    if (is_certain) dispatch_value(result, uuid, {"bool"}, "present", 0);
  }
  for (const auto& [uuid, level] : levels) dispatch_value(result, uuid, {"gauge"}, "level", level);
  dispatch_value(result, "", {"gauge"}, "status", number_of(result.at("status")));
}

}  // namespace

void dispatch_values(const Json& result, const Json& collectors) {
  for (const auto& collection : result.at("collectors").items())
    dispatch_readings(result, collection.key(), collectors.at(collection.key()).at("outputs"));
  dispatch_levels(result);
}

}  // namespace collectd
