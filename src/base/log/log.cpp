#include "base/log/log.hpp"

#include <spdlog/async.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/basic_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <mutex>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/time.hpp"

namespace gpusonde::log {
namespace {

constexpr size_t kLongestLine = 4000;
constexpr size_t kMostWaitingLines = 8192;
constexpr double kRepeatSeconds = 600;

struct Shared {
  // Its thread does the writing, so that a full pipe or a slow disk holds up no other.
  std::shared_ptr<spdlog::details::thread_pool> writer =
      std::make_shared<spdlog::details::thread_pool>(kMostWaitingLines, 1);
  std::mutex mutex;
  std::shared_ptr<spdlog::logger> logger;
  bool is_json = false;
};

Shared& shared() {
  static Shared one;
  return one;
}

void write(spdlog::level::level_enum level, std::string_view message) {
  const std::lock_guard lock(shared().mutex);
  if (!shared().logger || !shared().logger->should_log(level)) return;
  std::string line;
  for (const char c : printable(message, kLongestLine)) {
    if (shared().is_json && (c == '"' || c == '\\')) line += '\\';
    line += c;
  }
  shared().logger->log(level, spdlog::string_view_t(line));
}

}  // namespace

void open(const Options& options) {
  spdlog::sink_ptr sink = std::make_shared<spdlog::sinks::stderr_sink_st>();
  try {
    if (!options.file.empty())
      sink = std::make_shared<spdlog::sinks::basic_file_sink_st>(options.file);
  } catch (const spdlog::spdlog_ex& failure) {
    throw UserError(std::string(failure.what()) + ". Name another server:log-file.");
  }
  auto logger = std::make_shared<spdlog::async_logger>(
      "gpusonde", sink, shared().writer, spdlog::async_overflow_policy::overrun_oldest);
  logger->set_pattern(options.is_json
                          ? R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l","message":"%v"})"
                          : "%Y-%m-%dT%H:%M:%SZ %l: %v",
                      spdlog::pattern_time_type::utc);
  logger->set_level(options.is_verbose ? spdlog::level::debug : spdlog::level::info);
  logger->flush_on(spdlog::level::debug);
  const std::lock_guard lock(shared().mutex);
  shared().logger = std::move(logger);
  shared().is_json = options.is_json;
}

void debug(std::string_view message) {
  write(spdlog::level::debug, message);
}

void info(std::string_view message) {
  write(spdlog::level::info, message);
}

void warning(std::string_view message) {
  write(spdlog::level::warn, message);
}

void error(std::string_view message) {
  write(spdlog::level::err, message);
}

void Complaint::raise(std::string_view message) {
  const double seconds = Seconds(std::chrono::steady_clock::now().time_since_epoch()).count();
  if (told_at_seconds_ >= 0 && seconds - told_at_seconds_ < kRepeatSeconds) return;
  told_at_seconds_ = seconds;
  error(message);
}

void Complaint::end(std::string_view message) {
  if (std::exchange(told_at_seconds_, -1) >= 0) info(message);
}

}  // namespace gpusonde::log
