#pragma once

#include <string>
#include <string_view>

namespace gpusonde {

// From the kernel's generator.
std::string random_hex(size_t bytes);

// A file of one word. `what` names it in an error, which never shows it. Throws UserError.
std::string read_secret(const std::string& path, std::string_view what);

// It takes as long wherever the first difference is.
bool is_same_secret(std::string_view given, std::string_view secret);

}  // namespace gpusonde
