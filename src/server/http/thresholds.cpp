#include "server/http/thresholds.hpp"

#include <cmath>

namespace gpusonde::server {
namespace {

using InstancesByBound = std::map<std::pair<Level, double>, std::vector<std::string>>;

void add_bounds(InstancesByBound& bounds, const Rule& rule, std::string_view instance) {
  for (const auto& [level, threshold] :
       {std::pair(Level::kWarning, rule.warning), std::pair(Level::kCritical, rule.critical)}) {
    if (!rule.enabled || !threshold) continue;
    for (const double end : {threshold->low, threshold->high}) {
      if (std::isfinite(end)) bounds[{level, end}].emplace_back(instance);
    }
  }
}

InstancesByBound bounds_of(const Watch& watch, const Collection& collection, const Result& result) {
  InstancesByBound bounds;
  for (const Record& record : collection.records)
    add_bounds(bounds, rule_for(watch, collection, record), record.id());
  // The chart of a lost card needs its lines most.
  for (const KnownDevice& device : result.unlisted) {
    if (device.collector == collection.manifest->name)
      add_bounds(bounds, rule_for(watch, device.subject.id, device.model), device.subject.id);
  }
  return bounds;
}

void add_thresholds(Json& list, const Watch& watch, const Collection& collection,
                    const Result& result) {
  const Manifest& manifest = *collection.manifest;
  const auto column = manifest.index_of(watch.output);
  if (!column) return;
  Json object{{"watch", watch.name}, {"output", manifest.name + ":" + watch.output}};
  for (const DeviceNumber& number : kDeviceNumbers) {
    if (manifest.is_of_devices() && number.role == manifest.column(*column).role)
      object["reading"] = number.field;
  }
  for (const auto& [bound, instances] : bounds_of(watch, collection, result)) {
    object["level"] = name_of(bound.first);
    object["value"] = json_number(bound.second);
    object["instances"] = instances;
    list.push_back(object);
  }
}

}  // namespace

Json thresholds_json(const Result& result) {
  Json list = Json::array();
  for (const Collection& collection : result.collections) {
    if (collection.watches == nullptr) continue;
    for (const Watch& watch : *collection.watches) add_thresholds(list, watch, collection, result);
  }
  return list;
}

}  // namespace gpusonde::server
