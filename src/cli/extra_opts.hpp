// --extra-opts=[SECTION][@FILE]: options from an INI file, as the Monitoring Plugins take them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gpusonde::cli {

inline constexpr std::string_view kExtraOptsFlag = "--extra-opts";

struct ExtraOption {
  std::string flag;  // "--user", "-H"
  std::string value;
  std::string origin;
};

// Removes each --extra-opts from the arguments, and gives what they stand for. Throws UserError.
std::vector<ExtraOption> take_extra_opts(std::vector<std::string>& arguments);

// Throws UserError.
std::vector<ExtraOption> options_in_section(std::string_view ini, const std::string& section,
                                            const std::string& file);

}  // namespace gpusonde::cli
