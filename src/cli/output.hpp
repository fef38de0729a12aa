#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/event_loop.hpp"

namespace gpusonde::cli {

// Throws UserError if it cannot be written, so that a full disk is no success.
void print(std::string_view text);
void print_to_stderr(std::string_view text);
// One line on stderr, where it disturbs no program that reads the output. Nothing for no text.
void print_note(const std::string& text);

// For -v: the steps of each run, on stderr.
void trace_to_stderr(EventLoop& loop);

// Throws UserError unless `format` is one of `known`.
void check_format(const std::string& format, const std::vector<std::string>& known);

}  // namespace gpusonde::cli
