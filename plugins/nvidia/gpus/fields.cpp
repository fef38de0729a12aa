#include "gpus/fields.hpp"

namespace nvidia::gpus {

std::string choose_fields(const smi::Listed& listed, bool was_refused) {
  std::string fields = "index,uuid,name";
  for (size_t column = kUtilization; column < kColumnCount; ++column) {
    std::string_view names = kFields.at(column).query_name;
    std::string_view name = take_until(names, '|');
    if (!names.empty() && !listed.contains(name)) name = names;
    if (name.empty() || (was_refused && !listed.contains(name))) continue;
    fields.append(",").append(name);
  }
  return fields;
}

}  // namespace nvidia::gpus
