// What must hold whatever the input. A breach ends the process, which libFuzzer reports.
#pragma once

#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "model/result.hpp"

namespace gpusonde::fuzz {

void require(bool holds, std::string_view rule, std::string_view evidence = "");

// Valid UTF-8, with no control character but the line feed.
void require_clean_text(std::string_view text, std::string_view what);

// Returns whether `read` accepted its input. A refusal must be fit to show.
template <typename Read>
bool accepts(const Read& read) {
  try {
    read();
    return true;
  } catch (const UserError& error) {
    require_clean_text(error.what(), "a refusal");
    return false;
  }
}

// What `check` and `collect` print.
void require_sound_formats(const Result& result, const std::vector<const Manifest*>& manifests);
// What `status`, `top`, `who`, `free` and `inventory` print.
void require_sound_views(const std::vector<const Result*>& results);

}  // namespace gpusonde::fuzz
