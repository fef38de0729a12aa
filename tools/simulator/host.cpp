#include "simulator/host.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/text.hpp"
#include "simulator/amd.hpp"
#include "simulator/linux.hpp"
#include "simulator/nvidia_smi.hpp"

namespace gpusonde::simulator {
namespace {

std::string uuid_from(const std::string& seed) {
  const uint64_t high = stable_hash(seed) * 0x9E3779B97F4A7C15;
  const uint64_t low = stable_hash(seed + "+") * 0x9E3779B97F4A7C15;
  return fmt::format("{:08x}-{:04x}-{:04x}-{:04x}-{:012x}", high >> 32U, (high >> 16U) & 0xFFFFU,
                     high & 0xFFFFU, low >> 48U, low & 0xFFFFFFFFFFFFU);
}

}  // namespace

std::string address_of(size_t index) {
  return fmt::format("0000:{:02x}:00.0", 0x17 + 0x10 * index);
}

std::string switch_address(size_t number) {
  return fmt::format("0000:{:02x}:00.0", 5 + number);
}

std::string Host::uuid_of(size_t index) const {
  return "GPU-" + uuid_from(fmt::format("{} {}", index, name));
}

std::string Host::boot_id() const {
  return uuid_from(name);
}

Reply Host::answer(std::string_view request, std::string_view arguments, double seconds) const {
  if (gpus.back().fault == GpuFault::kFlaky) {
    constexpr double kFirstSeconds = 10;
    constexpr double kSickSeconds = 12;
    constexpr double kPeriodSeconds = 180;
    const double phase =
        std::fmod(seconds - Seconds(started.time_since_epoch()).count(), kPeriodSeconds);
    Host now = *this;
    now.gpus.back().fault = phase >= kFirstSeconds && phase < kFirstSeconds + kSickSeconds
                                ? GpuFault::kNeedsReset
                                : GpuFault::kNone;
    return now.answer(request, arguments, seconds);
  }
  if (auto reply = read_amd(*this, request, seconds)) return std::move(*reply);
  if (auto reply = read_linux(*this, request, seconds)) return std::move(*reply);
  if (has_amd_cards()) return {Reply::Status::kDone, 127, "", "sh: nvidia-smi: not found\n"};
  if (fault == HostFault::kHung) return {Reply::Status::kHung, 0, "", ""};
  if (fault == HostFault::kDriverDown) {
    return printed(
        "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.\n", 9);
  }
  return run_nvidia_smi(*this, request, arguments, seconds);
}

}  // namespace gpusonde::simulator
