// The host's memory, without the cost of all that `system` reads.
#include "resources.hpp"

namespace linux_host {
namespace {

constexpr std::array kRamTemplates{kResources};

constexpr std::array kRamOutputs{
    with_role(GPUSONDE_ROLE_MEMORY_USED, output("used", "Used RAM", "MiB", GPUSONDE_OUTPUT_GAUGE,
                                                nullptr, "The total RAM minus the available RAM")),
    with_role(GPUSONDE_ROLE_MEMORY_TOTAL,
              output("total", "Total RAM", "MiB", GPUSONDE_OUTPUT_GAUGE, nullptr)),
    output("used-percent", "Used RAM", "%", GPUSONDE_OUTPUT_GAUGE, "ram_pct"),
};

constexpr std::array kRamWatches{
    watch({.name = "ram-full",
           .title = "Little RAM left",
           .kind = GPUSONDE_WATCH_ABOVE,
           .output = "used-percent",
           .warning = "99",
           .runs = 2,
           .meaning = "The host has almost no RAM available, even if the kernel frees its caches",
           .basis = "Our own. The threshold is high because the ZFS cache counts as used RAM, "
                    "though it leaves more than 1 % available",
           .action = "Find the process that takes it with 'ps aux --sort=-rss', before the kernel "
                     "kills one.",
           .is_about_use = true}),
};

void collect_ram(const Step& step) {
  const auto reply = step.ask(kResources.id);
  if (!reply || fail_unless_done(step, *reply)) return;
  const auto mebibytes = [&](std::string_view name) {
    std::string_view rest = after(reply->out, name);
    return std::floor(finite_number(take_word(rest)).value_or(-1) / 1024);
  };
  const double total = mebibytes("meminfo:MemTotal:");
  const double available = mebibytes("meminfo:MemAvailable:");
  if (total <= 0 || available < 0 || available > total)
    return step.fail(GPUSONDE_OUTCOME_SKIPPED, "unreadable",
                     "/proc/meminfo does not tell the available memory.");
  const double used = total - available;
  step.record(
      GPUSONDE_HOST_INSTANCE, "", "",
      std::array{number(used), number(total), number(std::round(used / total * 1000) / 10)});
}

}  // namespace

gpusonde_collector ram_manifest() {
  return collector(
      {.name = "ram",
       .title = "The host's memory",
       .noun = "RAM reading",
       .outputs = kRamOutputs,
       .watches = kRamWatches,
       .templates = kRamTemplates,
       .step = step_function<collect_ram>,
       .subject = GPUSONDE_SUBJECT_HOST,
       .flags = GPUSONDE_IS_DEFAULT_IN_VIEWS | GPUSONDE_IS_ABOUT_HOST | GPUSONDE_GIVES_WAY,
       .interval_seconds = kResourcesSeconds});
}

}  // namespace linux_host
