// The memo has the uptime at which each card fell idle, since no clock can be set to change that.
#include "processes/idle.hpp"

#include <cmath>
#include <utility>

#include "smi/identity.hpp"

namespace nvidia::processes {
namespace {

constexpr double kDesktopMib = 1024;
// After a longer gap between runs, nobody knows what the card did.
constexpr double kLongestGapSeconds = 3600;

std::string time_text(double seconds) {
  return seconds < 7200 ? number_text(std::floor(seconds / 60)) + " min"
                        : number_text(std::floor(seconds / 3600)) + " h";
}

}  // namespace

void judge_idleness(const Step& step, const std::map<std::string, Holding, std::less<>>& holdings,
                    Entries& memo) {
  if (step.needed_instance("gpus", 0) == nullptr || step.uptime_seconds() < 0) {
    return step.report({kIdle, "", GPUSONDE_LEVEL_UNKNOWN});
  }
  const double now = step.uptime_seconds();
  Entries before = std::exchange(memo, {});
  if (before["run"].text("boot") != step.boot_id() ||
      now - before["run"].number("uptime").value_or(0) > kLongestGapSeconds)
    before.clear();
  for (size_t n = 0; step.needed_instance("gpus", n) != nullptr; ++n) {
    const std::string uuid = step.needed_instance("gpus", n);
    const auto held = holdings.find(uuid);
    if (held == holdings.end() || held->second.memory_mib <= kDesktopMib ||
        step.needed_number("gpus", n, "utilization").value_or(100) > kIdlePercent)
      continue;
    const double since = before[uuid].number("since").value_or(std::floor(now));
    memo[uuid].set_number("since", since);
    const double seconds = std::min(now - since, held->second.oldest_seconds.value_or(now));
    if (seconds < finite_number(step.setting(kIdleAfter)).value_or(0)) continue;
    std::string holders;
    for (const std::string& holder : held->second.holders)
      holders += (holders.empty() ? "" : ", ") + holder;
    const auto index = step.needed_number("gpus", n, "index");
    step.report(
        {kIdle, uuid, GPUSONDE_LEVEL_WARNING,
         smi::name_of(index ? std::optional(static_cast<unsigned>(*index)) : std::nullopt, uuid) +
             " has been held at no load for " + time_text(seconds) + " by " + excerpt(holders)});
  }
  if (!memo.empty()) {
    memo["run"].set("boot", step.boot_id());
    memo["run"].set_number(
        "uptime", std::floor(now / 600) * 600);  // Rounded, so that the state seldom changes.
  }
}

}  // namespace nvidia::processes
