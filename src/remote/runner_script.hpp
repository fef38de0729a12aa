// The runner: the small sh loop that answers requests on a target. docs/ssh.md has its protocol.
#pragma once

#include <string>
#include <vector>

#include "model/manifest.hpp"

namespace gpusonde {

inline constexpr std::string_view kRunnerHello = "gpusonde-runner ";
inline constexpr int kRunnerVersion = 1;
// Before a request's id, it asks for stdout in gzip. Only for a runner whose hello offers that.
inline constexpr std::string_view kPackedMark = "+";

// Built into every runner: the /proc/PID/stat lines that mention one process id.
const Template& process_check_template();

// One line without quotes of either kind, "!" or backslashes. Those mean different things to csh,
// fish and dropbear's authorized_keys, and the same text has to pass through all of them.
std::string runner_script(const std::vector<const Template*>& templates,
                          const std::vector<std::string>& search_first);

// The script as a command for any login shell.
std::string runner_command(const std::string& script);

}  // namespace gpusonde
