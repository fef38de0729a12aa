#include "gpus/fields.hpp"

namespace nvidia::gpus {

std::string choose_fields(const std::set<std::string_view>& listed, bool listed_only) {
  std::string fields = "index,uuid,name";
  for (size_t column = kUtilization; column < kColumnCount; ++column) {
    std::string_view name = kFields.at(column).query_name;
    if (column == kSlowdown && !listed.contains(name)) name = kSlowdownBefore535;
    if (name.empty() || (listed_only && !listed.contains(name))) continue;
    fields.append(",").append(name);
  }
  return fields;
}

std::vector<std::string_view> outputs_left_out(std::string_view fields) {
  std::vector<std::string_view> outputs;
  for (const Field& field : kFields) {
    // The slowdown field has two names, which end alike.
    const std::string_view name =
        field.query_name.starts_with("clocks_") ? "hw_slowdown" : field.query_name;
    if (fields.find(name) == std::string_view::npos) outputs.emplace_back(field.output.name);
  }
  return outputs;
}

}  // namespace nvidia::gpus
