#pragma once

#include <set>
#include <string_view>

namespace nvidia::smi {

// The field names and aliases that `nvidia-smi --help-query-gpu` lists. They point into `help`.
std::set<std::string_view> listed_fields(std::string_view help);

// Whether a stored list of fields, which may be damaged, can be asked for.
bool is_field_list(std::string_view fields);

}  // namespace nvidia::smi
