// The processes that have memory on an AMD card through ROCm. One that only draws is not among
// them.
#include <algorithm>

#include "plugin.hpp"

namespace amd {
namespace {

constexpr gpusonde_template kMemory = files("amd.processes", "/sys/class/kfd/kfd/proc/*/vram_*");
constexpr gpusonde_template kOwners = program("amd.owners", kOwnerWords);
constexpr gpusonde_template kPrograms = program("amd.programs", "ps -o pid= -o comm= -p {fields}");
constexpr std::array kProcessTemplates{kMemory, kOwners, kPrograms};

constexpr gpusonde_output describing(gpusonde_role role, const char* name, const char* label,
                                     const char* brief) {
  return with_role(role, output(name, label, nullptr, GPUSONDE_OUTPUT_INFO, brief));
}

constexpr std::array kProcessOutputs{
    describing(GPUSONDE_ROLE_PARENT, "gpu", "Card or partition", nullptr),
    describing(GPUSONDE_ROLE_NONE, "pid", "Process id", nullptr),
    describing(GPUSONDE_ROLE_USER, "user", "User", "user"),
    describing(GPUSONDE_ROLE_PROGRAM, "program", "Program", "program"),
    with_role(GPUSONDE_ROLE_MEMORY_USED,
              output("memory-used", "Used memory", "MiB", GPUSONDE_OUTPUT_GAUGE, "mem")),
    with_role(GPUSONDE_ROLE_AGE, output("age", "Age", "s", GPUSONDE_OUTPUT_INFO, "age")),
    describing(GPUSONDE_ROLE_JOB, "job", "Slurm job", "job"),
    describing(GPUSONDE_ROLE_CONTAINER, "container", "Container", nullptr),
    describing(GPUSONDE_ROLE_POD, "pod", "Kubernetes pod", nullptr),
};

constexpr size_t kMostUses = 50'000;

using Uses =
    std::map<std::pair<std::string, unsigned>, double>;  // Bytes, by device and process id.

// By ROCm's gpu_id. A device without one is doubted, since its processes could not be told.
std::map<unsigned, std::string> devices_by_id(const Step& step) {
  std::map<unsigned, std::string> devices;
  std::set<std::string> unknown;
  for (size_t n = 0; step.needed_instance(kCardCollector, n) != nullptr; ++n) {
    const std::string device = step.needed_instance(kCardCollector, n);
    if (const auto id = step.needed_number(kCardCollector, n, "compute-id")) {
      devices[static_cast<unsigned>(*id)] = device;
    } else {
      unknown.insert(device);
    }
    unknown.erase(std::string(step.needed_text(kCardCollector, n, "gpu")));
  }
  for (const std::string& device : unknown) {
    step.doubt(GPUSONDE_REMARK_NOTE, device,
               "Not checked: the processes on an AMD GPU that /sys/class/kfd does not show to this "
               "account.");
  }
  return devices;
}

// ".../proc/PID/vram_GPUID:BYTES". A process also has a file for each card that it does not use.
Uses read_uses(std::string_view lines, const std::map<unsigned, std::string>& devices) {
  Uses uses;
  while (!lines.empty() && uses.size() < kMostUses) {
    std::string_view line = after(take_until(lines, '\n'), "/kfd/proc/");
    const auto pid = parse<unsigned>(take_until(line, '/'));
    line = after(line, "vram_");
    const auto device = devices.find(parse<unsigned>(take_until(line, ':')).value_or(0));
    const double bytes = finite_number(trimmed(line)).value_or(0);
    if (pid && device != devices.end() && bytes > 0) uses[{device->second, *pid}] = bytes;
  }
  return uses;
}

void collect_processes(const Step& step) {
  if (skip_without_cards(step)) return;
  const auto reply = step.ask(kMemory.id);
  if (!reply) return;
  if (!was_read(*reply)) return step.fail(*reply);
  if (contains(reply->err, "Permission denied") || contains(reply->err, "not permitted")) {
    return step.fail(
        GPUSONDE_OUTCOME_SKIPPED, "no-permission",
        "This account cannot read /sys/class/kfd/kfd/proc. Log in outside any job or container.");
  }
  const Uses uses = read_uses(reply->out, devices_by_id(step));
  std::set<unsigned> pids;
  for (const auto& [use, bytes] : uses) pids.insert(use.second);
  std::map<unsigned, Owner> owners;
  std::map<unsigned, std::string_view> programs;
  for (const std::string& list : pid_lists(pids)) {
    const auto owner_lines = step.ask(kOwners.id, list);
    const auto program_lines = step.ask(kPrograms.id, list);
    if (!owner_lines || !program_lines) return;
    add_owners(owner_lines->out, owners);
    for (std::string_view lines = program_lines->out; !lines.empty();) {
      std::string_view line = take_until(lines, '\n');
      if (const auto pid = parse<unsigned>(take_word(line)))
        programs[*pid] = trimmed(line).substr(0, 100);
    }
  }
  for (const auto& [use, bytes] : uses) {
    const auto& [device, pid] = use;
    const Owner& owner = owners[pid];
    step.record(
        device + "/" + std::to_string(pid), "process " + std::to_string(pid), "",
        std::array{text(device), number(pid), text_if_any(owner.user), text_if_any(programs[pid]),
                   number(std::ceil(bytes / 1024 / 1024)), number_if_any(owner.age_seconds),
                   text_if_any(owner.job), text_if_any(owner.container), text_if_any(owner.pod)});
    tell_of_use(step, device, owner);
  }
}

}  // namespace

gpusonde_collector processes_manifest() {
  return collector({.name = "amdgpu-processes",
                    .title = "The processes that compute on each AMD GPU",
                    .noun = "process",
                    .needs = kCardCollector,
                    .outputs = kProcessOutputs,
                    .templates = kProcessTemplates,
                    .step = step_function<collect_processes>,
                    .subject = GPUSONDE_SUBJECT_PROCESS,
                    .flags = GPUSONDE_IS_DEFAULT_IN_VIEWS | GPUSONDE_GIVES_WAY,
                    .vendor = kVendor});
}

}  // namespace amd
