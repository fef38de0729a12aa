// What this module may run or read on a target.
#pragma once

#include "plugin.hpp"

namespace nvidia::smi {

// Where WSL, Google Kubernetes Engine and the GPU Operator put nvidia-smi.
inline constexpr const char* kSearch =
    "/usr/lib/wsl/lib:/home/kubernetes/bin/nvidia/bin:/run/nvidia/driver/usr/bin";

constexpr gpusonde_template command(const char* id, const char* words,
                                    const char* filter = nullptr) {
  gpusonde_template request = program(id, words, filter, GPUSONDE_TEMPLATE_MAY_HANG);
  request.search = kSearch;
  request.if_slow =
      "If persistence mode is off, turn it on: start nvidia-persistenced, or run nvidia-smi -pm 1.";
  return request;
}

// A connection keeps buffers the size of its largest reply, so only the field lines come over.
inline constexpr gpusonde_template kHelp =
    command("nvidia.help", "nvidia-smi --help-query-gpu", "^[[:punct:]][a-z]");

inline constexpr gpusonde_template kQuery =
    command("nvidia.query", "nvidia-smi --query-gpu={fields} --format=csv,noheader,nounits");

inline constexpr gpusonde_template kQuerySome =
    command("nvidia.query-some",
            "nvidia-smi --query-gpu={fields} --format=csv,noheader,nounits -i {fields}");

// For an older key line.
inline constexpr gpusonde_template kQueryOne =
    command("nvidia.query-one",
            "nvidia-smi --query-gpu={fields} --format=csv,noheader,nounits -i {digits}");

inline constexpr gpusonde_template kList = command("nvidia.list", "nvidia-smi -L");

// The driver still gives the UUID of a card that nvidia-smi has lost.
inline constexpr gpusonde_template kDriverCards = files(
    "nvidia.cards", "/proc/driver/nvidia/gpus/*/information", "UUID", GPUSONDE_TEMPLATE_MAY_HANG);

inline constexpr gpusonde_template kInformation =
    files("nvidia.information", "/proc/driver/nvidia/gpus/*/information", "UUID Minor Excluded",
          GPUSONDE_TEMPLATE_MAY_HANG);

// Which devices are NVIDIA's GPUs and switches, which driver has them, which are virtual functions,
// and their error totals. None of these files wakes a device or goes through its driver.
inline constexpr gpusonde_template kBus =
    files("nvidia.bus",
          "/sys/bus/pci/devices/*/vendor /sys/bus/pci/devices/*/class "
          "/sys/bus/pci/devices/*/physfn/vendor /sys/bus/pci/drivers/*/*/vendor "
          "/sys/bus/pci/drivers/nvidia/*/aer_dev_*",
          ":0x10de :0x030[02] :0x0680 TOTAL");

inline constexpr gpusonde_template kRam = files("nvidia.ram", "/proc/meminfo", ":Mem");

// For a template that reads files. grep exits 2 if one is missing, and any higher code has cut the
// reply short.
inline bool is_whole_reading(const Reply& reply) {
  return reply.done() && reply.exit_code <= 2;
}

}  // namespace nvidia::smi
