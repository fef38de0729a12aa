// The private table of functions that nvidia-smi asks for. What a slot means was found by logging
// calls and seeing what nvidia-smi then printed.
#include <cstring>
#include <utility>

#include "scene.hpp"

namespace stand_in {
namespace {

enum Slot : size_t {
  kPciePath = 23,  // (?, ?, path): 0 PIX, 1 PXB, 2 PHB, 3 NODE, 4 SYS
  kDebugLog = 26,
  kAddressOfIndex = 81,  // (index, text, size), for a card without a handle
  kPowerLimit = 108,
  kLicenceState = 189,      // (card, state): 3 unlicensed and restricted, 5 licensed
  kLaneCounts = 208,        // (card, link, 4, 4, counts), for 470's nvlink -e
  kComputeProcesses = 213,  // (card, count, entries), as are the next two
  kMpsProcesses = 214,
  kDrawingProcesses = 215,
  kHostGeneration = 230,
  kLimitDistance = 240,
  kSlotCount = 256,
};

struct ProcessEntry {
  unsigned pid;
  uint64_t bytes;
  unsigned gpu_instance;
  unsigned compute_instance;
  uint64_t unused = 0;
  std::array<char, 4096> name{};
};

Status list_entries(Call& call, Handle h, const std::string& kind, unsigned* count,
                    ProcessEntry* out) {
  unsigned listed = 0;
  for (const Process& process : processes_on(h, kind)) {
    if (call != 0 || listed == *count) break;
    ProcessEntry& entry =
        out[listed] = {process.pid, process.bytes, process.gpu_instance, process.compute_instance};
    if (error_in(process.name) == 0) process.name.copy(entry.name.data(), entry.name.size() - 1);
    ++listed;
  }
  return call.give(count, listed);
}

Status call_slot(size_t slot, const std::array<void*, 5>& arguments) {
  if (slot == kDebugLog) return 0;
  const auto integer = [&](size_t n) {
    return static_cast<unsigned>(reinterpret_cast<uintptr_t>(arguments.at(n)));
  };
  if (slot == kAddressOfIndex) {
    std::strncpy(static_cast<char*>(arguments[1]),
                 pci_info_of(static_cast<int>(integer(0))).short_address.data(), integer(2));
    return 0;
  }
  if (slot == kPciePath) {
    *static_cast<unsigned*>(arguments[2]) = 4;
    return 0;
  }
  if (card_of(arguments[0]) == kHost) return kNotSupported;
  Call call("slot" + std::to_string(slot), arguments[0]);
  auto* number = static_cast<unsigned*>(arguments[1]);
  auto* entries = static_cast<ProcessEntry*>(arguments[2]);
  size_t bytes = 0;
  switch (slot) {
    case kPowerLimit: return call.set(number, "power-limit");
    case kLicenceState: return call.set(number, "licence-state");
    case kLaneCounts:
      if (call.set(&bytes, "link-ecc") == 0) std::memset(arguments[4], 0, bytes);
      return call;
    case kComputeProcesses: return list_entries(call, arguments[0], "process", number, entries);
    case kDrawingProcesses: return list_entries(call, arguments[0], "drawing", number, entries);
    case kMpsProcesses: return call.give(number, 0U);
    case kHostGeneration: return call.set(number, "gen-max");
    case kLimitDistance: return call.set(number, "t-limit");
    default: return call.refuse_if(true, kNotSupported);
  }
}

using Function = Status (*)(void*, void*, void*, void*, void*);

template <size_t Number>
Status slot_function(void* a, void* b, void* c, void* d, void* e) {
  return call_slot(Number, {a, b, c, d, e});
}

struct Table {
  size_t bytes = sizeof(Table);  // In place of slot 0.
  std::array<Function, kSlotCount - 1> functions;
};

template <size_t... Number>
constexpr Table table_of(std::index_sequence<Number...> /*numbers*/) {
  return {.functions = {slot_function<Number + 1>...}};
}

}  // namespace

extern "C" Status nvmlInternalGetExportTable(const void** out) {
  static constexpr Table kTable = table_of(std::make_index_sequence<kSlotCount - 1>());
  *out = &kTable;
  return failure_of("InternalGetExportTable", kHost);
}

}  // namespace stand_in
