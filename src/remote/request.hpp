// Templates and their typed arguments.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/manifest.hpp"

namespace gpusonde {

enum class ArgumentType { kDigits, kFields, kSegment };

std::string_view name_of(ArgumentType type);

inline constexpr size_t kMostArguments = 4;
inline constexpr size_t kLongestArgument = 4000;

// The types of a template's placeholders. "{digits}" written twice is two arguments; "{1}" repeats
// the first.
std::vector<ArgumentType> argument_types(const Template& pattern);

bool accepts_arguments(const Template& pattern, std::string_view arguments);

// The words, with each placeholder replaced by the text for its argument.
std::string fill_template(const Template& pattern, const std::vector<std::string>& arguments);

// Why the template cannot go into a runner, or nothing.
std::string template_flaw(const Template& pattern);

}  // namespace gpusonde
