#include "smi/complaint.hpp"

#include <algorithm>
#include <array>

#include "plugin.hpp"
#include "smi/identity.hpp"

namespace nvidia::smi {
namespace {

using Kind = Complaint::Kind;

struct Meaning {
  Kind kind;
  Advice advice;
  const char* state = "";
};

constexpr Meaning kLost{Kind::kGpuLost, draining(kReboot), " is lost"};
constexpr Meaning kNeedsReset{Kind::kGpuLost, {kReset}, " needs a reset"};
constexpr Meaning kUnderpowered{
    Kind::kGpuLost,
    draining("Drain the host, shut it down, and check the card's power cables and their supply."),
    " has too little power"};
constexpr Meaning kNoInterrupts{
    Kind::kGpuLost,
    draining("Drain the host and reboot it. If the interrupts fail again, update the BIOS, and "
             "look for MSI and IRQ errors in the kernel log."),
    " gets no interrupts"};
constexpr Meaning kCardDenied{
    Kind::kGpuDenied,
    {"Give this account access to the card's /dev/nvidia file, and log in outside any job or "
     "container that limits its devices."}};
constexpr Meaning kCorrupt{Kind::kInforomCorrupt, {kRepairInforom}};
constexpr Meaning kNotInstalled{
    Kind::kProgramMissing,
    {"Install the NVIDIA driver's tools, or name the directory of nvidia-smi with "
     "protocol:search-path (for a locked key, in a new line from 'gpusonde authorized-key')."}};
constexpr Meaning kOtherModule{Kind::kDriverMismatch,
                               {"Reboot the host, to load the driver that was installed."}};
constexpr Meaning kOtherLibrary{
    Kind::kDriverMismatch,
    {"Install nvidia-smi and libnvidia-ml from one version of the driver, and remove other copies "
     "from the PATH and the library path."}};
constexpr Meaning kNoModule{
    Kind::kDriverNotLoaded,
    {"Check that the NVIDIA module is built for the running kernel, then load it or reboot."}};
constexpr Meaning kNoLibrary{Kind::kDriverNotLoaded,
                             {"Install the driver's libnvidia-ml, and run ldconfig."}};
constexpr Meaning kAllDenied{
    Kind::kDriverDenied,
    {"Give this account access to /dev/nvidia*, which often takes the group video."}};
constexpr Meaning kNoStart{
    Kind::kDriverFailed,
    {"If the login is inside a container, restart that: it has lost its devices. Otherwise look "
     "for NVRM errors in the kernel log."}};
constexpr Meaning kNoSuchField{Kind::kFieldRefused,
                               {"Report this, with a transcript made by --record."}};
constexpr Meaning kNoCards{
    Kind::kNoDevices,
    {"If this host should have GPUs, look for NVRM errors in its kernel log and reboot it."}};

struct Phrase {
  std::string_view words;
  Meaning meaning;
  int further_lines = 0;  // That are not empty.
};

// The first that a line holds decides.
constexpr std::array kPhrases{
    Phrase{"initialize NVML: Insufficient Permissions", kAllDenied},
    Phrase{"initialize NVML: GPU access blocked", kAllDenied},
    Phrase{": Insufficient Permissions", kCardDenied},
    Phrase{"insufficiently powered", kUnderpowered, 2},
    Phrase{"issue with GPU interrupts", kNoInterrupts, 1},
    Phrase{"GPU reset must occur", kNeedsReset, 1},
    Phrase{"requires reset", kNeedsReset},
    Phrase{"Unable to determine the ", kLost},
    Phrase{"GPU is lost", kLost},
    Phrase{"fallen off the bus", kLost},
    Phrase{"infoROM is corrupted", kCorrupt},
    Phrase{"No devices were found", kNoCards},
    Phrase{"No devices found", kNoCards},
    Phrase{"communicate with the NVIDIA driver", kNoModule},
    Phrase{"Driver Not Loaded", kNoModule},
    Phrase{"find libnvidia-ml.so", kNoLibrary, 1},
    Phrase{"version mismatch", kOtherModule, 1},
    Phrase{"Mismatch in versions", kOtherLibrary, 1},
    Phrase{"Failed to initialize NVML", kNoStart},
    Phrase{"is not a valid field to query", kNoSuchField},
};

const Phrase* phrase_in(std::string_view line) {
  const auto* found = std::find_if(kPhrases.begin(), kPhrases.end(),
                                   [&](const Phrase& one) { return contains(line, one.words); });
  return found == kPhrases.end() ? nullptr : found;
}

Complaint complaint_of(const Meaning& meaning, std::string words) {
  return {meaning.kind, std::move(words), meaning.advice, meaning.state};
}

// Drivers from 570 on write "for GPU3: 0000:04:00.0".
std::optional<unsigned> index_in(std::string_view line) {
  line = after(line, "for GPU");
  const size_t end = line.find(": ");
  return end == std::string_view::npos ? std::nullopt : parse<unsigned>(line.substr(0, end));
}

bool goes_on_from_complaint(std::string_view line) {
  return !contains(line, "GPU-") && !line.starts_with('[') && phrase_in(line) == nullptr;
}

const char* reason_of(Kind kind) {
  switch (kind) {
    case Kind::kGpuLost: return "gpu-lost";
    case Kind::kNoDevices: return "no-gpu";
    case Kind::kDriverNotLoaded: return "driver-not-loaded";
    case Kind::kDriverMismatch: return "driver-mismatch";
    case Kind::kFieldRefused: return "query-refused";
    case Kind::kProgramMissing: return "nvidia-smi-missing";
    case Kind::kGpuDenied:
    case Kind::kDriverDenied: return "gpu-denied";
    case Kind::kDriverFailed:
    case Kind::kInforomCorrupt: break;
  }
  return "unreadable";
}

}  // namespace

void fail_with(const Step& step, const Complaint& complaint, std::string words) {
  const Kind kind = complaint.kind;
  if (!words.ends_with('.') && !words.ends_with('?')) words += '.';
  // The alert on a lost card has the advice.
  if (kind != Kind::kGpuLost) words.append(" ").append(complaint.advice.words);
  const bool is_fault =
      kind == Kind::kGpuLost || kind == Kind::kInforomCorrupt || kind == Kind::kDriverFailed;
  step.fail(is_fault ? GPUSONDE_OUTCOME_FAILED : GPUSONDE_OUTCOME_MISCONFIGURED, reason_of(kind),
            words);
}

std::optional<Complaint> take_complaint(std::string_view line, std::string_view& rest) {
  const Phrase* phrase = phrase_in(line);
  if (phrase == nullptr) return std::nullopt;
  std::string words = excerpt(line);
  for (int taken = 0; taken < phrase->further_lines; ++taken) {
    std::string_view ahead = rest;
    std::string_view next;
    while (next.empty() && !ahead.empty()) next = take_until(ahead, '\n');
    if (!goes_on_from_complaint(next)) break;
    rest = ahead;
    if (next.size() > 1) words += " " + excerpt(next);  // One message ends with a lone full stop.
  }
  Complaint complaint = complaint_of(phrase->meaning, excerpt(words));
  complaint.address = pci_address_in(line);
  complaint.index = index_in(line);
  return complaint;
}

std::optional<Complaint> complaint_in(std::string_view text) {
  while (!text.empty()) {
    const std::string_view line = take_until(text, '\n');
    if (auto complaint = take_complaint(line, text)) return complaint;
  }
  return std::nullopt;
}

Complaint complaint_of_row(std::string_view row) {
  const Meaning& meaning = contains(row, "requires reset") ? kNeedsReset : kLost;
  std::string_view shown = row.substr(std::min(row.find('['), row.size()));
  for (const std::string_view alarm : {"[GPU is lost]", "[GPU requires reset]"}) {
    if (contains(row, alarm)) shown = alarm;
  }
  return complaint_of(meaning, "its row reads " + excerpt(take_until(shown, ',')));
}

std::optional<Complaint> complaint_of_exit_code(int exit_code) {
  const auto means = [&](const Meaning& meaning, std::string_view words) {
    return complaint_of(meaning, "nvidia-smi exited with code " + std::to_string(exit_code) + ": " +
                                     std::string(words));
  };
  switch (exit_code) {
    case 2: return means(kNoSuchField, "it does not accept the query");
    case 4: return means(kAllDenied, "this account may not use a GPU");
    case 6: return means(kNoCards, "it found no GPU");
    case 8: return means(kUnderpowered, "a GPU's power cables are not attached");
    case 9: return means(kNoModule, "the driver is not loaded");
    case 10:  // The manual has 10, and the program gives 11.
    case 11: return means(kNoInterrupts, "the kernel found a fault in a GPU's interrupts");
    case 12: return means(kNoLibrary, "the NVML library is missing");
    case 14: return means(kCorrupt, "an infoROM is corrupt");
    case 15: return means(kLost, "a GPU has fallen off the bus");
    case 16: return means(kNeedsReset, "a GPU requires reset");
    case 18: return means(kOtherModule, "driver and library differ in version");
    case 126:
    case 127: return means(kNotInstalled, "it could not be started");
    default: return std::nullopt;
  }
}

}  // namespace nvidia::smi
