#pragma once

#include <gpusonde/collector.h>

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "model/manifest.hpp"

namespace gpusonde {

// The loaded modules and their collectors.
class Plugins {
 public:
  // Loads the modules installed beside this program or library, then `extra_files`.
  // Throws UserError.
  explicit Plugins(const std::vector<std::string>& extra_files);

  const std::vector<const Manifest*>& manifests() const { return manifests_; }
  // Null if no plugin has that collector.
  const Manifest* find(std::string_view name) const;
  const gpusonde_collector& functions_of(const Manifest& manifest) const;

 private:
  struct Collector {
    Manifest manifest;
    gpusonde_collector functions;
  };

  void load(const std::string& path);
  void add(const gpusonde_collector& functions);

  std::vector<std::unique_ptr<void, int (*)(void*)>> modules_;
  std::deque<Collector> collectors_;
  std::vector<const Manifest*> manifests_;
};

// Each once, however many of the collectors share it.
std::vector<const Template*> templates_of(const std::vector<const Manifest*>& manifests);

}  // namespace gpusonde
