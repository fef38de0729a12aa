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

}  // namespace nvidia::gpus
