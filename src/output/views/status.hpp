#pragma once

#include <string>

#include "model/devices.hpp"
#include "output/views/style.hpp"

namespace gpusonde::views {

// A row for each card, then the problems in words, then a summary. With `only_problems`, cards and
// hosts that are well are left out of every format. `is_wide` adds each host's RAM and disks,
// and `silences` go after the problems.
std::string status_table(const Results& results, const Style& style, bool only_problems,
                         bool is_wide = false, const std::string& silences = "");
std::string status_json(const Results& results, bool only_problems);
std::string status_csv(const Results& results, bool only_problems);
// A name on each line.
std::string status_hosts(const Results& results, bool only_problems);
std::string status_csv_rows(const Result& result, bool only_problems);

}  // namespace gpusonde::views
