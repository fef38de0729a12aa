// NVML's calls on the host and on single cards.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "scene.hpp"

namespace stand_in {
namespace {

std::string driver_version() {
  const char* version = std::getenv("NVML_DRIVER");
  return version == nullptr ? "535.261.03" : version;
}

int card_count() {
  return static_cast<int>(number_of(kHost, "gpus"));
}

std::string uuid_of(int card, int part) {
  std::array<char, 96> text{};
  std::snprintf(text.data(), text.size(), "%s-%08x-9f6b-4c1e-8a7d-2b3c4d5e6f%02x",
                part < 0 ? "GPU" : "MIG",
                static_cast<unsigned>(0x5e4c0d30 + card + 256 * (part + 1)),
                static_cast<unsigned>(0x70 + card));
  return text.data();
}

template <typename Test>
Status open_card_if(Handle* handle, Status if_none, Test is_it) {
  for (int card = 0; card < card_count(); ++card) {
    if (!is_it(card)) continue;
    *handle = handle_of(card);
    return static_cast<Status>(number_of(card, "fail.handle"));
  }
  return if_none;
}

Status write_text(char* to, unsigned size, const std::string& text) {
  to[text.copy(to, size - 1)] = '\0';
  return 0;
}

std::string key_of(const std::string& name, unsigned first, std::optional<unsigned> second = {}) {
  return name + "." + std::to_string(first) + (second ? "." + std::to_string(*second) : "");
}

Status get_memory(Call call, uint64_t* total, uint64_t* free, uint64_t* used) {
  call.set(total, "memory-total").set(used, "memory-used");
  return call.give(total, *total << 20U).give(used, *used << 20U).give(free, *total - *used);
}

Status get_affinity(Call call, unsigned size, uint64_t* mask) {
  std::fill_n(mask, size, 0);
  return call.give(mask, uint64_t{1} << static_cast<unsigned>(call.card / 4));  // Two sockets.
}

}  // namespace

#define NUMBER(call, Type, key)                  \
  Status nvmlDevice##call(Handle h, Type* out) { \
    return Call(__func__, h).set(out, key);      \
  }
#define PAIR(call, first_key, second_key)                                   \
  Status nvmlDevice##call(Handle h, unsigned* first, unsigned* second) {    \
    return Call(__func__, h).set(first, first_key).set(second, second_key); \
  }
#define BY_KIND(call, key)                                          \
  Status nvmlDevice##call(Handle h, unsigned kind, unsigned* out) { \
    return Call(__func__, h).set(out, key_of(key, kind));           \
  }
#define TEXT(call, key)                                                   \
  Status nvmlDevice##call(Handle h, char* out, unsigned size) {           \
    return Call(__func__, h).write(out, size, value_of(card_of(h), key)); \
  }

