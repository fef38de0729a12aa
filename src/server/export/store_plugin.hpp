// One [[store]] with its plugin loaded and opened.
#pragma once

#include <gpusonde/store.h>

#include <map>
#include <memory>
#include <span>

#include "config/server_settings.hpp"
#include "model/result.hpp"

namespace gpusonde::exporting {

using Runs = std::vector<std::shared_ptr<const Result>>;

class StorePlugin {
 public:
  // Throws UserError.
  explicit StorePlugin(StoreSettings settings);
  StorePlugin(const StorePlugin&) = delete;
  StorePlugin& operator=(const StorePlugin&) = delete;
  ~StorePlugin();

  const StoreSettings& settings() const { return settings_; }
  bool takes(const Collection& collection) const;
  // Only one thread may call it.
  gpusonde_store_outcome write(const Runs& runs);
  // Of the last call that failed.
  const std::string& explanation() const { return explanation_; }

 private:
  void load();
  void take_settings();

  StoreSettings settings_;
  gpusonde_store functions_{};
  gpusonde_store_call call_{};
  std::map<std::string, std::string, std::less<>> values_;
  std::string explanation_;
  void* instance_ = nullptr;
};

}  // namespace gpusonde::exporting
