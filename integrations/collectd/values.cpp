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

void dispatch_readings(const Json& result, const std::string& collector, const Json& description) {
  const bool is_card = description.value("subject", "") == "gpu";
  for (const auto& [instance, cells] :
       result.at("collectors").at(collector).at("instances").items()) {
    for (const Json& output : description.at("outputs")) {
      const std::string name = output.at("name");
      const auto cell = cells.find(name);
      if (cell != cells.end() && cell->is_number() && output.at("kind") != "info")
        dispatch_value(result, is_card ? instance : collector + "-" + instance, type_of(output),
                       name, *cell);
    }
  }
}

// Of the gravest alert, stale or not, on each instance and on what belongs to it.
std::map<std::string, int> alert_levels(const Json& result) {
  std::map<std::string, int> levels;
  for (const Json& alert : result.at("alerts")) {
    const auto raise = [&](const std::string& id) {
      levels[id] = std::max(levels[id], number_of(alert.at("level")));
    };
    raise(alert.at("instance"));
    if (alert.contains("parent") && alert.at("kind") != "partition") raise(alert.at("parent"));
  }
  return levels;
}

void dispatch_levels(const Json& result) {
  const bool is_judged = trouble_in(result).empty();
  std::map<std::string, int> levels = alert_levels(result);
  for (const Json& device : result.at("devices")) {
    const std::string id = device.at("id");
    const bool is_listed = device.at("presence") == "listed";
    if (device.at("presence") != "unseen")
      dispatch_value(result, id, {"bool"}, "present", is_listed ? 1 : 0);
    const int level = std::max(levels[id], levels[device.value("parent", "")]);
    // Zero would call well what has not been judged.
    if (level > 0 || (is_listed && is_judged))
      dispatch_value(result, id, {"gauge"}, "level", level);
  }
  dispatch_value(result, "", {"gauge"}, "status", number_of(result.at("status")));
}

}  // namespace

void dispatch_values(const Json& result, const Json& collectors) {
  for (const auto& collection : result.at("collectors").items())
    dispatch_readings(result, collection.key(), collectors.at(collection.key()));
  dispatch_levels(result);
}

}  // namespace collectd
