#include "smi/placeholder.hpp"

#include "plugin.hpp"

namespace nvidia::smi {

Placeholder placeholder_in_words(std::string_view cell) {
  const bool bracketed = cell.size() >= 2 && cell.starts_with('[') && cell.ends_with(']');
  const std::string_view words = bracketed ? cell.substr(1, cell.size() - 2) : cell;
  for (const std::string_view absent :
       {"N/A", "Not Supported", "Insufficient Permissions", "Function Not Found",
        "Requested functionality has been deprecated"}) {
    if (words == absent) return Placeholder::kNotServed;
  }
  if (contains(words, "requires reset")) return Placeholder::kNeedsReset;
  if (words.starts_with("GPU is lost")) return Placeholder::kLost;
  // In brackets is whatever error NVML returned, including those of drivers yet to come.
  if (bracketed || words == "Unknown Error" || words == "ERR!") return Placeholder::kReadError;
  return Placeholder::kNone;
}

}  // namespace nvidia::smi
