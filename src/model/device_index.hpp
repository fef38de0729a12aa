// Finds a host's devices by their ids.
#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "base/text.hpp"

namespace gpusonde {

class DeviceIndex {
 public:
  // Gives it the next position. `id` must outlive the index.
  void add(std::string_view id) {
    positions_.emplace(id, ids_.size());
    ids_.push_back(id);
  }

  // Collectors go through the devices in one order, so the one after the last is tried first.
  std::optional<size_t> find(std::string_view id) {
    if (id.empty() || ids_.empty()) return std::nullopt;
    for (const size_t guess : {(last_ + 1) % ids_.size(), last_}) {
      if (is_same_name(ids_[guess], id)) return last_ = guess;
    }
    const auto found = positions_.find(id);
    if (found == positions_.end()) return std::nullopt;
    return last_ = found->second;
  }

 private:
  std::vector<std::string_view> ids_;
  std::map<std::string_view, size_t> positions_;
  size_t last_ = 0;
};

}  // namespace gpusonde
