// What the two programs share. `check` starts often, so all that needs SQLite or HTTP is in the
// second, gpusonde-serve, to which the first hands over.
#pragma once

#include <map>
#include <memory>
#include <string_view>

#include "cli/command.hpp"

namespace gpusonde::cli {

using Makers = std::map<std::string_view, std::unique_ptr<Command> (*)()>;

// `served` is empty in the first program. Returns the exit code.
int run_program(int argc, char** argv, const Makers& served) noexcept;

}  // namespace gpusonde::cli
