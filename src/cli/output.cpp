#include "cli/output.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"

namespace gpusonde::cli {

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw UserError("Cannot write the output: " + error_text(errno) + ".");
  }
}

void print_to_stderr(std::string_view text) {
  // There is nowhere left to report a failure to.
  static_cast<void>(std::fwrite(text.data(), 1, text.size(), stderr));
}

void Command::report_error(std::string_view message,
                           const std::vector<std::string>& /*arguments*/) {
  print_to_stderr("gpusonde: " + printable(message, 2 * limits::kMessageBytes) + "\n");
}

void print_note(const std::string& text) {
  if (!text.empty()) print_to_stderr("gpusonde: " + text + "\n");
}

void trace_to_stderr(EventLoop& loop) {
  auto logger = std::make_shared<spdlog::logger>("gpusonde",
                                                 std::make_shared<spdlog::sinks::stderr_sink_st>());
  logger->set_pattern("%H:%M:%S.%e %v");
  loop.tracer = [logger](const std::string& host, const std::string& step) {
    logger->info(printable(host + ": " + step, limits::kMessageBytes));
  };
}

void check_format(const std::string& format, const std::vector<std::string>& known) {
  if (std::find(known.begin(), known.end(), format) != known.end()) return;
  throw UserError("There is no format " + in_quotes(format) + ". Choose from " +
                  joined(known, ", ") + ".");
}

}  // namespace gpusonde::cli