extern "C" {

Status nvmlInit_v2() {
  return failure_of("Init", kHost);
}
Status nvmlInitWithFlags(unsigned /*flags*/) {
  return nvmlInit_v2();
}
Status nvmlShutdown() {
  return 0;
}
const char* nvmlErrorString(Status /*status*/) {
  return "<the stand-in's words>";
}
Status nvmlSystemGetDriverVersion(char* out, unsigned size) {
  return write_text(out, size, driver_version());
}
Status nvmlSystemGetNVMLVersion(char* out, unsigned size) {
  return write_text(out, size, "12." + driver_version());
}
Status nvmlSystemGetCudaDriverVersion(int* out) {
  *out = driver_version().starts_with('4') ? 11040 : 12020;
  return 0;
}
Status nvmlSystemGetCudaDriverVersion_v2(int* out) {
  return nvmlSystemGetCudaDriverVersion(out);
}
Status nvmlUnitGetCount(unsigned* count) {
  *count = 0;
  return 0;
}
Status nvmlGetExcludedDeviceCount(unsigned* count) {
  return nvmlUnitGetCount(count);
}
Status nvmlDeviceGetCount_v2(int* count) {
  *count = card_count();
  return 0;
}
Status nvmlEventSetCreate(Handle* events) {
  *events = events;
  return 0;
}
Status nvmlEventSetFree(Handle /*events*/) {
  return 0;
}

Status nvmlDeviceGetHandleByIndex_v2(int index, Handle* out) {
  return open_card_if(out, kInvalidArgument, [&](int card) { return card == index; });
}
Status nvmlDeviceGetHandleByUUID(const char* uuid, Handle* out) {
  return open_card_if(out, kNotFound, [&](int card) { return uuid_of(card, -1) == uuid; });
}
Status nvmlDeviceGetHandleByPciBusId_v2(const char* address, Handle* out) {
  const char* bus = std::strchr(address, ':');
  return open_card_if(out, kNotFound, [&](int card) {
    return bus != nullptr && number_of(card, "bus") == std::strtoul(bus + 1, nullptr, 16);
  });
}

Status nvmlDeviceGetIndex(Handle h, int* out) {
  return Call(__func__, h).give(out, part_of(h) < 0 ? card_of(h) : part_of(h));
}
Status nvmlDeviceGetMinorNumber(Handle h, int* out) {
  return Call(__func__, h).give(out, card_of(h));
}
Status nvmlDeviceGetModuleId(Handle h, int* out) {
  return Call(__func__, h).give(out, card_of(h) + 1);
}
Status nvmlDeviceGetBoardId(Handle h, unsigned* out) {
  return Call(__func__, h).give(out, pci_info_of(card_of(h)).bus << 8U);
}
Status nvmlDeviceGetPciInfo_v3(Handle h, PciInfo* out) {
  return Call(__func__, h).give(out, pci_info_of(card_of(h)));
}
Status nvmlDeviceGetUUID(Handle h, char* out, unsigned size) {
  return Call(__func__, h).write(out, size, uuid_of(card_of(h), part_of(h)));
}
Status nvmlDeviceGetName(Handle h, char* out, unsigned size) {
  const std::string name = value_of(card_of(h), "name").value_or("!3");
  return Call(__func__, h).write(out, size, part_of(h) < 0 ? name : name + " MIG 3g.40gb");
}
Status nvmlDeviceGetSerial(Handle h, char* out, unsigned size) {
  return Call(__func__, h).write(out, size, std::to_string(1650000000000 + card_of(h)));
}
Status nvmlDeviceValidateInforom(Handle h) {
  return Call(__func__, h);
}
Status nvmlDeviceGetInforomVersion(Handle h, unsigned object, char* out, unsigned size) {
  return Call(__func__, h).write(out, size, value_of(card_of(h), key_of("inforom", object)));
}

// clang-format off
TEXT(GetVbiosVersion, "vbios")
TEXT(GetInforomImageVersion, "inforom")
TEXT(GetBoardPartNumber, "part")
NUMBER(GetBrand, unsigned, "brand")
NUMBER(GetArchitecture, unsigned, "architecture")
NUMBER(GetPersistenceMode, unsigned, "persistence")
NUMBER(GetComputeMode, unsigned, "compute-mode")
NUMBER(GetDisplayMode, unsigned, "display")
NUMBER(GetDisplayActive, unsigned, "display")
NUMBER(GetAccountingMode, unsigned, "accounting")
NUMBER(GetMultiGpuBoard, unsigned, "multi-gpu-hosts")
NUMBER(GetVirtualizationMode, unsigned, "virtualization")
NUMBER(GetPerformanceState, unsigned, "pstate")
NUMBER(GetPowerState, unsigned, "pstate")
NUMBER(GetFanSpeed, unsigned, "fan")
NUMBER(GetPowerUsage, unsigned, "power")
NUMBER(GetPowerManagementMode, unsigned, "power-management")
NUMBER(GetPowerManagementLimit, unsigned, "power-limit")
NUMBER(GetEnforcedPowerLimit, unsigned, "power-limit")
NUMBER(GetPowerManagementDefaultLimit, unsigned, "power-default")
NUMBER(GetCurrPcieLinkGeneration, unsigned, "gen")
NUMBER(GetMaxPcieLinkGeneration, unsigned, "gen-max")
NUMBER(GetGpuMaxPcieLinkGeneration, unsigned, "gen-max")
NUMBER(GetCurrPcieLinkWidth, unsigned, "lanes")
NUMBER(GetMaxPcieLinkWidth, unsigned, "lanes-max")
NUMBER(GetPcieReplayCounter, unsigned, "pcie-replays")
NUMBER(GetCurrentClocksThrottleReasons, uint64_t, "reasons")
NUMBER(GetCurrentClocksEventReasons, uint64_t, "reasons")
NUMBER(GetSupportedClocksThrottleReasons, uint64_t, "reasons-known")
NUMBER(GetSupportedClocksEventReasons, uint64_t, "reasons-known")
NUMBER(GetRetiredPagesPendingStatus, unsigned, "retired-pending")
PAIR(GetPowerManagementLimitConstraints, "power-min", "power-default")
PAIR(GetEccMode, "ecc", "ecc")
PAIR(GetMigMode, "mig", "mig")
PAIR(GetCudaComputeCapability, "cc-major", "cc-minor")
BY_KIND(GetTemperatureThreshold, "threshold")
BY_KIND(GetClockInfo, "clock")
BY_KIND(GetMaxClockInfo, "clock-max")
// clang-format on

Status nvmlDeviceGetTemperature(Handle h, unsigned /*sensor*/, unsigned* out) {
  return Call(__func__, h).set(out, "temp");
}
Status nvmlDeviceGetUtilizationRates(Handle h, unsigned* rates) {
  return Call(__func__, h).set(rates, "util").set(rates + 1, "util-memory");
}
// Total, free, used.
Status nvmlDeviceGetMemoryInfo(Handle h, uint64_t* bytes) {
  return get_memory({__func__, h}, bytes, bytes + 1, bytes + 2);
}
// A version, total, reserved, free, used.
Status nvmlDeviceGetMemoryInfo_v2(Handle h, uint64_t* bytes) {
  bytes[2] = 0;
  return get_memory({__func__, h}, bytes + 1, bytes + 3, bytes + 4);
}

Status nvmlDeviceGetTotalEccErrors(Handle h, unsigned type, unsigned span, uint64_t* out) {
  return Call(__func__, h).set(out, key_of("ecc", type, span));
}
Status nvmlDeviceGetMemoryErrorCounter(Handle h, unsigned type, unsigned span, unsigned place,
                                       uint64_t* out) {
  constexpr unsigned kDram = 2;
  constexpr unsigned kSram = 7;
  return Call(__func__, h)
      .refuse_if(place != kDram && place != kSram, kNotSupported)
      .set(out, key_of(place == kDram ? "ecc" : "sram", type, span));
}
// A version, eleven counts and a flag.
Status nvmlDeviceGetSramEccErrorStatus(Handle h, uint64_t* status) {
  std::fill_n(status + 1, 11, 0);
  return Call(__func__, h).set(reinterpret_cast<unsigned*>(status + 12), "sram-threshold");
}
Status nvmlDeviceGetRemappedRows(Handle h, unsigned* corrected, unsigned* uncorrected,
                                 unsigned* pending, unsigned* failed) {
  return Call(__func__, h)
      .set(corrected, "remapped-corrected")
      .set(uncorrected, "remapped-uncorrected")
      .set(pending, "remap-pending")
      .set(failed, "remap-failed");
}
Status nvmlDeviceGetRetiredPages_v2(Handle h, unsigned cause, unsigned* count, uint64_t* pages,
                                    uint64_t* times) {
  const unsigned room = *count;
  Call call(__func__, h);
  call.set(count, key_of("retired", cause));
  if (call.refuse_if(*count > room, kTooSmall) != 0) return call;
  for (unsigned n = 0; n < *count; ++n) {
    pages[n] = uint64_t{4096} * (n + 1);
    if (times != nullptr) times[n] = 1700000000;
  }
  return 0;
}
Status nvmlDeviceGetRetiredPages(Handle h, unsigned cause, unsigned* count, uint64_t* pages) {
  return nvmlDeviceGetRetiredPages_v2(h, cause, count, pages, nullptr);
}

struct FabricInfo {
  std::array<char, 16> cluster;
  Status status;
  unsigned partition;
  unsigned char state;
};
Status nvmlDeviceGetGpuFabricInfo(Handle h, FabricInfo* info) {
  return Call(__func__, h)
      .give(info, {})
      .set(&info->state, "fabric-state")
      .set(&info->status, "fabric-status");
}

struct Licences {
  int is_supported;
  unsigned count;
  unsigned feature;
  unsigned is_licensed;
  std::array<char, 128> information;
  std::array<char, 128> product;
  unsigned is_enabled;
  std::array<unsigned, 4> expiry;
};
Status nvmlDeviceGetGridLicensableFeatures_v4(Handle h, Licences* out) {
  return Call(__func__, h)
      .give(out, {1, 1, 2, 0, {}, {"NVIDIA RTX Virtual Workstation"}, 1, {}})
      .set(&out->is_licensed, "licensed");
}

Status nvmlDeviceGetP2PStatus(Handle h, Handle /*other*/, unsigned /*what*/, unsigned* out) {
  return Call(__func__, h).set(out, "p2p");
}
Status nvmlDeviceGetCpuAffinity(Handle h, unsigned size, uint64_t* mask) {
  return get_affinity({__func__, h}, size, mask);
}
Status nvmlDeviceGetCpuAffinityWithinScope(Handle h, unsigned size, uint64_t* mask) {
  return get_affinity({__func__, h}, size, mask);
}
Status nvmlDeviceGetMemoryAffinity(Handle h, unsigned size, uint64_t* mask) {
  return get_affinity({__func__, h}, size, mask);
}

}  // extern "C"

}  // namespace stand_in
