// For the files that write JSON. nlohmann_json is heavy, so no other header includes this one.
#pragma once

#include <cmath>
#include <nlohmann/json.hpp>

#include "model/result.hpp"

namespace gpusonde {

using Json = nlohmann::ordered_json;

inline constexpr int kJsonSchema = 1;

// 54 and not 54.0, so that typed readers can take counts as integers.
inline Json json_number(double value) {
  constexpr double kLargestExact = 9007199254740992;
  const bool is_whole = std::trunc(value) == value && std::abs(value) <= kLargestExact;
  return is_whole ? Json(static_cast<int64_t>(value)) : Json(value);
}

// An object that outgrows its room copies every member, with all that is in it.
inline Json json_object(size_t room) {
  Json object = Json::object();
  object.get_ref<Json::object_t&>().reserve(room);
  return object;
}

inline std::string json_text(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

// A cell without a value is left out.
template <typename Text>
void add_cell(Json& object, const std::string& key, const BasicCell<Text>& cell) {
  if (const auto number = number_in(cell)) object[key] = json_number(*number);
  if (const auto* text = std::get_if<Text>(&cell)) object[key] = *text;
}

}  // namespace gpusonde
