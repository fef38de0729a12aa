#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/command.hpp"

namespace gpusonde::cli {

// Gives the arguments to the command's flags, or returns the help if that was asked for.
// Throws UserError.
std::optional<std::string> parse_arguments(Command& command, const std::string& name,
                                           const std::string& summary,
                                           std::vector<std::string> arguments);

}  // namespace gpusonde::cli
