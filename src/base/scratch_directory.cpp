#include "base/scratch_directory.hpp"

#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "base/account.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace gpusonde {

ScratchDirectory::ScratchDirectory() {
  std::string parent = environment_variable("TMPDIR");
  if (parent.empty()) parent = "/tmp";
  path_ = parent + "/gpusonde-XXXXXX";
  if (mkdtemp(path_.data()) == nullptr) {
    throw UserError("Cannot create a directory in " + in_quotes(parent) + ": " + error_text(errno) +
                    ". Set TMPDIR to a writable one.");
  }
}

ScratchDirectory::~ScratchDirectory() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace gpusonde
