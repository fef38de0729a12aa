#pragma once

#include <string>

#include "base/descriptor.hpp"

namespace gpusonde::daemon {

// Holds the folder's lock for as long as it lives. Everything here throws store::StoreError.
class DataFolder {
 public:
  explicit DataFolder(std::string path);

  const std::string& path() const { return path_; }
  // The folder's own, which is made if there is none.
  std::string admin_token() const;

 private:
  std::string path_;
  Descriptor lock_;
};

}  // namespace gpusonde::daemon
