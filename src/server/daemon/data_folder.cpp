#include "server/daemon/data_folder.hpp"

#include <unistd.h>

#include "base/files.hpp"
#include "base/secrets.hpp"
#include "base/text.hpp"
#include "server/store/database.hpp"

namespace gpusonde::daemon {

DataFolder::DataFolder(std::string path) : path_(std::move(path)) {
  try {
    make_directories(path_);
    // A server that was killed just now may not have let go yet.
    lock_ = lock_file(path_ + "/lock", std::chrono::steady_clock::now() + std::chrono::seconds(1));
  } catch (const UserError& error) {
    throw store::StoreError(error.what() + std::string(" Name another folder with --data-dir."));
  }
  if (!lock_)
    throw store::StoreError("Another 'gpusonde serve' is using " + in_quotes(path_) +
                            ". Stop it, or name another folder with --data-dir.");
}

std::string DataFolder::admin_token() const {
  const std::string file = path_ + "/admin-token";
  try {
    if (::access(file.c_str(), F_OK) != 0)
      replace_file(file, "the admin token", random_hex(16) + "\n");
    return read_secret(file, "the admin token");
  } catch (const UserError& error) {
    throw store::StoreError(error.what());
  }
}

}  // namespace gpusonde::daemon
