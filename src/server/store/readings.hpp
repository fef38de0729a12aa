// The history of the outputs that server:history:outputs names. Everything here throws StoreError.
#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "config/server_settings.hpp"
#include "model/result.hpp"
#include "server/store/database.hpp"

namespace gpusonde::store {

class ReadingsRecorder {
 public:
  void add(Database& history, const Result& result, const std::vector<OutputName>& outputs);
  // After a transaction has failed, or series may have been dropped.
  void drop_cache() { ids_.clear(); }

 private:
  int64_t series_of(Database& history, const std::string& host, const OutputName& name,
                    const Output& output, std::string_view instance);

  std::unordered_map<std::string, int64_t> ids_;
  int64_t day_ends_ = 0;
};

}  // namespace gpusonde::store
