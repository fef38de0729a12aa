// Remembers a host's devices, so that they still count while they are lost or cannot be looked at.
#pragma once

#include <memory>
#include <vector>

#include "model/result.hpp"

namespace gpusonde {

// Copies share the list, since it is part of every run's state and seldom changes.
class DeviceMemory {
 public:
  const std::vector<KnownDevice>& all() const;
  void replace(std::vector<KnownDevice> devices);

  // Brings it up to date, and gives the result those that it does not list. A device is dropped
  // once a whole list lacks it and no watch misses it.
  void learn_from(Result& result);

  bool operator==(const DeviceMemory& other) const {
    return list_ == other.list_ || all() == other.all();
  }

 private:
  struct List {
    size_t settled_by = 0;  // The hash of a result that lists them all, and has nothing to add.
    std::vector<KnownDevice> devices;
  };

  std::shared_ptr<List> list_;
};

}  // namespace gpusonde
