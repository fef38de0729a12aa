#include "smi/complaint.hpp"

#include <array>

#include "plugin.hpp"
#include "smi/identity.hpp"

namespace nvidia::smi {
namespace {

using Kind = Complaint::Kind;

struct Phrase {
  std::string_view words;
  Kind kind;
};

constexpr std::array kPhrases{
    Phrase{"Unable to determine the device handle for", Kind::kGpuLost},
    Phrase{"GPU is lost", Kind::kGpuLost},
    Phrase{"fallen off the bus", Kind::kGpuLost},
    Phrase{"requires reset", Kind::kGpuLost},
    Phrase{"infoROM is corrupted", Kind::kInforomCorrupt},
    Phrase{"No devices were found", Kind::kNoDevices},
    Phrase{"No devices found", Kind::kNoDevices},
    Phrase{"communicate with the NVIDIA driver", Kind::kDriverNotLoaded},
    Phrase{"Driver Not Loaded", Kind::kDriverNotLoaded},
    Phrase{"find libnvidia-ml.so", Kind::kDriverNotLoaded},
    Phrase{"version mismatch", Kind::kDriverMismatch},
    Phrase{"is not a valid field to query", Kind::kFieldRefused},
};

// Drivers from 570 on write "for GPU3: 0000:04:00.0".
std::optional<unsigned> index_in(std::string_view line) {
  constexpr std::string_view kBefore = "for GPU";
  const size_t at = line.find(kBefore);
  if (at == std::string_view::npos) return std::nullopt;
  line.remove_prefix(at + kBefore.size());
  const size_t end = line.find(": ");
  return end == std::string_view::npos ? std::nullopt : parse<unsigned>(line.substr(0, end));
}

}  // namespace

const char* reason_of(Kind kind) {
  switch (kind) {
    case Kind::kGpuLost: return "gpu-lost";
    case Kind::kNoDevices: return "no-gpu";
    case Kind::kDriverNotLoaded: return "driver-not-loaded";
    case Kind::kDriverMismatch: return "driver-mismatch";
    case Kind::kFieldRefused: return "query-refused";
    case Kind::kProgramMissing: return "nvidia-smi-missing";
    case Kind::kInforomCorrupt: break;
  }
  return "unreadable";
}

void fail_with(const Step& step, const Complaint& complaint) {
  const bool is_about_one_card =
      complaint.kind == Kind::kGpuLost || complaint.kind == Kind::kInforomCorrupt;
  step.fail(is_about_one_card ? GPUSONDE_OUTCOME_FAILED : GPUSONDE_OUTCOME_MISCONFIGURED,
            reason_of(complaint.kind), complaint.words);
}

std::optional<Complaint> complaint_in(std::string_view line) {
  // A card that this user may not open is not a lost card.
  if (contains(line, "Insufficient Permissions")) return std::nullopt;
  for (const Phrase& phrase : kPhrases) {
    if (contains(line, phrase.words)) {
      return Complaint{phrase.kind, excerpt(line), pci_address_in(line), index_in(line)};
    }
  }
  return std::nullopt;
}

std::optional<Complaint> complaint_of_exit_code(int exit_code) {
  const auto meaning = [&](Kind kind, std::string_view words) {
    return Complaint{kind, "nvidia-smi exited with code " + std::to_string(exit_code) + ": " +
                               std::string(words)};
  };
  switch (exit_code) {
    case 2: return meaning(Kind::kFieldRefused, "it does not accept the query");
    case 6: return meaning(Kind::kNoDevices, "it found no GPU");
    case 8: return meaning(Kind::kGpuLost, "a GPU's power cables are not attached");
    case 10: return meaning(Kind::kGpuLost, "the kernel found a fault in a GPU's interrupts");
    case 9: return meaning(Kind::kDriverNotLoaded, "the driver is not loaded");
    case 12: return meaning(Kind::kDriverNotLoaded, "the NVML library is missing");
    case 14: return meaning(Kind::kInforomCorrupt, "an infoROM is corrupt");
    case 15: return meaning(Kind::kGpuLost, "a GPU has fallen off the bus");
    case 16: return meaning(Kind::kGpuLost, "a GPU requires reset");
    case 18: return meaning(Kind::kDriverMismatch, "driver and library differ in version");
    case 126:
    case 127: return meaning(Kind::kProgramMissing, "it could not be started");
    default: return std::nullopt;
  }
}

}  // namespace nvidia::smi
