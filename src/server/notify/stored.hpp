#pragma once

#include <functional>
#include <string>

#include "base/log/log.hpp"
#include "base/text.hpp"
#include "output/formats/json_value.hpp"
#include "server/store/state_store.hpp"

namespace gpusonde::notify {

// An entry that cannot be read is told of, and does not keep the server from starting.
inline void read_each(store::StateStore& state, const std::string& kind,
                      const std::function<void(const std::string& key, const Json&)>& take) {
  for (const auto& [key, text] : state.read(kind)) {
    try {
      take(key, Json::parse(text));
    } catch (const Json::exception&) {
      log::error("The stored entry " + in_quotes(kind + " " + key) +
                 " is damaged, and is left out.");
    }
  }
}

inline store::StateStore::Change stored_as(std::string kind, std::string key, const Json& value) {
  return {std::move(kind), std::move(key), [text = json_text(value)] { return text; }};
}

}  // namespace gpusonde::notify
