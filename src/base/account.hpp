// The user that gpusonde runs as.
#pragma once

#include <string>

namespace gpusonde {

// Empty if the variable is not set, or if the program runs setuid.
std::string environment_variable(const char* name);

const std::string& local_user_name();

// $HOME if this user owns it: monitoring daemons often pass on root's. Empty if there is none.
std::string home_directory();

// Replaces a leading "~/".
std::string with_home_expanded(const std::string& path);

// Follows the Monitoring Plugins' variables, then XDG. Empty if there is no home to put it in.
std::string default_state_directory();

}  // namespace gpusonde
