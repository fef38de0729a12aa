// The manifest of `rdma`, and the order of its work.
#include <algorithm>

#include "collectors.hpp"
#include "rdma/memory.hpp"
#include "rdma/rules.hpp"

namespace linux_host::rdma {
namespace {

constexpr std::array kTemplates{kPortFiles, kAdapterFiles};
constexpr auto kOutputs = outputs_of(kFields);

constexpr std::array kWatches{
    watch({.name = kDownWatch,
           .title = "RDMA port down",
           .meaning = "Warning: a port that was up is down, or went down since the last run; or a "
                      "port is down while most similar ports are up. Critical: a port that was "
                      "once up has been down for more than 4 minutes in the last hour",
           .basis = "The 4 minutes come from GPUd, but we add up separate outages. Comparing ports "
                    "is our own rule",
           .action = "Check the cable, the transceiver and the switch port. If the port was taken "
                     "out of use, run 'gpusonde forget'.",
           .rests_on_past = true}),
    watch(
        {.name = kSpeedWatch,
         .title = "Slow RDMA port",
         .meaning =
             "Warning: a port is slower than it was before, has fewer lanes than most similar "
             "ports, or runs at InfiniBand's lowest rate (SDR) while most similar ports are faster",
         .basis = "The port's speed in earlier runs. Comparing ports is our own rule",
         .action = "Reseat and clean the cable at both ends, or replace it. If the speed is "
                   "intended, run 'gpusonde forget'.",
         .rests_on_past = true}),
    watch({.name = kAdapterWatch,
           .title = "Dead RDMA adapter",
           .meaning = "Warning: a Mellanox adapter is on the PCI bus, but has neither an RDMA port "
                      "nor a network interface",
           .basis = "The PCI bus",
           .action = "Look for mlx5 errors in the kernel log, and see that mlx5_ib is loaded. If "
                     "the adapter is not meant to be used, run 'gpusonde forget'.",
           .explains = kDownWatch,
           .rests_on_past = true}),
};

constexpr std::array kSettings{
    setting("boot-grace", "seconds", "300",
            "For this long after a boot, a down or slow port or a dead adapter raises no alert"),
    setting("downtime", "seconds", "240",
            "rdma-down is critical when a port was down for longer than this in the last hour"),
};

void remark_on_hardware(const Step& step, const Reply& reply) {
  if (reply.status == GPUSONDE_REPLY_REFUSED) {
    step.remark(GPUSONDE_REMARK_NOTE,
                "This key's line is too old to check for dead adapters, and to compare ports with "
                "each other. Install a new line from 'gpusonde authorized-key'.");
  } else if (!was_read(reply)) {
    step.remark(GPUSONDE_REMARK_PROBLEM, "Reading the adapters in /sys failed or took too long.");
  }
}

void judge_ports(const Scene& scene, const Ports& ports, Entries& memo) {
  for (auto& [name, known] : memo) {
    if (!is_port_name(name)) continue;
    const auto found = ports.find(name);
    const Port* port = found == ports.end() ? nullptr : &found->second;
    const auto downtime = judge_state(scene, name, port, known);
    if (port == nullptr) continue;
    judge_speed(scene, name, *port, known);
    record(scene.step, name, *port, downtime);
  }
}

// Only downtime and the grace after a boot depend on the time.
bool repeats(const Step& step, const Reply& ports, const Reply& adapters) {
  const std::string_view memo = step.memo();
  if (!was_read(adapters) || contains(memo, " down=") || contains(memo, " spans=") ||
      step.booted_within("boot-grace") ||
      !step.repeats(ports.out, adapters.out, adapters.err, std::to_string(adapters.exit_code)))
    return false;
  Entries entries = read_entries(memo);
  if (const auto run = entries.find(kRunEntry); run != entries.end()) {
    stamp(run->second, step);
    step.refresh_memo(entries_text(entries));
  }
  return true;
}

void collect(const Step& step) {
  const auto port_files = step.ask(kPortFiles.id);
  const auto adapter_files = step.ask(kAdapterFiles.id);
  if (!port_files || !adapter_files) return;
  if (!port_files->done()) return step.fail(*port_files);
  if (!was_read(*port_files)) {
    return step.fail(GPUSONDE_OUTCOME_FAILED, "unreadable",
                     "Reading /sys/class/infiniband failed or took too long.");
  }
  if (repeats(step, *port_files, *adapter_files)) return;
  const Ports ports = read_ports(port_files->out);
  const Hardware hardware = was_read(*adapter_files) ? read_hardware(*adapter_files) : Hardware();
  const Likeness likeness(ports, hardware);
  Entries memo = read_entries(step.memo());
  const Entry& run = memo[kRunEntry];
  const Scene scene{step, hardware, was_read(*adapter_files) ? &likeness : nullptr,
                    is_of_this_boot(run, step) ? parse<uint32_t>(run.text("time")) : std::nullopt};

  // The alerts of ports that have gone end even if no port is left, and the collector is skipped.
  for (const auto& [name, known] : memo) {
    if (!is_port_name(name) || ports.contains(name)) continue;
    step.report({kSpeedWatch, name, GPUSONDE_LEVEL_OK});
    if (!known.has("was-up")) step.report({kDownWatch, name, GPUSONDE_LEVEL_OK});
  }
  learn_ports(ports, hardware, memo);
  const bool has_dead_adapter = judge_adapters(scene, memo);
  const bool has_had_ports = std::any_of(
      memo.begin(), memo.end(), [](const auto& entry) { return entry.second.has("was-up"); });
  if (ports.empty() && !has_had_ports && !has_dead_adapter) {
    memo.erase(kRunEntry);
    step.fail(GPUSONDE_OUTCOME_SKIPPED, "not-applicable",
              "There is no InfiniBand or RoCE port here.");
  } else {
    judge_ports(scene, ports, memo);
    remark_on_hardware(step, *adapter_files);
    const bool has_news = !scene.last_run || entries_text(memo) != step.memo();
    stamp(memo[kRunEntry], step);
    if (!has_news) return step.refresh_memo(entries_text(memo));
  }
  step.keep_memo(entries_text(memo));
}

}  // namespace
}  // namespace linux_host::rdma

namespace linux_host {

gpusonde_collector rdma_manifest() {
  return collector({.name = "rdma",
                    .title = "State, speed and errors of each InfiniBand and RoCE port",
                    .noun = "RDMA port",
                    .memo_version = 2,
                    .outputs = rdma::kOutputs,
                    .watches = rdma::kWatches,
                    .settings = rdma::kSettings,
                    .templates = rdma::kTemplates,
                    .step = step_function<rdma::collect>,
                    .forget = forget_function<rdma::forget>,
                    .subject = GPUSONDE_SUBJECT_PORT,
                    .flags = GPUSONDE_IS_DEFAULT});
}

}  // namespace linux_host
