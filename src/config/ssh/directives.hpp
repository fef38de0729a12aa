// What gpusonde does about each keyword of ssh_config(5).
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/target.hpp"

namespace gpusonde::ssh_config {

struct Directive {
  std::string keyword;  // In lower case.
  std::string rest;     // As written.
  std::vector<std::string> arguments;
};

// Whether it is a keyword of OpenSSH 9. A file with any other is left to `ssh -G`.
bool is_known(std::string_view keyword);

using Unfollowed = SshTarget::Unfollowed;

// nullptr if the directive is followed, does not matter here, or has its default value.
const Unfollowed* unfollowed(const Directive& directive);

// Splits a line as ssh does. The keyword is empty for a comment. Throws UserError.
Directive parse_directive(std::string_view line);

}  // namespace gpusonde::ssh_config
