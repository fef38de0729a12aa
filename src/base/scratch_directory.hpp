#pragma once

#include <string>

namespace gpusonde {

// A private temporary directory, removed with this object.
class ScratchDirectory {
 public:
  // Throws UserError.
  ScratchDirectory();
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory();

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace gpusonde
