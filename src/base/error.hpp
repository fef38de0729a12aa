#pragma once

#include <stdexcept>

namespace gpusonde {

// Something that the user has to correct. The message names the cause and the fix.
class UserError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace gpusonde
